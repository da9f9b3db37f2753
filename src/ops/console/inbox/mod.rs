//! The inbox: one list of all that needs the user, and one operation that clears any part of it.

mod items;

use std::collections::{BTreeMap, HashSet};

use anyhow::{Result, bail, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::lists::listed;
use super::pages::denials;
use crate::model::Memory;
use crate::ops::duplicates::pairs::Dedupe;
use crate::ops::lessons::review::{Decide, Ruling};
use crate::ops::memories::sharing::TeamLoss;
use crate::ops::paging::{self, Paging};
use crate::ops::view::MemoryView;
use crate::ops::{Context, Effect, Operation};
use crate::recall::freshness;
use crate::record;
use items::{Group, Item, Matter, STORED_DAYS};

const ITEMS_A_PAGE: usize = 50;
const CHANGED: &str = "it has been changed or settled meanwhile";

#[derive(Serialize)]
pub struct Row {
    pub key: String,
    pub matter: Matter,
    pub memory: MemoryView,
    pub rival: Option<MemoryView>,
    pub detail: String,
    /// For a rule that is often ignored, what enforcing it would do.
    pub denials: Option<String>,
}

#[derive(Serialize)]
pub struct Listing {
    pub rows: Vec<Row>,
    pub paging: Paging,
    /// The keys of all items in the list, on every page.
    pub keys: Vec<String>,
    /// The number of items in each group that has any.
    pub groups: BTreeMap<Group, usize>,
    pub stored_days: i64,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Inbox {
    #[serde(default)]
    group: Option<String>,
    #[serde(default)]
    cursor: String,
}

impl Operation for Inbox {
    const EFFECT: Effect = Effect::Read;
    type Output = Listing;

    fn run(self, context: &Context) -> Result<Listing> {
        let wanted: Option<Group> = self.group.map(|name| name.parse()).transpose()?;
        let (mut items, mut groups) = (items::waiting(context)?, BTreeMap::new());
        for item in &items {
            *groups.entry(item.matter.group()).or_default() += 1;
        }
        items.retain(|item| wanted.is_none_or(|group| item.matter.group() == group));
        let keys = items.iter().map(Item::key).collect();
        let page = paging::cut(items, Item::place, &self.cursor, ITEMS_A_PAGE)?;
        let row = |item: Item| Row {
            key: item.key(),
            matter: item.matter,
            memory: listed(context, &item.memory),
            rival: item.rival.map(|rival| listed(context, &rival)),
            denials: (item.matter == Matter::Ignored).then(|| denials(context, &item.memory)),
            detail: item.detail,
        };
        let rows = page.rows.into_iter().map(row).collect();
        Ok(Listing { rows, paging: page.paging, keys, groups, stored_days: STORED_DAYS })
    }
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Choice {
    /// Everything stays, and a draft is approved
    Keep,
    /// The item's memory is archived
    Drop,
    /// Of a pair, the rival is archived
    DropRival,
    Enforce,
    Promote,
}

#[derive(Default, Serialize)]
pub struct Cleared {
    pub cleared: usize,
    /// Why each of the others still waits.
    pub refusals: Vec<String>,
    /// If this is set, nothing was done: the caller must accept the loss first.
    pub team_warning: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Clear {
    keys: Vec<String>,
    choice: Choice,
    #[serde(default)]
    accepts_team_loss: bool,
}

impl Operation for Clear {
    const EFFECT: Effect = Effect::Write;
    type Output = Cleared;

    fn run(self, context: &Context) -> Result<Cleared> {
        let keys: HashSet<String> = self.keys.into_iter().collect();
        let mut items = items::waiting(context)?;
        items.retain(|item| keys.contains(&item.key()));
        items.sort_by_cached_key(Item::place);
        let lost = |item: &Item| match self.choice {
            Choice::Drop | Choice::Promote => Some(item.memory.clone()),
            Choice::DropRival => item.rival.clone(),
            Choice::Keep | Choice::Enforce => None,
        };
        let lost: Vec<Memory> = items.iter().filter_map(lost).collect();
        if !self.accepts_team_loss
            && let Some(loss) = TeamLoss::by_archiving(context, &lost)?
        {
            return Ok(Cleared { team_warning: Some(loss.to_string()), ..Cleared::default() });
        }
        let refusals = vec![CHANGED.to_owned(); keys.len().saturating_sub(items.len())];
        let mut done = Cleared { refusals, ..Cleared::default() };
        for item in &items {
            if keys.len() > 1 && self.choice == Choice::Drop && item.is_weighty() {
                done.refusals.push(
                    "an enforced rule, or your note against an agent's, is only dropped by itself".into(),
                );
                continue;
            }
            match settle(context, item, self.choice) {
                Ok(()) => done.cleared += 1,
                Err(error) if crate::store::is_fault(&error) && done.cleared == 0 => return Err(error),
                Err(error) => done.refusals.push(format!("{error:#}")),
            }
        }
        Ok(done)
    }
}

fn settle(context: &Context, item: &Item, choice: Choice) -> Result<()> {
    let store = context.engine.store()?;
    for note in item.rival.iter().chain([&item.memory]) {
        // An earlier item of the same batch may have archived one of the notes, which ends the question.
        let Some(now) = store.memory(note.id)?.filter(|now| now.archived_at.is_none()) else { return Ok(()) };
        ensure!(now.text == note.text, CHANGED);
    }
    let decide = |ruling| Decide { id: item.memory.ulid.clone(), ruling }.run(context).map(drop);
    match (item.pair, choice, item.matter) {
        (Some(id), Choice::Keep, _) => Dedupe::Keep(id).run(context).map(drop),
        (Some(id), Choice::Drop | Choice::DropRival, _) => {
            Dedupe::Merge { id, reverse: choice == Choice::DropRival }.run(context).map(drop)
        }
        (_, Choice::Drop, _) => decide(Ruling::Retire),
        (_, Choice::Keep, Matter::Draft | Matter::Junk | Matter::Proposed) => decide(Ruling::Approve),
        (_, Choice::Keep, Matter::Stale) => confirm(context, &item.memory),
        (_, Choice::Keep, _) => store.write(|| store.dismiss(&item.name(), &item.stamp())),
        (_, Choice::Enforce, Matter::Ignored) => decide(Ruling::Enforce(true)),
        (_, Choice::Promote, Matter::Shared) => decide(Ruling::Promote),
        _ => bail!("that choice does not fit an item of the kind {}", item.matter),
    }
}

/// Ties a note to its files as they are now, so that agents are no longer told that it may be stale.
fn confirm(context: &Context, note: &Memory) -> Result<()> {
    let (engine, place) = (&context.engine, context.place_with_id(note.project.as_deref())?);
    let files: Vec<String> = freshness::ties(note).into_iter().map(|tie| tie.path).collect();
    engine.store()?.write(|| {
        let old = engine.store()?.memory_named(&note.ulid)?;
        record::update(engine, context.actor(), &old, |note| {
            note.metadata.shift_remove(freshness::KEY);
            *note = freshness::tied(note.clone(), &place, &files);
        })
        .map(drop)
    })
}
