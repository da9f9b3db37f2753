//! Notes that repeat, replace or contradict each other.

use serde_json::json;

use crate::support::{Home, assert_has, assert_lacks, eventually};

fn live(home: &Home) -> usize {
    home.json(&["list"]).as_array().unwrap().len()
}

#[test]
fn a_rewording_is_merged_and_that_can_be_undone() {
    let home = Home::with_models();
    home.run(&["learn", "Always run the tests before committing."]);
    let again = home.command(&["learn", "Run tests before committing", "--tag", "ci"]).output().unwrap();
    assert_has(&String::from_utf8_lossy(&again.stderr), &["pmb dedupe undo 1"]);
    assert_eq!((live(&home), &home.json(&["list"])[0]["tags"]), (1, &json!(["ci"])));
    assert_has(&home.run(&["dedupe", "history"]), &["Pair 1: merged"]);
    home.run(&["dedupe", "undo"]);
    assert_has(&home.run(&["dedupe"]), &["No duplicates"]);
    assert_eq!(live(&home), 2);
    assert_eq!(home.run(&["auto-context", "run the tests and commit"]).matches("\n- [").count(), 2);
}

#[test]
fn notes_that_differ_in_a_number_a_name_a_negation_or_a_role_all_stay() {
    let home = Home::with_models();
    let notes = [
        "Use pnpm, never npm.",
        "Use npm, never pnpm.",
        "shard 1 is in Oslo",
        "shard 2 is in Oslo",
        "The gateway calls the billing service.",
        "The billing service calls the gateway.",
        "Squash commits before merging.",
        "Do not squash commits before merging.",
    ];
    notes.iter().for_each(|text| drop(home.run(&["fact", text])));
    let pairs = home.json(&["dedupe"]);
    assert_eq!(live(&home), notes.len());
    assert_lacks(&pairs.to_string(), &["shard", "merged"]);
    assert_eq!(home.recall("pnpm or npm")[..2], [notes[1], notes[0]]);

    let pair = |text: &str| {
        pairs.as_array().unwrap().iter().find(|pair| pair["kept"]["content"] == text).unwrap()["id"]
            .to_string()
    };
    home.run(&["dedupe", "merge", &pair(notes[1]), "--reverse"]);
    home.run(&["dedupe", "keep", &pair(notes[5])]);
    assert_lacks(&home.run(&["list"]), &[notes[1]]);
    assert_lacks(&home.run(&["dedupe"]), &["gateway", "npm"]);
    assert_has(&home.fail(&["dedupe", "merge", "99"]), &["no such pending pair"]);
}

#[test]
fn a_new_value_supersedes_the_old_with_or_without_a_model() {
    for home in [Home::with_models(), Home::new()] {
        let mut client = home.mcp();
        for text in ["staging is on port 8443", "staging is on port 9443"] {
            client.call("record_batch", json!({"items": [{"type": "fact", "content": text}]}));
        }
        assert_eq!(home.recall("staging port")[0], "staging is on port 9443");
        eventually("the old value is archived", || live(&home) == 1);
        assert_eq!(home.export()[0]["superseded_by"], home.export()[1]["ulid"]);
    }
}

#[test]
fn lines_with_their_own_refs_are_not_merged_but_the_newer_value_wins() {
    let home = Home::with_models();
    let port = |port: u16, day: &str| json!({"ref": port, "text": format!("staging is on port {port}"), "created_at": day});
    home.import([port(9443, "2025-02-01"), port(8443, "2025-01-01")]);
    assert_has(&home.run(&["dedupe"]), &["pending (new value"]);
    assert_eq!(home.recall("staging port"), ["staging is on port 9443", "staging is on port 8443"]);
    let context = home.session("a").prompt("which port is staging on?");
    assert!(context.contains("9443") && !context.contains("8443"), "{context}");
}

#[test]
fn the_check_follows_its_settings() {
    let home = Home::with_models();
    home.run(&["config", "set", "dedup.enable", "false"]);
    home.run(&["fact", "The nightly backup job runs on the build server."]);
    home.run(&["fact", "The nightly backup runs on the build server."]);
    assert_eq!(live(&home), 2);
    home.run(&["config", "set", "dedup.threshold", "1"]);
    home.run(&["config", "set", "dedup.review_threshold", "1"]);
    assert_has(&home.run(&["dedupe"]), &["No duplicates"]);
    home.run(&["config", "reset"]);
    assert_has(&home.run(&["dedupe"]), &["merged (almost the same"]);
    assert_has(&home.run(&["list"]), &["backup job"]);
}

#[test]
fn an_agents_new_value_does_not_supersede_the_users() {
    let home = Home::new();
    home.run(&["fact", "staging is on port 8443"]);
    home.mcp()
        .call("record_batch", json!({"items": [{"type": "fact", "content": "staging is on port 9443"}]}));
    assert_has(&home.run(&["dedupe"]), &["8443", "9443"]);
    assert_eq!(live(&home), 2);
}
