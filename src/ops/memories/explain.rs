//! Why recall did what it did, and the user's feedback on it.

use anyhow::{Context as _, Result};
use serde::Serialize;
use serde_json::{Map, Value};

use crate::model::journal::{Event, Weighed};
use crate::model::{Memory, Time};
use crate::ops::memories::preview::Preview;
use crate::ops::memories::recall::{Found, Recall};
use crate::ops::view::{MemoryView, rounded, scores};
use crate::ops::{Context, Effect, Operation};
use crate::recall::wording;
use crate::store::Feedback;
use crate::text::intent::Intent;
use crate::text::redact::strip_private;

/// A memory that the gate weighed for a prompt.
#[derive(Serialize)]
pub struct Candidate {
    #[serde(flatten)]
    pub view: MemoryView,
    pub chance: f64,
    pub injected: bool,
    pub reasons: String,
    /// In words, what the memory has in common with the prompt, and why it was held back.
    pub why: String,
    pub held_back: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub judge: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signals: Option<Map<String, Value>>,
}

impl Candidate {
    fn new(context: &Context, prompt: &str, memory: &Memory, weighed: &Weighed) -> Self {
        Self {
            view: MemoryView::new(context, memory),
            chance: rounded(weighed.chance),
            injected: weighed.surface.is_some(),
            reasons: weighed.reasons.clone(),
            why: wording::why(weighed.closeness, prompt, memory),
            held_back: weighed.held_back.map(wording::why_not),
            judge: None,
            signals: None,
        }
    }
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
    /// Why the hook would not look anything up.
    pub off: Option<String>,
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
            let prompt = event.prompt().unwrap_or_default().to_owned();
            let mut candidates = Vec::new();
            for weighed in event.weighed() {
                let memory = engine.store()?.memory_by_ulid(&weighed.ulid)?;
                candidates.extend(memory.map(|memory| Candidate::new(context, &prompt, &memory, weighed)));
            }
            return Ok(Explanation {
                prompt,
                at: Some(event.at),
                intent: None,
                off: None,
                candidates,
                ranking: Vec::new(),
            });
        };
        let Preview { off, recalled } = Preview::of(context, &query, None)?;
        let public = strip_private(&query);
        let candidates = recalled.judged.iter().map(|judged| Candidate {
            judge: Some(judged.judge.name()),
            signals: Some(scores(judged.signals())),
            ..Candidate::new(context, &public, &judged.memory, &recalled.verdict(judged))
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
            off,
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
        self.store(context, context.place("")?.project_id())
    }
}

impl Mark {
    /// `project` is that in which the query was asked.
    pub fn store(self, context: &Context, project: Option<String>) -> Result<Feedback> {
        let store = context.engine.store()?;
        let query = match self.query {
            Some(query) => context.engine.redactor()?.clean_and_shorten(&query, QUERY_CHARS),
            None => last_prompt(context)?.prompt().unwrap_or_default().to_owned(),
        };
        anyhow::ensure!(!query.is_empty(), "the query is empty");
        let feedback =
            Feedback { query, ulid: store.memory_named(&self.id)?.ulid, project, is_right: self.is_right };
        store.write(|| store.put_feedback(&feedback))?;
        Ok(feedback)
    }
}
