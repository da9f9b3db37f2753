//! `uninstall`.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::Args;

use super::agents::{Editor, project_folder};
use super::{App, connect, print};
use crate::hosts::{self, Hook, Wanted};
use crate::model::journal::Host;
use crate::sys::files;

#[derive(Args)]
pub struct Uninstall {
    /// Also delete every workspace, the settings, and the models unless PMB_MODEL_DIR holds them
    #[arg(long)]
    purge: bool,
    /// Do not ask before deleting
    #[arg(short, long, requires = "purge")]
    yes: bool,
    /// Print the changes and make none
    #[arg(long)]
    dry_run: bool,
}

/// Only what is pmb's: the home may be shared with pmb-ai, or be a folder with other things in it.
fn own_data(app: &App) -> Vec<PathBuf> {
    const OWN: [&str; 7] =
        ["config.toml", ".workspace", ".archived", ".layouts", ".connected", ".tokens", ".paused"];
    let is_own = |path: &Path| {
        let has = |name: &str| path.join(name).exists();
        let is_hooks_mark = |file: &PathBuf| {
            file.extension().is_some_and(|hook| hook.to_string_lossy().parse::<Hook>().is_ok())
        };
        OWN.iter().any(|name| path.ends_with(name))
            || (has("memory.db") && (has("memory.lock") || has("words.lock")))
            || files::walk(&path.join("seen")).iter().any(is_hooks_mark)
    };
    let in_home =
        std::fs::read_dir(&app.paths.home).into_iter().flatten().flatten().map(|entry| entry.path());
    let models =
        Some(app.paths.models.clone()).filter(|folder| folder.ends_with("pmb/models") && folder.exists());
    in_home.filter(|path| is_own(path)).chain(models).collect()
}

impl Uninstall {
    pub fn run(self, app: &App) -> Result<()> {
        let question = format!("Delete all memories in {} for good?", app.paths.home.display());
        ensure!(
            !self.purge || self.yes || self.dry_run || print::confirm(&question),
            "nothing was changed; --purge needs --yes"
        );
        let projects = connect::connected_projects(app).into_iter().chain(project_folder(app));
        let places: Vec<_> =
            [None].into_iter().chain(projects.filter(|folder| folder.is_dir()).map(Some)).collect();
        let is_there = |host: &Host| {
            let agent = hosts::agent(*host);
            agent.is_present(&app.paths)
                || places.iter().any(|place| agent.has_server(&app.paths, place.as_deref()).unwrap_or(false))
        };
        let mut editor = Editor::new(app, self.dry_run)?;
        let agents: Vec<Host> = Host::ALL.iter().copied().filter(is_there).collect();
        let nothing =
            Wanted { hooks: Some(false), mcp: Some(false), instructions: Some(false), trust: false };
        if !agents.is_empty() {
            editor.configure(&agents, nothing, |_| places.clone());
        }
        // A hook that is still installed would bring the home back.
        if self.purge && editor.errors.is_empty() {
            for path in own_data(app) {
                if !self.dry_run {
                    files::remove_if_present(&path)?;
                }
                editor.lines.push(format!(
                    "{} {}",
                    if self.dry_run { "Would delete" } else { "Deleted" },
                    path.display()
                ));
            }
            if !self.dry_run {
                let _ = std::fs::remove_dir(&app.paths.home);
            }
        } else {
            editor.lines.push(format!("Your memories stay in {}.", app.paths.home.display()));
        }
        editor.lines.push(format!("Remove {} the way that you installed it.", editor.launcher.program));
        editor.finish()
    }
}
