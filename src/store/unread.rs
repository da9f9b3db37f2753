//! Requests whose hook ended before it had read them for rules and facts.
//!
//! Such a request is kept inside its prompt's row, under the time at which it was made. So it is erased and
//! expires with that row, and a pmb that does not know the field passes it over.

use std::collections::BTreeMap;

use anyhow::Result;
use rusqlite::params;

use super::{JournalRow, Json, Store};
use crate::model::Time;
use crate::model::journal::Event;

/// This key is in `meta` while a request may be waiting, which saves a scan of the journal.
const MARK: &str = "has_unread_requests";
const IS_UNREAD: &str = r#"instr(what, '"unread":{')"#;

impl Store {
    /// `request` must be redacted.
    pub(super) fn add_unread_request(&self, prompt: &Event, request: &str) -> Result<()> {
        self.add_event(prompt)?;
        let sql = "UPDATE journal SET what = json_set(what, ?, ?) WHERE session = ? AND call = ?";
        let path = format!("$.prompt.unread.\"{}\"", prompt.at.0);
        self.run(sql, params![path, request, prompt.session, prompt.call])?;
        self.set_meta(MARK, true)
    }

    pub fn has_unread_requests(&self) -> Result<bool> {
        Ok(self.meta::<bool>(MARK)?.is_some())
    }

    /// The prompts that have an unread request, oldest first.
    pub fn unread_prompts(&self) -> Result<Vec<JournalRow>> {
        self.events(&format!("WHERE {IS_UNREAD}"), [])
    }

    /// A row's unread requests with their times. It has several if a host sent several prompts in one turn.
    pub fn unread_requests(&self, row: i64) -> Result<Vec<(Time, String)>> {
        let sql = "SELECT json_extract(what, '$.prompt.unread') FROM journal WHERE id = ?";
        let requests = self.value::<Json<BTreeMap<i64, String>>>(sql, [row])?;
        Ok(requests.into_iter().flat_map(|requests| requests.0).map(|(at, text)| (Time(at), text)).collect())
    }

    pub fn mark_requests_read(&self, row: i64) -> Result<()> {
        self.run("UPDATE journal SET what = json_remove(what, '$.prompt.unread') WHERE id = ?", [row])
            .map(drop)
    }

    pub fn drop_unread_mark_if_all_are_read(&self) -> Result<()> {
        let sql = format!(
            "DELETE FROM meta WHERE key = ? AND NOT EXISTS (SELECT 1 FROM journal WHERE {IS_UNREAD})"
        );
        self.run(&sql, [MARK]).map(drop)
    }
}
