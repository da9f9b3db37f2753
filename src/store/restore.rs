//! Putting a snapshot, or a copy of a live store, in the store's place.

use std::collections::HashMap;
use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use rusqlite::Connection;
use rusqlite::backup::{Backup, StepResult};

use super::erasing::IS_FINGERPRINT;
use super::memories::NEXT_SEQ;
use super::salvage::copy_rows;
use super::snapshots::BECOME_A_STORE;
use super::{Access, Occasion, Spool, Store, explain, open};
use crate::model::{Memory, Time};
use crate::sys::{files, names};

/// SQLite keeps a database in the files whose names are its own with these endings. It rebuilds `-shm`.
const ENDINGS: [&str; 3] = ["", "-wal", "-journal"];
/// A source that changes while it is being copied is copied again, up to this many times.
const COPY_TRIES: usize = 20;
const CARRIED_AT_ONCE: usize = 1000;

/// What a restore does with the memories and turns that the snapshot lacks.
#[derive(Clone, Copy, PartialEq)]
pub enum Newer {
    SetAside,
    Keep,
}

/// A checked working copy of a snapshot, in this version's format.
pub struct Restorable {
    store: Store,
    _folder: tempfile::TempDir,
}

impl Restorable {
    /// The source is only ever read as plain files, since SQLite would write beside it.
    pub fn open(file: &Path, scratch: &Path) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix(files::DRAFT).tempdir_in(scratch)?;
        let path = folder.path().join(names::STORE);
        copy_database(file, &path)?;
        let usable = || -> Result<Connection> {
            // Closing this first connection moves the WAL's contents into the copy.
            ensure!(open::version(&Connection::open(&path)?)? > 0, "it holds no store of pmb's");
            let db = open::connect(&path, Access::Write, Duration::ZERO)?;
            ensure!(
                db.query_row("PRAGMA integrity_check(1)", [], |row| row.get::<_, String>(0))? == "ok",
                "it is damaged"
            );
            db.execute_batch(BECOME_A_STORE)?;
            Ok(db)
        };
        let db = usable().map_err(|error| anyhow!("{} is no usable snapshot: {error}", file.display()))?;
        Ok(Self { store: Store::new(db, path, Spool::default()), _folder: folder })
    }
}

fn with_ending(file: &Path, ending: &str) -> PathBuf {
    let mut name = file.as_os_str().to_owned();
    name.push(ending);
    name.into()
}

fn copy_database(from: &Path, to: &Path) -> Result<()> {
    // A WAL that merely grows is sound at any length. Only a checkpoint, which writes to the database, can
    // make the files disagree.
    let stamp = || std::fs::metadata(from).ok().map(|meta| (meta.modified().ok(), meta.len()));
    for _ in 0..COPY_TRIES {
        let before = stamp();
        for ending in ENDINGS {
            let source = with_ending(from, ending);
            copy_if_present(&source, &with_ending(to, ending))
                .with_context(|| format!("cannot copy {}", source.display()))?;
        }
        if stamp() == before {
            return Ok(());
        }
    }
    bail!("{} keeps changing; stop what writes to it, and try again", from.display())
}

/// Unlike `fs::copy`, this makes a writable copy of a read-only file.
fn copy_if_present(from: &Path, to: &Path) -> Result<()> {
    files::remove_if_present(to)?;
    match File::open(from) {
        Ok(mut source) => Ok(std::io::copy(&mut source, &mut files::open_private(to)?).map(drop)?),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        Err(error) => Err(error.into()),
    }
}

impl Store {
    /// Replaces all that the store holds with the snapshot, in one step that other processes see. If
    /// `keep_in` names a folder, the store as it was is saved there, and that file is returned.
    pub fn restore_from(
        &self,
        snapshot: &Restorable,
        newer: Newer,
        keep_in: Option<&Path>,
    ) -> Result<Option<PathBuf>> {
        let mut target = open::connect(&self.path, Access::Write, open::COMMAND_PATIENCE)?;
        let backup = Backup::new(&snapshot.store.db, &mut target)?;
        let step = |pages| backup.step(pages).map_err(|error| explain(error.into(), &self.path));
        let busy = "the store is locked by another process; try again";
        // A step of no pages takes the write lock and holds it to the end. So every write comes either before
        // the saved copy or after the restore.
        ensure!(matches!(step(0)?, StepResult::More), busy);
        let saved = keep_in.map(|folder| self.snapshot(folder, Occasion::BeforeRestore)).transpose()?;
        snapshot.store.write(|| self.hand_over(&snapshot.store, newer))?;
        ensure!(matches!(step(-1)?, StepResult::Done), busy);
        Ok(saved.map(|(file, _)| file))
    }

    /// Gives the store that will replace this one all that must outlast a restore.
    fn hand_over(&self, next: &Self, newer: Newer) -> Result<()> {
        self.copy_erasures(&next.db)?;
        // If this store has lost its tokens, the snapshot's are kept as revoked. With no token at all, a
        // server on loopback would let anyone in.
        if self.grants()?.is_empty() {
            next.run("UPDATE tokens SET revoked_at = coalesce(revoked_at, ?)", [Time::now()])?;
        } else {
            next.run("DELETE FROM tokens", [])?;
        }
        // A token that was revoked after the snapshot must not come back.
        copy_rows(&self.db, &next.db, "tokens", "1")?;
        // The snapshots beside the store stay its own. Those of a store that was lost are not this one's.
        if !self.may_have_lost_memories()? {
            next.set_lineage(&self.lineage()?)?;
        }
        if newer == Newer::Keep {
            let project_ids = self.copy_projects(next)?;
            self.copy_memories(next, &project_ids)?;
            self.copy_turns(next, &project_ids)?;
        }
        next.settle_loss()
    }

    /// Copies the marks of erased memories, turns and words, so that no later import or restore brings those back.
    fn copy_erasures(&self, to: &Connection) -> Result<()> {
        let insert = format!(
            "INSERT INTO tombstones SELECT ({NEXT_SEQ}), (SELECT 1 + coalesce(max(id), 0) FROM memories), ?1, ?2, ?3 \
             WHERE ?1 NOT IN (SELECT ulid FROM tombstones WHERE digest = ?2)"
        );
        let erasures: Vec<(String, String, i64)> =
            self.all("SELECT ulid, digest, at FROM tombstones WHERE digest <> ''", [], |row| row.try_into())?;
        for erasure in erasures {
            to.prepare_cached(&insert)?.execute(erasure)?;
        }
        copy_rows(&self.db, to, "erased_turns", "1")?;
        copy_rows(&self.db, to, "meta", IS_FINGERPRINT)?;
        Ok(())
    }

    fn copy_turns(&self, next: &Self, project_ids: &HashMap<String, String>) -> Result<()> {
        next.add_missing_turns(&self.db)?;
        copy_rows(&self.db, &next.db, "former_projects", "1")?;
        for (here, there) in project_ids.iter().filter(|(here, there)| here != there) {
            next.move_turns(here, there)?;
        }
        Ok(())
    }

    fn copy_memories(&self, next: &Self, project_ids: &HashMap<String, String>) -> Result<()> {
        let mut last_id = 0;
        loop {
            let memories = self.memories_after(last_id, CARRIED_AT_ONCE)?;
            let Some(last) = memories.last() else { return Ok(()) };
            last_id = last.id;
            for memory in memories {
                let project = memory.project.as_ref().map(|id| project_ids.get(id).unwrap_or(id).clone());
                next.add_newer(Memory { id: 0, project, ..memory })?;
            }
        }
    }

    /// Maps the id of each project here to its id in `next`, which may know the same folder by another.
    fn copy_projects(&self, next: &Self) -> Result<HashMap<String, String>> {
        let mut ids = HashMap::new();
        let mut unknown = Vec::new();
        for project in self.projects()? {
            let mut known = Vec::new();
            for key in self.project_keys(&project.id)? {
                known.extend(next.projects_with_key(&key)?.into_iter().map(|(known, _)| known.id));
            }
            known.sort();
            known.dedup();
            match &known[..] {
                [only] => drop(ids.insert(project.id, only.clone())),
                _ => unknown.push(project),
            }
        }
        for project in unknown {
            next.run("INSERT OR IGNORE INTO projects VALUES (?, ?)", [&project.id, &project.name])?;
            let sql = "SELECT key, stamp FROM project_keys WHERE project = ?";
            let keys: Vec<(String, Option<String>)> = self.all(sql, [&project.id], |row| row.try_into())?;
            for (key, stamp) in keys {
                next.add_project_key(&project, &key, stamp.as_deref())?;
            }
        }
        Ok(ids)
    }

    /// Adds a memory that was written after all those here.
    fn add_newer(&self, mut memory: Memory) -> Result<()> {
        if self.memory_by_ulid(&memory.ulid)?.is_some() {
            return Ok(());
        }
        if let Some(reference) = &memory.reference
            && let Some(holder) = self.memory_by_ref(reference)?
        {
            if holder.text == memory.text {
                return Ok(());
            }
            self.put(&mut Memory { reference: None, ..holder })?;
        }
        if let Some(keyed) = memory.keyed.as_ref().filter(|_| memory.is_searchable()) {
            for mut former in self.key_history(&keyed.key(), memory.project.as_deref())? {
                if former.is_searchable() {
                    former.archived_at = Some(memory.created_at);
                    former.superseded_by = Some(memory.ulid.clone());
                    self.put(&mut former)?;
                }
            }
        }
        self.put(&mut memory)
    }
}
