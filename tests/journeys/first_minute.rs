//! What works while `setup` gets the model, and after that has gone wrong.

use std::fs::File;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::servers::{Api, Running};
use crate::support::{Home, MODELS, assert_has, assert_lacks, eventually, feed};

const MODEL_FILE: &str = "granite-embedding-107m-multilingual.1.pmb";
const RULE: &str = "Never run migrations against the production database.";

fn setup_command(home: &Home, hub: &Api) -> Command {
    home.write("shop/AGENTS.md", format!("# Rules\n\n- {RULE}\n"));
    let mut setup = home.command(&["setup", "claude-code", "--yes"]);
    setup.env("HF_ENDPOINT", &hub.url);
    setup
}

/// Returns once the setup has said that it gets the model. What it prints goes to `setup.log`.
fn start_setup(home: &Home, hub: &Api) -> Running {
    let log = File::create(home.root.join("setup.log")).unwrap();
    let setup = Running::start(setup_command(home, hub).stdout(log.try_clone().unwrap()).stderr(log));
    eventually("the notice of the download", || home.read("setup.log").contains("you can start now"));
    setup
}

/// Runs the command that the setup has written, as the agent would.
fn assert_prompt_hook_recalls(home: &Home, session: &str) {
    let settings: Value = serde_json::from_str(&home.read(".claude/settings.json")).unwrap();
    let hook = settings["hooks"]["UserPromptSubmit"][0]["hooks"][0]["command"].as_str().unwrap();
    let prompt = "should I use npm or pnpm to install lodash here?";
    let payload = json!({"session_id": session, "cwd": home.cwd, "prompt": prompt});
    let printed = feed(home.program("sh").args(["-c", hook]), payload.to_string().as_bytes()).stdout;
    assert_has(&String::from_utf8_lossy(&printed), &["Use pnpm here, never npm"]);
}

#[test]
fn all_works_by_words_during_the_download_and_after_its_interruption() {
    let (home, hub) = (Home::new(), Api::start(|_| None));
    let mut setup = start_setup(&home, &hub);
    eventually("the download", || !hub.requests().is_empty());
    assert_has(&home.read("setup.log"), &["Claude Code: updated", "Restart your agent", "`pmb warmup`"]);
    assert_has(&home.recall("migrations").concat(), &[RULE]);
    home.run(&["learn", "Use pnpm here, never npm"]);
    assert_prompt_hook_recalls(&home, "during");

    assert!(!setup.terminate());
    assert_prompt_hook_recalls(&home, "afterwards");
    assert_has(&home.run(&["status"]), &["`pmb warmup` gets the model"]);
}

#[test]
fn a_failed_download_leaves_a_working_installation_and_names_the_way_out() {
    let (home, hub) = (Home::new(), Api::start(|_| Some(("503 Service Unavailable", String::new()))));
    let output = setup_command(&home, &hub).arg("--json").output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_has(&report["errors"].to_string(), &["by words alone", "`pmb warmup`", "--from DIR", "503"]);
    assert_has(&report["messages"].to_string(), &["Claude Code: updated", "Restart your agent"]);
    home.run(&["learn", "Use pnpm here, never npm"]);
    assert_prompt_hook_recalls(&home, "afterwards");
}

#[test]
fn what_was_stored_meanwhile_gets_its_vectors_and_a_running_server_takes_up_the_model() {
    let (home, hub) = (Home::new(), Api::start(|_| None));
    // The test stands in for another process that is getting the model, for which the setup then waits.
    let lock = File::create(home.folder("no-models").join(".lock")).unwrap();
    lock.lock().unwrap();
    let mut setup = start_setup(&home, &hub);
    home.run(&["fact", "Invoices are stored in the Postgres database."]);
    let mut server = home.mcp();
    let mut recall = || server.call("recall", json!({"query": "в какой базе хранятся счета?"})).to_string();
    assert_lacks(&recall(), &["Postgres"]);

    std::os::unix::fs::symlink(MODELS.join(MODEL_FILE), home.models.join(MODEL_FILE)).unwrap();
    lock.unlock().unwrap();
    assert!(setup.0.wait().unwrap().success(), "{}", home.read("setup.log"));
    assert_eq!(home.read("setup.log").matches("Restart your agent").count(), 1);
    assert_has(&home.run(&["doctor"]), &["up to date"]);
    assert_has(&recall(), &["Postgres"]);
}
