//! One row for each host, with all that differs between them. A path is below the agent's own folder, or
//! below the project.

use super::dialect::{self, Dialect};
use super::loaded::Loaded;
use super::servers::Style;
use super::transcript::{self, Transcripts};
use crate::model::journal::Host;

/// The folder that holds an agent's own folder.
pub enum Base {
    Home,
    /// The user's home, or the folder that this environment variable names in its place.
    HomeOr(&'static str),
    /// `~/.config`, also on macOS.
    Config,
    /// `~/.config`, but `%APPDATA%` on Windows.
    ConfigOrAppData,
    /// Where the system keeps applications' settings.
    Applications,
}

pub enum Hooks {
    None,
    /// A settings file, and the JSON of the entries that go under its `hooks` key. Each entry has a hook's
    /// name as its `command`, which `connect` replaces with the whole command line.
    Settings(&'static str, &'static str),
    /// A file of ours, and its code.
    Script(&'static str, &'static str),
}

/// Which of Claude Code's files an agent reads as long as there is no `AGENTS.md`.
#[derive(PartialEq)]
pub enum ClaudeFallback {
    None,
    /// The `CLAUDE.md` in the same folder.
    Beside,
    /// That one, and also the `CLAUDE.md` in Claude Code's own folder.
    BesideAndUsers,
}

pub struct Agent {
    /// Its name as the user reads it.
    pub title: &'static str,
    /// The name of its program on the PATH.
    pub(super) program: &'static str,
    /// The command that opens a session with a first prompt, which follows as one argument. Not every agent has one.
    pub start: &'static [&'static str],
    /// The folder of its settings for the user.
    pub(super) folder: (Base, &'static str),
    /// The environment variable that moves that folder.
    pub(super) variable: Option<&'static str>,
    /// The environment variables that it sets in the shell that it gives its model.
    pub(super) shell_marks: &'static [&'static str],

    /// What `connect` installs so that it runs pmb's hooks.
    pub(super) hooks: Hooks,
    /// The JSON that its hooks receive and print.
    pub dialect: &'static Dialect,
    /// The `version` that its file of hooks must state.
    pub(super) hooks_version: Option<u32>,
    /// On Windows it runs hooks in Git Bash, and not in PowerShell.
    pub(super) uses_git_bash: bool,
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
    /// The settings file in which a rule lets pmb's tools run without asking.
    pub(super) permissions_file: Option<&'static str>,
    /// `connect` puts the server in the project unless told otherwise, as pmb-ai does.
    pub is_per_project: bool,

    /// The user's and the project's file for pmb's instructions.
    pub(super) rules: [Option<&'static str>; 2],
    /// A project's file in which pmb-ai put its block.
    pub(super) older_rules: Option<&'static str>,
    pub(super) claude_fallback: ClaudeFallback,
    /// The instructions that it loads by itself, and that pmb therefore does not repeat.
    pub(super) loaded: Loaded,
    /// The folder for slash commands.
    pub(super) commands_folder: Option<&'static str>,
    /// The tests run this version for real.
    pub tested_with: Option<&'static str>,
}

/// What a row has unless it says otherwise.
const DEFAULTS: Agent = Agent {
    title: "",
    program: "",
    start: &[],
    folder: (Base::Home, ""),
    variable: None,
    shell_marks: &[],
    hooks: Hooks::None,
    dialect: &dialect::common::DIALECT,
    hooks_version: None,
    uses_git_bash: false,
    has_codex_trust: false,
    project_variable: None,
    transcripts: None,
    style: Style::Plain,
    servers: ["", ""],
    permissions_file: None,
    is_per_project: false,
    rules: [None, None],
    older_rules: None,
    claude_fallback: ClaudeFallback::None,
    loaded: Loaded::AGENTS_MD,
    commands_folder: None,
    tested_with: None,
};

pub fn agent(host: Host) -> &'static Agent {
    match host {
        Host::ClaudeCode => &Agent {
            title: "Claude Code",
            program: "claude",
            start: &["claude"],
            folder: (Base::Home, ".claude"),
            variable: Some("CLAUDE_CONFIG_DIR"),
            shell_marks: &["CLAUDECODE"],
            hooks: Hooks::Settings("settings.json", include_str!("../../hooks/claude-code.json")),
            dialect: &dialect::claude::DIALECT,
            uses_git_bash: true,
            project_variable: Some("CLAUDE_PROJECT_DIR"),
            transcripts: Some(&transcript::claude::TRANSCRIPTS),
            style: Style::Claude,
            servers: [".claude.json", ".mcp.json"],
            permissions_file: Some("settings.json"),
            rules: [Some("CLAUDE.md"), None],
            loaded: Loaded {
                names: &["CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md", ".claude/rules"],
                looks_above_repository: true,
                beside_transcript: Some("memory/MEMORY.md"),
            },
            commands_folder: Some("commands"),
            is_per_project: true,
            tested_with: Some("2.1.358"),
            ..DEFAULTS
        },
        Host::Codex => &Agent {
            title: "Codex",
            program: "codex",
            start: &["codex"],
            folder: (Base::Home, ".codex"),
            variable: Some("CODEX_HOME"),
            shell_marks: &["CODEX_THREAD_ID", "CODEX_SANDBOX"],
            hooks: Hooks::Settings("hooks.json", include_str!("../../hooks/codex.json")),
            dialect: &dialect::codex::DIALECT,
            has_codex_trust: true,
            transcripts: Some(&transcript::codex::TRANSCRIPTS),
            style: Style::Codex,
            servers: ["config.toml", ".codex/config.toml"],
            rules: [Some("AGENTS.md"), None],
            commands_folder: Some("prompts"),
            tested_with: Some("0.177.3"),
            ..DEFAULTS
        },
        Host::Cursor => &Agent {
            title: "Cursor",
            program: "cursor",
            start: &["cursor-agent"],
            folder: (Base::Home, ".cursor"),
            shell_marks: &["CURSOR_AGENT"],
            hooks: Hooks::Settings("hooks.json", include_str!("../../hooks/cursor.json")),
            dialect: &dialect::cursor::DIALECT,
            hooks_version: Some(1),
            servers: ["mcp.json", ".cursor/mcp.json"],
            rules: [None, Some(".cursor/rules/pmb.mdc")],
            older_rules: Some(".cursorrules"),
            loaded: Loaded { names: &["AGENTS.md", ".cursorrules", ".cursor/rules"], ..Loaded::AGENTS_MD },
            is_per_project: true,
            ..DEFAULTS
        },
        Host::Windsurf => &Agent {
            title: "Windsurf",
            program: "windsurf",
            folder: (Base::Home, ".codeium/windsurf"),
            servers: ["mcp_config.json", ""],
            rules: [Some("memories/global_rules.md"), Some(".windsurf/rules/pmb.md")],
            older_rules: Some(".windsurfrules"),
            ..DEFAULTS
        },
        Host::Gemini => &Agent {
            title: "Gemini CLI",
            program: "gemini",
            start: &["gemini", "--prompt-interactive"],
            folder: (Base::HomeOr("GEMINI_CLI_HOME"), ".gemini"),
            shell_marks: &["GEMINI_CLI"],
            hooks: Hooks::Settings("settings.json", include_str!("../../hooks/gemini.json")),
            dialect: &dialect::gemini::DIALECT,
            transcripts: Some(&transcript::gemini::TRANSCRIPTS),
            servers: ["settings.json", ".gemini/settings.json"],
            rules: [Some("GEMINI.md"), Some("GEMINI.md")],
            loaded: Loaded { names: &["GEMINI.md"], ..Loaded::AGENTS_MD },
            tested_with: Some("0.72.0"),
            ..DEFAULTS
        },
        Host::Vscode => &Agent {
            title: "VS Code",
            program: "code",
            start: &["code", "chat"],
            folder: (Base::Applications, "Code/User"),
            dialect: &dialect::vscode::DIALECT,
            style: Style::Vscode,
            servers: ["mcp.json", ".vscode/mcp.json"],
            rules: [Some("prompts/pmb.instructions.md"), Some(".github/copilot-instructions.md")],
            loaded: Loaded {
                names: &["AGENTS.md", ".github/copilot-instructions.md", ".github/instructions"],
                ..Loaded::AGENTS_MD
            },
            is_per_project: true,
            ..DEFAULTS
        },
        Host::Zed => &Agent {
            title: "Zed",
            program: "zed",
            folder: (Base::ConfigOrAppData, "zed"),
            style: Style::Zed,
            servers: ["settings.json", ".zed/settings.json"],
            rules: [Some("AGENTS.md"), None],
            ..DEFAULTS
        },
        Host::Opencode => &Agent {
            title: "OpenCode",
            program: "opencode",
            start: &["opencode", "--prompt"],
            folder: (Base::Config, "opencode"),
            shell_marks: &["OPENCODE"],
            hooks: Hooks::Script("plugins/pmb.js", include_str!("../../hooks/opencode.js")),
            dialect: &dialect::opencode::DIALECT,
            transcripts: Some(&transcript::opencode::TRANSCRIPTS),
            style: Style::Opencode,
            servers: ["opencode.json", "opencode.json"],
            rules: [Some("AGENTS.md"), Some("AGENTS.md")],
            claude_fallback: ClaudeFallback::BesideAndUsers,
            tested_with: Some("1.19.5"),
            ..DEFAULTS
        },
        Host::Continue => &Agent {
            title: "Continue",
            program: "cn",
            start: &["cn"],
            folder: (Base::Home, ".continue"),
            style: Style::Continue,
            servers: ["config.yaml", ".continue/mcpServers/pmb.yaml"],
            rules: [Some("rules/pmb.md"), Some(".continue/rules/pmb.md")],
            ..DEFAULTS
        },
        Host::Pi => &Agent {
            title: "pi",
            program: "pi",
            start: &["pi"],
            folder: (Base::Home, ".pi/agent"),
            variable: Some("PI_CODING_AGENT_DIR"),
            shell_marks: &["PI_CODING_AGENT"],
            hooks: Hooks::Script("extensions/pmb.js", include_str!("../../hooks/pi.js")),
            transcripts: Some(&transcript::pi::TRANSCRIPTS),
            style: Style::Pi,
            servers: ["mcp.json", ".pi/mcp.json"],
            rules: [Some("AGENTS.md"), Some("AGENTS.md")],
            claude_fallback: ClaudeFallback::Beside,
            tested_with: Some("1.10.0"),
            ..DEFAULTS
        },
    }
}
