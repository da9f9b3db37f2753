//! The SQL indexes that keep bulk work linear. They only save time and are no part of the store's format, so
//! they need no migration, and no hook has to wait while they are built.

use anyhow::Result;

use super::Store;
use crate::model::memory::PAST_SESSION;
use crate::model::repository::SOURCE as REPOSITORY;

/// `name_key` in SQL, which agrees with it on names in ASCII.
pub(super) const PLAIN_NAME: &str = "replace(replace(lower(trim(name)), ' ', '-'), '_', '-')";

impl Store {
    pub fn add_lookups(&self) -> Result<()> {
        let statements = format!(
            "CREATE INDEX IF NOT EXISTS project_keys_project ON project_keys (project);
             CREATE INDEX IF NOT EXISTS projects_name ON projects ({PLAIN_NAME});
             CREATE INDEX IF NOT EXISTS memories_short_id ON memories (substr(ulid, -8));
             CREATE INDEX IF NOT EXISTS memories_current ON memories (key, project, archived_at)
                 WHERE key IS NOT NULL AND archived_at IS NULL;
             CREATE INDEX IF NOT EXISTS memories_same_text ON memories (text_hash, project, created_at);
             CREATE INDEX IF NOT EXISTS memories_apart ON memories (source)
                 WHERE source = '{PAST_SESSION}' OR source = '{REPOSITORY}';
             DROP INDEX IF EXISTS memories_text"
        );
        self.db.execute_batch(&statements).map_err(|error| super::explain(error.into(), &self.path))
    }
}
