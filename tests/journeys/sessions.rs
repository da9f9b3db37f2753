//! The journal, the end of a turn and the restore.

use serde_json::{Value, json};

use crate::support::agent::{HOOKS, captured, context_of, moved_into};
use crate::support::{Home, assert_has, assert_lacks, eventually, files_below, in_repository};

fn journal_size(home: &Home) -> u64 {
    home.json(&["stats"])["journal_events"].as_u64().unwrap()
}

fn place_rollout(home: &Home) {
    let payload: Value = serde_json::from_str(&captured(home, "codex/Stop.json")).unwrap();
    home.write(payload["transcript_path"].as_str().unwrap(), captured(home, "codex/rollout.jsonl"));
}

#[test]
fn a_captured_claude_turn_gives_one_entry_though_every_event_comes_twice() {
    let home = Home::new();
    for (hook, name) in [
        ("auto-recall", "UserPromptSubmit"),
        ("track-action", "PostToolUse-Write"),
        ("track-action", "PostToolUseFailure-Bash-failure"),
        ("track-action", "PostToolUse-Read"),
        ("track-action", "PostToolUse-Bash-grep-no-match"),
        ("track-action", "PostToolUse-Edit"),
        ("track-action", "PostToolUse-Bash-success"),
        ("track-action", "PostToolUse-Bash-commit"),
        ("stop", "Stop"),
    ] {
        for _ in 0..2 {
            assert!(
                home.hook("claude-code", hook, &captured(&home, &format!("claude/{name}.json"))).is_null()
            );
        }
    }
    assert_eq!(journal_size(&home), 7);
    let expected = "Asked: Fix the failing test and commit. Committed: a5f8c57 Fix add: it subtracted. Changed calc.py. \
        `python3 -B -m unittest` failed (FAIL: test_add (test_calc.AddTest.test_add); AssertionError: -1 != 5), then passed. \
        Result: Fixed add(): it subtracted. The test passes and the fix is committed.";
    assert_eq!(home.entries(), [expected]);
    let entry = home.export().into_iter().find(|line| line["source"] == "autowrite").unwrap();
    assert_eq!(
        (&entry["host"], &entry["branch"], &entry["kind"]),
        (&json!("claude-code"), &json!("main"), &json!("activity"))
    );
}

#[test]
fn codex_exit_codes_come_from_the_rollout_and_notify_adds_nothing() {
    let home = Home::new();
    place_rollout(&home);
    let mut failure: Value =
        serde_json::from_str(&captured(&home, "codex/PostToolUse-Bash-failure.json")).unwrap();
    failure["tool_response"] = "".into();
    home.hook("codex", "track-action", &captured(&home, "codex/PostToolUse-apply_patch-update.json"));
    home.hook("codex", "track-action", &failure.to_string());
    home.hook("codex", "stop", &captured(&home, "codex/Stop.json"));
    let argv: Vec<String> = serde_json::from_str(&captured(&home, "codex/notify-argv.json")).unwrap();
    home.run(&["codex-notify", &argv[2]]);
    assert_eq!((home.entries().len(), journal_size(&home)), (1, 3));
    assert_has(&home.entries()[0], &["Changed calc.py.", "`python3 -B -m unittest` still fails"]);
}

/// Fires every hook, and checks its reply against the keys in Codex's `hooks/schema/generated`.
/// `Home::hook` checks the outer ones.
fn codex_replies(home: &Home) -> [Value; 7] {
    place_rollout(home);
    let steps = [
        ("session-restore", "SessionStart-startup"),
        ("auto-recall", "UserPromptSubmit"),
        ("guard", "PreToolUse-Bash"),
        ("track-action", "PostToolUse-Bash-failure"),
        ("checkpoint", "PreCompact-auto"),
        ("stop", "Stop"),
        ("session-end", "SessionEnd"),
    ];
    steps.map(|(hook, name)| {
        let payload = captured(home, &format!("codex/{name}.json"))
            .replace("Fix the failing test and commit.", "add lodash with pnpm")
            .replace("python3 -B -m unittest", "npm ci");
        let (reply, event) = (home.hook("codex", hook, &payload), name.split('-').next().unwrap());
        let allowed: &[&str] = match event {
            "PreToolUse" => {
                &["hookEventName", "additionalContext", "permissionDecision", "permissionDecisionReason"]
            }
            "SessionStart" | "UserPromptSubmit" | "PostToolUse" => &["hookEventName", "additionalContext"],
            _ => &[],
        };
        if let Some(said) = reply.get("hookSpecificOutput") {
            assert_eq!(said["hookEventName"], event);
            assert!(said.as_object().unwrap().keys().all(|key| allowed.contains(&key.as_str())), "{reply}");
        }
        reply
    })
}

#[test]
fn codex_gets_nothing_or_only_the_keys_that_it_allows_for_the_event() {
    codex_replies(&Home::new()).iter().for_each(|reply| assert_eq!(reply, &Value::Null));

    let home = Home::new();
    home.run(&["learn", "Use pnpm to add lodash or any package, never npm."]);
    home.run(&["config", "set", "auto_recall.repeat_guard", "off"]);
    codex_replies(&home)[..2].iter().for_each(|reply| assert_has(&context_of(reply), &["Use pnpm"]));

    let home = Home::new();
    let ban = home.add(&["learn", "Use pnpm, never npm"]);
    assert_has(&context_of(&codex_replies(&home)[2]), &["never npm"]);
    home.run(&["lessons", "enforce", &ban]);
    assert_eq!(codex_replies(&home)[2]["hookSpecificOutput"]["permissionDecision"], "deny");
}

#[test]
fn an_interrupted_prompt_does_not_split_the_next_turn() {
    let home = Home::new();
    let agent = home.session("a");
    agent.fire("auto-recall", json!({"prompt": "tidy the header", "prompt_id": "1"}));
    agent.fire("auto-recall", json!({"prompt": "fix the failing cart test", "prompt_id": "2"}));
    let test = json!({"command": "pnpm test"});
    let edit = json!({"file_path": home.cwd.join("cart.js"), "old_string": "a", "new_string": "b"});
    for mut call in [
        json!({"hook_event_name": "PostToolUseFailure", "tool_name": "Bash", "tool_input": test, "error": "Exit code 1"}),
        json!({"tool_name": "Edit", "tool_input": edit}),
        json!({"tool_name": "Bash", "tool_input": test, "tool_response": {"stdout": "ok"}}),
    ] {
        call["prompt_id"] = "2".into();
        agent.fire("track-action", call);
    }
    agent.stop();
    assert_has(&home.entries().concat(), &["failed", "then passed"]);
}

#[test]
fn geminis_captured_turn_is_journaled() {
    let home = Home::new();
    for (hook, name) in [
        ("auto-recall", "BeforeAgent"),
        ("track-action", "AfterTool-replace"),
        ("track-action", "AfterTool-shell-failure"),
    ] {
        home.hook("gemini", hook, &captured(&home, &format!("gemini/{name}.json")));
    }
    home.hook("gemini", "stop", &captured(&home, "gemini/AfterAgent.json"));
    assert_has(&home.run(&["sessions"]), &["Fix add() please"]);
}

#[test]
fn any_captured_payload_is_harmless_to_any_hook() {
    let home = Home::new();
    for (folder, host) in [("claude", "claude-code"), ("codex", "codex"), ("gemini", "gemini")] {
        for file in files_below(&in_repository("fixtures/hosts").join(folder)) {
            // The arguments that Codex gives to its notifier are no hook's payload.
            let is_payload = !file.to_string_lossy().contains("notify-argv");
            if is_payload && file.extension().is_some_and(|ending| ending == "json") {
                let payload = captured(&home, file.to_str().unwrap());
                HOOKS.iter().for_each(|hook| drop(home.hook(host, hook, &payload)));
            }
        }
    }
    assert_eq!(home.read(".pmb/default/faults.log"), "");
}

#[test]
fn notify_journals_a_turn_once() {
    let home = Home::new();
    place_rollout(&home);
    for name in ["notify-argv-subagent", "notify-argv", "notify-argv"] {
        let file = std::fs::read(in_repository(&format!("fixtures/hosts/codex/{name}.json"))).unwrap();
        let argv: Vec<String> = serde_json::from_slice(&file).unwrap();
        assert_eq!(home.run(&["codex-notify", &moved_into(&home, &argv[2])]), "");
    }
    assert_eq!(home.entries().len(), 1);
    assert_has(&home.entries()[0], &["Asked: Fix the failing test", "then passed", "19d2faa Fix add"]);
}

#[test]
fn a_turn_is_scored_by_its_outcome() {
    let home = Home::new();
    let agent = home.session("a");
    agent.prompt("rename the variable");
    agent.edit("a.rs", "x");
    agent.edit("b.rs", "y");
    agent.stop();
    agent.shell("cargo test", "ok");
    agent.shell("ls -la && cat a.rs", "");
    agent.stop();
    assert_eq!(home.entries(), [""; 0]);

    agent.prompt("roll out the schema change");
    agent.stop();
    agent.prompt("yes, go ahead");
    agent.shell("cd api && alembic upgrade head 2>&1 | tee log", "");
    agent.stop();
    // An earlier Stop's background process may hold the store, and then this Stop leaves its turn to another.
    eventually("the turn has an entry", || !home.entries().is_empty());
    assert_eq!(home.entries(), ["Asked: roll out the schema change. Ran `alembic upgrade head`."]);

    assert_has(&home.run(&["forget-auto"]), &["Archived 1 memory"]);
    for (key, value) in [("autowrite.min_importance", "0.9"), ("autowrite.enabled", "false")] {
        home.run(&["config", "reset"]);
        home.run(&["config", "set", key, value]);
        agent.commit("Not noted");
        agent.stop();
    }
    assert_eq!(home.entries(), [""; 0]);
}

#[test]
fn recording_silences_only_that_turn_of_that_session() {
    let home = Home::new();
    let (agent, other) = (home.session("a"), home.session("b"));
    agent.tool("mcp__plugin_pmb_pmb__record_batch", json!({}));
    agent.commit("Recorded by the agent");
    other.commit("In another session");
    other.stop();
    agent.stop();
    agent.tool("mcp__pmb__recall", json!({}));
    agent.commit("In the next turn");
    agent.stop();
    assert_eq!(
        home.entries(),
        ["Committed: 1a2b3c4 In another session.", "Committed: 1a2b3c4 In the next turn."]
    );
}

#[test]
fn a_turn_that_goes_on_after_its_stop_keeps_one_entry() {
    let home = Home::new();
    let agent = home.session("a");
    agent.commit("First part");
    agent.stop();
    agent.commit("Second part");
    agent.fire("stop", json!({"stop_hook_active": true}));
    assert_eq!(home.entries(), ["Committed: 1a2b3c4 First part. Committed: 1a2b3c4 Second part."]);
}

#[test]
fn an_interrupted_turn_gets_its_own_entry() {
    let home = Home::new();
    let agent = home.session("a");
    for part in ["header", "footer"] {
        agent.prompt(&format!("restyle the {part}"));
        agent.commit(part);
    }
    agent.stop();
    assert_eq!(
        home.entries(),
        ["header", "footer"].map(|part| format!("Asked: restyle the {part}. Committed: 1a2b3c4 {part}."))
    );
}

#[test]
fn old_events_expire_after_their_turn_is_written_up() {
    let home = Home::new();
    home.session("a").commit("Never stopped");
    let db = rusqlite::Connection::open(home.store()).unwrap();
    db.execute("UPDATE journal SET at = at - 3 * 86400000", []).unwrap();
    home.run(&["config", "set", "journal.keep_days", "2"]);
    home.run(&["fact", "Any write does the chores."]);
    assert_eq!((home.entries().len(), journal_size(&home)), (1, 0));
}

#[test]
fn lessons_become_useful_or_dead_by_what_the_agent_does() {
    let home = Home::new();
    let pnpm = home.add(&["learn", "Use pnpm, never npm or yarn."]);
    let floats = home.add(&["learn", "Never use parseFloat for prices."]);
    let state = |ulid: &str| {
        let lessons = home.json(&["lessons"]);
        let lesson = lessons.as_array().unwrap().iter().find(|lesson| lesson["ulid"] == ulid).unwrap();
        format!(
            "{} {} {} {}",
            lesson["state"].as_str().unwrap(),
            lesson["shown"],
            lesson["followed"],
            lesson["ignored"]
        )
    };
    for (session, command, expected) in [
        ("a", "git commit -m 'Drop npm and yarn'", "UNVERIFIED 1 0 0"),
        ("b", "pnpm add lodash", "UNVERIFIED 2 1 0"),
        ("c", "cd web && pnpm test", "USEFUL 3 2 0"),
        ("d", "npm install", "USEFUL 4 2 1"),
        ("e", "pnpm -v; yarn add x", "USEFUL 5 2 2"),
        ("f", "npm ci", "DEAD 6 2 3"),
    ] {
        let agent = home.session(session);
        agent.start("startup");
        agent.shell(command, "");
        agent.stop();
        agent.stop();
        assert_eq!(state(&pnpm), expected, "{command}");
    }
    home.session("a").edit("cart.ts", "const price = parseFloat(input)");
    home.session("a").stop();
    assert_eq!(state(&floats), "UNVERIFIED 6 0 1");
}

#[test]
fn a_new_session_gets_rules_goals_and_last_work_and_a_resumed_one_its_own_past() {
    let home = Home::new();
    assert_eq!(home.session("empty").start("startup"), "");
    home.run(&["learn", "--global", "Ask before pushing."]);
    home.run(&["note", "--pin", "The demo is on Mondays."]);
    home.run(&["goals", "add", "Ship billing"]);
    home.run(&["goals", "done", &home.add(&["goals", "add", "Move to Postgres"])]);
    let agent = home.session("a");
    agent.prompt("speed up the export");
    agent.edit("src/export.rs", "x");
    agent.failing_shell("cargo test export", "test export::big ... FAILED");
    agent.stop();

    let fresh = home.session("b").start("startup");
    assert_has(
        &fresh,
        &[
            "Standing rules",
            "Ask before pushing.",
            "Mondays",
            "Ship billing",
            "Last work:",
            "speed up the export",
        ],
    );
    assert_lacks(&fresh, &["left off"]);
    assert_eq!(fresh.matches("[goal from").count(), 1);
    let parts = [
        "Last request: speed up the export",
        "Files changed: src/export.rs",
        "still fails (test export::big ... FAILED)",
        "Ship billing",
    ];
    assert_lacks(&agent.start("resume"), &["speed up the export"]);
    assert_has(&agent.start("compact"), &parts);
}

#[test]
fn hundreds_of_lessons_stay_within_the_hosts_limit() {
    let home = Home::new();
    let lesson =
        |n: usize| json!({"kind": "lesson", "text": format!("Правило {n}: {}", "очень длинное ".repeat(14))});
    let huge = json!({"kind": "lesson", "importance": 1, "text": format!("The huge one. {}", "word ".repeat(10_000))});
    home.import((0..300).map(lesson).chain([huge]));
    home.run(&["config", "set", "session_restore.budget_chars", "10000"]);
    let context = home.session("a").start("startup");
    let shown = context.matches("surface_id=").count();
    assert!(context.len() <= 10_000 && context.len() > 9000, "{}", context.len());
    assert_has(&context, &["The huge one.", &format!("({} more left out", 301 - shown)]);
    assert_lacks(&context, &["Standing rules"]);
    let items: Vec<_> = context.lines().filter(|line| line.starts_with("- [")).collect();
    assert_has(items[0], &["The huge one."]);
    assert!(items[1..].iter().all(|item| item.matches("очень длинное").count() == 14), "{context}");
    assert_eq!(home.export().iter().filter(|line| line["follow_through"]["shown"] == 1).count(), shown);
}

#[test]
fn the_indexer_that_stop_starts_catches_up() {
    let home = Home::with_models();
    home.session("a").commit("Fix the rounding of refunds");
    home.session("a").stop();
    eventually("the indexes are up to date", || home.run(&["doctor"]).contains("up to date"));
    assert_has(&home.recall("money paid back is off by a cent")[0], &["refunds"]);
}
