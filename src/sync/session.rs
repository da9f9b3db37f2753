//! One exchange of batches with one remote.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use super::remote::Remote;
use super::replica::{Record, Replica};
use crate::engine::Engine;
use crate::model::new_ulid;
use crate::store::Store;

const BATCHES: &str = "batches";
/// A batch starts with this line. The first release cannot read it, and so never takes a record for a whole.
const FIRST_LINE: &[u8] = b"{\"format\":2}\n";
const BATCH_RECORDS: u32 = 2000;
const BATCH_BYTES: usize = 8 << 20;
/// A transaction takes in only this many records, because hooks wait for the store's lock only briefly.
const TAKEN_AT_ONCE: usize = 250;
/// Past this many batches, besides those that a snapshot needs, the next device to sync compacts them.
const SPARE_BATCHES: usize = 300;
/// The store notes this of a batch that has a record which this device refused. Of any other it notes nothing.
const HAS_REFUSED: &str = "refused";

#[derive(Default, Serialize)]
pub struct Report {
    pub remote: String,
    pub sent: usize,
    pub received: usize,
    pub conflicts: usize,
    /// The number of batches that a compaction replaced.
    pub compacted: usize,
    /// The number of memories that were sent again, because the remote had lost them.
    pub resent: usize,
    /// Each message names a batch that could not be taken in, and says why.
    #[serde(skip)]
    pub problems: Vec<String>,
}

pub struct Session<'a> {
    store: &'a Store,
    remote: &'a Remote,
    replica: Replica<'a>,
    /// Under this name, the store lists the batches that it has read or written.
    source: String,
    has_old_format: bool,
    report: Report,
}

fn add_line(lines: &mut Vec<u8>, record: &Record) -> Result<()> {
    serde_json::to_writer(&mut *lines, record)?;
    lines.push(b'\n');
    Ok(())
}

impl<'a> Session<'a> {
    pub fn open(engine: &'a Engine, remote: &'a Remote) -> Result<Self> {
        Ok(Self {
            store: engine.store()?,
            remote,
            replica: Replica::new(engine, remote)?,
            source: format!("sync:{}", remote.name),
            has_old_format: remote.has_old_format()?,
            report: Report { remote: remote.name.clone(), ..Report::default() },
        })
    }

    /// Only a name that pmb could have given is a batch. Any other file is neither read nor deleted.
    fn list(&self) -> Result<Vec<String>> {
        let mut names = self.remote.objects.list(BATCHES)?;
        names.retain(|name| {
            let id = &name[BATCHES.len() + 1..];
            ulid::Ulid::from_string(id).is_ok_and(|ulid| ulid.to_string() == id)
        });
        Ok(names)
    }

    /// Returns the name of the new batch.
    fn write_batch(&mut self, lines: &[u8]) -> Result<String> {
        if std::mem::take(&mut self.has_old_format) {
            self.remote.raise_format()?;
        }
        let name = format!("{BATCHES}/{}", new_ulid());
        self.remote.objects.put(&name, &self.remote.key.seal(&name, &[FIRST_LINE, lines].concat())?)?;
        Ok(name)
    }

    fn read_batch(&self, name: &str, sealed: &[u8]) -> Result<Vec<Record>> {
        let plain = self.remote.key.open(name, sealed).context("it is damaged, or still being copied")?;
        let lines = plain.strip_prefix(FIRST_LINE).unwrap_or(&plain);
        let records: Result<_, _> = serde_json::Deserializer::from_slice(lines).into_iter().collect();
        records.context("it is from a newer pmb; upgrade pmb")
    }

    /// Returns the number of records that it sent.
    fn push(&mut self) -> Result<usize> {
        let store = self.store;
        while store.write(|| self.replica.stage())? {}
        let mut sent = 0;
        loop {
            let (mut records, mut lines) = (Vec::new(), Vec::new());
            store.write(|| {
                self.replica.stage_all()?;
                for ulid in store.dirty_ulids(&self.remote.name, BATCH_RECORDS)? {
                    if lines.len() < BATCH_BYTES {
                        let record = self.replica.record(ulid)?;
                        add_line(&mut lines, &record)?;
                        records.push(record);
                    }
                }
                Ok(())
            })?;
            if records.is_empty() {
                return Ok(sent);
            }
            let name = self.write_batch(&lines)?;
            store.write(|| {
                for record in &records {
                    self.replica.mark_sent(record, &name)?;
                }
                store.set_source_part(&self.source, &name, Some(""))
            })?;
            sent += records.len();
        }
    }

    fn take_batch(&mut self, name: &str, sealed: &[u8]) -> Result<()> {
        let store = self.store;
        let mut records = self.read_batch(name, sealed)?.into_iter();
        let mut note = "";
        while records.len() > 0 {
            store.write(|| {
                self.replica.stage_all()?;
                for record in records.by_ref().take(TAKEN_AT_ONCE) {
                    let taken = self.replica.take(record, name)?;
                    self.report.received += usize::from(taken.is_news);
                    if taken.is_refused {
                        note = HAS_REFUSED;
                    }
                }
                Ok(())
            })?;
        }
        store.write(|| store.set_source_part(&self.source, name, Some(note)))
    }

    /// Returns the batches that this device has taken in whole, now or earlier.
    fn pull(&mut self) -> Result<Vec<String>> {
        let store = self.store;
        let listed = self.list()?;
        let mut read_before = store.source_parts(&self.source)?;
        let mut batches = Vec::new();
        self.report.problems.clear();
        for name in listed {
            if read_before.remove(&name).is_some() {
                batches.push(name);
                continue;
            }
            let Some(sealed) = self.remote.objects.get(&name)? else {
                ensure!(!self.list()?.contains(&name), "{name} is listed but cannot be fetched; try again");
                // Another device has compacted the batches since they were listed.
                return self.pull();
            };
            match self.take_batch(&name, &sealed) {
                Ok(()) => batches.push(name),
                Err(error) if crate::store::is_fault(&error) => return Err(error),
                Err(error) => {
                    self.replica.forget_projects();
                    self.report.problems.push(format!("{name}: {error:#}"));
                }
            }
        }
        store.write(|| {
            // The names that are left belong to batches which the remote no longer has. After a compaction,
            // their memories have just been found in newer batches. Any others are lost there.
            for gone in read_before.keys() {
                store.set_source_part(&self.source, gone, None)?;
            }
            if !read_before.is_empty() {
                self.report.resent += store.mark_lost_dirty(&self.remote.name, &self.source)?;
            }
            self.replica.take_back_overruled_merges()
        })?;
        Ok(batches)
    }

    /// The records in these batches that this device refused, without those that later ones have outdated.
    fn refused_records(&self, batches: &[String]) -> Result<Vec<Record>> {
        let notes = self.store.source_parts(&self.source)?;
        let covers = |newer: &Record, older: &Record| newer.version.join(&older.version) == newer.version;
        let mut refused = BTreeMap::<String, Vec<Record>>::new();
        for name in batches.iter().filter(|name| notes.get(*name).is_some_and(|note| note == HAS_REFUSED)) {
            let Some(sealed) = self.remote.objects.get(name)? else { continue };
            // Whoever else holds the records of a batch that is damaged by now sends them again.
            for record in self.read_batch(name, &sealed).unwrap_or_default() {
                let ours = self.replica.known(&record.ulid)?.unwrap_or_default().version;
                let kept = refused.entry(record.ulid.clone()).or_default();
                let is_outdated = ours.is_deleted() || ours.join(&record.version) == ours;
                if !is_outdated && !kept.iter().any(|other| covers(other, &record)) {
                    kept.retain(|other| !covers(&record, other));
                    kept.push(record);
                }
            }
        }
        Ok(refused.into_values().flatten().collect())
    }

    /// What this device refused still holds for the team, so a snapshot passes it on as it came.
    fn pass_on_refused(&mut self, batches: &[String]) -> Result<()> {
        let mut records = self.refused_records(batches)?.into_iter();
        while records.len() > 0 {
            let mut lines = Vec::new();
            while lines.len() < BATCH_BYTES
                && let Some(record) = records.next()
            {
                add_line(&mut lines, &record)?;
            }
            let name = self.write_batch(&lines)?;
            self.store.write(|| self.store.set_source_part(&self.source, &name, Some(HAS_REFUSED)))?;
        }
        Ok(())
    }

    /// Writes a snapshot of everything as new batches, and only then deletes the batches that went into it.
    /// The snapshot is not news, so it does not count as sent.
    fn compact(&mut self, replaced: &[String]) -> Result<()> {
        let store = self.store;
        store.write(|| store.mark_all_dirty(&self.remote.name))?;
        self.push()?;
        self.pass_on_refused(replaced)?;
        for name in replaced {
            self.remote.objects.delete(name)?;
        }
        self.report.compacted = replaced.len();
        Ok(())
    }

    pub fn run(mut self, compacts: bool) -> Result<Report> {
        self.report.sent += self.push()?;
        let batches = self.pull()?;
        let is_due =
            batches.len() > SPARE_BATCHES + 2 * self.store.last_id()? as usize / BATCH_RECORDS as usize;
        if compacts || is_due {
            self.compact(&batches)?;
        } else {
            self.report.sent += self.push()?;
        }
        Ok(Report { conflicts: self.replica.conflicts, ..self.report })
    }
}
