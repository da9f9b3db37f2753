//! How often the sessions in which a lesson was shown ended well, against all sessions.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::time::DAY;
use crate::model::{Kind, Time};
use crate::ops::view::rounded;
use crate::ops::{Context, Effect, Operation};
use crate::session::summary::{Ending, Summary};
use crate::store::Filter;

/// Fewer sessions than this say nothing about a lesson.
const MIN_SESSIONS: usize = 5;

/// The mean number of files that a session changed.
fn mean_files(sessions: &[crate::model::Memory]) -> Option<f64> {
    (!sessions.is_empty()).then(|| {
        rounded(
            sessions.iter().map(|session| Summary::of(session).files.len()).sum::<usize>() as f32
                / sessions.len() as f32,
        )
    })
}

#[derive(Serialize)]
pub struct Impact {
    pub window_days: u32,
    pub n_outcome_turns: usize,
    pub n_baseline_turns: usize,
    pub baseline_success_rate: Option<f64>,
    pub baseline_avg_churn: Option<f64>,
    pub min_n: usize,
    pub n_confident: usize,
    pub n_causal: usize,
    pub signal_sufficiency: &'static str,
    pub trustworthy: bool,
    pub caveat: &'static str,
    pub lessons: Vec<LessonOutcomes>,
}

#[derive(Serialize)]
pub struct LessonOutcomes {
    pub lesson_ulid: String,
    pub content: String,
    pub n: usize,
    pub success_rate: Option<f64>,
    pub lift: Option<f64>,
    pub verdict: &'static str,
    pub n_followed: u32,
    pub n_ignored: u32,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LessonImpact {
    #[serde(default = "lesson_impact_window_days")]
    pub window_days: u32,
}

fn lesson_impact_window_days() -> u32 {
    30
}

impl Operation for LessonImpact {
    const EFFECT: Effect = Effect::Read;
    type Output = Impact;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let Self { window_days } = self;
        let store = context.engine.store()?;
        let scope = context.place("")?.scope();
        let from = Time::now().minus(i64::from(window_days) * DAY);
        let sessions =
            store.list(&Filter { from: Some(from), ..Filter::new(&scope, &[Kind::Session]) }, usize::MAX)?;
        let went_well: HashMap<_, _> = sessions
            .iter()
            .filter_map(|session| {
                Some((session.provenance.session.clone()?, Summary::of(session).outcome == Ending::Success))
            })
            .collect();
        let rate = |outcomes: &[bool]| {
            (!outcomes.is_empty()).then(|| {
                rounded(outcomes.iter().filter(|well| **well).count() as f32 / outcomes.len() as f32)
            })
        };
        let baseline = rate(&went_well.values().copied().collect::<Vec<_>>());
        let counts = store.follow_through()?;
        let mut outcomes: BTreeMap<String, Vec<bool>> = BTreeMap::new();
        for (ulid, session) in store.shown_since(from)? {
            if let Some(well) = went_well.get(&session) {
                outcomes.entry(ulid).or_default().push(*well);
            }
        }
        let mut lessons = Vec::new();
        for (ulid, outcomes) in &outcomes {
            let Some(lesson) = store.memory_by_ulid(ulid)?.filter(|lesson| lesson.kind.is_rule()) else {
                continue;
            };
            let counts = counts.get(ulid).copied().unwrap_or_default();
            let lift = rate(outcomes).zip(baseline).map(|(own, all)| rounded((own - all) as f32));
            let verdict = if outcomes.len() < MIN_SESSIONS { "insufficient" } else { "unverified" };
            lessons.push(LessonOutcomes {
                lesson_ulid: ulid.clone(),
                content: lesson.text,
                n: outcomes.len(),
                success_rate: rate(outcomes),
                lift,
                verdict,
                n_followed: counts.followed,
                n_ignored: counts.ignored,
            });
        }
        let n_confident = lessons.iter().filter(|lesson| lesson.n >= MIN_SESSIONS).count();
        let was_seen_both_ways =
            |lesson: &&LessonOutcomes| lesson.n_followed.min(lesson.n_ignored) as usize >= MIN_SESSIONS;
        Ok(Impact {
            window_days,
            n_outcome_turns: went_well.len(),
            n_baseline_turns: went_well.len(),
            baseline_success_rate: baseline,
            baseline_avg_churn: mean_files(&sessions),
            min_n: MIN_SESSIONS,
            n_confident,
            n_causal: lessons.iter().filter(was_seen_both_ways).count(),
            signal_sufficiency: if n_confident == 0 { "insufficient" } else { "ok" },
            trustworthy: n_confident > 0,
            caveat: "It counts whole sessions, and shows what goes together, not what causes what.",
            lessons,
        })
    }
}
