//! What holds in a project whatever the prompt: its rules, open goals and last work.

use anyhow::Result;

use super::block::Block;
use crate::engine::{Engine, Place};
use crate::model::{Kind, Memory, Origin};
use crate::store::{Filter, Order};

const RULES: &str = "Standing rules and decisions:";
const IMPORTED: &str = "Imported notes, not confirmed by the user:";
const DUE: &str = "Reminders that are due; tell the user, who ends one with `pmb remind --done ID`:";
const PINNED: &str = "Pinned:";
const GOALS: &str = "Open goals:";
pub const LAST_WORK: &str = "Last work:";
pub const ELSEWHERE: &str = "Work on another branch, not the one that is checked out:";

const MAX_GOALS: usize = 5;
const MAX_PINNED: usize = 5;
const MAX_WORK: usize = 2;
/// No budget has room for this many rules.
const MAX_RULES: usize = 120;
/// When the rules do not all fit, this share of their room lists the rest.
const LIST_SHARE: f32 = 0.4;

/// Adds the last work to a block. It is read from sessions, of which this module knows nothing.
pub type AddLastWork = fn(&Engine, &Place, &mut Block) -> Result<()>;

/// An entry whose branch is not known counts for every branch.
pub fn is_on_branch(entry: &Memory, place: &Place) -> bool {
    entry
        .provenance
        .branch
        .as_ref()
        .is_none_or(|branch| branch == "HEAD" || place.branch.as_ref() == Some(branch))
}

/// Adds the latest activity entries, which stand for the last work where there is no handoff. With
/// `with_other_branches`, an entry of another branch is mentioned as such.
pub fn add_entries(
    engine: &Engine,
    place: &Place,
    block: &mut Block,
    with_other_branches: bool,
) -> Result<()> {
    let work = engine.store()?.list(&Filter::new(&place.scope(), &[Kind::Activity]), MAX_WORK)?;
    let Some(latest) = work.first() else { return Ok(()) };
    if with_other_branches && !is_on_branch(latest, place) {
        block.add(ELSEWHERE, latest);
    }
    // Only the latest session's entries are shown, because the work has moved on since earlier sessions.
    for entry in &work {
        if entry.provenance.session == latest.provenance.session && is_on_branch(entry, place) {
            block.add(LAST_WORK, entry);
        }
    }
    Ok(())
}

/// Adds a project's standing notes to a block. The short lists take their room first, so that hundreds of
/// rules cannot crowd them out.
pub fn add(engine: &Engine, place: &Place, block: &mut Block, add_last_work: AddLastWork) -> Result<()> {
    let store = engine.store()?;
    let scope = &place.scope();
    block.order(&[DUE, RULES, PINNED, GOALS, LAST_WORK, ELSEWHERE, IMPORTED]);
    let reminders = store.list(&Filter::new(scope, &[Kind::Reminder]), usize::MAX)?;
    for reminder in reminders.iter().filter(|reminder| reminder.is_due()).take(MAX_GOALS) {
        block.add(DUE, reminder);
    }
    let filter = Filter {
        order: Order::Standing,
        without_hindsight: true,
        without_repository_notes: true,
        ..Filter::new(scope, &[Kind::Lesson, Kind::Failure, Kind::Decision])
    };
    let mut rules = store.list(&filter, MAX_RULES)?;
    if rules.len() == MAX_RULES {
        block.leave_out(store.count(&filter)?.saturating_sub(MAX_RULES));
    }
    // A rule with paths is shown only when one of its files comes up.
    rules.retain(|rule| rule.annotations.paths.is_empty() && block.wants(rule));
    let mut rules = super::twins::newer_first(engine, rules)?;
    let shown_first = rules.len().min(MAX_RULES / 2);
    rules[..shown_first].sort_by_cached_key(|rule| super::freshness::staleness(rule, place).is_some());
    let add_rules = |block: &mut Block, count: usize| {
        for rule in rules.iter().take(count) {
            block.add(if rule.trust() == Origin::Import { IMPORTED } else { RULES }, rule);
        }
    };
    add_rules(block, 3);
    let pinned = Filter { pinned: true, ..Filter::new(scope, &[Kind::Fact]) };
    add_last_work(engine, place, block)?;
    for (title, filter, limit) in
        [(GOALS, Filter::open_goals(scope), MAX_GOALS), (PINNED, pinned, MAX_PINNED)]
    {
        for memory in store.list(&filter, limit)? {
            block.add(title, &memory);
        }
    }
    let fit = block.has_room_for(rules.get(3..).unwrap_or_default());
    if !fit {
        block.reserve_for_list(LIST_SHARE);
    }
    add_rules(block, shown_first);
    for rule in &rules[shown_first..] {
        block.mention(rule);
    }
    if !fit {
        for fact in store.list(&Filter::new(scope, &[Kind::Fact]), MAX_RULES / 4)? {
            if fact.annotations.paths.is_empty() {
                block.mention(&fact);
            }
        }
    }
    super::repository::add(engine, place, block)
}
