//! Cuts past sessions into portions that the agent or the optional LLM can read in one go.

use anyhow::Result;
use serde::Serialize;

use crate::config::keys;
use crate::engine::Engine;
use crate::model::Scope;
use crate::model::conversation::{KeptTurn, Message, Speaker};
use crate::model::journal::Outcome;
use crate::store::{Store, UnreadSession};
use crate::text::{past, pieces, shorten};

/// Any one turn fits the input of the optional LLM.
const MAX_TURN_BYTES: usize = 6000;
const MAX_PROMPT_CHARS: usize = 1200;
/// A turn's id and its place in the JSON take about this much room.
const TURN_FRAME_BYTES: usize = 40;
/// So much talk may hold a decision even if pmb knows none of its words.
const LONG_TALK_BYTES: usize = 2000;
const TURNS_A_QUERY: u32 = 20;
const GAP: &str = "[…]";

/// The next unread turns of one session, oldest first.
#[derive(Serialize)]
pub struct Portion {
    pub session: String,
    pub date: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    pub turns: Vec<Excerpt>,
    /// The id of the last turn.
    pub read_to: String,
}

#[derive(Serialize)]
pub struct Excerpt {
    #[serde(skip)]
    ulid: String,
    pub id: String,
    pub text: String,
}

/// Lists the sessions with unread turns, newest first. Some of them may have nothing to judge.
pub fn sessions(engine: &Engine, scope: &Scope) -> Result<Vec<UnreadSession>> {
    if !engine.config.get(keys::CONVERSATIONS) {
        return Ok(Vec::new());
    }
    engine.store()?.unread_sessions(scope)
}

/// Calls `visit` with each unread turn of a session, until that returns false.
fn each_turn(store: &Store, session: &UnreadSession, mut visit: impl FnMut(&KeptTurn) -> bool) -> Result<()> {
    for offset in (0..).step_by(TURNS_A_QUERY as usize) {
        let turns = store.unread_turns(session, offset, TURNS_A_QUERY)?;
        if turns.is_empty() || !turns.iter().all(&mut visit) {
            break;
        }
    }
    Ok(())
}

fn is_talk(message: &Message) -> bool {
    matches!(message.speaker, Speaker::User | Speaker::Agent)
}

fn has_something_to_judge(store: &Store, session: &UnreadSession) -> Result<bool> {
    let (mut bytes, mut has_something) = (0, false);
    each_turn(store, session, |turn| {
        for message in turn.messages.iter().filter(|message| is_talk(message)) {
            bytes += message.text.len();
            has_something = has_something || bytes >= LONG_TALK_BYTES || past::has_reason(&message.text);
        }
        !has_something
    })?;
    Ok(has_something)
}

/// Writes what was said in a turn and what failed. A long turn keeps its start, then the pieces that give a
/// reason, and then the latest others.
fn condensed(turn: &KeptTurn) -> String {
    let mut messages = turn.messages.clone();
    messages
        .retain(|message| message.speaker != Speaker::Command || message.outcome == Some(Outcome::Failed));
    for prompt in messages.iter_mut().filter(|message| message.speaker == Speaker::User) {
        prompt.text = shorten(&prompt.text, MAX_PROMPT_CHARS);
    }
    let all = pieces::of(&messages);
    let mut by_worth: Vec<usize> = (0..all.len()).rev().collect();
    by_worth.sort_by_cached_key(|&at| {
        let gives_reason = all[at].iter().any(|part| is_talk(part.message) && past::has_reason(part.text));
        (at > 0, !gives_reason)
    });
    let (mut is_kept, mut bytes) = (vec![false; all.len()], 0);
    for at in by_worth {
        bytes += pieces::render(&all[at]).len() + GAP.len();
        is_kept[at] = bytes <= MAX_TURN_BYTES;
    }
    let marked: Vec<_> = all.iter().zip(is_kept).collect();
    let mut lines = Vec::new();
    for run in marked.chunk_by(|a, b| a.1 == b.1) {
        let (_, is_kept) = run[0];
        lines.push(if is_kept {
            pieces::render(run.iter().flat_map(|(piece, _)| *piece))
        } else {
            GAP.to_owned()
        });
    }
    lines.join("\n")
}

impl Portion {
    /// Takes as many turns as fit in `max_bytes`. Returns `None` if the session has nothing left to judge.
    pub fn next(engine: &Engine, session: &UnreadSession, max_bytes: usize) -> Result<Option<Self>> {
        let store = engine.store()?;
        if !has_something_to_judge(store, session)? {
            return Ok(None);
        }
        let (mut portion, mut bytes) = (None::<Self>, 0);
        each_turn(store, session, |turn| {
            let (id, text) = (turn.short_id().to_owned(), condensed(turn));
            bytes += text.len() + TURN_FRAME_BYTES;
            if bytes > max_bytes && portion.is_some() {
                return false;
            }
            let portion = portion.get_or_insert_with(|| Self {
                session: turn.session.clone(),
                date: turn.started_at.date(engine.zone()).to_string(),
                branch: turn.branch.clone(),
                turns: Vec::new(),
                read_to: String::new(),
            });
            portion.read_to.clone_from(&id);
            portion.turns.push(Excerpt { ulid: turn.ulid.clone(), id, text });
            true
        })?;
        Ok(portion)
    }

    /// From now on, a note may cite these turns.
    pub fn mark_offered(&self, store: &Store) -> Result<()> {
        store.write(|| self.turns.iter().try_for_each(|turn| store.mark_offered(&turn.ulid)))
    }
}
