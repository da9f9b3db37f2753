//! What goes with an erased turn of a conversation: the memories that were made of it, and its words.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use serde_json::{Value, json};

use super::session::Session;
use crate::model::conversation::{KeptTurn, Speaker};
use crate::model::journal::Outcome;
use crate::model::{Kind, Memory, Time};
use crate::record::{Actor, objection};
use crate::store::{JournalRow, PROMPT_HEADING, Store};
use crate::text::quotes::{Fingerprint, MARK, MIN_TELLING_BYTES, Quotes};
use crate::text::{head, shell, typed};

/// A checkpoint's prompt is recognised by so much of its start.
const PROMPT_START_BYTES: usize = 200;

/// The memories that were made in some turns.
#[derive(Default)]
pub struct MadeInTurns {
    /// An entry is its turn in short, and goes with it.
    pub entries: Vec<Memory>,
    /// Fixes and drafts go only with the user's consent.
    pub lasting: Vec<Memory>,
    /// The notes that were taught or recorded stay, and so does what someone has pinned or reworded.
    pub staying: Vec<Memory>,
}

impl MadeInTurns {
    pub fn find(store: &Store, actor: Actor, turns: &[KeptTurn]) -> Result<Self> {
        let mut made = Self::default();
        for (name, ulids) in by_session(turns) {
            let session = Session::read(store, name.to_owned())?;
            let keys = session.keys(&[]);
            let mut erased: Vec<_> = session.kept.iter().zip(&keys).collect();
            erased.retain(|(turn, _)| ulids.contains(turn.ulid.as_str()));
            for memory in session.memories.iter().filter(|memory| memory.kind != Kind::Session) {
                let is_of_turn = |(turn, key): &(&KeptTurn, &String)| match &memory.provenance.turn {
                    Some(name) => name == *key || *name == turn.name,
                    None => (turn.started_at..=turn.ended_at).contains(&memory.created_at),
                };
                if erased.iter().any(is_of_turn) {
                    made.add(actor, memory.clone());
                }
            }
        }
        Ok(made)
    }

    fn add(&mut self, actor: Actor, memory: Memory) {
        let is_protected = objection(Actor::Writing(actor.origin()), Some(&memory), None).is_some();
        if is_protected || memory.pinned || memory.was_reworded() {
            self.staying.push(memory);
        } else if memory.is_entry() {
            self.entries.push(memory);
        } else if memory.kind == Kind::Fix || memory.draft {
            self.lasting.push(memory);
        } else {
            self.staying.push(memory);
        }
    }
}

/// The ULIDs of the turns, by their session.
pub fn by_session(turns: &[KeptTurn]) -> BTreeMap<&str, HashSet<&str>> {
    let mut sessions = BTreeMap::<&str, HashSet<&str>>::new();
    for turn in turns {
        sessions.entry(&turn.session).or_default().insert(&turn.ulid);
    }
    sessions
}

fn prompts(turn: &KeptTurn) -> impl Iterator<Item = &str> {
    let of_user = turn.messages.iter().filter(|message| message.speaker == Speaker::User);
    of_user.map(|message| message.text.as_str())
}

/// The prompts and the last answer, which are what pmb's other records quote of a turn.
pub fn main_texts(turn: &KeptTurn) -> impl Iterator<Item = &str> {
    let answer = turn.messages.iter().rfind(|message| message.speaker == Speaker::Agent);
    prompts(turn).chain(answer.map(|message| message.text.as_str()))
}

/// Each message, with its lines and sentences, since a summary may have taken any of them.
fn parts(turn: &KeptTurn) -> Vec<String> {
    let mut parts = Vec::new();
    for message in &turn.messages {
        parts.push(message.text.clone());
        for line in message.text.lines() {
            parts.push(line.trim().to_owned());
            parts.extend(typed::pieces(line).into_iter().map(str::to_owned));
        }
        if message.speaker != Speaker::Command {
            continue;
        }
        // Of a command line, a summary takes the one command that failed, or the message of a commit.
        for command in shell::parse(&message.text) {
            if message.outcome == Some(Outcome::Failed) {
                parts.push(command.typed.join(" "));
            }
            parts.extend(command.typed.into_iter().filter(|argument| argument.contains(' ')));
        }
    }
    parts
}

/// The to-do items and the code that a summary took from the erased turns. A kept turn has neither.
fn summarised_texts<'a>(summary: &'a Memory, erased: &[KeptTurn], staying: &[KeptTurn]) -> Vec<&'a str> {
    let list = |value: Option<&'a Value>| value.and_then(Value::as_array).into_iter().flatten();
    let mut texts = Vec::new();
    for item in list(summary.metadata.get("handoff").map(|handoff| &handoff["todos"]["items"])) {
        let written_at = Time(item["written_at"].as_i64().unwrap_or_default());
        if erased.iter().any(|turn| (turn.started_at..=turn.ended_at).contains(&written_at)) {
            texts.extend(item["text"].as_str());
        }
    }
    for snippet in list(summary.metadata.get("snippets")) {
        let last_edit = |turns: &[KeptTurn]| {
            let edits = turns.iter().filter(|turn| turn.files.iter().any(|file| snippet["path"] == *file));
            edits.map(|turn| turn.started_at).max()
        };
        if last_edit(erased) > last_edit(staying) {
            texts.extend(snippet["code"].as_str());
        }
    }
    texts
}

/// Every text in the events, such as that of an edit, which a kept turn lacks.
fn journaled_texts(rows: &[JournalRow]) -> Vec<String> {
    let mut waiting: Vec<Value> = rows.iter().map(|row| json!(row.event.what)).collect();
    let mut texts = Vec::new();
    while let Some(value) = waiting.pop() {
        match value {
            Value::String(text) => texts.push(text),
            Value::Array(items) => waiting.extend(items),
            Value::Object(fields) => waiting.extend(fields.into_iter().map(|(_, field)| field)),
            _ => {}
        }
    }
    texts
}

/// Returns the turn without the quotes, if it has any of them.
pub fn without(quotes: &Quotes, turn: &KeptTurn) -> Option<KeptTurn> {
    let mut cut = turn.clone();
    for message in &mut cut.messages {
        quotes.cut(&mut message.text);
    }
    (cut != *turn).then_some(cut)
}

/// The words of a session's erased turns. Those that another of its turns has too are not among them.
#[derive(Default)]
pub struct TurnWords {
    pub quotes: Quotes,
    pub fingerprints: Vec<Fingerprint>,
    /// How the prompts start in a checkpoint.
    prompt_starts: Vec<String>,
}

impl TurnWords {
    /// `rows` are the erased turns' events. The session must have only what stays.
    pub fn of(erased: &[KeptTurn], rows: &[JournalRow], session: &Session) -> Self {
        let mut words = Self::default();
        if erased.is_empty() {
            return words;
        }
        let (journaled, staying) = (journaled_texts(rows), journaled_texts(&session.rows));
        let shared: HashSet<String> = session.kept.iter().flat_map(parts).chain(staying).collect();
        let is_telling = |text: &&str| text.len() >= MIN_TELLING_BYTES && !shared.contains(*text);
        for text in erased.iter().flat_map(main_texts).filter(is_telling) {
            words.quotes.add(text);
        }
        words.fingerprints = words.quotes.fingerprints();
        let mut details: Vec<String> = erased.iter().flat_map(parts).chain(journaled).collect();
        for summary in session.memories.iter().filter(|memory| memory.kind == Kind::Session) {
            details.extend(summarised_texts(summary, erased, &session.kept).into_iter().map(str::to_owned));
        }
        for text in details.iter().map(String::as_str).filter(is_telling) {
            words.quotes.add(text);
        }
        for prompt in erased.iter().flat_map(prompts).filter(|prompt| !shared.contains(*prompt)) {
            words.prompt_starts.push(head(&format!("{prompt}\n\n"), PROMPT_START_BYTES).to_owned());
        }
        words
    }

    /// Takes all from an erased prompt to the next prompt out of a checkpoint's pages, which must be in order.
    pub fn cut_pages(&self, pages: &mut [(u32, String)]) {
        let mut is_in_erased_turn = false;
        for (_, page) in pages {
            let mut sections = Vec::new();
            for (number, section) in page.split(PROMPT_HEADING).enumerate() {
                if number > 0 {
                    is_in_erased_turn = self.prompt_starts.iter().any(|start| section.starts_with(start));
                }
                let is_cut = is_in_erased_turn && !section.is_empty();
                sections.push(if is_cut { format!("{MARK}\n\n") } else { self.quotes.without(section) });
            }
            *page = sections.join(PROMPT_HEADING);
        }
    }
}
