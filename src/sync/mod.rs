//! Sync through a place that only stores objects. Each device adds immutable batches of records, and reads
//! those that it has not read yet. docs/team.md describes the format.

mod cipher;
mod content;
pub mod remote;
mod replica;
mod version;

use anyhow::{Context, Result, ensure};
use serde::Serialize;

pub use remote::Remote;

use crate::engine::Engine;
use crate::model::{Time, new_ulid};
use crate::sys::{deadline::Deadline, lock};
use replica::{MUST_WIPE, Record, Replica};

const BATCHES: &str = "batches";
const BATCH_RECORDS: u32 = 2000;
const BATCH_BYTES: usize = 8 << 20;
/// Hooks wait for the store's lock only briefly.
const TAKEN_AT_ONCE: usize = 250;
/// Past this many batches, besides those that a snapshot needs, the next device to sync compacts them.
const SPARE_BATCHES: usize = 300;

#[derive(Default, Serialize)]
pub struct Report {
    pub remote: String,
    pub sent: usize,
    pub received: usize,
    pub conflicts: usize,
    /// The batches that a compaction replaced.
    pub compacted: usize,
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
                records.iter().try_for_each(|record| self.replica.mark_sent(record))?;
                store.set_source_part(&self.source, &name, Some(""))
            })?;
            self.report.sent += records.len();
        }
    }

    fn take_batch(&mut self, name: &str, sealed: &[u8]) -> Result<()> {
        let (store, lines) = (
            self.engine.store()?,
            self.remote.key.open(name, sealed).context("it is damaged, or still being copied")?,
        );
        let records =
            serde_json::Deserializer::from_slice(&lines).into_iter().collect::<Result<Vec<Record>, _>>();
        let mut records = records.context("it is from a newer pmb; upgrade pmb")?.into_iter();
        while records.len() > 0 {
            store.write(|| {
                self.replica.stage_all()?;
                records.by_ref().take(TAKEN_AT_ONCE).try_for_each(|record| {
                    self.replica.take(record).map(|is_new| self.report.received += usize::from(is_new))
                })
            })?;
        }
        store.write(|| store.set_source_part(&self.source, name, Some("")))
    }

    /// Returns the batches that this device has all of, and the others with what is wrong with them.
    fn pull(&mut self) -> Result<(Vec<String>, Vec<String>)> {
        let (store, mut listed) = (self.engine.store()?, self.remote.objects.list(BATCHES)?);
        let (mut read, mut problems) = (store.source_parts(&self.source)?, Vec::new());
        for name in listed.clone().iter().filter(|name| read.remove(*name).is_none()) {
            // Another device has compacted them since they were listed.
            let Some(sealed) = self.remote.objects.get(name)? else {
                ensure!(
                    !self.remote.objects.list(BATCHES)?.contains(name),
                    "{name} is listed but cannot be fetched; try again"
                );
                return self.pull();
            };
            match self.take_batch(name, &sealed) {
                Err(error) if crate::store::is_fault(&error) => return Err(error),
                Err(error) => {
                    self.replica.forget_projects();
                    listed.retain(|other| other != name);
                    problems.push(format!("{name}: {error:#}"));
                }
                Ok(()) => {}
            }
        }
        store.write(|| read.keys().try_for_each(|gone| store.set_source_part(&self.source, gone, None)))?;
        Ok((listed, problems))
    }

    /// Writes a snapshot of everything as new batches, and only then deletes the batches that went into it.
    fn compact(&mut self, replaced: &[String]) -> Result<()> {
        let (store, sent) = (self.engine.store()?, self.report.sent);
        store.write(|| store.mark_all_dirty(&self.remote.name))?;
        self.push()?;
        replaced.iter().try_for_each(|name| self.remote.objects.delete(name))?;
        (self.report.sent, self.report.compacted) = (sent, replaced.len());
        Ok(())
    }

    fn run(mut self, compacts: bool) -> Result<Report> {
        let store = self.engine.store()?;
        self.remote.check()?;
        self.push()?;
        let (batches, problems) = self.pull()?;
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

/// Both directions. `compacts` also purges the remote of old versions and of what was erased.
pub fn run(engine: &Engine, remote: &Remote, compacts: bool) -> Result<Report> {
    let _lock = lock::acquire(&engine.paths.workspace.join("sync.lock"), Deadline::NONE)?;
    let (source, report) =
        (format!("sync:{}", remote.name), Report { remote: remote.name.clone(), ..Report::default() });
    let session = Session { engine, remote, replica: Replica::new(engine, remote)?, source, report };
    let outcome = session.run(compacts);
    if let Err(error) = &outcome {
        let (store, problem) =
            (engine.store()?, engine.redactor()?.clean_and_shorten(&format!("{error:#}"), 400));
        // The store itself may be what failed.
        let _ = store.write(|| store.set_meta(&problem_key(remote), &problem));
    }
    outcome.with_context(|| format!("sync with {} ({})", remote.name, remote.objects))
}

fn problem_key(remote: &Remote) -> String {
    format!("sync:{}:problem", remote.name)
}

/// Why the last sync failed, if it did.
pub fn last_problem(engine: &Engine, remote: &Remote) -> Result<Option<String>> {
    Ok(engine.store()?.meta::<String>(&problem_key(remote))?.filter(|problem| !problem.is_empty()))
}

pub fn last_run(engine: &Engine, remote: &Remote) -> Result<Option<Time>> {
    engine.store()?.meta(&format!("sync:{}:at", remote.name))
}

/// Keeps the remote, and has every memory looked at again, since the choice of what to share may be new.
pub fn adopt(engine: &Engine, remote: &Remote, is_new_place: bool) -> Result<()> {
    let (store, _lock) =
        (engine.store()?, lock::acquire(&engine.paths.workspace.join("sync.lock"), Deadline::NONE)?);
    store.write(|| {
        if is_new_place {
            store.forget_remote(&remote.name)
        } else {
            store.set_meta(&Replica::staged_key(remote), 0)
        }
    })?;
    remote.save(&engine.paths)
}
