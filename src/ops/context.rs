//! Who calls an operation, and which project that means.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};

use crate::engine::{Engine, Place, common_key, name_key};

use crate::model::{Kind, Memory, Origin, Provenance, Scope};
use crate::store::{EVERY_PROJECT, Grant, Project};

/// Who calls, and from where.
pub struct Context {
    pub engine: Engine,
    pub folder: PathBuf,
    pub origin: Origin,
    pub provenance: Provenance,
    /// The project that the caller looks at, or all of them, whatever its folder.
    pub view: Option<Scope>,
}

impl Context {
    /// The caller, for a change to a memory that it has named.
    pub fn actor(&self) -> crate::record::Actor {
        crate::record::Actor::Naming(self.origin)
    }

    /// The user's own calls always work, but an agent's are refused wherever the hooks are off.
    pub fn ensure_on(&self) -> Result<()> {
        if self.origin != Origin::User
            && let Some(reason) = self.engine.why_off(&self.folder)
        {
            bail!("pmb stores and recalls nothing here, because {reason}; carry on without it");
        }
        Ok(())
    }

    /// The caller's own project, or the one that it names.
    pub fn place(&self, project: &str) -> Result<Place> {
        let here = match &self.view {
            None => self.engine.place(&self.folder)?,
            Some(view) => self.place_with_id(view.project())?,
        };
        if project.trim().is_empty() {
            return Ok(here);
        }
        ensure!(project.len() <= 4096, "the project's name is over the limit of 4096 bytes");
        let name = self.engine.redactor()?.clean(project);
        let project = match self.engine.store()?.grant() {
            Some(grant) => granted_project(&self.engine, &grant, &name)?,
            None => self.engine.project_named(&name, &here)?,
        };
        if project == here.project {
            return Ok(here);
        }
        self.place_of(project)
    }

    /// The place of the project that has this id, or that of the global memories.
    pub fn place_with_id(&self, id: Option<&str>) -> Result<Place> {
        let Some(id) = id else { return self.place_of(None) };
        let unknown = Project { id: id.to_owned(), name: id.to_owned() };
        self.place_of(Some(self.engine.store()?.project(id)?.unwrap_or(unknown)))
    }

    fn place_of(&self, project: Option<Project>) -> Result<Place> {
        // A remote caller gets nothing from the server's folders.
        let is_local = self.engine.store()?.grant().is_none();
        let top = match &project {
            Some(project) if is_local => self.engine.folder_of(&project.id)?,
            _ => None,
        };
        Ok(Place { project, top: top.unwrap_or_default(), branch: None })
    }

    /// As [`Self::place`], for a write.
    pub fn own_place(&self, project: &str) -> Result<Place> {
        let place = self.place(project)?;
        let is_allowed =
            place.project.is_some() || self.origin == Origin::User || self.place("")?.project.is_none();
        ensure!(is_allowed, "only the user can make a memory global, with `pmb learn --global`");
        Ok(place)
    }

    /// Carries a change that the caller made to these memories into MEMD.md, if they are its entries.
    /// Returns the files that agree with the store again.
    pub fn tell_memd(&self, change: crate::memd::Change, memories: &[Memory]) -> Vec<PathBuf> {
        crate::memd::follow(&self.engine, &self.folder, change, memories)
    }

    pub fn scope(&self, all_projects: bool) -> Result<Scope> {
        if all_projects || self.view == Some(Scope::All) {
            Ok(Scope::All)
        } else {
            Ok(self.place("")?.scope())
        }
    }

    pub fn new_memory(&self, kind: Kind, text: impl Into<String>, place: &Place) -> Memory {
        self.placed(Memory::new(kind, text, self.origin), place)
    }

    pub fn placed(&self, memory: Memory, place: &Place) -> Memory {
        let provenance = Provenance { branch: place.branch.clone(), ..self.provenance.clone() };
        crate::recall::freshness::tied(
            Memory { project: place.project_id(), provenance, ..memory },
            place,
            &[],
        )
    }
}

/// A project by name or repository, never by a path. One that the token may not read is refused like one
/// that does not exist.
pub fn granted_project(engine: &Engine, grant: &Grant, name: &str) -> Result<Option<Project>> {
    let store = engine.store()?;
    let name = name.trim();
    let last_part = name_key(name.rsplit('/').next().unwrap_or_default());
    let projects = store.projects()?;
    let keys = projects.iter().map(|project| store.project_keys(&project.id)).collect::<Result<Vec<_>>>()?;
    let is_repository = |keys: &[String]| keys.iter().any(|key| key.starts_with("git:"));
    let by_key = keys.iter().position(|keys| name.starts_with("git:") && keys.iter().any(|key| key == name));
    let is_respelled = |key: &String| name.starts_with("git:") && common_key(key) == common_key(name);
    let by_key = by_key.or_else(|| keys.iter().position(|keys| keys.iter().any(is_respelled)));
    let by_name = (0..projects.len()).find(|n| match name.starts_with("git:") {
        true => !is_repository(&keys[*n]) && name_key(&projects[*n].name) == last_part,
        false => name_key(&projects[*n].name) == name_key(name),
    });
    // A client still sends its folder's name after the project has been renamed or merged.
    let was_called = |key: &String| {
        let is_named = ["path:", "name:", "git:"].iter().any(|prefix| key.starts_with(prefix));
        is_named && key.rsplit(['/', '\\', ':']).next().is_some_and(|last| name_key(last) == name_key(name))
    };
    let by_former_name = || keys.iter().position(|keys| keys.iter().any(was_called));
    if let Some(found) = by_key.or(by_name).or_else(by_former_name) {
        return Ok(Some(projects[found].clone()));
    }
    let is_name = name.starts_with("git:")
        || (name.starts_with(char::is_alphanumeric) && !name.contains([':', '/', '\\']));
    ensure!(
        is_name && grant.may_read(Some(EVERY_PROJECT)),
        crate::model::Refusal::Forbidden(format!(
            "rule access.read: the token {} has no project {name:?}",
            grant.name
        ))
    );
    engine.project_named(name, &Place::default())
}
