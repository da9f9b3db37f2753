//! Setting a value that can change, such as `user.city`.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::engine::Place;
use crate::model::journal::Event;
use crate::model::{Keyed, Memory, Time};
use crate::ops::view::MemoryView;
use crate::ops::{Context, Effect, Operation};
use crate::record;
use crate::text::intent;

#[derive(Serialize)]
pub struct RecordedValue {
    pub new_ulid: String,
    pub superseded_ulids: Vec<String>,
    /// This list is always empty; clients of pmb-ai expect the key.
    pub negation_ulids: [String; 0],
    pub key: Option<String>,
    pub project: Option<String>,
}

/// An agent cannot make a memory global, but a fact about the user that the user has just typed is theirs.
pub fn keyed_fact(context: &Context, keyed: Keyed, place: &Place) -> Result<Memory> {
    let value = crate::text::analyze::padded_words(&keyed.value);
    let is_typed = |event: &Event| {
        let is_here =
            || context.engine.place(&event.folder).is_ok_and(|there| there.project == place.project);
        let says_it = |prompt: &str| {
            intent::is_first_person(prompt) && crate::text::analyze::padded_words(prompt).contains(&value)
        };
        event.prompt().is_some_and(says_it) && is_here()
    };
    let is_users = keyed.subject.trim().eq_ignore_ascii_case("user")
        && !value.trim().is_empty()
        && context
            .engine
            .store()?
            .events_since(Time::minutes_ago(30), 500)?
            .iter()
            .any(|row| is_typed(&row.event));
    let memory = context.placed(Memory::keyed_fact(keyed, context.origin), place);
    Ok(if is_users { Memory { project: None, ..memory } } else { memory })
}

fn keyed_importance() -> f64 {
    0.85
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RecordKeyedFact {
    subject: String,
    attribute: String,
    value: String,
    #[serde(default = "keyed_importance")]
    importance: f64,
}

impl Operation for RecordKeyedFact {
    const EFFECT: Effect = Effect::Write;
    type Output = RecordedValue;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let Self { subject, attribute, value, importance } = self;
        let memory = keyed_fact(context, Keyed { subject, attribute, value }, &context.place("")?)?;
        let saved = record::save(&context.engine, Memory { importance, ..memory })?;
        Ok(RecordedValue {
            new_ulid: saved.memory.ulid.clone(),
            superseded_ulids: saved.superseded,
            negation_ulids: [],
            key: saved.memory.keyed.as_ref().map(|keyed| keyed.key().replacen('.', "::", 1)),
            project: MemoryView::new(context, &saved.memory).project,
        })
    }
}
