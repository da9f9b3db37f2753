//! Takes the words of erased memories and turns out of the other records of their sessions. All else there stays.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use serde_json::Value;

use super::session::{Session, Turns};
use super::turns::{self, TurnWords};
use crate::model::conversation::KeptTurn;
use crate::model::journal::Happening;
use crate::model::ledger::Saying;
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
    /// The turns of conversations that were named, and those whose entry was.
    pub erased_turns: Vec<KeptTurn>,
    /// The turns that only lose the words, as they will be.
    pub cut_turns: Vec<KeptTurn>,
    /// The session, the key and the span of each erased entry's turn that is not kept.
    unkept_turns: Vec<(String, String, (Time, Time))>,
    events: Vec<JournalRow>,
    deleted_events: Vec<i64>,
    old_prompts: Vec<String>,
    /// Each page has its session, its number and its new text.
    pages: Vec<(String, u32, String)>,
    fingerprints: Vec<(String, Fingerprint)>,
    /// The session, start and end of each erased entry's turn. The runs of its commands go with it.
    erased_runs: Vec<(String, Time, Time)>,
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
        Happening::Prompt { text, weighed, whole, .. } => {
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
    pub fn find(store: &Store, actor: Actor, erased: &[&Memory], turns: &[KeptTurn]) -> Result<Self> {
        let mut named_turns = turns::by_session(turns);
        let mut by_session = BTreeMap::<String, Vec<(&Memory, Saying)>>::new();
        by_session.extend(named_turns.keys().map(|name| (name.to_string(), Vec::new())));
        for memory in erased {
            for saying in memory.sayings() {
                by_session.entry(saying.session.clone()).or_default().push((memory, saying));
            }
        }
        let erased_ids: HashSet<_> = erased.iter().map(|memory| memory.id).collect();
        let mut cuts = Self::default();
        for (name, said) in by_session {
            let named = named_turns.remove(name.as_str()).unwrap_or_default();
            let mut session = Session::read(store, name)?;
            session.memories.retain(|memory| !erased_ids.contains(&memory.id));
            cuts.add_session(store, actor, session, &said, &named)?;
        }
        Ok(cuts)
    }

    /// Takes out of the session the turns that were named or whose entry goes, each with its events.
    fn take_turns(&mut self, session: &mut Session, entries: &[&Memory], named: &HashSet<&str>) -> TurnWords {
        let mut erased_keys: HashSet<String> =
            entries.iter().filter_map(|entry| entry.provenance.turn.clone()).collect();
        let keys = session.keys(entries);
        for entry in entries {
            self.erased_runs.push((
                session.name.clone(),
                session.start_of_turn(entry.created_at),
                entry.created_at,
            ));
            if let Some(key) = entry.provenance.turn.as_ref().filter(|key| !keys.contains(key)) {
                let first = session.rows.iter().find(|row| row.entry.as_ref() == Some(key));
                let span = (first.map_or(entry.created_at, |row| row.event.at), entry.created_at);
                self.unkept_turns.push((session.name.clone(), key.clone(), span));
            }
        }
        let mut erased = Vec::new();
        for (turn, key) in std::mem::take(&mut session.kept).into_iter().zip(keys) {
            if turn.is_erased() {
                continue;
            }
            if named.contains(turn.ulid.as_str()) || erased_keys.contains(&key) {
                erased_keys.insert(key);
                erased.push(turn);
            } else {
                session.kept.push(turn);
            }
        }
        let is_erased = |row: &mut JournalRow| {
            row.entry.as_ref().or(row.event.turn.as_ref()).is_some_and(|key| erased_keys.contains(key))
        };
        let rows: Vec<JournalRow> = session.rows.extract_if(.., is_erased).collect();
        for row in &rows {
            self.deleted_events.push(row.id);
            self.old_prompts.extend(row.event.prompt().map(str::to_owned));
        }
        let words = TurnWords::of(&erased, &rows, session);
        self.erased_turns.append(&mut erased);
        words
    }

    /// `named` has the ULIDs of the session's turns that were named.
    fn add_session(
        &mut self,
        store: &Store,
        actor: Actor,
        mut session: Session,
        said: &[(&Memory, Saying)],
        named: &HashSet<&str>,
    ) -> Result<()> {
        let name = session.name.clone();
        let (mut quotes, mut turns, mut entries) = (Quotes::default(), Turns::default(), Vec::new());
        for (memory, saying) in said {
            if memory.is_entry() {
                entries.push(*memory);
            } else if !memory.is_journaled() {
                add_quotes(memory, session.add_turn(saying, &mut turns), &mut quotes);
            }
        }
        let may_have_transcript = !session.rows.is_empty()
            || !session.kept.is_empty()
            || session.memories.iter().any(Memory::is_journaled);
        let changes_before = self.changes_to_sessions();
        let of_turns = self.take_turns(&mut session, &entries, named);
        if may_have_transcript {
            let fingerprints = quotes.fingerprints().into_iter().chain(of_turns.fingerprints.iter().copied());
            self.fingerprints.extend(fingerprints.map(|print| (name.clone(), print)));
        }
        self.cut_turns.extend(session.kept.iter().filter_map(|turn| turns::without(&quotes, turn)));

        for mut row in session.rows {
            let prompt = row.event.prompt().map(str::to_owned);
            if turns.have(row.event.turn.as_ref(), row.event.at) && cut_event(&quotes, &mut row.event.what) {
                self.events.push(row);
                self.old_prompts.extend(prompt);
            }
        }
        let old_pages = store.checkpoint_pages(&name)?;
        let mut pages = old_pages.clone();
        of_turns.cut_pages(&mut pages);
        for ((number, mut text), (_, old)) in pages.into_iter().zip(old_pages) {
            quotes.cut(&mut text);
            if text != old {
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
            // A later entry may repeat an erased turn's request. A fix would be useless without its words.
            let repeats_turns = old.kind == Kind::Session || old.is_entry();
            let mut new = if repeats_turns { cut_memory(&of_turns.quotes, &old, true) } else { old.clone() };
            let is_of_turns =
                old.kind == Kind::Session || turns.have(old.provenance.turn.as_ref(), old.created_at);
            let is_spared = spares_messages && old.kind == Kind::Message;
            if is_of_turns && (old.is_record_of_session() || old.draft) && !is_spared {
                new = cut_memory(&quotes, &new, was_said);
            }
            self.add_memory(actor, old, new);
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
        if quotes::has_other_words(&new.text) {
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
        for turn in &self.erased_turns {
            store.erase_turn(turn)?;
            store.erase_runs(&turn.session, turn.started_at, turn.ended_at)?;
        }
        for turn in &self.cut_turns {
            store.put_turn(turn)?;
        }
        for (session, key, span) in &self.unkept_turns {
            store.note_erased_turn(session, key, *span)?;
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
