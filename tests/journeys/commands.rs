//! The everyday commands.

use serde_json::json;

use crate::support::{Home, assert_has, assert_lacks, succeed};

#[test]
fn words_are_found_in_any_form_and_script() {
    let home = Home::new();
    let cases = [
        ("handlePaymentEvent must be idempotent", "payment_event"),
        ("Migrations are never edited", "editing a migration"),
        ("Le café de Łódź", "cafe lodz"),
        ("Храните цены в копейках", "цена"),
        ("订单数据库使用分片", "数据库"),
        ("Restart pgbouncer afterwards", "pgbuoncer"),
    ];
    home.import(cases.map(|(text, _)| json!({"text": text})));
    for (text, query) in cases {
        assert_eq!(home.recall(query), [text]);
    }
    assert_eq!(home.recall("\" OR 1=1; -- title:* AND ("), [""; 0]);
    assert_has(&home.run(&["doctor"]), &["granite-embedding-107m-multilingual is missing", "pmb warmup"]);
}

#[test]
fn recall_gives_the_fixed_json_and_takes_filters() {
    let home = Home::new();
    home.import((0..120).map(|n| json!({"ref": format!("r{n}"), "text": format!("widget {n}"), "created_at": "2020-05-01T10:00:00Z"})));
    home.run(&["learn", "Oil the widget", "--tag", "care,shop"]);
    let found = home.json(&["recall", "-k", "100", "--", "-widget 7"]);
    assert_eq!(
        (found["query"].as_str(), found["results"].as_array().unwrap().len()),
        (Some("-widget 7"), 100)
    );
    let best = &found["results"][0];
    assert_eq!(
        (&best["ref"], &best["kind"], &best["event_type"], &best["content"]),
        (&json!("r7"), &json!("fact"), &json!("fact"), &json!("widget 7"))
    );
    assert!(best["score"].as_f64() > found["results"][1]["score"].as_f64());
    for filter in [["--kind", "lesson"], ["--tag", "Care"], ["--source", "cli"], ["--from", "2020-05-02"]] {
        assert_eq!(home.json(&[&["recall", "widget"], &filter[..]].concat())["n_results"], 1, "{filter:?}");
    }
    assert_eq!(home.json(&["list", "-n", "500", "--to", "2020-05-01"]).as_array().unwrap().len(), 120);
    home.run(&["config", "set", "recall.top_k", "2"]);
    assert_eq!(home.recall("widget").len(), 2);
    assert_has(&home.fail(&["recall", "-k", "5000", "x"]), &["1 to 1000"]);
}

#[test]
fn a_keyed_fact_has_a_history() {
    let home = Home::new();
    let city = |value: &str, day: &str| json!({"subject": "user", "attribute": "City", "value": value, "created_at": day});
    home.import([city("Lisbon", "2024-01-01"), city("Berlin", "2020-01-01")]);
    assert_has(&home.run(&["fact", "user.city = Warsaw"]), &["old value is now history"]);
    assert_has(&home.run(&["fact", "--key", "user.city", "Warsaw"]), &["Already had"]);
    assert_eq!(home.recall("city"), ["user.city = Warsaw"]);
    assert_eq!(home.json(&["show", "user.city"])["history"].as_array().unwrap().len(), 3);
    for (day, value) in [("2023-12-31", "Berlin"), ("2024-01-01", "Lisbon"), ("2999-01-01", "Warsaw")] {
        assert_eq!(home.json(&["show", "user.city", "--as-of", day])["value"], value);
    }
    assert_has(&home.fail(&["show", "user.city", "--as-of", "2001-01-01"]), &["no value yet"]);

    home.run(&["fact", "--global", "user.city = Oslo"]);
    assert_eq!(home.recall("city"), ["user.city = Oslo"]);
    home.run(&["restore", home.export()[0]["ulid"].as_str().unwrap()]);
    assert_eq!(home.recall("city"), ["user.City = Berlin"]);
}

#[test]
fn saying_the_same_again_adds_nothing_and_confirms_it() {
    let home = Home::new();
    succeed(home.command(&["learn", "Run the linter first."]).env("CLAUDECODE", "1"));
    assert_eq!(home.export()[0]["origin"], "agent");
    home.run(&["learn", "run the  linter first", "--tag", "ci"]);
    let lines = home.export();
    assert_eq!((lines.len(), &lines[0]["origin"], &lines[0]["tags"]), (1, &json!("user"), &json!(["ci"])));
    assert_has(&home.fail(&["learn", "x", "-i", "7"]), &["0 to 1"]);
}

#[test]
fn goals_are_added_updated_and_counted() {
    let home = Home::new();
    let goal = home.add(&["goals", "add", "Ship billing", "--due", "2031-03-01", "--tag", "q1"]);
    home.run(&["goals", "update", &goal, "--progress", "40"]);
    assert_has(&home.run(&["goals"]), &["in_progress   40%  due 2031-03-01  Ship billing"]);
    assert_has(&home.fail(&["goals", "update", &goal, "--progress", "140"]), &["0 to 100"]);
    home.run(&["goals", "done", &goal]);
    assert_lacks(&home.run(&["goals", "--status", "in-progress"]), &["Ship"]);
    let stats = home.json(&["stats"]);
    assert_eq!(
        (&stats["kinds"]["goal"], &stats["tags"]["q1"], &stats["projects"]["shop"]),
        (&json!(1), &json!(1), &json!(3))
    );
    assert_has(&home.run(&["show", &goal]), &["Ship billing", "done", "main"]);
}

#[test]
fn settings_are_checked_layered_and_keep_their_comments() {
    let home = Home::new();
    let original = "# mine\n[recall]\ntop_k = 7 # plenty\nmystery = 1\n";
    home.write(".pmb/default/config.toml", original);
    home.run(&["config", "set", "--global", "recall.top_k", "3"]);
    assert_eq!(home.run(&["config", "get", "recall.top_k"]), "7\n");
    home.run(&["config", "set", "recall.top_k", "9"]);
    assert_eq!(home.read(".pmb/default/config.toml"), original.replace('7', "9"));
    home.run(&["config", "reset", "recall.top_k"]);
    assert_eq!(home.run(&["config", "get", "recall.top_k"]), "3\n");
    assert_has(&home.run(&["doctor"]), &["recall.mystery"]);

    assert_has(&home.fail(&["config", "set", "recall.topk", "1"]), &["did you mean recall.top_k"]);
    assert_has(&home.fail(&["config", "set", "recall.top_k", "many"]), &["from 1 to 1000"]);
    assert_has(&home.fail(&["config", "set", "privacy.redact_patterns", "("]), &["unclosed group"]);
    assert_lacks(&home.run(&["config", "list"]), &["journal.keep_days"]);
    assert_has(&home.run(&["config", "list", "--pro"]), &["journal.keep_days"]);

    let utf16: Vec<u8> =
        "\u{feff}[recall]\r\nTop_K = \"11\"\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let other = home.write("other.toml", utf16);
    assert_eq!(home.run(&["--config", other.to_str().unwrap(), "config", "get", "recall.top_k"]), "11\n");
}

#[test]
fn the_manual_lists_every_setting_with_its_default() {
    let manual = std::fs::read_to_string(crate::support::in_repository("docs/settings.md")).unwrap();
    for setting in Home::new().json(&["config", "list", "--pro"]).as_array().unwrap() {
        let [key, help] = ["key", "help"].map(|name| setting[name].as_str().unwrap());
        assert_has(&manual, &[&format!("| `{key}` | `{}` | {help} |", setting["default"])]);
    }
}

#[test]
fn the_examples_completions_and_man_page_name_what_exists() {
    let home = Home::new();
    for example in include_str!("../../rules/examples.txt").lines().filter(|line| line.starts_with("pmb ")) {
        let words = shlex::split(example).unwrap();
        let words: Vec<&str> = words[1..].iter().map(String::as_str).chain(["--help"]).collect();
        home.run(&words);
        assert_has(&(home.run(&["help", words[0]]) + &home.run(&["help"])), &[example]);
    }
    assert_has(&home.run(&["man"]), &[".TH pmb 1", ".SS \"pmb recall\"", "all\\-projects"]);
    let script = home.write("pmb.bash", home.run(&["completions", "bash"]));
    let complete =
        r#"source "$0"; COMP_WORDS=(pmb snap); COMP_CWORD=1; _pmb pmb snap pmb; echo "${COMPREPLY[@]}""#;
    assert_eq!(
        crate::support::succeed(home.program("bash").args(["-c", complete]).arg(script)),
        "snapshot\n"
    );
}

#[test]
fn a_closed_pipe_is_no_error() {
    let home = Home::new();
    home.run(&["fact", "The shop is small."]);
    for args in [
        &["export"][..],
        &["list"],
        &["--json", "recall", "shop"],
        &["man"],
        &["completions", "zsh"],
        &["config", "list"],
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = home.command(args).stdout(writer).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{args:?}: {output:?}");
    }
}
