//! Conversations are kept by the hooks and by a backfill, and `recall` finds their passages.

use serde_json::{Value, json};

use crate::support::{Home, assert_has, assert_lacks};

fn turn(home: &Home, session: &str, prompt: &str, answer: &str) {
    let agent = home.session(session);
    agent.prompt(prompt);
    agent.fire("stop", json!({"last_assistant_message": answer}));
}

fn passages(home: &Home, arguments: &[&str]) -> Vec<Value> {
    let found = home.json(&[&["recall"], arguments].concat());
    let results = found["results"].as_array().unwrap().iter();
    results.filter(|result| result["source"] == "conversation").cloned().collect()
}

fn contents(home: &Home, query: &str) -> String {
    passages(home, &[query]).iter().map(|passage| passage["content"].as_str().unwrap()).collect()
}

/// Writes a transcript of Claude Code from lines of a role and a text, all dated now.
fn transcript(home: &Home, session: &str, lines: &[(&str, &str)]) -> std::path::PathBuf {
    let mut text = String::new();
    for (number, (role, said)) in lines.iter().enumerate() {
        let line = json!({
            "type": role, "sessionId": session, "cwd": home.cwd, "gitBranch": "paging", "uuid": format!("u{number}"),
            "timestamp": jiff::Timestamp::now().to_string(), "message": {"role": role, "content": said},
        });
        text += &format!("{line}\n");
    }
    home.write(&format!(".claude/projects/shop/{session}.jsonl"), text)
}

#[test]
fn a_turn_that_changed_nothing_is_found_at_once_by_the_end_of_a_long_answer() {
    let home = Home::new();
    let filler = "This part of the review says nothing of note. ".repeat(100);
    turn(
        &home,
        "a",
        "review the retry logic",
        &format!("{filler}The backoff overflows after nine attempts."),
    );
    turn(&home, "b", "explain the invoice numbering", "Invoices are numbered for each year.");

    let found = passages(&home, &["when does the backoff overflow"]);
    assert_eq!((&found[0]["session"], &found[0]["kind"]), (&json!("a"), &json!("message")));
    assert_eq!(found[0]["host"], "claude-code");
    let content = found[0]["content"].as_str().unwrap();
    assert_has(content, &["Agent: ", "after nine attempts"]);
    assert!(content.chars().count() <= 1500);
    assert_has(&home.run(&["recall", "backoff overflows"]), &["message"]);

    assert!(passages(&home, &["backoff", "--kind", "lesson"]).is_empty());
    assert!(passages(&home, &["backoff", "--to", "2020-01-01"]).is_empty());
    assert_lacks(&home.run_in(&home.repository("blog"), &["recall", "backoff"]), &["message"]);
    assert!(home.texts("message").is_empty());
}

#[test]
fn a_note_ranks_above_the_conversation_that_taught_it_and_no_prompt_gets_a_passage() {
    for home in [Home::new(), Home::with_models()] {
        turn(
            &home,
            "a",
            "From now on always use pnpm in this repo",
            "Understood: I will use pnpm in this repo.",
        );
        turn(&home, "a", "look over the mail queue", "The mail queue drops letters when Redis restarts.");
        assert_eq!(home.json(&["recall", "use pnpm"])["results"][0]["kind"], "lesson");
        assert_lacks(
            &home.session("b").prompt("make the mail queue survive Redis restarts"),
            &["drops letters"],
        );
    }
}

#[test]
fn a_passage_is_found_by_its_meaning_once_it_has_a_vector() {
    let home = Home::with_models();
    turn(&home, "a", "look at the invoices", "Customers were charged twice because the webhook was retried.");
    turn(&home, "b", "look at the styles", "The sidebar overlaps the footer on narrow screens.");
    turn(&home, "c", "look at the logs", "Old log files are compressed every night.");
    home.run(&["warmup"]);
    assert_eq!(passages(&home, &["duplicate payments"])[0]["session"], "a");
}

#[test]
fn the_end_of_a_session_adds_the_answers_that_only_its_transcript_has() {
    let home = Home::new();
    let (prompt, last) = ("find out why the export is slow", "It is quick now.");
    turn(&home, "a", prompt, last);
    let between = "The profiler blames the CSV quoting.";
    let file = transcript(&home, "a", &[("user", prompt), ("assistant", between), ("assistant", last)]);
    home.session("a").fire("session-end", json!({"transcript_path": file}));
    home.run(&["compact"]);
    home.run(&["import", "claude-code"]);

    let found = passages(&home, &["export profiler quoting"]);
    assert_eq!(found.len(), 1);
    assert_eq!(found[0]["content"], format!("User: {prompt}\nAgent: {between}\nAgent: {last}"));
    assert_eq!(found[0]["branch"], "paging");
}

#[test]
fn a_backfill_keeps_redacted_conversations_unless_they_are_switched_off() {
    let home = Home::new();
    let token = format!("ghp_{}", "a1B2c3".repeat(6));
    let asked = format!("why is the mirror refusing {token}? <private>my landlord is Otto</private>");
    transcript(&home, "a", &[("user", &asked), ("assistant", "The mirror wants a fine-grained token.")]);

    home.run(&["config", "set", "conversations.enabled", "false"]);
    home.run(&["import", "claude-code"]);
    turn(&home, "b", "explain the tide tables", "They come from the harbour office.");
    home.run(&["config", "reset", "conversations.enabled"]);
    assert_eq!(contents(&home, "mirror tide"), "");

    assert_has(&home.run(&["import", "claude-code"]), &["1 turn of conversation"]);
    assert_has(&contents(&home, "mirror refusing"), &["[redacted:", "fine-grained"]);
    assert_has(&home.run(&["import", "claude-code"]), &["Nothing new"]);
    for text in [&token, "Otto"] {
        assert!(home.files_with(text).iter().all(|file| file.starts_with(home.root.join(".claude"))));
    }
}

#[test]
fn conversations_follow_their_project_into_another_and_outlive_their_index() {
    let home = Home::new();
    turn(&home, "a", "explain the tide tables", "They come from the harbour office.");
    let blog = home.repository("blog");
    home.run_in(&blog, &["fact", "The blog is static"]);
    home.run(&["projects", "merge", "shop", "blog"]);
    assert_has(&home.run_in(&blog, &["recall", "harbour office"]), &["harbour office"]);

    home.run(&["doctor", "--repair"]);
    assert_has(&contents(&home, "harbour office"), &["tide tables"]);
}
