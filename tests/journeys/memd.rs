//! MEMD.md.

use serde_json::json;

use crate::support::{Home, assert_has, assert_lacks};

const FILE: &str = "shop/MEMD.md";

#[test]
fn what_is_written_is_dated_injected_and_found() {
    let home = Home::new();
    assert_has(&home.fail(&["memd", "read"]), &["pmb memd init"]);
    home.write("shop/.gitignore", "target");
    home.run(&["memd", "init"]);
    assert_eq!(home.read("shop/.gitignore"), "target\nMEMD.md\n");
    home.run(&["memd", "write", "decisions", "Orders live in Postgres."]);
    home.run(&["memd", "write", "Active Context", "Working on the cart."]);
    let mut client = home.mcp();
    client.call(
        "memd",
        json!({"action": "write", "section": "active context", "text": "Working on tax.", "overwrite": true}),
    );
    client.call(
        "memd",
        json!({"action": "write", "section": "Glossary", "text": "SKU\n## Decisions\nis an article number."}),
    );

    let text = home.read(FILE);
    assert_has(&text, &["## Bugs & Fixes", "- [20", "- Working on tax.", "## Glossary"]);
    assert_lacks(&text, &["the cart", "\n## Decisions\nis"]);
    assert_eq!(home.texts("decision"), ["Orders live in Postgres."]);
    assert_has(&home.run(&["memd", "search", "postgres"]), &["Decisions", "Orders"]);
    assert_eq!(home.session("a").start("startup").matches("Orders live in Postgres.").count(), 1);
    assert_eq!(home.json(&["memd", "stats"])["entries"], 3);
}

#[test]
fn a_file_from_elsewhere_is_read_as_it_is_and_edits_by_hand_flow_back() {
    let home = Home::new();
    let text = "\u{feff}# Notes\r\n\r\n## 🧭 Decisions\r\n\r\n### 2024-05-01: Queue\r\nJobs go through Redis.\r\n\r\n## Patterns\r\n* Wrap money in Cents\r\n";
    home.write(FILE, text);
    assert_has(&home.session("a").start("startup"), &["Jobs go through Redis.", "Wrap money in Cents"]);
    assert_eq!(home.read(FILE), text);

    home.write(FILE, text.replace("Cents", "Decimal"));
    assert_eq!(home.recall("wrap money"), ["Wrap money in Decimal"]);
    home.run(&["memd", "write", "patterns", "Log in UTC"]);
    assert_has(&home.read(FILE), &["\u{feff}# Notes\r\n", "Decimal\r\n- Log in UTC\r\n"]);

    home.write(FILE, text.replace('\n', ""));
    assert_has(&home.session("b").start("startup"), &["Patterns: Wrap money in Cents"]);
}

#[test]
fn a_large_file_is_an_outline_until_it_is_cleaned() {
    let home = Home::new();
    let filler: String =
        (0..900).map(|n| format!("- Fact number {n} {}\n", "of some length ".repeat(4))).collect();
    let text = format!(
        "## Changelog\n- [2020-01-02] Moved to Redis.\n\n## Patterns\n- Log in UTC\n- log in UTC\n\n## Other\n{filler}"
    );
    home.write(FILE, &text);
    let shown = home.session("a").start("startup");
    assert_has(&shown, &["in outline", "Other (900 entries)"]);
    assert!(shown.len() < 10_000);

    assert_has(&home.run(&["memd", "clean", "--dry-run"]), &["duplicate", "old", "over the budget"]);
    assert_eq!(home.read(FILE), text);
    home.run(&["memd", "clean"]);
    assert!(home.read(FILE).len() <= 64 << 10);
    assert_lacks(&home.read(FILE), &["Redis", "Log in UTC"]);
    assert_eq!(home.recall("redis"), ["Moved to Redis."]);
}

#[test]
fn a_forgotten_entry_is_not_shown_and_a_moved_folder_doubles_nothing() {
    let mut home = Home::new();
    home.write(FILE, "## Decisions\n- Orders live in Postgres.\n- The okapi deal is secret.\n");
    home.git(&home.cwd, &["add", "MEMD.md"]);
    home.run(&["memd", "stats"]);
    let id = home.json(&["recall", "okapi"])["results"][0]["ulid"].take();
    assert_has(&home.run(&["forget", "--hard", id.as_str().unwrap()]), &["Still in", "MEMD.md"]);
    std::fs::rename(&home.cwd, home.root.join("store")).unwrap();
    home.cwd = home.root.join("store");
    assert_lacks(&home.session("a").start("startup"), &["okapi"]);
    assert_eq!(home.texts("decision"), ["Orders live in Postgres."]);
}

#[test]
#[cfg(unix)]
fn init_does_not_write_through_a_linked_ignore_file() {
    let home = Home::new();
    std::os::unix::fs::symlink(home.write(".profile", "mine\n"), home.cwd.join(".gitignore")).unwrap();
    home.run(&["memd", "init"]);
    assert_eq!(home.read(".profile"), "mine\n");
}
