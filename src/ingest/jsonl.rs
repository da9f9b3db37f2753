//! Imports lines of JSON, streaming.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read};

use anyhow::{Context, Result, anyhow, bail};

use super::line::Line;
use super::sink::{Ready, Report, Sink};
use crate::engine::{Engine, Place};
use crate::model::Origin;
use crate::record::Checked;
use crate::store::Project;
use crate::sys::files;

const MAX_LINE_BYTES: u64 = 8 << 20;

pub struct Options<'a> {
    pub here: &'a Place,
    /// The file is the user's own, so its `origin` values hold.
    pub trust: bool,
    pub dry_run: bool,
    /// For lines that name none.
    pub project: Option<String>,
}

struct Import<'a> {
    engine: &'a Engine,
    options: Options<'a>,
    projects: HashMap<String, Option<String>>,
}

pub fn import(
    engine: &Engine,
    file: impl Read,
    options: Options,
    progress: &dyn Fn(usize),
) -> Result<Report> {
    let (mut sink, mut reader) = (Sink::new(engine, options.dry_run)?, BufReader::new(files::decoded(file)));
    let mut import = Import { engine, options, projects: HashMap::new() };
    for number in 1.. {
        let mut bytes = Vec::new();
        let ready = match (&mut reader).take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes)? as u64 {
            0 => break,
            MAX_LINE_BYTES if !bytes.ends_with(b"\n") => {
                reader.skip_until(b'\n')?;
                Err(anyhow!("it is over the limit of 8 MB"))
            }
            _ => import.prepare(&bytes),
        };
        match ready {
            Ok(ready) => ready.map_or(Ok(()), |ready| sink.add(ready))?,
            Err(error) => sink.skip(&format!("line {number}"), error)?,
        }
        progress(number);
    }
    let report = sink.finish()?;
    if let Some(problem) = report.failure() {
        bail!(
            "nothing could be imported ({problem}); each line must be a JSON object such as {{\"text\": \"…\"}}"
        );
    }
    Ok(report)
}

impl Import<'_> {
    /// `None` for a blank line.
    fn prepare(&mut self, bytes: &[u8]) -> Result<Option<Ready>> {
        let text = str::from_utf8(bytes).ok().context("it is not UTF-8; save the file as UTF-8")?;
        let text = text.trim_matches(|c: char| c.is_whitespace() || "\u{feff}\u{1a},".contains(c));
        // An array with one object a line reads the same, also inside `export --format json`'s object.
        if matches!(text, "" | "[" | "]" | "]}") || text.ends_with("\"memories\":[") {
            return Ok(None);
        }
        let value = serde_json::from_str(text)
            .map_err(|error| anyhow!("it is not valid JSON at column {}", error.column()))?;
        let Line { mut memory, project, project_name, has_ulid, has_date, follow_through } =
            Line::read(value)?;
        memory.project = project
            .map(|project| self.project(project, project_name))
            .transpose()?
            .unwrap_or_else(|| self.options.project.clone());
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
}
