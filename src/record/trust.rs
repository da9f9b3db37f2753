//! Who may change which memory. Every change is checked here, whichever front end asked for it.

use crate::model::edits::Hand;
use crate::model::{Memory, Origin, Time};

/// Who makes a change, and how the change reaches the memory.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Actor {
    /// Someone who named the memory, by its id, ref or key.
    Naming(Origin),
    /// Someone who wrote something else, and reaches this memory as a side effect.
    Writing(Origin),
    /// One of pmb's chores, with the trust of the words on which it acts. It is never the user's own hand.
    Upkeep(Origin),
}

impl Actor {
    /// A chore that acts on pmb's own judgement, or on that of the optional LLM.
    pub const CHORE: Self = Self::Upkeep(Origin::Agent);

    pub fn origin(self) -> Origin {
        let (Self::Naming(origin) | Self::Writing(origin) | Self::Upkeep(origin)) = self;
        origin
    }

    pub(super) fn hand(self) -> Hand {
        if matches!(self, Self::Upkeep(_)) { Hand::Upkeep } else { Hand::Person }
    }

    fn is_the_user(self) -> bool {
        matches!(self, Self::Naming(Origin::User) | Self::Writing(Origin::User))
    }

    /// Origins sort from the most trusted to the least.
    pub(super) fn is_trusted_less_than(self, memory: &Memory) -> bool {
        self.origin() > memory.trust()
    }
}

/// Whether the two say the same thing, to the same project and files.
fn says_the_same(old: &Memory, new: &Memory) -> bool {
    (&old.text, old.kind, &old.project, &old.annotations.paths)
        == (&new.text, new.kind, &new.project, &new.annotations.paths)
}

fn changes_what_is_enforced(old: &Memory, new: &Memory) -> bool {
    let is_live = |memory: &Memory| memory.archived_at.is_none() && !memory.draft;
    !new.is_enforced()
        || !says_the_same(old, new)
        || is_live(old) != is_live(new)
        || old.expires_at != new.expires_at
}

fn weakens(old: &Memory, new: &Memory) -> bool {
    !says_the_same(old, new)
        || old.expires_at != new.expires_at
        || (old.archived_at.is_none() && new.archived_at.is_some())
        || old.draft != new.draft
        || (old.pinned && !new.pinned)
        || new.importance < old.importance
        || new.trust() > old.trust()
}

/// Whether the change gives words more trust than they had, or than the actor has.
fn forges(actor: Actor, old: Option<&Memory>, new: &Memory) -> bool {
    let had_that_trust =
        old.is_some_and(|old| old.text == new.text && old.trust() <= new.trust() && old.draft == new.draft);
    let gains_force = new.is_enforced() && !old.is_some_and(Memory::is_enforced);
    (actor.is_trusted_less_than(new) && !had_that_trust) || (gains_force && !actor.is_the_user())
}

/// A chore may put away what is no longer shown anyway: a draft, or a memory whose time has passed.
fn only_tidies(actor: Actor, old: &Memory, new: &Memory) -> bool {
    let has_lapsed = old.draft || old.expires_at.is_some_and(|end| end <= Time::now());
    let is_only_archived = new.archived_at.is_some()
        && *new == Memory { archived_at: new.archived_at, metadata: new.metadata.clone(), ..old.clone() };
    matches!(actor, Actor::Upkeep(_)) && has_lapsed && is_only_archived
}

/// Why the actor may not turn `old` into `new`, if it may not. Without `old` the memory is new, and without
/// `new` it is erased.
pub fn objection(actor: Actor, old: Option<&Memory>, new: Option<&Memory>) -> Option<&'static str> {
    if let Some(old) = old {
        if new.is_some_and(|new| only_tidies(actor, old, new)) {
            return None;
        }
        if old.is_enforced()
            && !actor.is_the_user()
            && new.is_none_or(|new| changes_what_is_enforced(old, new))
        {
            return Some("the user enforces that rule, so only they can change it");
        }
        let is_side_effect = !matches!(actor, Actor::Naming(_));
        if is_side_effect && actor.is_trusted_less_than(old) && new.is_none_or(|new| weakens(old, new)) {
            return Some("that would weaken a more trusted memory");
        }
    }
    if new.is_some_and(|new| forges(actor, old, new)) {
        return Some("only the user can approve or enforce a memory, or write in their name");
    }
    None
}
