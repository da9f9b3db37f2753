//! Qwen Code.

use crate::hosts::command_line::HookShell;
use crate::hosts::loaded::Loaded;
use crate::hosts::table::{Agent, Base, DEFAULTS, Hooks};
use crate::hosts::{dialect, transcript};
use crate::text::shell::Syntax;

/// It takes Git Bash if it was started from there, and otherwise what `ComSpec` names. Its hooks inherit both.
fn shell_on_windows() -> Syntax {
    let has = |name: &str, parts: &[&str]| {
        std::env::var(name).is_ok_and(|value| parts.iter().any(|part| value.to_lowercase().contains(part)))
    };
    if has("MSYSTEM", &["mingw", "msys"]) || has("TERM", &["msys", "cygwin"]) {
        Syntax::Posix
    } else if has("ComSpec", &["powershell.exe", "pwsh.exe"]) {
        Syntax::PowerShell
    } else {
        Syntax::Cmd
    }
}

pub const AGENT: Agent = Agent {
    title: "Qwen Code",
    program: "qwen",
    start: &["qwen", "--prompt-interactive"],
    folder: (Base::Home, ".qwen"),
    variable: Some("QWEN_HOME"),
    shell_marks: &["QWEN_CODE"],
    shell_on_windows,
    hooks: Hooks::Settings("settings.json", include_str!("../../../hooks/qwen.json")),
    dialect: &dialect::qwen::DIALECT,
    hook_shell: HookShell::EscapingQuotes,
    servers: ["settings.json", ".qwen/settings.json"],
    tested_with: Some("0.24.4"),
    transcripts: Some(&transcript::qwen::TRANSCRIPTS),
    rules: [Some("rules/pmb.md"), Some(".qwen/rules/pmb.md")],
    loaded: Loaded {
        names: &["QWEN.md", "AGENTS.md", ".qwen/QWEN.local.md", ".qwen/rules"],
        users: &["QWEN.md", "AGENTS.md", "rules"],
        shows_server_instructions: true,
        ..Loaded::NOTHING
    },
    ..DEFAULTS
};
