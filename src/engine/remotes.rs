//! Finds a project by its git remote, however the address is spelled.

use anyhow::Result;

use super::project::{PEER_KEY, has, holders, without_secrets};
use crate::store::{Project, Store};
use crate::sys::remote::{Remote, common_form};

const GIT_KEY: &str = "git:";

/// The form of a project's key in which the spellings of one remote are equal. Other keys stay as they are.
pub fn common_key(key: &str) -> String {
    match key.strip_prefix(GIT_KEY) {
        Some(address) => format!("{GIT_KEY}{}", common_form(address)),
        None => key.to_owned(),
    }
}

/// The projects that have any spelling of a key. Those with this very spelling come last.
pub(super) fn holders_of_any_spelling(store: &Store, key: &str) -> Result<Vec<Project>> {
    let mut found = Vec::new();
    if key.starts_with(GIT_KEY) {
        let wanted = common_key(key);
        for (id, other) in store.project_keys_starting(GIT_KEY)? {
            if other != key && common_key(&other) == wanted {
                found.extend(store.project(&id)?);
            }
        }
    }
    found.extend(holders(store, key)?);
    Ok(found)
}

/// The keys of one remote. A project gets them all, because other devices may know only the written one.
pub(super) struct RemoteKeys {
    written: String,
    common: Vec<String>,
}

impl RemoteKeys {
    pub fn of(remote: &Remote) -> Self {
        let key = |address: &String| without_secrets(&format!("{GIT_KEY}{address}"));
        let mut common: Vec<String> = remote.common.iter().map(key).collect();
        common.dedup();
        Self { written: key(&remote.written), common }
    }

    /// The key that names a new project.
    pub fn best(&self) -> &str {
        self.common.first().unwrap_or(&self.written)
    }

    /// The projects that have this remote. The last one fits best.
    pub fn holders(&self, store: &Store) -> Result<Vec<Project>> {
        let mut found = Vec::new();
        for key in self.common.iter().rev() {
            found.extend(holders_of_any_spelling(store, key)?);
        }
        found.extend(holders(store, &self.written)?);
        Ok(found)
    }

    /// Gives a project the keys that it lacks. Its key with the newest stamp is its identity, which another
    /// spelling of the same remote leaves as it is.
    pub fn add_to(&self, store: &Store, project: &Project, stamp: Option<&str>) -> Result<()> {
        let written = store.projects_with_key(&self.written)?;
        if written.iter().any(|(holder, seen)| holder == project && seen.is_some()) && stamp.is_some() {
            store.add_project_key(project, &self.written, stamp)?;
        } else if !self.holders(store)?.contains(project) {
            store.add_project_key(project, self.best(), stamp)?;
        }
        // A key that another project holds stays that project's.
        for key in self.common.iter().chain([&self.written]) {
            if holders(store, key)?.is_empty() {
                store.add_project_key(project, key, None)?;
            }
        }
        Ok(())
    }

    /// Finds a project that is apart from `known` only because the two spell this remote differently.
    /// Returns the one to keep and the one to merge into it. A project that sync knows is never merged
    /// away, because the settings of a remote name it.
    pub fn twins(&self, store: &Store, known: &Project) -> Result<Option<(Project, Project)>> {
        let own_keys = store.project_keys(&known.id)?;
        if !own_keys.iter().filter(|key| key.starts_with(GIT_KEY)).eq([&self.written]) {
            return Ok(None);
        }
        for other in self.holders(store)? {
            let keys = store.project_keys(&other.id)?;
            // Two holders of one spelling began as different repositories, of which one was pointed at the other.
            if keys.contains(&self.written) {
                continue;
            }
            let (kept, merged) = match (has(&own_keys, PEER_KEY), has(&keys, PEER_KEY)) {
                (true, true) => continue,
                (false, true) => (other, known.clone()),
                (_, false) => (known.clone(), other),
            };
            if store.tokens_widened_by_merge(&merged.id, &kept.id)?.is_empty() {
                return Ok(Some((kept, merged)));
            }
        }
        Ok(None)
    }
}
