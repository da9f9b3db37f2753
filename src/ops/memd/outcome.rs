//! What each action on MEMD.md gives back. Text from the file is redacted in all of them.

use std::path::PathBuf;

use serde::Serialize;

#[derive(Serialize)]
#[serde(untagged)]
pub enum MemdOutcome {
    Initialized {
        path: PathBuf,
        created: bool,
    },
    Text {
        #[serde(skip_serializing_if = "Option::is_none")]
        section: Option<String>,
        text: String,
    },
    Written {
        section: String,
        bytes: usize,
        over_budget: bool,
    },
    Searched {
        matches: Vec<MemdEntry>,
    },
    Cleaned {
        dry_run: bool,
        removed: Vec<RemovedEntry>,
        bytes: usize,
    },
    Measured {
        path: String,
        bytes: usize,
        max_bytes: usize,
        entries: usize,
        sections: Vec<SectionSize>,
    },
}

#[derive(Serialize)]
pub struct MemdEntry {
    pub section: String,
    pub text: Option<String>,
}

#[derive(Serialize)]
pub struct RemovedEntry {
    #[serde(flatten)]
    pub entry: MemdEntry,
    pub reason: &'static str,
}

#[derive(Serialize)]
pub struct SectionSize {
    pub name: String,
    pub entries: usize,
    pub bytes: usize,
}
