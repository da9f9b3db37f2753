//! Where every importer puts its memories: in short transactions, and never twice.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use crate::engine::Engine;
use crate::model::conversation::KeptTurn;
use crate::model::memory::FollowThrough;
use crate::model::{Memory, Origin, Time, new_ulid};
use crate::record::succession::{self, Succession};
use crate::record::{Actor, Checked, Effect};
use crate::store::erasure_digests;

const BATCH_MEMORIES: usize = 200;
const BATCH_BYTES: usize = 4 << 20;
pub const MAX_PROBLEMS: usize = 20;

#[derive(Default, Serialize, serde::Deserialize)]
pub struct Report {
    pub added: usize,
    pub updated: usize,
    pub unchanged: usize,
    /// These were left out because `forget --hard` removed them before.
    pub erased: usize,
    /// These were archived because their source no longer has them.
    pub retired: usize,
    pub skipped: usize,
    /// Why the first few were skipped.
    pub problems: Vec<String>,
    /// Whether a rule was added as a mere note, because `--trust` was not given.
    #[serde(skip)]
    pub has_unvouched_rules: bool,
}

impl Report {
    /// The first problem, if nothing at all could be read.
    pub fn failure(&self) -> Option<&str> {
        if self.added + self.updated + self.unchanged + self.erased > 0 {
            return None;
        }
        self.problems.first().map(String::as_str)
    }

    pub fn summary(&self, dry_run: bool) -> String {
        let mood = if dry_run { "Dry run: " } else { "" };
        let mut summary =
            format!("{mood}{} added, {} updated, {} unchanged", self.added, self.updated, self.unchanged);
        let rarer_counts = [
            (self.retired, "retired"),
            (self.skipped, "skipped"),
            (self.erased, "left out because they were erased before"),
        ];
        for (count, what) in rarer_counts {
            if count > 0 {
                summary += &format!(", {count} {what}");
            }
        }
        summary + "."
    }
}

/// A checked memory, with what the sink needs to find its earlier version.
pub struct Ready {
    pub memory: Checked,
    pub has_ulid: bool,
    /// A memory without a date of its own keeps the date of its earlier version.
    pub has_date: bool,
    pub follow_through: Option<FollowThrough>,
}

impl Ready {
    pub fn new(memory: Checked) -> Self {
        Self { memory, has_ulid: false, has_date: false, follow_through: None }
    }
}

enum Step {
    Store(Box<Ready>),
    StoreTurn(Box<KeptTurn>),
    /// This step follows the part's memories, so that an interrupted import reads that part again.
    EndPart {
        source: String,
        part: String,
        stamp: Option<String>,
        gone: Vec<Memory>,
    },
}

pub struct Sink<'a> {
    engine: &'a Engine,
    pub dry_run: bool,
    started: Time,
    erased: HashSet<String>,
    batch: Vec<Step>,
    batch_bytes: usize,
    /// The ULIDs of the notes with a new `replaces`, which may name a note that comes later.
    successors: Vec<String>,
    report: Report,
}

impl<'a> Sink<'a> {
    pub fn new(engine: &'a Engine, dry_run: bool) -> Result<Self> {
        if !dry_run {
            engine.store()?.add_lookups()?;
        }
        let erased = engine.store()?.erased()?;
        Ok(Self {
            engine,
            dry_run,
            started: Time::now(),
            erased,
            batch: Vec::new(),
            batch_bytes: 0,
            successors: Vec::new(),
            report: Report::default(),
        })
    }

    pub fn add(&mut self, ready: Ready) -> Result<()> {
        let memory = ready.memory.memory();
        self.batch_bytes += memory.text.len() + serde_json::to_vec(&memory.metadata)?.len();
        self.push(Step::Store(ready.into()))
    }

    /// The turn must have been [checked](super::turns::checked).
    pub fn add_turn(&mut self, turn: KeptTurn) -> Result<()> {
        self.batch_bytes += turn.text_bytes();
        self.push(Step::StoreTurn(turn.into()))
    }

    /// Retires what a part of a source no longer has, and notes which version of it is stored.
    pub fn end_part(
        &mut self,
        source: &str,
        part: &str,
        stamp: Option<String>,
        gone: Vec<Memory>,
    ) -> Result<()> {
        self.push(Step::EndPart { source: source.to_owned(), part: part.to_owned(), stamp, gone })
    }

    fn push(&mut self, step: Step) -> Result<()> {
        self.batch.push(step);
        if self.batch.len() >= BATCH_MEMORIES || self.batch_bytes >= BATCH_BYTES {
            self.flush()
        } else {
            Ok(())
        }
    }

    /// Counts a bad item. A fault of the store ends the import.
    pub fn skip(&mut self, item: &str, error: anyhow::Error) -> Result<()> {
        if crate::store::is_fault(&error) {
            return Err(error);
        }
        self.report.skipped += 1;
        if self.report.problems.len() < MAX_PROBLEMS {
            let cause = self.engine.redactor()?.clean_and_shorten(&format!("{error:#}"), 300);
            self.report.problems.push(format!("{item}: {cause}"));
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Report> {
        self.flush()?;
        for ulid in std::mem::take(&mut self.successors) {
            self.engine.store()?.write(|| self.carry_out_replacement(&ulid))?;
        }
        Ok(self.report)
    }

    fn carry_out_replacement(&mut self, ulid: &str) -> Result<()> {
        let store = self.engine.store()?;
        let Some(note) = store.memory_by_ulid(ulid)?.filter(Memory::is_searchable) else { return Ok(()) };
        let problem = if succession::named_predecessor(store, &note)?.is_none() {
            "no note has that ULID or ref"
        } else if !Succession::as_named(self.engine, &note)?.waiting.is_empty() {
            "that waits for you in `pmb lessons review`"
        } else {
            return Ok(());
        };
        if self.report.problems.len() < MAX_PROBLEMS {
            let old = note.annotations.replaces.as_deref().unwrap_or_default();
            self.report
                .problems
                .push(format!("{} is stored, but has not replaced {old:?}: {problem}", note.short_id()));
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        let store = self.engine.store()?;
        let batch = std::mem::take(&mut self.batch);
        self.batch_bytes = 0;
        let is_read_only = self.dry_run || batch.is_empty();
        let take_all = || {
            for step in batch {
                self.take(step)?;
            }
            Ok(())
        };
        if is_read_only {
            return take_all();
        }
        store.write(take_all)?;
        // SQLite's lock is not fair: without a pause, others could wait for the whole import.
        std::thread::sleep(Duration::from_millis(3));
        Ok(())
    }

    fn take(&mut self, step: Step) -> Result<()> {
        match step {
            Step::Store(ready) => self.store_one(*ready),
            Step::StoreTurn(turn) => {
                super::turns::store(self.engine.store()?, *turn, self.dry_run, &mut self.report)
            }
            Step::EndPart { source, part, stamp, gone } => {
                self.report.retired += gone.len();
                if self.dry_run {
                    return Ok(());
                }
                for memory in &gone {
                    crate::record::retire(self.engine, Actor::Writing(Origin::Import), memory)?;
                }
                self.engine.store()?.set_source_part(&source, &part, stamp.as_deref())
            }
        }
    }

    /// The memory that an earlier import made of this line.
    fn earlier(&self, ready: &Ready) -> Result<Option<Memory>> {
        let store = self.engine.store()?;
        let memory = ready.memory.memory();
        if let Some(reference) = &memory.reference {
            return store.memory_by_ref(reference);
        } else if ready.has_ulid {
            return Ok(store.memory_by_ulid(&memory.ulid)?.filter(|old| old.reference.is_none()));
        }
        if !memory.kind.is_bulk() && memory.keyed.is_none() {
            let paths = &memory.annotations.paths;
            let has_its_paths = |old: &Memory| paths.iter().all(|glob| old.annotations.paths.contains(glob));
            return Ok(store.same_text(memory)?.into_iter().find(has_its_paths));
        }
        // An event may happen many times in the same words, so its time and its session must match too.
        let created = if ready.has_date {
            memory.created_at..=memory.created_at
        } else {
            Time(i64::MIN)..=self.started.minus(1)
        };
        store.same_event(memory, created)
    }

    fn store_one(&mut self, mut ready: Ready) -> Result<()> {
        let store = self.engine.store()?;
        let old = self.earlier(&ready)?;
        let memory = ready.memory.memory();
        if old.is_none()
            && (self.erased.contains(&memory.ulid)
                || erasure_digests(memory).iter().any(|digest| self.erased.contains(digest)))
        {
            self.report.erased += 1;
            return Ok(());
        }
        // A line without an id only resembles that memory, and so does not rewrite it.
        let is_named = memory.reference.is_some() || ready.has_ulid;
        let stays_as_it_is = |old: &Memory| {
            !is_named
                || (old.is_enforced() && memory.trust() != Origin::User)
                || (ready.has_ulid && old.was_reworded_after(memory))
        };
        if old.as_ref().is_some_and(stays_as_it_is) {
            self.report.unchanged += 1;
            return Ok(());
        }
        let actor = Actor::Naming(memory.trust());
        match &old {
            Some(old) => ready.memory.inherit(old, !ready.has_date),
            None if ready.has_ulid && store.memory_by_ulid(&memory.ulid)?.is_some() => {
                ready.memory.set_ulid(new_ulid())
            }
            None => {}
        }
        let effect = ready.memory.effect_on(old.as_ref());
        let memory = ready.memory.memory();
        self.report.has_unvouched_rules |=
            effect == Effect::Created && memory.unvouched && memory.kind.is_rule();
        if effect != Effect::Unchanged && !self.dry_run {
            let saved = ready.memory.replace(self.engine, actor, old.as_ref())?;
            let replaces = &saved.memory.annotations.replaces;
            if replaces.is_some() && old.as_ref().is_none_or(|old| old.annotations.replaces != *replaces) {
                self.successors.push(saved.memory.ulid.clone());
            }
            if let Some(counts) = ready.follow_through {
                store.set_follow_through(&saved.memory.ulid, counts)?;
            }
        }
        match effect {
            Effect::Created => self.report.added += 1,
            Effect::Updated => self.report.updated += 1,
            Effect::Unchanged => self.report.unchanged += 1,
        }
        Ok(())
    }
}
