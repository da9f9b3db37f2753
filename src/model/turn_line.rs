//! A turn of a conversation as a line of JSON, the form that `export --conversations` writes and import reads.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Time;
use super::conversation::{KeptTurn, Message};
use super::journal::Host;

/// This `kind` tells a turn's line from a memory's.
const KIND: &str = "turn";

#[derive(Serialize, Deserialize)]
pub struct TurnLine {
    kind: String,
    ulid: Option<String>,
    /// A folder, an identity or a name.
    pub project: Option<String>,
    pub project_name: Option<String>,
    session: String,
    turn: String,
    host: Host,
    branch: Option<String>,
    created_at: Time,
    ended_at: Option<Time>,
    #[serde(default)]
    from_transcript: bool,
    #[serde(default)]
    files: Vec<String>,
    messages: Vec<Message>,
}

impl TurnLine {
    pub fn is_one(line: &Value) -> bool {
        line["kind"] == KIND
    }

    /// `project` is the identity and the name of the turn's project.
    pub fn new(turn: KeptTurn, project: Option<(String, String)>) -> Self {
        let (project, project_name) = project.unzip();
        Self {
            kind: KIND.to_owned(),
            ulid: Some(turn.ulid),
            project,
            project_name,
            session: turn.session,
            turn: turn.name,
            host: turn.host,
            branch: turn.branch,
            created_at: turn.started_at,
            ended_at: Some(turn.ended_at),
            from_transcript: turn.is_from_transcript,
            files: turn.files,
            messages: turn.messages,
        }
    }

    /// The result is neither redacted nor checked. `project` is the project's id in this store.
    pub fn into_turn(self, project: Option<String>) -> KeptTurn {
        KeptTurn {
            id: 0,
            ulid: self.ulid.unwrap_or_else(super::new_ulid),
            project,
            session: self.session,
            name: self.turn,
            host: self.host,
            branch: self.branch,
            started_at: self.created_at,
            ended_at: self.ended_at.unwrap_or(self.created_at),
            is_from_transcript: self.from_transcript,
            files: self.files,
            messages: self.messages,
        }
    }
}
