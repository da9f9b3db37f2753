//! The editing of agents' settings, which `setup`, `connect` and `hooks` share.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::Serialize;
use serde_json::json;

use super::connections::{self, Borrowers};
use super::{App, print};
use crate::config::Config;
use crate::hosts::{self, Edit, Launcher, Request, Wanted, rules};
use crate::model::journal::Host;
use crate::sys::{files, git::Checkout};

const TRUST_STEP: &str = "Codex skips hooks until you trust them: type /hooks in Codex, or run \
    `pmb hooks install codex --trust`. Until then its turns are journaled, but nothing is injected.";
const NEW_TRUST_STEP: &str = "The hooks that you trust go on working. Codex skips pmb's new ones until you \
    run `pmb hooks install codex --trust`.";
const CONTINUE_STEP: &str = "Continue's CLI takes servers only from config.yaml in its folder, which it \
    makes on its first start. Run `pmb connect continue` again after that.";

/// Those named, or else those found.
pub fn chosen(app: &App, named: &[Host]) -> Vec<Host> {
    let is_chosen = |host: &Host| {
        if named.is_empty() { hosts::agent(*host).is_present(&app.paths) } else { named.contains(host) }
    };
    Host::ALL.iter().copied().filter(is_chosen).collect()
}

/// The top of the current project. The home folder is none.
pub fn project_folder(app: &App) -> Option<PathBuf> {
    let here = files::resolve(&std::env::current_dir().ok()?);
    let top = Checkout::find(&here, &app.paths.user_home).map_or(here, |checkout| checkout.top);
    (top != app.paths.user_home).then_some(top)
}

fn lacks_trust(app: &App, host: Host) -> bool {
    let is_trusted = |status: hosts::Status| {
        status.hooks.len() >= hosts::agent(host).events().len()
            && status.hooks.iter().all(|hook| hook.is_trusted == Some(true))
    };
    hosts::agent(host).has_codex_trust && !hosts::status(host, &app.paths, None).is_ok_and(is_trusted)
}

#[derive(Serialize)]
struct ChangedFile {
    agent: Host,
    path: PathBuf,
    /// Only a dry run shows the change.
    diff: Option<String>,
}

/// Makes the edits, and keeps what was done as lines for a person and as data.
pub struct Editor<'a> {
    app: &'a App,
    config: Config,
    pub launcher: Launcher,
    dry_run: bool,
    pub servers_file: Option<PathBuf>,
    /// Edit only the project's own files, since others still need the user's.
    pub spares_shared_files: bool,
    /// Instructions that are not to be written or removed still follow a change of the hooks.
    pub rewords_instructions: bool,
    pub lines: Vec<String>,
    pub errors: Vec<String>,
    files: Vec<ChangedFile>,
}

impl<'a> Editor<'a> {
    pub fn new(app: &'a App, dry_run: bool) -> Result<Self> {
        // Broken settings must not keep the user from taking pmb out.
        let (config, launcher) = (Config::load(&app.paths).unwrap_or_default(), Launcher::new(&app.paths)?);
        Ok(Self {
            app,
            config,
            launcher,
            dry_run,
            servers_file: None,
            spares_shared_files: false,
            rewords_instructions: false,
            lines: Vec::new(),
            errors: Vec::new(),
            files: Vec::new(),
        })
    }

    pub fn make_agents_active(&mut self) -> Result<()> {
        let (spec, paths) = (crate::config::keys::ACTIVE_MODE.0, &self.app.paths);
        self.config.try_out(spec, true.into());
        if self.dry_run {
            Ok(())
        } else {
            crate::config::write_setting(
                paths,
                &paths.settings_file(true),
                spec,
                crate::config::Change::Set(true.into()),
            )
        }
    }

    fn plan(&self, host: Host, wanted: Wanted, project: Option<&Path>) -> Vec<Result<Edit>> {
        let (paths, servers_file) = (&self.app.paths, self.servers_file.as_deref());
        hosts::plan(host, &Request { paths, launcher: &self.launcher, wanted, project, servers_file })
    }

    fn plan_instructions(
        &self,
        targets: &[(Host, Option<PathBuf>)],
        wanted: Wanted,
    ) -> Vec<(Host, Result<Edit>)> {
        if targets.is_empty() || (wanted.instructions.is_none() && !self.rewords_instructions) {
            return Vec::new();
        }
        let (paths, projects) = (&self.app.paths, connections::projects(&self.app.paths));
        rules::Change { paths, config: &self.config, targets, wanted, projects: &projects }.plan()
    }

    /// A file that cannot be edited does not stop the others.
    fn attempt(&mut self, host: Host, edit: Result<Edit>) {
        let made = edit.and_then(|edit| self.make(host, &edit));
        self.note_failure(made);
    }

    pub fn note_failure(&mut self, outcome: Result<()>) {
        if let Err(error) = outcome.map_err(|error| format!("{error:#}"))
            && !self.errors.contains(&error)
        {
            self.errors.push(error);
        }
    }

    /// Changes a project only where it still has what pmb-ai wrote.
    pub fn replace_pmb_ai(&mut self, host: Host, wanted: Wanted, project: &Path) {
        self.edit_settings(host, wanted, Some(project), Edit::replaces_pmb_ai);
        if rules::has_pmb_ais_block(host, project) {
            for (host, edit) in self.plan_instructions(&[(host, Some(project.to_owned()))], wanted) {
                self.attempt(host, edit);
            }
        }
    }

    fn edit_settings(
        &mut self,
        host: Host,
        wanted: Wanted,
        project: Option<&Path>,
        test: impl Fn(&Edit) -> bool,
    ) {
        for edit in self.plan(host, wanted, project) {
            if edit.as_ref().map_or(true, &test) {
                self.attempt(host, edit);
            }
        }
    }

    fn configure_place(&mut self, host: Host, wanted: Wanted, project: Option<&Path>) {
        let paths = &self.app.paths;
        let has_users_entry = || hosts::agent(host).has_server(paths, None).unwrap_or(false);
        let had_entry = has_users_entry();
        let (spares_shared_files, named_file) = (self.spares_shared_files, self.servers_file.clone());
        let is_own = |edit: &Edit| {
            project.into_iter().chain(named_file.as_deref()).any(|own| edit.path.starts_with(own))
        };
        self.edit_settings(host, wanted, project, |edit| !spares_shared_files || is_own(edit));
        if let Some(joins) = wanted.mcp.filter(|_| !self.dry_run) {
            self.note_failure(Borrowers::of(paths, host).follow(
                project,
                joins,
                had_entry,
                has_users_entry(),
            ));
        }
    }

    /// `projects` gives the folders to work in for an agent; `None` stands for the user's own settings.
    pub fn configure(
        &mut self,
        agents: &[Host],
        wanted: Wanted,
        projects: impl Fn(Host) -> Vec<Option<PathBuf>>,
    ) {
        if agents.is_empty() {
            self.lines.push(
                "Found no agent. Once one is installed, run `pmb setup`; `pmb connect --list` names them."
                    .to_owned(),
            );
        }
        let names_program = !agents.is_empty() && [wanted.hooks, wanted.mcp].contains(&Some(true));
        if names_program && !self.dry_run {
            match self.launcher.make_lasting() {
                Ok(false) => {}
                Ok(true) => self.lines.push(format!(
                    "pmb ran from a cache, so the agents get a copy: {}",
                    self.launcher.program
                )),
                Err(error) => return self.errors.push(format!("{error:#}")),
            }
        }
        let places = |&host: &Host| projects(host).into_iter().map(move |project| (host, project));
        let mut targets: Vec<_> = agents.iter().flat_map(places).collect();
        targets.retain(|(_, project)| project.is_some() || !self.spares_shared_files);
        let mut instructions = self.plan_instructions(&targets, wanted);
        for &host in agents {
            let (app, installs) = (self.app, wanted.hooks == Some(true));
            let asks = installs && !wanted.trust && !self.dry_run && !app.json && lacks_trust(app, host);
            let trust = wanted.trust || (asks && print::confirm("Let Codex run pmb's hooks?"));
            let before = (self.files.len(), self.errors.len());
            for project in projects(host) {
                self.configure_place(host, Wanted { trust, ..wanted }, project.as_deref());
            }
            for (_, edit) in instructions.extract_if(.., |(credited, _)| *credited == host) {
                self.attempt(host, edit);
            }
            let agent = hosts::agent(host);
            if before == (self.files.len(), self.errors.len()) {
                self.lines.push(format!("{}: nothing to change", agent.title));
            }
            if installs && agent.events().is_empty() {
                self.lines.push(format!("{} has no hooks that can add context: it gets the MCP tools, and `pmb ambient-watch .` journals its work.", agent.title));
            } else if installs && !trust && lacks_trust(app, host) {
                let hooks =
                    hosts::status(host, &app.paths, None).map(|status| status.hooks).unwrap_or_default();
                let has_some_trust = hooks.iter().any(|hook| hook.is_trusted == Some(true));
                self.lines.push(if has_some_trust { NEW_TRUST_STEP } else { TRUST_STEP }.to_owned());
            }
            let gets_server = wanted.mcp == Some(true) && self.servers_file.is_none();
            if gets_server && host == Host::Continue && !agent.folder(&app.paths).join("config.yaml").exists()
            {
                self.lines.push(CONTINUE_STEP.to_owned());
            }
        }
        // The files of agents that stay connected may have to follow.
        for (host, edit) in instructions {
            self.attempt(host, edit);
        }
    }

    fn make(&mut self, host: Host, edit: &Edit) -> Result<()> {
        if !edit.changes_anything() || (self.dry_run && self.files.iter().any(|file| file.path == edit.path))
        {
            return Ok(());
        } else if self.dry_run {
            self.lines.push(edit.diff());
        } else {
            edit.apply(&self.app.paths)?;
            let (title, verb) =
                (hosts::agent(host).title, if edit.path.exists() { "updated" } else { "removed" });
            self.lines.push(format!("{title}: {verb} {}", edit.path.display()));
            let name = &self.app.paths.workspace_name;
            if edit.moves_hooks() {
                self.lines
                    .push(format!("{title}'s hooks serve every project, and now use the workspace {name}."));
            }
        }
        self.files.push(ChangedFile {
            agent: host,
            path: edit.path.clone(),
            diff: self.dry_run.then(|| edit.diff()),
        });
        Ok(())
    }

    fn add_closing_line(&mut self) {
        match (self.dry_run, self.files.is_empty()) {
            (true, _) => self.lines.push("Dry run: nothing was changed.".to_owned()),
            (false, false) => self.lines.push("Restart your agent for this to take effect.".to_owned()),
            (false, true) => {}
        }
    }

    /// Tells a person what has been done, before a step that they may interrupt. JSON comes whole, at the end.
    pub fn report_so_far(&mut self) {
        if self.app.json {
            return;
        }
        self.add_closing_line();
        // A closed pipe is no reason to leave out that step.
        let _ = print::text(&self.lines.join("\n"));
        self.lines.clear();
        self.files.clear();
        for error in &self.errors {
            print::warn(error);
        }
    }

    pub fn finish(mut self) -> Result<()> {
        self.add_closing_line();
        let messages = (!self.dry_run).then_some(&self.lines);
        let report = json!({"dry_run": self.dry_run, "changed": self.files, "errors": self.errors, "messages": messages});
        self.app.print(&report, |_| self.lines.join("\n"))?;
        ensure!(self.errors.is_empty(), "{}", self.errors.join("\npmb: "));
        Ok(())
    }
}
