//! A stand-up for a day or a week.

use anyhow::{Context as _, Result, ensure};
use jiff::ToSpan;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::Time;
use crate::ops::{Context, Effect, Operation, check_limit, defaults};
use crate::recall::digest::{self, Section, Work};
use crate::text::shorten;
use crate::text::span::Span;

const MAX_DAYS: u32 = 3660;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Digest {
    /// Such as "yesterday", "Friday", "2026-02-10", "last week" or "since Monday". By default the last day with work.
    #[serde(default)]
    pub day: Option<String>,
    /// This many days instead, up to today; 7 for a week.
    #[serde(default)]
    pub days: Option<u32>,
    /// How many items of what was done. Each branch keeps one.
    #[serde(default = "defaults::number::<10>")]
    pub limit: usize,
    #[serde(default)]
    pub all_projects: bool,
}

#[derive(Serialize)]
pub struct StandUp {
    /// The first and the last day, in the user's time zone.
    pub from: String,
    pub to: String,
    pub sections: Vec<Section>,
    #[serde(skip)]
    pub span: Span,
}

impl Operation for Digest {
    const EFFECT: Effect = Effect::Read;
    type Output = StandUp;

    fn run(self, context: &Context) -> Result<StandUp> {
        let (engine, limit) = (&context.engine, check_limit("limit", self.limit)?);
        let (here, scope) = (context.place("")?, context.scope(self.all_projects)?);
        let now = engine.zone().to_datetime(Time::now().timestamp());
        ensure!(self.day.is_none() || self.days.is_none(), "give either a day or a number of days");
        let span = if let Some(day) = &self.day {
            Span::named(day, now).with_context(|| {
                let day = shorten(day, 60);
                format!("cannot read {day:?} as a past day: write it like yesterday, friday, 2026-02-10 or \"last week\"")
            })?
        } else if let Some(days) = self.days {
            ensure!((1..=MAX_DAYS).contains(&days), "days must be from 1 to {MAX_DAYS}");
            Span::of_days(now.date().saturating_sub(i64::from(days - 1).days()), now.date())
        } else {
            let day = digest::last_day_with_work(engine, &here, &scope, now.date())?.unwrap_or(now.date());
            Span::of_days(day, day)
        };
        let mut work = Work::of(engine, &here, &scope, span, "")?;
        work.keep_main(limit);
        Ok(StandUp {
            from: span.start.date().to_string(),
            to: span.last_day().to_string(),
            sections: work.sections,
            span,
        })
    }
}
