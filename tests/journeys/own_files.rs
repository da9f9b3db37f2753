//! No command replaces or deletes a file that pmb did not make for that purpose.

use std::fs;

use crate::support::{Home, assert_has, files_below, succeed};

const MINE: &str = "title = \"My thesis\"\n";

#[test]
fn purge_takes_all_that_pmb_made_and_nothing_else() {
    let home = Home::new();
    let names = [
        ".pmb/config.toml",
        ".pmb/.tokens/mine.txt",
        ".pmb/notes/thesis.txt",
        ".pmb/notes/Cargo.lock",
        ".pmb/notes/pending.md",
        ".pmb/notes/index/chapter.txt",
        ".pmb/notes/snapshots/photos.db",
        "cache/pmb/models/mine.gguf",
    ];
    let mut mine = names.map(|name| home.write(name, MINE));
    home.write("cache/pmb/models/some-model.1.pmb", "weights");
    for workspace in ["notes", "old"] {
        let id = home.add(&["--workspace", workspace, "note", "Hello there"]);
        home.run(&["--workspace", workspace, "snapshot", "create"]);
        home.run(&["--workspace", workspace, "forget", "--hard", &id]);
    }
    home.run(&["workspace", "archive", "old"]);
    assert_has(&home.fail(&["config", "set", "--global", "recall.top_k", "7"]), &["none of pmb's settings"]);

    let mut purge = home.command(&["uninstall", "--purge", "--yes"]);
    assert_has(&succeed(purge.env("PMB_MODEL_DIR", home.root.join("cache/pmb/models"))), &["not the others"]);
    let mut left = [".pmb", "cache"].map(|folder| files_below(&home.root.join(folder))).concat();
    left.sort();
    mine.sort();
    assert_eq!(left, mine);
    assert!(mine.iter().all(|file| fs::read_to_string(file).unwrap() == MINE));
}

#[test]
fn an_export_replaces_only_an_earlier_export() {
    let home = Home::new();
    home.run(&["note", "Hello there"]);
    home.run(&["--workspace", "other", "note", "Another store"]);
    for name in ["thesis.md", "data.jsonl", "data.json"] {
        home.write(&format!("shop/{name}"), "{\"text\": \"mine\"}\n");
        assert_has(&home.fail(&["export", "--out", name]), &["not an earlier export"]);
        assert_has(&home.read(&format!("shop/{name}")), &["mine"]);
    }
    for name in [
        "config.toml",
        "default/config.toml",
        "other/memory.db",
        "other/memory.db-wal",
        "default/spool/a.json",
    ] {
        assert_has(&home.fail(&["export", "--out", &format!("../.pmb/{name}")]), &["choose another file"]);
    }
    home.write("shop/all", "");
    for format in ["jsonl", "json", "markdown", "jsonl"] {
        home.run(&["export", "--format", format, "--out", "all"]);
    }
    assert_eq!(home.read("shop/all"), home.run(&["export", "--format", "jsonl"]));
}

#[test]
fn a_folder_that_is_named_like_a_workspace_keeps_its_files() {
    let home = Home::new();
    home.run(&["--workspace", "old", "note", "Hello there"]);
    home.run(&["workspace", "archive", "old"]);
    let names = ["old/seen-films.txt", "old/yarn.lock", "print/spool/job.json", "demo/code/transcript.jsonl"];
    let mine = names.map(|name| home.write(&format!(".pmb/{name}"), MINE));
    assert_has(&home.fail(&["workspace", "restore", "old"]), &["in the way"]);
    assert_has(&home.fail(&["--workspace", "print", "note", "Hello"]), &["job.json is not pmb's"]);
    assert_has(&home.fail(&["demo"]), &["of your own"]);
    assert!(mine.iter().all(|file| fs::read_to_string(file).unwrap() == MINE));
}
