//! What the user changes.

use anyhow::{Result, bail};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::model::{Keyed, Memory};
use crate::ops::duplicates::pairs::{Dedupe, PairView};
use crate::ops::lessons::review::{Decide, Ruling};
use crate::ops::memories::explain::Mark;
use crate::ops::memories::forget::{Archived, Forget, Restore};
use crate::ops::memories::update::Update;
use crate::ops::view::MemoryView;
use crate::ops::{Context, Effect, Operation};
use crate::record;
use crate::store::Feedback;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AddMemory {
    pub text: String,
    #[serde(default = "add_memory_kind")]
    pub kind: String,
}

fn add_memory_kind() -> String {
    "fact".to_owned()
}

impl Operation for AddMemory {
    const EFFECT: Effect = Effect::Write;
    type Output = MemoryView;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let Self { text, kind } = self;
        let memory = context.new_memory(kind.parse()?, text, &context.place("")?);
        Ok(MemoryView::new(context, &record::save(&context.engine, memory)?.memory))
    }
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EditMemory {
    pub id: String,
    #[serde(default)]
    pub text: Option<String>,
    #[serde(default)]
    pub pinned: Option<bool>,
    #[serde(default)]
    pub tags: Option<Vec<String>>,
    #[serde(default)]
    pub cues: Option<Vec<String>>,
    #[serde(default)]
    pub paths: Option<Vec<String>>,
}

impl Operation for EditMemory {
    const EFFECT: Effect = Effect::Write;
    type Output = Option<MemoryView>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let Self { id, mut text, pinned, tags, cues, paths } = self;
        let mut old = context.engine.store()?.memory_named(&id)?;
        if let Some(keyed) = old.keyed.clone()
            && let Some(value) = text.take()
        {
            let new = Memory {
                project: old.project,
                tags: old.tags,
                pinned: old.pinned,
                annotations: old.annotations,
                ..Memory::keyed_fact(Keyed { value, ..keyed }, context.origin)
            };
            old = record::save(&context.engine, new)?.memory;
        }
        let is_dropped = |tag: &String| {
            tags.as_ref().is_some_and(|kept| !kept.iter().any(|kept| kept.eq_ignore_ascii_case(tag)))
        };
        let remove_tags = old.tags.into_iter().filter(is_dropped).collect();
        let update = Update {
            ids: vec![old.ulid],
            text,
            pinned,
            cues,
            paths,
            remove_tags,
            add_tags: tags.unwrap_or_default(),
            ..Update::default()
        };
        Ok(update.run(context)?.pop())
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ForgetMemory {
    pub id: String,
}

impl Operation for ForgetMemory {
    const EFFECT: Effect = Effect::Write;
    type Output = Option<Archived>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        Ok(Forget(vec![self.id]).run(context)?.pop())
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RestoreMemory {
    pub id: String,
}

impl Operation for RestoreMemory {
    const EFFECT: Effect = Effect::Write;
    type Output = Option<MemoryView>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        Ok(Restore(vec![self.id]).run(context)?.pop())
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DecideLesson {
    pub id: String,
    pub ruling: String,
    #[serde(default)]
    pub text: String,
}

impl Operation for DecideLesson {
    const EFFECT: Effect = Effect::Write;
    type Output = MemoryView;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let Self { id, ruling, text } = self;
        let ruling = match &*ruling {
            "approve" => Ruling::Approve,
            "retire" => Ruling::Retire,
            "reword" => Ruling::Reword(text),
            "enforce" | "relax" => Ruling::Enforce(ruling == "enforce"),
            "promote" => Ruling::Promote,
            _ => bail!("unknown ruling {ruling:?}: use approve, retire, reword, enforce, relax or promote"),
        };
        Decide { id, ruling }.run(context)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SettlePair {
    pub id: i64,
    pub action: String,
}

impl Operation for SettlePair {
    const EFFECT: Effect = Effect::Write;
    type Output = Option<PairView>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let Self { id, action } = self;
        let operation = match &*action {
            "merge" | "merge_reversed" => Dedupe::Merge { id, reverse: action != "merge" },
            "keep" => Dedupe::Keep(id),
            "undo" => Dedupe::Undo(Some(id)),
            _ => bail!("unknown action {action:?}: use merge, merge_reversed, keep or undo"),
        };
        Ok(operation.run(context)?.pop())
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MarkMemory {
    pub id: String,
    pub query: String,
    pub right: bool,
}

impl Operation for MarkMemory {
    const EFFECT: Effect = Effect::Write;
    type Output = Feedback;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let Self { id, query, right } = self;
        Mark { id, is_right: right, query: Some(query) }.run(context)
    }
}
