//! The optional LLM: a real llama.cpp server, the real agents, and servers that misbehave.

use std::process::{Command, Stdio};

use serde_json::json;

use crate::support::hosts::in_place_of_host;
use crate::support::servers::{Api, Running, free_port};
use crate::support::{Home, PMB, assert_has, assert_lacks, eventually, feed, in_repository};
use crate::tidying::RELATED;

const FACT: &str = "The staging database listens on port 8443.";
const QUESTION: &str = "Which port does the staging database listen on?";

fn home_with(home: Home, settings: &[(&str, &str)]) -> Home {
    home.run(&["fact", FACT]);
    settings.iter().for_each(|(key, value)| drop(home.run(&["config", "set", key, value])));
    home
}

#[test]
#[ignore = "slow tier: installs llama.cpp and converts a model"]
fn a_real_llama_server_answers_with_a_citation() {
    let port = free_port().to_string();
    let mut command = Command::new(in_repository("tests/llama-server.sh"));
    let mut server = Running::start(
        command.arg(in_repository("target/test-cache/llama")).arg(&port).stderr(Stdio::null()),
    );
    let url = format!("http://127.0.0.1:{port}");
    while !Command::new("curl").args(["-sf", &format!("{url}/health")]).output().unwrap().status.success() {
        assert!(server.0.try_wait().unwrap().is_none(), "llama-server.sh failed");
        std::thread::sleep(std::time::Duration::from_millis(500));
    }
    let settings = [
        ("chat.backend", "llm:openai"),
        ("consolidate.backend", "llm:openai"),
        ("llm.url", &format!("{url}/v1")),
        ("llm.model", "smollm2"),
    ];
    let home = home_with(Home::with_models(), &settings);
    let done = home.json(&["ask", QUESTION]);
    assert_eq!([&done["by_llm"], &done["sources"][0]["content"]], [&json!(true), &json!(FACT)], "{done}");
    assert_has(done["answer"].as_str().unwrap(), &["8443", "[1]"]);

    // Whatever so small a model says, no fact is lost.
    RELATED.iter().for_each(|text| drop(home.run(&["fact", text])));
    home.run(&["consolidate"]);
    assert_has(&home.texts("fact").concat(), &["8443", "every night", "cold storage"]);
    assert!(home.json(&["stats"])["llm_calls_today"].as_u64() > Some(3));
}

#[test]
fn hangs_garbage_errors_and_a_missing_program_each_fall_back() {
    let says = |text: &str| json!({"choices": [{"message": {"content": text}}]}).to_string();
    for (reply, cause) in [
        (None, "timeout"),
        (Some(("200 OK", "<html>".to_owned())), "did not answer in JSON"),
        (Some(("200 OK", says("Bananas are yellow."))), "of no use"),
        (Some(("200 OK", says("It is yellow [9]."))), "of no use"),
        (
            Some((
                "429 Quota",
                json!({"error": {"code": "insufficient_quota", "message": "Pay up"}}).to_string(),
            )),
            "429: Pay up",
        ),
    ] {
        let api = Api::start(move |_| reply.clone());
        let home = home_with(
            Home::new(),
            &[
                ("chat.backend", "llm:openai"),
                ("llm.url", &api.url),
                ("llm.model", "m"),
                ("llm.timeout_seconds", "2"),
            ],
        );
        let done = home.json(&["ask", QUESTION]);
        assert_eq!((&done["answer"], api.requests().len()), (&json!(format!("{FACT} [1]")), 1));
        assert_has(done["problem"].as_str().unwrap(), &[cause]);
    }
    for (command, cause) in [
        ("no-such-program", "is not installed"),
        ("sh -c 'sleep 600 & wait'", "did not finish"),
        ("sh -c 'echo Log in >&2; exit 1'", "Log in"),
    ] {
        let home = home_with(
            Home::new(),
            &[("consolidate.backend", "llm:claude"), ("llm.command", command), ("llm.timeout_seconds", "2")],
        );
        home.run(&["fact", "The logo is green."]);
        assert_has(home.json(&["consolidate"])["llm_problem"].as_str().unwrap(), &[cause]);
        assert_has(&home.run(&["list", "--tag", "colours"]), &["logo"]);
        assert_eq!(home.json(&["stats"])["llm_calls_today"], 1);
    }
}

/// Answers as Ollama's documentation says, by a word of the task.
fn ollama() -> Api {
    Api::start(|request| {
        assert!(request.head.starts_with("post /api/generate") && request.body["stream"] == false);
        let replies = [
            ("two plain sentences", "Committed the cart fix in cart.py."),
            ("people, products", "staging database, Atlantis"),
            ("topic tags", "Storage, ops"),
            (
                "Rewrite these",
                "The staging database is backed up every night, and backups are kept in cold storage.",
            ),
            ("lesson that", "Test the cart before a cart fix is committed."),
            ("Do A and B", "Yes."),
            ("Answer the question", "<think>Hm.</think>On 8443 [1]."),
        ];
        let reply = replies.iter().find(|(task, _)| request.body["prompt"].as_str().unwrap().contains(task));
        Some(("200 OK", json!({"response": reply.map_or("", |(_, reply)| reply), "done": true}).to_string()))
    })
}

#[test]
fn a_model_rewords_entries_finds_entities_and_proposes_merges_after_the_turn() {
    let api = ollama();
    let settings =
        ["autowrite.synthesizer", "graph.extractor", "dedup.verifier"].map(|key| (key, "llm:ollama"));
    let home = home_with(
        Home::with_models(),
        &[&[("llm.url", &*api.url), ("llm.model", "m")], &settings[..]].concat(),
    );
    let agent = home.session("a");
    agent.prompt("Fix the cart, the token is ghp_0123456789abcdefghijklmnopqrstuvwxyz");
    agent.edit("cart.py", "total = 1");
    agent.commit("Cart fix");
    assert_eq!(api.requests().len(), 0);
    agent.stop();
    eventually("the entry is reworded", || home.entries() == ["Committed the cart fix in cart.py."]);
    assert_eq!(
        home.json(&["list", "--kind", "fact"])[0]["metadata"]["entities"],
        json!(["staging database"])
    );
    assert_lacks(
        &api.requests().iter().map(|request| request.body.to_string()).collect::<String>(),
        &["ghp_"],
    );

    ["Customers can pay by card at the checkout.", "At the checkout, customers may pay with a card."]
        .iter()
        .for_each(|text| drop(home.run(&["fact", text])));
    eventually("the merge is proposed", || {
        home.run(&["catch-up"]);
        home.run(&["dedupe"]).contains("proposed: keep the first")
    });
    assert_eq!(home.texts("fact").len(), 3);
}

#[test]
fn a_model_helps_to_consolidate_and_chats_until_its_calls_are_used_up() {
    let api = ollama();
    let settings = [
        ("consolidate.backend", "llm:ollama"),
        ("chat.backend", "llm:ollama"),
        ("llm.url", &api.url),
        ("llm.model", "m"),
        ("chat.model", "big"),
    ];
    let home = home_with(Home::with_models(), &settings);
    home.run(&["pin", home.export()[0]["ulid"].as_str().unwrap()]);
    RELATED.iter().for_each(|text| drop(home.run(&["fact", text])));
    home.import(
        (0..3)
            .map(|n| json!({"kind": "activity", "text": format!("Committed cart fix {n} before the test")})),
    );
    let done = home.json(&["consolidate"]);
    assert_has(done["merged"][0]["text"].as_str().unwrap(), &["night, and backups"]);
    assert_has(&home.run(&["list", "--tag", "ops"]), &[FACT]);
    assert_has(&home.run(&["lessons", "review"]), &["draft", "Test the cart before"]);

    home.run(&["config", "set", "llm.max_calls_per_day", &(api.requests().len() + 1).to_string()]);
    let chat = feed(&mut home.command(&["chat"]), format!("{QUESTION}\n\n{QUESTION}\n").as_bytes());
    assert_has(&String::from_utf8_lossy(&chat.stdout), &["On 8443 [1].\n\n[1] ", &format!("{FACT} [1]")]);
    assert_has(&String::from_utf8_lossy(&chat.stderr), &["calls are used up"]);
    assert_eq!(api.requests().last().unwrap().body["model"], "big");
}

#[test]
fn the_real_agents_serve_as_the_model_and_set_off_no_hook() {
    for host in ["claude", "codex"] {
        let home = home_with(Home::new(), &[("chat.backend", &format!("llm:{host}"))]);
        home.run(&["setup", "claude-code", "codex", "--trust", "--no-model"]);
        // Codex is told of the scripted model in its arguments.
        let provider = r#"for word; do [[ $last == -c ]] && flags+=" -c '$word'"; last=$word; done; printf '#!/bin/sh\nexec codex "$@" %s' "$flags" > ~/codex.sh"#;
        let script = format!(
            "{provider}\n[ {host} = claude ] || '{PMB}' config set llm.command \"sh '$HOME/codex.sh'\"\n'{PMB}' ask --json '{QUESTION}' > ~/answer"
        );
        let sent = in_place_of_host(&home, host, &script);
        assert_has(&home.read("answer"), &["its reply was of no use"]);
        assert_has(&sent, &[&format!("[1] {FACT}")]);
        assert_lacks(&sent, &["<pmb-memory>\\n", "mcp__pmb", "tools: { exec_command"]);
        assert!(!home.root.join(".pmb/default/seen").exists(), "{host}");
        assert_eq!(
            home.json(&["import", if host == "claude" { "claude-code" } else { host }])["transcripts"],
            0
        );
    }
}
