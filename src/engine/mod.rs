//! The handles that a request may need, each opened on first use.

mod project;
mod remotes;
mod removed;

use std::cell::{OnceCell, RefCell};
use std::sync::Arc;

use anyhow::Result;
use jiff::tz::TimeZone;

pub use project::{PEER_KEY, Place, name_key};
pub use remotes::common_key;
pub use removed::Traces;

use crate::config::{Config, Paths, keys};
use crate::embed::Encoders;
use crate::index::Indexes;
use crate::store::{self, Access, Pending, Spool, Store};
use crate::sys::{deadline::Deadline, zone};
use crate::text::redact::Redactor;

/// The settings of one workspace, and its store, indexes and models.
pub struct Engine {
    pub paths: Paths,
    pub config: Config,
    /// At this time, recall must stop and return what it has found.
    pub deadline: Deadline,
    access: Access,
    store: OnceCell<Store>,
    redactor: OnceCell<Redactor>,
    encoders: OnceCell<Arc<Encoders>>,
    zone: OnceCell<TimeZone>,
    hooks_place: OnceCell<(std::path::PathBuf, Place)>,
    impatient: OnceCell<Box<Engine>>,
    /// The removed worktrees and clones whose sessions are being imported.
    removed: RefCell<Vec<Place>>,
}

/// Returns the cell's value, and opens it first if the cell is empty. A failure is not remembered.
fn once<T>(cell: &OnceCell<T>, open: impl FnOnce() -> Result<T>) -> Result<&T> {
    if let Some(value) = cell.get() {
        return Ok(value);
    }
    let value = open()?;
    Ok(cell.get_or_init(|| value))
}

impl Engine {
    pub fn new(paths: Paths, access: Access) -> Result<Self> {
        Ok(Self {
            config: Config::load(&paths)?,
            paths,
            deadline: Deadline::NONE,
            access,
            store: OnceCell::new(),
            redactor: OnceCell::new(),
            encoders: OnceCell::new(),
            zone: OnceCell::new(),
            hooks_place: OnceCell::new(),
            impatient: OnceCell::new(),
            removed: RefCell::default(),
        })
    }

    pub fn store(&self) -> Result<&Store> {
        let hook_deadline = || std::time::Duration::from_millis(self.config.get(keys::DEADLINE_MS));
        once(&self.store, || {
            // The first command may already be a bulk one, such as a sync.
            let is_first_write = self.access == Access::Write && !self.paths.store().exists();
            let store = Store::open(&self.paths, self.access, hook_deadline())?;
            if is_first_write {
                store.add_lookups()?;
            }
            Ok(store)
        })
    }

    /// A server calls this between requests. The next use opens whatever is then in the store's place.
    pub fn close_store_if_replaced(&mut self) {
        if self.store.get().is_some_and(Store::may_have_been_replaced) {
            self.store.take();
        }
        if let Some(impatient) = self.impatient.get_mut() {
            impatient.close_store_if_replaced();
        }
    }

    pub fn store_if_open(&self) -> Option<&Store> {
        self.store.get()
    }

    /// A second engine with a short lock timeout, so that a read can log which lessons it showed without
    /// blocking.
    pub fn without_waiting(&self) -> Result<&Self> {
        let engine = once(&self.impatient, || Ok(Box::new(Self::new(self.paths.clone(), Access::Hook)?)))?;
        Ok(engine)
    }

    pub fn redactor(&self) -> Result<&Redactor> {
        once(&self.redactor, || Redactor::new(&self.config.get(keys::REDACT_PATTERNS)))
    }

    pub fn encoders(&self) -> &Arc<Encoders> {
        self.encoders.get_or_init(|| Arc::new(Encoders::new(&self.paths, &self.config)))
    }

    pub fn indexes(&self) -> Result<Indexes<'_>> {
        Indexes::new(&self.paths, self.store()?, self.encoders())
    }

    /// Says why nothing is captured or injected in a folder, or returns `None` if pmb is active there.
    pub fn why_off(&self, folder: &std::path::Path) -> Option<&'static str> {
        let excluded = self.config.excludes(&self.paths, folder);
        self.paths.switched_off().or(excluded.then_some("this folder is in privacy.excluded_folders"))
    }

    /// The time zone that the settings name, or else the system's.
    pub fn zone(&self) -> &TimeZone {
        self.zone.get_or_init(|| {
            let name = self.config.get(keys::TIME_ZONE);
            if name.is_empty() { zone::local() } else { zone::named(&name).unwrap_or_else(zone::local) }
        })
    }

    /// Applies a hook's writes and runs `then` in the same transaction. On any failure the writes go to the
    /// spool, and a store that was merely busy is not reported as an error.
    pub fn write_or_spool(&self, writes: &[Pending], then: impl FnOnce() -> Result<()>) -> Result<()> {
        let write = || {
            let store = self.store()?;
            store.write(|| {
                store.apply(writes)?;
                then()
            })
        };
        let Err(error) = write() else { return Ok(()) };
        let spooled = Spool::new(&self.paths).add(writes);
        if store::is_busy(&error) { spooled } else { Err(error) }
    }
}
