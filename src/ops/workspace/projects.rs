//! Listing, renaming and merging projects.

use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use serde::Serialize;

use crate::model::Scope;
use crate::ops::{Context, Effect, Operation};
use crate::record;
use crate::store::{Filter, Project, Shelf};

#[derive(Serialize)]
pub struct ProjectRow {
    pub name: String,
    pub memories: usize,
    pub identity: String,
    pub folder: Option<PathBuf>,
}

/// Finds a project that already exists, so that a mistyped name does not make a new one.
pub fn existing(context: &Context, name: &str) -> Result<Project> {
    let reader = crate::engine::Engine::new(context.engine.paths.clone(), crate::store::Access::Read)?;
    let project = reader
        .project_named(name, &reader.place(&context.folder)?)?
        .context("the home folder is no project")?;
    let is_known = !project.id.starts_with("name:") || reader.store()?.project(&project.id)?.is_some();
    ensure!(is_known, "there is no project called {name:?}; `pmb projects` lists them");
    Ok(context.place(name)?.project.unwrap_or(project))
}

/// Selects the project's own live memories, without the global ones.
pub fn live_memories_of(project: &Project) -> Filter {
    let scope = Scope::Project(Some(project.id.clone()));
    Filter { without_global: true, shelf: Shelf::Live, ..Filter::new(&scope, &[]) }
}

/// Names the tokens that would read or write more than before if the two projects were merged.
pub fn tokens_widened(context: &Context, from: &str, into: &str) -> Result<Vec<String>> {
    let (from, into) = (existing(context, from)?, existing(context, into)?);
    context.engine.store()?.tokens_widened_by_merge(&from.id, &into.id)
}

pub enum Projects {
    List,
    Rename { project: String, name: String },
    Merge { from: String, into: String },
}

impl Operation for Projects {
    const EFFECT: Effect = Effect::Write;
    type Output = Vec<ProjectRow>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let engine = &context.engine;
        let store = context.engine.store()?;
        match self {
            Self::List => {}
            Self::Rename { project, name } => {
                let project = existing(context, &project)?;
                let name = engine.redactor()?.clean(name.trim());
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
                let from = existing(context, &from)?;
                let into = existing(context, &into)?;
                ensure!(from != into, "those are the same project");
                store.write(|| record::merge_projects(store, context.actor(), &from.id, &into.id))?;
            }
        }
        let row = |project: Project| {
            Ok(ProjectRow {
                memories: store.count(&live_memories_of(&project))?,
                name: project.name,
                identity: engine.identity(&project.id)?,
                folder: engine.folder_of(&project.id)?,
            })
        };
        store.projects()?.into_iter().map(row).collect()
    }
}
