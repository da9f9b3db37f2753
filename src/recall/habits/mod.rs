//! Finds the command that passes in a project, for a purpose such as "test" or for a named tool.

mod runs;

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use jiff::tz::TimeZone;
use serde::Serialize;

pub use runs::Runs;

use super::block::Block;
use crate::engine::{Engine, Place};
use crate::model::Time;
use crate::model::time::DAY;
use crate::store::Run;
use crate::text::count;
use crate::text::habit::{self, Breadth, Shape, Wanted};

const TITLE: &str = "Commands that passed in this project, from its root; the usual one first:";
const MAX_IN_PROMPT: usize = 3;
/// A reader looks at this many of the events that the background process has not reached.
const MAX_FRESH_EVENTS: u32 = 1000;
/// A pass counts half as much after this long.
const HALF_LIFE: i64 = 14 * DAY;
/// A new tool has taken over once it has passed twice since the old one last did, or once this much later.
const SWITCH_AFTER: i64 = 3 * DAY;

/// A command whose last run passed.
#[derive(Serialize)]
pub struct Habit {
    pub command: String,
    pub purpose: Option<&'static str>,
    pub passed: usize,
    pub failed: usize,
    pub last_passed_at: Time,
    #[serde(skip)]
    shape: Shape,
    /// The times of its passes, oldest first.
    #[serde(skip)]
    passes: Vec<Time>,
}

impl Habit {
    /// `runs` are those of one command, oldest first.
    fn of(command: &str, runs: &[&Run]) -> Option<Self> {
        let last = runs.last().filter(|last| last.has_passed)?;
        // The hooks and a transcript may both have seen a session, so only the one that saw more counts.
        let mut lead_of_transcript = HashMap::<&str, i32>::new();
        for run in runs {
            *lead_of_transcript.entry(&run.session).or_default() +=
                if run.is_from_transcript { 1 } else { -1 };
        }
        let counted =
            runs.iter().filter(|run| run.is_from_transcript == (lead_of_transcript[&*run.session] > 0));
        let passes: Vec<Time> = counted.clone().filter(|run| run.has_passed).map(|run| run.at).collect();
        let shape = Shape::of(command)?;
        (!passes.is_empty()).then(|| Self {
            command: command.to_owned(),
            purpose: shape.purpose,
            passed: passes.len(),
            failed: counted.count() - passes.len(),
            last_passed_at: last.at,
            shape,
            passes,
        })
    }

    fn weight(&self, now: Time) -> f64 {
        self.passes.iter().map(|at| 0.5_f64.powf((now.0 - at.0) as f64 / HALF_LIFE as f64)).sum()
    }

    /// Whether this command does the job of `old` with another tool, and has mostly run since that last did.
    fn has_replaced(&self, old: &Self) -> bool {
        let (new_shape, old_shape) = (&self.shape, &old.shape);
        let is_same_job = self.purpose.is_some()
            && self.purpose == old.purpose
            && new_shape.folder == old_shape.folder
            && new_shape.breadth <= old_shape.breadth;
        if !is_same_job || self.first_word() == old.first_word() {
            return false;
        }
        let since = self.passes.iter().filter(|at| **at > old.last_passed_at).count();
        let is_much_later = self.last_passed_at.minus(SWITCH_AFTER) > old.last_passed_at;
        2 * since > self.passed && (since >= 2 || is_much_later)
    }

    /// The word that starts the command after any `cd` and variables, which tells `uv run pytest` from `pytest`.
    fn first_word(&self) -> Option<&str> {
        self.command.rsplit(" && ").next()?.split(' ').find(|word| !word.contains('='))
    }

    /// Tells how often and how lately the command passed.
    pub fn record(&self, zone: &TimeZone) -> String {
        format!("passed {}, last on {}", count(self.passed, "time", "times"), self.last_passed_at.date(zone))
    }
}

/// All of a project's runs, oldest first.
fn runs_in(engine: &Engine, place: &Place) -> Result<Vec<Run>> {
    let (store, project) = (engine.store()?, place.project_id());
    let mut fresh = Runs::default();
    for row in store.last_events_not_in_runs(MAX_FRESH_EVENTS)? {
        fresh.add(engine, &row.event, false)?;
    }
    let mut runs = store.runs(project.as_deref())?;
    runs.extend(fresh.by_project.remove(&project).unwrap_or_default());
    runs.sort_by(|a, b| (a.at, &a.command, a.has_passed).cmp(&(b.at, &b.command, b.has_passed)));
    runs.dedup_by(|a, b| (a.at, &a.command, a.has_passed) == (b.at, &b.command, b.has_passed));
    Ok(runs)
}

fn habits_in(engine: &Engine, place: &Place) -> Result<Vec<Habit>> {
    let runs = runs_in(engine, place)?;
    let mut by_command = BTreeMap::<&str, Vec<&Run>>::new();
    for run in &runs {
        by_command.entry(&run.command).or_default().push(run);
    }
    Ok(by_command.iter().filter_map(|(command, runs)| Habit::of(command, runs)).collect())
}

/// Picks the usual command, and after it those that do another task or run in another folder.
fn best(mut habits: Vec<Habit>, most: usize) -> Vec<Habit> {
    let now = habits.iter().map(|habit| habit.last_passed_at).max().unwrap_or_default();
    habits.sort_by_cached_key(|habit| {
        (habit.shape.breadth, std::cmp::Reverse(((habit.weight(now) * 1e3) as u64, habit.last_passed_at)))
    });
    let mut picked: Vec<Habit> = Vec::new();
    while picked.len() < most && !habits.is_empty() {
        let mut at = 0;
        while let Some(newer) = habits.iter().position(|habit| habit.has_replaced(&habits[at])) {
            at = newer;
        }
        let habit = habits.remove(at);
        habits.retain(|other| {
            let is_same_job = other.purpose.is_some()
                && other.purpose == habit.purpose
                && (other.shape.folder == habit.shape.folder || other.shape.breadth == Breadth::OneTest);
            let is_detour =
                other.shape.breadth != Breadth::Whole || other.shape.program != habit.shape.program;
            !(habit.shape.covers(&other.shape) || (is_same_job && is_detour))
        });
        picked.push(habit);
    }
    picked
}

/// Finds up to `most` commands for each purpose that is asked for, or for the tool.
pub fn find(engine: &Engine, place: &Place, wanted: &Wanted, most: usize) -> Result<Vec<Habit>> {
    let mut habits = habits_in(engine, place)?;
    habits.retain(|habit| wanted.has_words_in(&habit.command, &habit.shape));
    if wanted.purposes.is_empty() {
        return Ok(best(habits, most));
    }
    let (mut purposes, mut most) = (wanted.purposes.clone(), most);
    // A project without one command for all its checks has the separate ones.
    if purposes == ["check"] && !habits.iter().any(|habit| habit.purpose == Some("check")) {
        (purposes, most) = (vec!["lint", "typecheck", "test"], 1);
    }
    let mut found = Vec::new();
    for purpose in purposes {
        let mut fitting: Vec<Habit> = habits.extract_if(.., |habit| habit.purpose == Some(purpose)).collect();
        // To add one package is not to install the project.
        fitting.retain(|habit| purpose != "install" || habit.shape.breadth == Breadth::Whole);
        found.extend(best(fitting, most));
    }
    Ok(found)
}

/// Finds the usual command for every purpose that has one.
pub fn overview(engine: &Engine, place: &Place) -> Result<Vec<Habit>> {
    find(engine, place, &Wanted { purposes: habit::purposes().collect(), words: Vec::new() }, 1)
}

/// Returns whether any such command is known.
pub fn add(engine: &Engine, place: &Place, wanted: &Wanted, block: &mut Block) -> Result<bool> {
    let habits = find(engine, place, wanted, MAX_IN_PROMPT)?;
    for habit in &habits {
        block.add_line(TITLE, &format!("`{}` {}", habit.command, habit.record(engine.zone())));
    }
    Ok(!habits.is_empty())
}
