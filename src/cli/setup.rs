//! `setup`, and the editing of hosts' settings that `hooks` shares.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use serde_json::{Value, json};

use super::backfill::Backfill;
use super::warmup::{self, Warmup};
use super::{App, print};
use crate::hosts::{self, Launcher, Wanted};
use crate::model::journal::Host;
use crate::text::count;

const TRUST_STEP: &str = "Codex skips hooks until you trust them: type /hooks in Codex, or run \
    `pmb hooks install codex --trust`. Until then its turns are journaled, but nothing is injected.";

#[derive(Args)]
pub struct Setup {
    /// claude-code or codex [default: those found on this machine]
    agents: Vec<Host>,
    /// Record your consent for Codex to run pmb's hooks, without asking
    #[arg(long, short = 'y', visible_alias = "yes")]
    trust: bool,
    /// Print the changes as a diff and make none
    #[arg(long)]
    dry_run: bool,
    /// Leave the hooks as they are
    #[arg(long)]
    no_hooks: bool,
    /// Leave the MCP server's entry and its allow rule as they are
    #[arg(long)]
    no_mcp: bool,
    /// Leave CLAUDE.md, AGENTS.md, the slash commands and the skill as they are
    #[arg(long)]
    no_rules: bool,
    /// Do not get the models; recall is by words until `pmb warmup`
    #[arg(long)]
    no_model: bool,
    /// Import the agents' past sessions and memory files, without asking
    #[arg(long)]
    import: bool,
    /// Take the models from this folder, as `pmb warmup --from` does
    #[arg(long, value_name = "DIR", conflicts_with = "no_model")]
    from: Option<PathBuf>,
}

/// What was done, as lines for a person and as data.
#[derive(Default)]
pub struct Outcome {
    lines: Vec<String>,
    files: Vec<Value>,
    errors: Vec<String>,
}

/// Those named, or else those found.
pub fn chosen(app: &App, named: &[Host]) -> Vec<Host> {
    let is_chosen = |host: &Host| {
        if named.is_empty() { hosts::agent(*host).is_present(&app.paths) } else { named.contains(host) }
    };
    Host::ALL.iter().copied().filter(is_chosen).collect()
}

fn lacks_trust(app: &App, host: Host) -> bool {
    let status = hosts::agent(host).status(&app.paths);
    host == Host::Codex
        && !status.is_ok_and(|status| {
            !status.hooks.is_empty() && status.hooks.iter().all(|hook| hook.is_trusted == Some(true))
        })
}

impl Outcome {
    /// A file that cannot be edited does not stop the others.
    pub fn configure(app: &App, agents: &[Host], wanted: Wanted, dry_run: bool) -> Result<Self> {
        let (launcher, mut outcome) = (Launcher::new(&app.paths)?, Self::default());
        if agents.is_empty() {
            outcome.lines.push(
                "Found neither Claude Code nor Codex. Once one is installed, run `pmb setup`.".to_owned(),
            );
        }
        for &host in agents {
            let installs = wanted.hooks == Some(true);
            let asks = installs && !wanted.trust && !dry_run && !app.json && lacks_trust(app, host);
            let trust = wanted.trust || (asks && print::confirm("Let Codex run pmb's hooks?"));
            let before = (outcome.files.len(), outcome.errors.len());
            for edit in hosts::agent(host).plan(&app.paths, &launcher, Wanted { trust, ..wanted }) {
                if let Err(error) = edit.and_then(|edit| outcome.make(host, &edit, dry_run)) {
                    outcome.errors.push(format!("{error:#}"));
                }
            }
            if before == (outcome.files.len(), outcome.errors.len()) {
                outcome.lines.push(format!("{}: nothing to change", hosts::agent(host).title));
            }
            if installs && !trust && lacks_trust(app, host) {
                outcome.lines.push(TRUST_STEP.to_owned());
            }
        }
        Ok(outcome)
    }

    fn make(&mut self, host: Host, edit: &hosts::Edit, dry_run: bool) -> Result<()> {
        if !edit.changes_anything() {
            return Ok(());
        } else if dry_run {
            self.lines.push(edit.diff());
        } else {
            edit.apply()?;
            self.lines.push(format!("{}: updated {}", hosts::agent(host).title, edit.path.display()));
        }
        self.files.push(json!({"agent": host, "path": edit.path, "diff": dry_run.then(|| edit.diff())}));
        Ok(())
    }

    pub fn finish(mut self, app: &App, dry_run: bool) -> Result<()> {
        match (dry_run, self.files.is_empty()) {
            (true, _) => self.lines.push("Dry run: nothing was changed.".to_owned()),
            (false, false) => self.lines.push("Restart your agent for this to take effect.".to_owned()),
            (false, true) => {}
        }
        let report = json!({"dry_run": dry_run, "changed": self.files, "errors": self.errors, "messages": (!dry_run).then_some(&self.lines)});
        app.print(&report, |_| self.lines.join("\n"))?;
        ensure!(self.errors.is_empty(), "{}", self.errors.join("\npmb: "));
        Ok(())
    }
}

impl Setup {
    pub fn run(self, app: &App) -> Result<()> {
        let unless = |skipped: bool| (!skipped).then_some(true);
        let wanted = Wanted {
            hooks: unless(self.no_hooks),
            mcp: unless(self.no_mcp),
            instructions: unless(self.no_rules),
            trust: self.trust,
        };
        let mut outcome = Outcome::configure(app, &chosen(app, &self.agents), wanted, self.dry_run)?;
        if !self.no_model && !self.dry_run {
            match (Warmup { from: self.from, rerank: false }).prepare(app) {
                Ok(models) => outcome.lines.push(warmup::ready(&models)),
                Err(error) => outcome.errors.push(format!("recall is by words alone for now: {error:#}")),
            }
        }
        for host in chosen(app, &self.agents).into_iter().filter(|_| !self.dry_run) {
            let past = count(hosts::transcript::all(&app.paths, host).len(), "past session", "past sessions");
            let offer = format!("{} has {past}.", hosts::agent(host).title);
            let has_any = !past.starts_with('0');
            if self.import || (has_any && !app.json && print::confirm(&format!("{offer} Import them?"))) {
                match Backfill::default().import(app, host) {
                    Ok((_, line)) => outcome.lines.push(line),
                    Err(error) => outcome.errors.push(format!("{error:#}")),
                }
            } else if has_any {
                outcome.lines.push(format!("{offer} `pmb import {host}` brings them in."));
            }
        }
        outcome.finish(app, self.dry_run)
    }
}
