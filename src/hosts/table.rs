//! The columns of the table of hosts, whose rows are in `rows`. A path is below the agent's own folder, or
//! below the project.

use std::path::{Path, PathBuf};

use super::command_line::HookShell;
use super::dialect::{self, Dialect};
use super::loaded::Loaded;
use super::servers::Style;
use super::transcript::Transcripts;
use crate::config::Paths;
use crate::model::journal::Host;
use crate::text::shell::Syntax;

/// The folder that holds an agent's own folder.
pub enum Base {
    Home,
    /// The user's home, or the folder that this environment variable names in its place.
    HomeOr(&'static str),
    /// `~/.config`, also on macOS.
    Config,
    /// `~/.config`, but `%APPDATA%` on Windows.
    ConfigOrAppData,
    /// As that, but `XDG_CONFIG_HOME` does not move it on macOS.
    ConfigFixedOnMac,
    /// Where the system keeps applications' settings.
    Applications,
}

impl Base {
    /// The folder on the operating system `system`. `variable` reads the environment.
    pub(super) fn on(&self, system: &str, home: &Path, variable: fn(&str) -> Option<PathBuf>) -> PathBuf {
        match (self, system) {
            (Self::Home, _) => home.to_owned(),
            (Self::HomeOr(name), _) => variable(name).unwrap_or_else(|| home.to_owned()),
            (Self::Applications, "macos") => home.join("Library/Application Support"),
            (Self::ConfigFixedOnMac, "macos") => home.join(".config"),
            (Self::Applications | Self::ConfigOrAppData | Self::ConfigFixedOnMac, "windows") => {
                variable("APPDATA").unwrap_or_else(|| home.join("AppData/Roaming"))
            }
            _ => variable("XDG_CONFIG_HOME").unwrap_or_else(|| home.join(".config")),
        }
    }
}

pub enum Hooks {
    None,
    /// A settings file, and the JSON of the entries that go under its `hooks` key. Each entry has a hook's
    /// name as its `command`, which `connect` replaces with the whole command line.
    Settings(&'static str, &'static str),
    /// As `Settings`, in a file of the `owner`'s that another agent reads too.
    Shared {
        owner: Host,
        file: &'static str,
        entries: &'static str,
    },
    /// The events stand at the top of `file`. Each of them there replaces the same event under the `hooks`
    /// key of `settings`.
    Overriding {
        file: &'static str,
        settings: &'static str,
        entries: &'static str,
    },
    /// A TOML file with a list of `hooks`, and the entries as for `Settings`.
    Toml(&'static str, &'static str),
    /// A file of ours, and its code.
    Script(&'static str, &'static str),
}

/// Finds a file, given the agent's own folder.
type FindFile = fn(&Paths, &Path) -> Option<PathBuf>;

pub struct Agent {
    /// Its name as the user reads it.
    pub title: &'static str,
    /// The name of its program on the PATH.
    pub program: &'static str,
    /// The command that opens a session with a first prompt, which follows as one argument. Not every agent has one.
    pub start: &'static [&'static str],
    /// The folder of its settings for the user.
    pub(super) folder: (Base, &'static str),
    /// The environment variable that moves that folder.
    pub(super) variable: Option<&'static str>,
    /// The environment variables that it sets in the shell that it gives its model.
    pub(super) shell_marks: &'static [&'static str],
    /// The language of its model's commands on Windows, where the tool is not named after PowerShell.
    pub shell_on_windows: fn() -> Syntax,

    /// What `connect` installs so that it runs pmb's hooks.
    pub(super) hooks: Hooks,
    /// The JSON that its hooks receive and print.
    pub dialect: &'static Dialect,
    /// The `version` that its file of hooks must state.
    pub(super) hooks_version: Option<u32>,
    /// It denies a call whose hook cannot run, so a pmb that has been moved would block the agent.
    pub(super) denies_on_error: bool,
    /// What runs its hooks' command lines on Windows.
    pub(super) hook_shell: HookShell,
    /// Hooks run only once `config.toml` trusts them, and its `notify` program stands in until then.
    pub has_codex_trust: bool,
    /// The environment variable that tells a hook the folder in which the session began.
    pub project_variable: Option<&'static str>,
    /// This is `None` if pmb cannot read its transcripts.
    pub transcripts: Option<&'static Transcripts>,

    /// The form of an MCP server's entry.
    pub(super) style: Style,
    /// The user's and the project's file for MCP servers. An empty name means that there is no such file.
    pub(super) servers: [&'static str; 2],
    /// Finds the file that takes the place of the user's, where there is one.
    pub(super) other_servers_file: Option<FindFile>,
    /// The settings file in which a rule lets pmb's tools run without asking.
    pub(super) permissions_file: Option<&'static str>,
    /// `connect` puts the server in the project unless told otherwise, as pmb-ai does.
    pub is_per_project: bool,

    /// The user's and the project's file for pmb's instructions.
    pub(super) rules: [Option<&'static str>; 2],
    /// A project's file in which pmb-ai or an earlier release put its block. `connect` moves the block.
    pub(super) older_rules: Option<&'static str>,
    /// The instructions that it loads by itself, and that pmb therefore does not repeat.
    pub(super) loaded: Loaded,
    /// The folder for slash commands.
    pub(super) commands_folder: Option<&'static str>,
    /// It no longer reads that folder, so the commands become skills.
    pub(super) takes_commands_as_skills: bool,
    /// How the name that it gives an MCP server begins, in lower case, if not with the host's name.
    pub(super) client_name: Option<&'static str>,
    /// A newer program with other files, which gets its MCP entry and instructions under this host's name.
    pub(super) successor: Option<&'static Agent>,
    /// The tests run this version for real.
    pub tested_with: Option<&'static str>,
}

/// What a row has unless it says otherwise.
pub(super) const DEFAULTS: Agent = Agent {
    title: "",
    program: "",
    start: &[],
    folder: (Base::Home, ""),
    variable: None,
    shell_marks: &[],
    shell_on_windows: || Syntax::LikelyPowerShell,
    hooks: Hooks::None,
    dialect: &dialect::common::DIALECT,
    hooks_version: None,
    denies_on_error: false,
    hook_shell: HookShell::PowerShellOrBash,
    has_codex_trust: false,
    project_variable: None,
    transcripts: None,
    style: Style::Plain,
    servers: ["", ""],
    other_servers_file: None,
    permissions_file: None,
    is_per_project: false,
    rules: [None, None],
    older_rules: None,
    loaded: Loaded::AGENTS_MD,
    commands_folder: None,
    takes_commands_as_skills: false,
    client_name: None,
    successor: None,
    tested_with: None,
};

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::journal::Host;

    #[test]
    fn zed_follows_xdg_config_home_only_on_linux() {
        let (base, _) = &crate::hosts::agent(Host::Zed).folder;
        let on = |system| base.on(system, Path::new("home"), |name| Some(name.into()));
        assert_eq!(on("linux"), Path::new("XDG_CONFIG_HOME"));
        assert_eq!(on("macos"), Path::new("home/.config"));
        assert_eq!(on("windows"), Path::new("APPDATA"));
    }
}
