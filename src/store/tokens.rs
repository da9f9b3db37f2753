//! The team server's tokens, and the fence that one of them puts around a connection.

use anyhow::Result;
use rusqlite::params;

use super::{Json, Store};
use crate::model::{Refusal, Time};

pub const EVERY_PROJECT: &str = "*";

/// Lists of project ids, in which `""` is global. Everyone reads the global memories.
#[derive(Clone, serde::Serialize)]
pub struct Grant {
    pub name: String,
    pub reads: Vec<String>,
    pub writes: Vec<String>,
    pub revoked_at: Option<Time>,
}

fn lists(projects: &[String], project: Option<&str>) -> bool {
    projects.iter().any(|listed| listed == EVERY_PROJECT || listed == project.unwrap_or_default())
}

impl Grant {
    pub fn may_read(&self, project: Option<&str>) -> bool {
        project.is_none() || lists(&self.reads, project) || self.may_write(project)
    }

    pub fn may_write(&self, project: Option<&str>) -> bool {
        lists(&self.writes, project)
    }
}

fn read(row: &rusqlite::Row) -> rusqlite::Result<Grant> {
    let (reads, writes) = (row.get::<_, Json<_>>(1)?.0, row.get::<_, Json<_>>(2)?.0);
    Ok(Grant { name: row.get(0)?, reads, writes, revoked_at: row.get(3)? })
}

impl Store {
    pub fn grants(&self) -> Result<Vec<Grant>> {
        self.all("SELECT name, reads, writes, revoked_at FROM tokens", [], read)
    }

    pub fn live_grant(&self, digest: &str) -> Result<Option<Grant>> {
        self.one(
            "SELECT name, reads, writes, revoked_at FROM tokens WHERE digest = ? AND revoked_at IS NULL",
            [digest],
            read,
        )
    }

    pub fn put_grant(&self, grant: &Grant, digest: &str) -> Result<()> {
        let values = params![grant.name, digest, Json(&grant.reads), Json(&grant.writes)];
        self.run("INSERT OR REPLACE INTO tokens VALUES (?, ?, ?, ?, NULL)", values).map(drop)
    }

    /// False if there is no such token.
    pub fn revoke(&self, name: &str) -> Result<bool> {
        Ok(self.run(
            "UPDATE tokens SET revoked_at = coalesce(revoked_at, ?) WHERE name = ?",
            params![Time::now(), name],
        )? > 0)
    }

    /// From now on, memories and projects outside the grant do not exist for this connection.
    pub fn fence_in(&self, grant: Option<Grant>) {
        self.grant.replace(grant);
    }

    pub fn grant(&self) -> Option<Grant> {
        self.grant.borrow().clone()
    }

    pub fn may_read(&self, project: Option<&str>) -> bool {
        self.grant.borrow().as_ref().is_none_or(|grant| grant.may_read(project))
    }

    pub fn check_may_write(&self, project: Option<&str>) -> Result<()> {
        let Some(grant) = self.grant().filter(|grant| !grant.may_write(project)) else { return Ok(()) };
        let place = if project.is_some() { "this project" } else { "the global memories; name a project" };
        let message = format!("rule access.write: the token {} may not write to {place}", grant.name);
        Err(Refusal::Forbidden(message).into())
    }

    /// The fence as an SQL condition on a column of project ids.
    pub(super) fn fence(&self, column: &str) -> String {
        match self.grant.borrow().as_ref().filter(|grant| !grant.may_read(Some(EVERY_PROJECT))) {
            Some(grant) => {
                let quoted = grant
                    .reads
                    .iter()
                    .chain(&grant.writes)
                    .map(|id| format!(", '{}'", id.replace('\'', "''")));
                format!("+{column} IN (''{})", quoted.collect::<String>())
            }
            None => "1".to_owned(),
        }
    }
}
