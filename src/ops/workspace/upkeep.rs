//! Consolidating, compacting, embedding anew and tuning.

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::chores::{catch_up, compact};
use crate::engine::Engine;
use crate::ops::{Context, Effect, Operation};
use crate::store::Access;
use crate::tidy::consolidate;
use crate::tuning::evolve;

#[derive(Serialize)]
#[serde(untagged)]
pub enum Consolidation {
    Done(consolidate::Report),
    Undone { restored: usize },
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Consolidate {
    #[serde(default)]
    pub dry_run: bool,
    #[serde(default)]
    pub undo: bool,
}

impl Operation for Consolidate {
    const EFFECT: Effect = Effect::Write;
    type Output = Consolidation;

    fn effect(&self) -> Effect {
        if self.dry_run { Effect::Read } else { Self::EFFECT }
    }

    fn run(self, context: &Context) -> Result<Self::Output> {
        let Self { dry_run, undo } = self;
        ensure!(!(dry_run && undo), "an undo has no dry run");
        Ok(if undo {
            Consolidation::Undone { restored: consolidate::undo(&context.engine)? }
        } else {
            Consolidation::Done(consolidate::run(&context.engine, dry_run)?)
        })
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CompactStorage {
    #[serde(default)]
    pub dry_run: bool,
    #[serde(default)]
    pub age_days: Option<u32>,
}

impl Operation for CompactStorage {
    const EFFECT: Effect = Effect::Destructive;
    type Output = compact::Compacted;

    fn effect(&self) -> Effect {
        if self.dry_run { Effect::Read } else { Self::EFFECT }
    }

    fn run(self, context: &Context) -> Result<Self::Output> {
        compact::compact(&context.engine, self.dry_run, self.age_days)
    }
}

#[derive(Serialize)]
pub struct Reembedding {
    pub models: Vec<String>,
    pub backlog: i64,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Reembed {
    #[serde(default)]
    pub force: bool,
}

impl Operation for Reembed {
    const EFFECT: Effect = Effect::Write;
    type Output = Reembedding;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let Self { force } = self;
        let engine = &context.engine;
        let models = Vec::from_iter(
            engine.encoders().in_use().map(|(model, _)| engine.encoders().name(model).to_owned()),
        );
        ensure!(!models.is_empty(), "no model is installed; the user gets one with `pmb warmup`");
        engine.indexes()?.drop_vectors(force)?;
        catch_up::start(&engine.paths)?;
        Ok(Reembedding { models, backlog: engine.indexes()?.backlog()?.1 })
    }
}

#[derive(Serialize)]
pub struct Evolved {
    pub trials: Vec<evolve::Trial>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Evolve {
    #[serde(default)]
    pub dry_run: bool,
}

impl Operation for Evolve {
    const EFFECT: Effect = Effect::Write;
    type Output = Evolved;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let mut engine = Engine::new(context.engine.paths.clone(), Access::Write)?;
        Ok(Evolved { trials: evolve::evolve(&mut engine, self.dry_run)? })
    }
}
