//! What a long-running server keeps between calls: open stores, and a thread for the chores.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use serde_json::Value;

use crate::chores::catch_up;
use crate::config::Paths;
use crate::engine::Engine;
use crate::model::{Origin, Provenance, Scope};
use crate::ops::{Context, Effect, Tool};
use crate::store::{EVERY_PROJECT, Grant};
use crate::sys::timings;

/// Chores wait for this long a pause in the writes, so that they do not slow a run of them.
const PAUSE: Duration = Duration::from_millis(250);

const MAX_WAIT: Duration = Duration::from_secs(2);

/// Changes when a settings file does, or when the store or a model is put in place or replaced.
fn stamp(paths: &Paths) -> String {
    let changed = [paths.settings_file(true), paths.settings_file(false), paths.models.clone()]
        .map(|file| std::fs::metadata(file).ok().map(|meta| (meta.modified().ok(), meta.len())));
    let store = std::fs::metadata(paths.store()).ok();
    #[cfg(unix)]
    let inode = store.as_ref().map(std::os::unix::fs::MetadataExt::ino);
    #[cfg(not(unix))]
    let inode = store.is_some();
    format!("{changed:?} {inode:?} {:?}", store.and_then(|store| store.created().ok()))
}

pub struct Caller {
    pub folder: PathBuf,
    pub origin: Origin,
    pub provenance: Provenance,
    pub view: Option<Scope>,
}

impl Caller {
    pub fn agent(folder: PathBuf, provenance: Provenance) -> Self {
        Self { folder, origin: Origin::Agent, provenance, view: None }
    }

    /// Fences the engine's store in. A token with one project needs to name none.
    pub fn remote(engine: &Engine, grant: Grant, project: Option<&str>) -> Result<Self> {
        let store = engine.store()?;
        store.fence_in(Some(grant.clone()));
        let only = || {
            store
                .projects()
                .map(|mut all| all.pop().filter(|_| all.is_empty() && !grant.may_read(Some(EVERY_PROJECT))))
        };
        let project = project.map_or_else(only, |name| crate::ops::granted_project(engine, &grant, name))?;
        let provenance = Provenance {
            source: Some("server".to_owned()),
            author: Some(grant.name),
            ..Provenance::default()
        };
        Ok(Self {
            view: Some(Scope::Project(project.map(|project| project.id))),
            ..Self::agent(PathBuf::from("/"), provenance)
        })
    }

    pub fn user(source: &str, view: Scope) -> Result<Self> {
        let provenance = Provenance { source: Some(source.to_owned()), ..Provenance::default() };
        Ok(Self {
            folder: std::env::current_dir()?,
            origin: crate::hosts::shell::origin(),
            provenance,
            view: Some(view),
        })
    }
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
        let mut handles = idle().pop().unwrap_or_else(|| Handles::new(self.paths.clone()));
        let result = handles.call(tool, arguments, caller);
        idle().push(handles);
        result
    }
}

pub struct Handles {
    paths: Paths,
    /// For reading and for writing.
    engines: [Option<(String, Engine)>; 2],
    chores: Option<mpsc::Sender<()>>,
}

impl Handles {
    pub fn new(paths: Paths) -> Self {
        Self { paths, engines: [None, None], chores: None }
    }

    /// `caller` says where the call comes from, and whose it is. The engine sees the present settings and store.
    pub fn call(
        &mut self,
        tool: &Tool,
        arguments: Value,
        caller: impl FnOnce(&Engine) -> Result<Caller>,
    ) -> Result<Value> {
        let (slot, stamp) = (&mut self.engines[usize::from(tool.effect != Effect::Read)], stamp(&self.paths));
        let kept = slot.take().filter(|(known, _)| *known == stamp).map(|(_, engine)| engine);
        let engine = kept.map_or_else(|| Engine::new(self.paths.clone(), tool.effect.access()), Ok)?;
        let (Caller { folder, origin, provenance, view }, started) = (caller(&engine)?, Instant::now());
        let context = Context { engine, folder, origin, provenance, view };
        let outcome = catch_unwind(AssertUnwindSafe(|| tool.call(&context, arguments)));
        let result = outcome.unwrap_or_else(|_| Err(anyhow!("pmb failed; run `pmb doctor`")))?;
        (origin == Origin::Agent)
            .then(|| timings::add(&self.paths.workspace, false, tool.name, started.elapsed(), 0));
        *slot = Some((stamp, context.engine));
        (tool.effect != Effect::Read).then(|| self.note_write());
        Ok(result)
    }

    fn note_write(&mut self) {
        let chores = self.chores.get_or_insert_with(|| {
            let ((sender, writes), paths) = (mpsc::channel(), self.paths.clone());
            std::thread::spawn(move || {
                while writes.recv().is_ok() {
                    let first = Instant::now();
                    while first.elapsed() < MAX_WAIT && writes.recv_timeout(PAUSE).is_ok() {}
                    writes.try_iter().for_each(drop);
                    let _ = catch_up::run_as_child(&paths);
                }
            });
            sender
        });
        let _ = chores.send(());
    }
}
