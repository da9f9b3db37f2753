//! What was asked, answered and run in an agent's session. It is kept beside the memories, and is none of them.

use serde::{Deserialize, Serialize};

use super::journal::{Host, Outcome};
use super::{Kind, Memory, Origin, Provenance, Time, named_enum};

/// The `source` under which results show a conversation's text.
pub const SOURCE: &str = "conversation";

/// The hooks and a transcript date the end of one turn within this many milliseconds of each other.
pub const SAME_END_WITHIN: i64 = 10_000;

/// A turn is searched in *pieces* of a few sentences. The pieces of all turns are numbered in one sequence,
/// and no number is used twice.
pub type PieceId = u32;

named_enum! {
    Speaker "speaker" {
        User = "user",
        Agent = "agent",
        /// A shell command that the agent ran.
        Command = "command",
        /// What the command before it printed about its failure.
        Error = "error",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Message {
    pub speaker: Speaker,
    pub text: String,
    /// Only a command has an outcome.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Outcome>,
}

impl Message {
    pub fn label(&self) -> &'static str {
        match (self.speaker, self.outcome) {
            (Speaker::User, _) => "User",
            (Speaker::Agent, _) => "Agent",
            (Speaker::Command, Some(Outcome::Failed)) => "Failed",
            (Speaker::Command, _) => "Ran",
            (Speaker::Error, _) => "Error",
        }
    }
}

/// One request of the user with all that the agent answered and ran, redacted.
#[derive(Clone, Debug, PartialEq)]
pub struct KeptTurn {
    /// This is the number of the turn's last piece. It is zero until the turn is stored.
    pub id: PieceId,
    pub ulid: String,
    pub project: Option<String>,
    pub session: String,
    /// The host's id of the turn, or else one made from its time.
    pub name: String,
    pub host: Host,
    pub branch: Option<String>,
    pub started_at: Time,
    pub ended_at: Time,
    /// The hooks see only a turn's prompt and its last answer. A transcript also has the answers between.
    pub is_from_transcript: bool,
    /// The files that the turn changed, from the project's root.
    pub files: Vec<String>,
    /// An erased turn has no messages. Its row stays, so that no transcript brings the turn back.
    pub messages: Vec<Message>,
}

impl KeptTurn {
    pub fn is_erased(&self) -> bool {
        self.messages.is_empty()
    }

    /// The end of the ULID, by which commands and tools name the turn.
    pub fn short_id(&self) -> &str {
        &self.ulid[self.ulid.len().saturating_sub(8)..]
    }

    pub fn text_bytes(&self) -> usize {
        self.messages.iter().map(|message| message.text.len()).sum()
    }

    /// Dresses some of the turn's text as a memory, for results that list both. That memory is never stored.
    pub fn as_memory(&self, text: String) -> Memory {
        let provenance = Provenance {
            source: Some(SOURCE.to_owned()),
            host: Some(self.host.to_string()),
            session: Some(self.session.clone()),
            turn: Some(self.name.clone()),
            branch: self.branch.clone(),
            author: None,
        };
        Memory {
            ulid: self.ulid.clone(),
            project: self.project.clone(),
            created_at: self.started_at,
            provenance,
            ..Memory::new(Kind::Message, text, Origin::Agent)
        }
    }
}
