//! Whether a command was typed by the user or run by an agent.

use crate::model::Origin;
use crate::model::journal::Host;

/// The variables that mark the shells of agents that have no row in the table.
const OTHER_MARKS: [&str; 3] = ["COPILOT_CLI", "QWEN_CODE", "KILO"];

pub fn origin() -> Origin {
    let mut marks = Host::ALL.iter().flat_map(|host| super::agent(*host).shell_marks).chain(&OTHER_MARKS);
    if marks.any(|name| std::env::var_os(name).is_some()) { Origin::Agent } else { Origin::User }
}
