//! What the workspace holds, and what pmb has done with it.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::config::keys;
use crate::health::{self, Finding};
use crate::model::given::{Given, Trigger};
use crate::model::time::DAY;
use crate::model::{Kind, Time};
use crate::ops::{Context, Effect, Operation, check_limit};
use crate::store::Filter;
use crate::sys::files;

const BYTES_A_TOKEN: u32 = 4;

fn tokens(given: &Given) -> u64 {
    (given.bytes / BYTES_A_TOKEN).into()
}

#[derive(Serialize)]
pub struct Figures {
    pub activity: Vec<DayActivity>,
    pub kinds: Map<String, Value>,
    pub outcomes: BTreeMap<&'static str, usize>,
    pub tokens_injected: u64,
    /// How often a lesson that was shown was followed, and how often ignored.
    pub followed: u32,
    pub ignored: u32,
    /// The tokens and those verdicts reach back no further than this.
    pub journal_days: i64,
    pub bytes: StoreSizes,
    pub health: Vec<Finding>,
}

#[derive(Serialize)]
pub struct DayActivity {
    pub date: String,
    pub notes: u64,
    pub work: u64,
    pub tokens: u64,
}

#[derive(Serialize)]
pub struct StoreSizes {
    pub store: u64,
    pub indexes: u64,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Overview {
    #[serde(default = "overview_days")]
    pub days: u32,
}

fn overview_days() -> u32 {
    30
}

impl Operation for Overview {
    const EFFECT: Effect = Effect::Read;
    type Output = Figures;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let Self { days } = self;
        let engine = &context.engine;
        let store = engine.store()?;
        let scope = context.scope(false)?;
        let paths = &engine.paths;
        let day = |time: Time| time.date(engine.zone()).to_string();
        let start = Time::now().minus((check_limit("days", days as usize)? as i64 - 1) * DAY);
        let start = Time::span(&day(start), engine.zone())?.0;
        let mut activity = BTreeMap::new();
        for n in 0..i64::from(days) {
            // Each day is named by its noon, which no change of the clocks moves to another day.
            let date = day(start.minus(-n * DAY - DAY / 2));
            activity.insert(date.clone(), DayActivity { date, notes: 0, work: 0, tokens: 0 });
        }
        for (kind, at) in store.creations(&Filter { from: Some(start), ..Filter::new(&scope, Kind::ALL) })? {
            match activity.get_mut(&day(at)) {
                Some(counts) if kind.is_bulk() => counts.work += 1,
                Some(counts) => counts.notes += 1,
                None => {}
            }
        }
        for given in store.given_since(&scope, start)? {
            if let Some(counts) = activity.get_mut(&day(given.at)) {
                counts.tokens += tokens(&given);
            }
        }
        let (followed, ignored) = store.verdicts_since(&scope, start)?;
        let mut outcomes = BTreeMap::from([("success", 0), ("partial", 0), ("abandoned", 0)]);
        for session in
            store.list(&Filter { from: Some(start), ..Filter::new(&scope, &[Kind::Session]) }, usize::MAX)?
        {
            if let Some(count) =
                session.metadata_text("outcome").and_then(|outcome| outcomes.get_mut(outcome))
            {
                *count += 1;
            }
        }
        let kinds = Kind::ALL
            .iter()
            .map(|kind| Ok((kind.to_string(), store.count(&Filter::new(&scope, &[*kind]))?.into())));
        let mut health = health::examine_hooks(paths, Some(&context.folder));
        health.extend(health::examine_services(engine)?);
        Ok(Figures {
            tokens_injected: activity.values().map(|counts| counts.tokens).sum(),
            activity: activity.into_values().collect(),
            kinds: kinds.collect::<Result<_>>()?,
            outcomes,
            followed,
            ignored,
            journal_days: engine.config.get(keys::JOURNAL_DAYS),
            bytes: StoreSizes {
                store: files::size(&paths.store()) + store.wal_size(),
                indexes: files::size(&paths.indexes()),
            },
            health,
        })
    }
}

/// What the hooks did in the last days, counted from the texts that they really gave.
#[derive(Default, Serialize)]
pub struct Deeds {
    pub days: i64,
    pub prompts_answered: usize,
    pub rules_before_calls: usize,
    pub calls_denied: usize,
    pub fixes_recalled: usize,
    pub followed: u32,
    pub ignored: u32,
    pub tokens: u64,
    /// The workspace has no memory at all.
    pub is_new: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Week {}

impl Operation for Week {
    const EFFECT: Effect = Effect::Read;
    type Output = Deeds;

    fn run(self, context: &Context) -> Result<Deeds> {
        let (store, scope) = (context.engine.store()?, context.scope(false)?);
        let days = context.engine.config.get(keys::JOURNAL_DAYS).min(7);
        let start = Time::now().minus(days * DAY);
        let (followed, ignored) = store.verdicts_since(&scope, start)?;
        let mut deeds = Deeds { days, followed, ignored, is_new: store.last_seq()? == 0, ..Deeds::default() };
        let mut prompts = HashSet::new();
        for given in store.given_since(&scope, start)? {
            deeds.tokens += tokens(&given);
            let count_of = |test: fn(Kind) -> bool| -> Result<usize> {
                let memories =
                    given.ulids.iter().map(|ulid| store.memory_by_ulid(ulid)).collect::<Result<Vec<_>>>()?;
                Ok(memories.iter().flatten().filter(|memory| test(memory.kind)).count())
            };
            match given.trigger {
                Trigger::Prompt if !given.ulids.is_empty() => {
                    prompts.insert((given.session, given.at.0));
                }
                Trigger::BeforeCall => {
                    deeds.rules_before_calls += count_of(|kind| kind.is_rule() || kind == Kind::Decision)?
                }
                Trigger::Denial => deeds.calls_denied += 1,
                Trigger::AfterCall => deeds.fixes_recalled += count_of(|kind| kind == Kind::Fix)?,
                _ => {}
            }
        }
        Ok(Deeds { prompts_answered: prompts.len(), ..deeds })
    }
}
