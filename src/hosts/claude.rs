//! Claude Code's settings.

use std::path::PathBuf;

use anyhow::Result;
use jsonc_parser::cst::CstObject;
use serde_json::Value;

use super::{Agent, Edit, Launcher, Status, Wanted, handlers, json};
use crate::config::Paths;
use crate::model::journal::Host;

/// Lets our server's tools run unasked.
const ALLOW_RULE: &str = "mcp__pmb";

pub static AGENT: Agent = Agent {
    title: "Claude Code",
    program: "claude",
    folder: ("CLAUDE_CONFIG_DIR", ".claude"),
    template: include_str!("../../hooks/claude-code.json"),
    hooks_file: "settings.json",
    instructions_file: "CLAUDE.md",
    commands_folder: "commands",
    edits,
    status,
};

fn servers_file(paths: &Paths) -> PathBuf {
    AGENT.moved_folder().unwrap_or_else(|| paths.user_home.clone()).join(".claude.json")
}

fn edits(paths: &Paths, launcher: &Launcher, wanted: Wanted) -> Vec<Result<Edit>> {
    let change_settings = |settings: &CstObject| {
        wanted
            .hooks
            .map(|present| handlers::set(settings, Host::ClaudeCode, launcher, present))
            .transpose()?;
        wanted.mcp.map_or(Ok(()), |present| set_allow_rule(settings, present))
    };
    let mut edits = Vec::new();
    if wanted.hooks.is_some() || wanted.mcp.is_some() {
        edits.push(Edit::plan(AGENT.hooks_file(paths), |text| json::edit(text, change_settings)));
    }
    edits.extend(wanted.mcp.map(|present| {
        Edit::plan(servers_file(paths), |text| json::edit(text, |root| set_server(root, launcher, present)))
    }));
    edits
}

fn set_allow_rule(settings: &CstObject, present: bool) -> Result<()> {
    json::in_object(settings, "permissions", |permissions| {
        json::in_array(permissions, "allow", |rules| {
            let ours =
                rules.elements().into_iter().find(|rule| rule.to_serde_value() == Some(ALLOW_RULE.into()));
            match (ours, present) {
                (None, true) => drop(rules.append(json::input(&ALLOW_RULE.into()))),
                (Some(rule), false) => rule.remove(),
                _ => {}
            }
        })
    })
}

fn set_server(root: &CstObject, launcher: &Launcher, present: bool) -> Result<()> {
    json::in_object(root, "mcpServers", |servers| {
        if !present {
            json::remove_if(servers, "pmb", true);
            return Ok(());
        }
        json::in_object(servers, "pmb", |server| {
            json::set(server, "type", &"stdio".into());
            json::set(server, "command", &launcher.program.as_str().into());
            json::set(server, "args", &launcher.arguments(&["mcp"]).into());
            ["url", "headers"].iter().for_each(|name| json::remove_if(server, name, true));
            Ok(())
        })
    })
}

fn status(paths: &Paths) -> Result<Status> {
    let servers: Value = json::read_file(&servers_file(paths))?;
    Ok(Status {
        hooks: handlers::installed(&json::read_file(&AGENT.hooks_file(paths))?),
        has_mcp: servers["mcpServers"]["pmb"].is_object(),
        has_notify: false,
    })
}
