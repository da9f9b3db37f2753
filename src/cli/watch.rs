//! `ambient-watch`.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::Args;
use notify::{RecursiveMode, Watcher};
use serde_json::json;

use super::{App, index_after_write, print};
use crate::config::{self, keys};
use crate::session::observer;
use crate::store::Access;
use crate::sys::git::Checkout;
use crate::sys::tree::{self, Tree};

/// Files that never stop changing must not put the look off for ever.
const MAX_WAIT_IN_PAUSES: u32 = 20;

#[derive(Args)]
pub struct AmbientWatch {
    /// Folders in git repositories [default: ambient.watch_paths, or else this one]
    paths: Vec<PathBuf>,
    /// Seconds without a change after which the work is looked at
    #[arg(long, default_value_t = 25.0, value_name = "SECONDS")]
    idle: f32,
    /// Seconds between looks where the system cannot report changes
    #[arg(long, default_value_t = 5.0, value_name = "SECONDS")]
    interval: f32,
    /// Look once and exit
    #[arg(long)]
    once: bool,
    /// Every known project too
    #[arg(long)]
    all: bool,
    /// Add the folders to ambient.watch_paths
    #[arg(long)]
    save: bool,
    /// Print nothing
    #[arg(short, long)]
    quiet: bool,
}

fn seconds(value: f32, flag: &str) -> Result<Duration> {
    ensure!((0.0..=86_400.0).contains(&value), "{flag} goes from 0 to 86400 seconds");
    Ok(Duration::from_secs_f32(value.max(0.05)))
}

fn open(app: &App, top: &std::path::Path) -> Result<Tree> {
    let checkout =
        Checkout::find(&crate::sys::files::resolve(top), &app.paths.user_home).filter(|_| top.is_dir());
    Tree::open(
        checkout.with_context(|| {
            format!("{} is not in a git repository; the observer needs one", top.display())
        })?,
    )
}

impl AmbientWatch {
    fn tops(&self, app: &App) -> Result<Vec<PathBuf>> {
        let (engine, mut folders) = (app.context(Access::Read)?.engine, self.paths.clone());
        if self.all {
            let known = engine
                .store()?
                .projects()?
                .into_iter()
                .filter_map(|project| engine.folder_of(&project.id).ok()?);
            folders.extend(known.filter(|folder| folder.join(".git").exists()));
        }
        if self.paths.is_empty() {
            folders.extend(
                engine
                    .config
                    .get(keys::WATCH_PATHS)
                    .iter()
                    .map(|path| app.paths.expand(path))
                    .filter(|folder| folder.exists()),
            );
        }
        folders.extend(folders.is_empty().then(|| ".".into()));
        let mut tops =
            folders.iter().map(|folder| Ok(open(app, folder)?.checkout.top)).collect::<Result<Vec<_>>>()?;
        tops.sort();
        tops.dedup();
        Ok(tops)
    }

    fn look(&self, app: &App, tops: &[PathBuf]) -> Result<()> {
        let engine = app.context(Access::Write)?.engine;
        let entries = tops
            .iter()
            .filter_map(|top| open(app, top).and_then(|tree| observer::look(&engine, &tree)).transpose())
            .collect::<Result<Vec<_>>>()?;
        if !entries.is_empty() {
            index_after_write(&engine);
        }
        if self.quiet || (entries.is_empty() && !self.once) {
            return Ok(());
        }
        let texts: Vec<&str> = entries.iter().map(|entry| &*entry.text).collect();
        app.print(&json!({"entries": texts}), |_| {
            if texts.is_empty() { "No new work.".to_owned() } else { texts.join("\n") }
        })
    }

    pub fn run(self, app: &App) -> Result<()> {
        let (idle, interval, tops) =
            (seconds(self.idle, "--idle")?, seconds(self.interval, "--interval")?, self.tops(app)?);
        if self.save {
            config::write_setting(
                &app.paths,
                &app.paths.settings_file(false),
                keys::WATCH_PATHS.0,
                config::Change::Add(json!(tops)),
            )?;
        }
        if self.once {
            return self.look(app, &tops);
        }
        let (sender, changes) = mpsc::channel();
        let _keeps_it_open = sender.clone();
        let is_change = |event: &notify::Event| !event.kind.is_access();
        let mut watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            if event.as_ref().map_or(true, is_change) {
                let _ = sender.send(());
            }
        })
        .ok();
        let mut watched = HashSet::new();
        for top in tops.iter() {
            observer::begin(&app.context(Access::Write)?.engine, &open(app, top)?)?;
        }
        for round in 0u64.. {
            // One by one, so that ignored folders such as node_modules cost nothing.
            let logs = tops.iter().filter_map(|top| {
                open(app, top)
                    .ok()?
                    .log_file()
                    .ancestors()
                    .skip(1)
                    .find(|folder| folder.exists())
                    .map(PathBuf::from)
            });
            let folders = tops
                .iter()
                .flat_map(|top| tree::walk(top))
                .filter(|entry| entry.file_type().is_some_and(|kind| kind.is_dir()))
                .map(|entry| entry.into_path());
            watched.retain(|folder: &PathBuf| folder.exists());
            let mut new = folders.chain(logs).filter(|folder| watched.insert(folder.clone()));
            let is_told = watcher.as_mut().is_some_and(|watcher| {
                new.all(|folder| {
                    watcher.watch(&folder, RecursiveMode::NonRecursive).is_ok() || !folder.exists()
                })
            });
            if !is_told {
                watcher = None;
            }
            if round == 0 && !self.quiet {
                print::warn(&format!(
                    "watching {}",
                    tops.iter().map(|top| top.display().to_string()).collect::<Vec<_>>().join(", ")
                ));
            }
            if let Err(error) = self.look(app, &tops) {
                print::warn(&format!("{error:#}"));
            }
            let is_unfinished = tops.iter().any(|top| open(app, top).is_ok_and(|tree| tree.is_busy()));
            if is_told && !is_unfinished {
                changes.recv()?
            } else {
                std::thread::sleep(interval)
            }
            let start = Instant::now();
            while changes.recv_timeout(idle).is_ok() && start.elapsed() < idle * MAX_WAIT_IN_PAUSES {}
        }
        Ok(())
    }
}
