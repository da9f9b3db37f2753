//! Why recall did what it did, and the user's feedback on it.

use anyhow::{Context as _, Result};
use serde::Serialize;
use serde_json::{Map, Value};

use crate::model::Time;
use crate::model::journal::Event;
use crate::ops::memories::recall::{Found, Recall};
use crate::ops::view::{MemoryView, rounded, scores};
use crate::ops::{Context, Effect, Operation};
use crate::recall::prompt;
use crate::session::handoff::tell::add_last_work;
use crate::store::Feedback;
use crate::text::intent::Intent;

/// A memory that the gate weighed for a prompt.
#[derive(Serialize)]
pub struct Candidate {
    #[serde(flatten)]
    pub view: MemoryView,
    pub chance: f64,
    pub injected: bool,
    pub reasons: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub judge: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signals: Option<Map<String, Value>>,
}

const QUERY_CHARS: usize = 1000;

fn last_prompt(context: &Context) -> Result<Event> {
    let engine = &context.engine;
    let here = context.place("")?;
    let is_here =
        |event: &Event| engine.place(&event.folder).is_ok_and(|there| there.project == here.project);
    let last = engine.store()?.recent_prompts(200)?.into_iter().rev().map(|row| row.event).find(is_here);
    last.context("no prompt has been seen in this project yet; give a query")
}

/// Explains recall for a query, or for the last prompt of this project if none is given.
pub struct Why(pub Option<String>);

#[derive(Serialize)]
pub struct Explanation {
    pub prompt: String,
    /// When the last prompt was typed.
    pub at: Option<Time>,
    pub intent: Option<Intent>,
    /// What the gate weighed.
    pub candidates: Vec<Candidate>,
    /// What `recall` gives.
    pub ranking: Vec<Found>,
}

impl Operation for Why {
    const EFFECT: Effect = Effect::Read;
    type Output = Explanation;

    fn run(self, context: &Context) -> Result<Explanation> {
        let engine = &context.engine;

        let Some(query) = self.0 else {
            let event = last_prompt(context)?;
            let mut candidates = Vec::new();
            for weighed in event.weighed() {
                if let Some(memory) = engine.store()?.memory_by_ulid(&weighed.ulid)? {
                    candidates.push(Candidate {
                        view: MemoryView::new(context, &memory),
                        chance: rounded(weighed.chance),
                        injected: weighed.surface.is_some(),
                        reasons: weighed.reasons.clone(),
                        judge: None,
                        signals: None,
                    });
                }
            }
            let prompt = event.prompt().unwrap_or_default().to_owned();
            return Ok(Explanation {
                prompt,
                at: Some(event.at),
                intent: None,
                candidates,
                ranking: Vec::new(),
            });
        };
        let recalled = prompt::preview(engine, &query, &context.folder, 0, add_last_work)?;
        let chosen: Vec<_> =
            prompt::chosen(engine, &query, &recalled.judged).iter().map(|judged| judged.memory.id).collect();
        let candidates = recalled.judged.iter().map(|judged| Candidate {
            view: MemoryView::new(context, &judged.memory),
            chance: rounded(judged.chance),
            injected: chosen.contains(&judged.memory.id),
            reasons: judged.reasons(),
            judge: Some(judged.judge.name()),
            signals: Some(scores(judged.signals())),
        });
        let search = Recall {
            query: query.clone(),
            top_k: 5,
            project: String::new(),
            filter: Default::default(),
            full: true,
        };
        Ok(Explanation {
            candidates: candidates.collect(),
            ranking: search.run(context)?.results,
            prompt: query,
            at: None,
            intent: Some(recalled.intent),
        })
    }
}

pub struct Mark {
    pub id: String,
    pub is_right: bool,
    /// Without a query, the feedback is for the last prompt.
    pub query: Option<String>,
}

impl Operation for Mark {
    const EFFECT: Effect = Effect::Write;
    type Output = Feedback;

    fn run(self, context: &Context) -> Result<Feedback> {
        let store = context.engine.store()?;
        let query = match self.query {
            Some(query) => context.engine.redactor()?.clean_and_shorten(&query, QUERY_CHARS),
            None => last_prompt(context)?.prompt().unwrap_or_default().to_owned(),
        };
        anyhow::ensure!(!query.is_empty(), "the query is empty");
        let feedback = Feedback {
            query,
            ulid: store.memory_named(&self.id)?.ulid,
            project: context.place("")?.project_id(),
            is_right: self.is_right,
        };
        store.write(|| store.put_feedback(&feedback))?;
        Ok(feedback)
    }
}
