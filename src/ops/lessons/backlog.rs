//! The agent's batch of drafts to settle, and of notes to give cues.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{Kind, Memory};
use crate::ops::{Context, Effect, Operation, check_limit, defaults};
use crate::teach::backlog;
use crate::text::shorten;

const HOW: &str = "Settle these with one record_batch call. A draft is from the user's prompt: if it lasts, restate it \
    as {type, content, cues, replaces: its id}; if not, send {id, dismiss: true}; if you cannot tell, leave it. Give a \
    note {id, cues}: about four short requests or symptoms that should bring it back, in other words than its own.";

const MAX_TEXT_CHARS: usize = 600;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Backlog {
    #[serde(default = "defaults::number::<20>")]
    pub limit: usize,
}

impl Operation for Backlog {
    const EFFECT: Effect = Effect::Read;
    type Output = Batch;

    fn run(self, context: &Context) -> Result<Batch> {
        let all = backlog::of(&context.engine, &context.scope(false)?)?;
        let limit = check_limit("limit", self.limit)?;
        let item = |memory: &Memory| Item {
            id: memory.short_id().to_owned(),
            kind: memory.kind,
            content: shorten(&memory.text, MAX_TEXT_CHARS),
        };
        // Drafts that the agent leaves must not keep the notes out of every batch.
        let room_for_drafts = limit.saturating_sub(all.without_cues.len()).max(limit.div_ceil(2));
        let drafts: Vec<Item> = all.drafts.iter().take(room_for_drafts).map(item).collect();
        let without_cues: Vec<Item> = all.without_cues.iter().take(limit - drafts.len()).map(item).collect();
        let remaining = all.drafts.len() + all.without_cues.len() - drafts.len() - without_cues.len();
        Ok(Batch { how: HOW, drafts, without_cues, remaining })
    }
}

#[derive(Serialize)]
pub struct Item {
    pub id: String,
    pub kind: Kind,
    pub content: String,
}

#[derive(Serialize)]
pub struct Batch {
    pub how: &'static str,
    pub drafts: Vec<Item>,
    pub without_cues: Vec<Item>,
    /// How many more wait after this batch.
    pub remaining: usize,
}
