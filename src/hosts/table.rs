//! Where each agent keeps its settings. A path is below the agent's own folder, or below the project.

use super::servers::Style;
use crate::model::journal::Host;

pub enum Base {
    Home,
    /// `~/.config`, also on macOS.
    Config,
    /// Where the system keeps applications' settings.
    Applications,
}

pub enum Hooks {
    None,
    /// A settings file, and the entries that go there, with a hook's name for each command.
    Settings(&'static str, &'static str),
    /// A file of ours, and its code.
    Script(&'static str, &'static str),
}

pub struct Agent {
    pub title: &'static str,
    pub(super) program: &'static str,
    pub(super) folder: (Base, &'static str),
    /// The variable that moves that folder.
    pub(super) variable: Option<&'static str>,
    pub(super) hooks: Hooks,
    pub(super) style: Style,
    /// The user's and the project's file for MCP servers.
    pub(super) servers: [&'static str; 2],
    /// Likewise for its instructions.
    pub(super) rules: [Option<&'static str>; 2],
    /// A project's file in which pmb-ai put its block.
    pub(super) older_rules: Option<&'static str>,
    pub(super) commands_folder: Option<&'static str>,
    /// `connect` puts the server in the project unless told otherwise, as pmb-ai does.
    pub is_per_project: bool,
    /// The tests run this version for real.
    pub tested_with: Option<&'static str>,
}

const EDITOR: Agent = Agent {
    title: "",
    program: "",
    folder: (Base::Home, ""),
    variable: None,
    hooks: Hooks::None,
    style: Style::Plain,
    servers: ["", ""],
    rules: [None, None],
    older_rules: None,
    commands_folder: None,
    is_per_project: false,
    tested_with: None,
};

pub fn agent(host: Host) -> &'static Agent {
    match host {
        Host::ClaudeCode => &Agent {
            title: "Claude Code",
            program: "claude",
            folder: (Base::Home, ".claude"),
            variable: Some("CLAUDE_CONFIG_DIR"),
            hooks: Hooks::Settings("settings.json", include_str!("../../hooks/claude-code.json")),
            style: Style::Claude,
            servers: [".claude.json", ".mcp.json"],
            rules: [Some("CLAUDE.md"), None],
            commands_folder: Some("commands"),
            is_per_project: true,
            tested_with: Some("2.1.358"),
            ..EDITOR
        },
        Host::Codex => &Agent {
            title: "Codex",
            program: "codex",
            folder: (Base::Home, ".codex"),
            variable: Some("CODEX_HOME"),
            hooks: Hooks::Settings("hooks.json", include_str!("../../hooks/codex.json")),
            style: Style::Codex,
            servers: ["config.toml", ".codex/config.toml"],
            rules: [Some("AGENTS.md"), None],
            commands_folder: Some("prompts"),
            tested_with: Some("0.177.3"),
            ..EDITOR
        },
        Host::Cursor => &Agent {
            title: "Cursor",
            program: "cursor",
            folder: (Base::Home, ".cursor"),
            hooks: Hooks::Settings("hooks.json", include_str!("../../hooks/cursor.json")),
            servers: ["mcp.json", ".cursor/mcp.json"],
            rules: [None, Some(".cursor/rules/pmb.mdc")],
            older_rules: Some(".cursorrules"),
            is_per_project: true,
            ..EDITOR
        },
        Host::Windsurf => &Agent {
            title: "Windsurf",
            program: "windsurf",
            folder: (Base::Home, ".codeium/windsurf"),
            servers: ["mcp_config.json", ""],
            rules: [Some("memories/global_rules.md"), Some(".windsurf/rules/pmb.md")],
            older_rules: Some(".windsurfrules"),
            ..EDITOR
        },
        Host::Gemini => &Agent {
            title: "Gemini CLI",
            program: "gemini",
            folder: (Base::Home, ".gemini"),
            hooks: Hooks::Settings("settings.json", include_str!("../../hooks/gemini.json")),
            servers: ["settings.json", ".gemini/settings.json"],
            rules: [Some("GEMINI.md"), Some("GEMINI.md")],
            tested_with: Some("0.72.0"),
            ..EDITOR
        },
        Host::Vscode => &Agent {
            title: "VS Code",
            program: "code",
            folder: (Base::Applications, "Code/User"),
            style: Style::Vscode,
            servers: ["mcp.json", ".vscode/mcp.json"],
            rules: [Some("prompts/pmb.instructions.md"), Some(".github/copilot-instructions.md")],
            is_per_project: true,
            ..EDITOR
        },
        Host::Zed => &Agent {
            title: "Zed",
            program: "zed",
            folder: (Base::Config, "zed"),
            style: Style::Zed,
            servers: ["settings.json", ".zed/settings.json"],
            rules: [Some("AGENTS.md"), None],
            ..EDITOR
        },
        Host::Opencode => &Agent {
            title: "OpenCode",
            program: "opencode",
            folder: (Base::Config, "opencode"),
            hooks: Hooks::Script("plugins/pmb.js", include_str!("../../hooks/opencode.js")),
            style: Style::Opencode,
            servers: ["opencode.json", "opencode.json"],
            rules: [Some("AGENTS.md"), Some("AGENTS.md")],
            tested_with: Some("1.19.5"),
            ..EDITOR
        },
        Host::Continue => &Agent {
            title: "Continue",
            program: "cn",
            folder: (Base::Home, ".continue"),
            style: Style::Continue,
            servers: ["config.yaml", ".continue/mcpServers/pmb.yaml"],
            rules: [Some("rules/pmb.md"), Some(".continue/rules/pmb.md")],
            ..EDITOR
        },
        Host::Pi => &Agent {
            title: "pi",
            program: "pi",
            folder: (Base::Home, ".pi/agent"),
            variable: Some("PI_CODING_AGENT_DIR"),
            hooks: Hooks::Script("extensions/pmb.js", include_str!("../../hooks/pi.js")),
            style: Style::Pi,
            servers: ["mcp.json", ".pi/mcp.json"],
            rules: [Some("AGENTS.md"), Some("AGENTS.md")],
            tested_with: Some("1.10.0"),
            ..EDITOR
        },
    }
}
