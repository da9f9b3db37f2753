//! Pinning and forgetting one memory.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::ops::memories::forget::Forget;
use crate::ops::memories::sharing::TeamWarning;
use crate::ops::memories::update::Update;
use crate::ops::{Context, Effect, Operation};

#[derive(Serialize)]
pub struct Pinned {
    pub ulid: String,
    pub pinned: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    pub ulid: String,
}

impl Operation for Pin {
    const EFFECT: Effect = Effect::Write;
    type Output = Pinned;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let Self { ulid } = self;
        Update { ids: vec![ulid.clone()], pinned: Some(true), ..Update::default() }.run(context)?;
        Ok(Pinned { ulid, pinned: true })
    }
}

#[derive(Serialize)]
pub struct Forgotten {
    pub ulid: String,
    pub archived: bool,
    /// What teammates lose by it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ForgetOne {
    pub ulid: String,
    /// Only tell whether teammates would lose it.
    #[serde(default)]
    pub dry_run: bool,
}

impl Operation for ForgetOne {
    const EFFECT: Effect = Effect::Write;
    type Output = Forgotten;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let Self { ulid, dry_run } = self;
        let warning = TeamWarning(vec![ulid.clone()]).run(context)?;
        if !dry_run {
            Forget(vec![ulid.clone()]).run(context)?;
        }
        Ok(Forgotten { ulid, archived: !dry_run, warning })
    }
}
