//! One note taking the place of another, which stays as history.

use anyhow::{Result, bail};

use super::{Actor, update};
use crate::engine::Engine;
use crate::model::{Kind, Memory, Origin, Scope, Time};
use crate::store::Store;
use crate::text::rule::{self, Rule};

const MAX_COMPARED: usize = 20;

#[derive(Default)]
pub struct Succession {
    /// The notes that are history now.
    pub replaced: Vec<Memory>,
    /// The notes that stay live until the user decides.
    pub waiting: Vec<Memory>,
}

/// The note that a `replaces` names, by its ULID or its ref.
pub fn named_predecessor(store: &Store, note: &Memory) -> Result<Option<Memory>> {
    let Some(name) = &note.annotations.replaces else { return Ok(None) };
    let found = store.memory_by_ulid(&name.to_uppercase())?.or(store.memory_by_ref(name)?);
    Ok(found.filter(|old| old.id != note.id))
}

/// Anyone may restate a draft. Otherwise a note gives way only to one that is trusted as much, in the same
/// project, and an enforced rule only ever to the user's own hand.
fn may_replace(new: &Memory, old: &Memory) -> bool {
    let outranks = new.trust() <= old.trust() && (!old.pinned || new.trust() == Origin::User);
    let is_restated = old.draft && new.trust() <= Origin::Agent;
    !old.is_enforced() && new.project == old.project && (outranks || is_restated)
}

/// Archives `old` as replaced by `new`.
pub fn supersede(engine: &Engine, actor: Actor, old: &Memory, new: &Memory) -> Result<Memory> {
    let saved = update(engine, actor, old, |old| {
        (old.archived_at, old.superseded_by) = (Some(Time::now()), Some(new.ulid.clone()));
    });
    Ok(saved?.memory)
}

impl Succession {
    fn settle(&mut self, engine: &Engine, old: Memory, new: &Memory) -> Result<()> {
        if old.archived_at.is_some() || !new.is_searchable() {
            return Ok(());
        }
        if may_replace(new, &old) {
            self.replaced.push(supersede(engine, Actor::Naming(new.trust()), &old, new)?);
        } else {
            self.waiting.push(old);
        }
        Ok(())
    }

    /// Carries out a stored note's `replaces`.
    pub fn as_named(engine: &Engine, note: &Memory) -> Result<Self> {
        let mut succession = Self::default();
        if let Some(old) = named_predecessor(engine.store()?, note)? {
            succession.settle(engine, old, note)?;
        }
        Ok(succession)
    }

    /// The same, and for the user's own rule or decision also retires those that it plainly reverses.
    pub fn after(engine: &Engine, note: &Memory) -> Result<Self> {
        let mut succession = Self::as_named(engine, note)?;
        // A rule for a while must not end one that lasts.
        if note.trust() != Origin::User
            || note.expires_at.is_some()
            || !matches!(note.kind, Kind::Lesson | Kind::Decision)
            || note.draft
        {
            return Ok(succession);
        }
        let scope = Scope::Project(note.project.clone());
        for other in rules_sharing_words(engine.store()?, &scope, &rule::gist(&note.text))? {
            if other.id == note.id
                || other.project != note.project
                || other.annotations.paths != note.annotations.paths
            {
                continue;
            }
            // Past sessions are imported in any order, so the stored rule may be the later one.
            if other.worded_at() <= note.worded_at() && rule::reverses(&note.text, &other.text) {
                succession.settle(engine, other, note)?;
            } else if other.worded_at() > note.worded_at()
                && other.expires_at.is_none()
                && rule::reverses(&other.text, &note.text)
            {
                Self::default().settle(engine, note.clone(), &other)?;
            }
        }
        Ok(succession)
    }
}

/// Archives the sources of a joined draft that the user has just approved. It is refused if one has changed
/// since, because the draft would then bring an old value back.
pub fn retire_sources(engine: &Engine, actor: Actor, joined: &Memory) -> Result<()> {
    for ulid in joined.ledger.sources() {
        let source = engine.store()?.memory_by_ulid(ulid)?;
        let is_as_it_was = |source: &Memory| {
            source.is_searchable()
                && source.worded_at() <= joined.created_at
                && source.project == joined.project
                && !(source.pinned || source.enforced || source.expires_at.is_some())
                && source.annotations.paths.is_empty()
        };
        let Some(source) = source.filter(is_as_it_was) else {
            bail!(
                "a note that this draft joins has changed since; `pmb lessons retire {}` drops the draft",
                joined.short_id()
            );
        };
        supersede(engine, actor, &source, joined)?;
    }
    Ok(())
}

/// The live rules and decisions that have most of a rule's words.
fn rules_sharing_words(store: &Store, scope: &Scope, rule: &Rule) -> Result<Vec<Memory>> {
    // A stem may end in another letter than its word.
    let start = |token: &String| crate::text::head(token, token.len().max(4) - 1).to_owned();
    let starts: Vec<String> = rule.asked.iter().chain(rule.forbidden.iter().flatten()).map(start).collect();
    store.rules_with(scope, &starts, MAX_COMPARED)
}
