//! Tunes settings on the user's feedback, and keeps a change only if it also helps on examples
//! that had no part in choosing it.

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::eval;
use crate::config::keys::{self, Spec};
use crate::config::{Change, write_setting};
use crate::engine::Engine;
use crate::model::memory::Verdict;
use crate::model::{Scope, stable_hash};
use crate::recall::prompt;
use crate::store::Feedback;

const MIN_EXAMPLES: usize = 20;
const MAX_EXAMPLES: usize = 400;
/// One query in this many is held out, chosen by its hash so that the split never changes.
const HOLDOUT_ONE_IN: u64 = 3;
const MIN_GAIN: f64 = 0.01;
const HISTORY: &str = "evolved";

/// How well the settings serve one example, from 0 to 1.
type Measure = fn(&Engine, &Feedback) -> Result<f64>;

const PARAMETERS: [(&Spec, &[f64], Measure); 3] = [
    (keys::AUTO_RECALL_THRESHOLD.0, &[0.15, 0.25, 0.3, 0.35, 0.4, 0.45, 0.55, 0.7, 0.85], is_gated_rightly),
    (keys::BM25_WEIGHT.0, &[0.2, 0.4, 0.6, 0.8], is_ranked_rightly),
    (keys::KEYED_FACT_BOOST.0, &[0.0, 0.35, 0.8], is_ranked_rightly),
];

fn is_gated_rightly(engine: &Engine, example: &Feedback) -> Result<f64> {
    let judged = prompt::judge(engine, &example.query, &Scope::Project(example.project.clone()))?;
    let is_injected = prompt::chosen(engine, &example.query, &judged)
        .iter()
        .any(|judged| judged.memory.ulid == example.ulid);
    Ok(f64::from(is_injected == example.is_right))
}

fn is_ranked_rightly(engine: &Engine, example: &Feedback) -> Result<f64> {
    let ranked = eval::ranked(engine, &example.query, &Scope::Project(example.project.clone()))?;
    let height =
        ranked.iter().position(|ulid| *ulid == example.ulid).map_or(0.0, |rank| 1.0 / (rank + 1) as f64);
    Ok(if example.is_right { height } else { 1.0 - height })
}

#[derive(Serialize, Deserialize)]
pub struct Trial {
    pub key: String,
    pub from: Value,
    pub to: Value,
    /// The scores before and after the change.
    pub training: (f64, f64),
    pub holdout: (f64, f64),
    pub adopted: bool,
    /// This is true if the settings file had a value of its own before.
    was_set: bool,
}

/// Lists the user's feedback, and then the lessons that were followed or reported as beside the point.
fn examples(engine: &Engine) -> Result<Vec<Feedback>> {
    let store = engine.store()?;
    let mut examples = store.feedback()?;
    for row in store.recent_prompts(5000)?.iter().rev() {
        for weighed in row.event.weighed().iter() {
            let Some(surface) = weighed.surface else { continue };
            let ulid = &weighed.ulid;
            let query = row.event.prompt().unwrap_or_default();
            let is_known = examples.iter().any(|known| known.query == query && known.ulid == *ulid);
            if !is_known && let Some(verdict) = store.verdict(surface)? {
                let project = engine.place(&row.event.folder)?.project_id();
                examples.push(Feedback {
                    query: query.to_owned(),
                    ulid: ulid.clone(),
                    project,
                    // A lesson that the agent ignored was still the right one to show.
                    is_right: verdict != Verdict::NotApplicable,
                });
            }
        }
    }
    examples.retain_mut(|example| {
        let Ok(Some(memory)) = store.memory_by_ulid(&example.ulid) else { return false };
        // The first release's dashboard left some marks without a project, where their memory is never found.
        example.project = example.project.take().or_else(|| memory.project.clone());
        memory.is_searchable()
    });
    examples.truncate(MAX_EXAMPLES);
    Ok(examples)
}

fn history(engine: &Engine) -> Result<Vec<Vec<Trial>>> {
    Ok(serde_json::from_str(&engine.store()?.meta(HISTORY)?.unwrap_or_else(|| "[]".to_owned()))?)
}

fn save_history(engine: &Engine, history: &[Vec<Trial>]) -> Result<()> {
    engine.store()?.write(|| engine.store()?.set_meta(HISTORY, serde_json::to_string(history)?))
}

pub fn evolve(engine: &mut Engine, dry_run: bool) -> Result<Vec<Trial>> {
    let examples = examples(engine)?;
    let (holdout, training): (Vec<_>, Vec<_>) =
        examples.iter().partition(|example| stable_hash(&example.query).is_multiple_of(HOLDOUT_ONE_IN));
    ensure!(
        examples.len() >= MIN_EXAMPLES && holdout.len().min(training.len()) >= MIN_EXAMPLES / 5,
        "{} judged results are too few: tuning needs {MIN_EXAMPLES}, on different queries; add some with `pmb feedback`",
        examples.len()
    );
    let file = engine.paths.settings_file(false);
    let mut trials = Vec::new();
    for (spec, candidates, measure) in PARAMETERS {
        let from = engine.config.value(spec);
        let was_set = engine.config.source(spec) == Some(&file);
        let mut mean = |value: &Value, examples: &[&Feedback]| -> Result<f64> {
            engine.config.try_out(spec, value.clone());
            let sum = examples.iter().map(|example| measure(engine, example)).sum::<Result<f64>>()?;
            Ok((1000.0 * sum / examples.len() as f64).round() / 1000.0)
        };
        // The nearest value wins a tie.
        let mut candidates = candidates.to_vec();
        let distance = |value: &f64| (value - from.as_f64().unwrap_or(0.0)).abs();
        candidates.sort_by(|a, b| distance(a).total_cmp(&distance(b)));
        let before = mean(&from, &training)?;
        let (mut to, mut best) = (from.clone(), before);
        for candidate in candidates.into_iter().map(Value::from) {
            let score = mean(&candidate, &training)?;
            if score >= best + MIN_GAIN {
                (to, best) = (candidate, score);
            }
        }
        let holdout = (mean(&from, &holdout)?, mean(&to, &holdout)?);
        let adopted = holdout.1 >= holdout.0 + MIN_GAIN;
        engine.config.try_out(spec, if adopted { to.clone() } else { from.clone() });
        trials.push(Trial {
            key: spec.name.to_owned(),
            from,
            to,
            training: (before, best),
            holdout,
            adopted,
            was_set,
        });
    }
    if !dry_run && trials.iter().any(|trial| trial.adopted) {
        let mut history = history(engine)?;
        history.push(trials);
        save_history(engine, &history)?;
        trials = history.pop().unwrap_or_default();
        for trial in trials.iter().filter(|trial| trial.adopted) {
            write_setting(&engine.paths, &file, keys::find(&trial.key)?, Change::Set(trial.to.clone()))?;
        }
    }
    Ok(trials)
}

/// Takes back the last run that changed something, except where the user has set a value since.
pub fn undo(engine: &Engine) -> Result<Vec<Trial>> {
    let mut history = history(engine)?;
    let mut trials = history.pop().context("evolve has changed nothing that could be undone")?;
    trials.retain(|trial| {
        trial.adopted && keys::find(&trial.key).is_ok_and(|spec| engine.config.value(spec) == trial.to)
    });
    for trial in &trials {
        let change = if trial.was_set { Change::Set(trial.from.clone()) } else { Change::Remove };
        write_setting(&engine.paths, &engine.paths.settings_file(false), keys::find(&trial.key)?, change)?;
    }
    save_history(engine, &history)?;
    Ok(trials)
}
