//! Notes that repeat, replace or contradict each other.

use serde_json::{Value, json};

use crate::support::{Home, assert_has, assert_lacks};

const OLD: &str = "staging is on port 8443";
const NEW: &str = "staging is on port 9443";

fn live(home: &Home) -> usize {
    home.json(&["list"]).as_array().unwrap().len()
}

#[track_caller]
fn assert_before(text: &str, first: &str, second: &str) {
    assert_has(text, &[first, second]);
    assert!(text.find(first) < text.find(second), "{first:?} is not before {second:?} in:\n{text}");
}

fn record(home: &Home, item: Value) -> Value {
    home.mcp().call("record_batch", json!({"items": [item]}))
}

#[test]
fn a_condition_an_added_word_or_the_case_and_signs_of_code_never_cost_a_note() {
    let home = Home::new();
    let pairs = [
        ["Retry the request when the status is 429.", "Retry the request when the status is 503."],
        ["Turn the feature flag off for beta users.", "Turn the feature flag on for beta users."],
        ["Delete the user data after the trial ends.", "Delete the user after the trial ends."],
        ["Format the date as yyyy-mm-dd.", "Format the date as yyyy-MM-dd."],
        ["Give the pod a limit of 512m.", "Give the pod a limit of 512M."],
        ["Prefer a? for optional values in Swift.", "Prefer a! for optional values in Swift."],
        ["Ignore *.log in the build folder.", "Ignore .log in the build folder."],
        ["Always use Python 3", "Never use Python 2"],
    ];
    let texts = pairs.concat();
    for text in &texts {
        home.run(&["learn", text]);
        record(&home, json!({"type": "fact", "content": text}));
    }
    home.import(texts.iter().map(|text| json!({"kind": "decision", "text": text})));
    let review = home.run(&["dedupe"]);
    home.run(&["consolidate"]);
    for kind in ["lesson", "fact", "decision"] {
        assert_eq!(home.texts(kind), texts);
    }
    assert_has(&review, &texts[..14]);
    assert_lacks(&review, &["merged"]);
}

#[test]
fn the_same_wording_is_merged_and_loses_no_life_or_paths() {
    let home = Home::new();
    let id = home.add(&["learn", "Run the  tests first.", "--tag", "ci"]);
    assert_eq!(home.add(&["learn", "run the tests first", "--ttl", "1d", "--tag", "git"]), id);
    let note = &home.export()[0];
    assert_eq!([&note["tags"], &note["expires_at"]], [&json!(["ci", "git"]), &Value::Null]);

    let web = home.add(&["learn", "Indent with tabs", "--path", "web/**"]);
    assert_ne!(home.add(&["learn", "Indent with tabs", "--path", "api/**"]), web);

    // The agent cannot prolong the user's note, so its own stays beside it.
    home.run(&["fact", "The VPN is down", "--ttl", "1d"]);
    record(&home, json!({"type": "fact", "content": "The VPN is down"}));
    home.run(&["dedupe"]);
    assert_eq!((home.texts("lesson").len(), home.texts("fact").len()), (3, 2));
}

#[test]
fn an_edit_into_the_same_wording_is_merged_into_a_lasting_note_and_an_undo_holds() {
    let home = Home::new();
    home.run(&["fact", "Backups run at night.", "--ttl", "1d"]);
    let other = home.add(&["fact", "Something else"]);
    let edit = home.command(&["edit", &other, "backups run at night"]).output().unwrap();
    assert_has(&String::from_utf8_lossy(&edit.stderr), &["pmb dedupe undo 1"]);
    assert_eq!((live(&home), &home.export()[0]["expires_at"]), (1, &Value::Null));
    home.run(&["dedupe", "undo"]);
    assert_has(&home.run(&["dedupe"]), &["Pair 1: pending (same"]);
    assert!(live(&home) == 2 && home.export()[0]["expires_at"].is_string());
}

#[test]
fn an_undo_restores_every_field_and_reopens_the_pair() {
    let home = Home::new();
    let rule = home.add(&[
        "learn",
        "Use pnpm, never npm",
        "--pin",
        "--tag",
        "js",
        "--cue",
        "add it",
        "--path",
        "web",
    ]);
    home.run(&["lessons", "enforce", &rule]);
    record(&home, json!({"type": "lesson", "content": "Use npm, never pnpm", "ttl": "1d", "paths": ["api"]}));
    assert_has(&home.run(&["dedupe"]), &["Pair 1: pending (conflict"]);
    let before = home.export();

    home.run(&["dedupe", "merge", "1"]);
    let kept = &home.export()[1];
    assert_eq!(
        json!([
            kept["origin"],
            kept["pinned"],
            kept["expires_at"],
            kept["tags"],
            kept["cues"],
            kept["paths"]
        ]),
        json!(["user", true, null, ["js"], ["add it"], ["api", "web"]])
    );
    assert_has(&home.fail(&["consolidate", "--undo"]), &["no run to undo"]);
    assert_has(&home.run(&["dedupe", "undo"]), &["Pair 1: pending"]);
    assert_eq!(home.export(), before);

    home.run(&["dedupe", "keep", "1"]);
    assert_has(&home.run(&["dedupe"]), &["No duplicates"]);
    home.run(&["dedupe", "undo", "1"]);
    home.run(&["dedupe", "merge", "1", "--reverse"]);
    assert_eq!(home.texts("lesson"), ["Use pnpm, never npm"]);
    home.run(&["restore", before[1]["ulid"].as_str().unwrap()]);
    assert_has(&home.run(&["dedupe"]), &["Pair 1: pending"]);
    assert_has(&home.fail(&["dedupe", "merge", "99"]), &["no such pending pair"]);
}

#[test]
fn the_newer_twin_ranks_first_and_an_edit_makes_a_note_the_newer() {
    let home = Home::new();
    home.run(&["config", "set", "auto_recall.threshold", "0.1"]);
    let old = home.add(&["learn", OLD, "--importance", "1"]);
    home.run(&["learn", NEW, "--importance", "0.1"]);
    assert_eq!(home.recall("staging port"), [NEW, OLD]);
    assert_eq!(home.recall("port 8443")[0], OLD);
    assert_before(&home.session("a").prompt("which port is staging on?"), NEW, OLD);
    assert_before(&home.session("b").start("startup"), NEW, OLD);

    home.run(&["edit", &old, "staging is on port 7443", "--importance", "0"]);
    assert_eq!(home.recall("staging port"), ["staging is on port 7443", NEW]);
    assert_before(&home.run(&["dedupe"]), "7443", NEW);
}

#[test]
fn an_agent_is_told_of_twins_and_may_only_propose() {
    let home = Home::new();
    let old = home.add(&["fact", OLD]);
    let reply = record(&home, json!({"type": "fact", "content": NEW}));
    assert_eq!(reply["results"][0]["twins"][0]["content"], OLD);
    home.run(&["catch-up"]);
    assert_eq!(home.mcp().call("backlog", json!({}))["twins"][0][1]["content"], OLD);

    let proposed = record(&home, json!({"id": reply["results"][0]["ulid"], "instead_of": old}));
    assert_eq!(proposed["results"][0]["waits_for_user"], json!([old]));
    assert_has(&home.run(&["dedupe"]), &["maybe a new value; proposed: keep the first"]);
    assert!(home.mcp().call("backlog", json!({}))["twins"].is_null());
    let merge = home.command(&["dedupe", "merge", "1"]).env("CLAUDECODE", "1").output().unwrap();
    assert_has(&String::from_utf8_lossy(&merge.stderr), &["only the user"]);
    assert_eq!(live(&home), 2);
}

#[test]
fn a_reply_names_the_value_that_a_key_replaced() {
    let home = Home::new();
    let region =
        |value| json!({"type": "keyed_fact", "subject": "shop", "attribute": "bucket", "value": value});
    let first = record(&home, region("Assets"));
    assert_eq!(record(&home, region("assets"))["results"][0]["replaced"][0], first["results"][0]["ulid"]);
}

#[test]
fn consolidate_only_proposes_and_never_joins_an_old_value_to_a_new_one() {
    let home = Home::new();
    let notes = [
        "Report queue workers drain batches nightly",
        "Report queue workers moved and sleep elsewhere",
        "Invoice export files contain totals, taxes",
        "Invoice export files reach auditors, banks",
    ];
    home.import(notes.map(|text| json!({"text": text})));
    let done = home.json(&["consolidate"]);
    assert_eq!(done["merged"].as_array().unwrap().len(), 1, "{done}");
    assert_eq!(home.texts("fact"), notes);
    assert_eq!(home.mcp().call("backlog", json!({}))["drafts"], json!([]));

    let draft = done["merged"][0]["ulid"].as_str().unwrap();
    home.run(&["edit", done["merged"][0]["sources"][0].as_str().unwrap(), "Invoices are no longer exported"]);
    assert_has(&home.fail(&["lessons", "approve", draft]), &["has changed since"]);
    assert_eq!(live(&home), notes.len());
}

#[test]
fn a_rewording_waits_for_review_as_the_settings_say() {
    let home = Home::with_models();
    home.run(&["config", "set", "dedup.enable", "false"]);
    home.run(&["fact", "Customers can pay by card at the checkout."]);
    home.run(&["fact", "At the checkout, buyers may use a credit card."]);
    home.run(&["config", "set", "dedup.review_threshold", "1"]);
    assert_has(&home.run(&["dedupe"]), &["No duplicates"]);
    home.run(&["config", "set", "dedup.review_threshold", "0.5"]);
    home.run(&["config", "set", "dedup.threshold", "0.5"]);
    assert_has(&home.run(&["dedupe"]), &["pending (almost the same"]);
    assert_eq!(live(&home), 2);
}
