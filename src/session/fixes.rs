//! Learns what made an error go away, and finds that fix when the error comes back.

use anyhow::Result;
use serde_json::json;

use super::work::{is_rerun, quoted, relative};
use crate::engine::Engine;
use crate::model::journal::{Action, ActionClass, Event, Outcome};
use crate::model::{Kind, Memory, Origin, Provenance, Scope, stable_hash};
use crate::record::{self, Checked};
use crate::text::{safe, shorten};

pub const SOURCE: &str = "fix";
/// How many events back a failure may lie.
const LOOK_BACK: u32 = 150;
const MAX_STEPS: usize = 5;

type Step<'a> = (&'a Event, &'a Action);

/// Whether an action may have changed the outcome of a later command.
fn is_change(action: &Action) -> bool {
    let rebuilds =
        || ["build", "make", "compile", "generate"].iter().any(|word| action.subject.contains(word));
    let only_looks = || {
        ["curl ", "sleep ", "git add", "python -c", "python3 -c", "node -e"]
            .iter()
            .any(|start| action.subject.starts_with(start))
    };
    action.outcome != Outcome::Failed
        && match action.class {
            ActionClass::Edit | ActionClass::Install | ActionClass::Migration => true,
            ActionClass::Other => !only_looks(),
            ActionClass::Build => rebuilds(),
            _ => false,
        }
}

fn describe(changes: &[&Action], top: &std::path::Path) -> String {
    let step = |action: &&Action| match (action.class, shorten(&safe::one_line(&action.detail), 120)) {
        (ActionClass::Edit, added) if added.is_empty() => {
            format!("edited {}", relative(&action.subject, top))
        }
        (ActionClass::Edit, added) => format!("edited {} (added `{added}`)", relative(&action.subject, top)),
        _ => format!("ran {}", quoted(action)),
    };
    let mut steps: Vec<String> =
        changes[changes.len().saturating_sub(MAX_STEPS)..].iter().map(step).collect();
    steps.dedup();
    let earlier = if changes.len() > MAX_STEPS { "earlier changes, then " } else { "" };
    format!("{earlier}{}", steps.join("; "))
}

/// Finds the fixes that the passing run at the end of `steps` proves: one for each error that the same
/// command had on the way.
fn proven_by(engine: &Engine, steps: &[Step]) -> Result<Vec<Memory>> {
    let Some(((event, pass), earlier)) = steps.split_last() else { return Ok(Vec::new()) };
    let is_run = |at: &usize| earlier[*at].1.outcome != Outcome::Unknown && is_rerun(earlier[*at].1, pass);
    let mut failures: Vec<usize> = (0..earlier.len())
        .rev()
        .filter(is_run)
        .take_while(|at| earlier[*at].1.outcome == Outcome::Failed)
        .collect();
    failures.reverse();
    let mut fixes = Vec::new();
    let streaks: Vec<&[usize]> =
        failures.chunk_by(|a, b| earlier[*a].1.signature == earlier[*b].1.signature).collect();
    for (n, streak) in streaks.iter().enumerate() {
        let failure = earlier[streak[0]].1;
        let end = streaks.get(n + 1).map_or(earlier.len(), |next| next[0]);
        let changes_from = |start: usize| -> Vec<&Action> {
            earlier[start..end].iter().map(|(_, action)| *action).filter(|action| is_change(action)).collect()
        };
        // If nothing changed after the last run with this error, the error went away by chance.
        if failure.signature.is_empty() || changes_from(streak[streak.len() - 1]).is_empty() {
            continue;
        }
        let place = engine.place(&event.folder)?;
        let changes = changes_from(streak[0]);
        let text = format!(
            "{} failed with \"{}\". Fixed by: {}.",
            quoted(failure),
            shorten(&failure.detail, 140),
            describe(&changes, &place.top)
        );
        let edited = changes
            .iter()
            .filter(|action| action.class == ActionClass::Edit)
            .map(|edit| relative(&edit.subject, &place.top));
        let project_mark = stable_hash(&place.project_id().unwrap_or_default()) as u32;
        fixes.push(Memory {
            reference: Some(format!("{SOURCE}:{}:{project_mark:08x}", failure.signature)),
            project: place.project_id(),
            created_at: event.at,
            metadata: [("files".to_owned(), json!(edited.collect::<std::collections::BTreeSet<_>>()))]
                .into_iter()
                .collect(),
            provenance: Provenance {
                source: Some(SOURCE.to_owned()),
                ..event.provenance(place.branch.clone())
            },
            ..Memory::new(Kind::Fix, text, Origin::Agent)
        });
    }
    Ok(fixes)
}

/// Finds the fixes that the last `new` of a session's events prove, without storing them.
pub fn find<'a>(
    engine: &Engine,
    events: impl ExactSizeIterator<Item = &'a Event>,
    new: usize,
) -> Result<Vec<Memory>> {
    let old = events.len().saturating_sub(new);
    let mut steps: Vec<Step> = Vec::new();
    let mut fixes = Vec::new();
    for (n, event) in events.enumerate() {
        for action in event.actions() {
            steps.push((event, action));
            let recent = &steps[steps.len().saturating_sub(LOOK_BACK as usize)..];
            let has_failed =
                || recent.iter().any(|(_, run)| run.class == action.class && !run.signature.is_empty());
            if n >= old
                && action.outcome == Outcome::Passed
                && action.class != ActionClass::Edit
                && has_failed()
            {
                fixes.extend(proven_by(engine, recent)?);
            }
        }
    }
    Ok(fixes)
}

/// Stores a fix and returns whether it was stored. A project keeps only the latest fix of each error.
pub fn keep(engine: &Engine, fix: Memory) -> Result<bool> {
    let store = engine.store()?;
    let old = store.memory_by_ref(fix.reference.as_deref().unwrap_or_default())?;
    if !engine.config.get(crate::config::keys::FIXES)
        || old.as_ref().is_some_and(|old| old.created_at >= fix.created_at)
        || store.was_erased_after(&fix, fix.created_at)?
    {
        return Ok(false);
    }
    let actor = record::Actor::Writing(Origin::Agent);
    let saved = Checked::new(engine, fix)?.replace(engine, actor, old.as_ref())?;
    Ok(saved.effect != record::Effect::Unchanged)
}

/// Keeps the fixes that the last `new` events of a session's journal prove.
pub fn learn(engine: &Engine, session: &str, new: usize) -> Result<()> {
    if !may_be_proven(engine, session, new)? {
        return Ok(());
    }
    let rows = engine.store()?.session_events(session, LOOK_BACK + new as u32)?;
    for fix in find(engine, rows.iter().map(|row| &row.event), new)? {
        keep(engine, fix)?;
    }
    Ok(())
}

/// Whether a failure came shortly before the session's last `new` events, so that they may prove a fix.
pub fn may_be_proven(engine: &Engine, session: &str, new: usize) -> Result<bool> {
    engine.store()?.has_recent_failure(session, LOOK_BACK + new as u32)
}

/// Finds the stored fixes of the errors that have these signatures.
pub fn known(engine: &Engine, signatures: &[String], scope: &Scope) -> Result<Vec<Memory>> {
    let mut fixes = Vec::new();
    for signature in signatures {
        fixes.extend(engine.store()?.memories_with_ref_start(&format!("{SOURCE}:{signature}:"))?);
    }
    fixes.retain(|fix| fix.is_searchable() && scope.sees(fix));
    Ok(fixes)
}
