//! The operation table. MCP's tools and the commands' `--json` both come from it.

pub mod answer;
pub mod browse;
pub mod change;
pub mod code;
pub mod console;
pub mod digest;
pub mod duplicates;
mod entries;
pub mod explain;
pub mod forget;
pub mod goals;
pub mod graph;
mod insight;
pub mod lessons;
pub mod memd;
pub mod research;
pub mod review;
pub mod search;
pub mod sessions;
pub mod sources;
pub mod table;
pub mod tidy;
pub mod view;
pub mod workspace;
pub mod write;

use std::path::PathBuf;

use anyhow::{Context as _, Result, bail, ensure};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::engine::{Engine, Place, name_key};
use crate::model::journal::Surface;
use crate::model::{Kind, Memory, Origin, Provenance, Scope};
use crate::store::{Access, EVERY_PROJECT, Grant, Pending, Project};

pub const MAX_RESULTS: usize = 1000;

#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    /// At most it notes which lessons it showed.
    Read,
    Write,
    Destructive,
}

impl Effect {
    pub fn access(self) -> Access {
        if self == Self::Read { Access::Read } else { Access::Write }
    }
}

/// An operation is its input.
pub trait Operation {
    const EFFECT: Effect;
    type Output: Serialize;

    fn run(self, context: &Context) -> Result<Self::Output>;
}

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
    /// The caller's own project, or the one that it names.
    pub fn place(&self, project: &str) -> Result<Place> {
        let here = match &self.view {
            None => self.engine.place(&self.folder)?,
            Some(view) => self.place_of(
                view.project()
                    .map(|id| {
                        Ok::<_, anyhow::Error>(
                            self.engine
                                .store()?
                                .project(id)?
                                .unwrap_or(Project { id: id.to_owned(), name: id.to_owned() }),
                        )
                    })
                    .transpose()?,
            )?,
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

    fn place_of(&self, project: Option<Project>) -> Result<Place> {
        // A remote caller gets nothing from the server's folders.
        let is_local = self.engine.store()?.grant().is_none();
        let top = project
            .as_ref()
            .filter(|_| is_local)
            .map(|project| self.engine.folder_of(&project.id))
            .transpose()?
            .flatten();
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

    /// Notes that lessons were shown, and gives each its `surface_id`. A read never fails over this.
    pub fn show(&self, lessons: &[Memory]) -> Vec<view::MemoryView> {
        let surfaces: Vec<_> = lessons
            .iter()
            .map(|lesson| Surface::new(&lesson.ulid, self.provenance.session.as_deref()))
            .collect();
        let views = lessons
            .iter()
            .zip(&surfaces)
            .map(|(lesson, surface)| view::MemoryView::new(self, lesson).with("surface_id", surface.id));
        let views = views.collect();
        if !lessons.is_empty() {
            let writes: Vec<_> = surfaces.into_iter().map(Pending::Shown).collect();
            let _ = self.engine.without_waiting().and_then(|quick| quick.write_or_spool(&writes, || Ok(())));
        }
        views
    }
}

/// A project by name or repository, never by a path. One that the token may not read is refused like one
/// that does not exist.
pub fn granted_project(engine: &Engine, grant: &Grant, name: &str) -> Result<Option<Project>> {
    let (store, name) = (engine.store()?, name.trim());
    let (last_part, projects) = (name_key(name.rsplit('/').next().unwrap_or_default()), store.projects()?);
    let keys = projects.iter().map(|project| store.project_keys(&project.id)).collect::<Result<Vec<_>>>()?;
    let is_repository = |keys: &[String]| keys.iter().any(|key| key.starts_with("git:"));
    let by_key = keys.iter().position(|keys| name.starts_with("git:") && keys.iter().any(|key| key == name));
    let by_name = (0..projects.len()).find(|n| match name.starts_with("git:") {
        true => !is_repository(&keys[*n]) && name_key(&projects[*n].name) == last_part,
        false => name_key(&projects[*n].name) == name_key(name),
    });
    if let Some(found) = by_key.or(by_name) {
        return Ok(Some(projects[found].clone()));
    }
    let is_name = name.starts_with("git:")
        || (name.starts_with(char::is_alphanumeric) && !name.contains([':', '/', '\\']));
    ensure!(
        is_name && grant.may_read(Some(EVERY_PROJECT)),
        "rule access.read: the token {} has no project {name:?}",
        grant.name
    );
    engine.project_named(name, &Place::default())
}

fn check_limit(name: &str, limit: usize) -> Result<usize> {
    ensure!((1..=MAX_RESULTS).contains(&limit), "{name} is {limit}; it goes from 1 to {MAX_RESULTS}");
    Ok(limit)
}

/// An operation that agents may call.
pub struct Tool {
    pub name: &'static str,
    pub help: &'static str,
    pub effect: Effect,
    /// The smallest that list it.
    profiles: &'static [table::Profile],
    pub schema: fn() -> Map<String, Value>,
    run: fn(&Context, Value) -> Result<Value>,
}

const fn tool<O: Operation + DeserializeOwned + JsonSchema>(
    name: &'static str,
    profiles: &'static [table::Profile],
    help: &'static str,
) -> Tool {
    Tool {
        name,
        profiles,
        help,
        effect: O::EFFECT,
        schema: || {
            let settings = SchemaSettings::default()
                .with(|settings| (settings.meta_schema, settings.inline_subschemas) = (None, true));
            let mut schema = settings
                .into_generator()
                .into_root_schema_for::<O>()
                .as_object()
                .cloned()
                .unwrap_or_default();
            schema.retain(|key, _| key != "title" && key != "description");
            schema.entry("properties").or_insert(Map::new().into());
            for property in schema
                .get_mut("properties")
                .and_then(Value::as_object_mut)
                .into_iter()
                .flat_map(Map::values_mut)
            {
                // Rust's number types mean nothing to a model, and some clients refuse them.
                property.as_object_mut().map(|property| property.shift_remove("format"));
                if property["type"][1] == "null" && !property["default"].is_null() {
                    property["type"] = property["type"][0].take();
                }
            }
            schema
        },
        run: |context, arguments| {
            let operation: O = serde_json::from_value(arguments).context("bad arguments")?;
            Ok(serde_json::to_value(operation.run(context)?)?)
        },
    }
}

impl Tool {
    /// The user's own commands always work; an agent's tools are off wherever the hooks are.
    pub fn call(&self, context: &Context, arguments: Value) -> Result<Value> {
        if let Some(reason) =
            context.engine.why_off(&context.folder).filter(|_| context.origin != Origin::User)
        {
            bail!("pmb stores and recalls nothing here, because {reason}; carry on without it");
        }
        if let Some(grant) = context.engine.store_if_open().and_then(|store| store.grant()) {
            ensure!(
                self.effect == Effect::Read || !grant.writes.is_empty(),
                "rule access.write: the token {} may only read",
                grant.name
            );
        }
        (self.run)(context, arguments)
    }
}
