//! Memories that name files which then change.

use serde_json::json;

use crate::support::{Home, assert_has, assert_lacks};

fn with_files(names: &[&str]) -> Home {
    let home = Home::new();
    for name in names {
        home.write(
            &format!("shop/src/{name}"),
            (0..60).map(|n| format!("let {name}{n} = {n};\n")).collect::<String>(),
        );
    }
    home.git(&home.cwd, &["add", "."]);
    home.git(&home.cwd, &["commit", "-qm", "Add files"]);
    home
}

#[test]
fn a_changed_moved_or_removed_file_is_told_and_ranks_lower() {
    let names = ["kept.rs", "changed.rs", "moved.rs", "gone.rs"];
    let home = with_files(&names);
    names.iter().for_each(|name| drop(home.run(&["learn", &format!("Refund rounding happens in {name}")])));
    assert_lacks(&home.session("a").start("startup"), &["stale"]);

    home.write("shop/src/kept.rs", home.read("shop/src/kept.rs") + "let one_more = 1;\n");
    home.write("shop/src/changed.rs", "fn nothing_as_before() {}\n");
    home.git(&home.cwd, &["mv", "src/moved.rs", "renamed.rs"]);
    home.git(&home.cwd, &["rm", "-q", "src/gone.rs"]);
    let changes =
        ["src/changed.rs has changed a lot", "src/moved.rs has moved to renamed.rs", "src/gone.rs is gone"];
    for shown in
        [home.session("b").start("startup"), home.session("c").prompt("where does refund rounding happen?")]
    {
        assert_has(&shown, &changes);
        let first = shown.lines().find(|line| line.starts_with("- ")).unwrap();
        assert!(first.contains("kept.rs") && !first.contains("stale"), "{shown}");
    }
    assert_has(&home.recall("refund rounding")[0], &["kept.rs"]);
    assert_has(&home.run(&["blame", "src/gone.rs"]), &["happens in gone.rs", "is gone"]);
    assert_has(&home.run(&["blame", "renamed.rs"]), &["happens in moved.rs"]);
    assert_eq!(home.json(&["blame", "src"]).as_array().unwrap().len(), 4);
}

#[test]
fn an_exploration_knows_whether_its_files_still_hold() {
    let home = with_files(&["auth.rs", "token.rs"]);
    let mut client = home.mcp();
    let files = ["src/auth.rs", "src/token.rs", "../.pmb/config.toml"];
    let recorded = client.call(
        "record_exploration",
        json!({"intent": "how does login work", "conclusion": "A signed cookie.", "files": files}),
    );
    assert_eq!(recorded["not_found"], json!(["../.pmb/config.toml"]));
    assert_eq!(client.call("recall_exploration", json!({"intent": "login"}))["matches"][0]["fresh"], true);
    home.write("shop/src/token.rs", "pub struct Bearer;\n");
    let found = &client.call("recall_exploration", json!({"intent": "login"}))["matches"][0];
    assert_eq!(
        (&found["conclusion"], &found["stale_files"]),
        (&json!("A signed cookie."), &json!(["src/token.rs"]))
    );
}
