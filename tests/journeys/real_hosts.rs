//! The real Claude Code and Codex, after `pmb setup`, against a scripted model on loopback.

use serde_json::{Value, json};

use crate::support::hosts::{claude, drive};
use crate::support::{Home, PMB, assert_has, eventually, in_repository, succeed};

fn set_up(flags: &[&str]) -> Home {
    let home = Home::with_models();
    home.run(&[&["setup", "claude-code", "codex"], flags].concat());
    home
}

/// Claude Code is given no approval by the rig here, so the installed allow rule is what counts.
fn call(host: &str, tool: &str, args: Value, expect: &[&str]) -> Value {
    match host {
        "claude" => json!({"call": format!("mcp__pmb__{tool}"), "args": args, "expect": expect}),
        _ => json!({"mcp": "pmb", "tool": tool, "args": args, "expect": expect}),
    }
}

fn record(host: &str, items: Value, expect: &[&str]) -> Value {
    call(host, "record_batch", json!({"items": items}), expect)
}

fn fix_and_commit() -> Value {
    serde_json::from_str(include_str!("../../fixtures/hosts/fix-and-commit.json")).unwrap()
}

fn assert_one_good_entry(home: &Home) {
    eventually("the turn gets its entry", || !home.entries().is_empty());
    let entries = home.entries();
    assert_eq!(entries.len(), 1, "{entries:?}");
    let parts = [
        "Make the calculator add",
        "calc.py, test_calc.py",
        "AssertionError: -1 != 5",
        "then passed",
        "Fix add: it subtracted",
    ];
    assert_has(&entries[0], &parts);
}

fn lesson_crosses(from: &str, to: &str) {
    let home = set_up(&["--trust"]);
    // Or the lesson would come with the session's start, whatever the prompt.
    home.run(&["config", "set", "session_restore.enabled", "false"]);
    let lesson =
        "Money amounts are stored as integer cents, because floats gave rounding errors in invoices.";
    let items = json!([{"type": "lesson", "content": lesson}]);
    let steps = json!([{"shell": "git commit -q --allow-empty -m x || true"}, record(from, items, &["Memory (pmb)"]), {"say": "Noted.", "expect": ["outbox_id"]}]);
    drive(&home, from, "Keep this in mind for later", steps, &[]);
    assert_eq!(home.entries(), [""; 0], "a turn in which the agent records gets no entry");
    assert_eq!(home.export()[0]["host"], if from == "claude" { "claude-code" } else { "codex" });

    let steps = json!([{"say": "Cents.", "expect": [lesson, "lesson from agent", "surface_id="]}]);
    drive(&home, to, "what data type should a price column have?", steps, &[]);
    drive(&home, to, "write a haiku about autumn", json!([{"say": "Leaves.", "reject": [lesson]}]), &[]);
}

#[test]
fn a_lesson_from_claude_reaches_codex() {
    lesson_crosses("claude", "codex");
}

#[test]
fn a_lesson_from_codex_reaches_claude() {
    lesson_crosses("codex", "claude");
}

fn silent_turn(host: &str, other: &str) {
    let home = set_up(&["--trust"]);
    drive(&home, host, "Make the calculator add", fix_and_commit(), &[]);
    drive(
        &home,
        other,
        "hello",
        json!([{"say": "Hi.", "expect": ["Last work:", "Fix add: it subtracted"]}]),
        &[],
    );
    assert_one_good_entry(&home);
    assert_has(&home.run(&["doctor"]), &["Stop: installed, last seen running"]);
}

#[test]
fn a_silent_turn_in_claude_leaves_one_entry() {
    silent_turn("claude", "codex");
}

#[test]
fn a_silent_turn_in_codex_leaves_one_entry() {
    silent_turn("codex", "claude");
}

#[test]
fn work_that_stops_halfway_in_claude_goes_on_in_codex() {
    let home = set_up(&["--trust"]);
    let task =
        |subject: &str| json!({"call": "TaskCreate", "args": {"subject": subject, "description": subject}});
    let steps = json!([
        task("Write the rounding test"),
        task("Round half cents to even"),
        {"write": "test_cart.py", "content": "import unittest\n\nclass T(unittest.TestCase):\n    def test_cents(self):\n        self.assertEqual(round(2.675, 2), 2.68)\n"},
        {"call": "TaskUpdate", "args": {"taskId": "1", "status": "completed"}},
        {"shell": "python3 -B -m unittest"},
        {"say": "I tried adding an epsilon, but it broke refunds.\n\nNext steps:\n- switch the totals to Decimal"},
    ]);
    // Without a terminal, Claude Code offers its to-do list only on request.
    drive(&home, "claude", "Fix the cart's rounding", steps, &["--env", "CLAUDE_CODE_ENABLE_TODO_TOOLS=1"]);
    let expected = [
        "Handoff from Claude Code",
        "`python3 -B -m unittest` still fails",
        "2.67 != 2.68",
        "Dead end: I tried adding an epsilon, but it broke refunds.",
        "Next step: Round half cents to even",
        "Next step: switch the totals to Decimal",
    ];
    let steps = json!([{"say": "Going on.", "expect": expected, "reject": ["Write the rounding test"]}]);
    drive(&home, "codex", "continue", steps, &[]);
}

fn compaction(host: &str) {
    let home = set_up(&["--trust"]);
    let decision = "Totals are computed on the server only.";
    let steps = json!([
        record(host, json!([{"type": "decision", "content": decision}]), &[]),
        {"write": "test_cart.py", "content": "import unittest\n\nclass T(unittest.TestCase):\n    def test_sum(self):\n        assert 1 == 2\n"},
        {"shell": "python3 -B -m unittest", "tokens": 990_000, "reject": ["left off"]},
        call(host, "load_checkpoint", json!({}), &[
            "Where this session left off", "Last request: Start on the cart totals", "Files changed: test_cart.py",
            "`python3 -B -m unittest` still fails", decision, "load_checkpoint tool has the conversation",
        ]),
        {"say": "Going on.", "expect": ["A record of an earlier conversation", "[user]", "[ran, failed] python3 -B -m unittest"]},
    ]);
    drive(&home, host, "Start on the cart totals", steps, &[]);
}

#[test]
fn a_compaction_in_claude_is_followed_by_the_restore() {
    compaction("claude");
}

#[test]
fn a_compaction_in_codex_is_followed_by_the_restore() {
    compaction("codex");
}

#[test]
fn notify_alone_journals_a_codex_turn_and_keeps_the_users_notifier() {
    let home = Home::with_models();
    home.write(
        ".codex/config.toml",
        "notify = [\"sh\", \"-c\", \"echo \\\"$0\\\" > \\\"$HOME/notified\\\"\"]\n",
    );
    assert_has(&home.run(&["setup"]), &["pmb hooks install codex --trust"]);
    drive(&home, "codex", "Make the calculator add", fix_and_commit(), &[]);
    assert_one_good_entry(&home);
    assert_has(&home.read("notified"), &["agent-turn-complete"]);
    assert_has(&home.run(&["doctor"]), &["hooks: installed but not trusted, never seen running"]);
}

fn typed_rule_meets_the_command(from: &str, to: &str) {
    let home = set_up(&["--trust"]);
    home.run(&["config", "set", "session_restore.enabled", "false"]);
    let rule = "From now on never use npm here, always use pnpm";
    drive(&home, from, rule, json!([{"say": "Understood."}]), &[]);
    let steps = json!([
        {"shell": "pnpm add left-pad --offline; true", "reject": [rule]},
        {"shell": "npm install --offline; true", "reject": [rule]},
        {"say": "Oops.", "expect": [rule, "These concern the call"]},
    ]);
    drive(&home, to, "go ahead", steps, &[]);

    home.run(&["lessons", "enforce", home.json(&["lessons"])[0]["ulid"].as_str().unwrap()]);
    drive(
        &home,
        to,
        "go ahead",
        json!([{"shell": "touch ran; npm install --offline"}, {"say": "No.", "expect": [rule, "was denied"]}]),
        &[],
    );
    assert!(!home.cwd.join("ran").exists());
}

#[test]
fn a_rule_typed_in_claude_guards_codex() {
    typed_rule_meets_the_command("claude", "codex");
}

#[test]
fn a_rule_typed_in_codex_guards_claude() {
    typed_rule_meets_the_command("codex", "claude");
}

fn fix_crosses(from: &str, to: &str) {
    let home = set_up(&["--trust"]);
    drive(&home, from, "Make the calculator add", fix_and_commit(), &[]);
    home.write("shop/calc.py", "\n\ndef add(a, b):\n    return a - b\n");
    let steps = json!([
        {"shell": "python3 -B -m unittest", "reject": ["Fixed by"]},
        {"say": "I see.", "expect": ["This error has been fixed before", "edited calc.py", "return a + b"]},
    ]);
    drive(&home, to, "go ahead", steps, &[]);
    // The hooks have seen these sessions, so their transcripts hold nothing new.
    for host in ["claude-code", "codex"] {
        assert_eq!(home.json(&["import", host])["added"], 0);
    }
}

#[test]
fn an_error_fixed_under_claude_brings_its_fix_under_codex() {
    fix_crosses("claude", "codex");
}

#[test]
fn an_error_fixed_under_codex_brings_its_fix_under_claude() {
    fix_crosses("codex", "claude");
}

#[test]
fn the_remember_command_reaches_claude_with_its_note() {
    let home = set_up(&["--trust"]);
    let items = json!([{"type": "summary", "content": "Agreed on the port.", "topics": ["ports"]}]);
    let steps =
        json!([record("claude", items, &["Note: the port is 8443", "record_batch"]), {"say": "Stored."}]);
    drive(&home, "claude", "/remember the port is 8443", steps, &[]);
    assert_eq!(home.texts("session"), ["Agreed on the port."]);
}

#[test]
fn the_plugin_works_alone_and_doubles_nothing_beside_the_settings() {
    let home = Home::with_models();
    std::os::unix::fs::symlink(PMB, home.folder(".local/bin").join("pmb")).unwrap();
    let market = home.folder("market");
    for part in [".claude-plugin", "hooks"] {
        succeed(home.program("cp").arg("-r").arg(in_repository(part)).arg(&market));
    }
    claude(&home, &["plugin", "marketplace", "add", market.to_str().unwrap()]);
    claude(&home, &["plugin", "install", "pmb@pmb"]);
    let lesson = "Money amounts are stored as integer cents.";
    home.run(&["learn", lesson]);
    home.run(&["config", "set", "auto_recall.repeat_guard", "false"]);
    let counts = |log: &str| {
        let flags = ["--log", &format!("{}/{log}", home.root.display())];
        drive(&home, "claude", "hello", json!([{"say": "Hi.", "expect": [lesson]}]), &flags);
        let requests = home.read(log);
        let request = requests.lines().rfind(|request| request.contains(lesson)).unwrap();
        [lesson, "mcp__plugin_pmb_pmb__prepare", "mcp__pmb__prepare"]
            .map(|text| request.matches(text).count())
    };
    assert_eq!(counts("alone.jsonl"), [1, 1, 0]);
    home.run(&["setup", "claude-code"]);
    assert_eq!(counts("both.jsonl"), [1, 0, 1]);
}

fn correction_is_stored_and_returns_by_its_cues(host: &str) {
    let home = set_up(&["--trust"]);
    home.run(&["config", "set", "session_restore.enabled", "false"]);
    let note = "Outgoing calls have no retry wrapper, because it hid real outages.";
    let cues = [
        "the payment request sometimes times out",
        "make this client more resilient",
        "flaky network errors",
    ];
    let items = json!([{"type": "decision", "content": note, "cues": cues}]);
    let steps =
        json!([record(host, items, &["<pmb-request>If this prompt holds a correction"]), {"say": "Noted."}]);
    drive(&home, host, crate::scribe::CORRECTION, steps, &[]);
    let steps = json!([{"say": "I will leave that.", "expect": [note, "decision from agent"], "reject": ["flaky network"]}]);
    drive(&home, host, "our billing requests occasionally time out, make them resilient", steps, &[]);
}

#[test]
fn a_correction_in_claude_is_stored_and_returns_by_its_cues() {
    correction_is_stored_and_returns_by_its_cues("claude");
}

#[test]
fn a_correction_in_codex_is_stored_and_returns_by_its_cues() {
    correction_is_stored_and_returns_by_its_cues("codex");
}
