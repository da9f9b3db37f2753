//! The chores that may take minutes or call a model. Only a background process does them.

use anyhow::Result;

use crate::backup;
use crate::config::keys;
use crate::engine::Engine;
use crate::llm::{self, Llm};
use crate::model::memory::AUTOWRITE;
use crate::model::time::DAY;
use crate::model::{Memory, Time};
use crate::record;
use crate::store::PairState;
use crate::sync::{self, Remote};
use crate::sys::{deadline::Deadline, faults::FaultLog, lock};
use crate::text::analyze::{fold, words};
use crate::text::claim::Relation;
use crate::tidy::{consolidate, dedupe};

const SEEN_TO: &str = "enriched_to";
const CHECKED_TO: &str = "verified_to";
const MAX_ENTITIES: usize = 12;

fn models(engine: &Engine) -> [Option<Llm<'_>>; 4] {
    [keys::SYNTHESIZER, keys::EXTRACTOR, keys::VERIFIER, keys::SCRIBE]
        .map(|setting| Llm::chosen(engine, setting))
}

fn is_consolidation_due(engine: &Engine) -> bool {
    engine.config.get(keys::AUTO_CONSOLIDATE) && consolidate::is_due(engine).unwrap_or(false)
}

pub fn is_wanted(engine: &Engine) -> bool {
    models(engine).iter().any(Option::is_some)
        || is_consolidation_due(engine)
        || backup::is_due(engine)
        || syncs(engine)
}

pub fn syncs(engine: &Engine) -> bool {
    engine.config.get(keys::SYNC_AUTO) && engine.paths.remotes().exists()
}

fn enriched(memory: &Memory, synthesizer: Option<&Llm>, extractor: Option<&Llm>) -> Memory {
    let (mut new, lacks) = (memory.clone(), |key: &str| !memory.metadata.contains_key(key));
    let is_entry = memory.provenance.source.as_deref() == Some(AUTOWRITE);
    let task = "Say in two plain sentences what was done and how it ended. Keep the file names.";
    let summary = synthesizer.filter(|_| is_entry && lacks("template"));
    if let Some(text) =
        summary.and_then(|llm| llm.ask(task, &memory.text, |reply| llm::grounded(reply, &memory.text, 600)))
    {
        new.metadata.insert("template".to_owned(), std::mem::replace(&mut new.text, text).into());
    }
    let task = "Reply only with the people, products, services and places that this note names, with commas between them.";
    let named = |reply: &str| {
        let names =
            reply.split([',', '\n']).map(|name| name.trim_matches(|c: char| !c.is_alphanumeric()).to_owned());
        let is_there = |name: &String| {
            (1..=4).contains(&words(name).count()) && fold(&memory.text).contains(&fold(name))
        };
        Some(names.filter(is_there).take(MAX_ENTITIES).collect::<Vec<_>>()).filter(|names| !names.is_empty())
    };
    let names = extractor
        .filter(|_| !memory.kind.is_bulk() && lacks("entities"))
        .and_then(|llm| llm.ask(task, &memory.text, named));
    new.metadata.extend(names.map(|names| ("entities".to_owned(), names.into())));
    new
}

/// Each change of the last day is tried once, so that neither an import nor an outage piles up calls.
fn enrich(engine: &Engine, synthesizer: Option<&Llm>, extractor: Option<&Llm>) -> Result<()> {
    let store = engine.store()?;
    while let changes @ [.., last] = &*store.changes_after(store.meta(SEEN_TO)?.unwrap_or(0), 1000)? {
        for old in changes.iter().filter_map(|change| change.memory.as_ref()).filter(|memory| {
            memory.created_at > Time::now().minus(DAY) && memory.origin != crate::model::Origin::Teammate
        }) {
            let new = enriched(old, synthesizer, extractor);
            if new != *old {
                let is_unchanged = || Ok::<_, anyhow::Error>(store.memory(old.id)?.as_ref() == Some(old));
                store.write(|| {
                    is_unchanged()?
                        .then(|| record::update(engine, record::Actor::CHORE, old, |memory| *memory = new))
                        .transpose()
                })?;
            }
        }
        store.write(|| store.set_meta(SEEN_TO, last.seq))?;
    }
    Ok(())
}

/// Only pairs that differ in no number, name or negation.
fn verify(engine: &Engine, llm: &Llm) -> Result<()> {
    let store = engine.store()?;
    let (mut pairs, checked) = (store.pairs()?, store.meta(CHECKED_TO)?.unwrap_or(0));
    let is_borderline =
        |relation: &str| matches!(relation.parse(), Ok(Relation::Unclear | Relation::AlmostSame));
    pairs.retain(|pair| {
        pair.id > checked && pair.state == PairState::Pending && is_borderline(&pair.relation)
    });
    pairs.sort_by_key(|pair| pair.id);
    for pair in pairs {
        let (kept, other) = dedupe::members(engine, &pair)?;
        let is_open = kept.is_searchable()
            && other.is_searchable()
            && !other.pinned
            && !other.enforced
            && kept.trust() <= other.trust();
        let read = |reply: &str| {
            ["no", "yes"].iter().position(|word| words(reply).map(fold).eq([*word])).map(|at| at == 1)
        };
        let (task, material) = (
            "Do A and B say the same? Reply with only yes or no.",
            format!("A: {}\nB: {}", kept.text, other.text),
        );
        let verdict = is_open.then(|| llm.ask(task, &material, read)).flatten();
        store.write(|| {
            verdict
                .map(|is_same| {
                    if is_same {
                        dedupe::merge(engine, record::Actor::Upkeep(kept.trust()), &pair)
                    } else {
                        dedupe::separate(engine, record::Actor::CHORE, &pair)
                    }
                })
                .transpose()?;
            if llm.is_down() { Ok(()) } else { store.set_meta(CHECKED_TO, pair.id) }
        })?;
    }
    Ok(())
}

/// False if there was nothing to do, or someone else is at it.
pub fn run(engine: &Engine) -> Result<bool> {
    for remote in if syncs(engine) { Remote::all(&engine.paths)? } else { Vec::new() } {
        if let Err(error) = sync::run(engine, &remote, false) {
            let problem = engine.redactor()?.clean_and_shorten(&format!("{error:#}"), 400);
            FaultLog::new(&engine.paths.workspace).add("sync", &problem);
        }
    }
    let lock = || {
        lock::acquire(&engine.paths.workspace.join("slow.lock"), Deadline::after(std::time::Duration::ZERO))
    };
    let Some(_lock) = is_wanted(engine).then(lock).transpose()?.flatten() else { return Ok(syncs(engine)) };
    backup::is_due(engine).then(|| backup::create_scheduled(engine)).transpose()?;
    let models @ [synthesizer, extractor, verifier, scribe] = &models(engine);
    verifier.iter().try_for_each(|llm| verify(engine, llm))?;
    scribe.iter().try_for_each(|llm| super::scribe::work(engine, llm))?;
    let report = is_consolidation_due(engine).then(|| consolidate::run(engine, false)).transpose()?;
    if synthesizer.is_some() || extractor.is_some() {
        enrich(engine, synthesizer.as_ref(), extractor.as_ref())?;
    }
    let problems = models
        .iter()
        .flatten()
        .filter_map(|llm| llm.problem.take())
        .chain(report.and_then(|report| report.llm_problem));
    problems.take(1).for_each(|problem| FaultLog::new(&engine.paths.workspace).add("llm", &problem));
    Ok(true)
}
