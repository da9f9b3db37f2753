//! The checks behind `pmb doctor` and `pmb status`.

use std::fmt;

use anyhow::Result;
use serde::Serialize;

use crate::config::{Config, Paths, keys};
use crate::embed::Model;
use crate::engine::Engine;
use crate::hosts;
use crate::model::journal::Host;
use crate::model::time::{DAY, HOUR, MINUTE};
use crate::model::{Scope, Time};
use crate::store::{self, Access, Spool};
use crate::sys::{
    faults::{Fault, FaultKind, FaultLog},
    files, lock,
};
use crate::text::count;

const LOW_SPACE_BYTES: u64 = 50 << 20;
pub const RESTART_ADVICE: &str = "Restart your agent, so that it loads pmb's hooks.";

crate::model::named_enum! {
    Level "level" {
        Ok = "ok",
        Warning = "warning",
        Broken = "broken",
    }
}

#[derive(Serialize)]
pub struct Finding {
    pub check: String,
    pub level: Level,
    pub message: String,
    /// For a finding about one hook, the message without the hook's name.
    #[serde(skip)]
    pub hook_state: Option<String>,
}

impl Finding {
    pub fn new(check: &str, level: Level, message: String) -> Self {
        Self { check: check.to_owned(), level, message, hook_state: None }
    }
}

/// An agent that has pmb's hooks, its MCP server, or both.
#[derive(Serialize)]
pub struct Connection {
    pub name: &'static str,
    pub has_hooks: bool,
    pub has_mcp: bool,
    /// The agent does not run the hooks until the user has agreed to them.
    pub lacks_trust: bool,
    /// When any of its hooks last ran.
    pub last_seen: Option<Time>,
}

impl Connection {
    /// Agents read their hooks when they start.
    pub fn awaits_restart(&self) -> bool {
        self.has_hooks && self.last_seen.is_none()
    }
}

/// An agent whose settings cannot be read is left out here, and reported by [`examine_hooks`].
pub fn connections(paths: &Paths, project: Option<&std::path::Path>) -> Vec<Connection> {
    let mut connections = Vec::new();
    for &host in Host::ALL {
        let Ok(status) = hosts::status(host, paths, project) else { continue };
        if status.hooks.is_empty() && !status.has_mcp {
            continue;
        }
        let events = hosts::agent(host).events();
        connections.push(Connection {
            name: host.name(),
            has_hooks: !status.hooks.is_empty(),
            has_mcp: status.has_mcp,
            lacks_trust: status.hooks.iter().any(|hook| hook.is_trusted == Some(false)),
            last_seen: events.iter().filter_map(|(_, hook)| last_run(paths, host, hook.name())).max(),
        });
    }
    connections
}

/// A hook that is installed, and that its host has never run.
#[derive(Serialize)]
pub struct IdleHook {
    pub host: Host,
    pub event: String,
    pub hook: &'static str,
    /// Its event is one that most sessions never have.
    pub is_rare: bool,
}

pub fn idle_hooks(paths: &Paths, project: Option<&std::path::Path>) -> Vec<IdleHook> {
    let mut idle = Vec::new();
    for &host in Host::ALL.iter().filter(|host| hosts::agent(**host).is_present(paths)) {
        let Ok(status) = hosts::status(host, paths, project) else { continue };
        for (event, hook) in hosts::agent(host).events() {
            if status.hooks.iter().any(|installed| installed.event == event)
                && last_run(paths, host, hook.name()).is_none()
            {
                let is_rare = LATER_EVENTS.contains(&event.as_str()) || hook == hosts::Hook::Checkpoint;
                idle.push(IdleHook { host, event, hook: hook.name(), is_rare });
            }
        }
    }
    idle
}

pub fn recent_faults(paths: &Paths) -> Vec<Fault> {
    FaultLog::new(&paths.workspace).since(Time::now().minus(7 * DAY))
}

/// This week's faults of one kind.
#[derive(Serialize)]
pub struct Trouble {
    pub kind: FaultKind,
    pub count: usize,
    pub level: Level,
    pub message: String,
}

pub fn troubles(paths: &Paths) -> Vec<Trouble> {
    let faults = recent_faults(paths);
    let mut troubles = Vec::new();
    for &kind in FaultKind::ALL {
        let of_kind: Vec<&Fault> = faults.iter().filter(|fault| fault.kind == kind).collect();
        let Some(last) = of_kind.last() else { continue };
        let number = count(of_kind.len(), "hook fault", "hook faults");
        troubles.push(Trouble {
            kind,
            count: of_kind.len(),
            level: if last.is_pressing() { Level::Broken } else { Level::Warning },
            message: format!(
                "{number} this week; the last, {} in {}: {}",
                ago(last.at),
                last.place,
                last.message
            ),
        });
    }
    troubles
}

#[derive(Default)]
struct Findings(Vec<Finding>);

impl Findings {
    fn add(&mut self, check: &str, level: Level, message: String) {
        self.0.push(Finding::new(check, level, message));
    }
}

pub fn ago(time: Time) -> String {
    match (Time::now().0 - time.0).max(0) {
        ..MINUTE => "just now".to_owned(),
        age @ ..HOUR => format!("{} min ago", age / MINUTE),
        age @ ..DAY => format!("{} h ago", age / HOUR),
        age => format!("{} ago", count((age / DAY) as usize, "day", "days")),
    }
}

/// Tells new and upgraded users that conversations are kept, and how to end that.
pub fn what_is_kept(config: &Config) -> String {
    format!(
        "what is asked, answered and run in your sessions is kept for `pmb recall`: redacted, on this machine, \
         for {}. `pmb config set conversations.enabled false` switches that off.",
        count(config.get(keys::CONVERSATION_DAYS) as usize, "day", "days")
    )
}

/// How much of the conversations is kept.
#[derive(Serialize)]
pub struct Conversations {
    pub enabled: bool,
    pub keep_days: i64,
    pub turns: u32,
    /// Vectors are made for all projects together, so this counts the turns of all.
    pub turns_without_vectors: u32,
}

impl Conversations {
    pub fn of(engine: &Engine, scope: &Scope) -> Result<Self> {
        let turns = engine.store()?.count_turns(scope)?;
        Ok(Self {
            enabled: engine.config.get(keys::CONVERSATIONS),
            keep_days: engine.config.get(keys::CONVERSATION_DAYS),
            turns,
            turns_without_vectors: if turns == 0 { 0 } else { engine.indexes()?.turns_without_vectors()? },
        })
    }
}

impl fmt::Display for Conversations {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let turns = count(self.turns as usize, "turn", "turns");
        if !self.enabled {
            write!(out, "off, because conversations.enabled is false")?;
            if self.turns > 0 {
                write!(
                    out,
                    "; `pmb forget --hard --source conversation --all` erases the {turns} still kept"
                )?;
            }
            return Ok(());
        }
        write!(out, "{turns}, kept for {}", count(self.keep_days as usize, "day", "days"))?;
        if self.turns_without_vectors > 0 {
            let waiting = count(self.turns_without_vectors as usize, "turn lacks", "turns lack");
            write!(out, "; in this workspace {waiting} vectors, which `pmb warmup` makes")?;
        }
        Ok(())
    }
}

pub fn examine(paths: &Paths, project: Option<&std::path::Path>) -> Vec<Finding> {
    let mut findings = Findings::default();
    if let Some(reason) = paths.switched_off() {
        findings.add("capture", Level::Warning, format!("off, because {reason}"));
    }
    check_folders(paths, &mut findings);
    let set_aside = Spool::new(paths).sift();
    if let Some(first) = set_aside.first() {
        let files = count(set_aside.len(), "unreadable file", "unreadable files");
        let advice = "rename one to .json to have it tried again, or delete it";
        findings.add(
            "spool",
            Level::Warning,
            format!("{files} set aside, such as {}; {advice}", first.display()),
        );
    }
    match Engine::new(paths.clone(), Access::Read) {
        Ok(engine) => {
            for key in &engine.config.unknown {
                findings.add("settings", Level::Warning, key.clone());
            }
            check_models(&engine, &mut findings);
            if let Err(error) = crate::record::policy::check_file(&engine) {
                findings.add("governance", Level::Broken, format!("{error:#}"));
            }
            if let Err(error) = check_store(&engine, &mut findings) {
                let level = if store::is_busy(&error) { Level::Warning } else { Level::Broken };
                let last =
                    store::last_write(paths).map(|time| format!("; the last good write was at {time:.0}"));
                findings.add("store", level, format!("{error:#}{}", last.unwrap_or_default()));
            }
            // This fails only with the store, which has its own finding.
            findings.0.extend(examine_services(&engine).unwrap_or_default());
        }
        Err(error) => {
            findings.add("settings", Level::Broken, format!("{error:#}; hooks do nothing until then"))
        }
    }
    findings.0.into_iter().chain(examine_hooks(paths, project)).collect()
}

/// Tells which of the user's services failed when they were last used. It asks none of them.
pub fn examine_services(engine: &Engine) -> Result<Vec<Finding>> {
    let outages = crate::outages::all(engine)?.into_iter();
    Ok(outages.map(|outage| Finding::new(outage.service, Level::Warning, outage.message)).collect())
}

/// Runs only the checks of the agents and their hooks, which are quick whatever the store's size.
pub fn examine_hooks(paths: &Paths, project: Option<&std::path::Path>) -> Vec<Finding> {
    let mut findings = Findings::default();
    for &host in Host::ALL {
        if let Err(error) = check_host(paths, project, host, &mut findings) {
            findings.add(host.name(), Level::Broken, format!("{error:#}"));
        }
    }
    for Trouble { kind, level, message, .. } in troubles(paths) {
        let advice = if level == Level::Broken { "; `pmb doctor --clear-faults` clears this" } else { "" };
        findings.add("faults", level, format!("{kind}: {message}{advice}"));
    }
    findings.0
}

/// Everywhere else, a folder that cannot be listed passes for an empty one. Its waiting writes, remotes or
/// snapshots would then be ignored without a word.
fn check_folders(paths: &Paths, findings: &mut Findings) {
    for folder in [paths.spool(), paths.remotes(), paths.snapshots()] {
        if folder.exists()
            && let Err(error) = std::fs::read_dir(&folder)
        {
            let advice = "make it a folder that you can read, or move it aside";
            findings.add(
                "store",
                Level::Broken,
                format!("cannot read {}: {error}; {advice}", folder.display()),
            );
        }
    }
}

fn check_store(engine: &Engine, findings: &mut Findings) -> Result<()> {
    let paths = &engine.paths;
    let store = engine.store()?;
    if let Some(loss) = crate::backup::find_loss(engine)? {
        findings.add("store", Level::Broken, loss.to_string());
        return Ok(());
    }
    if !paths.store().exists() {
        let folder = paths.workspace.ancestors().find(|folder| folder.exists()).unwrap_or(&paths.workspace);
        let failed = |error| {
            anyhow::anyhow!(
                "cannot create a store in {}: {error}; set PMB_HOME to a writable folder",
                folder.display()
            )
        };
        tempfile::tempfile_in(folder).map_err(failed)?;
        findings.add(
            "store",
            Level::Ok,
            format!("none yet; the first write creates {}", paths.store().display()),
        );
        return Ok(());
    }
    store.check_integrity()?;
    store.check_writable()?;
    let memories = store.counts_by_kind()?.iter().map(|(_, number)| *number as usize).sum();
    findings.add(
        "store",
        Level::Ok,
        format!("{}, {}", paths.store().display(), count(memories, "memory", "memories")),
    );
    findings.add("conversations", Level::Ok, Conversations::of(engine, &Scope::All)?.to_string());
    if lock::free_space(&paths.workspace).is_some_and(|free| free < LOW_SPACE_BYTES) {
        findings.add("disk", Level::Broken, "less than 50 MB is free; make room".to_owned());
    }
    let waiting = Spool::new(paths).files().len();
    if waiting > 0 {
        findings.add(
            "spool",
            Level::Warning,
            format!(
                "{} for the next writer, such as `pmb warmup`",
                count(waiting, "write waits", "writes wait")
            ),
        );
    }
    match engine.indexes()?.backlog()? {
        (0, 0) => findings.add("indexes", Level::Ok, "up to date".to_owned()),
        (words, vectors) => {
            findings.add(
                "indexes",
                Level::Warning,
                format!(
                    "{} behind; `pmb warmup` catches up",
                    count(words.max(vectors) as usize, "change", "changes")
                ),
            );
        }
    }
    Ok(())
}

fn check_models(engine: &Engine, findings: &mut Findings) {
    let encoders = engine.encoders();
    if let Err(error) = encoders.check_settings() {
        findings.add("model", Level::Broken, error.to_string());
    }
    let mut models = vec![encoders.chosen()];
    if engine.config.get(keys::RERANK) && engine.config.get(keys::RERANK_BACKEND) == "local" {
        models.push(Model::Reranker);
    }
    for model in models {
        let loss = match model {
            Model::Granite if encoders.get(Model::Former).is_some() => {
                "the former model stands in, less exactly"
            }
            Model::Reranker => "`recall` fails while recall.rerank is on",
            _ => "recall is by words alone, with no paraphrases or other languages",
        };
        let name = encoders.name(model);
        match encoders.open(model).and_then(|encoder| encoder.embed("a test")) {
            Ok(_) => findings.add("model", Level::Ok, name.to_owned()),
            Err(error) if encoders.service().is_some() && model == Model::Custom => {
                // A provider that has never answered is among the services' findings.
                if encoders.in_use().is_some() {
                    findings.add("model", Level::Broken, format!("{error:#}"));
                }
            }
            Err(error) if encoders.file(model).exists() => {
                findings.add("model", Level::Broken, format!("{error:#}; run `pmb warmup`"))
            }
            Err(_) => findings.add(
                "model",
                Level::Warning,
                format!("{name} is missing, so {loss}; run `pmb warmup`"),
            ),
        }
    }
}

fn last_run(paths: &Paths, host: Host, hook: &str) -> Option<Time> {
    files::modified(&paths.last_seen(host.name(), hook))
}

/// Says when a hook last ran, since being installed does not prove that it runs.
pub fn last_seen(paths: &Paths, host: Host, hook: &str) -> String {
    last_run(paths, host, hook)
        .map_or("never seen running".to_owned(), |time| format!("last seen running {}", ago(time)))
}

/// The hooks that the first release installed lack these events. They work without, and the events are rare.
const LATER_EVENTS: [&str; 7] = [
    "session-end",
    "StopFailure",
    "Interrupt",
    "SubagentStart",
    "subagentStart",
    "preCompact",
    "afterAgentResponse",
];

fn check_host(
    paths: &Paths,
    project: Option<&std::path::Path>,
    host: Host,
    findings: &mut Findings,
) -> Result<()> {
    let agent = hosts::agent(host);
    if !agent.is_present(paths) {
        return Ok(());
    }
    let status = hosts::status(host, paths, project)?;
    let name = host.name();
    if status
        .hooks
        .iter()
        .any(|hook| hook.handler["command"].as_str().is_some_and(|command| !command.contains(" hook ")))
    {
        findings.add(name, Level::Warning, "it still has pmb-ai's hooks; run `pmb setup`".to_owned());
        return Ok(());
    } else if status.hooks.is_empty() && !agent.events().is_empty() {
        findings.add(name, Level::Warning, "hooks are not installed; run `pmb setup`".to_owned());
        return Ok(());
    }
    for (event, hook) in agent.events() {
        let seen = last_seen(paths, host, hook.name());
        let is_optional = LATER_EVENTS.contains(&event.as_str());
        let (level, state) = match status.hooks.iter().find(|installed| installed.event == event) {
            None if is_optional => (Level::Warning, format!("not installed; run `pmb hooks install {host}`")),
            None => (Level::Broken, format!("not installed; run `pmb hooks install {host}`")),
            Some(ours) if ours.program.is_absolute() && !ours.program.exists() => (
                Level::Broken,
                format!("runs {}, which is gone; run `pmb hooks install {host}`", ours.program.display()),
            ),
            Some(ours) if ours.is_trusted == Some(false) => (
                Level::Warning,
                format!("installed but not trusted, {seen}; run `pmb hooks install {host} --trust`"),
            ),
            Some(_) if last_run(paths, host, hook.name()).is_none() && !is_optional => {
                (Level::Warning, format!("installed, {seen}"))
            }
            Some(_) => (Level::Ok, format!("installed, {seen}")),
        };
        let finding = Finding::new(name, level, format!("{event}: {state}"));
        findings.0.push(Finding { hook_state: Some(state), ..finding });
    }
    if status.has_notify {
        findings.add(name, Level::Ok, format!("notify: installed, {}", last_seen(paths, host, "notify")));
    }
    if let Some(gap) = agent.gap_in_servers(paths, project).filter(|_| status.has_mcp) {
        findings.add(name, Level::Warning, format!("MCP server: {gap}; run `pmb connect {host}`"));
    } else if status.has_mcp {
        findings.add(name, Level::Ok, "MCP server: installed".to_owned());
    } else {
        findings.add(name, Level::Warning, "MCP server: not installed; run `pmb setup`".to_owned());
    }
    Ok(())
}
