//! Kimi Code.

use crate::hosts::command_line::HookShell;
use crate::hosts::loaded::Loaded;
use crate::hosts::table::{Agent, Base, DEFAULTS, Hooks};
use crate::hosts::{dialect, transcript};
use crate::text::shell::Syntax;

pub const AGENT: Agent = Agent {
    title: "Kimi Code",
    program: "kimi",
    folder: (Base::Home, ".kimi-code"),
    variable: Some("KIMI_CODE_HOME"),
    shell_on_windows: || Syntax::Posix,
    hooks: Hooks::Toml("config.toml", include_str!("../../../hooks/kimi.json")),
    dialect: &dialect::kimi::DIALECT,
    hook_shell: HookShell::Cmd,
    servers: ["mcp.json", ""],
    tested_with: Some("2.1.0"),
    transcripts: Some(&transcript::kimi::TRANSCRIPTS),
    rules: [Some("AGENTS.md"), Some(".kimi-code/AGENTS.md")],
    loaded: Loaded {
        names: &[".kimi-code/AGENTS.md"],
        first_of: &["AGENTS.md", "agents.md"],
        users: &["AGENTS.md", "~/.agents/AGENTS.md"],
        ..Loaded::NOTHING
    },
    ..DEFAULTS
};
