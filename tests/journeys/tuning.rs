//! Explaining, scoring and tuning recall.

use serde_json::json;

use crate::support::{Home, assert_has};

#[test]
fn why_tells_what_the_last_prompt_was_given_and_feedback_answers_it() {
    let home = Home::with_models();
    let ulid = home.add(&["learn", "Use pnpm in this repo, never npm."]);
    assert_has(&home.fail(&["why"]), &["no prompt has been seen"]);
    home.session("a").prompt("install lodash with npm");
    assert_has(
        &home.run(&["why"]),
        &["The last prompt, just now: install lodash with npm", "injected  Use pnpm", "cosine +"],
    );
    assert_has(&home.run(&["why", "write a haiku"]), &["left out", "As a search", "bm25 0"]);
    assert_has(&home.run(&["feedback", &ulid, "right"]), &["right for: install lodash with npm"]);
    assert_has(&home.fail(&["evolve"]), &["1 judged results are too few"]);
}

#[test]
fn eval_scores_labelled_queries() {
    let home = Home::new();
    home.import([
        json!({"ref": "port", "text": "The staging server listens on port 8443."}),
        json!({"ref": "tz", "text": "Times are UTC."}),
    ]);
    let lines = [
        json!({"query": "staging server port", "want": ["port"]}),
        json!({"query": "zone of timestamps", "want": "tz", "project": "shop"}),
        json!({"prompt": "write a haiku"}),
    ];
    let file = home.write("cases.jsonl", lines.map(|line| format!("{line}\r\n\r\n")).concat());
    let expected = json!({"queries": 3, "top_1": 50.0, "top_3": 50.0, "top_10": 50.0, "hit": 50.0, "silence": 100.0, "precision": 100.0});
    assert_eq!(home.json(&["eval", file.to_str().unwrap()]), expected);
    let bad = home.write("bad.jsonl", json!({"query": "x", "want": ["gone"]}).to_string());
    assert_has(&home.fail(&["eval", bad.to_str().unwrap()]), &["line 1", "no memory has the id"]);
}

#[test]
fn evolve_adopts_only_what_holds_up_and_can_be_undone() {
    let home = Home::new();
    home.import((0..30).map(|n| json!({"ref": n, "text": format!("The widget{n} gadget{n} needs oil")})));
    home.run(&["config", "set", "auto_recall.threshold", "1"]);
    let query = |n: usize| format!("widget{n} gadget{n}");
    let threshold = || home.json(&["config", "get", "auto_recall.threshold"])["value"].as_f64().unwrap();
    (0..30).for_each(|n| drop(home.run(&["feedback", &n.to_string(), "right", "--query", &query(n)])));

    assert_has(
        &home.run(&["evolve", "--dry-run"]),
        &["auto_recall.threshold would go from 1", "recall.bm25_weight stays"],
    );
    assert_eq!(threshold(), 1.0);
    home.run(&["evolve"]);
    assert!(threshold() < 1.0);
    home.run(&["evolve", "--undo"]);
    assert_eq!(threshold(), 1.0);
    assert_has(&home.fail(&["evolve", "--undo"]), &["nothing"]);

    // The held-out third now says the opposite. The split is by the FNV-1a hash of the query.
    let hash = |text: String| {
        text.bytes().fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| {
            (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
        })
    };
    for n in (0..30).filter(|n| hash(query(*n)).is_multiple_of(3)) {
        home.run(&["feedback", &n.to_string(), "wrong", "--query", &query(n)]);
    }
    assert_has(&home.run(&["evolve"]), &["does not hold up"]);
    assert_eq!(threshold(), 1.0);
}
