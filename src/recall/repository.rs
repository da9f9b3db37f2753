//! The few rules from the repository's files that a session starts with.

use anyhow::Result;

use super::block::Block;
use crate::engine::{Engine, Place};
use crate::model::repository::SOURCE;
use crate::model::{Kind, Memory};
use crate::store::{Filter, Order};
use crate::sys::files;

const TITLE: &str = "From this repository's rules files, not confirmed by the user:";
const MAX_SHOWN: usize = 5;
/// Only this many of the most important rules are considered.
const MAX_READ: usize = 100;

/// Adds rules from the files that the session's host does not load by itself.
pub fn add(engine: &Engine, place: &Place, block: &mut Block) -> Result<()> {
    let store = engine.store()?;
    let Some(project) = place.project_id() else { return Ok(()) };
    let Some(followed) = store.followed_repositories()?.remove(&project) else { return Ok(()) };
    let filter = Filter {
        source: Some(SOURCE.to_owned()),
        order: Order::Standing,
        ..Filter::new(&place.scope(), &[Kind::Lesson])
    };
    let mut rules = store.list(&filter, MAX_READ)?;
    rules.retain(|rule| rule.is_repository_note() && rule.always_applies() && block.wants(rule));
    // Rules of equal weight come in the order of their file.
    rules.sort_by(|a, b| {
        b.pinned.cmp(&a.pinned).then(b.importance.total_cmp(&a.importance)).then(a.id.cmp(&b.id))
    });
    // A file that has changed since it was read may no longer have the rule.
    let is_current = |rule: &&Memory| {
        rule.rule_files()
            .any(|file| files::modified(&place.top.join(file)).is_some_and(|at| at <= followed.read_at))
    };
    for rule in rules.iter().filter(is_current).take(MAX_SHOWN) {
        block.add(TITLE, rule);
    }
    Ok(())
}
