//! Records what a piece of work changes, so that it can be taken back exactly.

use std::collections::BTreeMap;

use anyhow::Result;
use rusqlite::params_from_iter;
use rusqlite::types::Value;

use super::Store;
use crate::model::Memory;
use crate::model::memory::MemoryId;

pub(super) enum Step {
    Memory(Box<Revision>),
    /// The rows of a plain table that met a condition before a change.
    Rows {
        table: &'static str,
        condition: &'static str,
        key: Vec<Value>,
        rows: Vec<Vec<Value>>,
    },
}

/// A memory before and after a change. A new one has no `before`.
#[derive(Clone)]
pub struct Revision {
    pub before: Option<Memory>,
    pub after: Memory,
}

pub struct Tape {
    steps: Vec<Step>,
    /// The store's count of erasures when the work began.
    erasures: i64,
}

impl Tape {
    pub fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    /// Each changed memory once, as it was before the first change and after the last.
    pub fn memories(&self) -> Vec<Revision> {
        let mut changes: BTreeMap<MemoryId, Revision> = BTreeMap::new();
        for step in &self.steps {
            if let Step::Memory(change) = step {
                changes.entry(change.after.id).or_insert_with(|| (**change).clone()).after =
                    change.after.clone();
            }
        }
        changes.into_values().collect()
    }
}

impl Store {
    /// Runs `work`, and returns with its result the changes that it made through this connection.
    pub fn taped<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<(T, Tape)> {
        let erasures = self.erasures()?;
        self.tape.replace(Some(Vec::new()));
        let result = work();
        let steps = self.tape.take().unwrap_or_default();
        Ok((result?, Tape { steps, erasures }))
    }

    /// The number of steps so far, or `None` while nothing is taped.
    pub(super) fn tape_length(&self) -> Option<usize> {
        self.tape.borrow().as_ref().map(Vec::len)
    }

    /// Drops the steps of a transaction that was rolled back.
    pub(super) fn cut_tape(&self, length: Option<usize>) {
        if let (Some(steps), Some(length)) = (self.tape.borrow_mut().as_mut(), length) {
            steps.truncate(length);
        }
    }

    fn add_step(&self, step: Step) {
        if let Some(steps) = self.tape.borrow_mut().as_mut() {
            steps.push(step);
        }
    }

    /// Runs `put`, which stores the memory with this id, or a new one, and returns its id.
    pub(super) fn taping_memory(&self, id: MemoryId, put: impl FnOnce() -> Result<MemoryId>) -> Result<()> {
        if self.tape_length().is_none() {
            return put().map(drop);
        }
        let before = self.memory(id)?;
        if let Some(after) = self.memory(put()?)? {
            self.add_step(Step::Memory(Box::new(Revision { before, after })));
        }
        Ok(())
    }

    /// Call this before changing the rows that meet the condition.
    pub(super) fn tape_rows(
        &self,
        table: &'static str,
        condition: &'static str,
        key: &[Value],
    ) -> Result<()> {
        if self.tape_length().is_some() {
            let sql = format!("SELECT * FROM {table} WHERE {condition}");
            let rows = self.all(&sql, params_from_iter(key), |row| {
                (0..row.as_ref().column_count()).map(|column| row.get(column)).collect()
            })?;
            self.add_step(Step::Rows { table, condition, key: key.to_vec(), rows });
        }
        Ok(())
    }

    /// If so, the tape may hold erased text.
    pub fn has_erased_since(&self, tape: &Tape) -> Result<bool> {
        Ok(self.erasures()? != tape.erasures)
    }

    /// Puts back the rows of the plain tables. The memories are for `record` to put back.
    pub fn rewind_rows(&self, tape: &Tape) -> Result<()> {
        for step in tape.steps.iter().rev() {
            let Step::Rows { table, condition, key, rows } = step else { continue };
            self.run(&format!("DELETE FROM {table} WHERE {condition}"), params_from_iter(key))?;
            for row in rows {
                let sql = format!("INSERT INTO {table} VALUES (?{})", ", ?".repeat(row.len() - 1));
                self.run(&sql, params_from_iter(row))?;
            }
        }
        Ok(())
    }
}
