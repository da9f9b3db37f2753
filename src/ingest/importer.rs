//! What a row of the importers' table says, and the checks that every import passes.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::outcome::Outcome;
use super::sample::{Confidence, Sample};
use super::{IMPORTERS, Options};
use crate::config::Paths;
use crate::engine::{Engine, Place};
use crate::model::{Origin, Refusal};
use crate::sys::files;

/// The path that stands for standard input.
pub const STDIN: &str = "-";

pub struct Importer {
    /// The word after `pmb import`.
    pub name: &'static str,
    /// The line in `pmb import --help`. Without one, only `pmb import PATH` and `all` reach the importer.
    pub help: Option<&'static str>,
    /// The flags that the importer accepts besides `--dry-run`.
    pub flags: &'static [Flag],
    /// Tells how sure the importer is that a path given to `pmb import PATH` is in its format.
    pub detect: fn(&Sample) -> Option<Confidence>,
    /// Lists what `pmb import all` should read on this machine. `None` stands for the default path.
    pub discover: fn(&Paths) -> Vec<Option<PathBuf>>,
    pub run: Run,
}

/// How an importer is run, which also decides whether its command needs a path.
pub enum Run {
    /// The user must give a path. The function gets it absolute, and only if it exists.
    OnPath(fn(&Job, &Path) -> Result<Outcome>),
    /// This is like `OnPath`, but the user may leave the path out.
    WithDefault { default_path: fn(&Paths) -> PathBuf, read: fn(&Job, &Path) -> Result<Outcome> },
    /// The function finds its own files when no path is given, and reports those that are missing.
    Searching(fn(&Job) -> Result<Outcome>),
}

/// A flag that only some importers accept.
#[derive(Clone, Copy, PartialEq)]
pub enum Flag {
    Project,
    Roles,
    Trust,
}

impl Flag {
    fn refusal(self) -> &'static str {
        match self {
            Self::Project => "this source names its own projects; leave --project out",
            Self::Roles => "--roles is for chat exports only; leave it out",
            Self::Trust => "--trust is for JSON lines and pmb-ai's export only; leave it out",
        }
    }
}

/// The front end's view of a running import, for the importers that measure their work in bytes.
pub trait Watcher: Sync {
    fn expect_bytes(&self, title: String, total: u64);
    fn has_read_bytes(&self, count: u64);
    fn has_skipped(&self, problem: &str);
}

/// One run of an importer.
pub struct Job<'a> {
    pub engine: &'a Engine,
    /// Who runs the command.
    pub caller: Origin,
    /// The caller's working folder.
    pub folder: &'a Path,
    /// The path as the caller wrote it.
    pub given_path: Option<&'a Path>,
    pub given_flags: &'a [Flag],
    pub options: Options<'a>,
    pub watcher: &'a dyn Watcher,
}

impl Job<'_> {
    /// The project of the caller's working folder.
    pub fn here(&self) -> Result<Place> {
        self.engine.place(self.folder)
    }

    fn check_trust(&self) -> Result<()> {
        if self.options.trust && self.caller != Origin::User {
            let message = "only the user can give --trust, in their own terminal";
            return Err(Refusal::Forbidden(message.to_owned()).into());
        }
        Ok(())
    }

    fn read_path(&self, path: &Path, read: fn(&Job, &Path) -> Result<Outcome>) -> Result<Outcome> {
        let checked_read = || {
            ensure!(path.exists() || path == Path::new(STDIN), "there is no such file or folder");
            self.check_trust()?;
            read(self, &files::resolve(path))
        };
        checked_read().with_context(|| format!("cannot import {}", path.display()))
    }
}

impl Importer {
    pub fn named(name: &str) -> Result<&'static Self> {
        let found = IMPORTERS.iter().find(|importer| importer.name == name);
        found.with_context(|| format!("there is no importer {name:?}; `pmb import --help` lists them"))
    }

    pub fn needs_path(&self) -> bool {
        matches!(self.run, Run::OnPath(_))
    }

    pub fn check_flags(&self, given: &[Flag]) -> Result<()> {
        for flag in given {
            ensure!(self.flags.contains(flag), flag.refusal());
        }
        Ok(())
    }

    pub fn import(&self, job: &Job) -> Result<Outcome> {
        match (&self.run, job.given_path) {
            (Run::OnPath(read) | Run::WithDefault { read, .. }, Some(path)) => job.read_path(path, *read),
            (Run::OnPath(_), None) => anyhow::bail!("`pmb import {}` needs a path", self.name),
            (Run::WithDefault { default_path, read }, None) => {
                job.read_path(&default_path(&job.engine.paths), *read)
            }
            (Run::Searching(search), _) => {
                job.check_trust()?;
                search(job)
            }
        }
    }
}
