//! Finds the repository of a worktree or clone that has been removed. Between two projects, pmb does not guess.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::project::{has, holders, new_project, path_key};
use super::remotes::RemoteKeys;
use super::{Engine, Place};
use crate::store::Project;
use crate::sys::files;
use crate::sys::git::Checkout;
use crate::sys::remote::Remote;

/// Many repositories have these branches.
const USUAL_BRANCHES: [&str; 9] =
    ["main", "master", "trunk", "dev", "develop", "staging", "production", "gh-pages", "HEAD"];
const MAX_NEIGHBOURS: usize = 500;

/// What is known of a session whose folder is gone.
pub struct Traces<'a> {
    pub folder: &'a Path,
    /// The address of its remote.
    pub repository: Option<&'a str>,
    pub branch: Option<&'a str>,
    /// The project that the hooks or an earlier import gave the session.
    pub filed_under: Option<String>,
}

/// A removed folder's project, and the root of its worktree if the evidence shows that too.
type Origin = (Project, Option<PathBuf>);

fn worktree_key(top: &Path) -> String {
    format!("worktree:{}", top.display())
}

fn name_of(folder: &Path) -> String {
    folder.file_name().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// The folder and those above it that are gone too, the lowest first.
fn missing(folder: &Path) -> Vec<&Path> {
    folder.ancestors().take_while(|folder| !folder.exists()).collect()
}

fn holds_worktrees(folder: &Path) -> bool {
    let name = name_of(folder);
    name.ends_with("worktrees") || name == "workspaces"
}

/// Tells whether a removed folder looks like a worktree of this clone. One sign alone could be chance.
fn has_two_signs(checkout: &Checkout, folder: &Path, branch: Option<&str>) -> bool {
    let name = name_of(checkout.main_folder());
    let own_branch = branch.filter(|branch| !USUAL_BRANCHES.contains(branch));
    let extends_name =
        |part: &Path| Some(name_of(part).strip_prefix(&name)?.strip_prefix(['-', '_', '.'])?.to_owned());
    // The folders above the clone are shared with its neighbours, and say nothing.
    let parts: Vec<&Path> = folder.ancestors().take_while(|part| !checkout.top.starts_with(part)).collect();
    let suffixes: Vec<String> = parts.iter().filter_map(|part| extends_name(part)).collect();
    let has_name = parts.iter().any(|part| name_of(part) == name);
    let is_among_worktrees = parts.iter().any(|part| holds_worktrees(part));
    let is_named_after_branch = own_branch.is_some_and(|branch| {
        let branch = branch.to_lowercase();
        suffixes
            .iter()
            .any(|suffix| *suffix == branch.replace('/', "-") || branch.ends_with(&format!("/{suffix}")))
    });
    let knows_branch = || own_branch.is_some_and(|branch| checkout.knows_branch(branch));
    is_named_after_branch
        || (is_among_worktrees && (has_name || suffixes.iter().any(|suffix| suffix == "worktrees")))
        || ((has_name || !suffixes.is_empty() || is_among_worktrees) && knows_branch())
}

impl Engine {
    /// From now on, [`Self::place`] gives these places for the folders in them.
    pub fn assume_removed(&self, places: Vec<Place>) {
        self.removed.replace(places);
    }

    /// Finds the place of a removed folder, and assumes it from now on. What was filed under the bare folder
    /// moves to the repository.
    pub fn trace_removed(&self, traces: &Traces) -> Result<Option<Place>> {
        let folder = files::resolve(traces.folder);
        if self.removed.borrow().iter().any(|place| folder.starts_with(&place.top)) {
            return Ok(None);
        }
        let Some((project, top)) = self.origin(&folder, traces)? else { return Ok(None) };
        let top = match top {
            Some(top) => top,
            None => self.likely_top(&folder, &project)?,
        };
        self.remember(|store| {
            store.add_project_key(&project, &worktree_key(&top), None)?;
            for stranded in holders(store, &path_key(&folder))? {
                let is_only_a_folder = store.project_keys(&stranded.id)? == [path_key(&folder)];
                if is_only_a_folder && store.tokens_widened_by_merge(&stranded.id, &project.id)?.is_empty() {
                    store.merge_projects(&stranded.id, &project.id)?;
                }
            }
            Ok(())
        })?;
        let place = Place { project: Some(project), top, branch: traces.branch.map(str::to_owned) };
        self.removed.borrow_mut().push(place.clone());
        Ok(Some(place))
    }

    /// Goes through the evidence, the surest first.
    fn origin(&self, folder: &Path, traces: &Traces) -> Result<Option<Origin>> {
        let (store, home) = (self.store()?, &self.paths.user_home);
        let named = match traces.repository.and_then(|address| Remote::parse(address, home)) {
            Some(remote) => Some(self.project_with_remote(&RemoteKeys::of(&remote))?),
            None => None,
        };
        if let Some(around) = Checkout::find(folder, home) {
            let project = self.place(&around.top)?.project;
            if named.is_none() || named == project {
                // Any other removed folder inside a repository was simply one of its folders.
                let listed = around.worktrees();
                let is_worktree = |top: &&Path| {
                    let beside = top.parent().filter(|parent| *parent != around.top).map(name_of);
                    listed.iter().any(|known| known == top)
                        || beside.is_some_and(|name| name.trim_start_matches('.') == "worktrees")
                };
                let top = missing(folder).into_iter().find(is_worktree);
                return Ok(project.zip(top).map(|(project, top)| (project, Some(top.to_owned()))));
            }
        }
        if let Some(project) = named {
            return Ok(Some((project, None)));
        }
        let clones = self.clones_near(folder)?;
        let mut listed = Vec::new();
        for clone in &clones {
            if let Some(top) = clone.worktrees().into_iter().find(|top| missing(folder).contains(&&**top)) {
                listed.extend(self.place(&clone.top)?.project.map(|project| (project, Some(top))));
            }
        }
        let mut filed = Vec::new();
        if let Some(id) = &traces.filed_under {
            filed.extend(store.project(id)?.map(|project| (project, None)));
        }
        let mut seen_there = Vec::new();
        for top in missing(folder) {
            for key in [path_key(top), worktree_key(top)] {
                seen_there
                    .extend(holders(store, &key)?.into_iter().map(|project| (project, Some(top.to_owned()))));
            }
        }
        for found in [listed, filed, seen_there] {
            let found = self.of_repositories(found)?;
            if !found.is_empty() {
                return Ok(if_one_project(found));
            }
        }
        let mut alike = Vec::new();
        for clone in clones.iter().filter(|clone| has_two_signs(clone, folder, traces.branch)) {
            alike.extend(self.place(&clone.top)?.project.map(|project| (project, None)));
        }
        Ok(if_one_project(alike))
    }

    fn of_repositories(&self, found: Vec<Origin>) -> Result<Vec<Origin>> {
        let mut kept = Vec::new();
        for origin in found {
            let keys = self.store()?.project_keys(&origin.0.id)?;
            if has(&keys, "git:") || has(&keys, "clone:") {
                kept.push(origin);
            }
        }
        Ok(kept)
    }

    fn project_with_remote(&self, remote: &RemoteKeys) -> Result<Project> {
        if let Some(known) = remote.holders(self.store()?)?.pop() {
            return Ok(known);
        }
        let project = new_project(remote.best());
        self.remember(|store| remote.add_to(store, &project, Some("")))?;
        Ok(project)
    }

    /// The clones that the store knows, and those beside the removed folder.
    fn clones_near(&self, folder: &Path) -> Result<Vec<Checkout>> {
        let mut tops = BTreeSet::new();
        for (_, key) in self.store()?.project_keys_starting("path:")? {
            tops.extend(key.strip_prefix("path:").map(PathBuf::from));
        }
        let existing = folder.ancestors().skip(missing(folder).len());
        for parent in existing.take(2).filter(|parent| parent.parent().is_some()) {
            let entries = std::fs::read_dir(parent).into_iter().flatten().flatten();
            tops.extend(entries.take(MAX_NEIGHBOURS).map(|entry| entry.path()));
        }
        tops.retain(|top| *top != self.paths.user_home && !self.config.excludes(&self.paths, top));
        Ok(tops.iter().filter_map(|top| Checkout::at(top)).collect())
    }

    /// A session may have run in a subfolder, which then exists in the project's other clones as well.
    fn likely_top(&self, folder: &Path, project: &Project) -> Result<PathBuf> {
        let clone = self.folder_of(&project.id)?;
        let fits = |top: &Path| match (&clone, folder.strip_prefix(top)) {
            (Some(clone), Ok(inside)) => clone.join(inside).is_dir(),
            _ => top == folder || top.iter().any(|part| part == ".codex"),
        };
        let tops = missing(folder);
        let named = tops.iter().find(|top| name_of(top) == project.name.to_lowercase() && fits(top));
        let highest = tops.iter().rfind(|top| clone.is_some() && fits(top));
        Ok(named.or(highest).unwrap_or(&folder).to_path_buf())
    }
}

fn if_one_project(found: Vec<Origin>) -> Option<Origin> {
    let is_one = found.windows(2).all(|pair| pair[0].0.id == pair[1].0.id);
    found.into_iter().next().filter(|_| is_one)
}
