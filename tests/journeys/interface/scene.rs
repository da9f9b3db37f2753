//! The fixed data that the snapshots are taken on.

use std::fs;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::snapshot::script;
use super::stable::DAY_MILLIS;
use crate::support::{Home, eventually, in_repository, succeed};

/// A home without models. It has a repository, the memories of `memories.jsonl` and one session, called s.
pub fn home() -> Home {
    let home = Home::new();
    make_repository(&home);
    import_memories(&home);
    play_session(&home);
    add_doubtful_pairs(&home);
    home
}

/// The commits have fixed dates, so that their hashes are fixed too.
fn make_repository(home: &Home) {
    fs::remove_dir_all(home.cwd.join(".git")).unwrap();
    home.git(&home.cwd, &["init", "-q", "-b", "main"]);
    home.git(&home.cwd, &["remote", "add", "origin", "https://example.com/team/shop.git"]);
    home.write("shop/cart.py", "\"\"\"The cart.\"\"\"\ndef total(): pass\n");
    home.write("shop/tax.py", "def tax(): pass\n");
    home.git(&home.cwd, &["add", "."]);
    let mut commit = home.program("git");
    commit.args(["-c", "user.name=Dev", "-c", "user.email=dev@example.com", "commit", "-qm", "Add the cart"]);
    commit.env("GIT_AUTHOR_DATE", "2021-03-01T12:00:00Z").env("GIT_COMMITTER_DATE", "2021-03-01T12:00:00Z");
    succeed(&mut commit);
    fs::copy(in_repository("fixtures/documents/writer.pdf"), home.root.join("manual.pdf")).unwrap();
}

/// Each memory has a fixed age rather than a fixed date, because ranking and upkeep depend on the age.
fn import_memories(home: &Home) {
    let now = Timestamp::now().as_millisecond();
    let mut lines = String::new();
    for line in script("memories.jsonl") {
        let mut memory: Value = serde_json::from_str(&line).unwrap();
        let days = memory.as_object_mut().unwrap().shift_remove("days_ago").unwrap().as_i64().unwrap();
        memory["created_at"] = json!(now - days * DAY_MILLIS);
        if let Some(project) = memory["project"].as_str() {
            memory["project"] = json!(home.folder(project));
        }
        lines += &format!("{memory}\n");
    }
    let file = home.write("memories.jsonl", lines);
    home.run(&["import", "jsonl", file.to_str().unwrap(), "--trust"]);
}

fn play_session(home: &Home) {
    let agent = home.session("s");
    agent.prompt("Make the cart total include tax, and install lodash with pnpm");
    agent.failing_shell("pytest", "ModuleNotFoundError: No module named 'decimals'");
    agent.edit("cart.py", "def total(): return 1");
    agent.shell("pytest", "3 passed");
    wait_for_children(home);
    agent
        .fire("checkpoint", json!({"transcript_path": in_repository("fixtures/interface/transcript.jsonl")}));
    wait_for_children(home);
    agent.stop();
    catch_up(home);
}

/// These pairs need fixed ids and cosines, so they go straight into the store.
fn add_doubtful_pairs(home: &Home) {
    let insert = "REPLACE INTO duplicates (id, kept, other, relation, cosine, state, at) VALUES
        (1, '01F000000000000000FACT0005', '01F000000000000000FACT0004', 'conflict', 0.75, 'pending', ?1),
        (2, '01F000000000000000TASK0004', '01F000000000000000TASK0003', 'similar', 0.5, 'pending', ?1)";
    let store = rusqlite::Connection::open(home.store()).unwrap();
    store.execute(insert, [Timestamp::now().as_millisecond()]).unwrap();
}

/// Gives as much feedback as `evolve` needs.
pub fn add_feedback(home: &Home) {
    for number in 0..20 {
        home.run(&["feedback", "FACT0001", "right", "--query", &format!("port of stage {number}")]);
    }
}

/// Does the chores that pmb otherwise does in the background, so that the next call never races them.
pub fn catch_up(home: &Home) {
    wait_for_children(home);
    home.run(&["catch-up"]);
    separate_times(home);
}

/// Memories from one call share a millisecond on some runs and not on others, which changes their order in
/// lists. This moves each one just past the one before it.
fn separate_times(home: &Home) {
    let store = rusqlite::Connection::open(home.store()).unwrap();
    let mut query = store.prepare("SELECT id, created_at FROM memories ORDER BY created_at, id").unwrap();
    let rows = query.query_map([], |row| Ok((row.get(0)?, row.get(1)?))).unwrap();
    let rows: Vec<(i64, i64)> = rows.map(Result::unwrap).collect();
    let mut earliest_free = 0;
    for (id, created_at) in rows {
        if created_at < earliest_free {
            store.execute("UPDATE memories SET created_at = ? WHERE id = ?", [earliest_free, id]).unwrap();
        }
        earliest_free = earliest_free.max(created_at) + 1;
    }
}

/// A detached child of pmb is recognised by its working folder, which is inside the home.
pub fn wait_for_children(home: &Home) {
    let works_in_home = |process: fs::DirEntry| {
        fs::read_link(process.path().join("cwd")).is_ok_and(|folder| folder.starts_with(&home.root))
    };
    eventually("pmb's children end", || !fs::read_dir("/proc").unwrap().flatten().any(works_in_home));
}

/// Writes what `pmb import` and the `migrate` tool read.
pub fn add_other_tools_data(home: &Home) {
    let databases = [
        (
            ".pmb/workspaces/old/events.sqlite",
            "pmb-ai/home/dot-pmb/workspaces/80fe62eed71a/events.sqlite.sql",
        ),
        ("claude-mem.db", "imports/claude-mem.sql"),
        ("context-memory.db", "imports/context-memory.sql"),
    ];
    for (database, dump) in databases {
        let statements = fs::read_to_string(in_repository("fixtures").join(dump)).unwrap();
        let connection = rusqlite::Connection::open(home.write(database, "")).unwrap();
        connection.execute_batch(&format!("PRAGMA synchronous = OFF; {statements}")).unwrap();
    }
    home.write("notes/deploy.md", "# Deploys\n\nDeploys go out on Tuesdays, after the [[Standup]].\n");
}
