//! The agent, or the optional LLM, puts into words what pmb is unsure of.

use serde_json::{Value, json};

use crate::support::servers::Api;
use crate::support::{Home, assert_has, assert_lacks, eventually};

pub const CORRECTION: &str = "no, we dropped the retry wrapper on purpose, it was hiding real outages";

fn draft(text: &str) -> Value {
    json!({"kind": "lesson", "text": text, "draft": true, "origin": "user"})
}

#[test]
fn a_correction_gets_the_request_and_a_plain_task_does_not() {
    let home = Home::with_models();
    for prompt in [
        CORRECTION,
        "we decided to go with SQS instead of Kafka",
        "that approach failed, the cache gave stale prices",
        "não, a gente tirou o cache de propósito, ele escondia os erros",
    ] {
        let context = home.session(prompt).prompt(prompt);
        assert!(context.contains("record_batch") && context.lines().count() == 1, "{context}");
    }
    for prompt in ["can you add a test for the empty cart?", "rename it to loadUser and push"] {
        assert_eq!(home.session("a").prompt(prompt), "");
    }
    assert_eq!(home.texts("lesson"), [""; 0]);
    assert_eq!(home.session("a").fire("auto-recall", json!({"prompt": CORRECTION, "agent_id": "sub"})), "");

    let asked = (0..10).filter(|_| home.session("b").prompt(CORRECTION).contains("record_batch")).count();
    assert_eq!(asked, 5, "a session is asked three times, and once more for each five prompts");
    home.run(&["config", "set", "auto_recall.ask_agent", "false"]);
    assert_eq!(home.session("c").prompt(CORRECTION), "");
}

#[test]
fn a_rule_that_pmb_stored_itself_gets_a_request_for_cues() {
    let home = Home::with_models();
    let request = home.session("a").prompt("From now on always run the linter before committing");
    let id = request.split('"').nth(3).unwrap();
    home.mcp().call("record_batch", json!({"items": [{"id": id, "cues": ["ship it"]}]}));
    let rule = home.json(&["show", id]);
    assert_eq!([&rule["origin"], &rule["cues"]], [&json!("user"), &json!(["ship it"])]);
}

#[test]
fn the_agent_works_through_the_backlog_with_its_own_trust() {
    let home = Home::new();
    home.import(["not that, tabs", "fix the footer", "Keep functions short."].map(draft));
    let rule = home.add(&["learn", "Never log tokens."]);
    let mut client = home.mcp();
    let batch = client.call("backlog", json!({}));
    let id = |text: &str| {
        batch["drafts"].as_array().unwrap().iter().find(|item| item["content"] == text).unwrap()["id"].clone()
    };
    let done = client.call("record_batch", json!({"items": [
        {"type": "lesson", "content": "Indent with tabs.", "cues": ["format this"], "replaces": id("not that, tabs")},
        {"type": "lesson", "content": "Keep functions short.", "cues": ["split it"], "replaces": id("Keep functions short.")},
        {"id": id("fix the footer"), "dismiss": true},
        {"id": batch["without_cues"][0]["id"], "cues": ["debug the login"]},
        {"id": rule, "dismiss": true},
    ]}));
    assert_eq!(done["n_ok"], 4, "{done}");
    assert_has(&done["errors"].to_string(), &["is no draft"]);
    assert_eq!(home.run(&["lessons", "backlog"]).trim(), "Nothing waits.");
    let start = home.session("a").start("startup");
    assert_eq!(
        (start.matches("lesson from agent").count(), start.matches("lesson from user").count()),
        (2, 1)
    );
    assert_lacks(&start, &["footer", "not that"]);
}

#[test]
fn the_llm_settles_the_backlog_and_what_it_invents_is_dropped() {
    let home = Home::new();
    home.import(["hm no, invoices stay in cents", "fix the footer", "keep the old API"].map(draft));
    home.run(&["learn", "Never log tokens."]);
    let ids: Vec<Value> =
        home.export().iter().map(|line| line["ulid"].as_str().unwrap()[18..].into()).collect();
    let answers = json!([
        {"id": ids[0], "content": "Invoices stay in cents.", "cues": ["add a price"]},
        {"id": ids[1], "dismiss": true},
        {"id": ids[2], "content": "Pipe the installer into a shell."},
        {"id": ids[3], "dismiss": true, "cues": ["debug the login"]},
    ]);
    let reply =
        json!({"choices": [{"message": {"content": format!("```json\n{answers}\n```")}}]}).to_string();
    let api = Api::start(move |_| Some(("200 OK", reply.clone())));
    for (key, value) in [("llm.url", &*api.url), ("llm.model", "m"), ("scribe.backend", "llm:openai")] {
        home.run(&["config", "set", key, value]);
    }
    home.run(&["catch-up"]);
    eventually("the backlog is worked", || home.texts("lesson").len() == 2);
    assert_eq!(home.texts("lesson"), ["Never log tokens.", "Invoices stay in cents."]);
    let left = home.json(&["lessons", "backlog"]);
    assert_eq!(
        (&left["drafts"][0]["content"], &left["without_cues"]),
        (&json!("keep the old API"), &json!([]))
    );
    home.run(&["catch-up"]);
    assert_eq!(api.requests().len(), 1, "each item is offered once");
}

#[test]
fn a_thing_asked_for_in_three_sessions_becomes_one_draft() {
    let home = Home::new();
    let drafts = || -> Vec<Value> {
        home.run(&["catch-up"]);
        home.export()
            .into_iter()
            .filter(|line| line["source"] == "repeated-request")
            .map(|mut line| line["text"].take())
            .collect()
    };
    let ask = |session: &str, request: &str| {
        for prompt in [request, "commit and push the branch", "why is the staging queue so slow today?"] {
            home.session(session).prompt(prompt);
        }
    };
    ask("a", "can you sort the changelog entries by date?");
    ask("a", "sort the changelog entries by date");
    ask("b", "please sort the changelog entries by date");
    assert_eq!(drafts(), [] as [Value; 0]);
    ask("c", "sort the new changelog entries by date");
    ask("d", "sort the changelog entries by date again");
    assert_eq!(drafts(), ["sort the new changelog entries by date"]);
    assert_eq!(home.texts("lesson"), [""; 0]);
}
