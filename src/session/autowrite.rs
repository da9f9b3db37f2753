//! Writes the activity entry that sums up a turn in which the agent recorded nothing.

use anyhow::Result;

use super::turns::Turn;
use super::work::{Work, quoted};
use crate::config::keys;
use crate::engine::{Engine, Place};
use crate::model::journal::{ActionClass, Outcome};
use crate::model::memory::AUTOWRITE;
use crate::model::{Kind, Memory, Origin, Provenance};
use crate::record::{self, Effect};
use crate::text::{safe, shorten, typed};

/// An entry stays less important than a note that someone chose to write.
const MAX_IMPORTANCE: f64 = 0.65;
/// An edit this large is no longer mechanical.
const LARGE_EDIT_CHARS: usize = 900;

/// The entry to write for some work, or the reason why there is none.
pub enum Decision {
    Write(Box<Memory>),
    Skip(String),
}

/// Scores what the turn achieved, from 0 to 1. Outcomes count, and the number of calls does not.
fn score(work: &Work) -> f64 {
    let shipped = |check: &super::work::Check| {
        matches!(check.last.class, ActionClass::Deploy | ActionClass::Migration)
            && check.last.outcome != Outcome::Failed
    };
    let parts = [
        (0.15, !work.files.is_empty()),
        (0.30, work.files.len() > 2 || work.added_chars >= LARGE_EDIT_CHARS),
        (0.30, work.was_checked()),
        (0.50, work.checks.iter().any(|check| check.was_fixed)),
        (0.20, work.checks.iter().any(|check| check.is_failing())),
        (0.50, work.checks.iter().any(shipped)),
        (0.50, !work.commits.is_empty()),
        (0.20, work.has_pushed),
        (0.20, !work.installs.is_empty()),
    ];
    let sum: f64 = parts.iter().filter(|(_, holds)| *holds).map(|(worth, _)| worth).sum();
    (sum.min(1.0) * 100.0).round() / 100.0
}

fn sentence(label: &str, text: &str, max: usize) -> Option<String> {
    let text = shorten(&safe::one_line(text), max);
    let stop = if text.ends_with(['.', '?', '!', '…', '。']) { "" } else { "." };
    (!text.is_empty()).then(|| format!("{label} {text}{stop}"))
}

fn text((request, answer): (&str, &str), work: &Work, top: &std::path::Path) -> String {
    // Only typed lines are kept, because this entry is shown at the start of the next session.
    let typed: Vec<&str> = typed::lines(request).iter().map(|line| line.text).collect();
    let mut parts = Vec::from_iter(sentence("Asked:", &typed.join(" "), 200));
    for commit in work.commits.iter().take(5) {
        parts.push(sentence("Committed:", &commit.detail, 140).unwrap_or_else(|| "Committed.".to_owned()));
    }
    parts.extend(sentence("Changed", &work.file_list(top, 8), 400));
    parts.extend(work.installs.iter().take(3).map(|install| format!("Ran {}.", quoted(install))));
    let mut checks: Vec<_> = work.checks.iter().collect();
    checks.sort_by_key(|check| check.first_failure.is_none());
    parts.extend(checks.iter().take(4).map(|check| check.sentence()));
    if work.has_pushed {
        parts.push("Pushed.".to_owned());
    }
    // An answer such as "Done." adds nothing.
    if answer.chars().count() > 20 {
        parts.extend(sentence("Result:", answer, 240));
    }
    parts.join(" ")
}

/// Makes the entry for some work, if the work scores enough. `said` is the request and the answer.
pub fn entry(engine: &Engine, work: &Work, place: &Place, said: (&str, &str)) -> Result<Decision> {
    let score = score(work);
    let bar = engine.config.get(keys::AUTOWRITE_MIN);
    if !engine.config.get(keys::AUTOWRITE) {
        return Ok(Decision::Skip("autowrite.enabled is false".to_owned()));
    } else if work.has_recorded {
        return Ok(Decision::Skip("the agent recorded its own work in this turn".to_owned()));
    } else if score < bar || score == 0.0 {
        return Ok(Decision::Skip(format!(
            "its outcome scores {score}, below autowrite.min_importance ({bar})"
        )));
    }
    let entry = Memory::new(Kind::Activity, text(said, work, &place.top), Origin::Agent);
    Ok(Decision::Write(Box::new(Memory {
        project: place.project_id(),
        importance: score.min(MAX_IMPORTANCE),
        ..entry
    })))
}

/// Makes the entry for a turn, with a reference by which a later run finds it again.
pub fn decide(engine: &Engine, turn: &Turn) -> Result<Decision> {
    let last = turn.last();
    let place = engine.place(turn.folder())?;
    let mut decision = entry(engine, &Work::of(turn.events()), &place, (&turn.request, turn.answer()))?;
    if let Decision::Write(entry) = &mut decision {
        entry.reference = Some(format!("{AUTOWRITE}:{}:{}", last.session, turn.key));
        entry.created_at = last.at;
        entry.provenance = Provenance {
            source: Some(AUTOWRITE.to_owned()),
            turn: Some(turn.key.clone()),
            ..last.provenance(place.branch)
        };
    }
    Ok(decision)
}

/// Stores a turn's one entry. If the turn went on after its Stop hook, the earlier entry is rewritten.
pub fn write(engine: &Engine, entry: Memory) -> Result<Effect> {
    if engine.store()?.was_erased_after(&entry, entry.created_at)? {
        return Ok(Effect::Unchanged);
    }
    let old = engine.store()?.memory_by_ref(entry.reference.as_deref().unwrap_or_default())?;
    let mut entry = record::Checked::new(engine, entry)?;
    if let Some(old) = &old {
        entry.inherit(old, false);
    }
    Ok(entry.replace(engine, record::Actor::Writing(Origin::Agent), old.as_ref())?.effect)
}
