//! Feedback on what recall found.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::Time;
use crate::ops::memories::explain::Mark;
use crate::ops::view::rounded;
use crate::ops::{Context, Effect, Operation};

#[derive(Serialize)]
pub struct RecordedFeedback {
    pub ulid: String,
    pub verdict: String,
    pub recorded_at: f64,
    pub expected_boosted: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RecordRecallFeedback {
    pub ulid: String,
    pub verdict: String,
    #[serde(default)]
    pub query: Option<String>,
    #[serde(default)]
    pub expected_ulid: Option<String>,
}

impl Operation for RecordRecallFeedback {
    const EFFECT: Effect = Effect::Write;
    type Output = RecordedFeedback;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let Self { ulid, verdict, query, expected_ulid } = self;
        let is_right = match &*verdict {
            "useful" => true,
            "wrong" | "irrelevant" => false,
            _ => bail!("verdict is useful, wrong or irrelevant"),
        };
        let noted = Mark { id: ulid, is_right, query }.run(context)?;
        let expected_boosted = expected_ulid.is_some();
        if let Some(id) = expected_ulid {
            Mark { id, is_right: true, query: Some(noted.query) }.run(context)?;
        }
        Ok(RecordedFeedback {
            ulid: noted.ulid,
            verdict,
            recorded_at: Time::now().epoch_seconds(),
            expected_boosted,
        })
    }
}

#[derive(Serialize)]
pub struct FeedbackCounts {
    pub total: usize,
    pub useful: usize,
    pub wrong: usize,
    pub useful_rate: f64,
    pub n_unique_queries: usize,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FeedbackSummary {}

impl Operation for FeedbackSummary {
    const EFFECT: Effect = Effect::Read;
    type Output = FeedbackCounts;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let all = context.engine.store()?.feedback()?;
        let useful = all.iter().filter(|noted| noted.is_right).count();
        let queries: BTreeSet<_> = all.iter().map(|noted| &noted.query).collect();
        Ok(FeedbackCounts {
            total: all.len(),
            useful,
            wrong: all.len() - useful,
            useful_rate: rounded(useful as f32 / all.len().max(1) as f32),
            n_unique_queries: queries.len(),
        })
    }
}
