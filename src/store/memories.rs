//! Memories and their tombstones.

use anyhow::{Result, bail};
use rusqlite::{Row, params};
use sha2::{Digest, Sha256};

use super::{Json, Store};
use crate::model::memory::MemoryId;
use crate::model::{Annotations, Goal, Keyed, Memory, Provenance, Scope, Time, stable_hash};
use crate::text::claim::wording;

pub(super) const COLUMNS: &str = "id, ulid, ref, kind, text, project, created_at, archived_at, superseded_by, \
    importance, pinned, draft, origin, unvouched, source, host, session, turn, branch, author, \
    subject, attribute, value, status, progress, due_at, parent, tags, metadata, enforced, expires_at";

/// The kinds that are not bulk, spelled as in the index `memories_notes`.
pub(super) const IS_NOTE: &str =
    "kind IN ('fact', 'lesson', 'failure', 'decision', 'goal', 'exploration', 'reminder')";
pub(super) const NEXT_SEQ: &str = "SELECT 1 + max((SELECT coalesce(max(seq), 0) FROM memories), \
    (SELECT coalesce(max(seq), 0) FROM tombstones))";

pub(super) fn read(row: &Row) -> rusqlite::Result<Memory> {
    let keyed = match row.get::<_, Option<String>>(20)? {
        Some(subject) => Some(Keyed { subject, attribute: row.get(21)?, value: row.get(22)? }),
        None => None,
    };
    let goal = match row.get(23)? {
        Some(status) => Some(Goal { status, progress: row.get(24)?, due_at: row.get(25)? }),
        None => None,
    };
    let mut metadata = row.get::<_, Option<Json<_>>>(28)?.map(|json| json.0).unwrap_or_default();
    Ok(Memory {
        id: row.get(0)?,
        ulid: row.get(1)?,
        reference: row.get(2)?,
        kind: row.get(3)?,
        text: row.get(4)?,
        project: Some(row.get::<_, String>(5)?).filter(|project| !project.is_empty()),
        created_at: row.get(6)?,
        archived_at: row.get(7)?,
        superseded_by: row.get(8)?,
        importance: row.get(9)?,
        pinned: row.get(10)?,
        draft: row.get(11)?,
        enforced: row.get(29)?,
        expires_at: row.get(30)?,
        origin: row.get(12)?,
        unvouched: row.get(13)?,
        provenance: Provenance {
            source: row.get(14)?,
            host: row.get(15)?,
            session: row.get(16)?,
            turn: row.get(17)?,
            branch: row.get(18)?,
            author: row.get(19)?,
        },
        keyed,
        goal,
        parent: row.get(26)?,
        tags: row.get::<_, Option<Json<_>>>(27)?.map(|json| json.0).unwrap_or_default(),
        annotations: Annotations::take_from(&mut metadata),
        ledger: crate::model::Ledger::take_from(&mut metadata),
        metadata,
    })
}

/// A step of the sequence that the indexes follow.
pub struct Change {
    pub seq: i64,
    pub id: MemoryId,
    /// The memory is `None` once searches must no longer find it.
    pub memory: Option<Memory>,
}

/// The loose form of a text from which its stored hashes are made, so it must never change.
fn plain_text(text: &str) -> String {
    let words = text.trim_end().trim_end_matches('.').split_whitespace();
    // A flag keeps its case, because `-d` and `-D` mean different things.
    words
        .map(|word| {
            if word.trim_start_matches('`').starts_with('-') { word.to_owned() } else { word.to_lowercase() }
        })
        .collect::<Vec<_>>()
        .join(" ")
}

fn text_hash(text: &str) -> i64 {
    stable_hash(&plain_text(text)).cast_signed()
}

/// The digests by which a tombstone may recognise a memory without keeping it. New tombstones have the first,
/// which tells `512m` from `512M`. Those of the first release have the second, which ignores case.
pub fn erasure_digests(memory: &Memory) -> [String; 2] {
    let one_line = memory.text.split_whitespace().collect::<Vec<_>>().join(" ");
    // A plain text has no line break, so a digest of one form never matches a tombstone of the other.
    let forms = [wording(&one_line) + "\n", plain_text(&memory.text)];
    forms.map(|form| crate::model::hex(&Sha256::digest(form)[..16]))
}

/// `INSERT OR REPLACE` would be shorter, but it deletes any other row that has the same ULID or ref.
fn put_statement(has_id: bool) -> String {
    let columns = format!("{COLUMNS}, key, text_hash, seq");
    let insert = format!("INSERT INTO memories ({columns}) VALUES ({}({NEXT_SEQ}))", "?, ".repeat(33));
    if !has_id {
        return insert;
    }
    let all_but_id = columns.split(", ").skip(1);
    let assignments: Vec<_> = all_but_id.map(|column| format!("{column} = excluded.{column}")).collect();
    format!("{insert} ON CONFLICT (id) DO UPDATE SET {}", assignments.join(", "))
}

impl Store {
    /// Inserts a memory or, once it has an id, replaces it. Only `record` may call this.
    /// The call fails if another memory has the same ULID or ref.
    pub fn put(&self, memory: &mut Memory) -> Result<()> {
        self.taping_memory(memory.id, || self.put_row(memory).map(|()| memory.id))
    }

    fn put_row(&self, memory: &mut Memory) -> Result<()> {
        let Memory { provenance: from, keyed, goal, .. } = &*memory;
        let metadata = memory.annotations.folded_into(&memory.ledger.folded_into(&memory.metadata));
        let written = self.run(
            &put_statement(memory.id != 0),
            params![
                Some(memory.id).filter(|id| *id != 0),
                memory.ulid,
                memory.reference,
                memory.kind,
                memory.text,
                memory.project.as_deref().unwrap_or_default(),
                memory.created_at,
                memory.archived_at,
                memory.superseded_by,
                memory.importance,
                memory.pinned,
                memory.draft,
                memory.origin,
                memory.unvouched,
                from.source,
                from.host,
                from.session,
                from.turn,
                from.branch,
                from.author,
                keyed.as_ref().map(|keyed| &keyed.subject),
                keyed.as_ref().map(|keyed| &keyed.attribute),
                keyed.as_ref().map(|keyed| &keyed.value),
                goal.as_ref().map(|goal| goal.status),
                goal.as_ref().map(|goal| goal.progress),
                goal.as_ref().and_then(|goal| goal.due_at),
                memory.parent,
                (!memory.tags.is_empty()).then_some(Json(&memory.tags)),
                (!metadata.is_empty()).then_some(Json(&metadata)),
                memory.enforced,
                memory.expires_at,
                keyed.as_ref().map(Keyed::key),
                text_hash(&memory.text),
            ],
        );
        if let Err(error) = &written
            && let Some(rusqlite::Error::SqliteFailure(failure, _)) = error.downcast_ref()
            && failure.extended_code.get() == rusqlite::ffi::SQLITE_CONSTRAINT_UNIQUE
        {
            // This error must not pass for a fault of the store, which would end a whole import.
            bail!("another memory already has the id or the ref of {}", memory.ulid);
        }
        written?;
        if memory.id == 0 {
            memory.id = self.db.last_insert_rowid().try_into()?;
        }
        Ok(())
    }

    pub(super) fn memories(&self, condition: &str, params: impl rusqlite::Params) -> Result<Vec<Memory>> {
        let fence = self.fence();
        let visible = if fence == super::fence::OPEN {
            "memories".to_owned()
        } else {
            format!("(SELECT * FROM memories WHERE {fence})")
        };
        self.all(&format!("SELECT {COLUMNS} FROM {visible} WHERE {condition}"), params, read)
    }

    pub fn memory(&self, id: MemoryId) -> Result<Option<Memory>> {
        Ok(self.memories("id = ?", [id])?.pop())
    }

    pub fn memory_by_ulid(&self, ulid: &str) -> Result<Option<Memory>> {
        Ok(self.memories("ulid = ?", [ulid])?.pop())
    }

    pub fn memory_by_ref(&self, reference: &str) -> Result<Option<Memory>> {
        Ok(self.memories("ref = ?", [reference])?.pop())
    }

    pub fn memories_after(&self, id: MemoryId, limit: usize) -> Result<Vec<Memory>> {
        self.memories(&format!("id > ? ORDER BY id LIMIT {limit}"), [id])
    }

    pub fn has_ref(&self, reference: &str) -> Result<bool> {
        Ok(self.value::<bool>("SELECT 1 FROM memories WHERE ref = ?", [reference])?.is_some())
    }

    /// Returns the latest changes to notes, oldest first. A reader uses this when an index is far behind.
    pub fn note_changes_after(&self, seq: i64, limit: usize) -> Result<Vec<Change>> {
        let condition = format!(
            "id IN (SELECT id FROM memories WHERE seq > ? AND {IS_NOTE} ORDER BY seq DESC LIMIT {limit}) ORDER BY seq"
        );
        let change = |memory: Memory| Change {
            seq,
            id: memory.id,
            memory: Some(memory).filter(Memory::is_searchable),
        };
        Ok(self.memories(&condition, [seq])?.into_iter().map(change).collect())
    }

    pub fn memories_with_ref_start(&self, start: &str) -> Result<Vec<Memory>> {
        self.memories("ref >= ?1 AND ref < ?1 || char(1114111)", [start])
    }

    pub fn children(&self, parent: &str) -> Result<Vec<Memory>> {
        self.memories("parent = ? AND archived_at IS NULL ORDER BY id", [parent])
    }

    /// Maps the ULID of each note that has replaced others to the ULID of the latest one that it replaced.
    pub fn replaced_notes(&self) -> Result<std::collections::HashMap<String, String>> {
        let sql = format!(
            "SELECT superseded_by, ulid FROM memories WHERE {IS_NOTE} AND superseded_by IS NOT NULL AND {} ORDER BY seq",
            self.fence()
        );
        Ok(self.all(&sql, [], |row| row.try_into())?.into_iter().collect())
    }

    /// Lists the memories that have expired and are not archived yet.
    pub fn expired(&self) -> Result<Vec<Memory>> {
        self.memories("expires_at <= ? AND +archived_at IS NULL", [Time::now()])
    }

    /// Finds a memory by its ULID, by its ref, or by the end of a ULID as lists print it.
    pub fn memory_named(&self, name: &str) -> Result<Memory> {
        let upper = name.trim().to_uppercase();
        if let Some(memory) = self.memory_by_ulid(&upper)?.or(self.memory_by_ref(name)?) {
            return Ok(memory);
        }
        // An index has the ends of eight characters, which are the ones that lists print.
        let length = upper.len().min(8);
        let has_end =
            format!("substr(ulid, -{length}) = substr(?1, -{length}) AND substr(ulid, -length(?1)) = ?1");
        let mut found = self.memories(&format!("length(?1) >= 4 AND {has_end} LIMIT 2"), [&upper])?;
        match found.len() {
            1 => Ok(found.remove(0)),
            0 if self.turn_with_id(name)?.is_some() => bail!(
                "{upper} is a passage of a conversation, not a memory; `pmb conversation {upper}` opens it, and \
                `pmb fact` or `pmb learn` stores what it says"
            ),
            0 => bail!("no memory has the id {name:?}; `pmb list` and `pmb recall` show ids"),
            _ => bail!("several ids end in {name:?}; give the whole one from `pmb list --json`"),
        }
    }

    /// Lists the memories of the same project and kind that have the same wording, archived ones included.
    pub fn same_text(&self, memory: &Memory) -> Result<Vec<Memory>> {
        let project = memory.project.as_deref().unwrap_or_default();
        let condition = "text_hash = ? AND project = ? AND +kind = ? ORDER BY +id";
        let mut same = self.memories(condition, params![text_hash(&memory.text), project, memory.kind])?;
        same.retain(|other| wording(&other.text) == wording(&memory.text));
        Ok(same)
    }

    /// Finds a memory with the same text, project, kind, session and author that was created in a span of time.
    pub fn same_event(
        &self,
        memory: &Memory,
        created: std::ops::RangeInclusive<Time>,
    ) -> Result<Option<Memory>> {
        let condition = "text_hash = ? AND project = ? AND created_at BETWEEN ? AND ? \
            AND +kind = ? AND +session IS ? AND author IS ? AND text = ? ORDER BY created_at, id LIMIT 1";
        let values = params![
            text_hash(&memory.text),
            memory.project.as_deref().unwrap_or_default(),
            created.start(),
            created.end(),
            memory.kind,
            memory.provenance.session,
            memory.provenance.author,
            memory.text,
        ];
        Ok(self.memories(condition, values)?.pop())
    }

    pub fn unarchived_values(&self, key: &str, project: Option<&str>) -> Result<Vec<Memory>> {
        self.memories("key = ? AND project = ? AND archived_at IS NULL", [key, project.unwrap_or_default()])
    }

    /// The current values of a key in all projects.
    pub fn unarchived_values_anywhere(&self, key: &str) -> Result<Vec<MemoryId>> {
        self.all("SELECT id FROM memories WHERE key = ? AND archived_at IS NULL", [key], |row| row.get(0))
    }

    /// The live notes that name another one which they would replace.
    pub fn notes_that_replace(&self) -> Result<Vec<Memory>> {
        let condition = format!(
            r#"{IS_NOTE} AND +archived_at IS NULL AND instr(metadata, '"replaces":') ORDER BY +id DESC"#
        );
        Ok(self.memories(&condition, [])?.into_iter().filter(Memory::is_searchable).collect())
    }

    /// The notes whose place a memory has taken.
    pub fn notes_superseded_by(&self, ulid: &str) -> Result<Vec<Memory>> {
        self.memories(&format!("{IS_NOTE} AND superseded_by = ?"), [ulid])
    }

    /// The part of a key's history that a new value can change, oldest first: the value with its two
    /// neighbours and, if it is the newest, every value that still holds.
    pub fn key_history_around(&self, key: &str, value: &Memory) -> Result<Vec<Memory>> {
        let project = value.project.as_deref().unwrap_or_default();
        let neighbour = |side: &str| {
            let condition = format!("key = ? AND project = ? AND NOT draft AND id <> ? AND {side} LIMIT 1");
            self.memories(&condition, params![key, project, value.id, value.created_at])
        };
        // A new value has the highest id, so it comes last among those of its own time.
        let mut values = neighbour("created_at > ? ORDER BY created_at, id")?;
        if values.is_empty() {
            values = self.unarchived_values(key, value.project.as_deref())?;
        }
        values.extend(neighbour("created_at <= ? ORDER BY created_at DESC, id DESC")?);
        values.push(value.clone());
        values.sort_by_key(|value| (value.created_at, value.id));
        values.dedup_by_key(|value| value.id);
        Ok(values)
    }

    /// Every value that a key has had in one project, oldest first.
    pub fn key_history(&self, key: &str, project: Option<&str>) -> Result<Vec<Memory>> {
        self.memories("key = ? AND project = ? ORDER BY created_at, id", [key, project.unwrap_or_default()])
    }

    /// Tells whether a key has both a project's value and a global one, and `memory` is the older of them.
    pub fn is_shadowed(&self, memory: &Memory, scope: &Scope) -> Result<bool> {
        let Some(keyed) = &memory.keyed else { return Ok(false) };
        if *scope == Scope::All {
            return Ok(false);
        }
        let newer = "id IN (SELECT id FROM memories INDEXED BY memories_key \
            WHERE key = ? AND project IN (?, '') AND created_at > ? AND archived_at IS NULL AND NOT draft)";
        let project = scope.project().unwrap_or_default();
        let newer = self.memories(newer, params![keyed.key(), project, memory.created_at])?;
        Ok(newer.iter().any(|value| !value.is_blind_to(memory)))
    }

    /// The highest id also tells roughly how many memories there have been.
    pub fn last_id(&self) -> Result<MemoryId> {
        Ok(self.value("SELECT max(id) FROM memories", [])?.unwrap_or(0))
    }

    pub fn erased_for_good(&self) -> Result<Vec<String>> {
        self.all("SELECT ulid FROM tombstones WHERE digest <> ''", [], |row| row.get(0))
    }

    pub fn last_seq(&self) -> Result<i64> {
        Ok(self.value::<i64>(NEXT_SEQ, [])?.unwrap_or(1) - 1)
    }

    /// The first `limit` changes after `seq`.
    pub fn changes_after(&self, seq: i64, limit: usize) -> Result<Vec<Change>> {
        // The last number is read first, so that a change made between the next two queries is not passed over.
        let last = self.last_seq()?;
        if last <= seq {
            return Ok(Vec::new());
        }
        let bounds = [seq, last, limit as i64];
        let range = "seq > ? AND seq <= ? ORDER BY seq LIMIT ?";
        let mut changes =
            self.all(&format!("SELECT {COLUMNS}, seq FROM memories WHERE {range}"), bounds, |row| {
                let memory = read(row)?;
                Ok(Change {
                    seq: row.get(31)?,
                    id: memory.id,
                    memory: Some(memory).filter(Memory::is_searchable),
                })
            })?;
        changes.extend(self.all(
            &format!("SELECT seq, id FROM tombstones WHERE {range}"),
            bounds,
            |row| Ok(Change { seq: row.get(0)?, id: row.get(1)?, memory: None }),
        )?);
        changes.sort_by_key(|change| change.seq);
        changes.truncate(limit);
        Ok(changes)
    }

    /// Lists the ids below `end_id` whose last change came after `seq`, and no later than `last_seq`.
    pub fn changed_ids(&self, seq: i64, last_seq: i64, end_id: u64) -> Result<Vec<MemoryId>> {
        if last_seq <= seq {
            return Ok(Vec::new());
        }
        // The plus keeps the planner on the index of the sequence, which has the ids too.
        let sql = "SELECT id FROM memories WHERE seq > ?1 AND seq <= ?2 AND +id < ?3 \
            UNION ALL SELECT id FROM tombstones WHERE seq > ?1 AND seq <= ?2 AND id < ?3";
        self.all(sql, [seq, last_seq, end_id as i64], |row| row.get(0))
    }

    /// Deletes a memory, leaving a tombstone. `erasing.rs` deletes what else refers to it.
    pub fn erase(&self, memory: &Memory) -> Result<()> {
        let tombstone = format!("INSERT INTO tombstones VALUES (({NEXT_SEQ}), ?, ?, ?, ?)");
        let [digest, _] = erasure_digests(memory);
        self.run(&tombstone, params![memory.id, memory.ulid, digest, Time::now()])?;
        for table in ["memories", "follow_through"] {
            self.run(&format!("DELETE FROM {table} WHERE ulid = ?"), [&memory.ulid])?;
        }
        Ok(())
    }

    pub fn was_erased_after(&self, memory: &Memory, at: Time) -> Result<bool> {
        let sql = "SELECT 1 FROM tombstones WHERE digest IN (?, ?) AND at >= ?";
        let [exact, loose] = erasure_digests(memory);
        Ok(self.value::<bool>(sql, params![exact, loose, at])?.is_some())
    }

    /// The ULIDs and digests of all that was erased.
    pub fn erased(&self) -> Result<std::collections::HashSet<String>> {
        let marks =
            self.all("SELECT ulid FROM tombstones UNION SELECT digest FROM tombstones", [], |row| row.get(0));
        Ok(marks?.into_iter().collect())
    }
}

#[cfg(test)]
mod tests {
    use crate::config::{Paths, Places};
    use crate::model::{Kind, Memory, Origin, new_ulid};
    use crate::store::{Access, Store, is_fault};

    #[test]
    fn a_clash_of_ulid_or_ref_is_refused_and_deletes_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let mut paths = Paths::new(&Places::default()).unwrap();
        (paths.home, paths.workspace) = (folder.path().to_owned(), folder.path().join("default"));
        let store = Store::open(&paths, Access::Write, std::time::Duration::ZERO).unwrap();
        let mut first =
            Memory { reference: Some("a".into()), ..Memory::new(Kind::Fact, "One", Origin::User) };
        let mut second = Memory::new(Kind::Fact, "Two", Origin::User);
        store.put(&mut first).unwrap();
        store.put(&mut second).unwrap();

        let same_ulid = Memory { id: 0, reference: None, ..first.clone() };
        let same_ref = Memory { id: 0, ulid: new_ulid(), ..first.clone() };
        let takes_ref = Memory { reference: first.reference.clone(), ..second.clone() };
        for mut clashing in [same_ulid, same_ref, takes_ref] {
            assert!(!is_fault(&store.put(&mut clashing).unwrap_err()));
        }

        first.text = "One again".to_owned();
        store.put(&mut first).unwrap();
        assert_eq!(store.memories_after(0, 10).unwrap(), [first, second]);
        assert_eq!(store.last_seq().unwrap(), 3);
    }
}
