//! Imports lines of JSON, streaming, in short transactions.

use std::collections::{HashMap, HashSet};
use std::io::{BufRead, BufReader, Read};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use serde::Serialize;

use super::line::Line;
use crate::engine::{Engine, Place};
use crate::model::memory::FollowThrough;
use crate::model::{Memory, Origin, Time, new_ulid};
use crate::record::{Checked, Effect};
use crate::store::{Project, erasure_digest};
use crate::sys::files;

const MAX_LINE_BYTES: u64 = 8 << 20;
const BATCH_LINES: usize = 200;
const BATCH_BYTES: usize = 4 << 20;
const MAX_PROBLEMS: usize = 20;

#[derive(Default, Serialize)]
pub struct Report {
    pub added: usize,
    pub updated: usize,
    pub unchanged: usize,
    /// Left out because `forget --hard` removed them before.
    pub erased: usize,
    pub skipped: usize,
    /// Why the first few were skipped.
    pub problems: Vec<String>,
}

pub struct Options<'a> {
    pub here: &'a Place,
    /// The file is the user's own, so its `origin` values hold.
    pub trust: bool,
    pub dry_run: bool,
}

struct Ready {
    memory: Checked,
    has_ulid: bool,
    has_date: bool,
    follow_through: Option<FollowThrough>,
}

struct Import<'a> {
    engine: &'a Engine,
    options: Options<'a>,
    started: Time,
    erased: HashSet<String>,
    projects: HashMap<String, Option<String>>,
    report: Report,
}

pub fn import(
    engine: &Engine,
    file: impl Read,
    options: Options,
    progress: &dyn Fn(usize),
) -> Result<Report> {
    let erased = engine.store()?.erased()?;
    let mut import = Import {
        engine,
        options,
        started: Time::now(),
        erased,
        projects: HashMap::new(),
        report: Report::default(),
    };
    let (mut reader, mut batch, mut batch_bytes) = (BufReader::new(files::decoded(file)), Vec::new(), 0);
    for number in 1.. {
        let mut bytes = Vec::new();
        batch_bytes += (&mut reader).take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes)?;
        let ready = if bytes.len() as u64 == MAX_LINE_BYTES && !bytes.ends_with(b"\n") {
            reader.skip_until(b'\n')?;
            Err(anyhow!("it is over the limit of 8 MB"))
        } else {
            import.prepare(&bytes)
        };
        match ready {
            Ok(ready) => batch.extend(ready),
            Err(error) if crate::store::is_fault(&error) => return Err(error),
            Err(error) => import.skip(number, &error)?,
        }
        if bytes.is_empty() || batch.len() >= BATCH_LINES || batch_bytes >= BATCH_BYTES {
            import.store(std::mem::take(&mut batch))?;
            batch_bytes = 0;
            progress(number);
        }
        if bytes.is_empty() {
            break;
        }
    }
    let report = import.report;
    ensure!(
        report.skipped == 0 || report.added + report.updated + report.unchanged + report.erased > 0,
        "nothing could be imported ({}); each line must be a JSON object such as {{\"text\": \"…\"}}",
        report.problems.first().map_or("", String::as_str)
    );
    Ok(report)
}

impl Import<'_> {
    fn skip(&mut self, number: usize, error: &anyhow::Error) -> Result<()> {
        self.report.skipped += 1;
        if self.report.problems.len() < MAX_PROBLEMS {
            let cause = self.engine.redactor()?.clean_and_shorten(&format!("{error:#}"), 300);
            self.report.problems.push(format!("line {number}: {cause}"));
        }
        Ok(())
    }

    /// `None` for a blank line.
    fn prepare(&mut self, bytes: &[u8]) -> Result<Option<Ready>> {
        let text = str::from_utf8(bytes).ok().context("it is not UTF-8; save the file as UTF-8")?;
        let text = text.trim_matches(|c: char| c.is_whitespace() || "\u{feff}\u{1a},".contains(c));
        // An array with one object a line reads the same.
        if matches!(text, "" | "[" | "]") {
            return Ok(None);
        }
        let value = serde_json::from_str(text)
            .map_err(|error| anyhow!("it is not valid JSON at column {}", error.column()))?;
        let Line { mut memory, project, project_name, has_ulid, has_date, follow_through } =
            Line::read(value)?;
        memory.project = project.map(|project| self.project(project, project_name)).transpose()?.flatten();
        match (self.options.trust, memory.origin) {
            (true, Origin::Import) if !has_ulid => memory.origin = Origin::User,
            (trust, origin) => memory.unvouched = !trust && origin != Origin::Import,
        }
        Ok(Some(Ready { memory: Checked::new(self.engine, memory)?, has_ulid, has_date, follow_through }))
    }

    fn project(&mut self, given: String, name: Option<String>) -> Result<Option<String>> {
        if let Some(known) = self.projects.get(&given) {
            return Ok(known.clone());
        }
        let project = self.engine.project_named(&given, self.options.here)?;
        // A first commit's hash makes a poor name.
        if let (Some(Project { id, .. }), Some(name)) = (&project, name)
            && *id == given
            && !self.options.dry_run
        {
            let (store, name) = (self.engine.store()?, self.engine.redactor()?.clean_and_shorten(&name, 100));
            store.write(|| store.rename_project(id, &name))?;
        }
        Ok(self.projects.entry(given).or_insert(project.map(|project| project.id)).clone())
    }

    /// The memory that an earlier import made of this line.
    fn earlier(&self, ready: &Ready) -> Result<Option<Memory>> {
        let (store, memory) = (self.engine.store()?, ready.memory.memory());
        if let Some(reference) = &memory.reference {
            return store.memory_by_ref(reference);
        } else if ready.has_ulid {
            return Ok(store.memory_by_ulid(&memory.ulid)?.filter(|old| old.reference.is_none()));
        }
        let is_an_event = memory.kind.is_bulk() || memory.keyed.is_some();
        let is_same_event = |old: &Memory| {
            let (a, b) = (&old.provenance, &memory.provenance);
            let is_same_time = if ready.has_date {
                old.created_at == memory.created_at
            } else {
                old.created_at < self.started
            };
            is_same_time && (&a.session, &a.author) == (&b.session, &b.author)
        };
        Ok(store.same_text(memory)?.into_iter().find(|old| !is_an_event || is_same_event(old)))
    }

    fn store(&mut self, batch: Vec<Ready>) -> Result<()> {
        let store = self.engine.store()?;
        if self.options.dry_run {
            return batch.into_iter().try_for_each(|ready| self.store_one(ready));
        }
        store.write(|| batch.into_iter().try_for_each(|ready| self.store_one(ready)))?;
        // SQLite's lock is not fair: without a pause, others could wait for the whole import.
        std::thread::sleep(Duration::from_millis(3));
        Ok(())
    }

    fn store_one(&mut self, mut ready: Ready) -> Result<()> {
        let (store, old) = (self.engine.store()?, self.earlier(&ready)?);
        let memory = ready.memory.memory();
        if old.is_none()
            && (self.erased.contains(&memory.ulid) || self.erased.contains(&erasure_digest(memory)))
        {
            self.report.erased += 1;
            return Ok(());
        }
        // A line without an id only resembles that memory, and so does not rewrite it.
        let is_named = memory.reference.is_some() || ready.has_ulid;
        match &old {
            Some(old) => ready.memory.inherit(old, !ready.has_date),
            None if ready.has_ulid && store.memory_by_ulid(&memory.ulid)?.is_some() => {
                ready.memory.set_ulid(new_ulid())
            }
            None => {}
        }
        let effect =
            if old.is_some() && !is_named { Effect::Unchanged } else { ready.memory.effect_on(old.as_ref()) };
        if effect != Effect::Unchanged && !self.options.dry_run {
            let saved = ready.memory.replace(self.engine, old.as_ref())?;
            ready
                .follow_through
                .map(|counts| store.set_follow_through(&saved.memory.ulid, counts))
                .transpose()?;
        }
        match effect {
            Effect::Created => self.report.added += 1,
            Effect::Updated => self.report.updated += 1,
            Effect::Unchanged => self.report.unchanged += 1,
        }
        Ok(())
    }
}
