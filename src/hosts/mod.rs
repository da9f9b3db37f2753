//! What differs between agents: their payloads, transcripts and settings files.

mod claude;
mod codex;
mod codex_config;
mod edit;
mod handlers;
mod instructions;
mod json;
pub mod payload;
pub mod transcript;

use std::path::PathBuf;

use anyhow::Result;

pub use edit::Edit;
pub use handlers::{Hook, Installed, Launcher};

use crate::config::Paths;
use crate::model::journal::Host;

/// What a host's settings should hold. `None` leaves that part as it is.
#[derive(Clone, Copy, Default)]
pub struct Wanted {
    pub hooks: Option<bool>,
    pub mcp: Option<bool>,
    pub instructions: Option<bool>,
    /// The user has agreed that Codex may run our hooks.
    pub trust: bool,
}

pub struct Status {
    pub hooks: Vec<Installed>,
    pub has_mcp: bool,
    pub has_notify: bool,
}

/// One row of the table of agents.
pub struct Agent {
    pub title: &'static str,
    program: &'static str,
    /// The variable that moves its folder, and that folder's usual name.
    folder: (&'static str, &'static str),
    /// Its hook settings, with a hook's name where the command goes.
    template: &'static str,
    hooks_file: &'static str,
    instructions_file: &'static str,
    /// Where its slash commands go.
    commands_folder: &'static str,
    edits: fn(&Paths, &Launcher, Wanted) -> Vec<Result<Edit>>,
    status: fn(&Paths) -> Result<Status>,
}

pub fn agent(host: Host) -> &'static Agent {
    match host {
        Host::ClaudeCode => &claude::AGENT,
        Host::Codex => &codex::AGENT,
    }
}

impl Agent {
    fn moved_folder(&self) -> Option<PathBuf> {
        std::env::var_os(self.folder.0).filter(|folder| !folder.is_empty()).map(PathBuf::from)
    }

    pub fn folder(&self, paths: &Paths) -> PathBuf {
        self.moved_folder().unwrap_or_else(|| paths.user_home.join(self.folder.1))
    }

    pub fn hooks_file(&self, paths: &Paths) -> PathBuf {
        self.folder(paths).join(self.hooks_file)
    }

    pub fn is_present(&self, paths: &Paths) -> bool {
        let search_path = std::env::var_os("PATH").unwrap_or_default();
        self.folder(paths).is_dir()
            || std::env::split_paths(&search_path).any(|folder| folder.join(self.program).is_file())
    }

    /// A planned edit for each file, or the reason why that file must be left alone.
    pub fn plan(&self, paths: &Paths, launcher: &Launcher, wanted: Wanted) -> Vec<Result<Edit>> {
        let mut edits = (self.edits)(paths, launcher, wanted);
        edits.extend(wanted.instructions.map(|present| {
            Edit::plan(self.folder(paths).join(self.instructions_file), |text| {
                instructions::set(text, present)
            })
        }));
        for (name, content) in instructions::FILES {
            let file = self.folder(paths).join(name.replace("commands", self.commands_folder));
            edits.extend(
                wanted.instructions.map(|present| {
                    Edit::plan(file, |text| Ok(instructions::own_file(text, content, present)))
                }),
            );
        }
        edits
    }

    pub fn status(&self, paths: &Paths) -> Result<Status> {
        (self.status)(paths)
    }

    /// The events that it calls pmb on, each with its hook.
    pub fn events(&self) -> Vec<(String, Hook)> {
        handlers::template(self.template).into_iter().map(|(event, hook, _)| (event, hook)).collect()
    }
}
