//! The way from every front end to an operation. The dispatcher settles who calls, opens the store for that
//! caller, times agents' calls, and turns a panic into an error.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, anyhow};
use serde_json::Value;

use super::{Context, Effect, Tool, arguments, granted_project};
use crate::chores::catch_up;
use crate::config::Paths;
use crate::engine::Engine;
use crate::model::{Origin, Provenance, Scope};
use crate::store::{EVERY_PROJECT, FileStamp, Grant};
use crate::sys::timings;

/// Chores wait until the writes have paused for this long, so that they do not slow a run of writes.
const PAUSE: Duration = Duration::from_millis(250);
/// Chores start after this long even if the writes go on.
const MAX_WAIT: Duration = Duration::from_secs(2);

/// Who calls, and from where.
pub struct Caller {
    folder: PathBuf,
    origin: Origin,
    provenance: Provenance,
    view: Option<Scope>,
}

impl Caller {
    pub fn agent(folder: PathBuf, provenance: Provenance) -> Self {
        Self { folder, origin: Origin::Agent, provenance, view: None }
    }

    /// The holder of a team server's token. From here on, the engine's store shows only what the token may
    /// read. A token for a single project does not need to name it.
    pub fn remote(engine: &Engine, grant: Grant, project: Option<&str>) -> Result<Self> {
        let store = engine.store()?;
        store.fence_in(Some(grant.clone()));
        let project = match project {
            Some(name) => granted_project(engine, &grant, name)?,
            None => {
                let mut readable = store.projects()?;
                let has_only_one = readable.len() == 1 && !grant.may_read(Some(EVERY_PROJECT));
                if has_only_one { readable.pop() } else { None }
            }
        };
        let provenance = Provenance {
            source: Some(crate::model::privacy::SERVER.to_owned()),
            author: Some(grant.name),
            ..Provenance::default()
        };
        Ok(Self {
            view: Some(Scope::Project(project.map(|project| project.id))),
            ..Self::agent(PathBuf::from("/"), provenance)
        })
    }

    /// Whoever started this process: the user, or an agent through its shell. `source` names the front end.
    pub fn shell(source: &str) -> Result<Self> {
        Ok(Self {
            folder: std::env::current_dir().context("the current folder is gone; change to another")?,
            origin: crate::hosts::shell::origin(),
            provenance: Provenance { source: Some(source.to_owned()), ..Provenance::default() },
            view: None,
        })
    }

    /// As [`Self::shell`], for a front end in which the user chooses the project to look at.
    pub fn user(source: &str, view: Scope) -> Result<Self> {
        Ok(Self { view: Some(view), ..Self::shell(source)? })
    }

    pub fn into_context(self, engine: Engine) -> Context {
        let Self { folder, origin, provenance, view } = self;
        Context { engine, folder, origin, provenance, view }
    }
}

/// Turns a panic into an error, so that the caller gets an answer and a server lives on.
pub fn catching_panics<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(anyhow!("pmb failed; run `pmb doctor`")))
}

/// An engine that stays open between calls, for as long as the files that it has read stay the same.
struct KeptEngine {
    engine: Engine,
    stamp: String,
}

/// The stamp changes when a settings file does, when a model is put in place, or when the store is created.
fn files_stamp(paths: &Paths) -> String {
    let changed = [paths.settings_file(true), paths.settings_file(false), paths.models.clone()]
        .map(|file| std::fs::metadata(file).ok().map(|meta| (meta.modified().ok(), meta.len())));
    format!("{changed:?} {}", paths.store().exists())
}

/// What a long-running front end keeps between calls: the open store, and a thread for the chores.
pub struct Handles {
    paths: Paths,
    reader: Option<KeptEngine>,
    writer: Option<KeptEngine>,
    chores: Option<mpsc::Sender<FileStamp>>,
}

impl Handles {
    pub fn new(paths: Paths) -> Self {
        Self { paths, reader: None, writer: None, chores: None }
    }

    /// Calls a tool with the arguments that a client sent. `caller` may use the engine to find out who calls.
    pub fn call(
        &mut self,
        tool: &Tool,
        mut arguments: Value,
        caller: impl FnOnce(&Engine) -> Result<Caller>,
    ) -> Result<Value> {
        self.run(tool.effect, caller, |context| {
            let started = Instant::now();
            arguments::unwrap_strings(&mut arguments, &(tool.schema)().into());
            let result = tool.call(context, arguments)?;
            if context.origin == Origin::Agent && !tool.is_console {
                timings::add(&context.engine.paths.workspace, false, tool.name, started.elapsed());
            }
            Ok(result)
        })
    }

    /// A process's connections to one file share their view of its WAL, so all must close before any reopens.
    fn close_replaced_stores(&mut self) {
        for kept in [&mut self.reader, &mut self.writer].into_iter().flatten() {
            kept.engine.close_store_if_replaced();
        }
    }

    /// Runs `work` on the present settings and store. After a failure the next call gets a new engine.
    pub fn run<T>(
        &mut self,
        effect: Effect,
        caller: impl FnOnce(&Engine) -> Result<Caller>,
        work: impl FnOnce(&Context) -> Result<T>,
    ) -> Result<T> {
        self.close_replaced_stores();
        let slot = if effect == Effect::Read { &mut self.reader } else { &mut self.writer };
        let stamp = files_stamp(&self.paths);
        let engine = match slot.take() {
            Some(kept) if kept.stamp == stamp => kept.engine,
            _ => Engine::new(self.paths.clone(), effect.access())?,
        };
        let context = catching_panics(|| caller(&engine))?.into_context(engine);
        let result = catching_panics(|| work(&context))?;
        *slot = Some(KeptEngine { engine: context.engine, stamp });
        if effect != Effect::Read {
            let chores = self.chores.get_or_insert_with(|| start_chores(self.paths.clone()));
            let _ = chores.send(FileStamp::of(&self.paths.store()));
        }
        Ok(result)
    }
}

/// Starts a thread that catches up after writes. Each write is announced on the returned channel, with the
/// stamp that the store's files had after it.
fn start_chores(paths: Paths) -> mpsc::Sender<FileStamp> {
    let (sender, writes) = mpsc::channel();
    std::thread::spawn(move || {
        while let Ok(mut stamp) = writes.recv() {
            let first = Instant::now();
            while first.elapsed() < MAX_WAIT
                && let Ok(next) = writes.recv_timeout(PAUSE)
            {
                stamp = next;
            }
            // This process must not open a replaced store while it still has the former one open.
            if writes.try_iter().last().unwrap_or(stamp) == FileStamp::of(&paths.store()) {
                let _ = catch_up::run_as_child(&paths);
            } else if paths.store().exists() {
                let _ = catch_up::start(&paths);
            }
        }
    });
    sender
}

/// Handles for calls that run side by side.
pub struct Pool {
    paths: Paths,
    idle: Mutex<Vec<Handles>>,
}

impl Pool {
    pub fn new(paths: Paths) -> Self {
        Self { paths, idle: Mutex::default() }
    }

    pub fn call(
        &self,
        tool: &Tool,
        arguments: Value,
        caller: impl FnOnce(&Engine) -> Result<Caller>,
    ) -> Result<Value> {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        idle().iter_mut().for_each(Handles::close_replaced_stores);
        let mut handles = idle().pop().unwrap_or_else(|| Handles::new(self.paths.clone()));
        let result = handles.call(tool, arguments, caller);
        idle().push(handles);
        result
    }
}
