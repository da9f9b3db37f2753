//! The actions of `memd`, as a tool each.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::ops::memd::file::{Action, Memd};
use crate::ops::memd::outcome::MemdOutcome;
use crate::ops::{Context, Effect, Operation};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MemdInit {}

impl Operation for MemdInit {
    const EFFECT: Effect = Effect::Write;
    type Output = MemdOutcome;

    fn run(self, context: &Context) -> Result<Self::Output> {
        Memd { action: Action::Init, ..Memd::default() }.run(context)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MemdRead {
    #[serde(default)]
    pub section: Option<String>,
}

impl Operation for MemdRead {
    const EFFECT: Effect = Effect::Write;
    type Output = MemdOutcome;

    fn run(self, context: &Context) -> Result<Self::Output> {
        Memd { action: Action::Read, section: self.section, ..Memd::default() }.run(context)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MemdWrite {
    pub section: String,
    pub content: String,
    #[serde(default)]
    pub overwrite: bool,
}

impl Operation for MemdWrite {
    const EFFECT: Effect = Effect::Write;
    type Output = MemdOutcome;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let Self { section, content, overwrite } = self;
        Memd { action: Action::Write, section: Some(section), text: content, overwrite, dry_run: false }
            .run(context)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MemdSearch {
    pub query: String,
}

impl Operation for MemdSearch {
    const EFFECT: Effect = Effect::Write;
    type Output = MemdOutcome;

    fn run(self, context: &Context) -> Result<Self::Output> {
        Memd { action: Action::Search, text: self.query, ..Memd::default() }.run(context)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MemdClean {
    #[serde(default)]
    pub dry_run: bool,
}

impl Operation for MemdClean {
    const EFFECT: Effect = Effect::Write;
    type Output = MemdOutcome;

    fn run(self, context: &Context) -> Result<Self::Output> {
        Memd { action: Action::Clean, dry_run: self.dry_run, ..Memd::default() }.run(context)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MemdStats {}

impl Operation for MemdStats {
    const EFFECT: Effect = Effect::Write;
    type Output = MemdOutcome;

    fn run(self, context: &Context) -> Result<Self::Output> {
        Memd { action: Action::Stats, ..Memd::default() }.run(context)
    }
}
