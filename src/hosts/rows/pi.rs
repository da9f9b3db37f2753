//! pi.

use crate::hosts::loaded::Loaded;
use crate::hosts::servers::Style;
use crate::hosts::table::{Agent, Base, DEFAULTS, Hooks};
use crate::hosts::transcript;
use crate::text::shell::Syntax;

pub const AGENT: Agent = Agent {
    title: "pi",
    program: "pi",
    start: &["pi"],
    folder: (Base::Home, ".pi/agent"),
    variable: Some("PI_CODING_AGENT_DIR"),
    shell_marks: &["PI_CODING_AGENT"],
    shell_on_windows: || Syntax::Posix,
    hooks: Hooks::Script("extensions/pmb.js", plugin!("pi", "pi.js")),
    transcripts: Some(&transcript::pi::TRANSCRIPTS),
    style: Style::Pi,
    servers: ["mcp.json", ".pi/mcp.json"],
    rules: [Some("AGENTS.md"), Some("AGENTS.md")],
    loaded: Loaded {
        first_of: &["AGENTS.override.md", "AGENTS.md", "CLAUDE.md"],
        users_first_of: &["AGENTS.override.md", "AGENTS.md", "CLAUDE.md"],
        looks_above_repository: true,
        ..Loaded::NOTHING
    },
    tested_with: Some("1.10.0"),
    ..DEFAULTS
};
