//! Every tool, with its arguments and profiles.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::ops::{Context, Effect, Operation, Tool, table};

#[derive(Serialize)]
pub struct Manifest {
    pub tools: Vec<ToolRow>,
}

#[derive(Serialize)]
pub struct ToolRow {
    pub name: &'static str,
    pub description: &'static str,
    pub writes: bool,
    pub profiles: Vec<table::Profile>,
    pub input_schema: Map<String, Value>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ToolManifest {}

impl Operation for ToolManifest {
    const EFFECT: Effect = Effect::Read;
    type Output = Manifest;

    fn run(self, _: &Context) -> Result<Self::Output> {
        let row = |tool: &Tool| ToolRow {
            name: tool.name,
            description: tool.help,
            writes: tool.effect != Effect::Read,
            profiles: table::Profile::ALL.iter().copied().filter(|profile| profile.lists(tool)).collect(),
            input_schema: (tool.schema)(),
        };
        Ok(Manifest { tools: table::TOOLS.iter().map(row).collect() })
    }
}
