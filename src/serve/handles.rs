//! What a long-running server keeps between calls: open stores, and a thread for the chores.

use std::sync::mpsc;
use std::time::Duration;

use anyhow::Result;

use crate::config::Paths;
use crate::engine::Engine;
use crate::store::Access;
use crate::upkeep::catch_up;

/// Chores wait for this long a pause in the writes, so that they do not slow a run of them.
const PAUSE: Duration = Duration::from_millis(250);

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

    /// Lends an engine that sees the present settings and store.
    pub fn with_engine<T>(
        &mut self,
        access: Access,
        work: impl FnOnce(Engine) -> Result<(Engine, T)>,
    ) -> Result<T> {
        let (slot, stamp) = (&mut self.engines[usize::from(access != Access::Read)], stamp(&self.paths));
        let kept = slot.take().filter(|(known, _)| *known == stamp).map(|(_, engine)| engine);
        let (engine, result) = work(kept.map_or_else(|| Engine::new(self.paths.clone(), access), Ok)?)?;
        *slot = Some((stamp, engine));
        Ok(result)
    }

    pub fn note_write(&mut self) {
        let chores = self.chores.get_or_insert_with(|| {
            let ((sender, writes), paths) = (mpsc::channel(), self.paths.clone());
            std::thread::spawn(move || {
                while writes.recv().is_ok() {
                    while writes.recv_timeout(PAUSE).is_ok() {}
                    let _ = catch_up::run_as_child(&paths);
                }
            });
            sender
        });
        let _ = chores.send(());
    }
}
