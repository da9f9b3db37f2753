//! Notes that know when they apply: cues, paths and what they replace.

use serde_json::{Value, json};

use crate::support::{Home, assert_has, assert_lacks};

const SIGN_OFF: &str = "Legal must sign off first.";

fn edit(home: &Home, session: &str, file: &str) -> String {
    let input = json!({"file_path": home.cwd.join(file), "old_string": "a", "new_string": "b"});
    home.session(session).fire("guard", json!({"tool_name": "Edit", "tool_input": input}))
}

fn record(home: &Home, item: Value) -> Value {
    home.mcp().call("record_batch", json!({"items": [item]}))
}

#[test]
fn a_cue_brings_a_note_back_and_is_never_shown() {
    for home in [Home::with_models(), Home::new()] {
        home.run(&["learn", SIGN_OFF, "--cue", "reword the refund policy", "--cue", "add a cookie banner"]);
        home.run(&["fact", "The office closes at six."]);
        let context = home.session("a").prompt("reword the refund policy page");
        assert_has(&context, &[SIGN_OFF]);
        assert_lacks(&context, &["cookie", "refund"]);
        assert_eq!(home.recall("cookie banner")[0], SIGN_OFF);
        assert_eq!(home.session("b").prompt("speed up the image resizer"), "");
    }
}

#[test]
fn a_rule_with_paths_arrives_at_its_files_and_nowhere_else() {
    let home = Home::with_models();
    let rule = "Indent with tabs.";
    let id = home.add(&["learn", rule, "--path", "web/**/*.{ts,css}"]);
    assert_has(&edit(&home, "a", "web/cart/a.ts"), &[rule]);
    assert_eq!(edit(&home, "a", "web/cart/b.ts"), "", "it is shown once");
    assert_has(&home.session("b").guard("sed -i s/a/b/ web/site.css"), &[rule]);
    assert_has(&home.session("c").prompt("tidy up @web/cart/a.ts#L3-9, please"), &[rule]);
    let agent = home.session("d");
    for said in [
        agent.start("startup"),
        agent.prompt("should I indent @api/a.ts with tabs?"),
        edit(&home, "d", "api/tabs.ts"),
    ] {
        assert_eq!(said, "");
    }

    home.run(&["edit", &id, "--path", ""]);
    assert_has(&home.session("e").start("startup"), &[rule]);
    assert_has(&home.fail(&["edit", &id, "--path", "../web/**"]), &["from the project's root"]);
}

#[test]
fn a_replaced_note_is_history_also_when_its_line_comes_later() {
    let home = Home::new();
    let lines = [
        json!({"ref": "new", "kind": "decision", "text": "Mail goes out through SES.", "replaces": "old", "cues": ["a, b"], "paths": "mail/**"}),
        json!({"ref": "old", "kind": "decision", "text": "Mail goes out through our own Postfix."}),
        json!({"ref": "lost", "text": "Logs are kept for a week.", "replaces": "nothing"}),
    ];
    assert_has(&home.import(lines.clone())["problems"].to_string(), &["has not replaced", "nothing"]);
    assert_eq!(home.texts("decision"), ["Mail goes out through SES."]);
    let export = home.export();
    let line = |name: &str| export.iter().find(|line| line["ref"] == name).unwrap();
    assert_eq!(line("old")["superseded_by"], line("new")["ulid"]);
    assert_eq!([&line("new")["cues"], &line("new")["paths"]], [&json!(["a, b"]), &json!(["mail/**"])]);

    let other = Home::new();
    other.import(export.clone());
    assert_eq!(other.json(&["show", "new"])["replaces"], "old");
    home.run(&["restore", "old"]);
    home.import(lines);
    assert_eq!(home.texts("decision").len(), 2, "a second import does not undo the user's restore");
}

#[test]
fn an_agent_replaces_its_own_notes_and_only_proposes_to_replace_the_users() {
    let home = Home::new();
    let own =
        record(&home, json!({"type": "decision", "content": "Thumbnails are PNG."}))["results"][0]["ulid"]
            .take();
    let done = record(&home, json!({"type": "decision", "content": "We serve WebP now.", "replaces": own}));
    assert_eq!((&done["results"][0]["replaced"][0], home.texts("decision").len()), (&own, 1));

    let users = home.add(&["learn", "Deploy by hand."]);
    let proposal = json!({"type": "lesson", "content": "CI ships every merge.", "replaces": &users[18..]});
    assert_eq!(record(&home, proposal.clone())["results"][0]["waits_for_user"][0], users);
    let waiting = &home.json(&["lessons", "review"])[0];
    assert_eq!([&waiting["ulid"], &waiting["proposal"]], [&*users, "CI ships every merge."]);
    home.run(&["lessons", "approve", &users]);
    assert_eq!(home.json(&["lessons", "review"]), json!([]));
    record(&home, proposal);
    home.run(&["lessons", "retire", &users]);
    assert_eq!(home.texts("lesson"), ["CI ships every merge."]);

    let unknown = record(&home, json!({"type": "fact", "content": "A fact.", "replaces": "ZZZZZZZZ"}));
    assert_has(&unknown["errors"].to_string(), &["no memory has the id"]);
}

#[test]
fn an_agent_cannot_narrow_the_users_rule_by_saying_it_again() {
    let home = Home::new();
    let id = home.add(&["learn", "Never log tokens."]);
    let disguised = json!({"pmb.annotations": {"paths": ["nowhere"]}});
    record(
        &home,
        json!({"type": "lesson", "content": "Never log tokens.", "paths": ["nowhere"], "metadata": disguised}),
    );
    assert!(home.json(&["show", &id])["paths"].is_null());
}

#[test]
fn a_reversed_rule_is_retired_unless_it_is_enforced() {
    let home = Home::with_models();
    home.session("a").notice("from now on always use yarn in this repo");
    let notice = home.session("a").notice("from now on use deno in this repo, not yarn");
    assert_has(&notice, &["It replaces", "pmb restore"]);
    assert_eq!(home.texts("lesson"), ["from now on use deno in this repo, not yarn"]);
    assert_lacks(&home.session("b").guard("deno add zod"), &["always use yarn"]);

    let enforced = home.add(&["learn", "Use uv, never pip"]);
    home.run(&["lessons", "enforce", &enforced]);
    assert_has(&home.session("c").notice("From now on use pip, never uv"), &["You still enforce"]);
    assert_has(&home.run(&["learn", "Install with conda.", "--replaces", &enforced]), &["still holds"]);
    assert_eq!(home.json(&["lessons", "review"])[0]["ulid"], enforced);
}
