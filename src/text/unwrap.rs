//! Takes the user's request out of whatever a host or an editor has wrapped it in.
//!
//! Hooks and transcripts of every host read a prompt through [`request`].

use super::intent::{self, Intent};

/// Blocks that pmb, a host or an editor adds to a message.
const ADDED_TAGS: [&str; 9] = [
    "pmb-memory",
    "pmb-request",
    "system-reminder",
    "hook_context",
    "ide_selection",
    "ide_opened_file",
    "ide_diagnostics",
    "additional_data",
    "attached_files",
];
/// Codex's editor extension lists the open files before this line.
const END_OF_PREAMBLE: &str = "## My request for Codex:";
/// Gemini CLI appends the files that a prompt mentions after this line.
const START_OF_FILES: &str = "--- Content from referenced files ---";
/// A host sends a plan that the agent wrote, and the user approved, after one of these.
const BEFORE_A_PLAN: [&str; 2] = ["Implement the following plan:", "PLEASE IMPLEMENT THIS PLAN:"];
/// Claude Code handles these commands itself, so their arguments ask nothing of the agent.
const HOST_COMMANDS: &str = "add-dir agents clear color compact config context copy cost doctor effort exit export \
    fast help hooks ide login logout mcp memory model output-style permissions plugin rename resume rewind \
    sandbox status theme usage";

/// The text between a tag and its end.
pub fn inside<'a>(text: &'a str, tag: &str) -> Option<&'a str> {
    Some(text.split_once(&format!("<{tag}>"))?.1.split_once(&format!("</{tag}>"))?.0.trim())
}

/// Removes the blocks that pmb or a host has put into the text.
pub fn without_injected(text: &str) -> String {
    let mut text = text.to_owned();
    for tag in ADDED_TAGS {
        let (open, close) = (format!("<{tag}>"), format!("</{tag}>"));
        let mut pieces = text.split(&open);
        let mut kept = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            if let Some((_, after)) = piece.split_once(&close) {
                kept.push_str(after);
            }
        }
        text = kept;
    }
    text.trim().to_owned()
}

/// A transcript holds a slash command as tags. This gives it back as it was typed.
fn slash_command(text: &str) -> Option<String> {
    let name = inside(text, "command-name")?.trim_start_matches('/');
    let arguments = inside(text, "command-args").unwrap_or_default();
    let is_for_agent = HOST_COMMANDS.split(' ').all(|own| own != name);
    is_for_agent.then(|| format!("/{name} {arguments}").trim_end().to_owned())
}

/// pi puts a skill's whole text in place of its command, and the files given as arguments before the prompt.
/// This gives back what was typed.
fn without_expansions(mut text: &str) -> String {
    while text.starts_with("<file name=\"")
        && let Some((_, after)) = text.split_once("</file>")
    {
        text = after.trim_start();
    }
    if let Some((name, skill)) = text.strip_prefix("<skill name=\"").and_then(|rest| rest.split_once('"'))
        && let Some((_, arguments)) = skill.rsplit_once("\n</skill>")
    {
        return format!("/skill:{name} {}", arguments.trim());
    }
    text.to_owned()
}

/// What the user sent, with anything that they pasted. The result is empty if no person wrote the message.
pub fn request(message: &str) -> String {
    let mut message = without_injected(message);
    if message.starts_with('<') {
        message = without_expansions(&message);
    }
    let mut text = message.as_str();
    if text.starts_with('<')
        && let Some(query) = inside(text, "user_query")
    {
        text = query;
    }
    if text.starts_with("<command-") {
        return slash_command(text).unwrap_or_default();
    }
    if text.starts_with('#')
        && let Some((_, after)) = text.split_once(END_OF_PREAMBLE)
    {
        text = after;
    }
    text = text.split(START_OF_FILES).next().unwrap_or_default().trim();
    if let Some(plan) = BEFORE_A_PLAN.iter().find_map(|opening| text.strip_prefix(opening)) {
        let title = plan.trim_start().lines().next().unwrap_or_default().trim_start_matches(['#', ' ']);
        return format!("Implement the plan \"{title}\"");
    }
    if intent::classify(text) == Intent::Machine { String::new() } else { text.to_owned() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_request_is_left() {
        for (message, expected) in [
            ("<ide_opened_file>a.rs</ide_opened_file>\nsort it", "sort it"),
            (
                "# Context from my IDE setup:\n## Open tabs:\n- a.rs\n## My request for Codex:\nsort it\n",
                "sort it",
            ),
            ("<user_query>\nsort it\n</user_query>", "sort it"),
            ("sort @a.rs\n--- Content from referenced files ---\nfn main() {}", "sort @a.rs"),
            (
                "<command-name>/tidy</command-name>\n<command-args>the parser</command-args>",
                "/tidy the parser",
            ),
            ("<command-name>/model</command-name>\n<command-args>opus</command-args>", ""),
            (
                "Implement the following plan:\n\n# Cache tiles\nAlways use LRU.",
                "Implement the plan \"Cache tiles\"",
            ),
            ("<file name=\"/a.md\">\nAlways use tabs.\n</file>\nsort it", "sort it"),
            (
                "<skill name=\"tidy\" location=\"/s\">\nAlways use tabs.\n</skill>\n\nthe parser",
                "/skill:tidy the parser",
            ),
            ("Stop hook feedback:\nAlways run the tests.", ""),
            (
                "why does <user_query>x</user_query> not parse?",
                "why does <user_query>x</user_query> not parse?",
            ),
        ] {
            assert_eq!(request(message), expected);
        }
    }
}
