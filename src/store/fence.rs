//! The fence that a token of the team server puts around a connection.

use std::collections::HashSet;

use anyhow::Result;

use super::repositories::IS_REPOSITORY_NOTE;
use super::{EVERY_PROJECT, Grant, Store};
use crate::model::memory::{AUTOWRITE, MemoryId};
use crate::model::privacy::{PERSONAL_TAGS, SERVER};
use crate::model::{Refusal, Scope};

/// The condition of a connection that has no fence.
pub(super) const OPEN: &str = "1";

pub(super) fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

/// `Memory::is_personal` as a condition on `row`. It may be null in place of false.
fn is_personal(row: &str) -> String {
    let tagged = PERSONAL_TAGS.map(|tag| format!(r#"{row}.tags LIKE '%"{tag}"%'"#)).join(" OR ");
    format!(
        "({row}.key GLOB 'user.*' OR {tagged} \
         OR instr({row}.metadata, 'preferences') AND {row}.metadata ->> 'category' = 'preferences')"
    )
}

/// `Memory::is_withheld` and `Memory::token` as a condition on `memories`. The details and the earlier texts
/// of a personal note are withheld with it.
fn is_withheld_from(token: &str) -> String {
    let is_own = format!(
        "memories.source IS '{SERVER}' AND memories.author IS {} AND memories.origin <> 'user'",
        quoted(token)
    );
    let quotes_sessions = format!(
        "memories.source IS '{AUTOWRITE}' OR {} OR memories.source IS NOT '{SERVER}' \
         AND memories.kind IN ('session', 'fix', 'message', 'evidence')",
        super::query::is_hindsight()
    );
    let belongs_to_personal = format!(
        "coalesce(memories.parent, memories.superseded_by) IS NOT NULL AND EXISTS (SELECT 1 FROM memories AS main \
         WHERE main.ulid IN (memories.parent, memories.superseded_by) AND {})",
        is_personal("main")
    );
    let is_personal = is_personal("memories");
    format!(
        "(NOT ({is_own}) AND (memories.draft OR {quotes_sessions} OR {is_personal} OR {belongs_to_personal} \
         OR {IS_REPOSITORY_NOTE}) IS TRUE)"
    )
}

impl Store {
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

    /// The name of this connection's token, unless there is none or it is the owner's own.
    pub(super) fn outsider(&self) -> Option<String> {
        self.grant.borrow().as_ref().filter(|grant| !grant.sees_private).map(|grant| grant.name.clone())
    }

    /// The fence as an SQL condition on a column of project ids.
    pub(super) fn project_fence(&self, column: &str) -> String {
        match self.grant.borrow().as_ref().filter(|grant| !grant.may_read(Some(EVERY_PROJECT))) {
            Some(grant) => {
                let ids = grant.reads.iter().chain(&grant.writes).map(|id| format!(", {}", quoted(id)));
                format!("+{column} IN (''{})", ids.collect::<String>())
            }
            None => OPEN.to_owned(),
        }
    }

    /// The fence as an SQL condition on the table `memories`.
    pub(super) fn fence(&self) -> String {
        let projects = self.project_fence("memories.project");
        match self.outsider() {
            Some(token) => format!("{projects} AND NOT {}", is_withheld_from(&token)),
            None => projects,
        }
    }

    /// The memories of a scope that the indexes hold and this connection must not learn of.
    pub fn withheld(&self, scope: &Scope) -> Result<HashSet<MemoryId>> {
        let Some(token) = self.outsider() else { return Ok(HashSet::new()) };
        let in_scope = match scope {
            Scope::All => self.project_fence("project"),
            Scope::Project(id) => format!("project IN ({}, '')", quoted(id.as_deref().unwrap_or_default())),
        };
        let sql = format!(
            "SELECT id FROM memories WHERE archived_at IS NULL AND {in_scope} AND {}",
            is_withheld_from(&token)
        );
        Ok(self.all(&sql, [], |row| row.get(0))?.into_iter().collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Paths;
    use crate::model::{Keyed, Kind, Memory, Origin};
    use crate::store::Access;

    fn any_memory(random: &mut fastrand::Rng) -> Memory {
        let kind = Kind::ALL[random.usize(..Kind::ALL.len())];
        let mut memory = Memory::new(kind, "Text", if random.bool() { Origin::User } else { Origin::Agent });
        memory.draft = random.u8(..8) == 0;
        let mut pick =
            |choices: &[&str]| choices.get(random.usize(..2 * choices.len())).map(|text| (*text).to_owned());
        memory.tags.extend(pick(&["private", "Preference", "private-api", "ops"]));
        memory.keyed = pick(&["User", "users", "db"]).map(|subject| Keyed {
            subject,
            attribute: "city".to_owned(),
            value: "Oslo".to_owned(),
        });
        if let Some(name) = pick(&["category", "topic"]) {
            memory.metadata.insert(name, "preferences".into());
        }
        memory.provenance.source = pick(&[
            SERVER,
            SERVER,
            AUTOWRITE,
            "cli",
            crate::model::memory::PAST_SESSION,
            crate::model::repository::SOURCE,
        ]);
        memory.unvouched = pick(&["imported"]).is_some();
        memory.provenance.author = pick(&["ann", "bob"]);
        memory
    }

    #[test]
    fn the_fence_withholds_what_the_model_says() {
        let folder = tempfile::tempdir().unwrap();
        let store =
            Store::open(&Paths::under(folder.path()), Access::Write, std::time::Duration::ZERO).unwrap();
        let name = "ann".to_owned();
        store.fence_in(Some(Grant {
            name,
            reads: vec![],
            writes: vec![],
            sees_private: false,
            revoked_at: None,
        }));
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..1000 {
            let mut memory = any_memory(&mut random);
            store.put(&mut memory).unwrap();
            let is_visible = !memory.is_withheld() || memory.token() == Some("ann");
            assert_eq!(store.memory(memory.id).unwrap().is_some(), is_visible, "{memory:?}");
        }
    }
}
