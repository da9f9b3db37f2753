//! What holds in a project whatever the prompt: its rules, open goals and last work.

use anyhow::Result;

use super::block::Block;
use crate::engine::{Engine, Place};
use crate::model::{Kind, Origin};
use crate::store::{Filter, Order};

const RULES: &str = "Standing rules and decisions:";
const IMPORTED: &str = "Imported notes, not confirmed by the user:";
const DUE: &str = "Reminders that are due; tell the user, who ends one with `pmb remind --done ID`:";
const PINNED: &str = "Pinned:";
const GOALS: &str = "Open goals:";
const LAST_WORK: &str = "Last work:";

const MAX_GOALS: usize = 5;
const MAX_PINNED: usize = 5;
const MAX_WORK: usize = 3;
/// More than any budget holds.
const MAX_RULES: usize = 60;

/// The short lists take their room first, so that hundreds of rules cannot crowd them out.
pub fn add(engine: &Engine, place: &Place, block: &mut Block) -> Result<()> {
    let (store, scope) = (engine.store()?, &place.scope());
    block.order(&[DUE, RULES, PINNED, GOALS, LAST_WORK, IMPORTED]);
    let reminders = store.list(&Filter::new(scope, &[Kind::Reminder]), usize::MAX)?;
    reminders
        .iter()
        .filter(|reminder| reminder.is_due())
        .take(MAX_GOALS)
        .for_each(|reminder| block.add(DUE, reminder));
    let filter = Filter {
        order: Order::Standing,
        ..Filter::new(scope, &[Kind::Lesson, Kind::Failure, Kind::Decision])
    };
    let mut rules = store.list(&filter, MAX_RULES)?;
    rules.sort_by_cached_key(|rule| super::freshness::staleness(rule, place).is_some());
    if rules.len() == MAX_RULES {
        block.leave_out(store.count(&filter)?.saturating_sub(MAX_RULES));
    }
    let add_rules = |block: &mut Block, count: usize| {
        for rule in rules.iter().take(count) {
            block.add(if rule.trust() == Origin::Import { IMPORTED } else { RULES }, rule);
        }
    };
    add_rules(block, 3);
    let pinned = Filter { pinned: true, ..Filter::new(scope, &[Kind::Fact]) };
    for (title, filter, limit) in [
        (LAST_WORK, Filter::new(scope, &[Kind::Activity]), MAX_WORK),
        (GOALS, Filter::open_goals(scope), MAX_GOALS),
        (PINNED, pinned, MAX_PINNED),
    ] {
        store.list(&filter, limit)?.iter().for_each(|memory| block.add(title, memory));
    }
    add_rules(block, MAX_RULES);
    Ok(())
}
