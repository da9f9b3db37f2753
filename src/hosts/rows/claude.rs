//! Claude Code.

use crate::hosts::loaded::Loaded;
use crate::hosts::servers::Style;
use crate::hosts::table::{Agent, Base, DEFAULTS, Hooks};
use crate::hosts::{dialect, transcript};
use crate::text::shell::Syntax;

pub const AGENT: Agent = Agent {
    title: "Claude Code",
    program: "claude",
    start: &["claude"],
    folder: (Base::Home, ".claude"),
    variable: Some("CLAUDE_CONFIG_DIR"),
    shell_marks: &["CLAUDECODE"],
    shell_on_windows: || Syntax::Posix,
    hooks: Hooks::Settings("settings.json", include_str!("../../../hooks/claude-code.json")),
    dialect: &dialect::claude::DIALECT,
    project_variable: Some("CLAUDE_PROJECT_DIR"),
    transcripts: Some(&transcript::claude::TRANSCRIPTS),
    style: Style::Claude,
    servers: [".claude.json", ".mcp.json"],
    permissions_file: Some("settings.json"),
    rules: [Some("CLAUDE.md"), None],
    loaded: Loaded {
        names: &["CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md", ".claude/rules"],
        users: &["CLAUDE.md"],
        stand_in: Some("AGENTS.md"),
        looks_above_repository: true,
        follows_imports: true,
        has_auto_memory: true,
        shows_server_instructions: true,
        ..Loaded::NOTHING
    },
    commands_folder: Some("commands"),
    is_per_project: true,
    tested_with: Some("2.1.358"),
    ..DEFAULTS
};
