//! What a hook gave an agent, and why the gate held the rest back.

use serde::{Deserialize, Serialize};

use super::journal::{Host, new_id};
use super::{Time, named_enum};

named_enum! {
    /// What a hook was answering.
    Trigger "trigger" {
        Start = "start",
        Prompt = "prompt",
        /// The task of a subagent.
        Task = "task",
        BeforeCall = "before call",
        Denial = "denial",
        AfterCall = "after call",
    }
}

/// One text that a hook gave an agent.
#[derive(Clone, Serialize, Deserialize)]
pub struct Given {
    pub id: i64,
    pub session: String,
    pub host: Host,
    pub project: Option<String>,
    /// For a prompt, this is the time of its event in the journal, which ties the two together.
    pub at: Time,
    pub trigger: Trigger,
    /// The length of the text, which outlives an erasure.
    pub bytes: u32,
    /// The memories and passages in the text.
    pub ulids: Vec<String>,
    /// The redacted command or files of a tool call.
    pub subject: Option<String>,
    /// This is `None` once an erasure has dropped the text.
    pub text: Option<String>,
}

impl Given {
    pub fn new(host: Host, session: &str, trigger: Trigger) -> Self {
        let at = Time::now();
        Self {
            id: new_id(at),
            session: session.to_owned(),
            host,
            project: None,
            at,
            trigger,
            bytes: 0,
            ulids: Vec::new(),
            subject: None,
            text: None,
        }
    }

    pub fn with_text(self, text: String) -> Self {
        Self { bytes: text.len() as u32, text: Some(text), ..self }
    }
}

named_enum! {
    /// Whether memories were looked up for a prompt.
    Lookup "lookup" {
        Done = "done",
        SwitchedOff = "switched off",
        /// The host passes nothing on to the model at a prompt.
        Unheard = "unheard",
        Failed = "failed",
    }
}

named_enum! {
    /// How near a memory's meaning is to a prompt's, beside that of the other memories.
    Closeness "closeness" {
        /// One of the memory's cues is close, and closer than its text.
        Cue = "cue",
        Close = "close",
        Loose = "loose",
        Far = "far",
    }
}

impl Closeness {
    /// `lead` is the number of deviations by which the memory is nearer than the usual one. Some memory leads
    /// even for nonsense, so `similarity`, on the scale of the settings, must be high too.
    pub fn of(lead: f32, similarity: f32) -> Self {
        match (lead, similarity) {
            (2.0.., 0.45..) => Self::Close,
            (1.0.., 0.38..) => Self::Loose,
            _ => Self::Far,
        }
    }
}

named_enum! {
    /// Why a candidate was not injected. `recall/wording.rs` puts each into words.
    HeldBack "reason" {
        Unlikely = "unlikely",
        Outshone = "outshone",
        Repeat = "repeat",
        Surplus = "surplus",
        InDigest = "in digest",
        Shown = "shown",
        Own = "own",
        Loaded = "loaded",
        NoRoom = "no room",
    }
}
