//! Kills, clocks that jump, and files that change under a running pmb.

use std::collections::HashSet;
use std::fs;
use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

use serde_json::json;

use crate::support::agent::{HOOKS, context_of, reply_of};
use crate::support::client::Client;
use crate::support::hosts::from_conda;
use crate::support::{Home, PMB, assert_has, assert_lacks, eventually, feed, files_below, succeed};

const LESSON: &str = "Use pnpm to add lodash or any package, never npm.";

/// How many processes run in this home.
fn processes(home: &Home) -> usize {
    let mark = format!("HOME={}\0", home.root.display());
    let environments = fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .filter_map(|entry| fs::read(entry.path().join("environ")).ok());
    environments.filter(|bytes| String::from_utf8_lossy(bytes).contains(&mark)).count()
}

/// Returns the texts that were acknowledged. A writer may be refused, when the store stays busy.
fn write_until(home: &Home, writer: usize, done: &AtomicBool) -> Vec<String> {
    let (mut client, mut acknowledged) = (writer.is_multiple_of(2).then(|| home.mcp()), Vec::new());
    for text in (0..).map(|n| format!("Writer {writer} counted to {n}.")).take_while(|_| !done.load(SeqCst)) {
        let is_acknowledged = match &mut client {
            Some(client) => {
                let call = json!({"name": "record_fact", "arguments": {"fact": text}});
                client.request("tools/call", call)["result"]["isError"] == false
            }
            None => home.command(&["fact", &text]).output().unwrap().status.success(),
        };
        acknowledged.extend(is_acknowledged.then_some(text));
        std::thread::sleep(Duration::from_millis(400));
    }
    acknowledged
}

/// Kills each kind of process within the time that its last whole run took. Returns the runs that it took.
fn kill(home: &Home, kills: usize) -> usize {
    let victims = [
        "hook auto-recall",
        "hook track-action",
        "hook stop",
        "hook session-restore",
        "import jsonl -",
        "catch-up",
        "regraph",
        "index project . --force",
        "sync",
        "sync compact",
        "snapshot create",
        "-w NEW fact created",
    ];
    let (mut random, mut lengths, mut killed) = (fastrand::Rng::with_seed(9), [0.3; 12], 0);
    for run in 0.. {
        if killed == kills {
            return run;
        }
        let (kind, workspace) = (run % victims.len(), format!("new{}", run % 120));
        let input = match victims[kind].starts_with("import") {
            true => (0..40)
                .map(|n| format!("{}\n", json!({"kind": "activity", "text": format!("Run {run} line {n}")})))
                .collect(),
            false => home.session(&(run / 60).to_string()).busy_payload(),
        };
        let mut command =
            home.command(&victims[kind].replace("NEW", &workspace).split(' ').collect::<Vec<_>>());
        let mut victim =
            command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let _ = victim.stdin.take().unwrap().write_all(input.as_bytes());
        let (started, allowed) = (Instant::now(), 1.1 * lengths[kind] * random.f32());
        while started.elapsed().as_secs_f32() < allowed && victim.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_micros(200));
        }
        victim.kill().unwrap();
        match victim.wait().unwrap().signal() {
            Some(libc::SIGKILL) => (killed, lengths[kind]) = (killed + 1, (1.1 * lengths[kind]).min(1.0)),
            None => lengths[kind] = started.elapsed().as_secs_f32(),
            Some(other) => panic!("{} ended with the signal {other}", victims[kind]),
        }
    }
    unreachable!()
}

fn survives(kills: usize, writers: usize) {
    let (home, other, done) = (Home::with_models(), Home::new(), AtomicBool::new(false));
    let join = |home: &Home| {
        succeed(
            home.command(&["sync", "init"]).arg(other.folder("remote")).env("PMB_SYNC_KEY", "long enough"),
        )
    };
    home.run(&["config", "set", "sync.auto", "false"]);
    home.run(&["learn", LESSON]);
    home.write("shop/cart.py", "def total(): pass\n");
    join(&home);
    let (runs, acknowledged) = std::thread::scope(|scope| {
        let (home, done) = (&home, &done);
        let threads: Vec<_> =
            (0..writers).map(|writer| scope.spawn(move || write_until(home, writer, done))).collect();
        let runs = scope.spawn(move || kill(home, kills)).join();
        done.store(true, SeqCst);
        (runs.unwrap(), threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect::<Vec<_>>())
    });
    println!("{kills} kills in {runs} runs, beside {} acknowledged writes", acknowledged.len());
    assert!(acknowledged.len() >= writers);

    home.run(&["warmup"]);
    eventually("no process is left", || processes(&home) == 0);
    for file in files_below(&home.root.join(".pmb")) {
        if file.extension().is_some_and(|ending| ending == "lock") {
            fs::File::open(&file).unwrap().try_lock().unwrap();
        } else if file.ends_with("memory.db") {
            home.run(&[
                "-w",
                &file.parent().unwrap().file_name().unwrap().to_string_lossy(),
                "fact",
                "It opens.",
            ]);
            let check =
                rusqlite::Connection::open(&file)
                    .unwrap()
                    .query_row("PRAGMA integrity_check", [], |row| row.get::<_, String>(0));
            assert_eq!(check.unwrap(), "ok", "{file:?}");
        }
    }
    home.run(&["sync"]);
    join(&other);
    for home in [&home, &other] {
        let stored: HashSet<_> = home.texts("fact").into_iter().collect();
        assert_eq!(acknowledged.iter().find(|text| !stored.contains(*text)), None);
    }
    home.run(&["warmup"]);
    assert_has(&home.run(&["doctor"]), &["up to date"]);
    assert_has(&home.recall("какой менеджер пакетов использовать").concat(), &[LESSON]);
    assert_has(&home.recall(&acknowledged[0]).concat(), &[&acknowledged[0]]);
}

#[test]
fn kills_beside_writers_lose_nothing() {
    survives(48, 4);
}

#[test]
#[ignore = "slow tier"]
fn a_thousand_kills_beside_thirty_two_writers_lose_nothing() {
    survives(1000, 32);
}

#[test]
fn fifty_servers_end_with_their_clients_and_hooks_leave_no_child() {
    let home = Home::new();
    home.run(&["learn", LESSON]);
    // A shell is the parent of each of the second half, whose stdin stays open.
    let mut closed = [(); 25].map(|()| home.mcp());
    let mut orphaned =
        [(); 25].map(|()| Client::start(home.program("sh").args(["-c", "\"$0\" mcp; :", PMB])));
    assert!(processes(&home) >= 75);
    closed.iter_mut().for_each(|client| drop(client.server.stdin.take()));
    orphaned.iter_mut().for_each(|client| client.server.kill().unwrap());
    eventually("no server is left", || processes(&home) == 0);

    let agent = home.session("a");
    agent.commit("Start the indexer");
    HOOKS.iter().for_each(|hook| drop(home.hook("claude-code", hook, &agent.busy_payload())));
    eventually("no child of a hook is left", || processes(&home) == 0);
}

#[test]
fn a_clock_that_jumps_harms_no_hook_and_loses_no_memory() {
    let (home, path) = (Home::new(), from_conda("faketime", &["libfaketime"]));
    home.run(&["learn", LESSON]);
    for (n, offset) in ["+10y", "-10y", "-56y", "+0"].into_iter().enumerate() {
        let at = |args: &[&str]| {
            let mut command = home.program("faketime");
            command.env("PATH", &path).env("DONT_FAKE_MONOTONIC", "1").args(["-f", offset, PMB]).args(args);
            command
        };
        let payload = home.session(&n.to_string()).busy_payload();
        let replies = HOOKS.map(|hook| reply_of(&feed(&mut at(&["hook", hook]), payload.as_bytes())));
        assert_has(&replies.iter().map(context_of).collect::<String>(), &[LESSON]);
        assert_lacks(&format!("{replies:?}"), &["pmb doctor"]);
        succeed(&mut at(&["fact", "--key", "shop.clock", "--", offset]));
        // The disk's clock has not jumped, and a hook may be writing this file.
        let draft = home.write(".pmb/default/spool/01JZ8Q4V7M2K9X3T5R6W0BCDEF", "x");
        succeed(&mut at(&["catch-up"]));
        assert!(draft.exists(), "{offset}");
        assert_has(&home.run(&["show", "shop.clock"]).lines().take(3).collect::<String>(), &[offset]);
        assert_eq!(home.texts("fact"), [format!("shop.clock = {offset}")]);
    }
    let years: HashSet<_> =
        home.export().iter().map(|line| line["created_at"].to_string()[..5].to_owned()).collect();
    assert!(years.len() > 1 && home.texts("lesson") == [LESSON]);
}

#[test]
fn a_server_goes_on_when_its_binary_is_replaced() {
    let home = Home::new();
    let (binary, pdf) =
        (home.root.join("pmb"), crate::support::in_repository("fixtures/documents/writer.pdf"));
    let install = || succeed(home.program("install").arg(PMB).arg(&binary));
    install();
    let mut client =
        Client::start(home.program(binary.to_str().unwrap()).arg("mcp").env("PMB_TOOL_PROFILE", "full"));
    install();
    // This tool starts the binary again, to read the file.
    assert_ne!(client.call("index_pdf", json!({"path": pdf}))["n_chunks"], 0);
}

#[test]
fn a_cut_spool_file_costs_only_itself_and_old_drafts_go() {
    let home = Home::new();
    home.run(&["learn", LESSON]);
    let lock = home.lock_store();
    home.session("a").shell("make first", "");
    home.session("a").shell("make second", "");
    let spooled = &files_below(&home.root.join(".pmb/default/spool"))[0];
    fs::write(spooled, &fs::read(spooled).unwrap()[..20]).unwrap();
    drop(lock);
    let drafts = ["snapshots/.pmb-old", "spool/01JZ8Q4V7M2K9X3T5R6W0BCDEF", ".pmb-new"]
        .map(|name| home.write(&format!(".pmb/default/{name}"), "x"));
    drafts[..2]
        .iter()
        .for_each(|file| fs::File::open(file).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap());
    home.run(&["catch-up"]);
    assert_eq!(home.json(&["stats"])["journal_events"], 1);
    assert_eq!(drafts.map(|file| file.exists()), [false, false, true]);
    assert!(!spooled.exists());
    assert_eq!(home.read(".pmb/default/faults.log").matches("was cut short").count(), 1);
}

#[test]
fn a_spool_file_that_cannot_be_applied_is_set_aside_and_logged_once() {
    let home = Home::new();
    home.run(&["learn", LESSON]);
    let lock = home.lock_store();
    home.session("a").shell("make first", "");
    let unknown = r#"[{"from_a_newer_pmb": "quokka"}]"#;
    let newer = home.write(".pmb/default/spool/00NEWER.json", unknown);
    // A link to a folder cannot be read as a file, even by root.
    let unreadable = newer.with_file_name("00UNREADABLE.json");
    std::os::unix::fs::symlink(home.folder("elsewhere"), &unreadable).unwrap();
    drop(lock);
    home.run(&["catch-up"]);
    home.run(&["catch-up"]);
    assert_eq!(home.json(&["stats"])["journal_events"], 1);
    assert_eq!(home.read(".pmb/default/spool/00NEWER.unread"), unknown);
    assert!(unreadable.with_extension("unread").is_symlink());
    let log = home.read(".pmb/default/faults.log");
    assert_eq!(["00NEWER", "00UNREADABLE", "quokka"].map(|word| log.matches(word).count()), [1, 1, 0]);
}
