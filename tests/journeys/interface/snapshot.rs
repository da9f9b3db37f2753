//! Reads, writes and compares the snapshots. A snapshot is a JSON object with one entry for each case.

use std::{env, fs};

use serde_json::{Map, Value, json};

use super::stable::today;
use crate::support::in_repository;

pub type Cases = Map<String, Value>;

/// The key that marks a list whose order is free, and which may grow.
const AT_LEAST: &str = "at least";
/// Scores fade with a memory's age, so a slow run may change their last digit.
const SCORE_TOLERANCE: f64 = 0.002;
const LINE_WIDTH: usize = 240;

pub fn at_least(items: impl IntoIterator<Item = impl Into<Value>>) -> Value {
    json!({AT_LEAST: Value::from_iter(items)})
}

/// Turns a list that may grow into an object, in which each item is found by its name.
pub fn by_name(list: &Value, name_key: &str) -> Value {
    let mut named = Map::new();
    for item in list.as_array().unwrap_or_else(|| panic!("{list} is not a list")) {
        let mut fields = item.as_object().unwrap().clone();
        let name = fields.shift_remove(name_key).unwrap_or_else(|| panic!("{item} has no {name_key}"));
        named.insert(name.as_str().unwrap().to_owned(), fields.into());
    }
    named.into()
}

/// The lines of a file in `fixtures/interface`, without comments and blank lines.
pub fn script(file: &str) -> Vec<String> {
    let text = fs::read_to_string(in_repository("fixtures/interface").join(file)).unwrap();
    text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).map(str::to_owned).collect()
}

pub fn recorded(file: &str) -> Cases {
    match fs::read_to_string(in_repository("fixtures/interface").join(file)) {
        Ok(text) => serde_json::from_str(&text).unwrap(),
        Err(_) => Cases::new(),
    }
}

/// Adds a case. A name that is already taken gets a number.
pub fn add(cases: &mut Cases, name: &str, seen: Value) {
    let mut free_name = name.to_owned();
    let mut number = 1;
    while cases.contains_key(&free_name) {
        number += 1;
        free_name = format!("{name} ({number})");
    }
    cases.insert(free_name, seen);
}

/// Fails with every difference between the snapshot and what `observe` returns.
pub fn check(file: &str, observe: impl Fn() -> Cases) {
    let first_day = today();
    let mut seen = observe();
    // Dates are recorded relative to today, so a run that crossed midnight is repeated.
    if today() != first_day {
        seen = observe();
    }

    let mut snapshot = recorded(file);
    if let Ok(mode) = env::var("RECORD_INTERFACE") {
        match mode.as_str() {
            "all" => snapshot.clear(),
            "new" => {}
            _ => panic!("RECORD_INTERFACE must be new or all"),
        }
        for (name, value) in &seen {
            snapshot.entry(name).or_insert_with(|| value.clone());
        }
        let text = laid_out(&snapshot.clone().into(), 0) + "\n";
        fs::write(in_repository("fixtures/interface").join(file), text).unwrap();
    }

    let mut differences = Vec::new();
    for (name, old) in &snapshot {
        compare(&format!("`{name}` "), old, seen.get(name), &mut differences);
    }
    for name in seen.keys() {
        if !snapshot.contains_key(name) {
            differences.push(format!("`{name}` has no snapshot; record it with RECORD_INTERFACE=new"));
        }
    }
    assert!(differences.is_empty(), "the interface differs from {file}:\n{}", differences.join("\n"));
}

fn compare(path: &str, old: &Value, new: Option<&Value>, differences: &mut Vec<String>) {
    let Some(new) = new else {
        differences.push(format!("{path}: is gone, and was {old}"));
        return;
    };
    if let (Some(old_items), Some(new_items)) = (old[AT_LEAST].as_array(), new[AT_LEAST].as_array()) {
        for item in old_items {
            if !new_items.contains(item) {
                differences.push(format!("{path}: no longer has {item}"));
            }
        }
        return;
    }
    match (old, new) {
        (Value::Object(old_fields), Value::Object(new_fields)) => {
            for (key, old_value) in old_fields {
                compare(&format!("{path}.{key}"), old_value, new_fields.get(key), differences);
            }
        }
        (Value::Array(old_items), Value::Array(new_items)) => {
            for (index, old_item) in old_items.iter().enumerate() {
                compare(&format!("{path}[{index}]"), old_item, new_items.get(index), differences);
            }
            for (index, new_item) in new_items.iter().enumerate().skip(old_items.len()) {
                differences.push(format!("{path}[{index}]: is an extra item, {new_item}"));
            }
        }
        _ if old == new || are_close_fractions(old, new) => {}
        _ => differences.push(format!("{path}: was {old}, and is now {new}")),
    }
}

fn are_close_fractions(old: &Value, new: &Value) -> bool {
    old.is_f64() && new.is_f64() && (old.as_f64().unwrap() - new.as_f64().unwrap()).abs() < SCORE_TOLERANCE
}

/// JSON in which a short value stays on one line, so that the files are easy to scan.
fn laid_out(value: &Value, depth: usize) -> String {
    let one_line = value.to_string();
    if depth > 0 && one_line.len() <= LINE_WIDTH {
        return one_line;
    }
    let indent = " ".repeat(depth);
    let mut lines = Vec::new();
    match value {
        Value::Object(fields) => {
            for (key, field) in fields {
                lines.push(format!("{indent} {}: {}", json!(key), laid_out(field, depth + 1)));
            }
            format!("{{\n{}\n{indent}}}", lines.join(",\n"))
        }
        Value::Array(items) => {
            for item in items {
                lines.push(format!("{indent} {}", laid_out(item, depth + 1)));
            }
            format!("[\n{}\n{indent}]", lines.join(",\n"))
        }
        _ => one_line,
    }
}

#[test]
fn the_comparison_allows_additions_and_reports_everything_else() {
    let old = json!({"kept": 1, "null": null, "whole": 1, "list": [1, 2], "open": at_least(["a", "b"])});
    let new = json!({"kept": 1, "added": 2, "whole": 1.0, "list": [2, 2, 3], "open": at_least(["c", "a"])});
    let mut differences = Vec::new();
    compare("", &old, Some(&new), &mut differences);
    assert_eq!(
        differences,
        [
            ".null: is gone, and was null",
            ".whole: was 1, and is now 1.0",
            ".list[0]: was 1, and is now 2",
            ".list[2]: is an extra item, 3",
            ".open: no longer has \"b\"",
        ]
    );
}
