//! Workspaces, projects, and changes to single memories.

use serde_json::json;

use crate::support::{Home, assert_has, assert_lacks, feed};

#[test]
fn a_workspace_is_chosen_archived_and_restored_whole() {
    let home = Home::new();
    home.run(&["workspace", "use", "client"]);
    home.run(&["learn", "Bill by the hour."]);
    assert_has(&home.session("a").start("startup"), &["Bill by the hour."]);
    assert_has(&home.fail(&["workspace", "archive", "client"]), &["in use"]);
    home.run(&["workspace", "use", "default"]);
    home.run(&["workspace", "archive", "client"]);
    assert!(home.recall("bill").is_empty());
    assert_has(&home.run(&["workspace", "list"]), &["client", "archived"]);
    let settings = home.write(".pmb/client/config.toml", "# mine");
    assert_has(&home.fail(&["workspace", "restore", "client"]), &["in the way"]);
    std::fs::remove_file(settings).unwrap();
    feed(&mut home.command(&["hook", "stop", "-w", "client"]), home.session("a").busy_payload().as_bytes());
    home.run(&["workspace", "restore", "client"]);
    assert_has(&home.run(&["recall", "-w", "client", "bill"]), &["Bill by the hour."]);
}

#[test]
fn projects_are_renamed_and_merged_and_memories_move() {
    let home = Home::new();
    let blog = home.repository("blog");
    home.run_in(&blog, &["fact", "Posts are written in Markdown."]);
    let id = home.add(&["fact", "Prices include tax."]);
    home.run(&["move", &id, "--global"]);
    assert_has(&home.run_in(&blog, &["list"]), &["Prices include tax."]);
    home.run(&["move", &id, "--project", "blog"]);
    assert!(home.recall("prices").is_empty());

    home.run(&["projects", "rename", "blog", "journal"]);
    home.run(&["projects", "merge", "journal", "shop"]);
    assert_eq!(home.recall("markdown"), ["Posts are written in Markdown."]);
    home.run_in(&blog, &["fact", "Drafts are private."]);
    assert_eq!(home.recall("drafts"), ["Drafts are private."]);
    assert_lacks(&home.run(&["projects"]), &["journal"]);
}

#[test]
fn a_memory_is_edited_pinned_tagged_and_expires() {
    let home = Home::new();
    let id = home.add(&["fact", "The port is 80."]);
    home.run(&["edit", &id, "The port is 8443."]);
    home.run(&["tag", &id, "net,ops"]);
    home.run(&["untag", &id, "ops"]);
    home.run(&["pin", &id]);
    assert_eq!(home.json(&["show", &id])["tags"], json!(["net"]));
    assert_has(&home.session("a").start("startup"), &["The port is 8443."]);
    home.run(&["ttl", &id, "30d"]);
    assert_eq!(home.recall("port").len(), 1);
    home.import([json!({"kind": "fact", "text": "The old port was 81.", "expires_at": "2020-01-01"})]);
    assert_eq!(home.recall("port"), ["The port is 8443."]);
}

#[test]
fn forgetting_many_is_previewed_first() {
    let home = Home::new();
    let fact = |text: &str, date: &str| json!({"kind": "fact", "text": text, "created_at": date});
    home.import([
        fact("Redis holds the carts.", "2024-01-05"),
        fact("Mail goes out at noon.", "2024-02-05"),
        fact("Tax is 19%.", "2024-03-05"),
    ]);
    assert_has(&home.run(&["forget", "--topic", "redis"]), &["Would archive 1 memory"]);
    assert_eq!(home.texts("fact").len(), 3);
    home.run(&["forget", "--topic", "redis", "--yes"]);
    home.run(&["forget", "--before", "2024-02-28", "--yes"]);
    assert_eq!(home.texts("fact"), ["Tax is 19%."]);
    home.run(&["forget", "--project", "shop", "--yes"]);
    assert!(home.texts("fact").is_empty());
}

#[test]
fn what_is_forgotten_by_id_project_or_date_is_gone_everywhere_and_stays_so() {
    let line = json!({"kind": "lesson", "ref": "totals", "text": "Round the totals in cart.py to cents.", "created_at": "2024-01-05"});
    for choice in [&["totals"][..], &["--project", "shop"], &["--before", "2024-02-01"]] {
        let home = Home::new();
        let forget = |flags: &[&str]| home.run(&[&["forget"][..], choice, flags].concat());
        let in_search_graph_and_context = |session: &str| {
            [
                !home.recall("totals").is_empty(),
                home.command(&["graph", "cart.py"]).output().unwrap().status.success(),
                home.session(session).start("startup").contains("Round the totals"),
            ]
        };
        home.import([line.clone()]);
        assert_has(&forget(&["--dry-run"]), &["Would archive 1 memory", "Round the totals"]);
        assert_has(&forget(&["--dry-run", "--hard"]), &["Would erase for good 1 memory"]);
        assert_eq!(in_search_graph_and_context("a"), [true; 3], "{choice:?}");
        forget(&["--yes"]);
        home.import([line.clone()]);
        assert_eq!(in_search_graph_and_context("b"), [false; 3], "{choice:?}");
        home.run(&["restore", home.export()[0]["ulid"].as_str().unwrap()]);
        assert_eq!(in_search_graph_and_context("c"), [true; 3], "{choice:?}");
        forget(&["--hard", "--yes"]);
        assert_eq!(home.import([line.clone()])["erased"], 1);
        assert_eq!(in_search_graph_and_context("d"), [false; 3], "{choice:?}");
    }
}

#[test]
fn a_preview_names_all_that_goes_and_forgetting_names_what_was_replaced() {
    let home = Home::new();
    let old = home.add(&["fact", "--key", "shop.city", "Berlin"]);
    let new = home.add(&["fact", "--key", "shop.city", "Warsaw"]);
    assert_has(&home.run(&["forget", "--hard", "--dry-run", "shop.city"]), &["2 memories", "Berlin"]);
    assert_has(&home.run(&["forget", &new]), &[&old[20..], "had replaced"]);
}

#[test]
fn a_lesson_that_a_newer_one_reverses_waits_for_review() {
    let home = Home::new();
    for lesson in [
        "Use pnpm here, never npm",
        "Run pnpm install, never npm install",
        "Use tabs",
        "Close the browser tabs after each login test",
    ] {
        home.run(&["learn", lesson]);
    }
    assert_has(&home.run(&["lessons", "review"]), &["Nothing waits"]);
    home.run(&["learn", "Use yarn here, never pnpm"]);
    home.run(&["learn", "Indent with spaces, never tabs"]);
    let review = home.run(&["lessons", "review"]);
    assert_has(&review, &["reversed", "Use pnpm here", "Use tabs"]);
    assert_lacks(&review, &["browser tabs"]);
}
