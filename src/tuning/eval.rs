//! Scores recall and the gate on labelled queries.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use crate::engine::{Engine, Place};
use crate::model::Scope;
use crate::model::line::Fields;
use crate::recall::{self, prompt};
use crate::store::Filter;
use crate::sys::files;

const DEPTH: usize = 10;
const MAX_CASES: usize = 100_000;

/// A labelled query, which names memories by their ULIDs.
pub struct Case {
    pub query: String,
    pub scope: Scope,
    /// The list is empty where the right answer is silence.
    pub wanted: Vec<String>,
    pub allowed: Vec<String>,
}

pub struct Outcome {
    pub ranked: Vec<String>,
    pub injected: Vec<String>,
}

/// Each score is in percent, and is null if no case bears on it.
#[derive(Serialize)]
pub struct Scores {
    pub queries: usize,
    pub top_1: Option<f64>,
    pub top_3: Option<f64>,
    pub top_10: Option<f64>,
    pub hit: Option<f64>,
    pub silence: Option<f64>,
    pub precision: Option<f64>,
}

pub fn read_cases(engine: &Engine, file: &Path, here: &Place) -> Result<Vec<Case>> {
    let text = files::read_text(file)?.with_context(|| format!("there is no file {}", file.display()))?;
    let read = |line: &str| -> Result<Case> {
        let mut fields = Fields::new(serde_json::from_str(line).context("it is not valid JSON")?)?;
        let mut memories = |key: &str| -> Result<Vec<String>> {
            fields.list(key)?.iter().map(|name| Ok(engine.store()?.memory_named(name.trim())?.ulid)).collect()
        };
        let wanted = memories("want")?;
        let allowed = memories("allow")?;
        let scope = match fields.text(&["project"])? {
            Some(name) => Scope::Project(engine.project_named(&name, here)?.map(|project| project.id)),
            None => here.scope(),
        };
        Ok(Case {
            query: fields.text(&["query", "prompt"])?.context("it has no query")?,
            scope,
            wanted,
            allowed,
        })
    };
    let lines: Vec<_> = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()).collect();
    ensure!(
        (1..=MAX_CASES).contains(&lines.len()),
        "{} must have from 1 to {MAX_CASES} lines such as {{\"query\": \"…\", \"want\": [\"ID\"]}}",
        file.display()
    );
    lines
        .into_iter()
        .map(|(number, line)| {
            read(line).with_context(|| format!("cannot use line {number} of {}", file.display()))
        })
        .collect()
}

pub fn ranked(engine: &Engine, query: &str, scope: &Scope) -> Result<Vec<String>> {
    Ok(recall::search(engine, query, &Filter::new(scope, &[]), DEPTH)?
        .iter()
        .map(|hit| hit.memory.ulid.clone())
        .collect())
}

fn percent(flags: impl Iterator<Item = bool>) -> Option<f64> {
    let (good, all) = flags.fold((0, 0), |(good, all), flag| (good + u32::from(flag), all + 1));
    (all > 0).then(|| (1000.0 * f64::from(good) / f64::from(all)).round() / 10.0)
}

pub fn score(engine: &Engine, cases: &[Case]) -> Result<Scores> {
    let run = |case: &Case| -> Result<Outcome> {
        let judged = prompt::judge(engine, &case.query, &case.scope)?;
        let injected = prompt::chosen(engine, &case.query, &judged)
            .iter()
            .map(|judged| judged.memory.ulid.clone())
            .collect();
        Ok(Outcome {
            ranked: if case.wanted.is_empty() {
                Vec::new()
            } else {
                ranked(engine, &case.query, &case.scope)?
            },
            injected,
        })
    };
    let outcomes = cases.iter().map(|case| Ok((case, run(case)?))).collect::<Result<Vec<_>>>()?;
    let with_wants = |has: bool| outcomes.iter().filter(move |(case, _)| case.wanted.is_empty() != has);
    let top = |depth: usize| {
        percent(
            with_wants(true)
                .map(|(case, found)| found.ranked.iter().take(depth).any(|ulid| case.wanted.contains(ulid))),
        )
    };
    let is_relevant = |case: &Case, ulid: &String| case.wanted.contains(ulid) || case.allowed.contains(ulid);
    Ok(Scores {
        queries: cases.len(),
        top_1: top(1),
        top_3: top(3),
        top_10: top(DEPTH),
        hit: percent(
            with_wants(true)
                .map(|(case, found)| found.injected.iter().any(|ulid| case.wanted.contains(ulid))),
        ),
        silence: percent(
            with_wants(false).map(|(case, found)| found.injected.iter().all(|ulid| is_relevant(case, ulid))),
        ),
        precision: percent(
            outcomes
                .iter()
                .flat_map(|(case, found)| found.injected.iter().map(|ulid| is_relevant(case, ulid))),
        ),
    })
}
