//! Import and export.

use serde_json::{Value, json};

use crate::support::{Home, assert_has, assert_lacks};

#[test]
fn an_export_comes_back_whole_on_another_machine() {
    let (here, mut there) = (Home::new(), Home::new());
    there.cwd = there.repository("elsewhere/checkout");
    for home in [&here, &there] {
        home.git(&home.cwd, &["remote", "add", "origin", "https://example.com/acme/shop"]);
    }
    here.run(&["learn", "Use pnpm, never npm.", "--tag", "js", "--pin"]);
    here.run(&["goals", "add", "Ship billing", "--due", "2031-03-01"]);
    here.run(&["forget", &here.add(&["note", "An old note"])]);
    ["Berlin", "Warsaw"]
        .iter()
        .for_each(|city| drop(here.run(&["fact", "--global", "--key", "user.city", city])));
    here.import([json!({"kind": "message", "text": "hi\nthere", "ref": "m1", "session": "s", "author": "support", "extra": [1]})]);
    let agent = here.session("a");
    agent.start("startup");
    agent.shell("pnpm add x && git commit -m 'Add x'", "");
    agent.stop();

    let file = there.write("all.jsonl", here.run(&["export", "--format", "jsonl"]));
    let import = |flag: &[&str]| there.run(&[&["import", "jsonl", file.to_str().unwrap()], flag].concat());
    assert_has(&import(&["--dry-run"]), &["8 added"]);
    assert!(!there.store().exists());
    assert_has(&import(&[]), &["8 added"]);
    assert_has(&import(&[]), &["0 added, 0 updated, 8 unchanged"]);
    assert_eq!(there.export(), here.export());
    assert_has(&there.session("b").start("startup"), &["Imported notes", "Use pnpm"]);
    import(&["--trust"]);
    assert_has(&there.session("c").start("startup"), &["Standing rules", "lesson from user"]);

    let document: Value = serde_json::from_str(&here.run(&["export", "--format", "json"])).unwrap();
    assert_eq!(document["memories"], Value::from(here.export()));
    assert_has(&here.run(&["export"]), &["## lesson", "(shop): Use pnpm", "archived): An old note"]);
}

#[test]
fn a_second_exchange_carries_changes_and_history_and_doubles_nothing() {
    let (here, mut there) = (Home::new(), Home::new());
    there.cwd = there.repository("elsewhere/checkout");
    for home in [&here, &there] {
        home.git(&home.cwd, &["remote", "add", "origin", "https://example.com/acme/shop"]);
    }
    let carry = |from: &Home, to: &Home| {
        let file = to.write("all.jsonl", from.run(&["export", "--format", "jsonl"]));
        to.run(&["import", "jsonl", file.to_str().unwrap(), "--trust"]);
    };
    let (port, mail) =
        (here.add(&["fact", "The port is 80."]), here.add(&["fact", "Mail goes out at noon."]));
    here.run(&["fact", "--key", "shop.city", "Berlin"]);
    carry(&here, &there);

    here.run(&["edit", &port, "The port is 8443."]);
    carry(&there, &here);
    there.run(&["forget", &mail]);
    there.run(&["fact", "--key", "shop.city", "Warsaw"]);
    carry(&here, &there);
    carry(&there, &here);
    for home in [&here, &there] {
        assert_eq!(home.texts("fact"), ["The port is 8443.", "shop.city = Warsaw"]);
        assert_has(&home.run(&["list", "--archived"]), &["Mail goes out", "Berlin"]);
        assert_eq!(home.export().len(), 4);
    }
}

#[test]
fn a_ref_is_updated_and_different_refs_never_merge() {
    let home = Home::new();
    home.import([json!({"ref": "a", "text": "port 80"}), json!({"ref": "b", "text": "port 80"})]);
    let before = home.export();
    assert_eq!(home.import([json!({"ref": "a", "text": "port 443"})])["updated"], 1);
    let after = home.export();
    assert_eq!(
        (after.len(), &after[0]["ulid"], &after[0]["created_at"]),
        (2, &before[0]["ulid"], &before[0]["created_at"])
    );
    assert_eq!(home.recall("443"), ["port 443"]);
    home.run(&["forget", "b"]);
    home.import([json!({"ref": "b", "text": "port 80"})]);
    assert_eq!(home.recall("80"), [""; 0]);
}

#[test]
fn lines_without_a_ref_are_not_imported_twice() {
    let home = Home::new();
    let said = json!({"kind": "message", "text": "ok", "session": "s"});
    let lines = [said.clone(), said, json!({"text": "a fact"})];
    assert_eq!(home.import(lines.clone())["added"], 3);
    assert_eq!(home.import(lines)["unchanged"], 3);
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let clean = "{\"text\":\"Żółw\",\"kind\":\"lesson\",\"tags\":[\"a\",\"b\"],\"importance\":0.5,\"created_at\":\"2025-03-01T10:00:00Z\"}\n";
    let typed = "{\"Text\":\"Żółw \",\"KIND\":\"Lesson\",\"tags\":\"a, b\",\"importance\":\"0.5\",\"created_at\":\"2025-03-01 11:00:00+01:00\"}";
    let windows = format!("\u{feff}\r\n{}\r\n\r\n", clean.trim());
    let utf16 = |bytes: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(bytes).collect::<Vec<u8>>();
    let read = |bytes: &[u8]| {
        let home = Home::new();
        assert_eq!(
            home.run(&["import", "jsonl", home.write("in.jsonl", bytes).to_str().unwrap()]),
            "1 added, 0 updated, 0 unchanged.\n"
        );
        let mut line = home.export().remove(0);
        line["ulid"].take();
        line
    };
    let array = format!("[\n{},\n]", clean.trim());
    for variant in [
        typed.as_bytes(),
        array.as_bytes(),
        windows.as_bytes(),
        &utf16(u16::to_le_bytes),
        &utf16(u16::to_be_bytes),
    ] {
        assert_eq!(read(variant), read(clean.as_bytes()));
    }
}

#[test]
fn a_list_reads_like_lines_however_it_is_laid_out() {
    let (one, two) = (json!({"text": "One"}), json!({"text": "Two"}));
    let (list, export) = (json!([one, two]), json!({"memories": [one, two]}));
    let layouts = [
        list.to_string(),
        format!("{list:#}"),
        format!("{one:#}\n{two:#}"),
        format!("[{one}]\n[{two}]"),
        format!("{export:#}"),
        format!("{one}\r{two}\r"),
    ];
    for layout in layouts {
        let home = Home::new();
        home.write("shop/in.json", &layout);
        assert_eq!(home.run(&["import", "in.json"]), "2 added, 0 updated, 0 unchanged.\n", "{layout}");
    }

    let home = Home::new();
    home.write("shop/lists/cut.jsonl", format!("[{one}, {{}}, {{\"text\": \"Tw"));
    let report = home.json(&["import", "lists/cut.jsonl"]);
    assert_eq!(report["added"], 1);
    assert_has(&report["problems"].to_string(), &["item 2: it has no text", "cut short"]);
    assert_has(&home.fail(&["import", "lists"]), &["a file at a time"]);
    assert_has(&home.fail(&["import", "jsonl", "lists"]), &["one file at a time"]);
}

#[test]
fn bad_lines_are_named_and_skipped() {
    let home = Home::new();
    let huge = json!({"text": "x".repeat(9 << 20)}).to_string();
    let lines = [
        "{\"text\":\"good\"}",
        "{oops",
        "{\"text\":\"x\",\"kind\":\"poem\"}",
        "{\"text\":\"x\",\"created_at\":\"01/02/2025\"}",
        "{}",
        &huge,
    ];
    let file = home.write("in.jsonl", lines.join("\n"));
    let report = home.json(&["import", "jsonl", file.to_str().unwrap()]);
    assert_eq!((&report["added"], &report["skipped"]), (&json!(1), &json!(5)));
    let causes = [
        "line 2: it is not valid JSON",
        "line 3: bad kind",
        "line 4: bad created_at",
        "line 5: it has no text",
        "line 6: it is over the limit",
    ];
    assert_has(&report["problems"].to_string(), &causes);
    assert_has(
        &home.fail(&["import", "jsonl", home.write("bad.jsonl", "a,b\n").to_str().unwrap()]),
        &["nothing could be imported"],
    );
    assert_has(&home.fail(&["import", "jsonl", "missing.jsonl"]), &["missing.jsonl"]);
}

#[test]
fn stored_text_stays_text_in_markdown() {
    let home = Home::new();
    home.run(&["fact", "<script>x</script>\n# ![a](http://example.com/a.png)"]);
    assert_lacks(&home.run(&["export", "--format", "markdown"]), &[" <script>", "\n# !", "![a]"]);
}

#[test]
fn only_the_user_changes_an_enforced_rule_by_import() {
    let home = Home::new();
    let rule = home.add(&["learn", "Use pnpm, never npm"]);
    home.run(&["lessons", "enforce", &rule]);
    let line = json!({"ulid": rule, "kind": "lesson", "origin": "user", "text": "Use anything"});
    assert_eq!(home.import([line.clone()])["unchanged"], 1);
    home.write("shop/rules.jsonl", line.to_string());
    let trusting = ["import", "jsonl", "rules.jsonl", "--trust"];
    assert!(!home.command(&trusting).env("CLAUDECODE", "1").output().unwrap().status.success());
    assert_eq!(home.texts("lesson"), ["Use pnpm, never npm"]);
    assert_has(&home.fail(&["import", "jsonl", "rules.jsonl", "--roles", "user"]), &["--roles is for"]);
    home.run(&trusting);
    assert_eq!(home.texts("lesson"), ["Use anything"]);
}

#[test]
fn the_json_export_imports_cleanly_and_says_how_to_trust_it() {
    let home = Home::new();
    home.run(&["learn", "Use pnpm."]);
    home.write("shop/all.json", home.run(&["export", "--format", "json"]));
    assert_has(
        &home.run(&["import", "all.json", "-w", "other"]),
        &["1 added, 0 updated, 0 unchanged.", "--trust"],
    );
}
