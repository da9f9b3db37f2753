//! A store into which the first release captured junk, and cleaning up in bulk.

use serde_json::json;

use crate::support::{Home, assert_has, assert_lacks};

const JUNK: [&str; 4] = [
    "when I open the report I get these messages:",
    "can you make sure the export never drops the header row?",
    "parseRow() never checks the column count, so a short line panics. Consider returning an error instead.",
    "Don't call any tools and answer with yes or no.",
];
const RULE: &str = "From now on always run the linter before committing";

/// As the first release stored them.
fn upgraded() -> Home {
    let home = Home::new();
    let captured = |text: &str, kind: &str| {
        format!(
            "{}\n",
            json!({"text": text, "kind": kind, "source": "prompt", "origin": "user", "project": home.cwd})
        )
    };
    let lessons: String = JUNK.iter().chain([&RULE]).map(|text| captured(text, "lesson")).collect();
    let file = home.write("old.jsonl", lessons + &captured("the API base is /v2", "fact"));
    home.run(&["import", "jsonl", "--trust", file.to_str().unwrap()]);
    home
}

#[test]
fn junk_goes_quiet_with_nothing_rewritten_and_one_command_retires_it() {
    let home = upgraded();
    let stored = || {
        home.export()
            .into_iter()
            .map(|line| [line["text"].clone(), line["archived_at"].clone()])
            .collect::<Vec<_>>()
    };
    let before = stored();
    let reply = home.session("a").reply("session-restore", json!({"source": "startup"}));
    assert_has(&reply.to_string(), &[RULE, "no longer injects 4 notes", "pmb lessons sweep"]);
    assert_lacks(&reply.to_string(), &JUNK);
    assert!(home.session("b").reply("session-restore", json!({}))["systemMessage"].is_null());
    assert_lacks(&home.session("b").prompt("why does parseRow panic on a short line?"), &["Consider"]);
    assert_has(&home.session("c").prompt("what is the API base?"), &["/v2"]);
    assert_has(&home.run(&["lessons", "sweep"]), &["Would retire 4"]);
    assert_eq!(stored(), before);

    let kept = home
        .json(&["lessons", "sweep"])
        .as_array()
        .unwrap()
        .iter()
        .find(|note| note["content"] == JUNK[1])
        .cloned();
    home.run(&["lessons", "approve", kept.unwrap()["ulid"].as_str().unwrap()]);
    assert_has(&home.run(&["lessons", "sweep", "--yes"]), &["Retired 3"]);
    assert_has(&home.session("d").start("startup"), &[RULE, JUNK[1]]);
}

#[test]
fn forget_and_retire_work_by_kind_and_source() {
    let home = upgraded();
    let own = ["Use pnpm", "Never force push"].map(|text| home.add(&["learn", text]));
    home.run(&["learn", "--global", "Ask before pushing"]);
    assert_has(&home.run(&["lessons", "retire", "--source", "prompt"]), &["Would retire 5"]);
    assert_has(&home.run(&["lessons", "retire", "--source", "prompt", "--yes"]), &["Retired 5"]);
    assert_has(&home.run(&["forget", "--kind", "fact", "--source", "prompt", "--yes"]), &["Archived 1"]);
    home.run(&["lessons", "enforce", &own[1]]);
    home.run(&["lessons", "retire", "--kind", "lesson", "--yes"]);
    assert_eq!(home.texts("lesson"), ["Never force push", "Ask before pushing"]);
}
