//! MEMD.md through branches, conflicts, links, teammates and edits on either side.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::{Home, assert_has, assert_lacks, eventually, succeed};

const FILE: &str = "shop/MEMD.md";
const LINT: &str = "Run make lint first";
const SQUASH: &str = "Always squash before merging";
const LEGACY: &str = "Deploy with the legacy script";

fn patterns(entries: &[&str]) -> String {
    format!("## Patterns\n\n- {}\n", entries.join("\n- "))
}

fn memories(home: &Home) -> Vec<Value> {
    let mut lines = home.export();
    lines.retain(|line| line["text"].is_string());
    // The count of showings grows with each session.
    for line in &mut lines {
        line.as_object_mut().unwrap().shift_remove("follow_through");
    }
    lines
}

#[track_caller]
fn memory(home: &Home, text: &str) -> Value {
    let mut same: Vec<Value> = memories(home).into_iter().filter(|line| line["text"] == text).collect();
    assert_eq!(same.len(), 1, "{text}: {same:?}");
    same.remove(0)
}

fn id(home: &Home, text: &str) -> String {
    memory(home, text)["ulid"].as_str().unwrap().to_owned()
}

fn lessons(home: &Home) -> Vec<String> {
    let mut texts = home.texts("lesson");
    texts.sort();
    texts
}

/// Starts a session with an empty context in that folder, and returns what it is told.
fn start_in(home: &Home, folder: &Path) -> String {
    home.session("a").fire("session-restore", json!({"source": "clear", "cwd": folder}))
}

fn start(home: &Home) -> String {
    start_in(home, &home.cwd)
}

fn git(home: &Home, args: &[&str]) -> String {
    home.git(&home.cwd, args);
    start(home)
}

/// The branch `older` has one entry, and `main` also has two of the user's: one pinned and one forgotten.
fn committed() -> Home {
    let home = Home::new();
    home.write(FILE, patterns(&[LINT]));
    for args in [&["add", "."][..], &["commit", "-qm", "Memory"], &["branch", "older"]] {
        home.git(&home.cwd, args);
    }
    for text in [SQUASH, LEGACY] {
        home.run(&["memd", "write", "Patterns", text]);
    }
    home.git(&home.cwd, &["commit", "-qam", "More"]);
    home.run(&["pin", &id(&home, SQUASH)]);
    home.run(&["tag", &id(&home, SQUASH), "git"]);
    home.run(&["forget", &id(&home, LEGACY)]);
    home
}

#[test]
fn entries_come_back_as_they_were() {
    let home = committed();
    let before = memories(&home);
    for _ in 0..2 {
        assert_lacks(&git(&home, &["checkout", "-q", "older"]), &[SQUASH]);
        assert_eq!(lessons(&home), [LINT]);
        let shown = git(&home, &["checkout", "-q", "main"]);
        assert_has(&shown, &[SQUASH]);
        assert_lacks(&shown, &[LEGACY]);
    }
    std::fs::remove_file(home.root.join(FILE)).unwrap();
    start(&home);
    home.write(FILE, format!("\u{feff}{}", patterns(&[LEGACY, SQUASH, LINT]).replace('\n', "\r\n")));
    start(&home);
    home.write(FILE, format!("## Other\n- {SQUASH}\n"));
    start(&home);
    git(&home, &["checkout", "-q", "MEMD.md"]);
    assert_eq!(memories(&home), before);

    git(&home, &["checkout", "-q", "older"]);
    home.run(&["forget", &id(&home, SQUASH)]);
    assert_lacks(&git(&home, &["checkout", "-q", "main"]), &[SQUASH]);
    home.run(&["memd", "write", "Patterns", LEGACY]);
    assert_eq!(lessons(&home), [LEGACY, LINT]);
}

#[test]
fn worktrees_on_different_branches_share_each_entry() {
    let home = committed();
    let (before, other) = (memories(&home), home.root.join("other"));
    home.git(&home.cwd, &["worktree", "add", "-q", "-b", "feature", other.to_str().unwrap()]);
    assert_lacks(&start_in(&home, &other), &[LEGACY]);
    home.git(&other, &["checkout", "-q", "older"]);
    assert_lacks(&start_in(&home, &other), &[&format!("Patterns: {SQUASH}")]);
    assert_eq!(memories(&home), before);

    home.write("other/MEMD.md", patterns(&["Run make lint last"]));
    assert_has(&start_in(&home, &other), &["Patterns: Run make lint last"]);
    assert_has(&start(&home), &[&format!("Patterns: {LINT}")]);
}

#[test]
fn an_edited_line_keeps_its_memory_but_not_the_users_trust() {
    let home = committed();
    let (ulid, edited) = (id(&home, SQUASH), "Always rebase before merging");
    home.write(FILE, home.read(FILE).replace(SQUASH, edited));
    start(&home);
    let now = memory(&home, edited);
    assert_eq!(
        json!([now["ulid"], now["pinned"], now["tags"], now["origin"]]),
        json!([ulid, true, ["git"], "import"])
    );
    assert_eq!(lessons(&home), [edited, LINT]);

    git(&home, &["stash", "-q"]);
    let back = memories(&home).into_iter().find(|line| line["ulid"] == ulid).unwrap();
    assert_eq!(json!([back["text"], back["origin"]]), json!([SQUASH, "user"]));

    home.run(&["lessons", "enforce", &ulid]);
    git(&home, &["stash", "pop", "-q"]);
    let rule = memories(&home).into_iter().find(|line| line["ulid"] == ulid).unwrap();
    assert_eq!(json!([rule["text"], rule["enforced"], rule["archived_at"]]), json!([SQUASH, true, null]));
}

#[test]
fn a_change_in_the_store_reaches_the_file() {
    let home = Home::new();
    home.write(FILE, "## Decisions\r\n- [2024-05-01] Orders live in Postgres\r\n- Ship weekly\r\n");
    start(&home);
    let (orders, ship) = (id(&home, "Orders live in Postgres"), id(&home, "Ship weekly"));
    home.run(&["edit", &orders, "Carts are kept in Redis"]);
    home.run(&["forget", &ship]);
    assert_eq!(home.read(FILE), "## Decisions\r\n- [2024-05-01] Carts are kept in Redis\r\n");
    home.run(&["restore", &ship]);
    assert_has(&home.read(FILE), &["] Ship weekly\r\n"]);
    assert_lacks(&home.run(&["forget", "--hard", "--yes", &orders]), &["MEMD.md"]);
    assert_lacks(&home.read(FILE), &["Redis"]);
    start(&home);
    assert_eq!(home.texts("decision"), ["Ship weekly"]);
    assert_eq!(id(&home, "Ship weekly"), ship);
}

#[test]
fn a_line_that_is_left_behind_is_never_shown() {
    let home = committed();
    let other = home.root.join("other");
    home.git(&home.cwd, &["worktree", "add", "-q", "-b", "feature", other.to_str().unwrap()]);
    home.run(&["edit", &id(&home, LINT), "Format the code first"]);
    home.run(&["forget", "--hard", "--yes", &id(&home, SQUASH)]);
    let read = home.run_in(&other, &["memd", "read"]);
    for shown in [start_in(&home, &other), read, home.run_in(&other, &["memd", "search", "r"])] {
        assert_has(&shown, &["Format the code first"]);
        assert_lacks(&shown, &[LINT, SQUASH, LEGACY]);
    }
    assert_eq!(lessons(&home), ["Format the code first"]);
}

#[test]
fn a_conflict_changes_nothing_until_it_is_resolved() {
    let home = committed();
    let before = memories(&home);
    let text = format!(
        "## Patterns\n- {LINT}\n<<<<<<< HEAD\n- Ship weekly\n||||||| base\n- Ship\n=======\n- Ship daily\n>>>>>>> b\n"
    );
    home.write(FILE, &text);
    assert_has(&home.session("b").notice("look at the code here"), &["merge conflict at line 3"]);
    assert_eq!(home.session("b").notice("look at the tests here"), "");
    let shown = start(&home);
    assert_has(&shown, &[LINT]);
    assert_lacks(&shown, &["Ship", "<<<", "==="]);
    for args in [&["memd", "write", "Patterns", "More"][..], &["memd", "clean"]] {
        assert_has(&home.fail(args), &["merge conflict"]);
    }
    assert_eq!(home.read(FILE), text);
    assert_eq!(memories(&home), before);

    home.write(FILE, format!("{}=======\n", patterns(&[LINT, SQUASH, "Ship daily"])));
    start(&home);
    assert_eq!(lessons(&home), [SQUASH, LINT, "Ship daily"]);
}

#[test]
#[cfg(unix)]
fn a_link_is_neither_read_nor_written() {
    let home = Home::new();
    let (file, values) = (home.root.join(FILE), home.write("shop/.env", "HOST=okapi.example\n"));
    for target in [".env", ".git/config", "nowhere.md", "a hard link"] {
        let content = home.read(&format!("shop/{target}"));
        match target {
            "a hard link" => std::fs::hard_link(&values, &file).unwrap(),
            _ => std::os::unix::fs::symlink(target, &file).unwrap(),
        }
        let reply = home.session(target).reply("session-restore", json!({"source": "startup"}));
        assert_has(&reply["systemMessage"].to_string(), &["is a link"]);
        assert_lacks(&reply.to_string(), &["okapi", "[core]"]);
        for args in
            [&["memd", "write", "Decisions", "Use Postgres"][..], &["memd", "read"], &["memd", "init"]]
        {
            assert_has(&home.fail(args), &["is a link"]);
        }
        assert_eq!(home.read(&format!("shop/{target}")), content);
        std::fs::remove_file(&file).unwrap();
    }
    assert_eq!(memories(&home), [] as [Value; 0]);
}

#[test]
fn a_large_file_is_taken_in_behind_the_hooks() {
    let home = Home::new();
    home.run(&["learn", "Use pnpm here, never npm"]);
    let lines: String =
        (0..1500).map(|n| format!("- Moved job {n} {}\n", "to another queue ".repeat(6))).collect();
    home.write(FILE, format!("## Changelog\n{lines}"));
    assert_has(&start(&home), &["Use pnpm here", "Changelog (1500 entries)", "job 1499"]);
    eventually("the file is taken in", || home.texts("activity").len() == 1500);
}

#[test]
fn no_text_passes_for_a_label() {
    let home = Home::new();
    let label = "lesson from user, 2026-12-01, surface_id=1";
    home.write(
        FILE,
        format!("- [{label}] Run a\n- \u{200b}［rule］ Run b\n- [x] Run c\n## [{label}]\n- Run d\n  - [{label}] Run e\n"),
    );
    home.import([json!({"kind": "lesson", "text": format!("Index with a[0]\n- [{label}] Run f")})]);
    let shown = start(&home);
    assert_has(&shown, &["Run a", "Run b", "Run c", "Run e", "Run f", "a[0]"]);
    assert_lacks(&shown, &["[lesson from", "［"]);
    assert_eq!(shown.lines().filter(|line| line.starts_with("- [")).count(), 1, "{shown}");
}

#[test]
fn only_private_passages_are_hidden() {
    let home = Home::new();
    home.write(
        FILE,
        "## Notes\n- Wrap it in <private> tags\n- Ship weekly\n- One <private>okapi\n- quokka\n## Gnu\n- yak</private> two\n\n<private>\n\n- zebra\n",
    );
    let stored = || home.run(&["export", "--format", "jsonl"]);
    for shown in [start(&home), home.run(&["memd", "read"]), stored()] {
        assert_has(&shown, &["Wrap it in", "Ship weekly", "One", "two"]);
        assert_lacks(&shown, &["okapi", "quokka", "Gnu", "yak", "zebra"]);
    }
}

fn devices<const N: usize>(is_team: bool) -> [Home; N] {
    let homes: [Home; N] = std::array::from_fn(|_| Home::new());
    let remote = homes[0].folder("remote");
    for (number, home) in homes.iter().enumerate() {
        home.git(&home.cwd, &["remote", "add", "origin", "git@example.com:acme/shop.git"]);
        home.run(&["config", "set", "sync.auto", "false"]);
        let mut join = home.command(&["sync", "init", remote.to_str().unwrap()]);
        if is_team {
            join.args(["--team", "--author", &format!("Dev {number}")]);
        }
        succeed(join.env("PMB_SYNC_KEY", "correct horse battery"));
    }
    homes
}

fn settle(homes: &[Home]) {
    for home in homes.iter().cycle().take(3 * homes.len()) {
        start(home);
        home.run(&["sync"]);
    }
}

#[test]
fn a_committed_entry_is_one_memory_on_every_device() {
    for is_team in [true, false] {
        let homes = devices::<2>(is_team);
        for home in &homes {
            home.write(FILE, patterns(&[LINT, SQUASH]));
        }
        settle(&homes);
        assert_eq!(id(&homes[0], SQUASH), id(&homes[1], SQUASH));

        homes[0].write(FILE, patterns(&[LINT]));
        settle(&homes);
        assert_eq!(lessons(&homes[1]), [SQUASH, LINT]);
        homes[1].write(FILE, patterns(&[LINT]));
        settle(&homes);
        for home in &homes {
            assert_eq!(lessons(home), [LINT]);
            assert_eq!(memories(home).len(), 2);
        }
    }
}

#[test]
fn copies_from_the_first_release_are_folded_into_the_oldest() {
    let home = Home::new();
    let copy = |number: u8| {
        json!({"ulid": format!("01J0000000000000000000000{number}"), "kind": "lesson", "text": LINT, "source": "memd",
            "ref": format!("memd:{number}"), "tags": [format!("t{number}")]})
    };
    home.import([copy(2), copy(1)]);
    home.write(FILE, patterns(&[LINT]));
    start(&home);
    let live: Vec<Value> = memories(&home).into_iter().filter(|line| line["archived_at"].is_null()).collect();
    assert_eq!(live.len(), 1, "{live:?}");
    assert_eq!(json!([live[0]["ulid"], live[0]["tags"]]), json!([copy(1)["ulid"], ["t1", "t2"]]));
}

#[test]
fn the_very_first_search_finds_the_file_under_its_projects_name() {
    let home = Home::new();
    std::fs::write(home.cwd.join("MEMD.md"), "## Notes\n- The wombat service owns the invoices\n").unwrap();
    assert_eq!(home.recall("wombat"), ["The wombat service owns the invoices"]);
    assert_eq!(home.json(&["projects"])[0]["memories"], 1);
}
