//! Takes the words of erased memories out of the turns in which they were said. All else in those turns stays.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use serde_json::Value;

use crate::model::journal::Happening;
use crate::model::ledger::Saying;
use crate::model::memory::AUTOWRITE;
use crate::model::{Kind, Memory, Time};
use crate::record::{Actor, Change, commit, objection};
use crate::store::{JournalRow, Store};
use crate::text::quotes::{self, Fingerprint, MIN_TELLING_BYTES, Quotes};
use crate::text::typed;

/// These fields of a summary hold no words of the conversation.
const FIXED_FIELDS: [&str; 3] = ["outcome", "ended_at", "hooked_from"];
/// These fields list single words that pmb picked from the text.
const WORD_LISTS: [&str; 2] = ["topics", "entities"];

/// The changes that take the words out.
#[derive(Default)]
pub struct Cuts {
    /// The entries, summaries and passages that lose the words, each as it is and as it will be.
    pub memories: Vec<(Memory, Memory)>,
    /// The drafts and passages that have no other words, and so are erased.
    pub emptied: Vec<Memory>,
    /// The sessions whose journal or checkpoint changes.
    pub sessions: Vec<String>,
    events: Vec<JournalRow>,
    deleted_events: Vec<i64>,
    old_prompts: Vec<String>,
    /// Each page has its session, its number and its new text.
    pages: Vec<(String, u32, String)>,
    fingerprints: Vec<(String, Fingerprint)>,
    /// The session, start and end of each erased entry's turn. The runs of its commands go with it.
    erased_runs: Vec<(String, Time, Time)>,
}

/// Some of a session's turns. Not every host names its turns, so they are also known by their time.
#[derive(Default)]
struct Turns {
    names: HashSet<String>,
    /// The last moment of each turn, by its first.
    spans: BTreeMap<Time, Time>,
}

impl Turns {
    fn have(&self, name: Option<&String>, at: Time) -> bool {
        name.is_some_and(|name| self.names.contains(name))
            || self.spans.range(..=at).next_back().is_some_and(|(_, end)| at <= *end)
    }
}

/// What the store has of one session.
struct Session {
    rows: Vec<JournalRow>,
    memories: Vec<Memory>,
    /// The time and the text of each prompt, oldest first.
    prompts: Vec<(Time, String)>,
    /// The times at which the turns that have an entry ended, oldest first.
    turn_ends: Vec<Time>,
}

fn is_entry(memory: &Memory) -> bool {
    memory.provenance.source.as_deref() == Some(AUTOWRITE)
}

impl Session {
    fn read(store: &Store, name: &str) -> Result<Self> {
        let (rows, memories) = (store.session_events(name, u32::MAX)?, store.session_memories(name)?);
        let mut prompts: Vec<_> =
            rows.iter().filter_map(|row| Some((row.event.at, row.event.prompt()?.to_owned()))).collect();
        prompts.sort();
        let turn_ends =
            memories.iter().filter(|memory| is_entry(memory)).map(|entry| entry.created_at).collect();
        Ok(Self { rows, memories, prompts, turn_ends })
    }

    /// The earliest time at which the turn that ended at `end` can have begun.
    fn start_of_turn(&self, end: Time) -> Time {
        let earlier = self.prompts.iter().map(|(at, _)| at).chain(&self.turn_ends);
        earlier.filter(|at| **at < end).max().copied().unwrap_or(Time(i64::MIN))
    }

    /// Adds the turn of a saying to `turns`, and returns its prompt if the journal has that.
    fn add_turn(&self, saying: &Saying, turns: &mut Turns) -> Option<&str> {
        turns.names.extend(saying.turn.clone());
        let next = self.prompts.partition_point(|(at, _)| *at <= saying.at);
        let before_next = self.prompts.get(next).map_or(Time(i64::MAX), |(at, _)| at.minus(1));
        if let Some((start, prompt)) = self.prompts[..next].last() {
            turns.spans.insert(*start, before_next);
            return Some(prompt);
        }
        let end = self.turn_ends.get(self.turn_ends.partition_point(|end| *end < saying.at));
        turns.spans.insert(saying.at, end.map_or(saying.at, |end| before_next.min(*end)));
        None
    }
}

/// Adds the forms in which a memory's words stand in the turn that has this prompt.
fn add_quotes(memory: &Memory, prompt: Option<&str>, quotes: &mut Quotes) {
    quotes.add(&memory.text);
    if let Some(keyed) = &memory.keyed
        && keyed.value.len() >= MIN_TELLING_BYTES
    {
        quotes.add(&keyed.value);
    }
    if !memory.is_captured() {
        return;
    }
    // A capture may join clauses that the prompt has other words between.
    for piece in typed::pieces(&memory.text) {
        if piece.len() >= MIN_TELLING_BYTES {
            quotes.add(piece);
        }
    }
    // After an edit, only the prompt itself still knows which words it taught.
    if let Some(prompt) = prompt
        && memory.was_reworded()
        && quotes.without(prompt) == prompt
    {
        quotes.add(prompt);
    }
}

fn cut_event(quotes: &Quotes, what: &mut Happening) -> bool {
    let before = what.clone();
    match what {
        Happening::Prompt { text, weighed, whole } => {
            if let Some(whole) = whole {
                quotes.cut(whole);
            }
            if quotes.cut(text) {
                // The reasons name words of the prompt.
                weighed.iter_mut().for_each(|candidate| candidate.reasons.clear());
            }
        }
        Happening::Teaching(taught) => taught.retain_mut(|taught| !quotes.cut(&mut taught.text)),
        Happening::Actions(actions) => {
            for action in actions {
                quotes.cut(&mut action.subject);
                quotes.cut(&mut action.detail);
                quotes.cut(&mut action.lead_up);
            }
        }
        Happening::Todos(change) => {
            for item in change.items_mut() {
                quotes.cut(&mut item.text);
            }
        }
        Happening::Stop { answer, whole, .. } => {
            for text in whole.iter_mut().chain([answer]) {
                quotes.cut(text);
            }
        }
    }
    *what != before
}

fn cut_value(quotes: &Quotes, value: &mut Value) {
    match value {
        Value::String(text) => {
            quotes.cut(text);
        }
        Value::Array(items) => items.iter_mut().for_each(|item| cut_value(quotes, item)),
        Value::Object(fields) => fields.values_mut().for_each(|field| cut_value(quotes, field)),
        _ => {}
    }
}

/// `was_said` tells that the quotes are known to stand in the conversation, whether or not the memory has them.
fn cut_memory(quotes: &Quotes, old: &Memory, was_said: bool) -> Memory {
    let mut new = old.clone();
    let is_source_of_words = quotes.cut(&mut new.text) || (was_said && old.kind == Kind::Session);
    for (name, value) in &mut new.metadata {
        if let Some(words) = value.as_array_mut().filter(|_| WORD_LISTS.contains(&name.as_str())) {
            let is_quoted = |word: &Value| word.as_str().is_some_and(|word| quotes.have_words_of(word));
            words.retain(|word| !(is_source_of_words && is_quoted(word)));
        } else if !FIXED_FIELDS.contains(&name.as_str()) {
            cut_value(quotes, value);
        }
    }
    new
}

impl Cuts {
    pub fn find(store: &Store, actor: Actor, erased: &[&Memory]) -> Result<Self> {
        let mut by_session = BTreeMap::<String, Vec<(&Memory, Saying)>>::new();
        for memory in erased {
            for saying in memory.sayings() {
                by_session.entry(saying.session.clone()).or_default().push((memory, saying));
            }
        }
        let erased_ids: HashSet<_> = erased.iter().map(|memory| memory.id).collect();
        let mut cuts = Self::default();
        for (name, said) in by_session {
            let mut session = Session::read(store, &name)?;
            session.memories.retain(|memory| !erased_ids.contains(&memory.id));
            cuts.add_session(store, actor, name, session, &said)?;
        }
        Ok(cuts)
    }

    fn add_session(
        &mut self,
        store: &Store,
        actor: Actor,
        name: String,
        session: Session,
        said: &[(&Memory, Saying)],
    ) -> Result<()> {
        let (mut quotes, mut turns, mut erased_entries) =
            (Quotes::default(), Turns::default(), HashSet::new());
        for (memory, saying) in said {
            if is_entry(memory) {
                erased_entries.extend(saying.turn.as_ref());
                self.erased_runs.push((
                    name.clone(),
                    session.start_of_turn(memory.created_at),
                    memory.created_at,
                ));
            } else if !memory.is_journaled() {
                add_quotes(memory, session.add_turn(saying, &mut turns), &mut quotes);
            }
        }
        let has_hooks_records = !session.rows.is_empty() || session.memories.iter().any(Memory::is_journaled);
        if has_hooks_records {
            self.fingerprints.extend(quotes.fingerprints().into_iter().map(|print| (name.clone(), print)));
        }

        let changes_before = self.changes_to_sessions();
        for mut row in session.rows {
            let prompt = row.event.prompt().map(str::to_owned);
            // An entry is its turn in short, so the turn's events go with it.
            if row.entry.as_ref().is_some_and(|entry| erased_entries.contains(entry)) {
                self.deleted_events.push(row.id);
                self.old_prompts.extend(prompt);
            } else if turns.have(row.event.turn.as_ref(), row.event.at)
                && cut_event(&quotes, &mut row.event.what)
            {
                self.events.push(row);
                self.old_prompts.extend(prompt);
            }
        }
        for (number, mut text) in store.checkpoint_pages(&name)? {
            if quotes.cut(&mut text) {
                self.pages.push((name.clone(), number, text));
            }
        }
        let is_changed = self.changes_to_sessions() > changes_before;
        if is_changed {
            self.sessions.push(name);
        }

        let was_said = is_changed || said.iter().any(|(memory, _)| memory.is_captured());
        // The messages of an imported conversation may all have one date, and none was made from another.
        let spares_messages = said.iter().all(|(memory, _)| memory.kind == Kind::Message);
        for old in session.memories {
            let is_of_turns =
                old.kind == Kind::Session || turns.have(old.provenance.turn.as_ref(), old.created_at);
            let is_spared = spares_messages && old.kind == Kind::Message;
            if is_of_turns && (old.is_record_of_session() || old.draft) && !is_spared {
                let new = cut_memory(&quotes, &old, was_said);
                self.add_memory(actor, old, new);
            }
        }
        Ok(())
    }

    fn changes_to_sessions(&self) -> usize {
        self.events.len() + self.deleted_events.len() + self.pages.len()
    }

    fn add_memory(&mut self, actor: Actor, old: Memory, new: Memory) {
        if new == old || objection(Actor::Writing(actor.origin()), Some(&old), Some(&new)).is_some() {
            return;
        }
        if new.text.replace(quotes::MARK, "").contains(char::is_alphanumeric) {
            self.memories.push((old, new));
        } else {
            self.emptied.push(old);
        }
    }

    pub(super) fn apply(&self, store: &Store, actor: Actor) -> Result<()> {
        let actor = Actor::Writing(actor.origin());
        for (old, new) in &self.memories {
            commit(store, actor, Change::Put { old: Some(old), new: &mut new.clone() })?;
        }
        for memory in &self.emptied {
            commit(store, actor, Change::Erase(memory))?;
        }
        for row in &self.events {
            store.rewrite_event(row)?;
        }
        for id in &self.deleted_events {
            store.delete_event(*id)?;
        }
        for prompt in &self.old_prompts {
            store.delete_feedback_on(prompt)?;
        }
        for (session, number, text) in &self.pages {
            store.rewrite_checkpoint_page(session, *number, text)?;
        }
        for (session, fingerprint) in &self.fingerprints {
            store.note_erased_quote(session, *fingerprint)?;
        }
        for of_session in self.fingerprints.chunk_by(|a, b| a.0 == b.0) {
            store.erase_quoting_runs(&of_session[0].0)?;
        }
        for (session, from, to) in &self.erased_runs {
            store.erase_runs(session, *from, *to)?;
        }
        Ok(())
    }
}
