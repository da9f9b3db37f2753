//! Storing one memory from the command line.

use anyhow::{Context as _, Result, ensure};
use serde::Serialize;

use crate::engine::Place;
use crate::model::Memory;
use crate::ops::view::MemoryView;
use crate::ops::{Context, Effect, Operation};
use crate::recall::freshness;
use crate::record;
use crate::record::succession::Succession;

#[derive(Serialize)]
pub struct Recorded {
    #[serde(flatten)]
    pub view: MemoryView,
    pub effect: record::Effect,
    pub superseded_ulids: Vec<String>,
    /// The notes that this one replaces only once the user agrees.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub waits_for_user: Vec<String>,
}

/// One memory, from the command line.
pub struct Record {
    pub memory: Memory,
    pub project: String,
    pub global: bool,
    /// The files that the memory rests on, besides those that its text names.
    pub files: Vec<String>,
}

impl Operation for Record {
    const EFFECT: Effect = Effect::Write;
    type Output = Recorded;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let place = if self.global { Place::default() } else { context.place(&self.project)? };
        let mut files = Vec::new();
        for file in self.files.iter().map(|file| context.folder.join(file)) {
            ensure!(file.is_file(), "there is no file {}", file.display());
            files.push(file.to_string_lossy().into_owned());
        }
        let memory = context.placed(Memory { origin: context.origin, ..self.memory }, &place);
        let memory = with_whole_id(context, freshness::tied(memory, &place, &files))?;
        let engine = &context.engine;
        engine.store()?.write(|| {
            let saved = record::save(engine, memory)?;
            let succession = Succession::after(engine, &saved.memory)?;
            Ok(Recorded {
                view: MemoryView::new(context, &saved.memory),
                effect: saved.effect,
                superseded_ulids: [saved.superseded, ulids(&succession.replaced)].concat(),
                waits_for_user: ulids(&succession.waiting),
            })
        })
    }
}

pub fn ulids(memories: &[Memory]) -> Vec<String> {
    memories.iter().map(|memory| memory.ulid.clone()).collect()
}

/// Expands `replaces` to a whole ULID, because the caller may have given a short id.
pub fn with_whole_id(context: &Context, mut memory: Memory) -> Result<Memory> {
    if let Some(name) = &mut memory.annotations.replaces {
        *name = context.engine.store()?.memory_named(name).context("bad replaces")?.ulid;
    }
    Ok(memory)
}
