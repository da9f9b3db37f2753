//! Erasing takes what was named and what pmb made of it, and says what else it reaches.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::client::Client;
use crate::support::{Home, assert_has, assert_lacks, eventually, succeed};

const NOWHERE: [PathBuf; 0] = [];
const SECRET: &str = "the quokka vault opens with the walrus key";

fn work(home: &Home, session: &str, prompt: &str) {
    let agent = home.session(session);
    agent.prompt(prompt);
    agent.commit("Mend the pager");
    agent.stop();
}

/// The ULID of the note, live or draft, that has these words.
fn note_with(home: &Home, words: &str) -> String {
    let is_note = |line: &Value| line["kind"] == "fact" || line["kind"] == "lesson";
    let found =
        home.export().into_iter().find(|line| is_note(line) && line["text"].to_string().contains(words));
    found.unwrap()["ulid"].as_str().unwrap().to_owned()
}

fn all_output(home: &Home, args: &[&str]) -> String {
    let output = home.command(args).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned()
}

#[test]
fn a_shared_phrase_is_named_and_never_erased() {
    let home = Home::new();
    let blog = home.repository("blog");
    work(&home, "one", "fix the pager bug and run the tests");
    let before = home.export();
    for folder in [&home.cwd, &blog] {
        home.run_in(folder, &["learn", "Run the tests"]);
        let told = home.run_in(folder, &["forget", "--hard", "--yes", &note_with(&home, "Run the tests")]);
        assert_has(&told, &["Erased 1 memory", "Still in the memory", "pmb prune --session one"]);
        assert_eq!(home.export(), before);
    }
    assert_has(&home.run(&["prune", "--session", "one"]), &["Deleted 1 session"]);
    assert_eq!(home.files_with("pager bug"), NOWHERE);
    assert_has(&home.fail(&["prune", "--session", "one"]), &["no session has the id"]);
}

#[test]
fn a_taught_note_leaves_the_turns_that_said_it_and_their_work_stays() {
    // The entry and the summary shorten the second prompt in the middle of the secret.
    let long = format!("Look at {}first.\n", "the pager, ".repeat(14));
    for opening in ["", &long] {
        let home = Home::new();
        work(&home, "one", &format!("{opening}Remember: {SECRET}"));
        work(&home, "two", &format!("remember:  {}.", SECRET.replace("the quokka", "The  quokka")));
        let id = note_with(&home, "quokka");
        assert_has(
            &home.run(&["forget", "--hard", "--dry-run", &id]),
            &["Would cut", "session one", "session two"],
        );

        assert_lacks(&home.run(&["forget", "--hard", &id]), &["Still in"]);
        assert_eq!(home.files_with("quokka"), NOWHERE);
        assert_eq!(home.entries().len(), 2);
        assert_has(&home.entries()[0], &["[erased]", "Mend the pager"]);
    }
}

#[test]
fn another_turn_of_the_same_session_keeps_its_words() {
    let home = Home::new();
    work(&home, "one", &format!("Remember: {SECRET}"));
    work(&home, "one", &format!("Find out why {SECRET} in the test of the pager"));
    assert_has(&home.run(&["forget", "--hard", &note_with(&home, "quokka")]), &["Still in the session one"]);
    assert_lacks(&home.entries()[0], &["quokka"]);
    assert_has(&home.entries()[1], &[SECRET]);
}

#[test]
fn the_words_that_a_note_had_before_an_edit_go_too() {
    let home = Home::new();
    work(&home, "one", &format!("Remember: {SECRET}"));
    let id = note_with(&home, "quokka");
    home.run(&["edit", &id, "The vault has a key"]);
    home.run(&["forget", "--hard", &id]);
    assert_eq!(home.files_with("quokka"), NOWHERE);
}

#[test]
fn the_transcript_does_not_bring_erased_words_back() {
    let home = Home::new();
    let prompt = format!("Remember: {SECRET}");
    let line = json!({"type": "user", "sessionId": "one", "cwd": home.cwd, "message": {"content": prompt}});
    let transcript = json!({"transcript_path": home.write("one.jsonl", format!("{line}\n"))});
    work(&home, "one", &prompt);
    home.run(&["forget", "--hard", &note_with(&home, "quokka")]);

    home.session("one").fire("checkpoint", transcript.clone());
    eventually("the child saves it", || {
        home.command(&["sessions", "checkpoint"]).output().unwrap().status.success()
    });
    home.session("one").fire("session-end", transcript);
    assert_has(&home.run(&["sessions", "checkpoint"]), &["Remember: [erased]"]);
    assert_eq!(home.files_with("quokka"), NOWHERE);
}

#[test]
fn messages_obey_both_commands_by_their_session_and_turn() {
    let home = Home::new();
    let said = |kind: &str, turn: &str, text: &str| json!({"kind": kind, "session": "chat", "turn": turn, "text": text, "created_at": format!("2025-01-0{turn}")});
    home.import([
        said("fact", "1", SECRET),
        said("message", "1", &format!("Note that {SECRET}")),
        said("message", "2", &format!("I read that {SECRET}")),
    ]);
    home.run(&["forget", "--hard", &note_with(&home, "quokka")]);
    assert_eq!(home.texts("message"), ["Note that [erased]".to_owned(), format!("I read that {SECRET}")]);
    home.run(&["prune", "--session", "chat"]);
    assert_eq!(home.files_with("quokka"), NOWHERE);
}

#[test]
fn a_script_takes_only_the_target_and_is_told_how_to_take_the_rest() {
    let home = Home::new();
    let goal = home.add(&["goals", "add", "Acquire Okapi before March"]);
    home.run(&["goals", "update", &goal, "--progress", "20"]);
    assert_has(&home.run(&["forget", "--hard", "--dry-run", &goal]), &["2 memories"]);
    let told = home.run(&["forget", "--hard", &goal]);
    assert_has(&told, &["Erased 1 memory"]);
    let advice = told.split('`').find(|part| part.starts_with("pmb forget")).unwrap();
    home.run(&advice.split(' ').skip(1).collect::<Vec<_>>());
    assert_eq!(home.files_with("okapi"), NOWHERE);
}

#[test]
fn prune_leaves_no_byte_of_a_session_and_keeps_its_notes() {
    let home = Home::new();
    let prompt = "Rename the zeppelin mooring module";
    work(&home, "done", prompt);
    work(&home, "done", &format!("Remember: {SECRET}"));
    home.session("never stopped").prompt(prompt);
    let lock = home.lock_store();
    home.session("spooled").prompt(prompt);
    drop(lock);
    let unread = json!([{"later_form": {"session": "done", "text": prompt}}]);
    home.write(".pmb/default/spool/01JZ0000000000000000000000.unread", unread.to_string());
    home.write(".pmb/default/faults.log", format!("{}\n", json!({"message": prompt})));
    let blog = home.repository("blog");
    home.session("elsewhere").fire("auto-recall", json!({"cwd": blog, "prompt": "Repaint the gondola page"}));

    assert_has(
        &all_output(&home, &["prune", "--keep", "0", "--dry-run"]),
        &["Would delete 1 session", "2 sessions without a summary", "Mend the pager"],
    );
    home.run(&["prune", "--keep", "0"]);
    assert_eq!(home.files_with("zeppelin"), NOWHERE);
    assert_eq!(home.export().len(), 1);
    assert!(!home.files_with("gondola").is_empty());
}

#[test]
fn prune_takes_fixes_only_with_consent() {
    for (flags, fixes_left) in [(&[][..], 1), (&["--yes"], 0)] {
        let home = Home::new();
        let agent = home.session("one");
        agent.prompt("Make the tests pass again");
        agent.failing_shell("pytest", "ModuleNotFoundError: No module named 'decimals'");
        agent.edit("cart.py", "import decimal");
        agent.shell("pytest", "3 passed");
        agent.stop();
        let told = all_output(&home, &[&["prune", "--keep", "0"], flags].concat());
        assert_eq!(home.texts("fix").len(), fixes_left);
        assert_eq!(told.matches("pmb forget --hard --yes").count(), fixes_left);
    }
}

#[test]
fn whatever_takes_a_note_from_the_team_says_so() {
    let [ann, bob] = [Home::new(), Home::new()];
    let remote = ann.folder("remote");
    for (home, name) in [(&ann, "Ann"), (&bob, "Bob")] {
        home.git(&home.cwd, &["remote", "add", "origin", "git@example.com:acme/shop.git"]);
        home.run(&["config", "set", "sync.auto", "false"]);
        let mut join = home.command(&["sync", "init", remote.to_str().unwrap(), "--team", "--author", name]);
        succeed(join.env("PMB_SYNC_KEY", "correct horse battery"));
    }
    let ids = ["Fridays", "tabs", "rebasing", "globals", "macros"]
        .map(|topic| ann.add(&["learn", &format!("Avoid {topic}")]));
    let private = bob.add(&["learn", "Take a walk at noon", "--tag", "private"]);
    ann.run(&["sync"]);
    bob.run(&["sync"]);

    let mut agent = Client::start(bob.command(&["mcp"]).env("PMB_TOOL_PROFILE", "full"));
    let previewed = agent.call("forget", json!({"ulid": ids[0], "dry_run": true}));
    assert_has(previewed["warning"].as_str().unwrap(), &["team", "Ann"]);
    assert_has(
        &bob.run(&["forget", "--project", "shop", "--hard"]),
        &["loses 5 shared memories for good", "Ann"],
    );
    assert_has(&bob.run(&["forget", "--project", "shop"]), &["loses 5 shared memories at"]);
    assert_eq!(bob.texts("lesson").len(), 6);
    assert_has(&all_output(&bob, &["ttl", &ids[0], "30d"]), &["loses 1 shared memory when", "Ann"]);
    assert_lacks(&all_output(&bob, &["ttl", &ids[0], "never"]), &["Everyone"]);
    for args in [
        &["forget", &ids[0]][..],
        &["forget", "--hard", &ids[1]],
        &["move", "--global", &ids[2]],
        &["tag", &ids[3], "private"],
        &["lessons", "retire", &ids[4]],
    ] {
        assert_has(&all_output(&bob, args), &["Everyone on the team", "1 shared memory", "Ann"]);
    }
    assert_lacks(&all_output(&bob, &["forget", "--hard", &private]), &["team"]);

    for project in ["diary", "attic"] {
        ann.run(&["learn", &format!("Keep the {project} tidy"), "--project", project]);
    }
    assert_has(&all_output(&ann, &["projects", "merge", "diary", "shop"]), &["gets 1 unshared memory"]);
    assert_has(&all_output(&ann, &["projects", "merge", "shop", "attic"]), &["loses 5 shared memories"]);
}

#[test]
fn an_erased_text_keeps_out_only_its_own_wording() {
    let home = Home::new();
    home.run(&["forget", "--hard", &home.add(&["learn", "Format dates as yyyy-mm-dd."])]);
    assert_eq!(home.import([json!({"text": "format dates  as yyyy-mm-dd"})])["erased"], 1);
    home.import([json!({"text": "Format dates as yyyy-MM-dd."})]);
    assert_eq!(home.export().len(), 1);
}

#[test]
fn thousands_of_notes_are_erased_at_once() {
    let home = Home::new();
    home.import(
        (0..2000).map(|n| json!({"text": format!("Wombat number {n}"), "tags": ["bulk"], "session": n % 3})),
    );
    home.run(&["note", "The last note stays"]);
    assert_has(&home.run(&["forget", "--tag", "bulk", "--hard", "--yes"]), &["Erased 2000 memories"]);
    assert_eq!(home.export().len(), 1);
    assert_eq!(home.files_with("wombat"), NOWHERE);
}
