//! What each command prints, with and without `--json`.

use std::fs;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use super::snapshot::{self, Cases, at_least, by_name, script};
use super::stable::Stable;
use super::{flags, scene};
use crate::support::{Home, feed, in_repository};

/// A table's padding depends on the length of paths and sizes, which vary.
static PADDING: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(\S)  +").unwrap());

/// The demo's memories are some hours old, so their dates depend on the time of day.
static DEMO_DATE_AND_ID: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\d{4}-\d\d-\d\d, id \w+").unwrap());

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Json,
    Text,
}

#[test]
fn every_command_keeps_its_json() {
    snapshot::check("commands.json", || run_script(Form::Json));
}

#[test]
fn every_command_keeps_its_text() {
    snapshot::check("commands-text.json", || run_script(Form::Text));
}

#[test]
fn every_command_is_run_or_has_a_reason_not_to_be() {
    let commands = snapshot::recorded(flags::SNAPSHOT);
    let lines = script("commands.txt");
    let mut missing = Vec::new();
    for (command, arguments) in &commands {
        let prefix = format!("{command} ");
        let is_alias = arguments.is_string();
        let is_listed = lines.iter().any(|line| format!("{line} ").replace(',', " ").contains(&prefix));
        if !is_alias && !is_listed {
            missing.push(command);
        }
    }
    assert!(missing.is_empty(), "fixtures/interface/commands.txt has no line for {missing:?}");
}

fn run_script(form: Form) -> Cases {
    let home = scene::home();
    scene::add_other_tools_data(&home);
    scene::add_feedback(&home);
    let mut stable = Stable::new(&home);
    let mut cases = Cases::new();
    for line in script("commands.txt") {
        let (mark, command) = line.split_at(line.find("pmb ").unwrap());
        match (mark, form) {
            ("not run: ", _) | ("json only: ", Form::Text) => continue,
            ("" | "json only: ", _) => {}
            _ => panic!("{line} has an unknown mark"),
        }
        let (command_line, input) = command.split_once(" <<< ").unwrap_or((command, ""));
        let mut arguments = words(&home, command_line);
        if form == Form::Json {
            arguments.insert(1, "--json".to_owned());
        }
        let mut program = home.command(&[]);
        // With an empty PATH, pmb finds none of the agents or notifiers that this machine has.
        program.args(arguments).env("PATH", home.folder("bin"));
        let output = feed(program.env("PMB_SYNC_KEY", "only for these tests"), input.as_bytes());
        scene::wait_for_children(&home);
        stable.learn_ids(&home);

        let mut printed = String::from_utf8(output.stdout).unwrap();
        if command == "pmb demo" {
            printed = DEMO_DATE_AND_ID.replace_all(&printed, "<date>, id <id>").into_owned();
        }
        let seen = match serde_json::from_str(&printed) {
            Ok(result) if form == Form::Json => stable.value(&pinned_part(command, result)),
            _ => stable.value(&lines(command, &printed)),
        };
        let case = match output.status.code() {
            Some(0) => seen,
            status => json!({"exit status": status, "printed": seen}),
        };
        snapshot::add(&mut cases, command, case);
    }
    cases
}

fn words(home: &Home, command: &str) -> Vec<String> {
    let mut words = shlex::split(command).unwrap().split_off(1);
    for word in &mut words {
        if word == "$SNAPSHOT" {
            let mut snapshots = fs::read_dir(home.root.join(".pmb/default/snapshots")).unwrap();
            let file = snapshots.next().unwrap().unwrap().path();
            *word = file.file_stem().unwrap().to_str().unwrap().to_owned();
        }
        *word = word.replace("$FIXTURES", in_repository("fixtures").to_str().unwrap());
    }
    words
}

fn pinned_part(command: &str, mut result: Value) -> Value {
    if command.starts_with("pmb config list") {
        return settings(&result);
    }
    if command.starts_with("pmb doctor") {
        result["findings"] = finding_keys(&result["findings"]);
    }
    result
}

/// Settings may be added, and their help may be reworded.
pub fn settings(list: &Value) -> Value {
    let mut settings = by_name(list, "key");
    for setting in settings.as_object_mut().unwrap().values_mut() {
        if setting["help"].is_string() {
            setting["help"] = json!("<help>");
        }
    }
    settings
}

/// The checks of `pmb doctor` may change, but the keys of a finding may not.
pub fn finding_keys(findings: &Value) -> Value {
    at_least(findings[0].as_object().into_iter().flatten().map(|(key, _)| key.as_str()))
}

fn lines(command: &str, printed: &str) -> Value {
    let lines = printed.lines().map(|line| PADDING.replace_all(line, "$1  ").into_owned());
    if command.starts_with("pmb config list") {
        // The last column is the help.
        return at_least(lines.map(|line| line.rsplit_once("  ").map_or(&*line, |(row, _)| row).to_owned()));
    }
    lines.collect()
}
