//! Whether a command was typed by the user or run by an agent.

use crate::model::Origin;

/// The variables by which agents mark the shells that they give their model.
const AGENT_MARKS: [&str; 10] = [
    "CLAUDECODE",
    "CODEX_THREAD_ID",
    "CODEX_SANDBOX",
    "GEMINI_CLI",
    "CURSOR_AGENT",
    "OPENCODE",
    "PI_CODING_AGENT",
    "COPILOT_CLI",
    "QWEN_CODE",
    "KILO",
];

pub fn origin() -> Origin {
    if AGENT_MARKS.iter().any(|name| std::env::var_os(name).is_some()) { Origin::Agent } else { Origin::User }
}
