//! Rules of the source tree that the compiler cannot check.

use std::fs;

use regex::Regex;

use crate::support::{files_below, in_repository};

/// Each source file's path below `src`, its top-level module, and its text without its unit tests.
fn sources() -> Vec<(String, String, String)> {
    let mut sources = Vec::new();
    for file in files_below(&in_repository("src")) {
        let path = file.strip_prefix(in_repository("src")).unwrap().to_str().unwrap().to_owned();
        if !path.ends_with(".rs") || path.ends_with("tests.rs") {
            continue;
        }
        let module = path.split(['/', '.']).next().unwrap().to_owned();
        let text = fs::read_to_string(file).unwrap();
        let text = text.split("#[cfg(test)]\nmod tests {").next().unwrap().to_owned();
        sources.push((path, module, text));
    }
    sources
}

#[test]
fn a_module_uses_only_those_that_are_listed_before_it() {
    let library = fs::read_to_string(in_repository("src/lib.rs")).unwrap();
    let declaration = Regex::new(r"(?m)^(?:pub )?mod (\w+);").unwrap();
    let order: Vec<&str> =
        declaration.captures_iter(&library).map(|found| found.get(1).unwrap().as_str()).collect();
    let rank = |module: &str| order.iter().position(|known| *known == module);
    let path_from_root = Regex::new(r"\bcrate::(\{[^}]*|\w+)").unwrap();
    let (mut arrows, mut upward) = (0, Vec::new());
    for (path, module, text) in sources() {
        let Some(own_rank) = rank(&module) else { continue };
        for found in path_from_root.captures_iter(&text) {
            for used in found[1].split(|c: char| !c.is_alphanumeric()) {
                arrows += 1;
                if rank(used) > Some(own_rank) {
                    upward.push(format!("{path} uses {used}"));
                }
            }
        }
    }
    assert!(arrows > 200, "only {arrows} uses were found");
    assert!(upward.is_empty(), "{upward:#?}");
}

#[test]
fn only_the_write_path_changes_memories() {
    let store_call = Regex::new(r"store[()?\s]*\.(put|erase|drop_passage)\(").unwrap();
    let statement = Regex::new(r"(?i)(INTO|UPDATE|DELETE FROM) memories\b").unwrap();
    let mut writers = Vec::new();
    for (path, module, text) in sources() {
        if module != "store" && (store_call.is_match(&text) || statement.is_match(&text)) {
            writers.push(path);
        }
    }
    assert_eq!(writers, ["record/commit.rs"]);
}
