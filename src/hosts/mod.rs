//! What differs between agents: their payloads, transcripts and settings files.

pub mod claude_memory;
mod codex;
mod codex_config;
mod command_line;
mod commands;
pub mod dialect;
mod edit;
pub mod editor_paths;
mod event;
pub mod excerpt;
pub mod greeting;
mod handlers;
mod hook_files;
pub mod instructions;
mod json;
mod lasting;
mod layout;
pub mod loaded;
pub mod payload;
mod plan;
mod reply;
mod rows;
pub mod rules;
mod servers;
pub mod shell;
mod table;
pub mod todos;
mod toml_hooks;
pub mod transcript;
mod yaml;

use std::path::{Path, PathBuf};

use anyhow::Result;

pub use edit::Edit;
pub use event::{HookEvent, Start};
pub use handlers::{Hook, Installed, Launcher, OLDER_HOOKS};
pub use plan::{Request, Wanted, plan};
pub use reply::{ForModel, Moment, Reply};
pub use rows::agent;
pub use table::Agent;

use crate::config::Paths;
use crate::model::journal::Host;
use table::Hooks;

pub struct Status {
    pub hooks: Vec<Installed>,
    pub has_mcp: bool,
    pub has_notify: bool,
}

fn variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|folder| !folder.is_empty()).map(PathBuf::from)
}

impl Agent {
    pub fn folder(&self, paths: &Paths) -> PathBuf {
        let base = self.folder.0.on(std::env::consts::OS, &paths.user_home, variable);
        self.variable.and_then(variable).unwrap_or_else(|| base.join(self.folder.1))
    }

    /// This agent, and the one that has taken over from it under the same name.
    fn with_successor(&'static self) -> impl Iterator<Item = &'static Self> {
        [self].into_iter().chain(self.successor)
    }

    /// The file that lists MCP servers: the project's, if one is given and the agent reads such a file.
    pub fn servers_file(&self, paths: &Paths, project: Option<&Path>) -> PathBuf {
        let file = match (project, self.servers) {
            (Some(project), [_, name]) if !name.is_empty() => project.join(name),
            (_, [name @ ".claude.json", _]) if self.variable.and_then(variable).is_none() => {
                paths.user_home.join(name)
            }
            (_, [name, _]) => {
                let folder = self.folder(paths);
                self.other_servers_file
                    .and_then(|find| find(paths, &folder))
                    .unwrap_or_else(|| folder.join(name))
            }
        };
        match self.style {
            servers::Style::Opencode if file.with_extension("jsonc").exists() => file.with_extension("jsonc"),
            // A new config.yaml would take the place of Continue's defaults.
            servers::Style::Continue if !file.exists() && project.is_none() => {
                file.with_file_name(servers::CONTINUE_OWN_FILE)
            }
            _ => file,
        }
    }

    /// A folder that holds only shared hooks may have been made for the other agent.
    fn has_own_folder(&self, paths: &Paths) -> bool {
        let Ok(entries) = std::fs::read_dir(self.folder(paths)) else { return false };
        let Hooks::Shared { file, .. } = self.hooks else { return true };
        let names: Vec<_> = entries.flatten().map(|entry| entry.file_name()).collect();
        !matches!(&names[..], [only] if Path::new(file).starts_with(only))
    }

    pub fn is_present(&self, paths: &Paths) -> bool {
        // Other programs have such short names too.
        let is_on_path =
            || self.program.len() > 2 && crate::sys::process::on_path(self.program).next().is_some();
        let here = std::env::current_dir().unwrap_or_default();
        let is_connected =
            || here.ancestors().any(|project| self.has_server(paths, Some(project)).unwrap_or(false));
        let has_successor = || self.successor.is_some_and(|successor| successor.is_present(paths));
        self.has_own_folder(paths)
            || is_on_path()
            || is_connected()
            || has_successor()
            || self.shares_hooks(paths)
    }

    /// Says which part of an agent does not get the MCP entry that another part has.
    pub fn gap_in_servers(&self, paths: &Paths, project: Option<&Path>) -> Option<String> {
        if let Some(successor) = self.successor {
            let is_missing = !successor.has_server(paths, project).unwrap_or(false);
            return is_missing.then(|| format!("not installed for {}", successor.title));
        }
        let is_editors_only = self.style == servers::Style::Continue
            && !servers::is_in(self.style, &self.folder(paths).join(self.servers[0])).unwrap_or(false);
        is_editors_only.then(|| "not in config.yaml, which the CLI makes at its first start".to_owned())
    }

    /// Whether pmb's MCP entry is in the user's settings or in the project's.
    pub fn has_server(&self, paths: &Paths, project: Option<&Path>) -> Result<bool> {
        let has = |project| servers::is_in(self.style, &self.servers_file(paths, project));
        Ok(has(None)? || (project.is_some() && has(project)?))
    }
}

/// Whether Claude Code has pmb's plugin switched on, which brings hooks that its settings do not list.
fn has_claude_plugin(paths: &Paths) -> bool {
    let file = agent(Host::ClaudeCode).folder(paths).join("settings.json");
    json::read_file(&file).is_ok_and(|settings| settings["enabledPlugins"]["pmb@pmb"] == true)
}

pub fn status(host: Host, paths: &Paths, project: Option<&Path>) -> Result<Status> {
    let agent = agent(host);
    let mut status = Status {
        hooks: agent.installed_hooks(paths)?,
        has_mcp: agent.has_server(paths, project)?,
        has_notify: false,
    };
    if agent.has_codex_trust {
        codex::add_trust(paths, &mut status)?;
    }
    Ok(status)
}
