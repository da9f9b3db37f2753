//! Finds a project's handoffs, in the stored summaries and in the turns that were never finished.

use std::cmp::Reverse;
use std::path::Path;

use anyhow::Result;

use super::state::{self, Exchange, State};
use crate::engine::{Engine, Place};
use crate::model::{Kind, Memory, Origin, Time, stable_hash};
use crate::session::summary::{self, Draft, Summary};
use crate::session::turns;
use crate::store::Filter;

/// Summaries are listed by their start, so a few are read to find the one that ended last.
const CANDIDATES: u32 = 3;
const MAX_UNFINISHED: usize = 4;

pub struct Handoff {
    pub session: String,
    pub host: Option<String>,
    pub branch: Option<String>,
    pub started_at: Time,
    pub first_request: String,
    /// The changed files, the latest last.
    pub files: Vec<String>,
    pub state: State,
}

impl Handoff {
    /// Returns `None` if the session did no work, or if its summary is gone or is not from the user's own agents.
    fn new(memory: &Memory, summary: Summary) -> Option<Self> {
        if memory.archived_at.is_some() || !matches!(memory.trust(), Origin::Agent | Origin::User) {
            return None;
        }
        let state = match summary.handoff {
            Some(state) => state,
            None if summary.files.is_empty() => return None,
            // The first release wrote summaries without this part.
            None => State {
                worked_at: summary.ended_at?.0,
                last_work: Exchange { request: String::new(), answer: summary.result },
                unsolved: summary.still_failing.last().cloned().into_iter().collect(),
                ..State::default()
            },
        };
        Some(Self {
            session: memory.provenance.session.clone()?,
            host: memory.provenance.host.clone(),
            // Claude Code writes HEAD where there is no branch.
            branch: memory.provenance.branch.clone().filter(|branch| branch != "HEAD"),
            started_at: memory.created_at,
            first_request: state::brief(&summary.request),
            files: summary.files,
            state,
        })
    }

    fn stored(memory: &Memory) -> Option<Self> {
        Self::new(memory, Summary::of(memory))
    }

    pub fn worked_at(&self) -> Time {
        Time(self.state.worked_at)
    }

    /// Work whose branch is not known counts for every branch.
    pub fn is_on(&self, branch: Option<&str>) -> bool {
        self.branch.is_none() || self.branch.as_deref() == branch
    }

    /// The name under which pmb notes that a session has been told this. It changes when the work goes on.
    pub fn key(&self) -> String {
        format!("handoff:{:016x}", stable_hash(&format!("{} {}", self.session, self.state.worked_at)))
    }
}

/// A session's handoff, with the turn that is still under way or was cut off. Nothing is stored.
pub fn of_session(engine: &Engine, session: &str) -> Result<Option<Handoff>> {
    let store = engine.store()?;
    let turns = turns::unsettled(store, session)?;
    let (Some(first), Some(last)) = (turns.first(), turns.last()) else {
        return Ok(store.memory_by_ref(&summary::reference(session))?.as_ref().and_then(Handoff::stored));
    };
    let place = last.place(engine)?;
    let mut draft = Draft::open(engine, first.first(), &place)?;
    for turn in &turns {
        draft.summary.add_turn(turn, &place.top);
    }
    let summary = std::mem::take(&mut draft.summary);
    Ok(Handoff::new(draft.memory(), summary))
}

/// The project's latest sessions that have a turn without an end.
fn unfinished_sessions(engine: &Engine, place: &Place) -> Result<Vec<String>> {
    let store = engine.store()?;
    let is_here = |folder: &Path| {
        folder == place.top || engine.place(folder).is_ok_and(|other| other.project == place.project)
    };
    let mut sessions = store.unsettled_folders()?;
    sessions.retain(|(_, folder)| !engine.config.excludes(&engine.paths, folder));
    let here = sessions.into_iter().filter(|(_, folder)| is_here(folder));
    Ok(here.map(|(session, _)| session).take(MAX_UNFINISHED).collect())
}

/// The latest handoffs of the project and of `branch`, the last work first. The branch is looked for among the
/// project's latest `reach` sessions.
pub fn latest(engine: &Engine, place: &Place, branch: Option<&str>, reach: u32) -> Result<Vec<Handoff>> {
    let store = engine.store()?;
    let mut found = Vec::new();
    for session in unfinished_sessions(engine, place)? {
        found.extend(of_session(engine, &session)?);
    }
    let project = place.project_id();
    let mut summaries = store.working_sessions(project.as_deref(), branch, reach, CANDIDATES)?;
    // A session that began long ago may have been resumed, and then has the newest entry.
    let entries = store.list(&Filter::new(&place.scope(), &[Kind::Activity]), 1)?;
    if let Some(session) = entries.first().and_then(|entry| entry.provenance.session.as_ref())
        && summaries.iter().all(|known| known.provenance.session.as_ref() != Some(session))
    {
        summaries
            .extend(store.memory_by_ref(&summary::reference(session))?.filter(|old| old.project == project));
    }
    for handoff in summaries.iter().filter_map(Handoff::stored) {
        if found.iter().all(|known| known.session != handoff.session) {
            found.push(handoff);
        }
    }
    found.sort_by_key(|handoff| Reverse(handoff.worked_at()));
    Ok(found)
}

/// The handoffs that concern someone who works on one branch.
#[derive(Default)]
pub struct Relevant {
    /// The last work on that branch.
    pub here: Option<Handoff>,
    /// The work of a session that ran beside that one, on the same branch.
    pub beside: Option<Handoff>,
    /// The last work on another branch, if it is later than that.
    pub elsewhere: Option<Handoff>,
}

impl Relevant {
    pub fn among(latest: Vec<Handoff>, branch: Option<&str>) -> Self {
        let mut relevant = Self::default();
        for handoff in latest {
            let slot = match (&relevant.here, handoff.is_on(branch)) {
                (None, true) => &mut relevant.here,
                (None, false) => &mut relevant.elsewhere,
                (Some(here), true) if handoff.worked_at() > here.started_at => &mut relevant.beside,
                _ => continue,
            };
            slot.get_or_insert(handoff);
        }
        relevant
    }
}
