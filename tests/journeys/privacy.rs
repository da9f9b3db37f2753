//! Secrets, private passages, the off switches and erasing.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use serde_json::json;

use crate::support::agent::{HOOKS, captured, reply_of};
use crate::support::client::Client;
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
    let mut paused = home.command(&["hook", "stop"]).stdin(std::process::Stdio::piped()).spawn().unwrap();
    let more_than_a_pipe_holds = vec![b' '; 1 << 17];
    std::io::Write::write_all(&mut paused.stdin.take().unwrap(), &more_than_a_pipe_holds).unwrap();
    assert!(paused.wait().unwrap().success());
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
    assert_has(&home.run(&["forget", "--hard", "--yes", "user.address", &goal]), &["Erased 4 memories"]);
    assert_eq!(home.files_with("okapi"), NOWHERE);
}

#[test]
fn no_shape_of_secret_gets_in_through_any_source() {
    let home = Home::new();
    let shapes = "sk-ant-api03-:95 sk-proj-:124 sk-:48 ghp_:36 github_pat_:82 glpat-:20 AIza:35 ya29.:60 sk_live_:24 \
        xoxb-:50 npm_:36 pypi-:65 hf_:34 gsk_:52 jina_:60 AKIA:16 eyJhbGciOiJI.eyJzdWIiOiIx.:43 DB_PASSWORD=:16 --password=:16";
    let planted = |(prefix, length): (&str, &str)| {
        format!("{prefix}{}", &"7LEAK2Q".repeat(20)[..length.parse().unwrap()])
    };
    let keys: Vec<_> = shapes.split(' ').filter_map(|shape| shape.rsplit_once(':')).map(planted).collect();
    let text = format!("Always deploy okapi with {} now", keys.join(" and "));
    let id = home.add(&["note", "Nothing yet."]);
    home.write("shop/deploy.py", format!("# {text}\ndef deploy():\n    \"\"\"{text}\"\"\"\n"));
    home.write("shop/notes/deploy.md", format!("---\ntags: [{}]\n---\n# {}\n{text}\n", keys[3], keys[5]));
    home.git(&home.cwd, &["add", "."]);
    home.git(&home.cwd, &["commit", "-qm", &text]);
    home.write("chat.json", json!([{"uuid": "1", "name": keys[3], "chat_messages": [{"uuid": "2", "sender": "human", "text": text}]}]).to_string());
    let transcript =
        captured(&home, "claude/transcript.jsonl").replace("Fix the failing test and commit.", &text);
    let transcript = home.write(".claude/projects/shop/one.jsonl", transcript);
    home.write(".claude/projects/shop/memory/MEMORY.md", format!("- {text}\n"));
    for args in [
        &["edit", &id, &text][..],
        &["learn", &format!("{text}, please")],
        &["goals", "add", &text],
        &["remind", &text, "--at", "now"],
        &["feedback", &id, "wrong", "--query", &text],
        &["recall", &text],
        &["index", "project"],
        &["import", "notes"],
        &["import", "claude", "../chat.json"],
        &["import", "--json", "claude-code"],
        &["memd", "init"],
        &["memd", "write", "Decisions", &text],
        &["ambient-watch", "--once"],
        &["consolidate"],
        &["snapshot", "create"],
    ] {
        home.run(args);
    }
    let agent = home.session("a");
    agent.prompt(&text);
    agent.guard(&text);
    agent.failing_shell(&text, &format!("Error: {text}"));
    agent.edit("deploy.py", &text);
    agent.shell(&text, &text);
    ["checkpoint", "stop", "session-end"].iter().for_each(|hook| {
        drop(agent.fire(hook, json!({"transcript_path": transcript, "last_assistant_message": text})))
    });
    let mut client = Client::start(home.command(&["mcp"]).env("PMB_TOOL_PROFILE", "full"));
    for line in include_str!("tools.txt").lines().filter(|line| {
        line.starts_with("record_") || line.starts_with("store_") || line.starts_with("remember")
    }) {
        let (name, arguments) = line.split_once(" ->").unwrap().0.split_once(' ').unwrap();
        let mut arguments: serde_json::Value = serde_json::from_str(arguments).unwrap();
        let texts = arguments
            .as_object_mut()
            .unwrap()
            .iter_mut()
            .filter(|(name, value)| value.is_string() && *name != "kind");
        texts.for_each(|(_, value)| *value = format!("{name} {}", keys[3]).into());
        client.request("tools/call", json!({"name": name, "arguments": arguments}));
    }
    home.run(&["catch-up"]);
    assert_eq!(home.files_with("leak2q"), NOWHERE);
    assert!(home.export().iter().filter(|line| line.to_string().contains("[redacted:")).count() > 15);
}

#[test]
fn the_record_of_a_denial_keeps_no_more_of_a_call_than_the_journal() {
    let home = Home::new();
    let excluded = home.folder("clients");
    home.run(&["config", "set", "privacy.excluded_folders", excluded.to_str().unwrap()]);
    home.run(&["lessons", "enforce", &home.add(&["learn", "Never run shred."])]);
    for command in [
        format!("shred '{}/okapi-merger.txt'", excluded.display()),
        "cat > .env <<END\nREGION=okapi\nEND\nshred old.txt".to_owned(),
        "shred <private>okapi</private> tapir.txt".to_owned(),
    ] {
        let reply = home
            .session("s")
            .reply("guard", json!({"tool_name": "Bash", "tool_input": {"command": command}}));
        assert_eq!(reply["hookSpecificOutput"]["permissionDecision"], "deny");
    }
    assert_eq!(home.files_with("okapi"), NOWHERE);
    assert_ne!(home.files_with("tapir.txt"), NOWHERE);

    // The session has no journal, only the record of what it was given.
    home.run(&["prune", "--session", "s", "--yes"]);
    assert_eq!(home.files_with("tapir.txt"), NOWHERE);
}
