//! `setup`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::agents::{Editor, chosen, project_folder};
use super::import;
use super::warmup::{self, Warmup};
use super::{App, index_after_write, print};
use crate::config::{Config, keys};
use crate::hosts::{self, Wanted};
use crate::ingest::{pmb_ai, repo};
use crate::model::journal::Host;
use crate::store::Access;
use crate::text::count;

const WHILE_DOWNLOADING: &str = "you can start now: recall works by words until the model is here. \
    If this is interrupted, `pmb warmup` or another setup resumes it.";

#[derive(Args)]
pub struct Setup {
    /// `pmb connect --list` names them [default: those found on this machine]
    agents: Vec<Host>,
    /// Record your consent for Codex to run pmb's hooks, without asking
    #[arg(long)]
    trust: bool,
    /// Import pmb-ai's memories, the agents' past sessions and this repository's rules, without asking
    #[arg(long)]
    import: bool,
    /// Both of these
    #[arg(short, long)]
    yes: bool,
    /// Ask the agents to record their work unasked, as the agent.* settings say
    #[arg(long)]
    active: bool,
    /// Print the changes as a diff and make none
    #[arg(long)]
    dry_run: bool,
    /// Leave the hooks as they are
    #[arg(long)]
    no_hooks: bool,
    /// Leave the MCP server's entry and its allow rule as they are
    #[arg(long)]
    no_mcp: bool,
    /// Leave the instructions, the slash commands and the skill as they are
    #[arg(long)]
    no_rules: bool,
    /// Do not get the models; recall is by words until `pmb warmup`
    #[arg(long)]
    no_model: bool,
    /// Take the models from this folder, as `pmb warmup --from` does
    #[arg(long, value_name = "DIR", conflicts_with = "no_model")]
    from: Option<PathBuf>,
}

impl Setup {
    /// Imports if the user agrees, or else says how to. `found` is a sentence, or `None` if there is nothing.
    fn offer(
        &self,
        app: &App,
        editor: &mut Editor,
        source: &str,
        found: Option<String>,
        import: impl FnOnce() -> Result<String>,
    ) {
        let Some(found) = found else { return };
        if self.dry_run {
            return;
        }
        if !(self.import || self.yes || (!app.json && print::confirm(&format!("{found} Import them?")))) {
            return editor.lines.push(format!("{found} `pmb import {source}` brings them in."));
        }
        match import() {
            Ok(line) => editor.lines.push(line),
            Err(error) => editor.errors.push(format!("{error:#}")),
        }
    }

    fn get_models(&self, app: &App, editor: &mut Editor) -> Result<Vec<String>> {
        let engine = app.context(Access::Write)?.engine;
        let encoders = engine.encoders();
        if encoders.open(encoders.chosen()).is_err() {
            editor.report_so_far();
            print::warn(WHILE_DOWNLOADING);
        }
        let models = Warmup { from: self.from.clone(), rerank: false }.install_all(&engine)?;
        // What has been stored so far gets its vectors now, or in the background if it is much.
        if app.paths.workspace.exists() {
            index_after_write(&engine);
        }
        Ok(models)
    }

    pub fn run(self, app: &App) -> Result<()> {
        let unless = |skipped: bool| (!skipped).then_some(true);
        let wanted = Wanted {
            hooks: unless(self.no_hooks),
            mcp: unless(self.no_mcp),
            instructions: unless(self.no_rules),
            trust: self.trust || self.yes,
        };
        let mut editor = Editor::new(app, self.dry_run)?;
        let agents = chosen(app, &self.agents);
        if self.active {
            editor.make_agents_active()?;
        }
        editor.configure(&agents, wanted, |_| vec![None]);
        // This comes before any offer to import, and goes to stderr because scripts read the other lines.
        let config = Config::load(&app.paths).unwrap_or_default();
        if config.get(keys::CONVERSATIONS) && !self.dry_run {
            print::warn(&crate::health::what_is_kept(&config));
        }

        // What pmb-ai left in a project would take the place of the user's own entry.
        let older = pmb_ai::workspaces(&pmb_ai::home(&app.paths), &app.paths);
        for project in older.iter().filter_map(|workspace| workspace.root.clone()).chain(project_folder(app))
        {
            for &host in if self.agents.is_empty() { Host::ALL } else { &self.agents } {
                let errors = editor.errors.len();
                editor.replace_pmb_ai(host, Wanted { hooks: None, ..wanted }, &project);
                editor.errors.truncate(errors);
            }
        }
        let gets_models = !self.no_model && !self.dry_run;
        // After an upgrade, this reads the repositories' rules again and rebuilds what has changed its format.
        if gets_models && app.paths.workspace.exists() {
            editor
                .note_failure(app.context(Access::Write).and_then(|context| warmup::index(&context.engine)));
        }
        let found = (!older.is_empty())
            .then(|| format!("pmb-ai has memories in {}.", count(older.len(), "workspace", "workspaces")));
        self.offer(app, &mut editor, "pmb-ai", found, || {
            import::from_default_path(app, pmb_ai::IMPORTER.name)
        });
        let rule_files = repo::count_here(&app.paths);
        let found = (rule_files > 0).then(|| {
            format!("This repository has rules or decisions in {}.", count(rule_files, "file", "files"))
        });
        self.offer(app, &mut editor, "repo", found, || import::from_default_path(app, repo::IMPORTER.name));
        // All of the above works during the download. Past sessions wait for it, since the model finds their rules.
        if gets_models {
            match self.get_models(app, &mut editor) {
                Ok(models) => editor.lines.push(warmup::ready(&models)),
                Err(error) => editor.errors.push(format!("recall is by words alone for now: {error:#}")),
            }
        }
        for host in agents {
            let past = hosts::transcript::all(&app.paths, host).len();
            let found = (past > 0).then(|| {
                format!("{} has {}.", hosts::agent(host).title, count(past, "past session", "past sessions"))
            });
            self.offer(app, &mut editor, host.name(), found, || import::from_default_path(app, host.name()));
        }
        editor.finish()
    }
}
