//! Moves the memories and settings of the Python package pmb-ai over. Its files are only ever read.

mod event;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::Options;
use super::importer::{Flag, Importer, Job, Run};
use super::outcome::{Counts, Outcome};
use super::sample::{Confidence, Sample};
use super::sink::{Ready, Report, Sink};
use crate::config::{self, Change, Paths, keys};
use crate::engine::{Engine, Place};
use crate::model::memory::FollowThrough;
use crate::model::{Memory, Origin};
use crate::record::Checked;
use crate::store::Foreign;
use crate::sys::files;
use crate::text::json;

pub const IMPORTER: Importer = Importer {
    name: "pmb-ai",
    help: Some("The Python package pmb-ai's home, one of its workspaces, or its JSON export"),
    flags: &[Flag::Trust],
    detect,
    discover: |paths| if workspace_folders(&home(paths)).is_empty() { Vec::new() } else { vec![None] },
    run: Run::WithDefault { default_path: home, read: run },
};

fn detect(sample: &Sample) -> Option<Confidence> {
    match sample {
        Sample::File { start, .. } if start.has_json_key("events") && start.has_json_key("workspace") => {
            Some(Confidence::Medium)
        }
        Sample::Folder { path, .. } if !workspace_folders(path).is_empty() => Some(Confidence::Certain),
        _ => None,
    }
}

fn run(job: &Job, path: &Path) -> Result<Outcome> {
    let (report, settings_left) = if path.is_file() {
        (import_export(job.engine, path, &job.here()?, &job.options)?, Vec::new())
    } else {
        // An agent can make a folder that claims to hold the user's words, so only the usual one is believed.
        let trust = job.caller == Origin::User || path == files::resolve(&home(&job.engine.paths));
        import_home(job.engine, path, trust, job.options.dry_run)?
    };
    if let Some(problem) = report.failure() {
        bail!("nothing could be imported ({problem})");
    }
    let mut summary = format!("From pmb-ai: {}", report.summary(job.options.dry_run));
    if !settings_left.is_empty() {
        summary += &format!(" Settings not taken: {}.", settings_left.join(", "));
    }
    Ok(Outcome { counts: Counts::Memories(report), summary })
}

pub struct Workspace {
    folder: PathBuf,
    name: String,
    pub root: Option<PathBuf>,
}

fn read_yaml(file: &Path) -> Value {
    files::read_text(file)
        .ok()
        .flatten()
        .and_then(|text| serde_saphyr::from_str(&text).ok())
        .unwrap_or_default()
}

/// pmb-ai's home is the same folder as pmb's, unless the user has moved only pmb's.
pub fn home(paths: &Paths) -> PathBuf {
    if paths.home.join("workspaces").is_dir() { paths.home.clone() } else { paths.user_home.join(".pmb") }
}

fn workspace_folders(folder: &Path) -> Vec<PathBuf> {
    let below = [folder.join("workspaces"), folder.to_owned()]
        .into_iter()
        .flat_map(std::fs::read_dir)
        .flatten()
        .flatten();
    let mut folders: Vec<_> = below
        .map(|entry| entry.path())
        .chain([folder.to_owned()])
        .filter(|folder| folder.join("events.sqlite").is_file())
        .collect();
    folders.sort();
    folders
}

/// The workspaces of a pmb-ai home, or the one workspace that `folder` is.
pub fn workspaces(folder: &Path, paths: &Paths) -> Vec<Workspace> {
    let workspace = |folder: PathBuf| {
        let meta = read_yaml(&folder.join("meta.yaml"));
        let id = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let name = meta["name"].as_str().filter(|name| !name.contains(['/', '\\'])).map_or(id, str::to_owned);
        Workspace { root: meta["root"].as_str().map(|root| paths.expand(root)), name, folder }
    };
    workspace_folders(folder).into_iter().map(workspace).collect()
}

struct Move<'a> {
    engine: &'a Engine,
    sink: Sink<'a>,
    /// Whether the source is the user's own.
    trust: bool,
    project: Option<String>,
    counts: HashMap<String, FollowThrough>,
}

impl Move<'_> {
    /// A fact about the user is global. Any other memory goes to the project that its metadata names, if
    /// that one is known here, and otherwise to the workspace's project.
    fn project_for(&self, memory: &Memory) -> Result<Option<String>> {
        if memory.keyed.as_ref().is_some_and(|keyed| keyed.subject == "user") {
            return Ok(None);
        }
        if let Some(name) = memory.metadata.get("project").and_then(Value::as_str) {
            let mut namesakes = self.engine.store()?.projects_named_like(name)?;
            namesakes.retain(|project| project.name.eq_ignore_ascii_case(name));
            let is_own = namesakes.iter().any(|project| Some(&project.id) == self.project.as_ref());
            if !is_own && let Some(other) = namesakes.first() {
                return Ok(Some(other.id.clone()));
            }
        }
        Ok(self.project.clone())
    }

    fn ready(&self, event: Value) -> Result<Ready> {
        let mut memory = event::memory(event)?;
        let store = self.engine.store()?;
        // A memory from an earlier run stays as it is, since the user may have changed it here.
        let known = store.memory_by_ref(memory.reference.as_deref().unwrap_or_default())?;
        if let Some(known) = known.filter(|known| !(self.trust && known.unvouched)) {
            return Ok(Ready { has_date: true, ..Ready::new(Checked::new(self.engine, known)?) });
        }
        memory.project = self.project_for(&memory)?;
        memory.unvouched = !self.trust && memory.origin != Origin::Import;
        let follow_through = memory.reference.as_ref().and_then(|old| self.counts.get(old)).copied();
        Ok(Ready {
            memory: Checked::new(self.engine, memory)?,
            has_ulid: true,
            has_date: true,
            follow_through,
        })
    }

    fn add(&mut self, event: Value) -> Result<()> {
        let id = event["ulid"].as_str().unwrap_or("an event").to_owned();
        match self.ready(event) {
            Ok(ready) => self.sink.add(ready),
            Err(error) => self.sink.skip(&id, error),
        }
    }

    fn add_outbox(&mut self, store: &Foreign, workspace: &str) -> Result<()> {
        store.each("write_outbox", |row| {
            if row["status"] == "done" {
                return Ok(());
            }
            let items: Vec<Value> =
                json::parse(row["items_json"].as_str().unwrap_or_default()).unwrap_or_default();
            for (n, item) in items.into_iter().enumerate() {
                let id = format!("outbox-{workspace}-{}-{n}", row["id"]);
                match event::from_outbox(item, &id, &row["created_at"]) {
                    Err(error) => self.sink.skip(&id, error)?,
                    Ok(events) => {
                        for event in events {
                            // pmb-ai may have written a part of the batch before it was cut off.
                            let content = event["content"].as_str().unwrap_or_default();
                            if !store.has_text("events", "content", content) {
                                self.add(event)?;
                            }
                        }
                    }
                }
            }
            Ok(())
        })
    }

    fn add_workspace(&mut self, workspace: &Workspace) -> Result<()> {
        let store = Foreign::open(&workspace.folder.join("events.sqlite"))?;
        self.counts.clear();
        store.each("lesson_surfaces", |row| {
            let counts =
                self.counts.entry(row["lesson_ulid"].as_str().unwrap_or_default().to_owned()).or_default();
            counts.shown += 1;
            counts.followed += u32::from(row["followed"] == 1);
            counts.ignored += u32::from(row["followed"] == 0);
            Ok(())
        })?;
        store.each("events", |event| self.add(event))?;
        let cold = workspace.folder.join("cold.sqlite");
        if cold.exists() {
            Foreign::open(&cold)?.each("events", |event| self.add(event))?;
        }
        self.add_outbox(&store, &workspace.folder.file_name().unwrap_or_default().to_string_lossy())
    }
}

fn project_of(engine: &Engine, workspace: &Workspace) -> Result<Option<String>> {
    match &workspace.root {
        Some(root) if root.is_dir() => Ok(engine.place(root)?.project_id()),
        // The folder is gone, so the project goes by its name until a clone with that name turns up.
        _ => Ok(engine.project_named(&workspace.name, &Place::default())?.map(|project| project.id)),
    }
}

/// Takes each setting that has a meaning here and is not set yet, and returns the names of the others.
fn import_settings(engine: &Engine, file: &Path, dry_run: bool) -> Result<Vec<String>> {
    let settings = read_yaml(file);
    let known = config::Config::load(&engine.paths)?;
    let mut left = Vec::new();
    for (section, values) in settings.as_object().into_iter().flatten() {
        for (name, value) in values.as_object().into_iter().flatten() {
            let name = format!("{section}.{name}");
            // Another model would need ONNX Runtime, and until that is installed recall would be by words alone.
            if section == "embedding" {
                left.push(name);
                continue;
            }
            let text = value.as_str().map_or(value.to_string(), str::to_owned);
            let parsed = keys::find(&name).ok().and_then(|spec| Some((spec, spec.parse(&text).ok()?)));
            match parsed {
                Some((spec, value)) if known.source(spec).is_some() => {
                    if known.value(spec) != value {
                        left.push(name);
                    }
                }
                Some((spec, value)) if !dry_run => config::write_setting(
                    &engine.paths,
                    &engine.paths.settings_file(false),
                    spec,
                    Change::Set(value),
                )?,
                Some(_) => {}
                None => left.push(name),
            }
        }
    }
    Ok(left)
}

/// Returns the report, and the names of the settings that were not taken. Without `trust`, the memories count
/// as imported and no setting is read.
pub fn import_home(
    engine: &Engine,
    home: &Path,
    trust: bool,
    dry_run: bool,
) -> Result<(Report, Vec<String>)> {
    let workspaces = workspaces(home, &engine.paths);
    ensure!(
        !workspaces.is_empty(),
        "{} holds no workspace of pmb-ai; give its home folder, or a JSON export",
        home.display()
    );
    let projects =
        workspaces.iter().map(|workspace| project_of(engine, workspace)).collect::<Result<Vec<_>>>()?;
    let mut moving =
        Move { engine, sink: Sink::new(engine, dry_run)?, trust, project: None, counts: HashMap::new() };
    let mut left = Vec::new();
    for (workspace, project) in workspaces.iter().zip(projects) {
        moving.project = project;
        if let Err(error) = moving.add_workspace(workspace) {
            moving.sink.skip(&workspace.folder.display().to_string(), error)?;
        }
    }
    if trust {
        for folder in workspaces.iter().map(|workspace| workspace.folder.as_path()).chain([home]) {
            left.extend(import_settings(engine, &folder.join("config.yaml"), dry_run)?);
        }
    }
    Ok((moving.sink.finish()?, left))
}

/// Imports a file that pmb-ai's `export --format json` wrote.
pub fn import_export(engine: &Engine, file: &Path, here: &Place, options: &Options) -> Result<Report> {
    let text = files::read_text(file)?.with_context(|| format!("there is no file {}", file.display()))?;
    let mut export: Value = json::parse(&text).unwrap_or_default();
    let Some(Value::Array(events)) = export.get_mut("events").map(Value::take) else {
        bail!("{} is not what pmb-ai's `export --format json` writes", file.display())
    };
    let project = match export["workspace"]["name"].as_str() {
        Some(name) => engine.project_named(name, here)?,
        None => here.project.clone(),
    };
    let mut moving = Move {
        engine,
        sink: Sink::new(engine, options.dry_run)?,
        trust: options.trust,
        project: project.map(|project| project.id),
        counts: HashMap::new(),
    };
    for event in events {
        moving.add(event)?;
    }
    moving.sink.finish()
}
