//! What can be said over many memories: the user's profile and, with a model, lessons from recent work.

use std::collections::BTreeMap;

use anyhow::Result;

use super::Entry;
use crate::engine::Engine;
use crate::llm::{self, Llm};
use crate::model::{Kind, Memory, Origin, Scope, Time, stable_hash};
use crate::store::Filter;
use crate::text::shorten;

pub const SOURCE: &str = crate::model::memory::PROFILE;
const MAX_PREFERENCES: usize = 20;
const MIN_WORK: usize = 3;

fn derived(kind: Kind, text: String, source: &str, sources: &[&Memory]) -> Memory {
    let mut memory = Memory::new(kind, text, Origin::Agent);
    memory.ledger.sources = Some(sources.iter().map(|source| source.ulid.clone()).collect());
    memory.provenance.source = Some(source.to_owned());
    memory
}

/// If the profile has changed, returns the entries that archive the old one and create the new one.
/// The profile is global, so no project's note goes into it.
pub fn update(
    engine: &Engine,
    llm: Option<&Llm>,
    notes: &[Entry],
    new_evidence: &[Memory],
) -> Result<Vec<Entry>> {
    let store = engine.store()?;
    let all = |kind| Filter::new(&Scope::All, &[kind]);
    let is_personal = |note: &&Memory| {
        note.project.is_none()
            && note.archived_at.is_none()
            && note.trust() != Origin::Import
            && (note.kind == Kind::Lesson || note.metadata_text("category") == Some("preferences"))
    };
    let sources: Vec<&Memory> =
        notes.iter().rev().map(|note| &note.new).filter(is_personal).take(MAX_PREFERENCES).collect();
    let mut lines: Vec<String> = sources.iter().map(|note| shorten(&note.search_text(), 200)).collect();
    let sessions = store.list(&all(Kind::Session), 200)?;
    let mut uses = BTreeMap::<&str, usize>::new();
    for name in sessions.iter().flat_map(|session| session.metadata_list("technologies")) {
        *uses.entry(name).or_default() += 1;
    }
    let mut used: Vec<&str> = uses.keys().copied().collect();
    used.sort_by_key(|name| std::cmp::Reverse(uses[name]));
    used.truncate(8);
    if !used.is_empty() {
        lines.push(format!("Works with {}", used.join(", ")));
    }
    let count = |verdict: &str| -> Result<usize> {
        let new = new_evidence.iter().filter(|memory| memory.tags[0] == verdict).count();
        Ok(new + store.count(&Filter { tag: Some(verdict.to_owned()), ..all(Kind::Evidence) })?)
    };
    let (accepted, rejected) = (count("accepted")?, count("rejected")?);
    if accepted + rejected > 0 {
        lines.push(format!("Proposals: {accepted} accepted, {rejected} rejected"));
    }

    let facts = lines.join("\n");
    let old = store.list(&Filter { source: Some(SOURCE.to_owned()), ..all(Kind::Document) }, 1)?.pop();
    let version = format!("{:016x}", stable_hash(&facts));
    if old.as_ref().map_or(facts.is_empty(), |old| old.metadata_text("version") == Some(&version)) {
        return Ok(Vec::new());
    }
    let mut entries = Vec::new();
    if let Some(old) = old {
        let mut ended = Entry::of(old);
        ended.new.archived_at = Some(Time::now());
        entries.push(ended);
    }
    if facts.is_empty() {
        return Ok(entries);
    }
    let task = "Describe this developer in at most five short sentences, using only these facts.";
    let worded = llm.and_then(|llm| llm.ask(task, &facts, |reply| llm::grounded(reply, &facts, 1000)));
    let mut profile = derived(
        Kind::Document,
        format!("The user's profile\n{}", worded.as_ref().unwrap_or(&facts)),
        SOURCE,
        &sources,
    );
    profile
        .metadata
        .extend([("version".to_owned(), version.into()), ("category".to_owned(), "preferences".into())]);
    entries.push(Entry::created(profile));
    Ok(entries)
}

/// Draws at most one lesson from each project's recent work, as a draft for `pmb lessons review`.
pub fn reflections(engine: &Engine, llm: &Llm, since: Time) -> Result<Vec<Memory>> {
    let recent = Filter {
        from: Some(since),
        ..Filter::new(&Scope::All, &[Kind::Activity, Kind::Fix, Kind::Evidence])
    };
    let work = engine.store()?.list(&recent, 500)?;
    let mut by_project = BTreeMap::<_, Vec<&Memory>>::new();
    for memory in &work {
        by_project.entry(&memory.project).or_default().push(memory);
    }
    let reflect = |(project, mut sources): (&Option<String>, Vec<&Memory>)| {
        sources.truncate(15);
        let material =
            sources.iter().map(|memory| format!("- {}\n", shorten(&memory.text, 500))).collect::<String>();
        let task = "State in one sentence the lesson that this work teaches for next time.";
        let lesson = llm.ask(task, &material, |reply| llm::grounded(reply, &material, 300))?;
        Some(Memory {
            draft: true,
            project: project.clone(),
            ..derived(Kind::Lesson, lesson, "reflection", &sources)
        })
    };
    Ok(by_project.into_iter().filter(|(_, work)| work.len() >= MIN_WORK).filter_map(reflect).collect())
}
