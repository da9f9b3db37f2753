//! Deleting sessions for good, with the records that pmb made of them.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::Serialize;

use crate::model::memory::REPEATED_REQUEST;
use crate::model::time::DAY;
use crate::model::{Kind, Memory, Scope, Time};
use crate::ops::memories::sharing::TeamLoss;
use crate::ops::sessions::summaries::{SessionView, session_of};
use crate::ops::view::MemoryView;
use crate::ops::{Context, Effect, Operation};
use crate::record::{self, Actor, Mentions, Reach, Targets};
use crate::session::summary::Summary;
use crate::store::{Filter, KeptSession, Shelf};

#[derive(Clone)]
pub struct Prune {
    pub older_than_days: Option<u32>,
    pub keep: Option<usize>,
    /// The host's ids of sessions that go whatever their age.
    pub sessions: Vec<String>,
    pub all_projects: bool,
    pub dry_run: bool,
    /// The user has agreed that the fixes and drafts that came of the sessions go too.
    pub takes_derived: bool,
}

#[derive(Serialize)]
#[serde(transparent)]
pub struct Pruned {
    pub summaries: Vec<SessionView>,
    /// How many sessions go that have only a journal, turns or a checkpoint.
    #[serde(skip)]
    pub without_summary: usize,
    #[serde(skip)]
    pub turns: usize,
    /// The sessions' entries and passages, and with the user's consent their fixes and drafts.
    #[serde(skip)]
    pub records: Vec<MemoryView>,
    /// The fixes and drafts that stay without that consent.
    #[serde(skip)]
    pub left: Vec<MemoryView>,
    #[serde(skip)]
    pub team_loss: Option<TeamLoss>,
    #[serde(skip)]
    pub copies: Vec<PathBuf>,
}

#[derive(Default)]
struct Due {
    summaries: Vec<Memory>,
    sessions: BTreeSet<String>,
}

fn last_active(summary: &Memory) -> Time {
    Summary::of(summary).ended_at.unwrap_or(summary.created_at)
}

fn summaries(context: &Context, scope: &Scope) -> Result<Vec<Memory>> {
    let filter = Filter {
        shelf: Shelf::Any,
        without_global: scope.project().is_some(),
        ..Filter::new(scope, &[Kind::Session])
    };
    context.engine.store()?.list(&filter, usize::MAX)
}

/// Lists the sessions that have a journal, turns or a checkpoint but no summary, the last active first.
fn without_summary(context: &Context, scope: &Scope) -> Result<Vec<KeptSession>> {
    let store = context.engine.store()?;
    let all = summaries(context, &Scope::All)?;
    let summarised: HashSet<&str> = all.iter().map(session_of).collect();
    let mut found: HashMap<_, _> =
        store.kept_sessions()?.into_iter().map(|kept| (kept.session.clone(), kept)).collect();
    let mut projects = HashMap::new();
    for recorded in store.recorded_sessions()? {
        if summarised.contains(recorded.session.as_str()) {
            continue;
        }
        let mut project = recorded.project;
        if let Some(folder) = recorded.folder {
            if !projects.contains_key(&folder) {
                projects.insert(folder.clone(), context.engine.place(Path::new(&folder))?.project_id());
            }
            project.clone_from(&projects[&folder]);
        }
        let (session, last_active) = (recorded.session, recorded.last_active);
        let known =
            found.entry(session.clone()).or_insert(KeptSession { session, project, last_active, turns: 0 });
        known.last_active = known.last_active.max(last_active);
    }
    let mut found: Vec<_> = found.into_values().collect();
    found.retain(|kept| !summarised.contains(kept.session.as_str()));
    found.retain(|kept| *scope == Scope::All || kept.project.as_deref() == scope.project());
    found.sort_by_key(|kept| std::cmp::Reverse(kept.last_active));
    Ok(found)
}

impl Prune {
    fn due_by_name(&self, context: &Context) -> Result<Due> {
        let store = context.engine.store()?;
        let mut recorded: HashSet<_> =
            store.recorded_sessions()?.into_iter().map(|known| known.session).collect();
        recorded.extend(store.kept_sessions()?.into_iter().map(|kept| kept.session));
        let mut due = Due { sessions: self.sessions.iter().cloned().collect(), ..Due::default() };
        for session in &due.sessions {
            let memories = store.session_memories(session)?;
            ensure!(
                recorded.contains(session) || !memories.is_empty() || !store.given_to(session)?.is_empty(),
                "no session has the id {session:?}; `pmb sessions --json` shows the whole ids"
            );
            due.summaries.extend(memories.into_iter().filter(|memory| memory.kind == Kind::Session));
        }
        Ok(due)
    }

    fn due_by_age(&self, context: &Context) -> Result<Due> {
        let scope = context.scope(self.all_projects)?;
        let mut all = summaries(context, &scope)?;
        all.sort_by_cached_key(|summary| {
            (summary.archived_at.is_some(), std::cmp::Reverse(last_active(summary)))
        });
        let oldest = self.older_than_days.map(|days| Time::now().minus(i64::from(days) * DAY));
        let others = without_summary(context, &scope)?;
        // Where there are too few summaries, the sessions that have turns make up the number.
        let with_turns = others.iter().filter(|other| other.turns > 0).map(|other| other.last_active);
        let last_kept = match self.keep {
            Some(0) => Some(Time(i64::MAX)),
            Some(keep) => all.iter().map(last_active).chain(with_turns).nth(keep - 1),
            None => None,
        };
        let (mut due, mut kept) = (Due::default(), HashSet::new());
        for (rank, summary) in all.into_iter().enumerate() {
            let is_old = oldest.is_some_and(|oldest| last_active(&summary) < oldest);
            if !summary.pinned && (is_old || self.keep.is_some_and(|keep| rank >= keep)) {
                due.sessions.extend(summary.provenance.session.clone());
                due.summaries.push(summary);
            } else {
                kept.extend(summary.provenance.session);
            }
        }
        // A session may have a second summary, such as one that lost a conflict in sync.
        due.sessions.retain(|session| !kept.contains(session));
        if let Some(before) = oldest.max(last_kept) {
            let old = others.into_iter().filter(|other| other.last_active < before);
            due.sessions.extend(old.map(|other| other.session));
        }
        Ok(due)
    }
}

/// Finds what goes with the sessions. The notes that were taught or recorded in them stay, and so does a
/// record that someone has pinned or reworded.
fn reach(context: &Context, due: &Due) -> Result<Reach> {
    let store = context.engine.store()?;
    let (mut records, mut lasting) = (due.summaries.clone(), Vec::new());
    for session in &due.sessions {
        for memory in store.session_memories(session)? {
            let is_protected =
                record::objection(Actor::Writing(context.origin), Some(&memory), None).is_some();
            if is_protected || memory.pinned || memory.was_reworded() || memory.kind == Kind::Session {
                continue;
            }
            // Such a draft is only a copy of a prompt, which nobody asked pmb to keep.
            if memory.draft && memory.provenance.source.as_deref() == Some(REPEATED_REQUEST) {
                records.push(memory);
            } else if memory.kind == Kind::Fix || memory.draft {
                lasting.push(memory);
            } else if memory.is_record_of_session() {
                records.push(memory);
            }
        }
    }
    let mut reach = Reach::of(store, context.actor(), &records)?;
    reach.offer(lasting);
    Ok(reach)
}

impl Operation for Prune {
    const EFFECT: Effect = Effect::Destructive;
    type Output = Pruned;

    fn run(self, context: &Context) -> Result<Pruned> {
        let engine = &context.engine;
        engine.store()?.drain_spool()?;
        let due =
            if self.sessions.is_empty() { self.due_by_age(context)? } else { self.due_by_name(context)? };
        let mut reach = reach(context, &due)?;
        if self.takes_derived {
            reach.widen();
        }
        let summarised: HashSet<&str> = due.summaries.iter().map(session_of).collect();
        let mut with_turns = engine.store()?.kept_sessions()?;
        with_turns.retain(|kept| due.sessions.contains(&kept.session));
        let mut pruned = Pruned {
            turns: with_turns.iter().map(|kept| kept.turns).sum(),
            summaries: due.summaries.iter().map(|summary| SessionView::new(context, summary)).collect(),
            without_summary: due
                .sessions
                .iter()
                .filter(|session| !summarised.contains(session.as_str()))
                .count(),
            records: MemoryView::all(context, reach.own.iter().filter(|memory| memory.kind != Kind::Session)),
            left: MemoryView::all(context, &reach.further),
            team_loss: TeamLoss::by_erasing(context, &reach.own)?,
            copies: Vec::new(),
        };
        let is_nothing_due = reach.own.is_empty() && due.sessions.is_empty();
        if !self.dry_run && !is_nothing_due {
            let sessions = Vec::from_iter(due.sessions.iter().cloned());
            let targets = Targets { memories: &reach.own, sessions: &sessions, ..Targets::default() };
            record::erase_exactly(engine, context.actor(), targets)?;
            pruned.copies = Mentions::of(engine, &reach.own, &[])?.copies;
        }
        Ok(pruned)
    }
}
