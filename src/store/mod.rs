//! The SQLite store. All SQL is here, a file a record type.

mod checkpoints;
mod dismissals;
mod duplicates;
mod edits;
mod erasing;
mod feedback;
mod fence;
mod foreign;
mod given;
mod handoffs;
mod journal;
mod lookups;
mod loss;
mod maintenance;
mod marks;
mod memories;
mod open;
mod opencode_database;
mod outages;
mod projects;
mod query;
mod replaced;
mod repositories;
mod restore;
mod rules;
mod running_count;
mod runs;
mod salvage;
mod scribed;
mod session_marks;
mod snapshots;
mod sources;
mod spool;
mod surfaces;
mod synced;
mod tape;
mod tokens;
mod turn_copying;
mod turn_counts;
mod turn_erasing;
mod turn_lists;
mod turns;
mod undo;
mod unread;
mod waiting_transcripts;

use std::path::PathBuf;

use anyhow::Result;
use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ToSql, ValueRef};
use rusqlite::{Connection, ErrorCode, OptionalExtension, Params, Row, Transaction, TransactionBehavior};

pub use checkpoints::{Checkpoint, PROMPT_HEADING};
pub use duplicates::{Pair, PairState};
pub use feedback::Feedback;
pub use foreign::Foreign;
pub use journal::JournalRow;
pub use maintenance::last_write;
pub use marks::{Feed, Mark};
pub use memories::{Change, erasure_digests};
pub use open::{Access, stop_counting_memory};
pub use opencode_database::OpencodeDatabase;
pub use outages::Service;
pub use projects::Project;
pub use query::{Filter, Order, Shelf};
pub use replaced::{FileStamp, put_aside};
pub use repositories::Followed;
pub use restore::{Newer, Restorable};
pub use runs::Run;
pub use scribed::UnreadSession;
pub use snapshots::{Occasion, SnapshotContents, Taken};
pub use spool::{Held, Pending, Spool};
pub use synced::{Changed, Synced};
pub use tape::{Revision, Tape};
pub use tokens::{EVERY_PROJECT, Grant};
pub use turn_counts::KeptSession;
pub use turn_lists::Conversation;
pub use turns::FiledTurn;
pub use undo::{Absorbed, Done, Traits};
pub use waiting_transcripts::WaitingTranscript;

use crate::model::given::Trigger;
use crate::model::journal::Host;
use crate::model::memory::Verdict;
use crate::model::{GoalStatus, Kind, Origin, Refusal, Time};

/// Starts the ref of a text that lost a conflict in sync. The ULID of its memory follows.
pub const VERSION_REF: &str = "version:";

/// The ref under which an earlier text of the memory with this ULID is kept.
pub fn version_ref(ulid: &str, text: &str) -> String {
    format!("{VERSION_REF}{ulid}:{:016x}", crate::model::stable_hash(text))
}

pub struct Store {
    db: Connection,
    path: PathBuf,
    /// The store's files as they were when they were opened.
    opened: FileStamp,
    spool: Spool,
    grant: std::cell::RefCell<Option<Grant>>,
    running_counts: running_count::RunningCounts,
    tape: std::cell::RefCell<Option<Vec<tape::Step>>>,
}

impl Store {
    /// Runs `change` in one transaction, after whatever hooks had to leave in the spool.
    pub fn write<T>(&self, change: impl FnOnce() -> Result<T>) -> Result<T> {
        if !self.db.is_autocommit() {
            return change();
        }
        let attempt = || -> Result<T> {
            let transaction = Transaction::new_unchecked(&self.db, TransactionBehavior::Immediate)?;
            let applied = self.apply_spool()?;
            let result = change()?;
            transaction.commit()?;
            for file in &applied {
                let _ = std::fs::remove_file(file);
            }
            Ok(result)
        };
        let taped = self.tape_length();
        attempt().inspect_err(|_| self.cut_tape(taped)).map_err(|error| explain(error, &self.path))
    }

    fn run(&self, sql: &str, params: impl Params) -> Result<usize> {
        Ok(self.db.prepare_cached(sql)?.execute(params)?)
    }

    fn one<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnOnce(&Row) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        let row = self.db.prepare_cached(sql).and_then(|mut query| query.query_row(params, read).optional());
        row.map_err(|error| explain(error.into(), &self.path))
    }

    fn all<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let rows = self.db.prepare_cached(sql).and_then(|mut query| query.query_map(params, read)?.collect());
        rows.map_err(|error: rusqlite::Error| explain(error.into(), &self.path))
    }

    fn value<T: FromSql>(&self, sql: &str, params: impl Params) -> Result<Option<T>> {
        Ok(self.one(sql, params, |row| row.get(0))?.flatten())
    }

    pub fn id(&self) -> Result<String> {
        Ok(self.meta("store_id")?.unwrap_or_default())
    }

    pub fn meta<T: FromSql>(&self, key: &str) -> Result<Option<T>> {
        self.value("SELECT value FROM meta WHERE key = ?", [key])
    }

    pub fn set_meta(&self, key: &str, value: impl ToSql) -> Result<()> {
        self.run("INSERT OR REPLACE INTO meta VALUES (?, ?)", rusqlite::params![key, value]).map(drop)
    }
}

fn error_code(error: &anyhow::Error) -> Option<ErrorCode> {
    error.downcast_ref::<rusqlite::Error>()?.sqlite_error_code()
}

/// The store failed, whatever the input was.
pub fn is_fault(error: &anyhow::Error) -> bool {
    error_code(error).is_some()
}

pub fn is_damage(error: &anyhow::Error) -> bool {
    matches!(error_code(error), Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
}

/// Someone else holds the lock, which is no fault.
pub fn is_busy(error: &anyhow::Error) -> bool {
    matches!(error_code(error), Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked))
}

/// Puts the cause and the way out in front of SQLite's words, and marks the store as unavailable.
fn explain(error: anyhow::Error, path: &std::path::Path) -> anyhow::Error {
    let is_explained = Refusal::of(&error).is_some();
    if is_explained {
        return error;
    }
    let advice = match error_code(&error) {
        Some(ErrorCode::DatabaseBusy) => "is locked by another process; try again",
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
            "is damaged; run `pmb doctor --repair`, or `pmb snapshot restore latest`"
        }
        Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen | ErrorCode::PermissionDenied) => {
            "cannot be written; check its permissions, or from an agent's sandbox use the MCP tools"
        }
        Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => "cannot be used; is the disk full?",
        _ => return error,
    };
    error.context(Refusal::Unavailable(format!("the store {} {advice}", path.display())))
}

macro_rules! stored_by_name {
    ($($type:ty),+) => {$(
        impl ToSql for $type {
            fn to_sql(&self, to: Assign) -> rusqlite::Result<()> {
                self.name().to_sql(to)
            }
        }

        impl FromSql for $type {
            fn column_result(value: ValueRef) -> FromSqlResult<Self> {
                value.as_str()?.parse().map_err(|error: anyhow::Error| FromSqlError::Other(error.into()))
            }
        }
    )+};
}
stored_by_name!(Kind, Origin, GoalStatus, Host, Verdict, PairState, Trigger);

impl ToSql for Time {
    fn to_sql(&self, to: Assign) -> rusqlite::Result<()> {
        self.0.to_sql(to)
    }
}

impl FromSql for Time {
    fn column_result(value: ValueRef) -> FromSqlResult<Self> {
        value.as_i64().map(Time)
    }
}

/// A column that holds JSON.
struct Json<T>(T);

impl<T: serde::Serialize> ToSql for Json<T> {
    fn to_sql(&self, to: Assign) -> rusqlite::Result<()> {
        let text = serde_json::to_string(&self.0);
        text.map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?.to_sql(to)
    }
}

impl<T: serde::de::DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef) -> FromSqlResult<Self> {
        serde_json::from_str(value.as_str()?).map(Json).map_err(|error| FromSqlError::Other(error.into()))
    }
}
