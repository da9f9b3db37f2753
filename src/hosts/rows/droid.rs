//! Factory Droid.

use crate::hosts::command_line::HookShell;
use crate::hosts::loaded::Loaded;
use crate::hosts::table::{Agent, Base, DEFAULTS, Hooks};
use crate::hosts::{dialect, transcript};

pub const AGENT: Agent = Agent {
    title: "Factory Droid",
    program: "droid",
    start: &["droid"],
    folder: (Base::HomeOr("FACTORY_HOME_OVERRIDE"), ".factory"),
    hooks: Hooks::Overriding {
        file: "hooks.json",
        settings: "settings.json",
        entries: include_str!("../../../hooks/droid.json"),
    },
    dialect: &dialect::droid::DIALECT,
    hook_shell: HookShell::Cmd,
    servers: ["mcp.json", ".factory/mcp.json"],
    tested_with: Some("0.225.2"),
    transcripts: Some(&transcript::droid::TRANSCRIPTS),
    rules: [Some("AGENTS.md"), Some(".factory/AGENTS.md")],
    loaded: Loaded {
        names: &["AGENTS.md", "CLAUDE.md", ".factory/AGENTS.md", ".agents/AGENTS.md"],
        users: &["AGENTS.md", "CLAUDE.md", "~/.agents/AGENTS.md"],
        ..Loaded::NOTHING
    },
    client_name: Some("factory-cli"),
    ..DEFAULTS
};
