//! Questions of time and habit: what was done on a day, and which command passes in a project.

use jiff::{Timestamp, ToSpan};
use serde_json::{Value, json};

use crate::support::{Home, assert_has, assert_lacks};

fn days_ago(days: i64) -> Timestamp {
    Timestamp::now() - (24 * days).hours()
}

fn activity(home: &Home, text: &str, at: Timestamp) -> Value {
    json!({"project": home.cwd, "kind": "activity", "text": text, "created_at": at.to_string()})
}

fn commands(home: &Home, tool: &str) -> Vec<String> {
    let found = home.json(&["how", tool]);
    let line = |found: &Value| format!("{} x{}", found["command"].as_str().unwrap(), found["passed"]);
    found["commands"].as_array().unwrap().iter().map(line).collect()
}

/// Writes a transcript of Claude Code with one turn, whose commands all pass.
fn transcript(home: &Home, session: &str, start: Timestamp, prompt: &str, ran: &[&str], answer: &str) {
    let mut messages = vec![("user", json!(prompt))];
    for (number, command) in ran.iter().enumerate() {
        let id = format!("call{number}");
        messages.push((
            "assistant",
            json!([{"type": "tool_use", "id": id, "name": "Bash", "input": {"command": command}}]),
        ));
        messages.push(("user", json!([{"type": "tool_result", "tool_use_id": id, "content": "3 passed"}])));
    }
    messages.push(("assistant", json!(answer)));
    let mut text = String::new();
    for (number, (role, content)) in messages.iter().enumerate() {
        let line = json!({
            "type": role, "sessionId": session, "cwd": home.cwd, "gitBranch": "paging", "uuid": format!("u{number}"),
            "timestamp": (start + (number as i64).milliseconds()).to_string(), "message": {"role": role, "content": content},
        });
        text += &format!("{line}\n");
    }
    home.write(&format!(".claude/projects/shop/{session}.jsonl"), text);
}

#[test]
fn a_question_about_a_day_gets_the_work_of_that_day_only() {
    let home = Home::new();
    home.import([
        activity(&home, "Moved invoices to the new tax table.", days_ago(1)),
        activity(&home, "Upgraded the mail library.", days_ago(9)),
    ]);
    let review = "The backoff overflows after nine attempts.";
    transcript(&home, "a", days_ago(1), "can you review the retry logic?", &[], review);
    home.run(&["import", "claude-code"]);

    let told = home.session("b").prompt("What did I do yesterday?");
    assert_has(&told, &["tax table", "on paging: Review the retry logic → The backoff overflows"]);
    assert_lacks(&told, &["mail library"]);
    let on_topic = home.session("c").prompt("what did we do about the invoices yesterday?");
    assert_has(&on_topic, &["tax table"]);
    assert_lacks(&on_topic, &["retry"]);
    assert_has(&home.session("d").prompt("Что я делал вчера?"), &["tax table"]);
    assert_has(&home.session("e").prompt("what did I do 3 days ago?"), &["No work is recorded"]);
    assert_lacks(&home.session("f").prompt("it worked yesterday, fix it"), &["tax table", "No work"]);
    assert_has(&home.run(&["digest"]), &["tax table", "Review the retry logic"]);
}

#[test]
fn a_day_is_the_users_own() {
    let home = Home::new();
    home.import([activity(&home, "Rotated the signing keys.", "2026-02-10T23:30:00Z".parse().unwrap())]);
    let in_tokyo = |day| crate::support::succeed(home.command(&["digest", day]).env("TZ", "JST-9"));
    assert_has(&in_tokyo("2026-02-11"), &["signing keys"]);
    assert_has(&in_tokyo("2026-02-10"), &["No work is recorded"]);
    assert_has(&home.fail(&["digest", "soon"]), &["cannot read \"soon\"", "yesterday"]);
}

#[test]
fn a_digest_tells_what_is_done_failing_and_decided_with_or_without_conversations() {
    for keeps_conversations in ["true", "false"] {
        let home = Home::new();
        home.run(&["config", "set", "conversations.enabled", keeps_conversations]);
        let agent = home.session("a");
        agent.prompt("please add paging to the order list");
        agent.edit("orders.py", "page = 1");
        agent.commit("Page the orders");
        agent.fire(
            "stop",
            json!({"last_assistant_message": "Done. The list now loads fifty orders at a time."}),
        );
        agent.prompt("round the totals of each invoice");
        agent.edit("totals.py", "round(x)");
        agent.failing_shell("pytest", "FAILED test_totals.py::test_half\n1 failed");
        agent.stop();
        home.run(&["note", "--kind", "decision", "Totals are kept in cents."]);
        home.git(&home.cwd, &["commit", "--allow-empty", "-m", "Start"]);
        home.git(&home.cwd, &["commit", "--allow-empty", "-m", "Fix a typo by hand"]);
        home.run_in(&home.repository("blog"), &["note", "--kind", "activity", "Wrote the launch post."]);

        let digest = home.run(&["digest"]);
        assert_has(
            &digest,
            &[
                "Done:\n- Add paging to the order list → The list now loads fifty orders at a time (orders.py)",
                "1a2b3c4 Page the orders",
                "Fix a typo by hand",
                "In progress:\n- Round the totals of each invoice (totals.py)",
                "Still failing:\n- `pytest`",
                "Decided:\n- Totals are kept in cents.",
            ],
        );
        assert_lacks(&digest, &["launch post"]);
        assert_eq!(home.json(&["digest", "--week", "--all-projects"])["sections"][0]["project"], "blog");
        assert_eq!(home.json(&["digest", "--days", "2"]), home.json(&["timeline", "--days", "2"]));

        agent.prompt("make the rounding test pass");
        agent.edit("totals.py", "round(x, 2)");
        agent.shell("pytest -q", "2 passed");
        agent.stop();
        assert_lacks(&home.run(&["digest"]), &["Still failing", "In progress"]);
    }
}

#[test]
fn how_gives_the_general_command_that_passes() {
    let home = Home::new();
    let agent = home.session("a");
    agent.shell("just check --fast", "12 passed");
    agent.shell("cd api && CI=1 uv run pytest 2>&1 | tail -5", "9 passed");
    for _ in 0..3 {
        agent.shell("cd api && uv run pytest tests/test_cart.py::test_empty", "1 passed");
    }
    agent.shell("cd / && npm test", "1 passing");
    agent.failing_shell("make test", "make: *** No rule to make target");
    agent.shell("make deploy | tail -1", "");
    agent.shell("mise run fmt", "");
    agent.shell("source .venv/bin/activate && python scripts/seed.py --small", "");
    agent.shell("make lint", "");
    agent.failing_shell("make lint", "error: no such linter");

    for _ in ["from the journal", "from the table"] {
        assert_eq!(commands(&home, "tests"), ["cd api && CI=1 uv run pytest x1"]);
        assert_eq!(commands(&home, "format"), ["mise run fmt x1"]);
        assert_eq!(
            commands(&home, "seed.py"),
            ["source .venv/bin/activate && python scripts/seed.py --small x1"]
        );
        for unknown in ["deploy", "lint", "make"] {
            assert_has(&home.run(&["how", unknown]), &["No such command"]);
        }
        home.run(&["catch-up"]);
    }
    let asker = home.session("b");
    assert_has(
        &asker.prompt("how do I run the checks here?"),
        &["`just check --fast` passed 1 time, last on"],
    );
    for prompt in ["run the tests", "how do we deploy?", "how should we test the retry logic?"] {
        assert_eq!(asker.prompt(prompt), "", "{prompt}");
    }
    assert_has(&home.run_in(&home.repository("blog"), &["how", "test"]), &["No such command"]);
}

#[test]
fn a_transcript_counts_once_and_a_new_tool_takes_over() {
    let home = Home::new();
    transcript(&home, "a", days_ago(2), "fix the cart", &["npm test"; 6], "Fixed.");
    home.run(&["import", "claude-code"]);
    transcript(&home, "b", days_ago(0), "fix the tax", &["npm test"], "Fixed.");
    home.session("b").shell("npm test", "3 passed");
    let file = ".claude/projects/shop/a.jsonl";
    home.write(file, home.read(file) + "\n");
    home.run(&["import", "claude-code"]);
    assert_eq!(commands(&home, "test"), ["npm test x7"]);

    home.session("c").shell("pnpm test", "3 passed");
    assert_eq!(commands(&home, "test"), ["npm test x7"]);
    home.session("c").shell("pnpm test", "3 passed");
    assert_eq!(commands(&home, "test"), ["pnpm test x2"]);
}

#[test]
fn commands_are_redacted_and_follow_a_merge_an_erasure_and_a_prune() {
    let home = Home::new();
    let agent = home.session("a");
    agent.prompt("ship the release to staging");
    agent.shell("export DB_PASSWORD=hunter2Xq91z && make deploy", "");
    agent.stop();
    agent.prompt("tidy the layout of the code");
    agent.shell("mise run fmt", "");
    agent.stop();
    home.run(&["catch-up"]);
    assert_has(&commands(&home, "deploy")[0], &["export DB_PASSWORD=", "make deploy"]);
    assert!(home.files_with("hunter2Xq91z").is_empty());

    let blog = home.repository("blog");
    home.run_in(&blog, &["fact", "The blog is static."]);
    home.run(&["projects", "merge", "shop", "blog"]);
    assert_has(&home.run_in(&blog, &["how"]), &["make deploy", "mise run fmt"]);

    let entry = home.export().into_iter().find(|line| line["source"] == "autowrite").unwrap();
    home.run(&["forget", "--hard", "--yes", entry["ulid"].as_str().unwrap()]);
    assert!(commands(&home, "deploy").is_empty());
    assert_eq!(commands(&home, "format"), ["mise run fmt x1"]);
    home.run(&["prune", "--session", "a", "--yes"]);
    assert!(commands(&home, "format").is_empty());
}
