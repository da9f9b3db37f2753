//! The life of kept conversations: how they are erased, expire, are backed up and exported, and stay private.

use std::fs;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::agent::{context_of, reply_of};
use crate::support::{Home, PMB, assert_has, assert_lacks, eventually, feed, in_repository, succeed};
use crate::syncing::{devices, join, sync};

const NOWHERE: [PathBuf; 0] = [];
const ASKED: &str = "Find out why the quokka importer drops rows";
const ANSWERED: &str = "The wombat parser stops at a blank line. We decided to skip blank lines for wombat.";

fn turn(home: &Home, session: &str, prompt: &str, answer: &str) {
    let agent = home.session(session);
    agent.prompt(prompt);
    agent.fire("stop", json!({"last_assistant_message": answer}));
}

/// A turn that gets an entry.
fn work(home: &Home, session: &str, prompt: &str, answer: &str) {
    let agent = home.session(session);
    agent.prompt(prompt);
    agent.commit("Mend the pager");
    agent.fire("stop", json!({"last_assistant_message": answer}));
}

/// Writes a transcript whose turns have a prompt and an answer, and follow each other by the minute.
fn transcript(home: &Home, session: &str, turns: &[(&str, &str)]) -> PathBuf {
    let mut text = String::new();
    for (minute, (prompt, answer)) in turns.iter().enumerate() {
        for (second, role, said) in [(10, "user", prompt), (20, "assistant", answer)] {
            let line = json!({
                "type": role, "sessionId": session, "cwd": home.cwd, "uuid": format!("{session}-{minute}-{second}"),
                "timestamp": format!("2025-03-01T10:0{minute}:{second}Z"), "message": {"role": role, "content": said},
            });
            text += &format!("{line}\n");
        }
    }
    home.write(&format!(".claude/projects/shop/{session}.jsonl"), text)
}

fn turns(home: &Home) -> Vec<Value> {
    let export = home.run(&["export", "--conversations"]);
    let lines = export.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    lines.filter(|line| line["kind"] == "turn").collect()
}

fn said(home: &Home) -> String {
    turns(home).iter().map(|turn| turn["messages"].to_string()).collect()
}

fn turn_with(home: &Home, words: &str) -> String {
    let found = turns(home).into_iter().find(|turn| turn["messages"].to_string().contains(words));
    found.unwrap()["ulid"].as_str().unwrap().to_owned()
}

fn stderr_of(home: &Home, args: &[&str]) -> String {
    let output = home.command(args).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stderr).unwrap()
}

/// Snapshots and damaged stores keep what they had.
#[track_caller]
fn assert_gone(home: &Home, words: &[&str]) {
    for word in words {
        let mut files = home.files_with(word);
        files.retain(|file| {
            !["snapshots", "damaged-"].iter().any(|name| file.to_string_lossy().contains(name))
        });
        assert_eq!(files, NOWHERE, "{word}");
    }
}

fn sql(home: &Home, statements: &str) {
    let db = rusqlite::Connection::open(home.store()).unwrap();
    db.execute_batch(statements).unwrap();
}

#[test]
fn a_passage_is_erased_by_its_id_with_all_that_was_made_of_its_turn() {
    let home = Home::new();
    work(&home, "a", ASKED, ANSWERED);
    work(&home, "a", "Repaint the gondola page", "The gondola page is blue now.");
    home.run(&["compact"]);
    let found = home.json(&["recall", "--source", "conversation", "quokka importer"]);
    let id = &found["results"][0]["ulid"].as_str().unwrap()[18..];

    assert_has(&home.fail(&["forget", id]), &["passage", &format!("pmb forget --hard {id}")]);
    assert_has(&home.mcp().refusal("forget", json!({"ulid": id})), &["pmb forget --hard"]);
    assert_has(&home.run(&["forget", "--hard", "--dry-run", id]), &["1 turn of conversation", ASKED]);
    assert_eq!(turns(&home).len(), 2);

    let told = home.run(&["forget", "--hard", &id.to_lowercase()]);
    assert_has(&told, &["Erased 1 memory and 1 turn of conversation"]);
    assert_lacks(&told, &["Still in"]);
    assert_gone(&home, &["quokka", "wombat"]);
    assert_has(&said(&home), &["gondola"]);
    assert_has(&home.entries().concat(), &["gondola", "Mend the pager"]);
    assert_has(&home.fail(&["forget", "--hard", id]), &["already been erased"]);
}

#[test]
fn no_transcript_brings_an_erased_turn_back() {
    let home = Home::new();
    let long = format!("{ASKED}. {}", "Look at each numbat file. ".repeat(60));
    let mut all =
        vec![(long.as_str(), ANSWERED), ("Repaint the gondola page", "The gondola page is blue now.")];
    let file = json!({"transcript_path": transcript(&home, "a", &all)});
    home.run(&["import", "claude-code"]);
    let checkpoint = || {
        home.session("a").fire("checkpoint", file.clone());
        eventually("it is saved", || {
            home.command(&["sessions", "checkpoint"]).output().unwrap().status.success()
        });
    };
    checkpoint();
    home.run(&["forget", "--hard", &turn_with(&home, "quokka")]);
    assert_gone(&home, &["quokka", "wombat", "numbat"]);
    assert_has(&home.run(&["sessions", "checkpoint"]), &["[erased]", "gondola page is blue"]);

    all.push(("Explain the tide tables", "They come from the harbour office."));
    // A fork repeats its parent's lines under another session's id.
    let parent = fs::read_to_string(transcript(&home, "a", &all)).unwrap();
    home.write(
        ".claude/projects/shop/fork.jsonl",
        parent.replace(r#""sessionId":"a""#, r#""sessionId":"fork""#),
    );
    checkpoint();
    home.session("a").fire("session-end", file.clone());
    home.run(&["import", "claude-code"]);
    home.run(&["compact"]);
    assert_has(&said(&home), &["gondola", "harbour"]);
    assert_gone(&home, &["quokka", "wombat", "numbat"]);
}

#[test]
fn an_entry_takes_its_turn_even_after_a_transcript_has_renamed_that() {
    let home = Home::new();
    work(&home, "a", ASKED, ANSWERED);
    sql(&home, "UPDATE turns SET name = 'renamed', is_from_transcript = true, ended_at = ended_at - 300");
    let entry = home.export().into_iter().find(|line| line["source"] == "autowrite").unwrap();
    assert_has(
        &home.run(&["forget", "--hard", entry["ulid"].as_str().unwrap()]),
        &["1 turn of conversation"],
    );
    assert_gone(&home, &["quokka", "wombat"]);
}

#[test]
fn a_note_leaves_the_turns_of_its_session_and_other_sessions_are_named() {
    let home = Home::new();
    let secret = "the quokka vault opens with the walrus key";
    let taught = format!("Remember: {secret}");
    let mut all = vec![(taught.as_str(), "I will keep that in mind.")];
    transcript(&home, "a", &all);
    home.run(&["import", "claude-code"]);
    turn(&home, "b", "Where is the spare key?", &format!("I read that {secret}."));
    let note = home.export().into_iter().find(|line| line["kind"] == "fact").unwrap();

    let told = home.run(&["forget", "--hard", note["ulid"].as_str().unwrap()]);
    let other = turn_with(&home, "spare key");
    assert_has(&told, &["out of 1 turn of conversation", "Still in the session b", &other[18..]]);
    assert_has(&said(&home), &["Remember: [erased]", "in mind"]);

    home.run(&["forget", "--hard", &other]);
    let repeated = format!("You said that {secret}.");
    all.push(("What did I tell you?", &repeated));
    transcript(&home, "a", &all);
    home.run(&["import", "claude-code"]);
    assert_has(&said(&home), &["You said that [erased]"]);
    assert_gone(&home, &["quokka"]);
}

#[test]
fn the_flags_of_forget_take_turns_only_with_hard() {
    let home = Home::new();
    transcript(&home, "old", &[("Explain the tide tables", "They come from the harbour office.")]);
    home.run(&["import", "claude-code"]);
    turn(&home, "a", ASKED, ANSWERED);
    turn(&home, "a", "Repaint the gondola page", "It is blue now.");
    let (blog, agent) = (home.repository("blog"), home.session("b"));
    agent.fire("auto-recall", json!({"cwd": blog, "prompt": "Write about the wombat parser"}));
    agent.fire("stop", json!({"cwd": blog, "last_assistant_message": "The post is a draft."}));

    assert_has(&stderr_of(&home, &["forget", "--kind", "message", "--yes"]), &["3 turns", "--hard"]);
    assert_has(&home.run(&["forget", "--hard", "--topic", "wombat parsers"]), &["1 turn of conversation"]);
    home.run(&["forget", "--hard", "--yes", "--kind", "fact"]);
    assert_eq!(turns(&home).len(), 4);
    for (flags, gone, left) in [
        (["--topic", "wombat parsers"], "quokka", 3),
        (["--before", "2025-04-01"], "harbour", 2),
        (["--project", "blog"], "wombat", 1),
        (["--source", "conversation"], "gondola", 0),
    ] {
        home.run(&[&["forget", "--hard", "--yes"], &flags[..]].concat());
        assert_gone(&home, &[gone]);
        assert_eq!(turns(&home).len(), left);
    }
}

#[test]
fn prune_erases_turns_also_those_that_only_a_transcript_has() {
    let home = Home::new();
    turn(&home, "a", "Repaint the gondola page", "It is blue now.");
    transcript(&home, "a", &[(ASKED, ANSWERED)]);
    assert_has(&stderr_of(&home, &["prune", "--session", "a"]), &["Also erased 1 turn of conversation"]);
    home.run(&["import", "claude-code"]);
    assert_gone(&home, &["gondola", "quokka"]);

    turn(&home, "a", "Explain the tide tables", "They come from the harbour office.");
    assert_has(&said(&home), &["harbour"]);
}

fn line(session: &str, date: &str, text: &str) -> Value {
    json!({
        "kind": "turn", "session": session, "turn": "1", "host": "codex", "created_at": date,
        "messages": [{"speaker": "user", "text": text}],
    })
}

#[test]
fn prune_reaches_sessions_that_have_only_turns() {
    let home = Home::new();
    let today = jiff::Timestamp::now().to_string();
    home.import([
        line("a", "2020-01-01", "quokka"),
        line("b", "2025-01-01", "wombat"),
        line("c", "2025-02-01", "numbat"),
        line("d", &today, "gondola"),
    ]);
    home.run(&["prune", "--keep", "1", "--dry-run"]);
    for (flags, gone, left) in [
        (["--keep", "3"], "quokka", 3),
        (["--session", "c"], "numbat", 2),
        (["--older-than", "30"], "wombat", 1),
    ] {
        home.run(&[&["prune"], &flags[..]].concat());
        assert_gone(&home, &[gone]);
        assert_eq!(turns(&home).len(), left);
    }
}

#[test]
fn turns_expire_by_when_they_were_taken_in_whatever_their_order() {
    let home = Home::new();
    home.import((0..500).map(|n| line(&format!("s{n}"), "2020-01-01", &format!("Shard {n} is full"))));
    home.run(&["config", "set", "conversations.keep_days", "30"]);
    sql(&home, "UPDATE turns SET kept_at = kept_at - 31 * 86400000 WHERE id > 250");
    home.run(&["compact"]);
    assert_eq!(turns(&home).len(), 250);
    assert_lacks(&home.recall("Shard 499").concat(), &["499"]);
}

#[test]
fn a_restore_keeps_turns_and_what_was_erased_stays_erased() {
    let home = Home::new();
    work(&home, "a", ASKED, ANSWERED);
    turn(&home, "a", "Repaint the gondola page", "It is blue now.");
    turn(&home, "b", "Explain the tide tables", "They come from the harbour office.");
    turn(&home, "c", "Is the walrus key in the vault?", "It is there.");
    home.run(&["snapshot", "create"]);
    home.import([json!({"text": "the walrus key", "session": "c"})]);
    let note = home.export().into_iter().find(|line| line["kind"] == "fact").unwrap();
    home.run(&["forget", "--hard", note["ulid"].as_str().unwrap()]);
    assert_has(&home.run(&["forget", "--hard", &turn_with(&home, "quokka")]), &["snapshots"]);
    home.run(&["prune", "--session", "b"]);

    home.run(&["snapshot", "restore", "latest"]);
    assert_gone(&home, &["quokka", "wombat", "harbour"]);
    assert_has(&said(&home), &["Is [erased] in the vault"]);
    assert_has(&home.recall("gondola").concat(), &["It is blue now"]);
}

#[test]
fn a_salvage_keeps_each_turn_once_and_no_erased_one() {
    for has_snapshot in [false, true] {
        let home = Home::new();
        let shard = |n: u32| {
            line(&format!("s{n}"), "2025-01-01", &format!("Shard s{n}x is full. {}", "Really. ".repeat(30)))
        };
        home.import((0..300).map(shard));
        turn(&home, "a", ASKED, ANSWERED);
        has_snapshot.then(|| home.run(&["snapshot", "create"]));
        let mut longer = shard(7);
        longer["ended_at"] = json!("2025-01-02");
        assert_eq!(home.import([longer])["updated"], 1);
        home.run(&["forget", "--hard", &turn_with(&home, "quokka")]);
        sql(&home, "PRAGMA wal_checkpoint(TRUNCATE)");
        let bytes = fs::read(home.store()).unwrap();
        let page = bytes.windows(7).position(|window| window == b"d s150x").unwrap() / 4096 * 4096;
        let file = fs::File::options().write(true).open(home.store()).unwrap();
        file.write_all_at(&[0xa5; 4096], page as u64).unwrap();

        assert_has(&home.run(&["doctor", "--repair"]), &["salvaged"]);
        let count = turns(&home).len();
        assert!(if has_snapshot { count == 300 } else { (280..300).contains(&count) }, "{count}");
        assert_has(&home.recall("s299x")[0], &["Shard s299x"]);
        assert_gone(&home, &["quokka", "wombat"]);
    }
}

#[test]
fn the_repair_of_a_deleted_store_keeps_older_and_newer_turns() {
    let home = Home::new();
    work(&home, "a", ASKED, ANSWERED);
    home.run(&["snapshot", "create"]);
    home.run(&["compact"]);
    for ending in ["db", "db-wal", "db-shm"] {
        let _ = fs::remove_file(home.store().with_extension(ending));
    }
    home.import([line("b", "2025-01-01", "Repaint the gondola page")]);
    assert_has(&home.run(&["doctor", "--repair"]), &["restored the snapshot"]);
    assert_has(&home.recall("gondola wombat").concat(), &["gondola", "wombat"]);
}

#[test]
fn an_export_has_turns_only_when_asked_and_an_import_brings_them_back_whole() {
    let (home, other) = (Home::new(), Home::new());
    let agent = home.session("a");
    agent.prompt("Repaint the gondola page");
    agent.edit("page.css", "color: blue");
    agent.failing_shell("pytest", "ModuleNotFoundError: No module named 'decimals'");
    agent.stop();
    turn(&home, "b", ASKED, ANSWERED);
    assert!(home.export().iter().all(|line| line["kind"] != "turn"));
    assert_has(&home.fail(&["export", "--conversations", "--format", "markdown"]), &["--format jsonl"]);

    let file = home.root.join("all.jsonl");
    let file = file.to_str().unwrap();
    home.run(&["export", "--conversations", "--out", file]);
    other.run(&["import", "jsonl", file, "--dry-run"]);
    assert!(turns(&other).is_empty());
    other.run(&["import", "jsonl", file]);
    assert_eq!(turns(&other), turns(&home));
    assert_has(&other.run(&["import", "jsonl", file]), &["0 added, 0 updated"]);

    other.run(&["forget", "--hard", &turn_with(&other, "quokka")]);
    assert_has(&other.run(&["import", "jsonl", file]), &["1 left out"]);
    assert_eq!(turns(&other).len(), 1);
}

#[test]
fn an_imported_turn_is_redacted_and_a_bad_one_is_named() {
    let home = Home::new();
    let token = format!("ghp_{}", "a1B2c3".repeat(6));
    let report = home.import([
        line("a", "2025-01-01", &format!("Push with {token}")),
        line("b", "2025-01-01", &"long ".repeat(300_000)),
        line("c", "2025-01-01", " "),
        json!({"kind": "turn", "text": "no messages"}),
    ]);
    assert_eq!((&report["added"], &report["skipped"]), (&json!(1), &json!(3)));
    assert_has(&report["problems"].to_string(), &["1 MB", "no message", "missing field"]);
    assert_gone(&home, &[&token]);
}

#[test]
fn no_sync_carries_a_turn() {
    for flags in [&[][..], &["--team", "--author", "Ann"]] {
        let [ann, bob] = devices();
        let remote = ann.folder("remote");
        ann.run(&["fact", "The shop sells gondolas"]);
        turn(&ann, "a", "Look around", &format!("{} {ANSWERED}", "There is not much to say. ".repeat(30)));
        ann.import([line("b", "2025-01-01", ASKED)]);
        for home in [&ann, &bob] {
            join(home, remote.to_str().unwrap(), flags);
            sync(home);
        }
        assert_eq!(bob.texts("fact").len(), 1);
        assert!(turns(&bob).is_empty());
        assert_gone(&bob, &["quokka", "wombat parser"]);
    }
}

#[test]
fn status_stats_doctor_and_setup_tell_what_is_kept() {
    let home = Home::new();
    assert_has(
        &stderr_of(&home, &["setup", "claude-code", "--no-model"]),
        &["365 days", "conversations.enabled"],
    );
    assert!(home.session("a").reply("session-restore", json!({}))["systemMessage"].is_null());
    turn(&home, "a", ASKED, ANSWERED);
    for command in ["status", "stats", "doctor"] {
        assert_has(&home.run(&[command]), &["1 turn, kept for 365 days"]);
    }
    assert_has(&home.run_in(&home.repository("blog"), &["status"]), &["0 turns"]);
    home.run(&["config", "set", "conversations.enabled", "false"]);
    assert_has(&home.run(&["status"]), &["off, because", "pmb forget --hard --source conversation --all"]);
    home.run(&["forget", "--hard", "--source", "conversation", "--all", "--yes"]);
    assert_eq!(home.json(&["stats"])["conversations"]["turns"], 0);
}

/// A home with the first release's store, which nothing has opened since.
fn upgraded() -> Home {
    let home = Home::new();
    let archive = in_repository("fixtures/releases/0.1.0/files.tar.gz");
    succeed(home.program("tar").arg("xzf").arg(archive).current_dir(&home.root));
    fs::rename(home.root.join(".pmb/demo"), home.root.join(".pmb/default")).unwrap();
    home.write(".pmb/config.toml", "hooks.deadline_ms = 4000\nsync.auto = false\n");
    home
}

#[test]
fn a_hook_upgrades_the_first_format_and_tells_the_user_once() {
    let home = upgraded();
    let told =
        |session| home.session(session).reply("session-restore", json!({}))["systemMessage"].to_string();
    assert_has(&told("a"), &["since this upgrade", "conversations.enabled false", "pmb import claude-code"]);
    assert_lacks(&told("b"), &["upgrade"]);
    turn(&home, "b", ASKED, ANSWERED);
    assert_has(&said(&home), &[ANSWERED]);
}

#[test]
fn the_first_format_is_read_in_a_read_only_home() {
    const NOBODY: u32 = 65534;
    let home = upgraded();
    sql(&home, "UPDATE memories SET project = ''");
    // Root may write anything, so it runs a copy of the binary as another user.
    let is_root = fs::metadata(&home.root).unwrap().uid() == 0;
    let binary = home.root.join("pmb");
    succeed(home.program("cp").arg(PMB).arg(&binary));
    let command = |args: &[&str]| {
        let mut command = home.program(binary.to_str().unwrap());
        if is_root {
            command.uid(NOBODY).gid(NOBODY);
        }
        command.args(args);
        command
    };
    let chmod =
        |mode: &str, path: &str| succeed(home.program("chmod").args(["-R", mode]).arg(home.root.join(path)));
    chmod("a+rwX", "");
    chmod("a-w", ".pmb");

    assert_has(&succeed(&mut command(&["recall", "integer cents"])), &["invoice"]);
    assert_has(&succeed(&mut command(&["export", "--conversations"])), &["invoice"]);
    assert_has(&succeed(&mut command(&["stats"])), &["0 turns"]);
    let start = feed(&mut command(&["hook", "session-restore"]), home.session("a").busy_payload().as_bytes());
    assert_has(&context_of(&reply_of(&start)), &["- ["]);
    chmod("u+w", ".pmb");
}
