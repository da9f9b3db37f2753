//! The rules that a command or an edit concerns.

use anyhow::Result;
use serde::Serialize;

use crate::guard;
use crate::guard::{Act, Concern};
use crate::ops::view::MemoryView;
use crate::ops::{Context, Effect, Operation};

#[derive(Serialize)]
pub struct ConcernedRule {
    #[serde(flatten)]
    pub view: MemoryView,
    pub concern: Concern,
    pub denies: bool,
}

/// Asks what the guard would say about a command or an edit.
pub struct Check(pub Act);

impl Operation for Check {
    const EFFECT: Effect = Effect::Read;
    type Output = Vec<ConcernedRule>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let place = context.place("")?;
        let found = guard::Check::new(&context.engine, &place, &context.folder, &self.0)?
            .concerns(&context.engine)?;
        Ok(found
            .iter()
            .map(|(rule, concern)| ConcernedRule {
                view: MemoryView::new(context, rule),
                concern: *concern,
                denies: guard::denies(rule, *concern),
            })
            .collect())
    }
}
