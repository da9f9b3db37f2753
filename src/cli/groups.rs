//! The list of commands in `pmb --help`: the main ones with their help, and then the others by subject.

use clap::Command;

use super::print;

const MAIN: [&str; 10] =
    ["setup", "status", "recall", "learn", "fact", "list", "forget", "lessons", "dashboard", "doctor"];

/// A visible command that is named nowhere in this file is listed under "Other".
const GROUPS: [(&str, &[&str]); 11] = [
    ("Write", &["note", "goals", "remind", "memd", "index"]),
    (
        "Look up",
        &[
            "show",
            "conversation",
            "sessions",
            "handoff",
            "timeline",
            "digest",
            "how",
            "fix",
            "blame",
            "ask",
            "chat",
        ],
    ),
    ("Explore", &["tui", "stats", "graph", "arcs", "profile", "demo"]),
    ("Correct", &["edit", "move", "pin", "unpin", "tag", "untag", "ttl", "restore"]),
    ("Tidy", &["dedupe", "consolidate", "compact", "prune", "forget-auto"]),
    ("Agents", &["connect", "disconnect", "hooks", "pause", "resume", "mcp", "ambient-watch"]),
    ("Tune", &["why", "auto-context", "guard", "feedback", "eval", "evolve"]),
    ("Transfer", &["import", "export", "snapshot", "sync"]),
    ("Serve", &["serve", "token", "notify"]),
    ("Settings", &["config", "projects", "workspace"]),
    ("Install", &["warmup", "reembed", "completions", "man", "uninstall"]),
];

fn indented_table(rows: Vec<Vec<String>>) -> String {
    print::table(rows).lines().flat_map(|line| ["  ", line, "\n"]).collect()
}

/// clap lists commands under a single heading, so the list goes into the help's template as text.
pub fn with_grouped_help(tree: Command) -> Command {
    let mut main = Vec::new();
    for command in MAIN.iter().filter_map(|name| tree.find_subcommand(name)) {
        let about = command.get_about().map(ToString::to_string).unwrap_or_default();
        main.push(vec![command.get_name().to_owned(), about]);
    }
    let mut groups: Vec<_> =
        GROUPS.iter().map(|(title, names)| vec![format!("{title}:"), names.join(", ")]).collect();
    let is_listed =
        |name: &str| MAIN.contains(&name) || GROUPS.iter().any(|(_, names)| names.contains(&name));
    let visible = tree.get_subcommands().filter(|command| !command.is_hide_set()).map(Command::get_name);
    let others: Vec<_> = visible.filter(|name| !is_listed(name)).collect();
    if !others.is_empty() {
        groups.push(vec!["Other:".to_owned(), others.join(", ")]);
    }
    tree.help_template(format!(
        "{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\nCommands:\n{}\n\
         More commands (`pmb help COMMAND` explains each):\n{}\nOptions:\n{{options}}{{after-help}}",
        indented_table(main),
        indented_table(groups),
    ))
}
