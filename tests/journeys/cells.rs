//! The cells that bound a large store's vector search. `benches/million.py` tries a store that really is large.

use std::fs;
use std::path::PathBuf;

use serde_json::json;

use crate::providers::{embeddings, using};
use crate::support::servers::Api;
use crate::support::{Home, assert_has, assert_lacks, eventually, files_below, succeed};

fn run(home: &Home, args: &[&str]) -> String {
    succeed(home.command(args).env("OWN_KEY", "k-123456"))
}

fn cells(home: &Home) -> Option<PathBuf> {
    let files = files_below(&home.root.join(".pmb"));
    files.into_iter().find(|file| file.extension().is_some_and(|ending| ending == "cells"))
}

/// A store counts as large by its highest id.
fn large_home(api: &Api) -> Home {
    let home = using("embedding", "openai", api);
    home.import((0..120).map(|n| json!({"kind": "fact", "text": format!("Shard {n} is full.")})));
    run(&home, &["warmup"]);
    assert_eq!(cells(&home), None);
    let store = home.lock_store();
    store.execute_batch("UPDATE sqlite_sequence SET seq = 120000 WHERE name = 'memories'; COMMIT").unwrap();
    home.import([json!({"kind": "fact", "ref": "okapi", "text": "The okapi is shy."})]);
    run(&home, &["warmup"]);
    assert!(cells(&home).is_some());
    home
}

fn best_for_giraffe(home: &Home) -> String {
    run(home, &["recall", "giraffe"]).lines().next().unwrap_or_default().to_owned()
}

#[test]
fn a_sorted_memory_is_found_by_meaning_and_follows_its_move() {
    let api = Api::start(embeddings);
    let home = large_home(&api);
    assert_has(&best_for_giraffe(&home), &["okapi"]);
    assert_has(&run(&home, &["recall", "--kind", "fact", "giraffe"]), &["okapi"]);

    let zoo = home.repository("zoo");
    let sorted = fs::read(cells(&home).unwrap()).unwrap();
    run(&home, &["move", "--project", zoo.to_str().unwrap(), "okapi"]);
    run(&home, &["warmup"]);
    assert!(fs::read(cells(&home).unwrap()).unwrap() == sorted, "one change is no reason to sort again");
    assert_lacks(&run(&home, &["recall", "giraffe"]), &["okapi"]);
    let there = succeed(home.command(&["recall", "giraffe"]).current_dir(&zoo).env("OWN_KEY", "k-123456"));
    assert_has(&there, &["okapi"]);
}

#[test]
fn the_background_makes_missing_cells_and_clears_a_killed_writers_draft() {
    let api = Api::start(embeddings);
    let home = large_home(&api);
    let file = cells(&home).unwrap();
    let draft = file.with_file_name(".pmb-killed");
    fs::rename(&file, &draft).unwrap();
    assert_has(&best_for_giraffe(&home), &["okapi"]);
    run(&home, &["catch-up"]);
    eventually("the cells are back", || file.exists());
    assert!(!draft.exists());
    assert_has(&best_for_giraffe(&home), &["okapi"]);
}

#[test]
fn the_cells_keep_nothing_of_an_erased_memory() {
    let api = Api::start(embeddings);
    let home = large_home(&api);
    let file = cells(&home).unwrap();
    let id = 120_001_u32.to_ne_bytes();
    let has_row = |bytes: Vec<u8>| bytes.chunks(size_of_val(&id)).any(|word| word == id);
    assert!(fs::read(&file).is_ok_and(has_row));
    run(&home, &["forget", "--hard", "--yes", "okapi"]);
    assert!(!fs::read(&file).is_ok_and(has_row));
    eventually("the cells are back", || file.exists());
    assert!(!fs::read(&file).is_ok_and(has_row));
}
