//! Moving from pmb-ai. The real pmb-ai made `fixtures/pmb-ai`, through `make.py` there.

use std::fs;

use serde_json::{Value, json};

use crate::support::client::Client;
use crate::support::hosts::drive;
use crate::support::{Home, PMB, assert_has, assert_lacks, feed, files_below, in_repository, succeed};

const LESSON: &str = "Seed packets are counted in grams, never in pieces.";

fn with_pmb_ai(mut home: Home) -> Home {
    home.cwd = home.repository("code/garden");
    let fixture = in_repository("fixtures/pmb-ai/home");
    for file in files_below(&fixture) {
        let name = file.strip_prefix(&fixture).unwrap().to_str().unwrap().replace("dot-", ".");
        let text = fs::read_to_string(&file).unwrap();
        match name.strip_suffix(".sql") {
            Some(store) => {
                rusqlite::Connection::open(home.write(store, "")).unwrap().execute_batch(&text).unwrap()
            }
            None => drop(
                home.write(&name, text.replace("/home/dev/code", &format!("{}/code", home.root.display()))),
            ),
        }
    }
    home
}

fn old_files(home: &Home) -> Vec<Vec<u8>> {
    files_below(&home.root.join(".pmb/workspaces")).iter().map(|file| fs::read(file).unwrap()).collect()
}

#[test]
fn every_memory_moves_over_and_the_old_files_stay_as_they_are() {
    let home = with_pmb_ai(Home::new());
    let before = old_files(&home);
    assert_eq!(home.json(&["import", "pmb-ai", "--dry-run"])["added"], 33);
    assert!(home.export().is_empty());
    let (first, second) = (home.json(&["import", "pmb-ai"]), home.json(&["import", "pmb-ai"]));
    assert_eq!([&first["added"], &first["skipped"], &second["added"], &second["updated"]], [33, 0, 0, 0]);
    assert!(old_files(&home) == before);

    for store in files_below(&home.root.join(".pmb/workspaces"))
        .iter()
        .filter(|file| file.extension().unwrap() == "sqlite")
    {
        let db = rusqlite::Connection::open(store).unwrap();
        let mut ids = db.prepare("SELECT ulid, archived_at IS NOT NULL FROM events").unwrap();
        for row in ids.query_map([], |row| Ok((row.get::<_, String>(0)?, row.get::<_, bool>(1)?))).unwrap() {
            let (id, was_archived) = row.unwrap();
            assert_eq!(!home.json(&["show", &id])["archived_at"].is_null(), was_archived, "{id}");
        }
    }
    let lessons = home.run(&["lessons"]);
    assert_has(&lessons, &[LESSON, "followed 1", "ignored 1", "Label every tray"]);
    assert_lacks(&lessons, &["plum trees"]);
    assert_has(&home.run(&["show", "user.city"]), &["Ghent", "Porto", "Tartu"]);
    assert_has(&home.run(&["goals"]), &["Automate irrigation", "40"]);
    assert_has(&home.run(&["-w", "4909b747fe2f", "tagged", "soil"]), &["pH of 6.4"]);
    assert_has(&home.run(&["projects"]), &["garden", "ledger"]);
    assert_eq!(home.run(&["config", "get", "recall.top_k"]).trim(), "7");
    assert_lacks(&home.run_in(&home.repository("code/ledger"), &["list"]), &["Seed packets"]);
}

#[test]
fn setup_takes_its_place_and_claude_recalls_from_it() {
    let home = with_pmb_ai(Home::with_models());
    assert_has(&home.run(&["setup", "--yes"]), &["From pmb-ai: 33 added"]);
    for file in files_below(&home.root).iter().filter(|file| !file.starts_with(home.root.join(".pmb"))) {
        let text = fs::read_to_string(file).unwrap_or_default();
        assert_lacks(&text, &["/home/dev/venv", "PMB_CWD", "PMB-RULES"]);
    }
    home.run(&["config", "set", "session_restore.enabled", "false"]);
    let steps = json!([
        {"call": "mcp__pmb__recall", "args": {"query": "mulch for strawberries"}, "expect": [LESSON]},
        {"say": "Grams.", "expect": ["Straw, laid in May."]},
    ]);
    drive(&home, "claude", "what unit do we use to count seed packets?", steps, &[]);
}

#[test]
fn its_export_is_read_and_adds_nothing_to_its_home() {
    let (home, file) = (with_pmb_ai(Home::new()), in_repository("fixtures/pmb-ai/export.json"));
    assert_eq!(home.json(&["import", "pmb-ai", file.to_str().unwrap()])["added"], 27);
    home.run(&["import", "pmb-ai"]);
    assert_eq!(home.export().len(), 33);
    assert_has(
        &home.fail(&["import", "pmb-ai", home.write("other.json", "[]").to_str().unwrap()]),
        &["is not what"],
    );
}

#[test]
#[cfg(unix)]
fn its_program_names_and_commands_work() {
    let home = Home::new();
    let named = |name: &str| {
        std::os::unix::fs::symlink(PMB, home.root.join(name)).unwrap();
        home.program(home.root.join(name).to_str().unwrap())
    };
    succeed(named("pmb-ai").args(["learn", "Ask before pushing."]));
    assert_eq!(
        Client::start(&mut named("pmb-mcp")).call("recall", json!({"query": "pushing"}))["n_results"],
        1
    );
    let payload = home.session("a").busy_payload();
    let reply = feed(
        named("pmb-hook").args(["session-restore", "--max-chars", "3000", "--quiet"]),
        payload.as_bytes(),
    );
    assert_has(
        &serde_json::from_slice::<Value>(&reply.stdout).unwrap().to_string(),
        &["Ask before pushing."],
    );

    for line in [
        "workspaces",
        "digest",
        "overview pushing",
        "track changes",
        "graph top",
        "health lessons-impact",
        "prune-expired",
        "export --include-archived",
        "connect cursor --stdio --dry-run",
        "forget-topic pushing --dry-run",
    ] {
        assert_ne!(home.run(&line.split(' ').collect::<Vec<_>>()), "", "{line}");
    }
    assert_has(&home.fail(&["daemon", "start"]), &["pmb has no `daemon`", "pmb doctor"]);
}
