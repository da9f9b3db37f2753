//! Lists and counts of memories.

use std::collections::HashMap;

use anyhow::Result;
use rusqlite::params_from_iter;
use rusqlite::types::Value;

use super::Json;
use super::{Store, memories};
use crate::model::memory::{MemoryId, PAST_SESSION, Phase};
use crate::model::repository;
use crate::model::{Kind, Memory, Scope, Time};

/// The category that was given, or else the one that follows from the kind.
const IN_CATEGORY: &str = "? COLLATE NOCASE = coalesce(metadata ->> 'category', CASE \
    WHEN kind = 'decision' THEN 'decisions' WHEN kind = 'evidence' THEN 'evidence' WHEN kind IN ('goal', 'activity') THEN 'project' \
    WHEN key GLOB 'user.*' OR instr(tags, '\"preference\"') THEN 'preferences' ELSE 'knowledge' END)";

/// `Memory::is_hindsight` as a condition on `memories`.
pub(super) fn is_hindsight() -> String {
    format!("(memories.source IS '{PAST_SESSION}' AND memories.origin <> 'user' AND NOT memories.pinned)")
}

/// A condition that leaves out the memories of a source which pass a test. It reads only a memory's id, so that
/// the indexes of the rules still cover the hooks' queries.
pub(super) fn not_among(source: &str, test: &str) -> String {
    format!("id NOT IN (SELECT id FROM memories WHERE source = '{source}' AND {test})")
}

/// Which memories a list is drawn from, by their state.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Shelf {
    /// The memories that are not archived, drafts or expired.
    #[default]
    Live,
    Archived,
    Drafts,
    Any,
}

#[derive(Clone, Copy, Default)]
pub enum Order {
    #[default]
    Newest,
    /// Sorts pinned memories first, then the user's own, then other kinds before decisions, then by
    /// importance and last by age.
    Standing,
}

#[derive(Clone)]
pub struct Filter {
    pub scope: Scope,
    pub shelf: Shelf,
    /// An empty list means every kind.
    pub kinds: Vec<Kind>,
    pub session: Option<String>,
    pub source: Option<String>,
    pub tag: Option<String>,
    pub category: Option<String>,
    pub phase: Option<Phase>,
    pub from: Option<Time>,
    pub to: Option<Time>,
    pub open_goals: bool,
    pub pinned: bool,
    pub without_global: bool,
    pub without_hindsight: bool,
    pub without_repository_notes: bool,
    pub order: Order,
}

impl Filter {
    pub fn new(scope: &Scope, kinds: &[Kind]) -> Self {
        Self {
            scope: scope.clone(),
            shelf: Shelf::Live,
            kinds: kinds.to_vec(),
            session: None,
            source: None,
            tag: None,
            category: None,
            phase: None,
            from: None,
            to: None,
            open_goals: false,
            pinned: false,
            without_global: false,
            without_hindsight: false,
            without_repository_notes: false,
            order: Order::Newest,
        }
    }

    pub fn open_goals(scope: &Scope) -> Self {
        Self { open_goals: true, ..Self::new(scope, &[Kind::Goal]) }
    }

    /// Leaves out what only a repository's files say, which is for their authors to tend.
    pub fn without_repository_notes(self) -> Self {
        Self { without_repository_notes: true, ..self }
    }

    /// Whether the filter asks for more than a scope.
    pub fn narrows(&self) -> bool {
        self.condition() != Self::new(&self.scope, &[]).condition()
    }

    fn condition(&self) -> (String, Vec<Value>) {
        let mut sql = String::from(match self.shelf {
            Shelf::Live => {
                "archived_at IS NULL AND NOT draft AND (expires_at IS NULL OR expires_at > 1000 * unixepoch('subsec'))"
            }
            Shelf::Archived => "archived_at IS NOT NULL",
            Shelf::Drafts => "archived_at IS NULL AND draft",
            Shelf::Any => "1",
        });
        if !self.kinds.is_empty() {
            let names: Vec<_> = self.kinds.iter().map(|kind| kind.name()).collect();
            sql += &format!(" AND kind IN ('{}')", names.join("', '"));
        }
        // Naming every project lets the index go straight to a rare kind.
        if self.scope == Scope::All && self.kinds.iter().all(|kind| !kind.is_bulk()) && !self.kinds.is_empty()
        {
            sql += " AND project IN (SELECT id FROM projects UNION ALL SELECT '')";
        }
        if self.open_goals {
            sql += " AND status NOT IN ('done', 'cancelled')";
        }
        if self.without_global {
            sql += " AND project <> ''";
        }
        if self.without_hindsight {
            sql += &format!(" AND {}", not_among(PAST_SESSION, &is_hindsight()));
        }
        if self.without_repository_notes {
            sql +=
                &format!(" AND {}", not_among(repository::SOURCE, super::repositories::IS_REPOSITORY_NOTE));
        }
        if let Some(phase) = self.phase {
            sql += &format!(
                " AND {} AND coalesce(metadata ->> 'phase', 'inbox') = '{phase}'",
                memories::IS_NOTE
            );
        }
        if self.pinned {
            sql += " AND pinned";
        }
        let project = (self.scope != Scope::All).then(|| self.scope.project().unwrap_or_default().to_owned());
        // The plus keeps the planner on the session's index, which is far more selective.
        let in_scope = if self.session.is_some() {
            "+project IN (?, '')"
        } else if self.without_global {
            "project = ?"
        } else {
            "project IN (?, '')"
        };
        let tests = [
            (in_scope, project.map(Value::from)),
            ("session = ?", self.session.clone().map(Value::from)),
            ("source = ?", self.source.clone().map(Value::from)),
            ("? COLLATE NOCASE IN (SELECT value FROM json_each(tags))", self.tag.clone().map(Value::from)),
            (IN_CATEGORY, self.category.clone().map(Value::from)),
            ("created_at >= ?", self.from.map(|time| time.0.into())),
            ("created_at <= ?", self.to.map(|time| time.0.into())),
        ];
        let mut values = Vec::new();
        for (test, value) in tests {
            if let Some(value) = value {
                sql += &format!(" AND {test}");
                values.push(value);
            }
        }
        (sql, values)
    }
}

impl Store {
    pub(super) fn condition(&self, filter: &Filter) -> (String, Vec<Value>) {
        let (condition, values) = filter.condition();
        (format!("{condition} AND {}", self.fence()), values)
    }

    pub fn list(&self, filter: &Filter, limit: usize) -> Result<Vec<Memory>> {
        self.page(filter, 0, limit)
    }

    /// The rows before `offset` are passed over by their ids, and never decoded.
    pub fn page(&self, filter: &Filter, offset: usize, limit: usize) -> Result<Vec<Memory>> {
        let (condition, values) = self.condition(filter);
        let order = match filter.order {
            Order::Newest => "created_at DESC, id DESC",
            Order::Standing => {
                "pinned DESC, origin = 'user' AND NOT unvouched DESC, kind = 'decision', importance DESC, \
                 created_at DESC"
            }
        };
        let limit = i64::try_from(limit).unwrap_or(-1);
        let offset = i64::try_from(offset).unwrap_or(i64::MAX);
        let best = format!(
            "SELECT id FROM memories WHERE {condition} ORDER BY {order} LIMIT {limit} OFFSET {offset}"
        );
        self.memories_in_order(&self.all(&best, params_from_iter(values), |row| row.get(0))?)
    }

    /// All lists read their rows through this one statement, because a hook pays more for preparing a statement
    /// with every column than for running it.
    pub fn memories_in_order(&self, ids: &[MemoryId]) -> Result<Vec<Memory>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let ranks: HashMap<MemoryId, usize> = ids.iter().copied().zip(0..).collect();
        let mut memories = self.memories("id IN (SELECT value FROM json_each(?))", [Json(ids)])?;
        memories.sort_by_cached_key(|memory| ranks.get(&memory.id).copied());
        Ok(memories)
    }

    pub fn count(&self, filter: &Filter) -> Result<usize> {
        let (condition, values) = self.condition(filter);
        let count = self.value::<u32>(
            &format!("SELECT count(*) FROM memories WHERE {condition}"),
            params_from_iter(values),
        );
        Ok(count?.unwrap_or(0) as usize)
    }

    /// When the first and the last matching memory were created.
    pub fn span(&self, filter: &Filter) -> Result<Option<(Time, Time)>> {
        let (condition, values) = self.condition(filter);
        let sql = format!(
            "SELECT min(created_at), max(created_at) FROM memories WHERE {condition} HAVING count(*) > 0"
        );
        self.one(&sql, params_from_iter(values), |row| Ok((row.get(0)?, row.get(1)?)))
    }

    pub fn ids(&self, filter: &Filter) -> Result<Vec<MemoryId>> {
        let (condition, values) = self.condition(filter);
        self.all(&format!("SELECT id FROM memories WHERE {condition}"), params_from_iter(values), |row| {
            row.get(0)
        })
    }

    /// The time and the id of each matching memory, in no order.
    pub fn dated(&self, filter: &Filter) -> Result<Vec<(Time, MemoryId)>> {
        let (condition, values) = self.condition(filter);
        let sql = format!("SELECT created_at, id FROM memories WHERE {condition}");
        self.all(&sql, params_from_iter(values), |row| row.try_into())
    }

    /// As [`Self::dated`], but this reads only the memories with these ids.
    pub fn dated_among(&self, filter: &Filter, ids: &[MemoryId]) -> Result<Vec<(Time, MemoryId)>> {
        let (condition, mut values) = self.condition(filter);
        values.push(serde_json::to_string(ids)?.into());
        let sql = format!(
            "SELECT created_at, id FROM memories NOT INDEXED WHERE {condition} AND id IN (SELECT value FROM json_each(?))"
        );
        self.all(&sql, params_from_iter(values), |row| row.try_into())
    }

    pub fn creations(&self, filter: &Filter) -> Result<Vec<(Kind, Time)>> {
        let (condition, values) = self.condition(filter);
        self.all(
            &format!("SELECT kind, created_at FROM memories WHERE {condition}"),
            params_from_iter(values),
            |row| Ok((row.get(0)?, row.get(1)?)),
        )
    }

    /// The turns of a conversation, in order.
    pub fn session_messages(&self, session: &str, project: Option<&str>) -> Result<Vec<MemoryId>> {
        let sql = "SELECT id FROM memories INDEXED BY memories_session \
            WHERE session = ? AND project = ? AND kind = 'message' AND archived_at IS NULL ORDER BY created_at, id";
        self.all(sql, [session, project.unwrap_or_default()], |row| row.get(0))
    }

    /// Streams the memories, oldest first, from one snapshot.
    pub fn each(&self, filter: &Filter, mut visit: impl FnMut(Memory) -> Result<()>) -> Result<()> {
        let (condition, values) = self.condition(filter);
        let sql =
            format!("SELECT {} FROM memories WHERE {condition} ORDER BY created_at, id", memories::COLUMNS);
        let mut query = self.db.prepare(&sql)?;
        for memory in query.query_map(params_from_iter(values), memories::read)? {
            visit(memory?)?;
        }
        Ok(())
    }

    pub fn counts_by_kind(&self) -> Result<Vec<(String, u32)>> {
        self.tally("kind", "memories")
    }

    pub fn counts_by_project(&self) -> Result<Vec<(String, u32)>> {
        self.tally("coalesce(name, '(global)')", "memories LEFT JOIN projects ON projects.id = project")
    }

    pub fn counts_by_project_id(&self) -> Result<std::collections::HashMap<String, u32>> {
        Ok(self.tally("project", "memories")?.into_iter().collect())
    }

    pub fn counts_by_tag(&self) -> Result<Vec<(String, u32)>> {
        self.tally("tag.value", "memories, json_each(tags) AS tag")
    }

    fn tally(&self, label: &str, from: &str) -> Result<Vec<(String, u32)>> {
        let sql = format!(
            "SELECT {label}, count(*) FROM {from} WHERE archived_at IS NULL AND NOT draft AND {} GROUP BY 1 ORDER BY 2 DESC, 1",
            self.fence()
        );
        self.all(&sql, [], |row| Ok((row.get(0)?, row.get(1)?)))
    }
}
