//! `connect` and `disconnect`, for every agent.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::support::{Home, assert_has, assert_lacks, files_below};

const RULES: &str = "# Mine\n\nBe brief. <!-- really -->\n";
const TOML: &str = "# mine\nmodel = \"o\"   # why\n\n[mcp_servers.docs]\ncommand = 'docs' # theirs\n";
const YAML: &str =
    "# mine\nname: Mine\nmcpServers:\n  # theirs\n  - name: docs # why\n    command: docs\n\nrules: []\n";
const AGENTS: &[(&str, &str, &[&str])] = &[
    (
        "claude-code",
        "mcpServers",
        &[".claude.json", "shop/.mcp.json", ".claude/settings.json", ".claude/CLAUDE.md"],
    ),
    (
        "codex",
        "",
        &[".codex/config.toml", "shop/.codex/config.toml", ".codex/hooks.json", ".codex/AGENTS.md"],
    ),
    ("cursor", "mcpServers", &[".cursor/mcp.json", "shop/.cursor/mcp.json", ".cursor/hooks.json"]),
    ("windsurf", "mcpServers", &[".codeium/windsurf/mcp_config.json", ".codeium/windsurf/mcp_config.json"]),
    ("gemini", "mcpServers", &[".gemini/settings.json", "shop/.gemini/settings.json", ".gemini/GEMINI.md"]),
    (
        "vscode",
        "servers",
        &[".config/Code/User/mcp.json", "shop/.vscode/mcp.json", "shop/.github/copilot-instructions.md"],
    ),
    (
        "copilot",
        "mcpServers",
        &[".copilot/mcp-config.json", ".copilot/mcp-config.json", ".copilot/hooks/mine.json"],
    ),
    ("qwen", "mcpServers", &[".qwen/settings.json", "shop/.qwen/settings.json", ".qwen/QWEN.md"]),
    ("kimi", "mcpServers", &[".kimi-code/mcp.json", ".kimi-code/mcp.json", ".kimi-code/config.toml"]),
    (
        "droid",
        "mcpServers",
        &[".factory/mcp.json", "shop/.factory/mcp.json", ".factory/hooks.json", ".factory/settings.json"],
    ),
    ("zed", "context_servers", &[".config/zed/settings.json", "shop/.zed/settings.json"]),
    ("opencode", "mcp", &[".config/opencode/opencode.jsonc", "shop/opencode.json", "shop/AGENTS.md"]),
    ("continue", "", &[".continue/config.yaml", "shop/.continue/mcpServers/pmb.yaml"]),
    ("pi", "mcpServers", &[".pi/agent/mcp.json", "shop/.pi/mcp.json", ".pi/agent/AGENTS.md"]),
    ("kilo", "mcp", &[".config/kilo/kilo.jsonc", "shop/kilo.json", ".config/kilo/AGENTS.md"]),
    ("cline", "mcpServers", &[".cline/data/settings/cline_mcp_settings.json"; 2]),
];

fn snapshot(home: &Home) -> BTreeMap<PathBuf, Vec<u8>> {
    let files = files_below(&home.root).into_iter().filter(|file| !file.starts_with(home.root.join(".pmb")));
    files.map(|file| (file.clone(), std::fs::read(file).unwrap())).collect()
}

/// On Windows, VS Code and Zed keep their settings in another folder.
fn on_this_system(file: &str) -> String {
    if cfg!(windows) {
        return file
            .replace(".config/Code", "AppData/Roaming/Code")
            .replace(".config/zed", "AppData/Roaming/zed");
    }
    file.to_owned()
}

/// `save` turns a text into the bytes of the user's file, if there is to be one.
fn round_trip(save: fn(&str) -> Option<Vec<u8>>) {
    for &(agent, key, files) in AGENTS {
        let home = Home::new();
        let files: Vec<String> = files.iter().copied().map(on_this_system).collect();
        let json = format!(
            "// mine\n{{\n\t\"{key}\": {{\n\t\t/* theirs */\n\t\t\"docs\": {{ \"command\": \"docs\" }}, // why\n\t}},\n\t\"hooks\": {{ }},\n\t\"size\": 1.50\n}}"
        );
        for file in files.iter().filter(|file| !file.ends_with("pmb.yaml")) {
            let texts = [(".toml", TOML), (".yaml", YAML), (".md", RULES)];
            let text =
                texts.iter().find(|(ending, _)| file.ends_with(ending)).map_or(&*json, |(_, text)| text);
            save(text).map(|bytes| home.write(file, bytes));
        }
        let original = snapshot(&home);
        for (scope, file) in ["global", "project"].into_iter().zip(&files) {
            let connect = ["connect", agent, "--scope", scope, "--trust"];
            home.run(&[&connect[..], &["--dry-run"]].concat());
            assert!(snapshot(&home) == original, "{agent}: a dry run wrote");
            home.run(&connect);
            let connected = snapshot(&home);
            let listed = home.json(&["connect", "--list"]);
            let row = listed.as_array().unwrap().iter().find(|row| row["agent"] == agent).unwrap();
            assert_has(row["state"].as_str().unwrap(), &["connected", "MCP"]);
            if original.contains_key(&home.root.join(file)) {
                let text = String::from_utf8_lossy(&connected[&home.root.join(file)]).replace('\0', "");
                assert_has(&text, &["pmb", "mine", "theirs", "why"]);
            }
            home.run(&connect);
            assert!(snapshot(&home) == connected, "{agent}: connecting again changed something");
            home.run(&["disconnect", agent]);
            assert!(snapshot(&home) == original, "{agent}, {scope}: not the original bytes");
        }
    }
}

#[test]
fn disconnecting_gives_back_the_original_bytes() {
    round_trip(|text| Some(text.into()));
}

#[test]
fn also_with_a_byte_order_mark_and_crlf() {
    round_trip(|text| Some(format!("\u{feff}{}", text.replace('\n', "\r\n")).into()));
}

#[test]
fn also_in_utf16() {
    round_trip(|text| Some(format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()));
}

#[test]
fn also_where_there_were_no_files() {
    round_trip(|_| None);
}

#[test]
fn what_the_user_adds_while_connected_survives_the_disconnect() {
    let home = Home::new();
    home.run(&["connect", "zed"]);
    let file = &on_this_system(".config/zed/settings.json");
    home.write(file, home.read(file).replacen('{', "{\n  \"theme\": \"dark\", // later", 1));
    home.run(&["disconnect", "zed"]);
    assert_has(&home.read(file), &["\"theme\": \"dark\"", "// later"]);
    assert_lacks(&home.read(file), &["pmb"]);
}

#[test]
fn hooks_stay_while_another_project_needs_them() {
    let home = Home::new();
    let blog = home.repository("blog");
    home.run(&["connect", "cursor", "--workspace", "team"]);
    assert_has(&home.run_in(&blog, &["connect", "cursor"]), &["now use the workspace default"]);
    home.run_in(&blog, &["disconnect", "cursor", "--scope", "project"]);
    assert_has(&home.read(".cursor/hooks.json"), &["auto-recall"]);
    home.run(&["disconnect", "cursor", "--scope", "project"]);
    assert_eq!(home.read(".cursor/hooks.json"), "");
}

#[test]
fn the_users_own_files_stay_while_another_project_needs_them() {
    let home = Home::new();
    let blog = home.repository("blog");
    home.run(&["connect", "claude-code"]);
    let alone = [".claude/CLAUDE.md", ".claude/settings.json"].map(|file| home.read(file));
    home.run_in(&blog, &["connect", "claude-code"]);
    home.run_in(&blog, &["disconnect", "claude-code", "--scope", "project"]);
    assert_eq!([".claude/CLAUDE.md", ".claude/settings.json"].map(|file| home.read(file)), alone);
    assert_eq!(home.read("blog/.mcp.json"), "");
}

#[test]
fn the_flags_choose_what_is_written() {
    let home = Home::new();
    home.run(&["connect", "gemini", "--rules-only"]);
    let passive = home.read(".gemini/GEMINI.md");
    assert_eq!(home.read(".gemini/settings.json"), "");
    home.run(&["connect", "gemini", "--active", "--workspace", "work"]);
    assert!(home.read(".gemini/GEMINI.md").len() > passive.len());
    assert_has(&home.read(".gemini/settings.json"), &["--workspace", "work"]);

    home.folder(".cursor");
    assert_has(&home.run(&["setup", "--no-model"]), &["Cursor: updated"]);
    assert_has(&home.run(&["hooks", "capabilities"]), &["0.72.0", "ambient-watch"]);
}
