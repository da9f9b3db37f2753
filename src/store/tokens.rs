//! The team server's tokens.

use anyhow::Result;
use rusqlite::params;

use super::{Json, Store};
use crate::model::Time;

pub const EVERY_PROJECT: &str = "*";
/// Among the stored `reads`, this entry stands for [`Grant::sees_private`]. No project has such an id.
const PRIVATE: &str = "+private";

/// Lists of project ids, in which `""` is global. Everyone reads the global memories.
#[derive(Clone, serde::Serialize)]
pub struct Grant {
    pub name: String,
    pub reads: Vec<String>,
    pub writes: Vec<String>,
    /// The token is the owner's own, so nothing in its projects is withheld from it.
    pub sees_private: bool,
    pub revoked_at: Option<Time>,
}

fn lists(projects: &[String], project: Option<&str>) -> bool {
    projects.iter().any(|listed| listed == EVERY_PROJECT || listed == project.unwrap_or_default())
}

impl Grant {
    fn stored_reads(&self) -> Json<Vec<String>> {
        let mut reads = self.reads.clone();
        if self.sees_private {
            reads.push(PRIVATE.to_owned());
        }
        Json(reads)
    }

    pub fn may_read(&self, project: Option<&str>) -> bool {
        project.is_none() || lists(&self.reads, project) || self.may_write(project)
    }

    pub fn may_write(&self, project: Option<&str>) -> bool {
        lists(&self.writes, project)
    }
}

fn read(row: &rusqlite::Row) -> rusqlite::Result<Grant> {
    let mut reads = row.get::<_, Json<Vec<String>>>(1)?.0;
    let sees_private = reads.iter().any(|entry| entry == PRIVATE);
    reads.retain(|entry| entry != PRIVATE);
    let writes = row.get::<_, Json<_>>(2)?.0;
    Ok(Grant { name: row.get(0)?, reads, writes, sees_private, revoked_at: row.get(3)? })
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
        let values = params![grant.name, digest, grant.stored_reads(), Json(&grant.writes)];
        self.run("INSERT OR REPLACE INTO tokens VALUES (?, ?, ?, ?, NULL)", values).map(drop)
    }

    /// False if there is no such token.
    pub fn revoke(&self, name: &str) -> Result<bool> {
        Ok(self.run(
            "UPDATE tokens SET revoked_at = coalesce(revoked_at, ?) WHERE name = ?",
            params![Time::now(), name],
        )? > 0)
    }

    /// Names the live tokens that would read or write more than before if the two projects became one.
    pub fn tokens_widened_by_merge(&self, from: &str, into: &str) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for grant in self.grants()? {
            let rights = |project| (grant.may_read(Some(project)), grant.may_write(Some(project)));
            if grant.revoked_at.is_none() && rights(from) != rights(into) {
                names.push(grant.name);
            }
        }
        Ok(names)
    }

    /// Gives the tokens of one project the same rights in another, in its place.
    pub(super) fn move_grants(&self, from: &str, into: &str) -> Result<()> {
        for mut grant in self.grants()? {
            for projects in [&mut grant.reads, &mut grant.writes] {
                if projects.iter().any(|id| id == from) {
                    projects.retain(|id| id != from && id != into);
                    projects.push(into.to_owned());
                }
            }
            let values = params![grant.stored_reads(), Json(&grant.writes), grant.name];
            self.run("UPDATE tokens SET reads = ?, writes = ? WHERE name = ?", values)?;
        }
        Ok(())
    }
}
