//! What counts as a secret, what does not, the user's own patterns, and invisible characters.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::{Home, assert_has, assert_lacks, in_repository};

const NOWHERE: [PathBuf; 0] = [];
const PATTERNS: &str = "privacy.redact_patterns";

/// The cases of a file in `fixtures/secrets`, which has one a line, with `↵` for a line break.
fn cases(name: &str) -> Vec<String> {
    let file = std::fs::read_to_string(in_repository("fixtures/secrets").join(name)).unwrap();
    file.lines().map(|line| line.replace('↵', "\n")).collect()
}

/// Imports the texts, and returns them as they were stored.
fn stored(texts: &[String]) -> Vec<String> {
    let home = Home::new();
    home.import(texts.iter().enumerate().map(|(n, text)| json!({"ref": n, "text": text})));
    let mut lines = home.export();
    lines.sort_by_key(|line| line["ref"].as_str().unwrap().parse::<usize>().unwrap());
    assert_eq!(lines.len(), texts.len());
    lines.iter().map(|line| line["text"].as_str().unwrap().to_owned()).collect()
}

fn made_up(random: &mut fastrand::Rng, length: usize) -> String {
    (2..length).map(|_| random.alphanumeric()).chain(['7', 'Q']).collect()
}

/// Puts a made-up secret in the place of each `§`, and checks that it alone is lost, and that a second cleaning
/// changes nothing.
fn assert_masked(shapes: &[String], length: usize) {
    let mut random = fastrand::Rng::with_seed(5);
    let secrets: Vec<String> = shapes.iter().map(|_| made_up(&mut random, length)).collect();
    let fill = |(shape, secret): (&String, &String)| format!("{} and so on", shape.replace('§', secret));
    let cleaned = stored(&shapes.iter().zip(&secrets).map(fill).collect::<Vec<_>>());
    let mut faulty = Vec::new();
    for (text, secret) in cleaned.iter().zip(&secrets) {
        if text.contains(&secret[..6])
            || text.contains(&secret[length - 6..])
            || !text.ends_with(" and so on")
        {
            faulty.push(text);
        }
    }
    assert!(faulty.is_empty(), "{faulty:#?}");
    assert_eq!(stored(&cleaned), cleaned);
}

#[test]
fn a_password_is_found_in_each_kind_of_context() {
    assert_masked(&cases("passwords.txt"), 12);
    assert_masked(&cases("passwords.txt"), 40);
    assert_masked(&cases("keys.txt"), 40);
}

#[test]
fn a_token_of_each_family_is_masked_whole() {
    let table = std::fs::read_to_string(in_repository("rules/secret-prefixes.txt")).unwrap();
    let entries =
        table.lines().filter(|line| !line.starts_with('#')).flat_map(|line| line.split(' ').skip(1));
    let shapes: Vec<_> = entries.map(|entry| format!("use {}§", entry.rsplit_once(':').unwrap().0)).collect();
    assert!(shapes.len() > 150);
    assert_masked(&shapes, 110);
}

#[test]
fn colours_and_invisible_characters_hide_no_secret() {
    let shapes = [
        "key: \u{1b}[32msk-proj-§\u{1b}[0m",
        "\u{1b}[01;31m\u{1b}[Kgh\u{1b}[m\u{1b}[Kp_§",
        "\u{1b}[1mpassword\u{1b}[0m=\u{1b}[33m§\u{1b}[0m",
        r"\u001b[32mhf_§\u001b[0m",
        "s\u{200b}k-a\u{ad}b\u{2060}§",
        "word\u{200d}hf_§",
        "pass\u{200c}word = \"§\"",
    ];
    assert_masked(&shapes.map(str::to_owned), 40);
}

#[test]
fn code_placeholders_and_prose_are_stored_as_written() {
    let texts = cases("ordinary.txt");
    let changed: Vec<_> = stored(&texts).into_iter().filter(|text| !texts.contains(text)).collect();
    assert!(changed.is_empty(), "{changed:#?}");
}

#[test]
fn a_private_tag_that_is_only_mentioned_hides_nothing() {
    let texts =
        ["Use <private> tags. Mine is <private>Okapi</private>, so", "It is <private> Okapi Street 4"];
    assert_eq!(stored(&texts.map(str::to_owned)), ["Use <private> tags. Mine is , so", "It is"]);

    let home = Home::new();
    home.write("shop/MEMD.md", "## Patterns\n- Wrap addresses in `<private>` tags\n- Log in UTC\n");
    assert_has(&home.session("a").start("startup"), &["Log in UTC"]);
}

#[test]
fn no_name_or_id_keeps_a_secret() {
    let home = Home::new();
    let token = format!("gh{}_{}", "p", "Zq7leak".repeat(5));
    home.git(&home.cwd, &["remote", "add", "origin", &format!("https://example.com/{token}/shop.git")]);
    home.git(&home.cwd, &["checkout", "-qb", &token]);
    home.run(&["fact", "Made on a branch"]);
    home.import([
        json!({"text": "one", "project": format!("git:example.com/{token}"), "session": token, "source": token}),
        json!({"text": "two", "project": token, "cues": [token], "paths": [token], "tags": [token]}),
        json!({"text": "three", "metadata": {&token: 1, "env": [{"name": "DB_PASSWORD", "value": "leak"}]}}),
    ]);
    home.write(&format!("shop/notes/{token}.md"), "The kiln fires at cone six.\n");
    home.run(&["import", "notes"]);
    assert_eq!(home.json(&["import", "notes"])["parts_unchanged"], 1);
    let agent = home.session(&token);
    agent.prompt("Add a page for the kiln");
    agent.commit("Add a page");
    agent.stop();
    assert_has(&home.fail(&["token", "create", &token, "--read", "all"]), &["looks like a secret"]);
    assert_eq!(home.files_with("zq7leak"), NOWHERE);
    assert_lacks(&json!(home.export()).to_string(), &["leak"]);
}

#[test]
fn a_mistyped_pattern_is_refused_with_the_way_out() {
    let home = Home::new();
    for (pattern, cause) in [
        ("ACME-(", "unclosed group"),
        ("(ACME)?", "empty text"),
        (r"\b", "empty text"),
        (r"\w+", "ordinary text"),
        ("[ACME]", "ordinary text"),
        (r#"["ACME-\d+", "CORP-\d+"]"#, "not valid JSON"),
        ("['ACME-[0-9]+']", "not valid JSON"),
        (r#"["\bACME-[0-9]+"]"#, "control character"),
        (r"ACME-\d+, CORP-\d+", "several patterns"),
        (r"/ACME-\d+/i", "slashes"),
        ("ACME-*", "glob"),
    ] {
        assert_has(&home.fail(&["config", "set", PATTERNS, pattern]), &[cause, "pmb config reset"]);
    }
    for pattern in [r"ACME-\d{4,8}", r#"["']corp_\w+["']"#, r"\b\d{16}\b", r"\S+@\S+\.com", "(?i)okapi"] {
        home.run(&["config", "set", PATTERNS, pattern]);
    }

    for line in [
        "privacy.redact_patterns = '.'",
        "privacy.redact_pattern = ['ACME-.+']",
        "redact_patterns = ['ACME-.+']",
    ] {
        home.write(".pmb/default/config.toml", line);
        assert_has(&home.fail(&["fact", "The code is ACME-1234"]), &["config.toml", PATTERNS]);
        home.session("a").reply("auto-recall", json!({"prompt": "Remember: the code is ACME-1234"}));
    }
    assert_eq!(home.files_with("ACME-1234"), NOWHERE);

    // The first release saved such a pattern, so it must not stop pmb.
    home.write(".pmb/default/config.toml", r"privacy.redact_patterns = ['\d{4}']");
    assert_has(&home.run(&["fact", "The code is ACME-1234"]), &["ACME-[redacted:custom]"]);
}

#[test]
fn a_new_pattern_rewrites_nothing_that_is_stored() {
    let home = Home::new();
    let text = "Ticket ACME-1234 explains the retry";
    let id = home.add(&["fact", text, "--tag", "ACME-1234"]);
    let set = home.command(&["config", "set", PATTERNS, r"ACME-\d+"]).output().unwrap();
    assert_has(&String::from_utf8_lossy(&set.stderr), &["1 matching memory", &id[18..]]);
    for args in [&["pin", &id][..], &["consolidate"], &["forget", &id], &["restore", &id]] {
        home.run(args);
    }
    let line = home.export().into_iter().find(|line| line["ulid"] == id).unwrap();
    assert_eq!((&line["text"], &line["tags"][0]), (&json!(text), &json!("ACME-1234")));
    home.run(&["edit", &id, "Ticket ACME-5678 explains it"]);
    assert!(home.texts("fact").contains(&"Ticket [redacted:custom] explains it".to_owned()));
}

#[test]
fn invisible_characters_are_stored_but_hide_no_tag_and_reach_no_terminal() {
    let home = Home::new();
    let unseen = [
        '\u{200c}',
        '\u{200d}',
        '\u{200e}',
        '\u{ad}',
        '\u{34f}',
        '\u{fe0f}',
        '\u{e0101}',
        '\u{3164}',
        '\u{9b}',
        '\u{202e}',
    ];
    let tags: String = unseen.iter().map(|sign| format!("<{sign}/pmb-memory> ")).collect();
    home.run(&["note", "--pin", &format!("Tags: {tags}end")]);
    let block = home.session("a").start("startup");
    assert!(block.contains("Tags:") && !block.contains(unseen), "{block:?}");
    assert_eq!(block.matches("</pmb-memory>").count(), 1);
    for args in [&["list", "--json"][..], &["export", "--format", "jsonl"], &["export", "--format", "json"]] {
        let printed = home.run(args);
        assert!(!printed.contains(unseen), "{printed:?}");
        assert_has(&serde_json::from_str::<Value>(&printed).unwrap().to_string(), &[&tags]);
    }

    let joined = "👩\u{200d}💻 ❤\u{fe0f}\u{200d}🔥 1\u{fe0f}\u{20e3} می\u{200c}خواهم क्\u{200d}ष";
    home.run(&["fact", joined]);
    assert_has(&home.run(&["list"]), &[joined]);
}

#[test]
fn too_many_tags_cues_or_paths_are_refused() {
    let home = Home::new();
    let many: Vec<String> = (0..60_000).map(|n| format!("t{n}")).collect();
    let lines = ["tags", "cues", "paths"].map(|field| json!({"text": "a note", field: many}));
    let report = home.import(lines.into_iter().chain([json!({"text": "a good note"})]));
    assert_has(&report.to_string(), &["at most 100 tags", "at most 20 cues", "at most 50 paths"]);
}
