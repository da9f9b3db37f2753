//! Projects, and the keys by which each is known.

use anyhow::Result;
use rusqlite::{Row, params};

use super::Store;
use super::lookups::PLAIN_NAME;
use crate::model::{Memory, edits::Hand};

#[derive(Clone, Debug, PartialEq)]
pub struct Project {
    /// The first key that the project was known by.
    pub id: String,
    pub name: String,
}

fn read(row: &Row) -> rusqlite::Result<Project> {
    Ok(Project { id: row.get(0)?, name: row.get(1)? })
}

impl Store {
    pub fn projects(&self) -> Result<Vec<Project>> {
        self.all(
            &format!("SELECT id, name FROM projects WHERE {} ORDER BY name", self.project_fence("id")),
            [],
            read,
        )
    }

    /// The projects that may have a name, whatever its case, spaces and underscores. SQLite folds only the
    /// case of ASCII, so for any other name these are all the projects with such a name of that length.
    pub fn projects_named_like(&self, name: &str) -> Result<Vec<Project>> {
        let test = if name.is_ascii() {
            format!("{PLAIN_NAME} = (SELECT {PLAIN_NAME} FROM (SELECT ? AS name))")
        } else {
            "length(trim(name)) = length(?) AND length(name) < octet_length(name)".to_owned()
        };
        let sql = format!(
            "SELECT id, name FROM projects WHERE {test} AND {} ORDER BY name, id",
            self.project_fence("id")
        );
        self.all(&sql, [name], read)
    }

    pub fn project(&self, id: &str) -> Result<Option<Project>> {
        self.one("SELECT id, name FROM projects WHERE id = ?", [id], read)
    }

    /// The projects that have this key, each with the checkout's stamp from when the key was last seen.
    pub fn projects_with_key(&self, key: &str) -> Result<Vec<(Project, Option<String>)>> {
        let sql = "SELECT id, name, stamp FROM project_keys JOIN projects ON id = project WHERE key = ?";
        self.all(sql, [key], |row| Ok((read(row)?, row.get(2)?)))
    }

    pub fn project_keys(&self, id: &str) -> Result<Vec<String>> {
        self.all("SELECT key FROM project_keys WHERE project = ? ORDER BY stamp DESC, key", [id], |row| {
            row.get(0)
        })
    }

    /// Lists the keys of one kind, such as `git:`, each after the id of its project.
    pub fn project_keys_starting(&self, start: &str) -> Result<Vec<(String, String)>> {
        let sql = "SELECT project, key FROM project_keys WHERE key >= ?1 AND key < ?1 || char(1114111)";
        self.all(sql, [start], |row| row.try_into())
    }

    pub fn add_project_key(&self, project: &Project, key: &str, stamp: Option<&str>) -> Result<()> {
        self.run("INSERT OR IGNORE INTO projects VALUES (?, ?)", [&project.id, &project.name])?;
        self.run("INSERT OR REPLACE INTO project_keys VALUES (?, ?, ?)", params![key, project.id, stamp])?;
        Ok(())
    }

    pub fn rename_project(&self, id: &str, name: &str) -> Result<()> {
        self.run("UPDATE projects SET name = ? WHERE id = ?", [name, id]).map(drop)
    }

    pub fn merge_projects(&self, from: &str, into: &str) -> Result<()> {
        for old in self.memories("project = ?", [from])? {
            let mut memory = Memory { project: Some(into.to_owned()), ..old.clone() };
            self.note_edits(&old, &memory, Hand::Person)?;
            self.put(&mut memory)?;
        }
        self.run("UPDATE OR REPLACE project_keys SET project = ? WHERE project = ?", [into, from])?;
        for table in ["checkpoints", "given", "feedback"] {
            self.run(&format!("UPDATE {table} SET project = ? WHERE project = ?"), [into, from])?;
        }
        self.move_turns(from, into)?;
        self.move_runs(from, into)?;
        self.move_grants(from, into)?;
        self.run("DELETE FROM projects WHERE id = ?", [from])?;
        Ok(())
    }
}
