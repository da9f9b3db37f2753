//! Gathers all that waits for the user.

use std::collections::HashMap;

use anyhow::Result;

use crate::engine::Place;
use crate::model::time::DAY;
use crate::model::{Kind, Memory, Origin, Scope, Time, named_enum, stable_hash};
use crate::ops::duplicates::pairs::pair_views;
use crate::ops::lessons::review::{Reason, Review};
use crate::ops::{Context, Operation};
use crate::recall::freshness;
use crate::store::{Filter, PairState};
use crate::text::claim::Relation;

/// What an agent stored waits for this many days. After that it counts as accepted.
pub const STORED_DAYS: i64 = 30;
const NOTES: [Kind; 4] = [Kind::Fact, Kind::Lesson, Kind::Failure, Kind::Decision];

named_enum! {
    /// What an item asks of the user. The inbox lists them in this order.
    Matter "matter" {
        Conflict = "conflict",
        Proposed = "proposed",
        Reversed = "reversed",
        Ignored = "ignored",
        Draft = "draft",
        Junk = "junk",
        Stale = "stale",
        Stored = "stored",
        Duplicate = "duplicate",
        Shared = "shared",
    }
}

named_enum! {
    Group "group" {
        Contradictions = "contradictions",
        Ignored = "ignored",
        Drafts = "drafts",
        Stale = "stale",
        Stored = "stored",
        Duplicates = "duplicates",
    }
}

impl Matter {
    pub fn group(self) -> Group {
        match self {
            Self::Conflict | Self::Proposed | Self::Reversed => Group::Contradictions,
            Self::Ignored => Group::Ignored,
            Self::Draft | Self::Junk => Group::Drafts,
            Self::Stale => Group::Stale,
            Self::Stored => Group::Stored,
            Self::Duplicate | Self::Shared => Group::Duplicates,
        }
    }
}

pub struct Item {
    pub matter: Matter,
    /// The memory that is archived if the user drops the item.
    pub memory: Memory,
    /// The memory that contradicts or repeats it.
    pub rival: Option<Memory>,
    pub pair: Option<i64>,
    /// What pmb has noticed, such as how a file has changed.
    pub detail: String,
    /// A dismissed item waits again once this number has changed.
    round: u32,
}

impl Item {
    fn new(matter: Matter, memory: Memory) -> Self {
        Self { matter, memory, rival: None, pair: None, detail: String::new(), round: 0 }
    }

    pub fn name(&self) -> String {
        let rival = self.rival.as_ref().map_or("", Memory::short_id);
        format!("{}:{}:{rival}", self.matter, self.memory.ulid)
    }

    /// This changes with the words, so that no decision falls on words which the user has not seen.
    pub fn stamp(&self) -> String {
        let rival = self.rival.as_ref().map_or("", |rival| &rival.text);
        format!("{:x}", stable_hash(&format!("{} {}\n{rival}", self.round, self.memory.text)))
    }

    pub fn key(&self) -> String {
        format!("{}:{}", self.name(), self.stamp())
    }

    /// Whether the user must have seen the item to drop it. A selection reaches items on other pages.
    pub fn is_weighty(&self) -> bool {
        let outranks_rival = self.rival.as_ref().is_some_and(|rival| self.memory.trust() < rival.trust());
        self.memory.is_enforced() || (self.matter.group() == Group::Contradictions && outranks_rival)
    }

    /// The oldest comes first, so that a new item moves no row of its own kind.
    pub fn place(&self) -> (u8, i64, String) {
        (self.matter as u8, self.memory.created_at.0, self.name())
    }
}

fn of_review(context: &Context, items: &mut Vec<Item>) -> Result<()> {
    let store = context.engine.store()?;
    let counts = store.follow_through()?;
    for waiting in (Review { all_projects: false }).run(context)? {
        let matter = match waiting.reason {
            Reason::Draft => Matter::Draft,
            Reason::Broken => Matter::Ignored,
            Reason::Shared => Matter::Shared,
            Reason::Reversed => Matter::Reversed,
            Reason::Proposed => Matter::Proposed,
            Reason::Junk => Matter::Junk,
        };
        let mut item = Item::new(matter, waiting.view.memory);
        if let Some(ulid) = &waiting.proposal_ulid {
            item.rival = store.memory_by_ulid(ulid)?;
        }
        if let Some(counts) = counts.get(&item.memory.ulid).filter(|_| matter == Matter::Ignored) {
            item.detail = format!("ignored {} times, followed {}", counts.ignored, counts.followed);
            item.round = counts.ignored.max(1).ilog2();
        }
        items.push(item);
    }
    Ok(())
}

fn of_pairs(context: &Context, scope: &Scope, items: &mut Vec<Item>) -> Result<()> {
    for pair in pair_views(context, scope, usize::MAX, |pair| pair.state == PairState::Pending)? {
        let differs =
            [Relation::Conflict, Relation::NewValue].iter().any(|one| pair.relation.starts_with(one.name()));
        let item = Item::new(if differs { Matter::Conflict } else { Matter::Duplicate }, pair.other.memory);
        items.push(Item {
            rival: Some(pair.kept.memory),
            pair: Some(pair.id),
            detail: pair.relation,
            ..item
        });
    }
    Ok(())
}

fn of_notes(context: &Context, scope: &Scope, items: &mut Vec<Item>) -> Result<()> {
    let mut places: HashMap<Option<String>, Place> = HashMap::new();
    let since = Time::now().minus(STORED_DAYS * DAY);
    let filter = Filter::new(scope, &NOTES).without_repository_notes();
    for note in context.engine.store()?.list(&filter, usize::MAX)? {
        if note.metadata.contains_key(freshness::KEY) {
            if !places.contains_key(&note.project) {
                places.insert(note.project.clone(), context.place_with_id(note.project.as_deref())?);
            }
            if let Some(detail) = freshness::staleness(&note, &places[&note.project]) {
                items.push(Item { detail, ..Item::new(Matter::Stale, note.clone()) });
            }
        }
        if note.trust() == Origin::Agent && note.worded_at() >= since {
            items.push(Item::new(Matter::Stored, note));
        }
    }
    Ok(())
}

pub fn waiting(context: &Context) -> Result<Vec<Item>> {
    let scope = context.scope(false)?;
    let mut items = Vec::new();
    of_review(context, &mut items)?;
    of_pairs(context, &scope, &mut items)?;
    of_notes(context, &scope, &mut items)?;
    // A reversal that is also a waiting pair is one question.
    let pairs: std::collections::HashSet<_> =
        items.iter().filter(|item| item.pair.is_some()).map(both_ids).collect();
    items.retain(|item| item.matter != Matter::Reversed || !pairs.contains(&both_ids(item)));
    let dismissed = context.engine.store()?.dismissals()?;
    items.retain(|item| dismissed.get(&item.name()) != Some(&item.stamp()));
    Ok(items)
}

fn both_ids(item: &Item) -> (u32, u32) {
    let (own, rival) = (item.memory.id, item.rival.as_ref().map_or(0, |rival| rival.id));
    (own.min(rival), own.max(rival))
}
