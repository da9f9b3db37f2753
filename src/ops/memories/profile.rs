//! The profile of the user, and the evidence of what they accept.

use anyhow::{Context as _, Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::model::{Kind, Scope};
use crate::ops::view::MemoryView;
use crate::ops::{Context, Effect, Operation};
use crate::record;
use crate::store::Filter;
use crate::tidy::consolidate;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct UserProfile {}

impl Operation for UserProfile {
    const EFFECT: Effect = Effect::Read;
    type Output = MemoryView;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let filter = Filter {
            source: Some(consolidate::PROFILE.to_owned()),
            ..Filter::new(&Scope::Project(None), &[Kind::Document])
        };
        let profile = context.engine.store()?.list(&filter, 1)?.pop();
        let profile = profile.context(
            "there is no profile yet; `pmb consolidate` makes it from global preferences and from sessions",
        )?;
        Ok(MemoryView::new(context, &profile))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RecordEvidence {
    pub proposal: String,
    pub accepted: bool,
    #[serde(default)]
    pub reason: String,
}

impl Operation for RecordEvidence {
    const EFFECT: Effect = Effect::Write;
    type Output = MemoryView;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let Self { proposal, accepted, reason } = self;
        ensure!(!proposal.trim().is_empty(), "the proposal is empty");
        let redactor = context.engine.redactor()?;
        let evidence = consolidate::evidence(&redactor.clean(&proposal), accepted, &redactor.clean(&reason));
        let saved = record::save(&context.engine, context.placed(evidence, &context.place("")?))?;
        Ok(MemoryView::new(context, &saved.memory))
    }
}
