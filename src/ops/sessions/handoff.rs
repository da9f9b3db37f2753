//! Where the last work stands, for whoever goes on with it.

use anyhow::{Context as _, Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::summaries::{session_named, session_of};
use crate::model::Time;
use crate::ops::{Context, Effect, Operation};
use crate::session::handoff::find::{self, Handoff, Relevant};
use crate::text::safe;

const MAX_NAME_BYTES: usize = 4096;

#[derive(Serialize)]
pub struct FailingCheck {
    pub command: String,
    pub error: String,
    pub has_edits_since: bool,
}

#[derive(Serialize)]
pub struct HandoffView {
    pub session: String,
    pub host: Option<String>,
    pub branch: Option<String>,
    pub worked_at: Time,
    pub interrupted: bool,
    pub request: String,
    pub answer: String,
    pub files: Vec<String>,
    pub commits: Vec<String>,
    pub failing: Vec<FailingCheck>,
    pub dead_ends: Vec<String>,
    pub unsolved: Vec<String>,
    pub next_steps: Vec<String>,
    pub question: String,
    #[serde(skip)]
    pub key: String,
}

impl From<Handoff> for HandoffView {
    fn from(handoff: Handoff) -> Self {
        let (key, worked_at, next_steps) = (handoff.key(), handoff.worked_at(), handoff.state.open_steps());
        let Handoff { session, host, branch, files, state, .. } = handoff;
        let failing = state.failing.into_iter().map(|failing| FailingCheck {
            command: failing.command,
            error: failing.error,
            has_edits_since: failing.has_edits_since,
        });
        Self {
            session,
            host,
            branch,
            worked_at,
            interrupted: state.is_cut_off,
            request: state.last_work.request,
            answer: state.last_work.answer,
            files,
            commits: state.commits,
            failing: failing.collect(),
            dead_ends: state.dead_ends,
            unsolved: state.unsolved,
            next_steps,
            question: state.question,
            key,
        }
    }
}

#[derive(Serialize)]
pub struct Handed {
    /// The handoff in words, with a line on each piece of other work.
    pub text: String,
    pub handoff: Option<HandoffView>,
    /// The handoff is of another branch than the caller's.
    pub on_other_branch: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetHandoff {
    /// Default: the current branch
    #[serde(default)]
    pub branch: Option<String>,
    /// One session, in place of the branch's last work
    #[serde(default)]
    pub session: Option<String>,
}

fn of_session(context: &Context, name: &str) -> Result<Handoff> {
    // A session that was cut off in its first turn has no summary yet.
    if let Some(handoff) = find::of_session(&context.engine, name)? {
        return Ok(handoff);
    }
    find::of_session(&context.engine, session_of(&session_named(context, name)?))?.with_context(|| {
        format!("session {name:?} left no work to hand over; `pmb sessions` lists the others")
    })
}

impl Operation for GetHandoff {
    const EFFECT: Effect = Effect::Read;
    type Output = Handed;

    fn run(self, context: &Context) -> Result<Self::Output> {
        ensure!(self.branch.is_none() || self.session.is_none(), "give a branch or a session, not both");
        for name in self.branch.iter().chain(&self.session) {
            ensure!(
                (1..=MAX_NAME_BYTES).contains(&name.trim().len()),
                "a branch or session has 1 to {MAX_NAME_BYTES} bytes"
            );
        }
        let place = context.place("")?;
        let branch = self.branch.as_deref().or(place.branch.as_deref());
        let mut relevant = match &self.session {
            Some(name) => Relevant { here: Some(of_session(context, name)?), ..Relevant::default() },
            None => {
                let mut latest = find::latest(&context.engine, &place, branch, u32::MAX)?;
                // The calling session knows its own work, and a branch that was asked for stands alone.
                latest.retain(|handoff| Some(&handoff.session) != context.provenance.session.as_ref());
                latest.retain(|handoff| self.branch.is_none() || handoff.branch == self.branch);
                Relevant::among(latest, branch)
            }
        };
        let Some(handoff) = relevant.here.take().or_else(|| relevant.elsewhere.take()) else {
            let on_branch = self.branch.map(|name| format!(" on branch {}", safe::for_context(&name)));
            let text = format!("No session has left work{} in this project.", on_branch.unwrap_or_default());
            return Ok(Handed { text, handoff: None, on_other_branch: false });
        };
        let on_other_branch = !handoff.is_on(place.branch.as_deref());
        let mut text = handoff.text();
        if on_other_branch {
            text.insert_str(0, "This work is on another branch than the one that is checked out.\n");
        }
        for (opening, other) in
            [("At the same time", relevant.beside), ("Later, on another branch", relevant.elsewhere)]
        {
            if let Some(other) = other {
                let line = format!("{opening} (session {}): {}", other.session, other.in_short());
                text += &format!("\n{}", safe::for_context(&line));
            }
        }
        Ok(Handed { text, handoff: Some(handoff.into()), on_other_branch })
    }
}
