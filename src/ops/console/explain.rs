//! What a prompt would be given and why, and how memories rank for it as a query.

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::telling::{Asked, Gated, Telling};
use crate::config::keys;
use crate::model::Time;
use crate::model::journal::Weighed;
use crate::ops::conversations::passages::PassageView;
use crate::ops::memories::preview::Preview;
use crate::ops::memories::recall::{hint_of_outage, search_with_passages};
use crate::ops::view::{rounded, scores};
use crate::ops::{Context, Effect, Operation};
use crate::recall::{Hit, wording};
use crate::store::Filter;
use crate::text::intent::Intent;
use crate::text::redact::strip_private;

/// So many of the likeliest candidates are listed, and so many of the best hits.
const CANDIDATES: usize = 8;
const HITS: usize = 10;

#[derive(Serialize)]
pub struct Explained {
    pub ranking: Vec<Ranked>,
    pub gate: Vec<Gated>,
    pub threshold: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    #[serde(flatten)]
    pub telling: Telling,
    /// Why the hook would look nothing up.
    pub silence: Option<String>,
}

#[derive(Serialize)]
pub struct Ranked {
    #[serde(flatten)]
    pub gated: Gated,
    #[serde(flatten)]
    pub passage: Option<PassageView>,
    pub score: f64,
    pub shares: Map<String, Value>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Explain {
    pub query: String,
}

fn why_silent(Preview { off, recalled }: &Preview) -> Option<String> {
    let by_intent = match recalled.intent {
        Intent::Trivial => Some("the prompt only acknowledges or says to go on"),
        Intent::Machine => Some("the prompt is all private, or a program wrote it"),
        _ => None,
    };
    off.as_deref().or(by_intent).filter(|_| recalled.injection.text.is_empty()).map(str::to_owned)
}

impl Operation for Explain {
    const EFFECT: Effect = Effect::Read;
    type Output = Explained;

    fn run(self, context: &Context) -> Result<Self::Output> {
        ensure!(!self.query.trim().is_empty(), "the query is empty; say what to look for");
        let public = strip_private(&self.query);
        let filter = Filter::new(&context.scope(false)?, &[]);
        let is_searched = !public.trim().is_empty();
        let hits =
            if is_searched { search_with_passages(context, &public, &filter, HITS)? } else { Vec::new() };
        let preview = Preview::of(context, &self.query, None)?;
        let recalled = &preview.recalled;
        let weighed: Vec<Weighed> = recalled.judged.iter().map(|judged| recalled.verdict(judged)).collect();
        let all = Asked { context, prompt: &public, at: Time::now(), weighed: &weighed, feedback: &[] };
        let ulids: Vec<&str> = recalled.injection.surfaces.iter().map(|surface| &*surface.ulid).collect();
        let ranked = |hit: &Hit| Ranked {
            gated: Gated {
                why: Some(wording::why(hit.closeness(), &public, &hit.memory)),
                injected: ulids.contains(&&*hit.memory.ulid),
                ..all.gated(&hit.memory, None)
            },
            passage: PassageView::of(hit),
            score: rounded(hit.score),
            shares: scores(hit.shares.iter().copied()),
        };
        let mut likeliest = weighed.clone();
        let mut places = 0..CANDIDATES;
        likeliest.retain(|weighed| places.next().is_some() || weighed.surface.is_some());
        let asked = Asked { weighed: &likeliest, ..all };
        Ok(Explained {
            ranking: hits.iter().map(ranked).collect(),
            gate: asked.candidates()?,
            threshold: rounded(context.engine.config.get(keys::AUTO_RECALL_THRESHOLD)),
            hint: if is_searched { hint_of_outage(context, &hits, &filter)? } else { None },
            telling: asked.telling(Some(&recalled.injection.text), &ulids)?,
            silence: why_silent(&preview),
        })
    }
}
