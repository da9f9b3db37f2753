//! What a newcomer sees first: a bare `pmb`, the help, and a fresh `doctor`.

use serde_json::json;

use crate::support::{Home, assert_has, assert_lacks};

#[test]
fn a_bare_pmb_shows_the_project_and_the_next_step() {
    let home = Home::new();
    assert_has(&home.run(&[]), &["shop", "0 memories", "`pmb setup`", "pmb learn"]);
    assert!(!home.store().exists());

    home.run(&["setup", "claude-code", "--no-model"]);
    home.run(&["learn", "Use pnpm, never npm"]);
    home.run(&["learn", "--global", "Ask before pushing"]);
    home.run_in(&home.repository("blog"), &["fact", "The blog is static"]);
    let shown = home.run(&["status"]);
    assert_has(&shown, &["1 memory with 1 lesson", "1 global", "Restart your agent", "`pmb warmup`"]);
    assert_lacks(&shown, &["`pmb setup`"]);
    assert_eq!(home.run(&[]), shown);

    home.session("a").prompt("tidy the cart");
    home.run(&["pause"]);
    let shown = home.run(&[]);
    assert_has(&shown, &["claude-code: hooks and tools, last seen", "`pmb resume`"]);
    assert_lacks(&shown, &["Restart your agent"]);
    let status = home.json(&["status"]);
    assert_eq!([&status["project"], &status["lessons"]], [&json!("shop"), &json!(1)]);
}

#[test]
fn the_help_leads_with_ten_commands_and_groups_all_the_visible_ones() {
    let home = Home::new();
    let help = home.run(&["--help"]);
    let section = |title| {
        help.lines()
            .skip_while(move |line| !line.starts_with(title))
            .skip(1)
            .take_while(|line| !line.is_empty())
    };
    let mut listed: Vec<_> = section("Commands:").filter_map(|line| line.split_whitespace().next()).collect();
    assert_eq!(listed.len(), 10);
    listed
        .extend(section("More commands").flat_map(|line| line.split_once(':').unwrap().1.trim().split(", ")));
    let man = home.run(&["man"]).replace("\\-", "-");
    let mut in_manual: Vec<_> =
        man.lines().filter_map(|line| line.strip_prefix(".SS \"pmb ")?.strip_suffix('"')).collect();
    listed.sort_unstable();
    in_manual.sort_unstable();
    assert_eq!(listed, in_manual);

    assert_lacks(&help, &["lesson-followcheck", "track-action", "regraph"]);
    home.run(&["fact", "The queue is SQS"]);
    home.run(&["regraph"]);
    assert_has(&home.run(&["search", "queue"]), &["The queue is SQS"]);
}

#[test]
fn a_fresh_doctor_says_once_to_restart_the_agent() {
    let home = Home::new();
    home.run(&["setup", "claude-code", "codex", "--trust", "--no-model"]);
    let told = home.run(&["doctor"]);
    assert_eq!(told.matches("Restart your agent").count(), 1, "{told}");
    assert_eq!(told.matches("hooks: installed, never seen running").count(), 2, "{told}");
    assert_lacks(&told, &["SessionStart"]);
    assert_has(&home.json(&["doctor"]).to_string(), &["SessionStart: installed, never seen running"]);
}
