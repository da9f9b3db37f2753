//! Session summaries and checkpoints.

use serde_json::{Value, json};

use crate::support::client::Client;
use crate::support::{Home, assert_has, assert_lacks, eventually};

fn summary(home: &Home, session: &str) -> Value {
    home.json(&["sessions", "show", session])
}

#[test]
fn a_summary_follows_its_session() {
    let home = Home::new();
    let agent = home.session("one");
    agent.prompt("Add refunds to the checkout");
    agent.edit("src/refund.rs", "pub fn refund() {}");
    agent.failing_shell("cargo test", "error: no total");
    agent.fire(
        "stop",
        json!({"last_assistant_message": "I went with a separate table for refunds. One test fails."}),
    );
    assert_eq!(summary(&home, "one")["outcome"], "partial");

    agent.edit("src/total.rs", "pub fn total() {}");
    agent.shell("cargo test", "2 passed");
    agent.stop();
    let done = summary(&home, "one");
    assert_eq!(
        (&done["outcome"], &done["branch"], &done["request"]),
        (&json!("success"), &json!("main"), &json!("Add refunds to the checkout"))
    );
    let parts = &done["metadata"];
    assert_eq!(
        (&parts["topics"], &parts["technologies"]),
        (&json!(["refunds", "checkout"]), &json!(["rust", "cargo"]))
    );
    assert_eq!(
        parts["snippets"][0],
        json!({"language": "rust", "path": "src/refund.rs", "code": "pub fn refund() {}"})
    );
    assert_has(
        &format!("{} {}", parts["decisions"], parts["problems_solved"]),
        &["separate table", "no total"],
    );

    agent.prompt("Now rename the refund table");
    agent.fire("session-end", json!({}));
    assert_eq!(summary(&home, "one")["outcome"], "abandoned");
    assert_has(&home.run(&["timeline"]), &["session", "Add refunds"]);
}

#[test]
fn the_agents_or_the_users_summary_stays() {
    let home = Home::new();
    for session in ["one", "two"] {
        home.session(session).prompt("Add refunds to the checkout");
        home.session(session).stop();
    }
    let item = json!({"type": "summary", "content": "Refunds are in.", "decisions": ["Own table"]});
    Client::start(home.command(&["mcp"]).env("CLAUDE_CODE_SESSION_ID", "one"))
        .call("record_batch", json!({"items": [item]}));
    home.run(&["sessions", "edit", "two", "--text", "A dead end.", "--outcome", "abandoned"]);
    for session in ["one", "two"] {
        home.session(session).edit("a.rs", "fn a() {}");
        home.session(session).stop();
    }
    assert_eq!(home.texts("session"), ["Refunds are in.", "A dead end."]);
    assert_eq!(
        (&summary(&home, "one")["metadata"]["decisions"], &summary(&home, "two")["outcome"]),
        (&json!(["Own table"]), &json!("abandoned"))
    );
}

#[test]
fn sessions_are_pruned_by_count_and_age() {
    let home = Home::new();
    home.import([json!({"kind": "session", "ref": "session:old", "session": "old", "text": "Long ago", "created_at": "2020-01-01"})]);
    for session in ["a", "b", "c"] {
        home.session(session).prompt(&format!("Rework part {session}"));
        home.session(session).stop();
    }
    assert_has(&home.run(&["prune", "--keep", "1", "--dry-run"]), &["Would delete 3 sessions"]);
    assert_has(&home.run(&["prune", "--older-than", "30"]), &["Deleted 1 session", "Long ago"]);
    home.run(&["sessions", "delete", "c"]);
    home.run(&["prune", "--keep", "1"]);
    assert_eq!(
        home.json(&["sessions"])
            .as_array()
            .unwrap()
            .iter()
            .map(|session| &session["session"])
            .collect::<Vec<_>>(),
        ["b"]
    );
    assert_has(&home.fail(&["prune"]), &["--older-than"]);
}

#[test]
fn a_large_conversation_is_saved_redacted_and_read_in_pages() {
    let home = Home::new();
    let line = |role: &str, text: String| {
        format!(
            "{}\n",
            json!({"type": role, "sessionId": "a", "cwd": home.cwd, "message": {"content": text}})
        )
    };
    let secret = format!("ghp_{}", "a1B2".repeat(9));
    let mut transcript = line(
        "user",
        format!("Deploy with {secret} <private>my diary</private><pmb-memory>recalled</pmb-memory>"),
    );
    transcript.extend((0..300).map(|n| line("assistant", format!("Step {n}. {}", "é word ".repeat(600)))));
    home.session("a").fire("checkpoint", json!({"transcript_path": home.write("a.jsonl", transcript)}));
    eventually("the child saves it", || {
        home.command(&["sessions", "checkpoint"]).output().unwrap().status.success()
    });

    let (mut client, mut whole, mut page) = (home.mcp(), String::new(), json!(1));
    while !page.is_null() {
        let mut loaded = client.call("load_checkpoint", json!({"page": page}));
        whole += loaded["text"].as_str().unwrap();
        page = loaded["next_page"].take();
    }
    assert_has(&whole, &["Deploy with", "Step 0.", "Step 150.", "Step 299."]);
    assert_lacks(&whole, &["my diary", "recalled"]);
    assert_eq!(home.files_with(&secret), [] as [std::path::PathBuf; 0]);
    assert_has(&client.refusal("load_checkpoint", json!({"page": 9999})), &["from 1 to"]);
    assert_has(&home.session("a").start("compact"), &["load_checkpoint"]);

    let told = home.run(&["forget", "--hard", &home.add(&["fact", "Step 150. é word"])]);
    assert_has(&told, &["pmb prune --session a"]);
    home.run(&["prune", "--session", "a"]);
    assert_eq!(home.files_with("Step 150."), [] as [std::path::PathBuf; 0]);
}
