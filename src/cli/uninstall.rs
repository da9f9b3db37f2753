//! `uninstall`.

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::agents::{Editor, project_folder};
use super::{App, connections, print};
use crate::config::own_files::OwnData;
use crate::hosts::{self, Wanted};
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

/// Deletes what pmb made in its home and its model folder, and returns a line for each place.
fn purge(app: &App, dry_run: bool) -> Result<Vec<String>> {
    let mut own = OwnData::in_home(&app.paths.home);
    if app.paths.models.ends_with("pmb/models") && app.paths.models.exists() {
        own.push(OwnData::in_models(&app.paths.models));
    }
    let verb = if dry_run { "Would delete" } else { "Deleted" };
    let mut lines = Vec::new();
    for data in own {
        let place = data.place.display();
        if files::walk(&data.place).len() <= data.files.len() {
            lines.push(format!("{verb} {place}"));
        } else if !data.files.is_empty() {
            lines.push(format!("{verb} pmb's files in {place}, but not the others there"));
        }
        if !dry_run {
            data.delete()?;
        }
    }
    if !dry_run && std::fs::remove_dir(&app.paths.home).is_err() && app.paths.home.exists() {
        lines.push(format!("{} stays, with what pmb did not make.", app.paths.home.display()));
    }
    Ok(lines)
}

impl Uninstall {
    pub fn run(self, app: &App) -> Result<()> {
        let question = format!("Delete all memories in {} for good?", app.paths.home.display());
        ensure!(
            !self.purge || self.yes || self.dry_run || print::confirm(&question),
            "nothing was changed; --purge needs --yes"
        );
        if self.purge && !self.dry_run {
            let own = OwnData::in_home(&app.paths.home);
            own.iter().try_for_each(OwnData::check_deletable).context("nothing was changed")?;
        }
        let projects = connections::projects(&app.paths).into_iter().chain(project_folder(app));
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
            editor.lines.extend(purge(app, self.dry_run)?);
        } else {
            editor.lines.push(format!("Your memories stay in {}.", app.paths.home.display()));
        }
        editor.lines.push(format!("Remove {} the way that you installed it.", editor.launcher.program));
        editor.finish()
    }
}
