//! Edits of the hosts' settings.

use std::fs;

use serde_json::{Value, json};

use crate::support::agent::{context_of, reply_of};
use crate::support::{Home, PMB, assert_has, assert_lacks, feed, succeed};

const SETTINGS: &str = r#"{
    // mine
    "permissions": {
        "deny": ["Bash(rm:*)"]
    },
    "hooks": {
        "SessionStart": [
            { "hooks": [{ "type": "command", "command": "~/bin/pmb-stop-hook.sh" }] },
            { "matcher": "startup", "hooks": [{ "type": "command", "command": "echo pmb hook" }] }
        ]
    },
    "unknown": 1.50,
}
"#;
const CONFIG: &str =
    "# mine\nnotify = [\"other\", \"x\"] # ping\n\n[mcp_servers.docs]\ncommand = \"docs\"\n\n[features]\n";
const FILES: [(&str, &str); 6] = [
    (".claude/settings.json", SETTINGS),
    (".claude.json", "{\n  \"numStartups\": 3\n}"),
    (".claude/CLAUDE.md", "# Mine\r\nBe brief.\r\n"),
    (".codex/config.toml", CONFIG),
    (".codex/hooks.json", "{\n  \"description\": \"mine\"\n}\n"),
    (".codex/AGENTS.md", "\u{feff}No final line break"),
];

fn contents(home: &Home) -> [String; 6] {
    FILES.map(|(name, _)| home.read(name))
}

#[test]
fn setup_keeps_everything_else_is_idempotent_and_can_be_undone() {
    let home = Home::new();
    FILES.iter().for_each(|(name, text)| drop(home.write(name, text)));
    let original = contents(&home);
    let diff = home.run(&["setup", "--trust", "--dry-run"]);
    assert_eq!(contents(&home), original);

    home.run(&["setup", "--trust", "--no-model"]);
    let installed = contents(&home);
    for line in installed.concat().lines().filter(|line| line.contains("hook ") && !line.contains("echo")) {
        assert_has(&diff, &[&format!("+{line}")]);
    }
    assert_has(&installed[0], &["// mine", "pmb-stop-hook.sh", "echo pmb hook", "1.50", "\"mcp__pmb\""]);
    for (new, old) in installed.iter().zip(&original) {
        new.lines()
            .filter(|line| !old.contains(*line))
            .for_each(|line| assert_has(&diff, &[&format!("+{line}")]));
    }
    assert!(installed[0].find("pmb-stop-hook.sh") < installed[0].find("echo pmb hook"));
    assert!(installed[0].find("echo pmb hook") < installed[0].find("session-restore"));
    assert_has(&installed[3], &["\"--then\",\"other\", \"x\"] # ping", "[mcp_servers.pmb]", "trusted_hash"]);
    assert_eq!(installed[2].matches('\n').count(), installed[2].matches("\r\n").count());
    for rules in [2, 5] {
        let block = installed[rules].strip_prefix(original[rules].as_str()).unwrap().trim();
        assert!(block.starts_with("<!-- pmb:start") && block.ends_with("<!-- pmb:end -->"), "{block}");
        assert_eq!(block.matches("<!-- pmb:start").count(), 1);
    }

    assert_lacks(&home.run(&["setup", "--trust", "--no-model"]), &["updated"]);
    assert_eq!(contents(&home), installed);
    home.run(&["hooks", "uninstall", "--all"]);
    assert_eq!(contents(&home), original);
}

#[test]
fn notify_goes_to_the_top_level_of_a_config_that_ends_in_a_table() {
    let (home, mine) = (Home::new(), "# mine\nmodel = \"o\" # why\n\n[features]\n");
    home.write(".codex/config.toml", mine);
    home.run(&["setup", "codex", "--no-model"]);
    let text = home.read(".codex/config.toml");
    let config: toml_edit::DocumentMut = text.parse().unwrap();
    assert_eq!(config["notify"][1].as_str(), Some("codex-notify"));
    assert!(config["features"].get("notify").is_none(), "{text}");
    assert_has(&text, &["# mine", "# why"]);
    home.run(&["hooks", "uninstall", "--all"]);
    assert_eq!(home.read(".codex/config.toml"), mine);
}

#[test]
fn doctor_tells_an_installed_hook_from_one_that_has_run() {
    let home = Home::new();
    home.run(&["hooks", "install", "codex"]);
    let hooks: Value = serde_json::from_str(&home.read(".codex/hooks.json")).unwrap();
    for (event, groups) in hooks["hooks"].as_object().unwrap() {
        assert!(matches!(groups[0]["hooks"][0]["timeout"].as_u64(), Some(1..=60)), "{event}: not in seconds");
    }
    assert_has(&home.run(&["doctor"]), &["hooks: installed but not trusted, never seen running"]);
    home.run(&["hooks", "install", "codex", "--trust"]);
    assert_lacks(&home.run(&["doctor"]), &["last seen running"]);
    home.hook("codex", "stop", &home.session("a").busy_payload());
    assert_has(
        &home.run(&["doctor"]),
        &["Stop: installed, last seen running", "SessionStart: installed, never seen running"],
    );
}

#[test]
fn each_part_of_setup_can_be_skipped() {
    let home = Home::new();
    assert_has(&home.run(&["setup", "--no-model"]), &["Found no agent"]);
    home.run(&["setup", "claude-code", "--no-model", "--no-hooks", "--no-rules"]);
    assert_lacks(&home.read(".claude/settings.json"), &["hooks"]);
    home.run(&["setup", "codex", "--no-model", "--no-mcp"]);
    assert_lacks(&home.read(".codex/config.toml"), &["mcp_servers", "trusted_hash"]);
    assert_eq!(contents(&home).map(|text| !text.is_empty()), [true, true, false, true, true, true]);
    home.run(&["hooks", "uninstall", "--all"]);
    assert!(FILES.iter().all(|(name, _)| !home.root.join(name).exists()));
}

#[test]
fn a_file_that_cannot_be_parsed_is_left_alone() {
    for (name, text) in [
        (".claude/settings.json", "{\"a\": "),
        (".claude/settings.json", "{\"hooks\": []}"),
        (".codex/config.toml", "notify = ["),
    ] {
        let home = Home::new();
        let file = home.write(name, text);
        assert_has(&home.fail(&["setup", "--no-model"]), &[file.to_str().unwrap(), "alone"]);
        assert_eq!(home.read(name), text);
    }
}

#[test]
#[cfg(unix)]
fn an_outdated_entry_is_replaced_in_place_through_a_link() {
    let home = Home::new();
    let group = |command: &str| json!({"hooks": [{"type": "command", "command": command}]});
    let settings = json!({"hooks": {"Stop": [group("/old/pmb hook stop --old"), group("theirs")], "Notification": [group("/old/pmb hook end")]}});
    let target = home.write("dotfiles/settings.json", format!("{settings:#}"));
    std::os::unix::fs::symlink(&target, home.folder(".claude").join("settings.json")).unwrap();
    assert_has(&home.fail(&["doctor"]), &["/old/pmb, which is gone"]);

    home.run(&["hooks", "install", "claude-code"]);
    let hooks = serde_json::from_slice::<Value>(&fs::read(target).unwrap()).unwrap()["hooks"].take();
    assert_lacks(&hooks.to_string(), &["/old/", "Notification"]);
    assert_eq!(hooks["Stop"][1], group("theirs"));
    assert_has(&home.run(&["doctor"]), &["hooks: installed, never seen running"]);
    assert_has(&home.run(&["hooks", "capabilities"]), &["PostToolUseFailure", "notify"]);
}

#[test]
fn the_installed_command_finds_its_store_without_the_environment() {
    let home = Home::new();
    let in_custom_home = |args: &[&str]| {
        succeed(home.command(args).env("PMB_HOME", home.root.join("it's here")).env("PMB_WORKSPACE", "w"))
    };
    home.write("it's here/config.toml", home.read(".pmb/config.toml"));
    in_custom_home(&["learn", "Ask before pushing."]);
    in_custom_home(&["hooks", "install", "claude-code"]);
    let settings: Value = serde_json::from_str(&home.read(".claude/settings.json")).unwrap();
    let command = settings["hooks"]["SessionStart"][0]["hooks"][0]["command"].as_str().unwrap();
    let output = feed(&mut home.shell(command), home.session("a").busy_payload().as_bytes());
    assert_has(&context_of(&reply_of(&output)), &["Ask before pushing."]);
}

#[test]
fn codex_trust_is_written_only_with_consent_and_other_hooks_keep_theirs() {
    let home = Home::new();
    assert_has(&home.run(&["hooks", "install", "codex"]), &["--trust"]);
    assert_has(&home.run(&["hooks", "list"]), &["installed, not trusted"]);
    assert_lacks(&home.read(".codex/config.toml"), &["trusted_hash"]);

    let mut hooks: Value = serde_json::from_str(&home.read(".codex/hooks.json")).unwrap();
    for command in ["trusted by the user", "not trusted"] {
        hooks["hooks"]["Stop"]
            .as_array_mut()
            .unwrap()
            .push(json!({"hooks": [{"type": "command", "command": command}]}));
    }
    let file = home.write(".codex/hooks.json", hooks.to_string());
    let entry = |group: u8| {
        let key = toml_edit::Key::new(format!("{}:stop:{group}:0", file.display()));
        format!("[hooks.state.{key}]\ntrusted_hash = \"sha256:theirs\"\n")
    };
    home.write(".codex/config.toml", home.read(".codex/config.toml") + &entry(1));
    home.run(&["hooks", "install", "codex", "--trust"]);
    assert_eq!(home.read(".codex/config.toml").matches("trusted_hash").count(), 10);
    assert_lacks(&home.run(&["hooks", "list"]), &["not trusted"]);
    home.run(&["hooks", "uninstall", "codex"]);
    assert_eq!(home.read(".codex/config.toml").trim(), entry(0).trim());
}

#[test]
fn uninstall_leaves_every_project_as_it_was_and_keeps_the_data_unless_told() {
    let home = Home::new();
    let (blog, mine) = (home.repository("blog"), home.write(".pmb/other/memory.db", "Not pmb's."));
    home.run(&["learn", "Use pnpm."]);
    home.run(&["connect", "claude-code", "codex"]);
    home.run_in(&blog, &["connect", "cursor"]);
    assert_has(&home.fail(&["uninstall", "--purge"]), &["--yes"]);
    home.run(&["uninstall", "--purge", "--dry-run"]);
    assert_has(&home.read("blog/.cursor/mcp.json"), &["pmb"]);
    assert_has(&home.run(&["uninstall"]), &["Your memories stay"]);
    for file in ["blog/.cursor/mcp.json", "shop/.mcp.json", ".claude/settings.json", ".codex/config.toml"] {
        assert!(!home.read(file).contains("pmb"), "{file}");
    }
    assert_eq!(home.recall("pnpm"), ["Use pnpm."]);
    home.run(&["uninstall", "--purge", "--yes"]);
    assert_eq!(crate::support::files_below(&home.root.join(".pmb")), [mine]);
}

#[test]
#[cfg(unix)]
fn hooks_name_the_link_that_an_upgrade_keeps() {
    let home = Home::new();
    let link = home.folder("bin").join("pmb");
    std::os::unix::fs::symlink(PMB, &link).unwrap();
    succeed(home.command(&["connect", "claude-code"]).env("PATH", link.parent().unwrap()));
    assert_has(&home.read(".claude/settings.json"), &[link.to_str().unwrap()]);
}

#[test]
fn hooks_that_were_set_up_from_a_package_runners_cache_outlive_it() {
    for cache in [".npm/_npx/5f0c/node_modules/pmb-memory-linux-x64/bin", ".cache/uv/archive-v0/x7Q/bin"] {
        let home = Home::new();
        let cached = home.folder(cache).join("pmb").with_extension(std::env::consts::EXE_EXTENSION);
        if cfg!(windows) {
            std::fs::copy(PMB, &cached).unwrap();
        } else {
            // Another thread's child could inherit a handle of a copy that this process wrote, and keep it from running.
            succeed(home.program("cp").arg(PMB).arg(&cached));
        }
        let run = |args: &[&str]| succeed(home.program(cached.to_str().unwrap()).args(args));
        run(&["connect", "claude-code", "--dry-run"]);
        assert!(!home.root.join(".pmb/.bin").exists());
        assert_has(&run(&["connect", "claude-code"]), &["ran from a cache"]);
        std::fs::remove_file(&cached).unwrap();

        home.run(&["learn", "Ask before pushing."]);
        let settings: Value = serde_json::from_str(&home.read(".claude/settings.json")).unwrap();
        let hook = settings["hooks"]["SessionStart"][0]["hooks"][0]["command"].as_str().unwrap();
        let printed = feed(&mut home.shell(hook), b"{}").stdout;
        assert_has(&String::from_utf8_lossy(&printed), &["Ask before pushing."]);
        home.run(&["uninstall", "--purge", "--yes"]);
        assert!(!home.root.join(".pmb").exists());
    }
}
