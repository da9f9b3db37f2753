//! Cuts a session's journal into turns, and settles those that have ended.

use std::path::Path;

use anyhow::Result;

use super::{autowrite, fixes, followcheck, summary};
use crate::engine::Engine;
use crate::model::Time;
use crate::model::journal::{Event, Happening};
use crate::model::time::HOUR;
use crate::store::{JournalRow, Store};
use crate::teach;

/// A turn with no Stop and no event for this long was interrupted.
const ABANDONED_AFTER: i64 = 2 * HOUR;
/// How far back a turn's request, or its first part, is looked for.
const LOOK_BACK: u32 = 300;

pub struct Turn {
    pub key: String,
    /// The last thing that the user asked, which "go ahead" does not replace.
    pub request: String,
    /// Never empty.
    rows: Vec<JournalRow>,
    has_ended: bool,
}

fn prompt(row: &JournalRow) -> Option<&str> {
    row.event.prompt()
}

fn is_continued(row: &JournalRow) -> bool {
    matches!(row.event.what, Happening::Stop { continued: true, .. })
}

impl Turn {
    /// From events that are not in the journal. `None` if there are none.
    pub fn of(events: Vec<Event>, request: String) -> Option<Self> {
        let key = events.last()?.turn.clone().unwrap_or_else(|| format!("at-{}", events[0].at.0));
        let rows = events.into_iter().map(|event| JournalRow { id: 0, entry: None, event }).collect();
        Some(Self { key, request, rows, has_ended: true })
    }

    pub fn first(&self) -> &Event {
        &self.rows[0].event
    }

    pub fn events(&self) -> impl Iterator<Item = &Event> {
        self.rows.iter().map(|row| &row.event)
    }

    pub fn last(&self) -> &Event {
        &self.rows[self.rows.len() - 1].event
    }

    /// Where the session stood. A tool call's folder may be anywhere.
    pub fn folder(&self) -> &Path {
        &self.events().filter(|event| event.actions().is_empty()).last().unwrap_or(self.last()).folder
    }

    pub fn answer(&self) -> &str {
        let answers = self.events().filter_map(|event| match &event.what {
            Happening::Stop { answer, .. } => Some(answer.as_str()),
            _ => None,
        });
        answers.last().unwrap_or_default()
    }

    /// Whether `row` starts another turn, though this one had no Stop.
    fn is_cut_off_by(&self, row: &JournalRow) -> bool {
        let id = self.rows.iter().rev().find_map(|row| row.event.turn.as_ref());
        let has_other_id = id.zip(row.event.turn.as_ref()).is_some_and(|(mine, its)| mine != its);
        self.events().any(|event| !event.actions().is_empty()) && (prompt(row).is_some() || has_other_id)
    }
}

/// The turns of a session that are not settled yet, oldest first.
pub fn unsettled(store: &Store, session: &str) -> Result<Vec<Turn>> {
    let mut turns: Vec<Turn> = Vec::new();
    for row in store.unsettled_events(session)? {
        let is_stop = matches!(row.event.what, Happening::Stop { continued: false, .. });
        match turns.last_mut() {
            Some(turn) if !turn.has_ended && !turn.is_cut_off_by(&row) => turn.rows.push(row),
            earlier => {
                earlier.into_iter().for_each(|turn| turn.has_ended = true);
                turns.push(Turn {
                    key: String::new(),
                    request: String::new(),
                    rows: vec![row],
                    has_ended: false,
                });
            }
        }
        turns.last_mut().into_iter().for_each(|turn| turn.has_ended = is_stop);
    }
    turns.iter_mut().try_for_each(|turn| complete(store, session, turn))?;
    Ok(turns)
}

/// Gives a turn its key and request, and the part before a Stop that did not end it.
fn complete(store: &Store, session: &str, turn: &mut Turn) -> Result<()> {
    let id = turn.rows.iter().rev().find_map(|row| row.event.turn.clone());
    turn.key = id.clone().unwrap_or_else(|| format!("at-{}-{}", turn.rows[0].event.at.0, turn.rows[0].id));
    let own_request = turn.rows.iter().rev().find_map(prompt).map(str::to_owned);
    if let Some(request) = own_request {
        turn.request = request;
        return Ok(());
    }
    let mut earlier = store.session_events(session, LOOK_BACK + turn.rows.len() as u32)?;
    earlier.retain(|row| row.id < turn.rows[0].id);
    turn.request = earlier.iter().rev().find_map(prompt).unwrap_or_default().to_owned();
    let goes_on = |row: &&JournalRow| turn.rows.iter().any(is_continued) || (id.is_some() && row.entry == id);
    if let Some(key) = earlier.last().filter(goes_on).and_then(|row| row.entry.clone()) {
        earlier.retain(|row| row.entry.as_ref() == Some(&key));
        turn.rows.splice(0..0, earlier);
        turn.key = key;
        turn.has_ended |= turn.rows.last().is_some_and(is_continued);
    }
    Ok(())
}

/// Draws all that follows from each turn that has ended, or with `all` from every turn.
/// Returns how many entries it wrote.
pub fn settle(engine: &Engine, session: &str, all: bool) -> Result<usize> {
    let store = engine.store()?;
    let is_over = |turn: &Turn| all || turn.has_ended || turn.last().at < Time::now().minus(ABANDONED_AFTER);
    store.write(|| {
        let mut written = 0;
        let turns: Vec<Turn> = unsettled(store, session)?.into_iter().filter(is_over).collect();
        for turn in &turns {
            turn.events().try_for_each(|event| teach::keep_all(engine, event).map(drop))?;
            followcheck::apply(store, &followcheck::judge(store, turn)?)?;
            if let autowrite::Decision::Write(entry) = autowrite::decide(engine, turn)? {
                autowrite::write(engine, *entry)?;
                written += 1;
            }
            turn.rows.iter().try_for_each(|row| store.settle_event(row.id, &turn.key))?;
        }
        if !turns.is_empty() {
            fixes::learn(engine, session, turns.iter().map(|turn| turn.rows.len()).sum())?;
            summary::add_turns(engine, &turns)?;
        }
        Ok(written)
    })
}

/// Settles what Stop hooks could not: spooled and abandoned turns.
pub fn settle_overdue(engine: &Engine) -> Result<()> {
    engine
        .store()?
        .unsettled_sessions()?
        .iter()
        .try_for_each(|session| settle(engine, session, false).map(drop))
}
