//! The handles that a request may need, each opened on first use.

mod project;

use std::cell::OnceCell;
use std::sync::Arc;

use anyhow::Result;
use jiff::tz::TimeZone;

pub use project::{Place, name_key};

use crate::config::{Config, Paths, keys};
use crate::embed::Encoders;
use crate::index::Indexes;
use crate::store::{self, Access, Pending, Spool, Store};
use crate::sys::{deadline::Deadline, zone};
use crate::text::redact::Redactor;

pub struct Engine {
    pub paths: Paths,
    pub config: Config,
    /// When recall must give what it has.
    pub deadline: Deadline,
    access: Access,
    store: OnceCell<Store>,
    redactor: OnceCell<Redactor>,
    encoders: OnceCell<Arc<Encoders>>,
    zone: OnceCell<TimeZone>,
    impatient: OnceCell<Box<Engine>>,
}

fn once<T>(cell: &OnceCell<T>, open: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => open().map(|value| cell.get_or_init(|| value)),
    }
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
            impatient: OnceCell::new(),
        })
    }

    pub fn store(&self) -> Result<&Store> {
        let hook_deadline = || std::time::Duration::from_millis(self.config.get(keys::DEADLINE_MS));
        once(&self.store, || Store::open(&self.paths, self.access, hook_deadline()))
    }

    pub fn store_if_open(&self) -> Option<&Store> {
        self.store.get()
    }

    /// For the notes that a read takes, which must never keep it waiting for the lock.
    pub fn without_waiting(&self) -> Result<&Self> {
        once(&self.impatient, || Self::new(self.paths.clone(), Access::Hook).map(Box::new))
            .map(|engine| &**engine)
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

    /// Why nothing is captured or injected in a folder, if that is so.
    pub fn why_off(&self, folder: &std::path::Path) -> Option<&'static str> {
        let excluded = self.config.excludes(&self.paths, folder);
        self.paths.switched_off().or(excluded.then_some("this folder is in privacy.excluded_folders"))
    }

    pub fn zone(&self) -> &TimeZone {
        let chosen = || {
            Some(self.config.get(keys::TIME_ZONE))
                .filter(|name| !name.is_empty())
                .and_then(|name| zone::named(&name))
        };
        self.zone.get_or_init(|| chosen().unwrap_or_else(zone::local))
    }

    /// Makes a hook's writes, and `then` in the same transaction. If it cannot, it spools the writes.
    pub fn write_or_spool(&self, writes: &[Pending], then: impl FnOnce() -> Result<()>) -> Result<()> {
        let written =
            self.store().and_then(|store| store.write(|| store.apply(writes).and_then(|()| then())));
        let Err(error) = written else { return Ok(()) };
        let spooled = Spool::new(&self.paths).add(writes);
        if store::is_busy(&error) { spooled } else { Err(error) }
    }
}
