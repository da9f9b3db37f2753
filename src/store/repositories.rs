//! The repositories whose rules files pmb follows. None of this is synced.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Store;
use crate::model::Time;
use crate::model::memory::MemoryId;

const FOLLOWED: &str = "followed-repositories";

/// `Memory::is_repository_note` as a condition on `memories`.
pub(super) const IS_REPOSITORY_NOTE: &str =
    "(memories.source IS 'repo' AND (memories.origin = 'import' OR memories.unvouched))";

/// The checkout from which a project's rules were last read.
#[derive(Serialize, Deserialize)]
pub struct Followed {
    pub top: PathBuf,
    /// The files and folders whose change calls for another reading.
    pub watched: Vec<PathBuf>,
    /// The state in which the watched paths were. It is empty when a reading has been asked for.
    pub stamp: String,
    pub read_at: Time,
}

impl Store {
    /// Maps the id of each followed project to its checkout.
    pub fn followed_repositories(&self) -> Result<HashMap<String, Followed>> {
        let rows = self.source_parts(FOLLOWED)?.into_iter();
        Ok(rows.filter_map(|(project, json)| Some((project, serde_json::from_str(&json).ok()?))).collect())
    }

    /// `None` ends the following.
    pub fn set_followed(&self, project: &str, followed: Option<&Followed>) -> Result<()> {
        let json = followed.map(serde_json::to_string).transpose()?;
        self.write(|| self.set_source_part(FOLLOWED, project, json.as_deref()))
    }

    pub(super) fn is_repository_note(&self, id: MemoryId) -> Result<bool> {
        let sql = format!("SELECT {IS_REPOSITORY_NOTE} FROM memories WHERE id = ?");
        Ok(self.value(&sql, [id])?.unwrap_or(false))
    }
}
