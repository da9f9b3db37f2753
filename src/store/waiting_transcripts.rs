//! The transcripts of ended sessions, which the background run has yet to read. They are rows of `meta`.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Json, Store};
use crate::model::journal::Host;

#[derive(Clone, Serialize, Deserialize)]
pub struct WaitingTranscript {
    pub host: Host,
    pub session: String,
    pub file: PathBuf,
}

fn key(transcript: &WaitingTranscript) -> String {
    format!("transcript:{}", transcript.session)
}

impl Store {
    pub(super) fn add_waiting_transcript(&self, transcript: &WaitingTranscript) -> Result<()> {
        self.set_meta(&key(transcript), Json(transcript))
    }

    pub fn waiting_transcripts(&self) -> Result<Vec<WaitingTranscript>> {
        self.all("SELECT value FROM meta WHERE key GLOB 'transcript:*'", [], |row| {
            Ok(row.get::<_, Json<_>>(0)?.0)
        })
    }

    pub fn remove_waiting_transcript(&self, transcript: &WaitingTranscript) -> Result<()> {
        self.run("DELETE FROM meta WHERE key = ?", [key(transcript)]).map(drop)
    }
}
