//! What a session is not told, because it knows that already.

use serde_json::json;

use crate::support::{Home, assert_has, assert_lacks};

#[test]
fn a_session_hears_of_its_own_turns_only_after_a_compaction() {
    let home = Home::with_models();
    let (agent, question) = (home.session("a"), "how did we add paging to the order list?");
    agent.prompt("add paging to the order list");
    agent.commit("Page the order list");
    agent.stop();
    home.run(&["warmup"]);
    assert_eq!(agent.prompt(question), "");
    assert_eq!(agent.start("resume"), "");
    assert_has(&agent.start("compact"), &["Page the order list"]);

    // Another session gets it by asking about the past, and not with every request in the same code.
    assert_eq!(home.session("b").prompt("add sorting to the order list"), "");
    assert_has(&home.session("b").prompt(question), &["Page the order list"]);
}

#[test]
fn the_agent_is_not_told_what_it_has_just_stored() {
    let home = Home::new();
    let (fact, question) =
        ("The staging server listens on port 8443.", "which port does the staging server listen on?");
    home.mcp().call("record_batch", json!({"items": [{"type": "fact", "content": fact}]}));
    home.session("a").tool("mcp__pmb__record_batch", json!({}));
    assert_eq!(home.session("a").prompt(question), "");
    assert_has(&home.session("b").prompt(question), &[fact]);
}

#[test]
fn what_the_host_loads_is_not_repeated() {
    let home = Home::new();
    let (loaded, other) = ("Run the migrations before the tests.", "Ask before pushing.");
    home.run(&["learn", loaded]);
    home.run(&["learn", other]);
    home.write("shop/CLAUDE.md", "@docs/rules.md\n");
    home.write("shop/docs/rules.md", "- Run the **migrations**\n  before the tests\n");
    let start = home.session("a").start("startup");
    assert_has(&start, &[other]);
    assert_lacks(&(start + &home.session("a").prompt("run the migrations and the tests")), &[loaded]);
    let payload = json!({"session_id": "c", "cwd": home.cwd, "source": "startup"}).to_string();
    assert_has(&home.hook("codex", "session-restore", &payload).to_string(), &[loaded]);
}

#[test]
fn every_line_has_an_id_that_opens_it_and_the_rest_is_listed_in_a_few_words() {
    let home = Home::new();
    let text =
        |n: usize| format!("Service {n} keeps its own queue, {}", "and that is why. ".repeat(8).trim());
    home.import((0..30).map(|n| json!({"kind": "decision", "text": text(n)})));
    let start = home.session("a").start("startup");
    assert!(start.chars().count() <= 4000, "{start}");
    assert!((0..30).all(|n| start.contains(&format!("Service {n} keeps"))), "{start}");

    let shown = &start.split_once(", id ").unwrap().1[..8];
    let listed = start.lines().find_map(|line| line.strip_prefix("  ")).unwrap();
    assert!(listed.len() < 60);
    for id in [shown, &listed[..8]] {
        let found = home.mcp().call("recall", json!({"query": id}));
        assert!(
            found["n_results"] == 1 && found["results"][0]["ulid"].as_str().unwrap().ends_with(id),
            "{found}"
        );
    }
}
