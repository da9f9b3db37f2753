//! A hook never blocks or fails its host, and no write is lost.

use std::fs;
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdin, Command, Stdio};

use serde_json::{Value, json};

use crate::support::agent::{HOOKS, context_of, reply_of};
use crate::support::{Home, PMB, assert_has, eventually, feed, files_below, succeed};

const LESSON: &str = "Use pnpm to add lodash or any package, never npm.";

/// Runs every hook `rounds` times and returns what the user was told.
fn notices(home: &Home, rounds: usize, command: impl Fn(&[&str]) -> Command) -> Vec<String> {
    let payload = home.session("a").busy_payload();
    let replies = HOOKS
        .iter()
        .cycle()
        .take(rounds * HOOKS.len())
        .map(|hook| reply_of(&feed(&mut command(&["hook", hook]), payload.as_bytes())));
    replies.filter_map(|reply| reply["systemMessage"].as_str().map(str::to_owned)).collect()
}

#[test]
fn bad_input_and_bad_flags_are_harmless() {
    let home = Home::new();
    home.run(&["learn", LESSON]);
    let wrong_types = json!({"prompt": 1, "cwd": [], "session_id": {}, "tool_name": "Bash", "tool_input": "x", "source": 2}).to_string();
    let deep = "[".repeat(100_000);
    for hook in HOOKS {
        for input in [&b""[..], b"{\"prompt\": \"add lodash with pn", b"[1]", b"\xff\xfe\0", deep.as_bytes()]
        {
            assert!(reply_of(&feed(&mut home.command(&["hook", hook]), input)).is_null());
        }
        assert!(home.hook("codex", hook, &wrong_types)["systemMessage"].is_null());
    }
    assert_has(&home.fail(&["doctor"]), &["bad payload: 35 hook faults"]);
    for args in [
        &["hook"][..],
        &["hook", "gone"],
        &["track-action", "--quiet"],
        &["codex-notify", "{"],
        &["hook", "stop", "--workspace"],
    ] {
        reply_of(&feed(&mut home.command(args), b"{}"));
    }
    let stale = feed(
        &mut home.command(&["hook", "auto-recall", "--max-chars", "9", "-x"]),
        home.session("a").busy_payload().as_bytes(),
    );
    assert_has(&context_of(&reply_of(&stale)), &[LESSON]);
    let cut_emoji = home.session("b").busy_payload().replace("with pnpm", "with pnpm \\ud83d");
    assert_has(&context_of(&home.hook("claude-code", "auto-recall", &cut_emoji)), &[LESSON]);
}

#[test]
fn ten_megabytes_are_read_and_little_is_kept() {
    let home = Home::with_models();
    let agent = home.session("a");
    for huge in ["word ".repeat(2 << 20), "x".repeat(10 << 20), "$(".repeat(5 << 20)] {
        agent.prompt(&huge);
        agent.edit("big.txt", &huge);
        agent.failing_shell(&format!("make {huge}"), &huge);
    }
    assert_eq!(home.json(&["stats"])["journal_events"], 9);
    assert!(home.json(&["stats"])["bytes"]["store"].as_u64().unwrap() < 1 << 20);
}

#[test]
fn stdin_left_open_does_not_hold_a_hook() {
    let home = Home::new();
    home.run(&["learn", LESSON]);
    for (input, expected) in [(home.session("a").busy_payload(), true), ("{\"prompt\":".to_owned(), false)] {
        let mut hook = home
            .command(&["hook", "auto-recall"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut stdin = hook.stdin.take().unwrap();
        stdin.write_all(input.as_bytes()).unwrap();
        assert_eq!(context_of(&reply_of(&hook.wait_with_output().unwrap())).contains(LESSON), expected);
    }
}

/// Starts a hook whose payload never ends, and returns once the hook is reading it.
fn waiting_hook(home: &Home) -> (Child, ChildStdin) {
    let mut command = home.command(&["hook", "guard"]);
    let mut hook =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut stdin = hook.stdin.take().unwrap();
    // A pipe holds less than this, so the write waits for the hook. It fails if the hook has ended.
    let _ = stdin.write_all(&vec![b' '; 2 << 20]);
    (hook, stdin)
}

#[test]
fn a_payload_that_never_ends_is_a_missed_check() {
    let home = Home::new();
    home.run(&["learn", LESSON]);
    home.run(&["config", "set", "hooks.deadline_ms", "50"]);
    let (hook, _stdin) = waiting_hook(&home);
    assert_has(&reply_of(&hook.wait_with_output().unwrap()).to_string(), &["missed its check"]);

    home.run(&["config", "set", "hooks.deadline_ms", "4000"]);
    assert_eq!(notices(&home, 2, |args| home.command(args)).len(), 1);
    assert_has(&home.fail(&["doctor"]), &["1 hook fault", "in guard", "deadline of 50 ms"]);
}

#[test]
fn a_crashed_hook_exits_quietly_and_is_shown_by_doctor() {
    for signal in ["BUS", "ABRT"] {
        let home = Home::new();
        home.run(&["learn", LESSON]);
        let (hook, _stdin) = waiting_hook(&home);
        succeed(home.program("sh").args(["-c", &format!("kill -{signal} {}", hook.id())]));
        assert_has(&reply_of(&hook.wait_with_output().unwrap()).to_string(), &["missed its check"]);
        assert_has(&home.fail(&["doctor"]), &["1 hook fault", "in guard", "it crashed"]);
    }
}

#[test]
fn doctor_names_a_folder_that_cannot_be_listed() {
    let home = Home::new();
    home.run(&["learn", LESSON]);
    std::fs::write(home.root.join(".pmb/default/remotes"), "").unwrap();
    assert_has(&home.fail(&["doctor"]), &["cannot read", "remotes", "move it aside"]);
}

#[test]
fn with_the_store_locked_hooks_still_read_and_their_writes_wait() {
    let home = Home::new();
    home.run(&["learn", LESSON]);
    let lock = home.lock_store();
    let agent = home.session("a");
    let context = agent.prompt("add lodash with pnpm");
    agent.commit("While locked");
    agent.stop();
    assert_has(&context, &[LESSON]);
    assert_eq!(home.entries(), [""; 0]);
    assert!(!files_below(&home.root.join(".pmb/default/spool")).is_empty());
    drop(lock);
    let id: i64 = context.split("surface_id=").nth(1).unwrap().split(']').next().unwrap().parse().unwrap();
    assert_eq!(home.mcp().call("mark_lesson_followed", json!({"surface_id": id}))["ok"], true);
    eventually("the spooled turn gets its entry", || home.entries().len() == 1);
    assert_has(&home.entries()[0], &["Asked: add lodash", "While locked"]);
}

#[test]
fn a_damaged_store_is_reported_once_and_kept() {
    let home = Home::new();
    let mut random = fastrand::Rng::with_seed(6);
    let garbage: Vec<u8> = (0..4096).map(|_| random.u8(..)).collect();
    home.write(".pmb/default/memory.db", &garbage);
    let told = notices(&home, 3, |args| home.command(args));
    assert_eq!(told.len(), 1, "{told:?}");
    assert_has(&told[0], &["is damaged", "pmb doctor"]);
    for hook in HOOKS {
        assert_eq!(home.hook("claude-code", hook, &home.session("b").busy_payload()), Value::Null, "{hook}");
    }
    assert_has(&home.fail(&["doctor"]), &["memory.db is damaged", "hook faults"]);
    assert_has(&home.fail(&["fact", "x"]), &["is damaged"]);
    assert_eq!(fs::read(home.store()).unwrap(), garbage);
}

#[test]
fn a_store_from_a_newer_version_is_refused_untouched() {
    let home = Home::new();
    home.run(&["learn", LESSON]);
    rusqlite::Connection::open(home.store()).unwrap().execute_batch("PRAGMA user_version = 999").unwrap();
    let before = fs::read(home.store()).unwrap();
    assert_has(&home.fail(&["recall", "pnpm"]), &["newer pmb", "upgrade"]);
    assert_has(&notices(&home, 1, |args| home.command(args))[0], &["newer pmb"]);
    assert_eq!(fs::read(home.store()).unwrap(), before);
}

#[test]
fn broken_settings_stop_capture_and_say_so() {
    let home = Home::new();
    home.write(".pmb/config.toml", "[privacy\n");
    assert_has(&notices(&home, 2, |args| home.command(args)).concat(), &["config.toml is not valid TOML"]);
    assert!(!home.store().exists());
    assert_has(&home.fail(&["doctor"]), &["config.toml"]);
}

#[test]
fn a_read_only_home_is_read_and_reported() {
    const NOBODY: u32 = 65534;
    let home = Home::new();
    home.run(&["learn", LESSON]);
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

    assert_has(&succeed(&mut command(&["recall", "lodash"])), &[LESSON]);
    let told = notices(&home, 5, command);
    assert_eq!(told.len(), 1, "{told:?}");
    let prompt = feed(&mut command(&["hook", "auto-recall"]), home.session("a").busy_payload().as_bytes());
    assert_has(&context_of(&reply_of(&prompt)), &[LESSON]);
    let doctor = command(&["doctor"]).output().unwrap();
    assert!(!doctor.status.success());
    assert_has(
        &String::from_utf8_lossy(&doctor.stdout),
        &["cannot be written", "the last good write was at 20"],
    );

    chmod("u+w", ".pmb");
    drop(rusqlite::Connection::open(home.store()).unwrap().execute_batch("PRAGMA wal_checkpoint(TRUNCATE)"));
    chmod("a-w", ".pmb");
    assert_has(&succeed(&mut command(&["recall", "lodash"])), &[LESSON]);
    chmod("u+w", ".pmb");
}

#[test]
fn a_full_disk_harms_nothing() {
    let home = Home::new();
    home.run(&["learn", LESSON]);
    let without_room = |args: &[&str]| {
        let mut command = home.program("sh");
        command.args(["-c", "ulimit -f 0; exec \"$@\"", "sh", PMB]).args(args);
        command
    };
    assert_eq!(notices(&home, 2, without_room).len(), 1);
    assert_has(
        &String::from_utf8_lossy(&without_room(&["fact", "x"]).output().unwrap().stderr),
        &["is the disk full?"],
    );
    assert_eq!(home.recall("lodash"), [LESSON]);
    assert_has(&home.fail(&["doctor"]), &["could not be logged", "disk is full"]);
    home.run(&["doctor", "--clear-faults"]);
}

#[test]
fn damaged_or_missing_indexes_lose_nothing_and_heal() {
    let home = Home::with_models();
    home.run(&["learn", LESSON]);
    let damages: [fn(&std::path::Path); 3] = [
        |file| fs::write(file, "").unwrap(),
        |file| fs::write(file, vec![0xa5; fs::metadata(file).unwrap().len() as usize]).unwrap(),
        |file| fs::remove_file(file).unwrap(),
    ];
    for damage in damages {
        files_below(&home.root.join(".pmb/default/index")).iter().for_each(|file| damage(file));
        assert_eq!(home.recall("lodash"), [LESSON]);
        home.run(&["warmup"]);
        assert_has(&home.run(&["doctor"]), &["up to date"]);
        assert_eq!(home.recall("какой менеджер пакетов"), [LESSON]);
    }
}

#[test]
fn sixteen_processes_on_a_new_store_lose_nothing() {
    const EACH: usize = 12;
    let home = Home::new();
    let start = std::sync::Barrier::new(17);
    std::thread::scope(|scope| {
        for writer in 0..16 {
            let (home, start) = (&home, &start);
            scope.spawn(move || {
                let mut client = (writer % 3 == 0).then(|| home.mcp());
                start.wait();
                for n in 0..EACH {
                    let text = format!("written by {writer} as {n}");
                    match &mut client {
                        Some(client) => assert_eq!(
                            client
                                .call("record_batch", json!({"items": [{"type": "fact", "content": text}]}))
                                ["n"],
                            1
                        ),
                        None if writer % 3 == 1 => drop(home.run(&["fact", &text])),
                        None => {
                            home.session(&writer.to_string()).commit(&text);
                            home.session(&writer.to_string()).stop();
                        }
                    }
                }
            });
        }
        start.wait();
        assert_eq!(home.import((0..3000).map(|n| json!({"text": format!("imported {n}")})))["added"], 3000);
    });
    home.run(&["fact", "the last"]);
    let written = || home.export().into_iter().filter(|line| line["kind"] != "session").collect::<Vec<_>>();
    eventually("turns that were spooled get their entries", || written().len() >= 16 * EACH + 3001);
    let lines = written();
    assert_eq!(lines.len(), 16 * EACH + 3001);
    assert!(lines.iter().all(|line: &Value| line["project"] == lines[0]["project"]));
    assert!(!home.run(&["doctor"]).contains("hook fault"));
}

#[test]
fn sixteen_servers_write_two_hundred_records_each_beside_an_import() {
    let home = Home::new();
    let clients = [(); 16].map(|()| home.mcp());
    std::thread::scope(|scope| {
        for (writer, mut client) in clients.into_iter().enumerate() {
            scope.spawn(move || {
                let item =
                    |n: usize| json!({"type": "fact", "content": format!("written by {writer} as {n}")});
                for first in (0..200).step_by(20) {
                    let items = Vec::from_iter((first..first + 20).map(item));
                    assert_eq!(client.call("record_batch", json!({"items": items}))["n"], 20);
                }
            });
        }
        assert_eq!(home.import((0..3000).map(|n| json!({"text": format!("imported {n}")})))["added"], 3000);
    });
    assert_eq!(home.export().len(), 16 * 200 + 3000);
}

#[test]
fn an_import_commits_as_it_reads_and_lets_others_write() {
    let home = Home::new();
    home.run(&["fact", "Written before the import."]);
    let mut import =
        home.command(&["import", "jsonl", "-"]).stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    let mut stdin = import.stdin.take().unwrap();
    (0..900).for_each(|n| writeln!(stdin, "{}", json!({"text": format!("imported {n}")})).unwrap());
    eventually("batches are committed before the input ends", || home.export().len() > 400);
    home.run(&["fact", "Written in the middle of it."]);
    drop(stdin);
    assert!(import.wait().unwrap().success());
    assert_eq!(home.export().len(), 902);
}
