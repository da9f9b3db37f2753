//! Another program's SQLite file. pmb changes nothing in it, and leaves no file beside it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags};
use serde_json::{Map, Value};

pub struct Foreign {
    pub(super) db: Connection,
    _copy: Option<tempfile::TempDir>,
}

/// Hides the error's type, so that a fault of the other database does not pass for one of pmb's store.
pub(super) fn foreign(error: rusqlite::Error) -> anyhow::Error {
    anyhow!("its database cannot be read: {error}")
}

fn wal_of(file: &Path) -> PathBuf {
    file.with_file_name(format!("{}-wal", file.file_name().unwrap_or_default().to_string_lossy()))
}

impl Foreign {
    /// Opens a copy, because even reading a WAL leaves files beside it.
    pub fn open(file: &Path) -> Result<Self> {
        let copy = tempfile::tempdir()?;
        let wal = wal_of(file);
        for (source, name) in [(file, "copy.db"), (&wal, "copy.db-wal")] {
            if source.exists() {
                std::fs::copy(source, copy.path().join(name))
                    .with_context(|| format!("cannot read {}", source.display()))?;
            }
        }
        Ok(Self { db: Connection::open(copy.path().join("copy.db")).map_err(foreign)?, _copy: Some(copy) })
    }

    /// Opens a database that is too large to copy, for a few queries. If it has a WAL, its program may be
    /// running, and pmb reads it under SQLite's locks. If not, pmb takes no lock, since that would make a WAL.
    pub(super) fn open_in_place(file: &Path) -> Result<Self> {
        ensure!(file.is_file(), "it is not a file");
        let file = crate::sys::files::resolve(file);
        let path = percent_encode(file.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
        let address = format!("file:{path}?immutable={}", !wal_of(&file).exists());
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
        Ok(Self { db: Connection::open_with_flags(address, flags).map_err(foreign)?, _copy: None })
    }

    pub fn has_table(&self, table: &str) -> Result<bool> {
        let query = self.db.prepare("SELECT 1 FROM sqlite_schema WHERE name = ?");
        query.and_then(|mut query| query.exists([table])).map_err(foreign)
    }

    /// Visits each row as a JSON object. A missing table has no rows.
    pub fn each(&self, table: &'static str, mut visit: impl FnMut(Value) -> Result<()>) -> Result<()> {
        if !self.has_table(table)? {
            return Ok(());
        }
        let mut query = self.db.prepare(&format!("SELECT * FROM {table}")).map_err(foreign)?;
        let names: Vec<String> = query.column_names().map(str::to_owned).collect();
        let mut rows = query.query([]).map_err(foreign)?;
        while let Some(row) = rows.next().map_err(foreign)? {
            let mut object = Map::new();
            for (n, name) in names.iter().enumerate() {
                let value = match row.get_ref(n) {
                    Ok(ValueRef::Integer(number)) => number.into(),
                    Ok(ValueRef::Real(number)) => number.into(),
                    Ok(ValueRef::Text(text)) => String::from_utf8_lossy(text).into(),
                    _ => Value::Null,
                };
                object.insert(name.clone(), value);
            }
            visit(object.into())?;
        }
        Ok(())
    }

    /// Tells whether a column holds `text`. A query that fails, as on a missing table, counts as no.
    pub fn has_text(&self, table: &'static str, column: &'static str, text: &str) -> bool {
        self.db
            .prepare(&format!("SELECT 1 FROM {table} WHERE {column} = ?"))
            .and_then(|mut query| query.exists([text]))
            .unwrap_or(false)
    }
}
