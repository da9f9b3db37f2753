//! `workspace`.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::Subcommand;
use serde::Serialize;
use serde_json::json;

use super::{App, print};
use crate::config::{Paths, Places, own_files};
use crate::sys::in_use;
use crate::sys::names::{SEEN, SPOOL, STORE};
use crate::sys::{deadline::Deadline, files, lock};

#[derive(Subcommand)]
pub enum Workspace {
    /// List the workspaces (the default)
    List,
    /// Print the name of the one in use
    Current,
    /// Use this one wherever no other is named, in hooks too
    Use { name: String },
    /// Put a workspace aside, with all that it holds
    Archive { name: String },
    /// Bring an archived workspace back
    Restore { name: String },
}

fn names(folder: &Path) -> Vec<String> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries
        .filter(|entry| entry.path().join(STORE).exists())
        .map(|entry| entry.file_name().to_string_lossy().into_owned())
        .collect();
    names.sort();
    names
}

/// The paths of a workspace, or without a name those of the one that hooks use.
fn paths_of(app: &App, name: Option<&str>) -> Result<Paths> {
    let fallback_home = Some(app.paths.home.clone());
    Paths::new(&Places { workspace: name.map(str::to_owned), fallback_home, ..Places::default() })
}

/// A workspace's folder when in use, and when archived.
fn folders(app: &App, name: &str) -> Result<(PathBuf, PathBuf)> {
    paths_of(app, Some(name))?;
    Ok((app.paths.home.join(name), app.paths.archived_workspaces().join(name)))
}

/// Removes the folder if it holds only what hooks leave without a store. Their waiting writes go to `heir`.
fn clear_hooks_traces(folder: &Path, heir: &Path) -> Result<()> {
    let traces = files::walk(folder);
    if !traces.iter().all(|file| own_files::is_hooks_trace(folder, file)) {
        return Ok(());
    }
    for file in &traces {
        if file.starts_with(folder.join(SPOOL)) {
            files::create_private_dir(&heir.join(SPOOL))?;
            std::fs::rename(file, heir.join(SPOOL).join(file.file_name().unwrap_or_default()))?;
        } else {
            files::remove_if_present(file)?;
        }
    }
    for name in [SEEN, SPOOL] {
        let _ = std::fs::remove_dir(folder.join(name));
    }
    let _ = std::fs::remove_dir(folder);
    Ok(())
}

fn shift(from: &Path, to: &Path) -> Result<()> {
    ensure!(from.join(STORE).exists(), "there is no such workspace; `pmb workspace list` shows them");
    if !to.join(STORE).exists() {
        clear_hooks_traces(to, from)?;
    }
    ensure!(!to.exists(), "{} is in the way; move it aside first", to.display());
    let indexers = ["vectors.lock", "words.lock"].map(|name| lock::acquire(&from.join(name), Deadline::NONE));
    if let Some(parent) = to.parent() {
        files::create_private_dir(parent)?;
    }
    // Windows moves no folder in which a file is open.
    if cfg!(windows) {
        drop(indexers);
    }
    std::fs::rename(from, to).map_err(|error| in_use::explain(error, "move", from))
}

#[derive(Serialize)]
struct WorkspaceRow {
    name: String,
    state: &'static str,
    bytes: u64,
    size: String,
}

fn list(app: &App) -> Result<()> {
    let (paths, archive) = (&app.paths, app.paths.archived_workspaces());
    let mut live = names(&paths.home);
    if !live.contains(&paths.workspace_name) {
        live.push(paths.workspace_name.clone());
    }
    let row = |name: &String, folder: &Path, state: &'static str| {
        let bytes = files::size(&folder.join(name));
        WorkspaceRow { name: name.clone(), state, bytes, size: indicatif::HumanBytes(bytes).to_string() }
    };
    let mut rows: Vec<_> = live
        .iter()
        .map(|name| row(name, &paths.home, if *name == paths.workspace_name { "current" } else { "" }))
        .collect();
    rows.extend(names(&archive).iter().map(|name| row(name, &archive, "archived")));
    print::rows(app.json, &rows, |row| {
        vec![print::plain(&row.name), print::plain(&row.size), print::plain(&row.state)]
    })
}

impl Workspace {
    pub fn run(self, app: &App) -> Result<()> {
        let (name, line) = match self {
            Self::List => return list(app),
            Self::Current => (app.paths.workspace_name.clone(), app.paths.workspace_name.clone()),
            Self::Use { name } => {
                crate::backup::check_may_set_store_aside(&paths_of(app, None)?)?;
                let (live, archived) = folders(app, &name)?;
                ensure!(
                    live.exists() || !archived.exists(),
                    "it is archived; run `pmb workspace restore {name}` first"
                );
                files::write_atomic(&app.paths.chosen_workspace_file(), name.as_bytes())?;
                (
                    name.clone(),
                    format!(
                        "Using {name}{}. Restart your agent for its MCP server to follow.",
                        if live.exists() { "" } else { ", which is new" }
                    ),
                )
            }
            Self::Archive { name } => {
                crate::backup::check_may_set_store_aside(&paths_of(app, Some(&name))?)?;
                ensure!(
                    name != app.paths.workspace_name,
                    "{name} is in use; choose another with `pmb workspace use` first"
                );
                let (live, archived) = folders(app, &name)?;
                shift(&live, &archived)?;
                (name.clone(), format!("Archived. `pmb workspace restore {name}` brings it back."))
            }
            Self::Restore { name } => {
                let (live, archived) = folders(app, &name)?;
                shift(&archived, &live)?;
                (name, "Restored.".to_owned())
            }
        };
        app.print(&json!({"name": name}), |_| line)
    }
}
