//! Changing memories and projects.

use anyhow::{Context as _, Result, ensure};
use serde_json::{Value, json};

use super::forget::named;
use super::view::MemoryView;
use super::{Context, Effect, Operation};
use crate::model::{Kind, Memory, Origin, Scope, Time};
use crate::recall::freshness;
use crate::record;
use crate::store::{Filter, Project, Shelf};

#[derive(Default)]
pub struct Update {
    pub ids: Vec<String>,
    pub text: Option<String>,
    pub kind: Option<Kind>,
    pub importance: Option<f64>,
    pub pinned: Option<bool>,
    pub add_tags: Vec<String>,
    pub remove_tags: Vec<String>,
    pub expires_at: Option<Option<Time>>,
    /// `Some(None)` is global.
    pub project: Option<Option<String>>,
}

impl Update {
    fn apply(&self, context: &Context, mut memory: Memory) -> Result<Memory> {
        ensure!(memory.archived_at.is_none(), "it is archived; `pmb restore {}` brings it back", memory.ulid);
        ensure!(
            self.expires_at.flatten().is_none_or(|end| end > Time::now()),
            "that time has passed; `pmb forget` archives it now"
        );
        if let Some(project) = &self.project {
            ensure!(
                project.is_some() || context.origin == Origin::User,
                "only the user can make a memory global"
            );
            memory.project =
                project.as_ref().map(|name| existing(context, name)).transpose()?.map(|project| project.id);
        }
        if let Some(text) = self.text.as_ref().filter(|text| **text != memory.text) {
            ensure!(
                memory.keyed.is_none(),
                "a keyed fact gets a new value with `pmb fact --key`, which keeps its history"
            );
            memory.metadata.shift_remove(freshness::KEY);
            (memory.text, memory.origin, memory.unvouched) = (text.clone(), context.origin, false);
            memory = if memory.project == context.place("")?.project_id() {
                freshness::tied(memory, &context.place("")?, &[])
            } else {
                memory
            };
        }
        if let Some(kind) = self.kind.filter(|kind| *kind != memory.kind) {
            (memory.kind, memory.goal) = (kind, Memory::new(kind, "", memory.origin).goal);
            memory.origin = memory.origin.max(context.origin);
        }
        memory.importance = self
            .importance
            .or(self.pinned.map(|pinned| if pinned { 1.0 } else { memory.kind.default_importance() }))
            .unwrap_or(memory.importance);
        (memory.pinned, memory.expires_at) =
            (self.pinned.unwrap_or(memory.pinned), self.expires_at.unwrap_or(memory.expires_at));
        memory.tags.extend(self.add_tags.iter().cloned());
        memory.tags.retain(|tag| !self.remove_tags.iter().any(|unwanted| unwanted.eq_ignore_ascii_case(tag)));
        Ok(memory)
    }
}

impl Operation for Update {
    const EFFECT: Effect = Effect::Write;
    type Output = Vec<MemoryView>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let change = |old: &Memory| {
            let new = self.apply(context, old.clone())?;
            Ok(MemoryView::new(
                context,
                &record::update(&context.engine, old, |memory| *memory = new)?.memory,
            ))
        };
        context.engine.store()?.write(|| named(context, &self.ids)?.iter().map(change).collect())
    }
}

pub fn update_memory(
    context: &Context,
    ulid: String,
    content: Option<String>,
    importance: Option<f64>,
    add_tags: Vec<String>,
    remove_tags: Vec<String>,
    ttl: Option<String>,
) -> Result<Value> {
    let expires_at = ttl.map(|ttl| Time::expiry(&ttl)).transpose()?;
    Ok(json!(
        Update {
            ids: vec![ulid],
            text: content,
            importance,
            add_tags,
            remove_tags,
            expires_at,
            ..Update::default()
        }
        .run(context)?
        .pop()
    ))
}

pub fn pin(context: &Context, ulid: String) -> Result<Value> {
    Update { ids: vec![ulid.clone()], pinned: Some(true), ..Update::default() }.run(context)?;
    Ok(json!({"ulid": ulid, "pinned": true}))
}

pub fn forget(context: &Context, ulid: String) -> Result<Value> {
    super::forget::Forget(vec![ulid.clone()]).run(context)?;
    Ok(json!({"ulid": ulid, "archived": true}))
}

/// A mistyped name must not make a new project.
pub fn existing(context: &Context, name: &str) -> Result<Project> {
    let reader = crate::engine::Engine::new(context.engine.paths.clone(), crate::store::Access::Read)?;
    let project = reader
        .project_named(name, &reader.place(&context.folder)?)?
        .context("the home folder is no project")?;
    let is_known = !project.id.starts_with("name:") || reader.store()?.project(&project.id)?.is_some();
    ensure!(is_known, "there is no project called {name:?}; `pmb projects` lists them");
    Ok(context.place(name)?.project.unwrap_or(project))
}

pub enum Projects {
    List,
    Rename { project: String, name: String },
    Merge { from: String, into: String },
}

impl Operation for Projects {
    const EFFECT: Effect = Effect::Write;
    type Output = Vec<Value>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let (engine, store) = (&context.engine, context.engine.store()?);
        match self {
            Self::List => {}
            Self::Rename { project, name } => {
                let (project, name) = (existing(context, &project)?, engine.redactor()?.clean(name.trim()));
                let is_plain = name.len() <= 100
                    && name.starts_with(char::is_alphanumeric)
                    && !name.contains(|c: char| c.is_control() || "/\\:".contains(c));
                ensure!(
                    is_plain,
                    "a project's name starts with a letter or digit, and has at most 100 bytes and no / or :"
                );
                let is_taken = store
                    .projects()?
                    .iter()
                    .any(|other| other.id != project.id && other.name.eq_ignore_ascii_case(&name));
                ensure!(!is_taken, "another project is called {name:?}; `pmb projects merge` joins the two");
                store.write(|| store.rename_project(&project.id, &name))?;
            }
            Self::Merge { from, into } => {
                let (from, into) = (existing(context, &from)?, existing(context, &into)?);
                ensure!(from != into, "those are the same project");
                store.write(|| record::merge_projects(store, &from.id, &into.id))?;
            }
        }
        let row = |project: Project| {
            let own = Filter {
                without_global: true,
                shelf: Shelf::Live,
                ..Filter::new(&Scope::Project(Some(project.id.clone())), &[])
            };
            Ok(
                json!({"name": project.name, "memories": store.count(&own)?, "identity": engine.identity(&project.id)?, "folder": engine.folder_of(&project.id)?}),
            )
        };
        store.projects()?.into_iter().map(row).collect()
    }
}
