//! Which folders are one project.

use std::fs;
use std::path::Path;

use serde_json::json;

use crate::support::{Home, assert_has, assert_lacks, succeed};

fn finds(home: &Home, folder: &Path) -> bool {
    home.run_in(folder, &["recall", "widget"]).contains("The widget")
}

fn with_remote(home: &Home, name: &str, url: &str) -> std::path::PathBuf {
    let folder = home.repository(name);
    home.git(&folder, &["remote", "add", "origin", url]);
    folder
}

#[test]
fn a_project_is_its_repository() {
    let home = Home::new();
    let api = home.repository("a/api");
    home.run_in(&api, &["fact", "The widget is blue."]);
    home.git(&api, &["worktree", "add", "-q", "../tree"]);
    home.git(&home.root, &["clone", "-q", "a/api", "copy"]);
    for same in [home.folder("a/api/src"), home.root.join("a/tree"), home.root.join("copy")] {
        assert!(finds(&home, &same), "{same:?}");
    }
    for other in
        [home.repository("b/api"), home.folder("c/api"), home.repository("a/api/vendored"), home.root.clone()]
    {
        assert!(!finds(&home, &other), "{other:?}");
    }
    home.git(&api, &["commit", "-q", "--amend", "--allow-empty", "-m", "A new first commit"]);
    fs::rename(&api, home.root.join("moved")).unwrap();
    assert!(finds(&home, &home.root.join("moved")));
    assert!(!finds(&home, &home.repository("./a/api")), "a new repository in the old place");
}

#[test]
fn a_worktrees_memory_is_shared_and_labelled_with_its_branch() {
    let home = Home::new();
    home.run(&["fact", "Prices include tax."]);
    home.git(&home.cwd, &["worktree", "add", "-q", "-b", "redesign", "../tree"]);
    home.run_in(&home.root.join("tree"), &["fact", "The widget is blue."]);
    assert!(finds(&home, &home.cwd));
    assert_eq!(Vec::from_iter(home.export().iter().map(|line| line["branch"].clone())), ["main", "redesign"]);
}

#[test]
fn adding_or_respelling_a_remote_keeps_the_project() {
    let home = Home::new();
    home.run(&["fact", "The widget is blue."]);
    home.git(&home.cwd, &["remote", "add", "origin", "git@example.com:Acme/Shop.git"]);
    home.session("a").start("startup");
    for (n, url) in
        ["https://me:pw@example.com/acme/shop", "ssh://git@example.com:22/acme/shop.git/"].iter().enumerate()
    {
        assert!(finds(&home, &with_remote(&home, &format!("clone{n}"), url)), "{url}");
    }
    assert!(!finds(&home, &with_remote(&home, "other/shop", "git@example.com:rival/shop.git")));

    let late = home.repository("late");
    home.run_in(&late, &["fact", "Noted before the remote was added."]);
    home.git(&late, &["remote", "add", "origin", "https://example.com/acme/shop"]);
    home.run_in(&late, &["fact", "Noted after."]);
    assert_has(&home.run(&["list"]), &["Noted before", "Noted after"]);
}

#[test]
fn copies_of_one_template_stay_apart() {
    let home = Home::new();
    home.git(&home.cwd, &["remote", "add", "origin", "https://example.com/acme/shop"]);
    home.run(&["fact", "The widget is blue."]);
    home.git(&home.root, &["clone", "-q", "shop", "blog"]);
    home.git(&home.root.join("blog"), &["remote", "set-url", "origin", "https://example.com/acme/blog"]);
    assert!(!finds(&home, &home.root.join("blog")));
}

#[test]
fn a_plain_folder_keeps_its_memory_when_it_becomes_a_repository() {
    let home = Home::new();
    home.git(&home.root, &["init", "-q"]);
    let notes = home.folder("notes");
    home.run_in(&notes, &["fact", "The widget is blue."]);
    assert!(!finds(&home, &home.folder("drafts")));
    assert!(finds(&home, &home.repository("notes")));
}

#[test]
fn global_memories_reach_every_project_and_others_only_when_asked_for() {
    let home = Home::new();
    home.run_in(&home.root, &["fact", "The widget from home."]);
    home.run_in(&home.repository("blog"), &["learn", "The widget of the blog."]);
    assert_eq!(home.recall("widget"), ["The widget from home."]);
    assert_lacks(
        &(home.session("a").start("startup") + &home.session("a").prompt("the widget of the blog")),
        &["of the blog."],
    );
    assert_has(&home.run(&["recall", "widget", "--project", "Blog"]), &["of the blog"]);
    assert_has(&home.run(&["recall", "widget", "--all-projects"]), &["of the blog", "from home"]);
}

#[test]
fn project_names_are_normalised_and_near_ones_are_suggested() {
    let home = Home::new();
    let mut client = home.mcp();
    let item = |project: &str| json!({"type": "fact", "content": format!("The widget of {project}"), "project": project});
    client.call("record_batch", json!({"items": [item("Mall Plugin"), item("mall_plugin"), item("SHOP")]}));
    assert_eq!(client.call("recall", json!({"query": "widget", "project": "mall-plugin"}))["n_results"], 2);
    assert_has(
        client.call("recall", json!({"query": "widget", "project": "mall"}))["hint"].as_str().unwrap(),
        &["mall-plugin"],
    );
    assert_eq!(home.recall("widget"), ["The widget of SHOP"]);
}

#[test]
fn workspaces_are_separate_stores() {
    let home = Home::new();
    home.run(&["--workspace", "work", "fact", "The widget is blue."]);
    assert!(home.root.join(".pmb/work/memory.db").exists() && !finds(&home, &home.cwd));
    assert_has(&succeed(home.command(&["recall", "widget"]).env("PMB_WORKSPACE", "work")), &["blue"]);
    assert_has(&home.fail(&["--workspace", "../x", "list"]), &["cannot name a workspace"]);
}
