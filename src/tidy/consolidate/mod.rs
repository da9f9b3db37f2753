//! Tidies the notes: files them, proposes to join related ones, and keeps the profile and the evidence.
//!
//! A run is planned without writing, so that a dry run is the same plan and no model holds the store's lock.

mod evidence;
mod filing;
mod merging;
mod profile;

use std::collections::HashSet;

use anyhow::{Result, ensure};
use serde::Serialize;

pub use evidence::evidence;
pub use profile::SOURCE as PROFILE;

use crate::config::keys;
use crate::engine::Engine;
use crate::llm::Llm;
use crate::model::memory::Phase;
use crate::model::time::DAY;
use crate::model::{Kind, Memory, Scope, Time};
use crate::record::{self, Checked};
use crate::store::{Done, Filter, PairState, Shelf};
use crate::sys::{deadline::Deadline, lock};

const LAST_RUN: &str = "consolidated_at";
const RUNS_TO_UNDO: u32 = 20;
const NOTES: [Kind; 6] =
    [Kind::Fact, Kind::Lesson, Kind::Failure, Kind::Decision, Kind::Goal, Kind::Exploration];

/// A memory before and after the run. A memory that the run creates has no `old`.
struct Entry {
    old: Option<Memory>,
    new: Memory,
}

impl Entry {
    fn of(memory: Memory) -> Self {
        Self { old: Some(memory.clone()), new: memory }
    }

    fn created(new: Memory) -> Self {
        Self { old: None, new }
    }

    fn done(&self) -> Done {
        let Some(old) = &self.old else {
            return Done { created: true, draft: self.new.draft, ..Done::default() };
        };
        let is_new = |key: &&String| old.metadata.get(*key) != self.new.metadata.get(*key);
        let keys: Vec<String> = self.new.metadata.keys().filter(is_new).cloned().collect();
        let mut overwritten = old.metadata.clone();
        overwritten.retain(|key, _| keys.contains(key));
        Done {
            archived: self.new.archived_at.is_some(),
            tags: self.new.tags.iter().filter(|tag| !old.tags.contains(tag)).cloned().collect(),
            keys,
            overwritten,
            ..Done::default()
        }
    }
}

fn set_phase(memory: &mut Memory, phase: Phase) {
    memory.metadata.insert("phase".to_owned(), phase.name().into());
}

#[derive(Serialize)]
pub struct Merge {
    pub ulid: String,
    pub text: String,
    pub sources: Vec<String>,
}

#[derive(Default, Serialize)]
pub struct Report {
    pub dry_run: bool,
    pub processed: usize,
    pub organized: usize,
    pub merged: Vec<Merge>,
    pub expired: usize,
    pub evidence: usize,
    pub reflections: usize,
    pub profile_changed: bool,
    pub llm_problem: Option<String>,
}

pub fn is_due(engine: &Engine) -> Result<bool> {
    let last: Option<Time> = engine.store()?.meta(LAST_RUN)?;
    Ok(last.is_none_or(|last| {
        (Time::now().0 - last.0).abs() >= engine.config.get(keys::CONSOLIDATE_HOURS) * DAY / 24
    }))
}

/// Archives the old drafts that nobody has approved, unless the user has brought them back.
fn expired(engine: &Engine) -> Result<Vec<Entry>> {
    let to = Some(Time::now().minus(engine.config.get(keys::INBOX_DAYS) * DAY));
    let drafts = engine
        .store()?
        .list(&Filter { shelf: Shelf::Drafts, to, ..Filter::new(&Scope::All, &[]) }, usize::MAX)?;
    let expire = |draft: Memory| {
        let mut entry = Entry::of(draft);
        entry.new.archived_at = Some(Time::now());
        entry.new.metadata.insert("expired".to_owned(), true.into());
        entry
    };
    Ok(drafts
        .into_iter()
        .filter(|draft| !draft.pinned && !draft.metadata.contains_key("expired"))
        .map(expire)
        .collect())
}

fn plan(engine: &Engine, llm: Option<&Llm>, report: &mut Report) -> Result<Vec<Entry>> {
    let store = engine.store()?;
    let since = store.meta(LAST_RUN)?.unwrap_or(Time(0));
    let mut notes: Vec<Entry> = store
        .list(&Filter::new(&Scope::All, &NOTES).without_repository_notes(), usize::MAX)?
        .into_iter()
        .rev()
        .filter(|note| note.origin != crate::model::Origin::Teammate)
        .map(Entry::of)
        .collect();
    for note in notes.iter_mut().filter(|note| note.new.phase() == Phase::Inbox) {
        filing::file(engine, llm, &mut note.new);
        set_phase(&mut note.new, Phase::Processed);
        report.processed += 1;
    }
    let live: HashSet<&str> = notes.iter().map(|note| note.new.ulid.as_str()).collect();
    let (mut waiting, mut paired) = (HashSet::new(), HashSet::new());
    for pair in store.pairs()? {
        if live.contains(pair.kept.as_str()) && live.contains(pair.other.as_str()) {
            if pair.state == PairState::Pending {
                waiting.extend([pair.kept.clone(), pair.other.clone()]);
            }
            paired.extend([pair.kept, pair.other]);
        }
    }
    let unpaired = notes.iter().map(|note| &note.new).filter(|note| !paired.contains(&note.ulid));
    let merged = merging::propose(engine, llm, unpaired)?;
    // A note that waits for the user in `pmb dedupe` is not organized yet.
    let waits = |memory: &Memory| waiting.contains(&memory.ulid);
    for note in notes.iter_mut().filter(|note| note.new.phase() == Phase::Processed && !waits(&note.new)) {
        set_phase(&mut note.new, Phase::Organized);
        report.organized += 1;
    }
    let reported = |merged: &Memory| Merge {
        ulid: merged.ulid.clone(),
        text: merged.text.clone(),
        sources: merged.ledger.sources().to_vec(),
    };
    report.merged = merged.iter().map(reported).collect();
    notes.extend(merged.into_iter().map(Entry::created));

    let evidence = evidence::from_journal(engine, since)?;
    let expired = expired(engine)?;
    let reflections = match llm {
        Some(llm) => profile::reflections(engine, llm, since)?,
        None => Vec::new(),
    };
    let profile = profile::update(engine, llm, &notes, &evidence)?;
    report.evidence = evidence.len();
    report.expired = expired.len();
    report.reflections = reflections.len();
    report.profile_changed = !profile.is_empty();
    notes.extend(evidence.into_iter().chain(reflections).map(Entry::created).chain(expired).chain(profile));
    notes.retain(|entry| entry.old.as_ref() != Some(&entry.new));
    Ok(notes)
}

fn apply(engine: &Engine, run: Time, entries: &[Entry]) -> Result<()> {
    let store = engine.store()?;
    store.write(|| {
        for old in entries.iter().filter_map(|entry| entry.old.as_ref()) {
            ensure!(store.memory(old.id)?.as_ref() == Some(old), "a memory changed meanwhile; run it again");
        }
        for entry in entries {
            // Only notes of equal trust are joined, so each entry is written with its own trust.
            let actor = record::Actor::Upkeep(entry.new.trust());
            Checked::unruled(engine, entry.new.clone())?.replace(engine, actor, entry.old.as_ref())?;
            store.note_done(run, &entry.new.ulid, &entry.done())?;
        }
        Ok(())
    })
}

pub fn run(engine: &Engine, dry_run: bool) -> Result<Report> {
    let store = engine.store()?;
    let started = Time::now();
    let mut report = Report { dry_run, ..Report::default() };
    if dry_run {
        plan(engine, None, &mut report)?;
        return Ok(report);
    }
    let llm = Llm::chosen(engine, keys::CONSOLIDATE_BACKEND);
    let _lock = lock::acquire(&engine.paths.workspace.join("consolidate.lock"), Deadline::NONE)?;
    let entries = plan(engine, llm.as_ref(), &mut report)?;
    // Each batch holds the store's lock only briefly.
    for batch in entries.chunks(200) {
        apply(engine, started, batch)?;
    }
    store.write(|| {
        store.set_meta(LAST_RUN, started)?;
        store.keep_last_runs(RUNS_TO_UNDO)
    })?;
    Ok(Report { llm_problem: llm.and_then(|llm| llm.problem.take()), ..report })
}

/// Takes the latest run back, but for what the user has approved or reworded since. Returns how many memories changed.
pub fn undo(engine: &Engine) -> Result<usize> {
    let store = engine.store()?;
    store.write(|| {
        let last = store.take_last_run()?;
        ensure!(!last.is_empty(), "there is no run to undo");
        for (ulid, done) in &last {
            let Some(memory) = store.memory_by_ulid(ulid)? else { continue };
            if done.created && done.draft && (!memory.draft || memory.was_reworded()) {
                continue;
            }
            record::update(engine, record::Actor::Upkeep(memory.trust()), &memory, |memory| {
                memory.tags.retain(|tag| !done.tags.contains(tag));
                // A draft that comes back keeps its mark, or the next run would expire it again.
                memory.metadata.retain(|key, _| !done.keys.contains(key) || key == "expired");
                memory.metadata.extend(done.overwritten.clone());
                if done.created {
                    memory.archived_at = memory.archived_at.or(Some(Time::now()));
                } else if done.archived {
                    (memory.archived_at, memory.superseded_by) = (None, None);
                }
            })?;
        }
        Ok(last.len())
    })
}
