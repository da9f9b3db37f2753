//! Journals work from the repository itself, for agents that have no hooks.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::autowrite::{self, Decision};
use super::work::Work;
use crate::engine::{Engine, Place};
use crate::model::journal::{Action, ActionClass, Outcome};
use crate::model::memory::AUTOWRITE;
use crate::model::{Kind, Memory, Time, stable_hash};
use crate::store::Filter;
use crate::sys::files;
use crate::sys::tree::{Commit, Step, Tree};

/// The first look at a checkout that nobody has watched goes back this far.
const FIRST_LOOK_MINUTES: u32 = 30;
/// This many edits are remembered, so that a file which a stash brings back is not taken for new work.
const REMEMBERED_EDITS: usize = 5000;
const MAX_CHANGED_FILES: usize = 500;

/// The uncommitted edits of a checkout. For each path: its content's id, and the text that it gained.
type Edits = BTreeMap<String, (String, String)>;

/// What the observer has already dealt with in one checkout.
#[derive(Serialize, Deserialize)]
struct Seen {
    /// How many lines HEAD's log had.
    steps: usize,
    /// A hash of the path and content of each edit.
    edits: VecDeque<u64>,
    at: Time,
}

impl Seen {
    /// Takes everything older than [`FIRST_LOOK_MINUTES`] as dealt with.
    fn before_first_look(top: &Path, steps: &[Step], edits: &Edits) -> Self {
        let at = Time::minutes_ago(FIRST_LOOK_MINUTES);
        let old = edits
            .iter()
            .filter(|(path, _)| files::modified(&top.join(path)) < Some(at))
            .map(|(path, (content, _))| mark(path, content));
        Self {
            steps: steps.iter().take_while(|step| step.at < at || step.verb == "commit (initial)").count(),
            edits: old.collect(),
            at,
        }
    }

    /// Finds the last look's position by its time, if git has shortened HEAD's log since then.
    fn follow_shortened_log(&mut self, steps: &[Step]) {
        if self.steps > 0 && steps.get(self.steps - 1).is_none_or(|last| last.at > self.at) {
            self.steps = steps.iter().take_while(|step| step.at <= self.at.minus(1000)).count();
        }
    }

    /// The edits that are new since the last look, each as its path and the text that it gained.
    fn fresh_edits<'a>(&self, steps: &[Step], edits: &'a Edits) -> Vec<(&'a str, &'a str)> {
        // A reset to an older commit makes the work of the later commits look like new edits.
        let is_reset = |at: usize| steps[at].verb == "reset" && steps[at - 1].commit != steps[at].commit;
        if (self.steps.max(1)..steps.len()).any(is_reset) {
            return Vec::new();
        }
        let fresh = edits.iter().filter(|(path, (content, _))| !self.edits.contains(&mark(path, content)));
        fresh.map(|(path, (_, gained))| (path.as_str(), gained.as_str())).collect()
    }

    /// Notes every edit as dealt with, except for the paths in `waiting`.
    fn add_edits(&mut self, edits: &Edits, waiting: &HashSet<&str>) {
        for (path, (content, _)) in edits {
            let mark = mark(path, content);
            if !waiting.contains(path.as_str()) && !self.edits.contains(&mark) {
                self.edits.push_back(mark);
            }
        }
        self.edits.drain(..self.edits.len().saturating_sub(REMEMBERED_EDITS.max(edits.len())));
    }
}

fn mark(path: &str, content: &str) -> u64 {
    stable_hash(&format!("{path} {content}"))
}

fn key(tree: &Tree) -> String {
    format!("observed:{}", tree.checkout.top.display())
}

/// The files and commits that the hooks have journaled since a time. Returns `None` if the agent has recorded
/// its work itself.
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
    let mut known = HashSet::new();
    for action in rows.iter().flat_map(|row| row.event.actions()) {
        if action.class == ActionClass::Edit {
            known.insert(super::work::relative(&action.subject, &place.top));
        } else if action.class == ActionClass::Commit {
            // The detail has the hash in front of the subject, unless git was told to be quiet.
            known.insert(action.detail.clone());
            if let Some((_, subject)) = action.detail.split_once(' ') {
                known.insert(subject.to_owned());
            }
        }
    }
    Ok(Some(known))
}

/// The commits among these steps of HEAD's log that are new work, which merges are not.
fn commits_made(tree: &Tree, steps: &[Step]) -> Vec<Commit> {
    let mut commits = Vec::new();
    // A commit in the middle of a rebase only replays an older one.
    let mut is_rebasing = false;
    for step in steps {
        if step.verb.contains("(start)") {
            is_rebasing = true;
        } else if step.verb.contains("(finish)") || step.verb.contains("(abort)") {
            is_rebasing = false;
        }
        let is_commit = step.verb.starts_with("commit") || step.verb == "revert";
        if is_commit && !is_rebasing && step.verb != "commit (merge)" {
            commits.extend(tree.commit(step.commit));
        }
    }
    commits
}

fn hash_and_subject(commit: &Commit) -> String {
    format!("{} {}", &commit.id[..7], commit.subject)
}

/// The actions that hooks would have journaled for these commits and edits.
fn as_actions(engine: &Engine, top: &Path, commits: &[Commit], edits: &[(&str, &str)]) -> Vec<Action> {
    let action = |class, subject: String, detail: String| Action {
        class,
        subject,
        outcome: Outcome::Passed,
        detail,
        signature: String::new(),
        lead_up: String::new(),
    };
    let committed = commits.iter().flat_map(|commit| &commit.files).map(|path| (path.as_str(), ""));
    let changed = committed
        .chain(edits.iter().copied())
        .filter(|(path, _)| !engine.config.excludes(&engine.paths, &top.join(path)));
    let mut actions = Vec::new();
    for (path, gained) in changed.take(MAX_CHANGED_FILES) {
        let file = top.join(path).to_string_lossy().into_owned();
        actions.push(action(ActionClass::Edit, file, gained.to_owned()));
    }
    for commit in commits {
        actions.push(action(ActionClass::Commit, String::new(), hash_and_subject(commit)));
    }
    actions
}

/// Starts to watch a checkout. Unless it has been watched before, its present state does not count as work.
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
    let store = engine.store()?;
    let top = &tree.checkout.top;
    if tree.is_busy() {
        return Ok(None);
    }
    let place = engine.place(top)?;
    let steps = tree.steps();
    let edits = tree.edits();
    let now = Time::now();
    let stored: Option<String> = store.meta(&key(tree))?;
    let mut seen = stored
        .as_deref()
        .and_then(|text| serde_json::from_str(text).ok())
        .unwrap_or_else(|| Seen::before_first_look(top, &steps, &edits));
    if stored.is_some() {
        seen.follow_shortened_log(&steps);
    }

    let mut commits = commits_made(tree, &steps[seen.steps..]);
    let mut fresh = seen.fresh_edits(&steps, &edits);
    if let Some(known) = journaled(engine, &place, seen.at)?
        && engine.why_off(top).is_none()
    {
        commits
            .retain(|commit| !known.contains(&commit.subject) && !known.contains(&hash_and_subject(commit)));
        fresh.retain(|(path, _)| !known.contains(*path));
    } else {
        commits.clear();
        fresh.clear();
    }
    let actions = as_actions(engine, top, &commits, &fresh);
    let decision = autowrite::entry(engine, &Work::of_actions(&actions), &place, ("", ""))?;

    // Edits that are too small for an entry so far count again next time.
    let waiting = match decision {
        Decision::Write(_) => HashSet::new(),
        Decision::Skip(_) => fresh.iter().map(|(path, _)| *path).collect(),
    };
    seen.add_edits(&edits, &waiting);
    seen.steps = steps.len();
    seen.at = now;
    store.write(|| {
        // Another observer of this checkout was quicker.
        if store.meta::<String>(&key(tree))? != stored {
            return Ok(None);
        }
        store.set_meta(&key(tree), serde_json::to_string(&seen)?)?;
        let Decision::Write(mut entry) = decision else { return Ok(None) };
        entry.provenance.source = Some(AUTOWRITE.to_owned());
        entry.provenance.host = Some("ambient-watch".to_owned());
        entry.provenance.branch.clone_from(&place.branch);
        Ok(Some(crate::record::save(engine, *entry)?.memory))
    })
}
