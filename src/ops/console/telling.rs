//! A text that a hook gave or would give, line by line, with the reasons for each memory in it and for those
//! that were held back.

use anyhow::Result;
use serde::Serialize;

use super::lists::listed;
use crate::model::journal::Weighed;
use crate::model::{Memory, Time};
use crate::ops::Context;
use crate::ops::view::{MemoryView, rounded};
use crate::recall::wording;
use crate::store::Feedback;

/// A memory with the gate's verdict. The chance and reasons are null if the gate did not weigh it.
#[derive(Serialize)]
pub struct Gated {
    #[serde(flatten)]
    pub view: MemoryView,
    pub chance: Option<f64>,
    pub reasons: Option<String>,
    pub injected: bool,
    /// In words, what the memory has in common with the prompt, and why it was held back.
    pub why: Option<String>,
    pub held_back: Option<&'static str>,
    /// The user's feedback on this memory for this prompt.
    pub right: Option<bool>,
}

#[derive(Serialize)]
pub struct Line {
    pub text: String,
    /// The memory that the line shows, as it is now.
    pub memory: Option<Gated>,
    /// The ULID of the turn that the line quotes.
    pub turn: Option<String>,
}

#[derive(Serialize)]
pub struct Telling {
    pub lines: Vec<Line>,
    /// The memories without a line: those held back, and those whose line is no longer kept.
    pub others: Vec<Gated>,
}

/// A prompt with what the gate made of it. A tool call has an empty one.
pub struct Asked<'a> {
    pub context: &'a Context,
    pub prompt: &'a str,
    pub at: Time,
    pub weighed: &'a [Weighed],
    pub feedback: &'a [Feedback],
}

impl Asked<'_> {
    /// `shown_as` is the line in which the memory was given.
    pub fn gated(&self, memory: &Memory, shown_as: Option<&str>) -> Gated {
        let weighed = self.weighed.iter().find(|weighed| weighed.ulid == memory.ulid);
        let is_for_file =
            !self.prompt.is_empty() && shown_as.is_some() && !memory.annotations.paths.is_empty();
        let why = weighed.map(|weighed| match shown_as.and_then(|line| line.split_once("] ")) {
            Some((_, then)) if memory.worded_at() > self.at => {
                wording::why_with_text(weighed.closeness, self.prompt, then, &[])
            }
            _ => wording::why(weighed.closeness, self.prompt, memory),
        });
        let mark = self.feedback.iter().find(|mark| mark.ulid == memory.ulid && mark.query == self.prompt);
        Gated {
            view: listed(self.context, memory),
            chance: weighed.map(|weighed| rounded(weighed.chance)),
            reasons: weighed.map(|weighed| weighed.reasons.clone()),
            injected: shown_as.is_some() || weighed.is_some_and(|weighed| weighed.surface.is_some()),
            why: why.or_else(|| is_for_file.then(|| wording::ON_FILE.to_owned())),
            held_back: weighed.and_then(|weighed| weighed.held_back).map(wording::why_not),
            right: mark.map(|mark| mark.is_right),
        }
    }

    /// The memories that the gate weighed, unless they have been erased since.
    pub fn candidates(&self) -> Result<Vec<Gated>> {
        let mut candidates = Vec::new();
        for weighed in self.weighed {
            let memory = self.context.engine.store()?.memory_by_ulid(&weighed.ulid)?;
            candidates.extend(memory.map(|memory| self.gated(&memory, None)));
        }
        Ok(candidates)
    }

    /// `ulids` are the memories and turns in the text. Without a text, they are listed as they are now.
    pub fn telling(&self, text: Option<&str>, ulids: &[&str]) -> Result<Telling> {
        let store = self.context.engine.store()?;
        let mut others = self.candidates()?;
        let mut lines = Vec::new();
        for line in text.unwrap_or_default().lines() {
            let label = line.strip_prefix("- [").and_then(|rest| rest.split_once(']')).unwrap_or_default().0;
            let id = label.split(", ").find_map(|part| part.strip_prefix("id "));
            let ulid = id.and_then(|id| ulids.iter().find(|ulid| ulid.ends_with(id)));
            let (mut memory, mut turn) = (None, None);
            if let Some(ulid) = ulid {
                others.retain(|other| other.view.ulid != *ulid);
                memory = store.memory_by_ulid(ulid)?.map(|memory| self.gated(&memory, Some(line)));
                turn = memory.is_none().then(|| (*ulid).to_owned());
            }
            lines.push(Line { text: line.to_owned(), memory, turn });
        }
        for ulid in ulids.iter().filter(|_| text.is_none()) {
            if let Some(memory) = store.memory_by_ulid(ulid)?
                && others.iter().all(|other| other.view.ulid != *ulid)
            {
                others.push(self.gated(&memory, Some("")));
            }
        }
        Ok(Telling { lines, others })
    }
}
