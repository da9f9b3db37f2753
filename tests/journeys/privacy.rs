//! Secrets, private passages, the off switches and erasing.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use serde_json::json;

use crate::support::agent::{HOOKS, reply_of};
use crate::support::{Home, assert_has, feed, files_below};

const NOWHERE: [PathBuf; 0] = [];

#[test]
fn no_write_path_keeps_a_secret_or_a_private_passage() {
    let home = Home::new();
    home.run(&["config", "set", "privacy.redact_patterns", r"ACME-\d{4}[a-z]+"]);
    let token = format!("gh{}_{}", "p", "Zq7leak".repeat(6));
    let text = format!(
        "deploy with {token} to postgres://admin:pw9leak@db.example.com/x as ACME-1234leak <private>leak</private> today"
    );
    home.run(&["fact", &text, "--tag", &token]);
    home.run(&["fact", "--key", "db.password", "plainleak"]);
    home.import([json!({"text": text, "ref": token, "author": token, "metadata": {"password": "leak", "deep": [text]}})]);
    let mut client = home.mcp();
    client.call("record_batch", json!({"items": [{"type": "lesson", "content": text, "project": token}, {"type": "goal", "title": text}]}));
    client.call("record_keyed_fact", json!({"subject": "ci", "attribute": "token", "value": token}));

    let play = |session: &str| {
        let agent = home.session(session);
        agent.prompt(&text);
        agent.edit("config.py", &text);
        agent.edit(".env", "ANYTHING=leak");
        agent.failing_shell(
            &format!("GITHUB_TOKEN={token} pnpm publish # <private>leak</private>"),
            &format!("Error: {text}"),
        );
        agent.commit(&text);
        agent.fire("stop", json!({"last_assistant_message": text}));
    };
    play("open");
    let lock = home.lock_store();
    play("locked");
    assert!(!files_below(&home.root.join(".pmb/default/spool")).is_empty());
    assert_eq!(home.files_with("leak"), NOWHERE);
    drop(lock);
    reply_of(&feed(&mut home.command(&["hook", &token]), b"{}"));
    assert_has(&home.read(".pmb/default/faults.log"), &["[redacted:github]"]);
    home.run(&["fact", "One more write applies the spool."]);
    assert_eq!(home.files_with("leak"), NOWHERE);
    assert_has(
        &home.recall("deploy today").concat(),
        &["with [redacted:github] to postgres://admin:[redacted:password]@db"],
    );
    assert_has(&home.fail(&["fact", "<private>all of it</private>"]), &["<private>"]);
}

#[test]
fn what_pmb_creates_is_private() {
    let home = Home::with_models();
    home.session("a").commit("Made by a hook");
    home.run(&["fact", "Made by a command"]);
    let folder = home.root.join(".pmb/default");
    for path in files_below(&folder).into_iter().chain([folder]) {
        assert_eq!(path.metadata().map_or(0, |meta| meta.permissions().mode() & 0o077), 0, "{path:?}");
    }
}

#[test]
fn each_off_switch_stops_all_capture_and_injection() {
    let home = Home::new();
    home.run(&["learn", "Use pnpm to add lodash or any package."]);
    let is_off = |variable: &str| {
        let before = home.json(&["stats"])["journal_events"].clone();
        let payload = home.session(&fastrand::u64(..).to_string()).busy_payload();
        let fire = |hook| {
            reply_of(&feed(home.command(&["hook", hook]).env("PMB_DISABLE", variable), payload.as_bytes()))
        };
        let is_silent = HOOKS.map(fire).iter().all(|reply| reply.is_null());
        assert_eq!(is_silent, home.json(&["stats"])["journal_events"] == before);
        is_silent
    };
    assert!(is_off("1") && !is_off("0"));
    let mut client = home.mcp();
    home.run(&["pause"]);
    assert!(is_off(""));
    assert_has(&client.refusal("recall", json!({"query": "pnpm"})), &["paused"]);
    home.run(&["resume"]);
    assert!(!is_off(""));

    home.run(&["config", "set", "--global", "privacy.excluded_folders", "~/sho"]);
    assert!(!is_off(""));
    home.session("a").edit("../sho/notes.txt", "from an excluded folder");
    home.session("a").shell("cd ../sho && git commit -m 'from an excluded folder'", "");
    assert_eq!(home.files_with("from an excluded folder"), NOWHERE);
    home.run(&["config", "set", "privacy.excluded_folders", "~/shop"]);
    assert!(is_off(""));
    assert_has(
        &client.refusal("record_batch", json!({"items": [{"type": "fact", "content": "x"}]})),
        &["excluded"],
    );
}

#[test]
fn forgetting_hides_at_once_and_can_be_undone() {
    let home = Home::with_models();
    let ulid = home.add(&["fact", "The staging server listens on port 8443."]);
    home.run(&["forget", &ulid[18..].to_lowercase()]);
    assert_eq!(home.recall("staging port"), [""; 0]);
    assert_has(&home.run(&["list", "--archived"]), &["8443"]);
    home.run(&["restore", &ulid]);
    assert_eq!(home.recall("staging port").len(), 1);
    assert_has(&home.fail(&["forget", &ulid, "NOSUCHID"]), &["no memory has the id"]);
    assert_eq!(home.recall("staging port").len(), 1);
}

#[test]
fn a_hard_delete_leaves_no_trace_and_does_not_come_back() {
    let home = Home::with_models();
    let lines = || {
        (0..30).map(|n| json!({"ref": n, "text": if n == 7 { "Project zanzibar is a secret merger".into() } else { format!("note {n}") }}))
    };
    home.import(lines());
    home.session("a").prompt("Remember: project zanzibar is a secret merger");
    home.run(&["export", "--out", "../.pmb/backup.jsonl"]);
    let _server = home.mcp();

    assert_has(&home.run(&["forget", "--hard", "7"]), &["Erased 1 memory", "Still in", "backup.jsonl"]);
    assert_eq!(home.files_with("zanzibar"), [home.root.join(".pmb/backup.jsonl")]);
    assert_eq!(home.import(lines())["erased"], 1);
    assert!(!home.recall("zanzibar merger").concat().contains("zanzibar"));
    assert_eq!(home.export().len(), 29);
}

#[test]
fn a_hard_delete_takes_a_keys_history_and_what_pmb_wrote_from_the_memory() {
    let home = Home::new();
    ["12 Okapi Street", "7 Okapi Road"]
        .iter()
        .for_each(|value| drop(home.run(&["fact", "--key", "user.address", value])));
    let goal = home.add(&["goals", "add", "Acquire Okapi before March"]);
    home.run(&["goals", "update", &goal, "--progress", "20"]);
    home.session("a").prompt("Plan how we acquire okapi before march, please");
    home.session("a").commit("Add a plan");
    home.session("a").stop();
    assert_has(&home.run(&["forget", "--hard", "user.address", &goal]), &["Erased 7 memories"]);
    assert_eq!(home.files_with("okapi"), NOWHERE);
}
