//! Sync through a place that only stores objects. Each device adds immutable batches of records, and reads
//! those that it has not read yet. docs/team.md describes the format.

mod cipher;
mod content;
pub mod remote;
mod replica;
#[cfg(test)]
mod tests;
mod version;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::Serialize;

pub use remote::Remote;

use crate::engine::Engine;
use crate::model::{Time, new_ulid};
use crate::sys::{deadline::Deadline, faults::FaultLog, files, lock};
use replica::{MUST_WIPE, Record, Replica};

const BATCHES: &str = "batches";
const BATCH_RECORDS: u32 = 2000;
const BATCH_BYTES: usize = 8 << 20;
/// A transaction takes in only this many records, because hooks wait for the store's lock only briefly.
const TAKEN_AT_ONCE: usize = 250;
/// Past this many batches, besides those that a snapshot needs, the next device to sync compacts them.
const SPARE_BATCHES: usize = 300;

#[derive(Default, Serialize)]
pub struct Report {
    pub remote: String,
    pub sent: usize,
    pub received: usize,
    pub conflicts: usize,
    /// The number of batches that a compaction replaced.
    pub compacted: usize,
}

struct Pulled {
    /// The batches that this device has taken in whole.
    batches: Vec<String>,
    /// Each message names a batch that could not be taken in, and says why.
    problems: Vec<String>,
}

struct Session<'a> {
    engine: &'a Engine,
    remote: &'a Remote,
    replica: Replica<'a>,
    /// Under this name, the store lists the batches that it has read or written.
    source: String,
    report: Report,
}

impl Session<'_> {
    fn push(&mut self) -> Result<()> {
        let store = self.engine.store()?;
        while store.write(|| self.replica.stage())? {}
        loop {
            let (mut records, mut lines) = (Vec::new(), Vec::new());
            store.write(|| {
                self.replica.stage_all()?;
                for ulid in store.dirty_ulids(&self.remote.name, BATCH_RECORDS)? {
                    if lines.len() < BATCH_BYTES {
                        let record = self.replica.record(ulid)?;
                        serde_json::to_writer(&mut lines, &record)?;
                        lines.push(b'\n');
                        records.push(record);
                    }
                }
                Ok(())
            })?;
            if records.is_empty() {
                return Ok(());
            }
            let name = format!("{BATCHES}/{}", new_ulid());
            self.remote.objects.put(&name, &self.remote.key.seal(&name, &lines)?)?;
            store.write(|| {
                for record in &records {
                    self.replica.mark_sent(record)?;
                }
                store.set_source_part(&self.source, &name, Some(""))
            })?;
            self.report.sent += records.len();
        }
    }

    fn take_batch(&mut self, name: &str, sealed: &[u8]) -> Result<()> {
        let store = self.engine.store()?;
        let lines = self.remote.key.open(name, sealed).context("it is damaged, or still being copied")?;
        let records =
            serde_json::Deserializer::from_slice(&lines).into_iter().collect::<Result<Vec<Record>, _>>();
        let mut records = records.context("it is from a newer pmb; upgrade pmb")?.into_iter();
        while records.len() > 0 {
            store.write(|| {
                self.replica.stage_all()?;
                for record in records.by_ref().take(TAKEN_AT_ONCE) {
                    if self.replica.take(record)? {
                        self.report.received += 1;
                    }
                }
                Ok(())
            })?;
        }
        store.write(|| store.set_source_part(&self.source, name, Some("")))
    }

    fn pull(&mut self) -> Result<Pulled> {
        let store = self.engine.store()?;
        let listed = self.remote.objects.list(BATCHES)?;
        let mut read_before = store.source_parts(&self.source)?;
        let mut pulled = Pulled { batches: Vec::new(), problems: Vec::new() };
        for name in listed {
            if read_before.remove(&name).is_some() {
                pulled.batches.push(name);
                continue;
            }
            let Some(sealed) = self.remote.objects.get(&name)? else {
                ensure!(
                    !self.remote.objects.list(BATCHES)?.contains(&name),
                    "{name} is listed but cannot be fetched; try again"
                );
                // Another device has compacted the batches since they were listed.
                return self.pull();
            };
            match self.take_batch(&name, &sealed) {
                Ok(()) => pulled.batches.push(name),
                Err(error) if crate::store::is_fault(&error) => return Err(error),
                Err(error) => {
                    self.replica.forget_projects();
                    pulled.problems.push(format!("{name}: {error:#}"));
                }
            }
        }
        // The names that are left belong to batches which the remote no longer has.
        store.write(|| {
            for gone in read_before.keys() {
                store.set_source_part(&self.source, gone, None)?;
            }
            Ok(())
        })?;
        Ok(pulled)
    }

    /// Writes a snapshot of everything as new batches, and only then deletes the batches that went into it.
    fn compact(&mut self, replaced: &[String]) -> Result<()> {
        let store = self.engine.store()?;
        let sent = self.report.sent;
        store.write(|| store.mark_all_dirty(&self.remote.name))?;
        self.push()?;
        for name in replaced {
            self.remote.objects.delete(name)?;
        }
        // The snapshot is not news, so it does not count as sent.
        self.report.sent = sent;
        self.report.compacted = replaced.len();
        Ok(())
    }

    fn run(mut self, compacts: bool) -> Result<Report> {
        let store = self.engine.store()?;
        self.remote.check()?;
        self.push()?;
        let Pulled { batches, problems } = self.pull()?;
        let is_due = batches.len() > SPARE_BATCHES + 2 * store.last_id()? as usize / BATCH_RECORDS as usize;
        if compacts || is_due {
            self.compact(&batches)?
        } else {
            self.push()?
        }
        if store.meta(MUST_WIPE)? == Some(true) {
            self.engine.indexes()?.purge()?;
            store.wipe_deleted()?;
            store.write(|| store.set_meta(MUST_WIPE, false))?;
        }
        ensure!(
            problems.is_empty(),
            "all is in step except {}. If that lasts, run `pmb sync compact` on the device that wrote it",
            crate::text::shorten(&problems.join("; "), 600)
        );
        store.write(|| {
            store.set_meta(&problem_key(self.remote), "")?;
            store.set_meta(&format!("sync:{}:at", self.remote.name), Time::now())
        })?;
        Ok(Report { conflicts: self.replica.conflicts, ..self.report })
    }
}

fn lock_file(engine: &Engine) -> PathBuf {
    engine.paths.workspace.join("sync.lock")
}

/// This file exists while a background sync has been asked for and has not started.
fn request_file(engine: &Engine) -> PathBuf {
    engine.paths.workspace.join("sync.again")
}

/// Sends and receives, after waiting for any other sync to end. With `compacts` it also purges the remote of
/// old versions and of what was erased.
pub fn run(engine: &Engine, remote: &Remote, compacts: bool) -> Result<Report> {
    let lock = lock::acquire(&lock_file(engine), Deadline::NONE)?;
    // After a failure the user gets the error at once, and any request is left for the next sync.
    let report = exchange(engine, remote, compacts)?;
    drop(lock);
    serve_requests(engine)?;
    Ok(report)
}

/// Syncs with every remote, and never waits for the lock. If another process is syncing, that process goes
/// again when it has finished, however many requests it got meanwhile.
pub fn run_in_background(engine: &Engine) -> Result<()> {
    let request = request_file(engine);
    files::touch(&request).with_context(|| format!("cannot write {}", request.display()))?;
    serve_requests(engine)
}

/// A request is written before the lock is tried, and looked for after the lock is released. In that order,
/// either the process that asked or the one that held the lock is sure to see it.
fn serve_requests(engine: &Engine) -> Result<()> {
    while request_file(engine).exists() {
        let Some(_lock) = lock::try_acquire(&lock_file(engine))? else { break };
        files::remove_if_present(&request_file(engine))?;
        for remote in Remote::all(&engine.paths)? {
            if let Err(error) = exchange(engine, &remote, false) {
                FaultLog::new(&engine.paths.workspace).add("sync", &redacted(engine, &error)?);
            }
        }
    }
    Ok(())
}

/// The caller holds the sync lock.
fn exchange(engine: &Engine, remote: &Remote, compacts: bool) -> Result<Report> {
    let session = Session {
        engine,
        remote,
        replica: Replica::new(engine, remote)?,
        source: format!("sync:{}", remote.name),
        report: Report { remote: remote.name.clone(), ..Report::default() },
    };
    let outcome = session.run(compacts);
    if let Err(error) = &outcome {
        let store = engine.store()?;
        let problem = redacted(engine, error)?;
        // This write may fail too, because the store itself may be what failed.
        let _ = store.write(|| store.set_meta(&problem_key(remote), &problem));
    }
    outcome.with_context(|| format!("sync with {} ({})", remote.name, remote.objects))
}

fn redacted(engine: &Engine, error: &anyhow::Error) -> Result<String> {
    Ok(engine.redactor()?.clean_and_shorten(&format!("{error:#}"), 400))
}

fn problem_key(remote: &Remote) -> String {
    format!("sync:{}:problem", remote.name)
}

/// Tells why the last sync failed, if it did.
pub fn last_problem(engine: &Engine, remote: &Remote) -> Result<Option<String>> {
    Ok(engine.store()?.meta::<String>(&problem_key(remote))?.filter(|problem| !problem.is_empty()))
}

pub fn last_run(engine: &Engine, remote: &Remote) -> Result<Option<Time>> {
    engine.store()?.meta(&format!("sync:{}:at", remote.name))
}

/// Saves the remote, and has every memory staged again, because the choice of what to share may be new.
pub fn adopt(engine: &Engine, remote: &Remote, is_new_place: bool) -> Result<()> {
    let store = engine.store()?;
    let _lock = lock::acquire(&lock_file(engine), Deadline::NONE)?;
    store.write(|| {
        if is_new_place {
            store.forget_remote(&remote.name)
        } else {
            store.set_meta(&Replica::staged_key(remote), 0)
        }
    })?;
    remote.save(&engine.paths)
}
