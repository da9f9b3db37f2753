//! Finds the project that a folder or a name belongs to.
//!
//! A project is known by keys: `clone:` (one clone on this disk), `git:` (its remote), `root:` (its
//! first commit), `path:` (its folder), `name:` (nothing but a name that someone gave), `peer:` (what a
//! device calls it in sync) and `worktree:` (a folder of it that has been removed).

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::Engine;
use super::remotes::{RemoteKeys, holders_of_any_spelling};
use crate::model::Scope;
use crate::store::{Access, Project, Store};
use crate::sys::files;
use crate::sys::git::{Checkout, Identity};
use crate::text::redact::Redactor;

/// The kinds of key that can name a project in an export, best first.
const PORTABLE_KEYS: [&str; 4] = ["git:", "root:", "path:", "name:"];
pub const PEER_KEY: &str = "peer:";
/// A local clone is followed back to its source through at most this many clones.
const MAX_CLONE_HOPS: usize = 4;

/// Where a request comes from: its project, that project's root folder, and the git branch.
#[derive(Clone, Default)]
pub struct Place {
    /// The project is `None` in the user's home folder, whose memories are global.
    pub project: Option<Project>,
    pub top: PathBuf,
    pub branch: Option<String>,
}

impl Place {
    pub fn project_id(&self) -> Option<String> {
        self.project.as_ref().map(|project| project.id.clone())
    }

    pub fn project_name(&self) -> &str {
        self.project.as_ref().map_or("(global)", |project| &project.name)
    }

    /// A file's path from the project's root, with slashes, or `None` for a file outside the project.
    pub fn inside(&self, file: &Path) -> Option<String> {
        files::resolve(file).strip_prefix(&self.top).ok().map(files::slashed)
    }

    pub fn scope(&self) -> Scope {
        Scope::Project(self.project_id())
    }
}

pub(super) fn path_key(folder: &Path) -> String {
    format!("path:{}", folder.display())
}

/// The user's own patterns are not applied to a key, because a new one would part a project from its memories.
pub(super) fn without_secrets(key: &str) -> String {
    Redactor::default().clean_id(key)
}

/// The key of a project that is known only by its name. Case, spaces and underscores do not matter.
pub fn name_key(name: &str) -> String {
    format!("name:{}", name.trim().to_lowercase().replace([' ', '_'], "-"))
}

/// Makes a project that is not stored yet, named after the last part of its key.
pub(super) fn new_project(key: &str) -> Project {
    let value = key.split_once(':').map_or(key, |(_, value)| value);
    let name = value.rsplit(['/', '\\']).find(|part| !part.is_empty()).unwrap_or(value);
    Project { id: key.to_owned(), name: Redactor::default().clean(name) }
}

pub(super) fn holders(store: &Store, key: &str) -> Result<Vec<Project>> {
    Ok(store.projects_with_key(key)?.into_iter().map(|(project, _)| project).collect())
}

/// Finds the first project that has `key` and whose keys pass `test`.
fn holder_if(store: &Store, key: &str, test: impl Fn(&[String]) -> bool) -> Result<Option<Project>> {
    for project in holders(store, key)? {
        if test(&store.project_keys(&project.id)?) {
            return Ok(Some(project));
        }
    }
    Ok(None)
}

pub(super) fn has(keys: &[String], prefix: &str) -> bool {
    keys.iter().any(|key| key.starts_with(prefix))
}

impl Engine {
    /// Finds a folder's project. A new project is stored, unless the engine only reads.
    pub fn place(&self, folder: &Path) -> Result<Place> {
        // A hook asks several times for the same folder, and ends before the answer can change.
        if !self.deadline.is_set() {
            return self.find_place(folder);
        }
        if let Some((known, place)) = self.hooks_place.get()
            && known == folder
        {
            return Ok(place.clone());
        }
        let place = self.find_place(folder)?;
        self.hooks_place.get_or_init(|| (folder.to_owned(), place.clone()));
        Ok(place)
    }

    fn find_place(&self, folder: &Path) -> Result<Place> {
        let folder = files::resolve(folder);
        if let Some(removed) = self.removed.borrow().iter().find(|place| folder.starts_with(&place.top)) {
            return Ok(removed.clone());
        }
        if let Some(checkout) = Checkout::find(&folder, &self.paths.user_home) {
            let project = Some(self.project_of(&checkout, MAX_CLONE_HOPS)?);
            return Ok(Place { project, branch: checkout.branch(), top: checkout.top });
        }
        let project = if folder == self.paths.user_home {
            None
        } else {
            Some(self.project_by_key(&path_key(&folder))?)
        };
        Ok(Place { project, top: folder, branch: None })
    }

    fn project_by_key(&self, key: &str) -> Result<Project> {
        if let Some(known) = holders_of_any_spelling(self.store()?, key)?.pop() {
            return Ok(known);
        }
        let project = new_project(key);
        self.remember(|store| store.add_project_key(&project, key, None))?;
        Ok(project)
    }

    /// Stores what was learnt about a project. A read stores nothing, and a hook that cannot write tries
    /// again next time.
    pub(super) fn remember(&self, change: impl FnOnce(&Store) -> Result<()>) -> Result<()> {
        let store = self.store()?;
        match self.access {
            Access::Read => Ok(()),
            Access::Hook => store.write(|| change(store)).or(Ok(())),
            Access::Write => store.write(|| change(store)),
        }
    }

    fn project_of(&self, checkout: &Checkout, hops: usize) -> Result<Project> {
        let store = self.store()?;
        let clone_key = format!("clone:{}", checkout.fingerprint());
        let stamp = checkout.stamp();
        let known = match store.projects_with_key(&clone_key)?.pop() {
            Some((project, seen)) if seen.as_ref() == Some(&stamp) => return Ok(project),
            known => known.map(|(project, _)| project),
        };
        let Identity { remote, cloned_from, root_commit } = checkout.identity(&self.paths.user_home);
        let mut remote = remote.as_ref().map(RemoteKeys::of);
        let root = root_commit.map(|commit| format!("root:{commit}"));
        let folder = path_key(checkout.main_folder());
        let name = new_project(remote.as_ref().map_or(&*folder, RemoteKeys::best)).name;

        let source = match cloned_from {
            Some(source) if hops > 0 => Checkout::find(&source, &self.paths.user_home),
            _ => None,
        };
        let upstream = match (&remote, source) {
            (Some(remote), _) => remote.holders(store)?.pop(),
            (None, Some(source)) => Some(self.project_of(&source, hops - 1)?),
            (None, None) => None,
        };
        let twins = match (&remote, &known) {
            (Some(remote), Some(known)) if self.access != Access::Read => remote.twins(store, known)?,
            _ => None,
        };
        let (project, absorbed) = match (known, upstream) {
            _ if let Some((kept, merged)) = twins => (kept, Some(merged)),
            // A clone without a remote has been given the remote of another project, so the two projects
            // merge.
            (Some(known), Some(upstream))
                if known != upstream && !has(&store.project_keys(&known.id)?, "git:") =>
            {
                if store.tokens_widened_by_merge(&known.id, &upstream.id)?.is_empty() {
                    (upstream, Some(known))
                } else {
                    // Nobody could be told here that a token gains notes, so `pmb projects merge` must do it.
                    remote = None;
                    (known, None)
                }
            }
            (Some(project), _) | (None, Some(project)) => (project, None),
            (None, None) => {
                let id = remote.as_ref().map_or(&*clone_key, RemoteKeys::best).to_owned();
                let kin = kin(store, remote.is_some(), root.as_deref(), &folder, &name)?;
                (kin.unwrap_or(Project { id, name }), None)
            }
        };
        self.remember(|store| {
            if let Some(absorbed) = &absorbed {
                // Without stamps, the merged project's remotes cannot become the other's identity.
                for key in store.project_keys(&absorbed.id)? {
                    if key.starts_with("git:") {
                        store.add_project_key(absorbed, &key, None)?;
                    }
                }
                store.merge_projects(&absorbed.id, &project.id)?;
            }
            if let Some(remote) = &remote {
                remote.add_to(store, &project, Some(&stamp))?;
            }
            for key in [root, Some(folder)].into_iter().flatten() {
                store.add_project_key(&project, &key, Some(&stamp))?;
            }
            store.add_project_key(&project, &clone_key, Some(&stamp))
        })?;
        Ok(project)
    }

    /// Finds a project by a folder, an exported identity or a name. If several share the name, the project of
    /// `here` wins.
    pub fn project_named(&self, name: &str, here: &Place) -> Result<Option<Project>> {
        let name = name.trim();
        if name.starts_with(['/', '~', '.']) || Path::new(name).is_absolute() {
            return Ok(self.place(&self.paths.expand(name))?.project);
        }
        if let Some(folder) = name.strip_prefix("path:") {
            return Ok(self.place(Path::new(folder))?.project);
        }
        let name = &without_secrets(name);
        if PORTABLE_KEYS.iter().any(|prefix| name.starts_with(prefix)) {
            return self.project_by_key(name).map(Some);
        }
        let is_called = |other: &str| name_key(other) == name_key(name);
        let folder_name = here.top.file_name().unwrap_or_default().to_string_lossy();
        if is_called(here.project_name()) || (here.project.is_some() && is_called(&folder_name)) {
            return Ok(here.project.clone());
        }
        let mut called = self.store()?.projects_named_like(name)?;
        called.retain(|project| is_called(&project.name));
        match called.len() {
            0 if name.contains('/') && Path::new(name).is_dir() => Ok(self.place(Path::new(name))?.project),
            0 => self.project_by_key(&name_key(name)).map(Some),
            1 => Ok(called.pop()),
            _ => {
                let identities = called.iter().map(|project| self.identity(&project.id));
                let identities = identities.collect::<Result<Vec<_>>>()?.join(", ");
                bail!("several projects are called {name:?}; give its folder, or one of: {identities}")
            }
        }
    }

    /// Finds a folder of the project that still exists.
    pub fn folder_of(&self, project: &str) -> Result<Option<PathBuf>> {
        let keys = self.store()?.project_keys(project)?;
        Ok(keys
            .iter()
            .filter_map(|key| key.strip_prefix("path:"))
            .map(PathBuf::from)
            .find(|folder| folder.is_dir()))
    }

    /// The key by which another machine can find the project.
    pub fn identity(&self, project: &str) -> Result<String> {
        let keys = self.store()?.project_keys(project)?;
        let best = PORTABLE_KEYS.iter().find_map(|prefix| keys.iter().find(|key| key.starts_with(prefix)));
        Ok(best.map_or(project, String::as_str).to_owned())
    }
}

/// Finds the existing project, if any, of a clone that is not known by itself or by its remote.
fn kin(
    store: &Store,
    has_remote: bool,
    root: Option<&str>,
    folder: &str,
    name: &str,
) -> Result<Option<Project>> {
    // A template and its copies share a first commit, so that commit decides only if nothing else tells them
    // apart.
    let lives_elsewhere = |keys: &[String]| {
        let mut folders =
            keys.iter().filter(|key| *key != folder).filter_map(|key| key.strip_prefix("path:"));
        folders.any(|other| Path::new(other).join(".git").exists())
    };
    let same_history = |keys: &[String]| match (has_remote, has(keys, "git:")) {
        (true, true) => false,
        (false, false) => !lives_elsewhere(keys),
        _ => true,
    };
    let was_no_repository = |keys: &[String]| !has(keys, "git:") && !has(keys, "root:");
    let by_root = match root {
        Some(root) => holder_if(store, root, same_history)?,
        None => None,
    };
    let by_folder = holder_if(store, folder, was_no_repository)?;
    let is_only_a_name = |keys: &[String]| keys.iter().filter(|key| !key.starts_with(PEER_KEY)).count() == 1;
    Ok(by_root.or(by_folder).or(holder_if(store, &name_key(name), is_only_a_name)?))
}
