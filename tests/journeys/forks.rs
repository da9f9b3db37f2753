//! A backfill stores each turn once and in its repository, whether its transcript was forked or packed, or its
//! folder removed.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::{Home, assert_has, assert_lacks, in_repository};

const RULE: &str = "From now on always run the linter before a commit";

fn captured(home: &Home, name: &str) -> Vec<Value> {
    let text = fs::read_to_string(in_repository(&format!("fixtures/hosts/forks/{name}.jsonl"))).unwrap();
    let text = text.replace("/home/dev/api", home.cwd.to_str().unwrap());
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn text_of(lines: &[Value]) -> String {
    lines.iter().map(|line| format!("{line}\n")).collect()
}

/// Writes a transcript where its host would, and returns its session.
fn put(home: &Home, lines: &[Value]) -> String {
    let (folder, session) = match lines[0]["payload"]["id"].as_str() {
        Some(thread) => (".codex/sessions", thread),
        None => (".claude/projects/shop", lines[lines.len() - 1]["sessionId"].as_str().unwrap()),
    };
    home.write(&format!("{folder}/{session}.jsonl"), text_of(lines));
    session.to_owned()
}

fn rows(home: &Home, sql: &str) -> Vec<String> {
    let store = rusqlite::Connection::open(home.store()).unwrap();
    let mut query = store.prepare(sql).unwrap();
    query.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
}

/// Lists each kept turn as its session and its prompt, oldest first.
fn turns(home: &Home) -> Vec<String> {
    rows(home, "SELECT session || ' ' || (messages ->> '$[0].text') FROM turns ORDER BY started_at")
}

/// Makes a rollout in Codex's older form, whose lines are a minute apart. Each turn commits its prompt.
fn rollout(day: u32, metas: &[Value], prompts: &[(&str, &str)]) -> Vec<Value> {
    let mut lines: Vec<_> = metas.iter().map(|meta| ("session_meta", meta.clone())).collect();
    for (turn, prompt) in prompts {
        let command = json!({"command": "git commit -am x"}).to_string();
        let output = format!("Exit code: 0\nOutput:\n[main 1a2b3c4] {prompt}");
        lines.extend([
            ("event_msg", json!({"type": "task_started", "turn_id": turn})),
            ("event_msg", json!({"type": "user_message", "message": prompt})),
            (
                "response_item",
                json!({"type": "function_call", "name": "shell", "call_id": turn, "arguments": command}),
            ),
            ("response_item", json!({"type": "function_call_output", "call_id": turn, "output": output})),
            (
                "event_msg",
                json!({"type": "agent_message", "message": format!("I have finished this: {prompt}")}),
            ),
        ]);
    }
    let dated = |(minute, (kind, payload))| json!({"timestamp": format!("2025-11-{day:02}T09:{minute:02}:00Z"), "type": kind, "payload": payload});
    lines.into_iter().enumerate().map(dated).collect()
}

/// Makes a session of Claude Code that states the rule and writes `src/lint.rs`.
fn claude_session(session: &str, folder: &Path, branch: &str) -> Vec<Value> {
    let input = json!({"file_path": folder.join("src/lint.rs"), "content": "fn lint() {}"});
    let contents = [
        ("user", json!(RULE)),
        ("assistant", json!([{"type": "tool_use", "id": "c", "name": "Write", "input": input}])),
        ("user", json!([{"type": "tool_result", "tool_use_id": "c", "content": "written"}])),
    ];
    let line = |(number, (role, content))| {
        json!({
            "type": role, "sessionId": session, "cwd": folder, "gitBranch": branch, "uuid": format!("u{number}"),
            "timestamp": format!("2025-11-02T09:0{number}:00Z"), "message": {"role": role, "content": content},
        })
    };
    contents.into_iter().enumerate().map(line).collect()
}

#[test]
fn the_real_hosts_forks_are_stored_once_in_any_order() {
    for (host, names) in [
        ("claude-code", &["claude-parent", "claude-fork", "claude-fork-after-compaction"][..]),
        ("codex", &["codex-parent", "codex-fork"]),
    ] {
        for (is_reversed, is_one_run) in [(false, false), (true, false), (true, true)] {
            let home = Home::new();
            let mut order = names.to_vec();
            if is_reversed {
                order.reverse();
            }
            for name in order {
                put(&home, &captured(&home, name));
                if !is_one_run {
                    home.run(&["import", host]);
                }
            }
            home.run(&["import", host]);
            let sessions: Vec<_> = names.iter().map(|name| put(&home, &captured(&home, name))).collect();
            let mut expected = vec![
                format!("{} Add paging to the order list", sessions[0]),
                format!("{} Try cursors instead", sessions[1]),
                format!("{} Go on with keysets", sessions[0]),
            ];
            expected.extend(sessions.get(2).map(|session| format!("{session} Try page tokens")));
            assert_eq!(turns(&home), expected, "{is_reversed} {is_one_run}");
            let summaries = home.export().into_iter().filter(|line| line["kind"] == "session");
            let of_parent = summaries.into_iter().find(|line| line["session"] == sessions[0]).unwrap();
            assert_has(of_parent["text"].as_str().unwrap(), &["paged by keyset"]);
        }
    }
}

#[test]
fn a_fork_that_does_not_name_its_parent_and_repeats_its_lines_adds_only_its_own_turn() {
    let home = Home::new();
    let parent = put(&home, &captured(&home, "claude-parent")[..4]);
    home.run(&["import", "claude-code"]);
    let mut lines = captured(&home, "claude-fork");
    for line in &mut lines {
        line.as_object_mut().unwrap().remove("requestSessionId");
    }
    let fork = put(&home, &[&lines[..], &lines[..]].concat());
    home.run(&["import", "claude-code"]);
    assert_eq!(
        turns(&home),
        [format!("{parent} Add paging to the order list"), format!("{fork} Try cursors instead")]
    );
}

#[test]
fn an_older_codex_fork_leaves_its_parent_the_result_and_the_date() {
    for order in [[0, 1], [1, 0]] {
        let home = Home::new();
        let metas =
            [json!({"id": "q", "cwd": home.cwd, "forked_from_id": "p"}), json!({"id": "p", "cwd": home.cwd})];
        let prompts = [("t1", "Page by offset"), ("t2", "Page by cursor")];
        let files = [rollout(2, &metas[1..], &prompts[..1]), rollout(22, &metas, &prompts)];
        for number in order {
            put(&home, &files[number]);
            home.run(&["import", "codex"]);
        }
        let dated = "SELECT session || date(started_at / 1000, 'unixepoch') FROM turns ORDER BY 1";
        assert_eq!(rows(&home, dated), ["p2025-11-02", "q2025-11-22"]);
        let mut entries = home.export();
        entries.retain(|line| line["source"] == "autowrite" && line["session"] == "p");
        assert_eq!(entries.len(), 1);
        assert_has(&entries[0].to_string(), &["by offset", "2025-11-02"]);
    }
}

#[test]
fn a_copy_whose_parent_is_gone_is_dated_by_its_turns_id() {
    let home = Home::new();
    let id = |at: &str| {
        let millis = at.parse::<jiff::Timestamp>().unwrap().as_millisecond();
        format!("{:08x}-{:04x}-7000-8000-000000000000", millis >> 16, millis & 0xffff)
    };
    let [parent, first, second, fork, own] =
        ["01T09", "02T09", "03T09", "22T08", "22T09"].map(|at| id(&format!("2025-11-{at}:00:00Z")));
    let metas = [json!({"id": fork, "cwd": home.cwd}), json!({"id": parent, "cwd": home.cwd})];
    put(
        &home,
        &rollout(22, &metas, &[(&first, "Page by offset"), (&second, RULE), (&own, "Page by cursor")]),
    );
    home.run(&["import", "codex"]);
    assert_eq!(
        rows(&home, "SELECT session || date(started_at / 1000, 'unixepoch') FROM turns ORDER BY started_at"),
        [format!("{parent}2025-11-02"), format!("{parent}2025-11-03"), format!("{fork}2025-11-22")]
    );
    assert_eq!((home.entries().len(), home.texts("lesson").len()), (3, 1));
}

/// Packs a file as two frames, and removes the plain one.
fn pack(plain: &Path) -> PathBuf {
    let (text, mut frames) = (fs::read(plain).unwrap(), Vec::new());
    for half in text.chunks(text.len() / 2 + 1) {
        frames.extend(ruzstd::encoding::compress_to_vec(half, ruzstd::encoding::CompressionLevel::Fastest));
    }
    let packed = plain.with_extension("jsonl.zst");
    fs::write(&packed, frames).unwrap();
    fs::remove_file(plain).unwrap();
    packed
}

#[test]
fn a_packed_rollout_is_read_once_and_a_damaged_one_is_named() {
    let home = Home::new();
    let write = |thread: &str, prompt: &str| {
        put(&home, &rollout(2, &[json!({"id": thread, "cwd": home.cwd})], &[("t1", prompt)]));
        home.root.join(format!(".codex/sessions/{thread}.jsonl"))
    };
    let plain = write("a", "Page by offset");
    home.run(&["import", "codex"]);
    pack(&plain);
    assert_has(&home.run(&["import", "codex"]), &["Nothing new; 1 transcript is unchanged"]);

    home.run(&["import", pack(&write("b", RULE)).to_str().unwrap()]);
    assert_has(&home.texts("lesson").concat(), &["run the linter"]);

    let damaged = pack(&write("c", "Page by cursor"));
    let bytes = fs::read(&damaged).unwrap();
    fs::write(&damaged, &bytes[..bytes.len() - 20]).unwrap();
    assert_has(
        &home.fail(&["import", "codex", damaged.to_str().unwrap()]),
        &["c.jsonl.zst", "cannot be unpacked"],
    );
    assert_eq!(turns(&home).len(), 2);
}

#[test]
fn a_removed_worktree_of_codex_joins_the_repository_that_it_names_with_claudes_session_there() {
    let home = Home::new();
    home.git(&home.cwd, &["remote", "add", "origin", "git@example.com:acme/shop.git"]);
    let gone = home.root.join("scratch/ab12");
    put(&home, &claude_session("c", &gone, "main"));
    home.run(&["import", "claude-code"]);
    assert_lacks(&home.session("s").start("startup"), &["run the linter"]);

    let meta = json!({"id": "a", "cwd": gone, "git": {"repository_url": "https://example.com/acme/shop"}});
    put(&home, &rollout(2, &[meta], &[("t1", "Page by offset")]));
    home.run(&["import", "codex"]);
    assert_has(&home.session("t").start("startup"), &["run the linter"]);
    assert_has(&home.recall("page by offset").concat(), &["User: Page by offset"]);
}

#[test]
fn a_removed_worktree_of_claude_code_joins_only_a_repository_that_is_proven() {
    for (folder, branch, is_proven) in [
        ("shop/.claude/worktrees/brisk-otter", "worktree-brisk-otter", true),
        ("elsewhere/listed", "listed", true),
        ("shop-hotfix", "hotfix", true),
        (".claude-worktrees/shop/brisk-otter", "brisk-otter", true),
        ("worktrees/one", "only-in-shop", true),
        ("worktrees/two", "in-both", false),
        ("shop-client", "main", false),
    ] {
        let home = Home::new();
        let (blog, gone) = (home.repository("blog"), home.root.join(folder));
        home.git(&home.cwd, &["branch", "only-in-shop"]);
        for clone in [&home.cwd, &blog] {
            home.git(clone, &["branch", "in-both"]);
        }
        if branch == "listed" {
            home.git(&home.cwd, &["worktree", "add", "-q", gone.to_str().unwrap()]);
            fs::remove_dir_all(&gone).unwrap();
        }
        put(&home, &claude_session("c", &gone, branch));
        home.run(&["import", "claude-code"]);
        assert_eq!(home.recall("linter").concat().contains("run the linter"), is_proven, "{folder}");
        assert_lacks(&home.run_in(&blog, &["recall", "linter"]), &["run the linter"]);
        assert_eq!(rows(&home, "SELECT files FROM turns"), [r#"["src/lint.rs"]"#], "{folder}");
    }
}
