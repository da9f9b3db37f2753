//! Our entries in the `hooks` object, whose handlers stand in groups or, for Cursor, by themselves.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use jsonc_parser::cst::{CstArray, CstObject};
use serde_json::{Map, Value, json};

use super::{agent, command_line, json, lasting};
use crate::config::Paths;
use crate::model::journal::Host;
use crate::sys::{files, process};

crate::model::named_enum! {
    Hook "hook" {
        SessionRestore = "session-restore",
        AutoRecall = "auto-recall",
        Guard = "guard",
        TrackAction = "track-action",
        Stop = "stop",
        Checkpoint = "checkpoint",
        SessionEnd = "session-end",
        SubagentStart = "subagent-start",
    }
}

/// This ends a command line well whatever became of its program, in a POSIX shell and in PowerShell.
pub(super) const NEVER_FAIL: &str = " ; exit 0";

/// How a host starts this binary on this workspace.
pub struct Launcher {
    pub program: String,
    /// This binary, if it is in a cache and `program` is a copy of it that has yet to be made.
    cached: Option<PathBuf>,
    flags: Vec<String>,
    /// The team server that the MCP entry leads to.
    pub remote: Option<String>,
}

impl Launcher {
    pub fn new(paths: &Paths) -> Result<Self> {
        let own = process::own_program().context("cannot find pmb's own path")?;
        let cached = lasting::is_in_cache(&own).then(|| own.clone());
        // A package manager's link keeps its path when an upgrade puts the file elsewhere.
        let program = match cached {
            Some(_) => lasting::place(paths),
            None => process::on_path("pmb").find(|link| files::resolve(link) == own).unwrap_or(own),
        };
        let program = program.to_str().context("pmb's own path is not UTF-8; move the binary")?.to_owned();
        Ok(Self { program, cached, flags: paths.as_flags(), remote: None })
    }

    /// Makes the copy that `program` names, if it needs one, and returns whether it did so now.
    pub fn make_lasting(&mut self) -> Result<bool> {
        let Some(cached) = &self.cached else { return Ok(false) };
        lasting::copy(cached, self.program.as_ref())?;
        self.cached = None;
        Ok(true)
    }

    pub fn arguments(&self, words: &[&str]) -> Vec<String> {
        let remote = self.remote.iter().filter(|_| words == ["mcp"]).flat_map(|url| ["--remote", url]);
        let compact = if words == ["mcp"] { Some("--compact") } else { None };
        words
            .iter()
            .copied()
            .chain(compact)
            .chain(remote)
            .map(str::to_owned)
            .chain(self.flags.clone())
            .collect()
    }

    pub fn command(&self, words: &[&str]) -> Vec<String> {
        [vec![self.program.clone()], self.arguments(words)].concat()
    }

    pub(super) fn hook_command(&self, host: Host, hook: Hook) -> Result<String> {
        let line = command_line::join(
            &self.command(&["hook", hook.name(), "--host", host.name()]),
            agent(host).hook_shell,
        )?;
        let end = if agent(host).denies_on_error { NEVER_FAIL } else { "" };
        Ok(format!("{line}{end}"))
    }
}

/// One of our handlers as it stands in a host's settings.
pub struct Installed {
    pub event: String,
    pub program: PathBuf,
    /// Its group, and its place in the group.
    pub position: (usize, usize),
    pub matcher: Option<String>,
    pub handler: Value,
    /// `None` where the host has no trust step.
    pub is_trusted: Option<bool>,
}

impl Installed {
    pub(super) fn in_script(event: String, program: &str) -> Self {
        Self {
            event,
            program: program.into(),
            position: (0, 0),
            matcher: None,
            handler: Value::Null,
            is_trusted: None,
        }
    }
}

/// The hook that does the work of one of pmb-ai's, or `None` where another has taken that over.
pub const OLDER_HOOKS: [(&str, Option<Hook>); 7] = [
    ("prepare-context", Some(Hook::AutoRecall)),
    ("session-restore", Some(Hook::SessionRestore)),
    ("pretool", Some(Hook::Guard)),
    ("track-action", Some(Hook::TrackAction)),
    ("autowrite", Some(Hook::Stop)),
    ("lesson-followcheck", None),
    ("capture-exploration", None),
];

fn command_pointer(group: &Value) -> &'static str {
    if group.get("hooks").is_some() { "/hooks/0/command" } else { "/command" }
}

/// Each event with its hook and its group.
pub fn template(text: &str) -> Vec<(String, Hook, Value)> {
    let groups: Map<String, Value> = serde_json::from_str(text).unwrap_or_default();
    let entries = groups.into_iter().filter_map(|(event, group)| {
        Some((event, group.pointer(command_pointer(&group))?.as_str()?.parse().ok()?, group))
    });
    entries.collect()
}

pub fn is_pmb(program: &str) -> bool {
    let is_this = || std::env::current_exe().is_ok_and(|this| this == Path::new(program));
    Path::new(program)
        .file_stem()
        .is_some_and(|name| ["pmb", "pmb-ai", "pmb-hook"].iter().any(|ours| name == *ours))
        || is_this()
}

/// The program of a handler that runs one of our hooks or of pmb-ai's, and nothing else.
fn our_program(handler: &Value) -> Option<PathBuf> {
    our_program_in(handler["command"].as_str()?)
}

pub(super) fn our_program_in(line: &str) -> Option<PathBuf> {
    let words = process::words_of(line.trim_start_matches("& ").trim_end_matches(NEVER_FAIL))?;
    let [program, first, rest @ ..] = words.as_slice() else { return None };
    let is_hook =
        first == "hook" || first.parse::<Hook>().is_ok() || OLDER_HOOKS.iter().any(|(name, _)| name == first);
    let is_python = first == "-m" && rest.first().is_some_and(|module| module == "pmb.hookclient");
    let is_alone = !rest.iter().any(|word| word.contains([';', '|']) || word == "&&");
    ((is_python || (is_pmb(program) && is_hook)) && is_alone).then(|| program.into())
}

/// Every handler in the settings, with its event, position and group.
pub fn all(settings: &Value) -> Vec<(&str, (usize, usize), &Value, &Value)> {
    let items = |list| -> std::iter::Enumerate<std::slice::Iter<Value>> {
        Value::as_array(list).map_or(&[][..], Vec::as_slice).iter().enumerate()
    };
    let mut all = Vec::new();
    for (event, groups) in settings["hooks"].as_object().into_iter().flatten() {
        for (g, group) in items(groups) {
            if group.get("command").is_some() {
                all.push((event.as_str(), (g, 0), group, group));
            }
            all.extend(items(&group["hooks"]).map(|(h, handler)| (event.as_str(), (g, h), group, handler)));
        }
    }
    all
}

pub fn installed(settings: &Value) -> Vec<Installed> {
    let ours = all(settings).into_iter().filter_map(|(event, position, group, handler)| {
        Some(Installed {
            program: our_program(handler)?,
            event: event.to_owned(),
            position,
            matcher: group["matcher"].as_str().map(str::to_owned),
            handler: handler.clone(),
            is_trusted: None,
        })
    });
    ours.collect()
}

/// Whether the settings have a handler for this event that is not ours.
pub fn has_others(settings: &Value, event: &str) -> bool {
    all(settings).iter().any(|(own, _, _, handler)| *own == event && our_program(handler).is_none())
}

/// The group that we want under each event, with its whole command line.
pub fn wanted(host: Host, entries: &str, launcher: &Launcher) -> Result<Map<String, Value>> {
    let mut wanted = Map::new();
    for (event, hook, mut group) in template(entries) {
        let command = group.pointer_mut(command_pointer(&group)).context("a template has commands")?;
        *command = launcher.hook_command(host, hook)?.into();
        if cfg!(windows) && agent(host).hook_shell.needs_powershell(&launcher.command(&[])) {
            group["hooks"][0]["shell"] = "powershell".into();
        }
        wanted.insert(event, group);
    }
    Ok(wanted)
}

/// Leaves exactly the `wanted` groups of ours under the `hooks` key of the settings.
pub fn set(settings: &CstObject, version: Option<u32>, wanted: &Map<String, Value>) -> Result<()> {
    let had_ours = !installed(&settings.to_serde_value().unwrap_or_default()).is_empty();
    if let Some(version) = version
        && !wanted.is_empty()
        && settings.get("version").is_none()
    {
        json::set(settings, "version", &version.into());
    }
    json::in_object(settings, "hooks", |hooks| set_events(hooks, wanted))?;
    json::remove_if(settings, "version", version.is_some() && had_ours && settings.properties().len() == 1);
    Ok(())
}

/// As [`set`], for the object whose keys are the events.
pub fn set_events(hooks: &CstObject, wanted: &Map<String, Value>) -> Result<()> {
    let ours = installed(&json!({"hooks": hooks.to_serde_value()}));
    for event in wanted.keys().chain(ours.iter().map(|ours| &ours.event)) {
        json::in_array(hooks, event, |groups| set_group(groups, wanted.get(event)))?;
    }
    Ok(())
}

/// Our group is updated in place or appended, since Codex ties trust to each handler's position.
fn set_group(groups: &CstArray, mut wanted: Option<&Value>) {
    for group in groups.elements().into_iter().filter_map(|group| group.as_object()) {
        let handlers = group
            .array_value("hooks")
            .map_or_else(|| vec![group.clone().into()], |handlers| handlers.elements());
        let total = handlers.len();
        let is_ours = |handler: &jsonc_parser::cst::CstNode| {
            handler.to_serde_value().as_ref().and_then(our_program).is_some()
        };
        let ours: Vec<_> = handlers.into_iter().filter(is_ours).collect();
        if ours.is_empty() || ours.len() < total {
            for handler in ours {
                handler.remove();
            }
            continue;
        }
        match wanted.take() {
            Some(wanted) if group.to_serde_value().as_ref() == Some(wanted) => {}
            Some(wanted) => drop(group.replace_with(json::input(wanted))),
            None => group.remove(),
        }
    }
    if let Some(wanted) = wanted {
        groups.append(json::input(wanted));
    }
}
