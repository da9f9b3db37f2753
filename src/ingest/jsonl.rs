//! Imports lines of JSON, or a list of the same objects, streaming.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read};

use anyhow::{Context, Result, anyhow, bail};
use serde_json::Value;

use super::json_items::each_item;
use super::line::Line;
use super::sink::{Ready, Report, Sink};
use crate::engine::{Engine, Place};
use crate::model::Origin;
use crate::record::Checked;
use crate::store::Project;
use crate::sys::files;

const MAX_LINE_BYTES: u64 = 8 << 20;
const SAMPLE_BYTES: u64 = 256 << 10;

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
    sink: Sink<'a>,
    progress: &'a dyn Fn(usize),
    projects: HashMap<String, Option<String>>,
}

pub fn import(
    engine: &Engine,
    file: impl Read,
    options: Options,
    progress: &dyn Fn(usize),
) -> Result<Report> {
    let mut decoded = BufReader::new(files::decoded(file));
    let start = first_two_lines((&mut decoded).take(SAMPLE_BYTES))?;
    let (sink, reader) = (Sink::new(engine, options.dry_run)?, start.chain(decoded));
    let mut import = Import { engine, options, sink, progress, projects: HashMap::new() };
    match line_end(&String::from_utf8_lossy(&start)) {
        Some(end) => import.lines(reader, end)?,
        None => import.items(reader)?,
    }
    let report = import.sink.finish()?;
    if let Some(problem) = report.failure() {
        bail!(
            "nothing could be imported ({problem}); each line must be a JSON object such as {{\"text\": \"…\"}}"
        );
    }
    Ok(report)
}

/// They show the layout. Blank lines are kept, and not counted.
fn first_two_lines(mut reader: impl BufRead) -> Result<Vec<u8>> {
    let (mut start, mut lines) = (Vec::new(), 0);
    while lines < 2 {
        let at = start.len();
        if reader.read_until(b'\n', &mut start)? == 0 {
            break;
        }
        lines += usize::from(!start[at..].trim_ascii().is_empty());
    }
    Ok(start)
}

/// The byte that ends each object, unless objects are spread over lines or share them.
fn line_end(start: &str) -> Option<u8> {
    let mut lines = start.split(['\r', '\n']).map(str::trim).filter(|line| !line.is_empty());
    match (lines.next().unwrap_or_default(), lines.next()) {
        ("{", _) | ("[", Some("{")) => None,
        (first, _) if first.strip_prefix('[').is_some_and(|rest| rest.trim_start().starts_with('{')) => None,
        (_, Some(_)) if !start.contains('\n') => Some(b'\r'),
        _ => Some(b'\n'),
    }
}

/// `None` for a blank line.
fn parse(bytes: &[u8]) -> Result<Option<Value>> {
    let text = str::from_utf8(bytes).ok().context("it is not UTF-8; save the file as UTF-8")?;
    let text = text.trim_matches(|c: char| c.is_whitespace() || "\u{feff}\u{1a},".contains(c));
    // An array with one object a line reads the same, also inside `export --format json`'s object.
    if matches!(text, "" | "[" | "]" | "]}") || text.ends_with("\"memories\":[") {
        return Ok(None);
    }
    serde_json::from_str(text)
        .map(Some)
        .map_err(|error| anyhow!("it is not valid JSON at column {}", error.column()))
}

impl Import<'_> {
    fn lines(&mut self, mut reader: impl BufRead, end: u8) -> Result<()> {
        for number in 1.. {
            let mut bytes = Vec::new();
            let parsed = match (&mut reader).take(MAX_LINE_BYTES).read_until(end, &mut bytes)? as u64 {
                0 => break,
                MAX_LINE_BYTES if !bytes.ends_with(&[end]) => {
                    reader.skip_until(end)?;
                    Err(anyhow!("it is over the limit of 8 MB"))
                }
                _ => parse(&bytes),
            };
            parsed.transpose().map_or(Ok(()), |parsed| self.take("line", number, parsed))?;
        }
        Ok(())
    }

    fn items(&mut self, reader: impl Read) -> Result<()> {
        let mut numbers = 1..;
        let read = each_item(reader, |item| {
            let values = match serde_json::from_str::<Value>(item) {
                Ok(Value::Object(mut export)) if export.get("memories").is_some_and(Value::is_array) => {
                    serde_json::from_value::<Vec<Value>>(export["memories"].take())?
                        .into_iter()
                        .map(Ok)
                        .collect()
                }
                value => vec![value.map_err(Into::into)],
            };
            values
                .into_iter()
                .zip(&mut numbers)
                .try_for_each(|(value, number)| self.take("item", number, value))
        });
        read.or_else(|error| self.sink.skip("the rest of the file", error))
    }

    fn take(&mut self, unit: &str, number: usize, value: Result<Value>) -> Result<()> {
        (self.progress)(number);
        match value.and_then(|value| self.prepare(value)) {
            Ok(ready) => self.sink.add(ready),
            Err(error) => self.sink.skip(&format!("{unit} {number}"), error),
        }
    }

    fn prepare(&mut self, value: Value) -> Result<Ready> {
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
        Ok(Ready { memory: Checked::new(self.engine, memory)?, has_ulid, has_date, follow_through })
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
