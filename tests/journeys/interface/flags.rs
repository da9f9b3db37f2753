//! The flags and positionals of every command, read from its `--help`. The wording is not pinned.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use super::snapshot::{self, Cases, at_least, script};
use crate::support::Home;

/// Every command repeats these, so only the top level records them.
const EVERYWHERE: [&str; 4] = ["--help", "--json", "--workspace", "--config"];

static OPTION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(?:(?<short>-\w), )?(?<long>--[\w-]+)(?<value> \[?<)?").unwrap());
static NOTE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\[(alias|possible values|default|env)(?:es)?: ([^\]]+)\]").unwrap());
static TOP_LEVEL_COMMAND: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?m)^\s+pmb,([\w-]+)\)").unwrap());

pub const SNAPSHOT: &str = "flags.json";

#[test]
fn every_command_keeps_its_flags() {
    snapshot::check(SNAPSHOT, || {
        let home = Home::new();
        let mut waiting = BTreeSet::from(["pmb".to_owned()]);
        waiting.extend(snapshot::recorded(SNAPSHOT).keys().cloned());
        // The completion script also names the commands that the help hides.
        for found in TOP_LEVEL_COMMAND.captures_iter(&home.run(&["completions", "bash"])) {
            waiting.insert(format!("pmb {}", &found[1]));
        }
        waiting.remove("pmb help");

        let mut cases = Cases::new();
        while let Some(command) = waiting.pop_first() {
            let help = Help::of(&home, &command);
            if command != "pmb" && help.command == command {
                waiting.extend(help.subcommands.iter().map(|name| format!("{command} {name}")));
            }
            let seen = if help.command == command { at_least(help.arguments) } else { json!(help.command) };
            cases.insert(command, seen);
        }
        cases
    });
}

#[test]
fn the_spellings_that_no_help_shows_are_still_accepted() {
    snapshot::check("spellings.json", || {
        let home = Home::new();
        let mut cases = Cases::new();
        for line in script("spellings.txt") {
            cases.insert(line.clone(), Value::from(Help::of(&home, &line).command));
        }
        cases
    });
}

#[derive(Default)]
struct Help {
    /// The command that the help is for, which differs for an alias. For a refused command, the error.
    command: String,
    subcommands: Vec<String>,
    /// One fact about an argument each, such as `--top takes a value`.
    arguments: Vec<String>,
}

impl Help {
    fn of(home: &Home, command: &str) -> Self {
        let words: Vec<&str> = command.split(' ').skip(1).collect();
        let output = home.command(&words).arg("--help").output().unwrap();
        let mut help = Self::default();
        if !output.status.success() {
            help.command = String::from_utf8_lossy(&output.stderr).into_owned();
            return help;
        }
        let mut section = "";
        let mut positionals = 0;
        let mut argument = String::new();
        for line in std::str::from_utf8(&output.stdout).unwrap().lines() {
            let entry = line.trim_start();
            let first_word = entry.split(' ').next().unwrap();
            if let Some(usage) = line.strip_prefix("Usage: ") {
                let names = usage.split(' ').skip(1).take_while(|word| word.starts_with(char::is_lowercase));
                help.command = names.fold("pmb".to_owned(), |command, name| format!("{command} {name}"));
            } else if entry == line {
                if line.ends_with(':') {
                    section = line;
                }
            } else if section == "Commands:" {
                if first_word != "help" {
                    help.subcommands.push(first_word.to_owned());
                }
                for note in NOTE.captures_iter(entry) {
                    help.subcommands.extend(note[2].split(", ").map(str::to_owned));
                }
            } else if section == "Arguments:" || section.to_lowercase().ends_with("options:") {
                if let Some(option) = OPTION.captures(entry) {
                    argument = option["long"].to_owned();
                    if command != "pmb" && EVERYWHERE.contains(&argument.as_str()) {
                        continue;
                    }
                    let short = option.name("short").map(|short| short.as_str());
                    let value = if option.name("value").is_some() { " VALUE" } else { "" };
                    help.arguments.push(format!("{argument}{value}"));
                    help.arguments.extend(short.map(|short| format!("{argument} alias {short}")));
                } else if section == "Arguments:" && line[2..].starts_with(['<', '[']) {
                    positionals += 1;
                    argument = first_word.to_owned();
                    help.arguments.push(format!("{argument} at {positionals}"));
                }
                help.add_notes(&argument, entry);
            }
        }
        help
    }

    /// Reads notes such as `[alias: --all]`. A default of several words is prose, and is left out.
    fn add_notes(&mut self, argument: &str, entry: &str) {
        for note in NOTE.captures_iter(entry) {
            let kind = note[1].replace("possible values", "accepts");
            if kind == "default" && note[2].contains(' ') {
                continue;
            }
            for value in note[2].split(", ") {
                self.arguments.push(format!("{argument} {kind} {value}"));
            }
        }
    }
}
