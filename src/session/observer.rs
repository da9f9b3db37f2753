//! Journals work from the repository itself, for agents that have no hooks.

use std::collections::{HashSet, VecDeque};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::autowrite::{self, Decision};
use super::work::Work;
use crate::engine::{Engine, Place};
use crate::model::journal::{Action, ActionClass, Outcome};
use crate::model::memory::AUTOWRITE;
use crate::model::{Kind, Memory, Time, stable_hash};
use crate::store::Filter;
use crate::sys::{files, tree::Tree};

/// How far back a first single look goes.
const FIRST_LOOK_MINUTES: u32 = 30;
/// Enough to know a file again when a stash brings it back.
const REMEMBERED_EDITS: usize = 5000;

/// What has been dealt with in one checkout.
#[derive(Serialize, Deserialize)]
struct Seen {
    /// How many lines HEAD's log had.
    steps: usize,
    /// Hashes of a path and its content.
    edits: VecDeque<u64>,
    at: Time,
}

fn mark(path: &str, content: &str) -> u64 {
    stable_hash(&format!("{path} {content}"))
}

fn key(tree: &Tree) -> String {
    format!("observed:{}", tree.checkout.top.display())
}

/// The files and commits that the hooks have journaled since then. `None` if the agent has recorded its work itself.
fn journaled(engine: &Engine, place: &Place, since: Time) -> Result<Option<HashSet<String>>> {
    let store = engine.store()?;
    let by_agent = Filter {
        from: Some(since),
        source: Some("mcp".to_owned()),
        without_global: true,
        ..Filter::new(&place.scope(), Kind::ALL)
    };
    if store.count(&by_agent)? > 0 {
        return Ok(None);
    }
    let rows = store.events_since(since, 20_000)?;
    let known = rows.iter().flat_map(|row| row.event.actions()).flat_map(|action| match action.class {
        ActionClass::Edit => vec![super::work::relative(&action.subject, &place.top)],
        // With the hash in front, unless git was told to be quiet.
        ActionClass::Commit => {
            [Some(&*action.detail), action.detail.split_once(' ').map(|(_, subject)| subject)]
                .into_iter()
                .flatten()
                .map(str::to_owned)
                .collect()
        }
        _ => Vec::new(),
    });
    Ok(Some(known.collect()))
}

/// Takes the checkout as it is for granted, unless it has been watched before.
pub fn begin(engine: &Engine, tree: &Tree) -> Result<()> {
    let store = engine.store()?;
    if store.meta::<String>(&key(tree))?.is_some() {
        return Ok(());
    }
    let edits = tree.edits().iter().map(|(path, (content, _))| mark(path, content)).collect();
    store.write(|| {
        store.set_meta(
            &key(tree),
            serde_json::to_string(&Seen { steps: tree.steps().len(), edits, at: Time::now() })?,
        )
    })
}

/// Writes an entry for what has happened since the last look, if that was work and is not known yet.
pub fn look(engine: &Engine, tree: &Tree) -> Result<Option<Memory>> {
    let (store, top) = (engine.store()?, &tree.checkout.top);
    if tree.is_busy() {
        return Ok(None);
    }
    let (place, steps, edits, now) = (engine.place(top)?, tree.steps(), tree.edits(), Time::now());
    let stored: Option<String> = store.meta(&key(tree))?;
    let mut seen = stored.as_deref().and_then(|text| serde_json::from_str(text).ok()).unwrap_or_else(|| {
        let at = Time::minutes_ago(FIRST_LOOK_MINUTES);
        let old = edits
            .iter()
            .filter(|(path, _)| files::modified(&top.join(path)) < Some(at))
            .map(|(path, (content, _))| mark(path, content));
        Seen {
            steps: steps.iter().take_while(|step| step.at < at || step.verb == "commit (initial)").count(),
            edits: old.collect(),
            at,
        }
    });
    // Git has cut its log short since.
    if stored.is_some() && seen.steps > 0 && steps.get(seen.steps - 1).is_none_or(|last| last.at > seen.at) {
        seen.steps = steps.iter().take_while(|step| step.at <= seen.at.minus(1000)).count();
    }
    let new_steps = &steps[seen.steps..];
    // A commit in the middle of a rebase only replays an older one.
    let mut is_rebasing = false;
    let is_work = |step: &&crate::sys::tree::Step| {
        is_rebasing = step.verb.contains("(start)")
            || (is_rebasing && !step.verb.contains("(finish)") && !step.verb.contains("(abort)"));
        !is_rebasing
            && (step.verb.starts_with("commit") || step.verb == "revert")
            && step.verb != "commit (merge)"
    };
    let mut commits: Vec<_> =
        new_steps.iter().filter(is_work).filter_map(|step| tree.commit(step.commit)).collect();
    // A reset to an older commit makes its work look like new edits.
    let was_reset = new_steps.iter().enumerate().any(|(n, step)| {
        step.verb == "reset"
            && (seen.steps + n).checked_sub(1).is_some_and(|at| steps[at].commit != step.commit)
    });
    let mut fresh: Vec<_> = edits
        .iter()
        .filter(|(path, (content, _))| !was_reset && !seen.edits.contains(&mark(path, content)))
        .collect();
    let known = journaled(engine, &place, seen.at)?.filter(|_| engine.why_off(top).is_none());
    let is_new = |name: &str| known.as_ref().is_some_and(|known| !known.contains(name));
    commits.retain(|commit| {
        is_new(&commit.subject) && is_new(&format!("{} {}", &commit.id[..7], commit.subject))
    });
    fresh.retain(|(path, _)| is_new(path));

    let action = |class, subject: String, detail: &str| Action {
        class,
        subject,
        outcome: Outcome::Passed,
        detail: detail.to_owned(),
        signature: String::new(),
    };
    let changed = commits
        .iter()
        .flat_map(|commit| &commit.files)
        .map(|path| (path, ""))
        .chain(fresh.iter().map(|(path, (_, gained))| (*path, &**gained)));
    let changed =
        changed.filter(|(path, _)| !engine.config.excludes(&engine.paths, &top.join(path))).take(500);
    let mut actions: Vec<Action> = changed
        .map(|(path, gained)| {
            action(ActionClass::Edit, top.join(path).to_string_lossy().into_owned(), gained)
        })
        .collect();
    actions.extend(commits.iter().map(|commit| {
        action(ActionClass::Commit, String::new(), &format!("{} {}", &commit.id[..7], commit.subject))
    }));
    let entry = match autowrite::entry(engine, &Work::of_actions(&actions), &place, ("", ""))? {
        Decision::Write(entry) => Some(*entry),
        Decision::Skip(_) => None,
    };
    // Edits that are too small so far count again next time.
    let waiting: HashSet<&String> = fresh.iter().map(|(path, _)| *path).filter(|_| entry.is_none()).collect();
    let done = edits
        .iter()
        .filter(|(path, _)| !waiting.contains(path))
        .map(|(path, (content, _))| mark(path, content));
    seen.edits.extend(done.filter(|mark| !seen.edits.contains(mark)).collect::<Vec<_>>());
    seen.edits.drain(..seen.edits.len().saturating_sub(REMEMBERED_EDITS.max(edits.len())));
    (seen.steps, seen.at) = (steps.len(), now);
    store.write(|| {
        // Another observer of this checkout was quicker.
        if store.meta::<String>(&key(tree))? != stored {
            return Ok(None);
        }
        store.set_meta(&key(tree), serde_json::to_string(&seen)?)?;
        let save = |mut entry: Memory| {
            (entry.provenance.source, entry.provenance.host) =
                (Some(AUTOWRITE.to_owned()), Some("ambient-watch".to_owned()));
            entry.provenance.branch.clone_from(&place.branch);
            Ok(crate::record::save(engine, entry)?.memory)
        };
        entry.map(save).transpose()
    })
}
