//! Each agent reads pmb's instructions once, in the words that fit it, and loses none of the user's rules.

use std::collections::BTreeMap;
#[cfg(unix)]
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::{Home, assert_has, assert_lacks, feed, files_below};

pub const HEADING: &str = "## Memory (pmb)";
pub const PREPARE: &str = "Call pmb's `prepare`";
pub const BY_ITSELF: &str = "Memory from earlier sessions arrives by itself";
const MINE: &str = "# Mine\n";
const RELEASED_BLOCK: &str =
    "<!-- pmb:start (managed by `pmb setup`) -->\n## Memory (pmb)\nOld words.\n<!-- pmb:end -->\n";

pub fn snapshot(home: &Home) -> BTreeMap<PathBuf, String> {
    let files = files_below(&home.root).into_iter().filter(|file| !file.starts_with(home.root.join(".pmb")));
    let text = |file: &PathBuf| String::from_utf8_lossy(&std::fs::read(file).unwrap()).into_owned();
    files.map(|file| (file.strip_prefix(&home.root).unwrap().to_owned(), text(&file))).collect()
}

/// The files that have the instructions.
fn copies(home: &Home) -> Vec<String> {
    let files = snapshot(home).into_iter().filter(|(_, text)| text.contains(HEADING));
    files.map(|(file, _)| file.display().to_string()).collect()
}

fn ask_server(home: &Home, args: &[&str], method: &str, params: Value) -> String {
    let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
    let output = feed(&mut home.command(args), format!("{request}\n").as_bytes());
    let reply: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(reply["result"]["capabilities"].is_object(), "{reply}");
    reply["result"]["instructions"].as_str().unwrap_or_default().to_owned()
}

/// What the server that `args` start tells a client of that name.
fn told(home: &Home, args: &[&str], client: &str) -> String {
    let client = json!({"name": client, "version": "1"});
    ask_server(
        home,
        args,
        "initialize",
        json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}),
    )
}

fn told_host(home: &Home, host: &str) -> String {
    told(home, &["mcp", "--host", host], "some-client")
}

#[test]
fn the_server_asks_for_prepare_only_where_no_hook_runs() {
    let home = Home::new();
    home.run(&["setup", "zed", "gemini", "codex", "--no-model", "--no-rules"]);
    for (file, key, wanted, unwanted) in [
        (".config/zed/settings.json", "context_servers", PREPARE, BY_ITSELF),
        (".gemini/settings.json", "mcpServers", BY_ITSELF, "prepare"),
    ] {
        let settings: Value = serde_json::from_str(&home.read(file)).unwrap();
        let args = settings[key]["pmb"]["args"].as_array().unwrap();
        let args: Vec<&str> = args.iter().map(|word| word.as_str().unwrap()).collect();
        let words = told(&home, &args, "some-client");
        assert_has(&words, &[wanted, "record_batch"]);
        assert_lacks(&words, &[unwanted]);
    }
    assert_has(&told(&home, &["mcp", "--host", "gemini", "--remote", "http://127.0.0.1:1"], "x"), &[PREPARE]);
    home.run(&["hooks", "uninstall", "gemini"]);
    assert_has(&told_host(&home, "gemini"), &[PREPARE]);

    assert_has(&home.read(".codex/config.toml"), &["\"--host\", \"codex\"", "CODEX_HOME"]);
    assert_has(&told_host(&home, "codex"), &[PREPARE]);
    home.run(&["hooks", "install", "codex", "--trust"]);
    assert_has(&told_host(&home, "codex"), &[BY_ITSELF]);
    assert_has(&told(&home, &["mcp", "--plugin"], "some-client"), &[BY_ITSELF]);
    assert_has(&told_host(&home, "claude-code"), &[PREPARE]);
    home.write(".claude/settings.json", r#"{"enabledPlugins": {"pmb@pmb": true}}"#);
    assert_has(&told_host(&home, "claude-code"), &[BY_ITSELF]);
    assert_has(&home.fail(&["mcp", "--host", "nobody"]), &["nobody", "claude-code"]);
}

#[test]
fn a_client_is_known_by_its_name_where_the_entry_is_older_or_borrowed() {
    let home = Home::new();
    home.run(&["hooks", "install", "claude-code", "pi"]);
    for (client, wanted) in [
        ("claude-code", BY_ITSELF),
        ("pi", BY_ITSELF),
        ("Zed", PREPARE),
        ("claude-ai", PREPARE),
        ("pine", PREPARE),
    ] {
        assert_has(&told(&home, &["mcp", "--compact"], client), &[wanted]);
    }
    assert_has(&told(&home, &["mcp", "--host", "claude-code"], "Zed"), &[PREPARE]);

    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": {"name": "claude-code", "version": "1"},
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    assert_has(&ask_server(&home, &["mcp"], "server/discover", json!({"_meta": meta})), &[BY_ITSELF]);
}

#[test]
fn the_server_repeats_no_file_and_corrects_one_that_is_wrong() {
    let home = Home::new();
    home.run(&["connect", "claude-code", "codex", "opencode"]);
    assert_eq!(copies(&home), [".claude/CLAUDE.md", ".codex/AGENTS.md"]);
    assert_eq!([told_host(&home, "claude-code"), told_host(&home, "opencode")], ["", ""]);
    // Codex does not run its hooks yet.
    assert_has(&told_host(&home, "codex"), &["call `prepare`"]);
    assert_lacks(&told_host(&home, "codex"), &["\n"]);

    home.run(&["hooks", "uninstall", "codex"]);
    assert_has(&home.read(".codex/AGENTS.md"), &[PREPARE]);
    let without_hooks = home.read(".codex/AGENTS.md");
    home.run(&["hooks", "install", "codex", "--trust"]);
    assert_has(&home.read(".codex/AGENTS.md"), &[BY_ITSELF]);
    assert_eq!(told_host(&home, "codex"), "");
    home.write(".codex/AGENTS.md", without_hooks);
    assert_has(&told_host(&home, "codex"), &["do not call `prepare`"]);

    home.write(".codex/AGENTS.override.md", MINE);
    assert_has(&told_host(&home, "codex"), &[HEADING]);
}

#[test]
fn the_users_file_and_a_projects_never_both_have_them() {
    for (agent, users, projects) in [
        ("gemini", ".gemini/GEMINI.md", "shop/GEMINI.md"),
        ("continue", ".continue/rules/pmb.md", "shop/.continue/rules/pmb.md"),
        ("kimi", ".kimi-code/AGENTS.md", "shop/.kimi-code/AGENTS.md"),
        ("pi", ".pi/agent/AGENTS.md", "shop/AGENTS.md"),
    ] {
        let home = Home::new();
        home.run(&["connect", agent, "--scope", "project"]);
        assert_eq!(copies(&home), [projects]);
        home.run_in(&home.root, &["connect", agent, "--scope", "global"]);
        assert_eq!(copies(&home), [users]);
        home.run(&["connect", agent, "--scope", "project"]);
        assert_eq!(copies(&home), [users]);
    }
}

#[test]
fn what_a_teammate_has_committed_stays() {
    let (home, teammate) = (Home::new(), Home::new());
    teammate.run(&["connect", "gemini", "--scope", "project"]);
    for file in ["shop/GEMINI.md", "shop/.gemini/settings.json"] {
        home.write(file, teammate.read(file));
    }
    for scope in ["global", "global", "project"] {
        home.run(&["connect", "gemini", "--scope", scope]);
        assert_eq!(home.read("shop/GEMINI.md"), teammate.read("shop/GEMINI.md"));
    }
}

#[test]
fn agents_that_read_each_others_files_get_one_copy() {
    let home = Home::new();
    home.run(&["connect", "vscode"]);
    home.run(&["connect", "claude-code"]);
    assert_eq!(copies(&home), [".claude/CLAUDE.md"]);
    // Copilot CLI needs a file and VS Code reads each that it could have, so Claude Code has to give way.
    home.run(&["connect", "copilot"]);
    assert_eq!(copies(&home), [".copilot/instructions/pmb.instructions.md"]);
    assert_has(&told_host(&home, "claude-code"), &[HEADING]);
    assert_lacks(&told_host(&home, "vscode"), &[HEADING]);

    // Codex would read the project's AGENTS.md beside its own.
    let home = Home::new();
    home.run(&["connect", "opencode", "pi", "--scope", "project"]);
    assert_eq!(copies(&home), ["shop/AGENTS.md"]);
    home.run(&["connect", "codex"]);
    assert_eq!(copies(&home), [".codex/AGENTS.md", ".pi/agent/AGENTS.md"]);
    assert_has(&told_host(&home, "opencode"), &[HEADING]);

    let home = Home::new();
    home.write(".claude/CLAUDE.md", "@~/.codex/AGENTS.md\n");
    home.run(&["connect", "claude-code", "codex"]);
    assert_eq!(copies(&home), [".codex/AGENTS.md"]);
    assert_eq!(told_host(&home, "claude-code"), "");
}

#[test]
fn a_file_for_agents_with_and_without_hooks_is_right_for_each() {
    let home = Home::new();
    home.run(&["connect", "pi", "continue", "--scope", "project"]);
    assert_eq!(copies(&home), ["shop/AGENTS.md"]);
    assert_has(&home.read("shop/AGENTS.md"), &["If you run in Continue, call pmb's `prepare`"]);
    assert_lacks(&home.read("shop/AGENTS.md"), &["journaled for you"]);
    assert_eq!(told_host(&home, "pi"), "");

    home.run(&["disconnect", "pi"]);
    assert_eq!(copies(&home), ["shop/.continue/rules/pmb.md"]);
    assert_has(&home.read("shop/.continue/rules/pmb.md"), &[PREPARE]);
}

#[test]
#[cfg(unix)]
fn a_shared_file_keeps_its_block_until_the_last_agent_leaves() {
    for [first, last] in [["opencode", "pi"], ["pi", "opencode"]] {
        let home = Home::new();
        home.write("shop/AGENTS.md", MINE);
        home.run(&["connect", first, last, "--scope", "project"]);
        home.run(&["disconnect", first]);
        assert_eq!(copies(&home), ["shop/AGENTS.md"]);
        home.run(&["disconnect", last]);
        assert_eq!(home.read("shop/AGENTS.md"), MINE);
    }
    for ([first, last], mine) in [(["claude-code", "zed"], MINE), (["zed", "claude-code"], "")] {
        let home = Home::new();
        let shared = home.write(".config/zed/AGENTS.md", mine);
        symlink(&shared, home.folder(".claude").join("CLAUDE.md")).unwrap();
        home.run(&["connect", first]);
        home.run(&["connect", last]);
        assert_has(&home.read(".claude/CLAUDE.md"), &["If you run in Zed,"]);
        home.run(&["disconnect", first]);
        assert_has(&home.read(".claude/CLAUDE.md"), &[if last == "zed" { PREPARE } else { BY_ITSELF }]);
        home.run(&["disconnect", last]);
        assert_eq!(std::fs::read_to_string(shared).unwrap(), mine);
    }
}

#[test]
fn instructions_that_the_user_has_declined_or_deleted_do_not_come_back() {
    let home = Home::new();
    home.run(&["setup", "codex", "--no-model", "--no-rules"]);
    home.run(&["connect", "pi"]);
    std::fs::remove_file(home.root.join(".pi/agent/AGENTS.md")).unwrap();
    home.run(&["hooks", "install", "codex", "pi"]);
    home.run(&["connect", "zed"]);
    assert_eq!(copies(&home), [".config/zed/AGENTS.md"]);
}

#[test]
fn no_new_file_hides_the_users_rules() {
    for (agent, scope, mine, hider) in [
        ("vscode", "project", "shop/AGENTS.md", "shop/.github/copilot-instructions.md"),
        ("opencode", "project", "shop/CLAUDE.md", "shop/AGENTS.md"),
        ("opencode", "global", ".claude/CLAUDE.md", ".config/opencode/AGENTS.md"),
        ("pi", "global", ".pi/agent/CLAUDE.md", ".pi/agent/AGENTS.md"),
        // These three are hidden from Zed, Continue and OpenCode.
        ("pi", "project", "shop/GEMINI.md", "shop/AGENTS.md"),
        ("pi", "project", "shop/AGENT.md", "shop/AGENTS.md"),
        ("pi", "project", "shop/CONTEXT.md", "shop/AGENTS.md"),
    ] {
        let home = Home::new();
        home.write(mine, MINE);
        home.run(&["connect", agent, "--scope", scope]);
        assert!(!home.root.join(hider).exists(), "{hider} hides {mine}");
        assert_eq!(home.read(mine), MINE);
        let words = told_host(&home, agent);
        assert_eq!(copies(&home).len() + words.matches(HEADING).count(), 1, "{agent} beside {mine}");
    }
}

#[test]
fn a_block_of_an_earlier_release_or_of_pmb_ai_moves_or_goes() {
    let old = "shop/.github/copilot-instructions.md";
    for mine in ["", MINE] {
        for (command, left) in
            [("connect", vec!["shop/.github/instructions/pmb.instructions.md"]), ("disconnect", vec![])]
        {
            let home = Home::new();
            home.write(old, format!("{mine}{}{RELEASED_BLOCK}", if mine.is_empty() { "" } else { "\n" }));
            home.run(&[command, "vscode"]);
            assert_eq!(copies(&home), left);
            assert_eq!((home.root.join(old).exists(), home.read(old)), (!mine.is_empty(), mine.to_owned()));
        }
    }
    let home = Home::new();
    home.write(
        "shop/.cursorrules",
        "# Mine\n\n<!-- PMB-RULES-START -->\nCall recall.\n<!-- PMB-RULES-END -->\n",
    );
    home.run(&["setup", "--no-model"]);
    assert_eq!(home.read("shop/.cursorrules"), MINE);
    assert_eq!(copies(&home), ["shop/.cursor/rules/pmb.mdc"]);
}

#[test]
fn agents_come_and_go_in_any_order_and_leave_every_byte() {
    for round in 0..4 {
        let home = Home::new();
        let listed = home.json(&["connect", "--list"]);
        let agents: Vec<&str> =
            listed.as_array().unwrap().iter().map(|row| row["agent"].as_str().unwrap()).collect();
        let in_order = |salt: usize| {
            let mut order: Vec<(usize, &str)> = agents.iter().copied().enumerate().collect();
            order.sort_by_key(|(n, _)| (n + 1) * (7 + 10 * salt) % 41);
            order
        };
        if round % 2 == 1 {
            home.write("shop/AGENTS.md", "\u{feff}# Mine\r\nNo last line break");
            home.write(".claude/CLAUDE.md", MINE);
            home.write(".codex/AGENTS.md", "");
            home.write(".continue/config.yaml", "name: Mine\n");
        }
        let scope = |n: usize| if round > 1 || n % 2 == round { "project" } else { "global" };
        let original = snapshot(&home);
        for (n, agent) in in_order(round) {
            let connect = ["connect", agent, "--scope", scope(n)];
            let planned = home.json(&[&connect[..], &["--dry-run"]].concat());
            let paths = |report: &Value| -> Vec<Value> {
                report["changed"].as_array().unwrap().iter().map(|file| file["path"].clone()).collect()
            };
            assert_eq!(paths(&home.json(&connect)), paths(&planned), "{agent}");
            assert_eq!(home.json(&connect)["changed"], json!([]), "{agent}: connecting again");
        }
        for (n, agent) in in_order(round + 5) {
            home.run(&["disconnect", agent, "--scope", scope(n)]);
        }
        assert_eq!(snapshot(&home), original, "round {round}");
    }
}
