//! Taking a snapshot, and reading from a snapshot's file when and from which store it was taken.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::{civil, tz::TimeZone};
use rusqlite::types::FromSql;
use rusqlite::{Connection, OptionalExtension};
use serde::{Deserialize, Serialize};

use super::{Json, Store, explain, open};
use crate::model::Time;
use crate::model::time::MINUTE;
use crate::sys::files;

pub(super) const TIME_IN_NAME: &str = "%Y%m%d-%H%M%S%.3f";
const TIME_IN_NAME_BYTES: usize = "20270101-120000.000".len();

/// A store gets a new id whenever it is restored. Its *lineage* is the id that it had first.
const LINEAGE: &str = "SELECT value FROM meta WHERE key IN ('lineage', 'store_id') ORDER BY key LIMIT 1";

/// Turns a snapshot into a store of its own. The new id makes it sync as a new device, and index itself anew.
pub(super) const BECOME_A_STORE: &str = "BEGIN IMMEDIATE; \
    INSERT OR IGNORE INTO meta SELECT 'lineage', value FROM meta WHERE key = 'store_id'; \
    UPDATE meta SET value = lower(hex(randomblob(8))) WHERE key = 'store_id'; \
    DELETE FROM meta WHERE key = 'snapshot'; COMMIT";

/// Why a snapshot was taken.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Occasion {
    Ordinary,
    BeforeRestore,
    /// The store had lost its memories when this snapshot was taken.
    AfterLoss,
    /// The store was about to leave this format.
    BeforeMigration(usize),
}

/// The time and occasion of a snapshot. They make up its name, and its file holds them too.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Taken {
    pub at: Time,
    pub occasion: Occasion,
}

impl Taken {
    pub fn name(self) -> String {
        let time = self.at.timestamp().strftime(TIME_IN_NAME);
        match self.occasion {
            Occasion::Ordinary => time.to_string(),
            Occasion::BeforeRestore => format!("{time}-before-restore"),
            Occasion::AfterLoss => format!("{time}-after-loss"),
            Occasion::BeforeMigration(format) => format!("{time}-format-{format}"),
        }
    }

    /// Returns `None` for any name that pmb would not give.
    pub fn from_name(name: &str) -> Option<Self> {
        let (time, label) = name.split_at_checked(TIME_IN_NAME_BYTES)?;
        let time = civil::DateTime::strptime("%Y%m%d-%H%M%S%.f", time).ok()?;
        let occasion = match label {
            "" => Occasion::Ordinary,
            "-before-restore" => Occasion::BeforeRestore,
            "-after-loss" => Occasion::AfterLoss,
            _ => Occasion::BeforeMigration(label.strip_prefix("-format-")?.parse().ok()?),
        };
        let taken = Self { at: TimeZone::UTC.to_timestamp(time).ok()?.into(), occasion };
        (taken.name() == name).then_some(taken)
    }

    /// `latest` never means a state that the user has turned down, or one that lacks their memories.
    pub fn may_be_latest(self) -> bool {
        !matches!(self.occasion, Occasion::BeforeRestore | Occasion::AfterLoss)
    }
}

/// Copies the store consistently, even while others write. The file appears only once it is whole.
pub(super) fn take(db: &Connection, folder: &Path, occasion: Occasion) -> Result<(PathBuf, Taken)> {
    files::create_private_dir(folder)?;
    let mut draft = tempfile::Builder::new().prefix(files::DRAFT).tempfile_in(folder)?;
    let mut taken = Taken { at: Time::now(), occasion };
    db.execute("VACUUM INTO ?", [draft.path().to_string_lossy()])?;
    loop {
        write_taken(draft.path(), taken)?;
        draft.as_file().sync_all()?;
        let file = folder.join(format!("{}.db", taken.name()));
        match draft.persist_noclobber(&file) {
            Ok(_) => return Ok((file, taken)),
            Err(clash) if clash.error.kind() == ErrorKind::AlreadyExists => draft = clash.file,
            Err(failure) => return Err(failure.error.into()),
        }
        taken.at.0 += 1;
    }
}

fn write_taken(draft: &Path, taken: Taken) -> Result<()> {
    let db = Connection::open(draft)?;
    db.execute_batch("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")?;
    db.execute("INSERT OR REPLACE INTO meta VALUES ('snapshot', ?)", [Json(taken)])?;
    Ok(())
}

/// What a file says about itself, whatever it is called now.
pub struct SnapshotContents {
    pub taken: Taken,
    /// This is `None` if the file does not record how it was taken, as the first release's do not.
    pub lineage: Option<String>,
    /// The ULIDs of its first and its last memory. The list is empty if it has no memories.
    pub first_and_last: Vec<String>,
}

impl SnapshotContents {
    /// Fails if the file holds no store. Reading changes nothing, and leaves no file beside it.
    pub fn read(file: &Path) -> Result<Self> {
        fn value<T: FromSql>(db: &Connection, sql: &str) -> Result<Option<T>> {
            Ok(db.query_row(sql, [], |row| row.get(0)).optional()?)
        }

        let db = open::connect_immutable(file)?;
        let mut first_and_last = Vec::new();
        for order in ["ASC", "DESC"] {
            first_and_last.extend(value::<String>(
                &db,
                &format!("SELECT ulid FROM memories ORDER BY id {order} LIMIT 1"),
            )?);
        }
        if let Some(Json(taken)) = value(&db, "SELECT value FROM meta WHERE key = 'snapshot'")? {
            return Ok(Self { taken, lineage: value(&db, LINEAGE)?, first_and_last });
        }
        let last_used: Option<Time> = value(&db, "SELECT value FROM meta WHERE key = 'checkpointed_at'")?;
        // A name is believed unless the store in the file was still in use later.
        let named = file.file_stem().and_then(|name| Taken::from_name(name.to_str()?));
        let taken = named.filter(|named| last_used.is_none_or(|at| at.minus(MINUTE) <= named.at));
        let at = last_used.or_else(|| files::modified(file)).unwrap_or_default();
        let taken = taken.unwrap_or(Taken { at, occasion: Occasion::Ordinary });
        Ok(Self { taken, lineage: None, first_and_last })
    }
}

impl Store {
    pub fn snapshot(&self, folder: &Path, occasion: Occasion) -> Result<(PathBuf, Taken)> {
        take(&self.db, folder, occasion).map_err(|error| explain(error, &self.path))
    }

    pub fn lineage(&self) -> Result<String> {
        Ok(self.value(LINEAGE, [])?.unwrap_or_default())
    }

    pub fn set_lineage(&self, lineage: &str) -> Result<()> {
        self.set_meta("lineage", lineage)
    }
}
