//! Keeps the store in step with a source that has parts, such as files or conversations: a changed part
//! is replaced, an unchanged one is not read, and one that is gone is retired.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::{Result, ensure};

pub use super::Options;
use super::sink::{Ready, Report, Sink};
use crate::engine::Engine;
use crate::model::{Kind, Memory, Origin, stable_hash};
use crate::record::Checked;
use crate::text::redact::Redactor;

#[derive(Default, serde::Serialize)]
pub struct Tracked {
    #[serde(flatten)]
    pub memories: Report,
    pub parts_read: usize,
    pub parts_unchanged: usize,
    pub parts_gone: usize,
}

pub struct Tracker<'a> {
    pub engine: &'a Engine,
    options: &'a Options<'a>,
    sink: Sink<'a>,
    format: &'static str,
    source: String,
    /// The known parts that this run has not met yet, each with the stamp of its stored version.
    unmet: HashMap<String, String>,
    pub done: Tracked,
}

/// Makes an imported memory that says where it came from.
pub fn cited(kind: Kind, text: impl Into<String>, cite: impl Into<String>) -> Memory {
    let mut memory = Memory::new(kind, text, Origin::Import);
    memory.ledger.cite = Some(cite.into());
    memory
}

/// A file's stamp changes whenever the file does.
pub fn file_stamp(file: &Path) -> String {
    // Stamps are stored, so their spelling must never change.
    match std::fs::metadata(file) {
        Ok(meta) => format!("Some(({}, {}))", meta.len(), crate::sys::stamp::of_time(meta.modified().ok())),
        Err(_) => "None".to_owned(),
    }
}

/// The user's own patterns are not applied to a part's name, because a new one would make the part seem gone.
fn stored_name(name: &str) -> String {
    Redactor::default().clean_id(name)
}

impl<'a> Tracker<'a> {
    /// `root` tells sources of one format apart.
    pub fn open(engine: &'a Engine, format: &'static str, root: &str, options: &'a Options) -> Result<Self> {
        let source = format!("{format}:{:08x}", stable_hash(root) >> 32);
        let sink = Sink::new(engine, options.dry_run)?;
        let unmet = engine.store()?.source_parts(&source)?;
        Ok(Self { engine, options, sink, format, source, unmet, done: Tracked::default() })
    }

    /// Stores what `read` returns, unless the part has the same `stamp` as last time. A memory's `reference`,
    /// if it has one, is its name within the part. A part that cannot be read is counted as skipped, and keeps
    /// the memories that it had.
    pub fn part(
        &mut self,
        name: &str,
        stamp: &str,
        read: impl FnOnce() -> Result<Vec<Memory>>,
    ) -> Result<()> {
        let name = &stored_name(name);
        (self.options.progress)(name);
        let project = crate::sys::stamp::of_text(self.options.project.as_deref());
        let stamp = format!("{:016x}", stable_hash(&format!("{stamp} {project}")));
        if self.unmet.remove(name).is_some_and(|known| known == stamp) && !self.options.force {
            self.done.parts_unchanged += 1;
            return Ok(());
        }
        match read() {
            Ok(memories) => {
                self.done.parts_read += 1;
                self.replace(name, Some(stamp), memories)
            }
            Err(error) => self.skip(name, error),
        }
    }

    /// Leaves a part as it is: it is neither read nor retired.
    pub fn leave(&mut self, name: &str) {
        self.unmet.remove(&stored_name(name));
    }

    pub fn skip(&mut self, item: &str, error: anyhow::Error) -> Result<()> {
        self.sink.skip(item, error)
    }

    fn replace(&mut self, name: &str, stamp: Option<String>, memories: Vec<Memory>) -> Result<()> {
        let start = format!("{}:{:016x}:", self.source, stable_hash(name));
        let mut present = HashSet::new();
        for mut memory in memories {
            let own = stable_hash(memory.reference.as_ref().unwrap_or(&memory.text));
            memory.reference = Some(format!("{start}{own:016x}"));
            memory.project = memory.project.or_else(|| self.options.project.clone());
            memory.importance = self.options.importance.unwrap_or(memory.importance);
            memory.provenance.source.get_or_insert_with(|| self.format.to_owned());
            if present.insert(memory.reference.clone()) {
                match Checked::new(self.engine, memory) {
                    Ok(checked) => self.sink.add(Ready::new(checked))?,
                    Err(error) => self.skip(name, error)?,
                }
            }
        }
        let mut gone = self.engine.store()?.memories_with_ref_start(&start)?;
        gone.retain(|old| !present.contains(&old.reference));
        self.sink.end_part(&self.source, name, stamp, gone)
    }

    /// Retires the parts that were not met and that `is_gone` confirms. The import fails if nothing
    /// could be read.
    pub fn finish(mut self, is_gone: impl Fn(&str) -> bool) -> Result<Tracked> {
        for name in std::mem::take(&mut self.unmet).into_keys().filter(|name| is_gone(name)) {
            self.done.parts_gone += 1;
            self.replace(&name, None, Vec::new())?;
        }
        let done = Tracked { memories: self.sink.finish()?, ..self.done };
        ensure!(
            done.parts_read + done.parts_unchanged + done.parts_gone > 0,
            "nothing could be read{}",
            done.memories.problems.first().map(|problem| format!(" ({problem})")).unwrap_or_default()
        );
        Ok(done)
    }
}
