//! The real Gemini CLI, OpenCode and pi, and the payloads of editors that cannot run here.

use serde_json::{Value, json};

use crate::support::hosts::drive_other;
use crate::support::{Home, assert_has, assert_lacks, eventually, feed};

fn gets_the_memory(host: &str, recall_tool: &str) {
    let home = Home::with_models();
    home.run(&["connect", host]);
    home.run(&["fact", "The staging database listens on port 8443."]);
    home.run(&["fact", "Invoices are numbered by year."]);
    home.run(&["lessons", "enforce", &home.add(&["learn", "Never run yarn"])]);
    let steps = [
        ["--shell", "touch denied; yarn"].as_slice(),
        &[
            "--shell",
            "echo 1 > cart.py && git add cart.py && git -c user.name=D -c user.email=d@example.com commit -m 'Add the cart'",
        ],
        &["--call", recall_tool, r#"{"query": "invoices"}"#],
    ];
    let request = drive_other(&home, host, "which port does the staging database use?", &steps.concat());
    assert_has(&request, &["port 8443", "was denied", "numbered by year"]);
    assert!(!home.cwd.join("denied").exists());
    eventually("the turn gets its entry", || !home.entries().is_empty());

    let request = drive_other(&home, host, "hello", &[]);
    assert_has(&request, &["Last work:", "Add the cart"]);
    assert_lacks(&request, &["numbered by year"]);
    assert_eq!(home.entries().len(), 1);
}

#[test]
fn gemini_gets_the_memory() {
    gets_the_memory("gemini", "mcp_pmb_recall");
}

#[test]
fn opencode_gets_the_memory() {
    gets_the_memory("opencode", "pmb_recall");
}

#[test]
fn pi_gets_the_memory() {
    gets_the_memory("pi", "mcp__pmb__recall");
}

#[test]
fn cursor_is_answered_in_its_own_words_and_once_even_through_claudes_settings() {
    let home = Home::new();
    home.run(&["learn", "Ask before pushing."]);
    let payload = json!({"conversation_id": "c", "cursor_version": "2.4.0", "workspace_roots": [home.cwd], "hook_event_name": "sessionStart"});
    let reply = |host: &str| {
        let mut hook = home.command(&["hook", "session-restore", "--host", host]);
        let output = feed(hook.current_dir(&home.root), payload.to_string().as_bytes());
        serde_json::from_slice::<Value>(&output.stdout).unwrap_or_default()["additional_context"].to_string()
    };
    home.run(&["config", "set", "auto_recall.repeat_guard", "false"]);
    assert_has(&reply("claude-code"), &["Ask before pushing."]);
    home.run(&["connect", "cursor"]);
    assert_eq!(reply("claude-code"), "null");
    assert_has(&reply("cursor"), &["Ask before pushing."]);
}
