//! Merges two states of one memory, field by field.
//!
//! The versions say which value of each field holds. Where the outcome would override a person or be no valid
//! memory, the merge amends it. An amendment is a change like any other, so it reaches every device.

use std::collections::BTreeSet;

use anyhow::Result;

use super::content;
use super::version::Version;
use crate::model::Memory;
use crate::model::edits::{Hand, Mark};
use crate::model::fields::{self, ABSENT, ARCHIVED, CUES, Fields, TAGS, TEXT, TRUST};

pub struct Side<'a> {
    version: &'a Version,
    memory: &'a Memory,
    fields: Fields,
}

impl<'a> Side<'a> {
    pub fn new(version: &'a Version, memory: &'a Memory) -> Self {
        Self { version, memory, fields: Fields::of(memory) }
    }

    /// The change by which a person gave the field its value, if `other` has not seen that change.
    fn unseen_choice(&self, other: &Self, name: &str) -> Option<Mark> {
        let stamp = self.version.stamp(name);
        stamp.person.filter(|mark| stamp.upkeep.is_none() && !other.version.stamp(name).knows(*mark))
    }

    /// A base does not tell which fields were changed or by whom, so each value in it may be a person's.
    fn has_unseen_base_value(&self, other: &Self, name: &str) -> bool {
        let stamp = self.version.stamp(name);
        let is_from_base = stamp.person.is_none() && stamp.upkeep.is_none();
        // An entry of MEMD.md has a base on each device that has read it, and nobody chose its values there.
        is_from_base
            && !self.memory.has_derived_ulid()
            && self.fields.get(name).is_some()
            && !other.version.knows_base_of(self.version)
    }

    /// Tells whether upkeep archived the memory here, while a person was changing it on the other side.
    fn was_archived_unawares(&self, other: &Self) -> bool {
        let stamp = self.version.stamp(ARCHIVED);
        let person_left_it_live = stamp.person.is_none_or(|Mark(_, hash)| hash == ABSENT);
        self.memory.archived_at.is_some()
            && stamp.upkeep.is_some()
            && person_left_it_live
            && other.version.has_persons_news_for(self.version)
    }
}

/// A state of the memory in which a person had chosen values that do not hold.
pub struct Loss {
    pub memory: Memory,
    pub fields: Vec<String>,
}

pub struct Merged {
    pub version: Version,
    pub memory: Memory,
    /// The version has changes that neither side had, so it must be sent.
    pub is_amended: bool,
    pub losses: Vec<Loss>,
    /// The ULID of the note that upkeep put in this memory's place, unaware of a person's change.
    pub overruled_successor: Option<String>,
}

pub struct Merger<'a> {
    pub ours: Side<'a>,
    pub theirs: Side<'a>,
    pub is_team: bool,
}

impl<'a> Merger<'a> {
    fn both_ways(&self) -> [(&Side<'a>, &Side<'a>); 2] {
        [(&self.ours, &self.theirs), (&self.theirs, &self.ours)]
    }

    fn is_sent(&self, name: &str) -> bool {
        content::is_sent(name, self.is_team)
    }

    /// The side whose value of the field holds, and then the other side.
    fn ranked(&self, name: &str) -> (&Side<'a>, &Side<'a>) {
        // What a team never gets, such as trust and enforcement, stays with the words.
        if !self.is_sent(name) {
            return self.ranked(TEXT);
        }
        for (side, other) in self.both_ways() {
            if side.version.beats(other.version, name) {
                return (side, other);
            }
        }
        // Devices that redact differently spell one item in two ways, and the list must have one of them.
        match [TAGS, CUES].iter().find(|list| list.item == fields::family(name)) {
            Some(list) => self.ranked(list.order),
            None => (&self.ours, &self.theirs),
        }
    }

    fn names(&self) -> BTreeSet<&str> {
        let mut names = BTreeSet::new();
        for side in [&self.ours, &self.theirs] {
            names.extend(side.fields.names().chain(side.version.changed_fields()));
        }
        names
    }

    /// Picks each field's value. Upkeep may have built on one person's change and so outrank another's, which
    /// is then made again.
    fn pick(&self, version: &mut Version) -> Fields {
        let mut picked = Fields::default();
        for name in self.names() {
            let (mut winner, loser) = self.ranked(name);
            let stamp = winner.version.stamp(name);
            if winner.version.merges_by_field_with(loser.version)
                && stamp.upkeep.is_some()
                && !stamp.may_have_forgotten()
                && !fields::is_bookkeeping(name)
                && let Some(choice) = loser.unseen_choice(winner, name)
            {
                version.change(name, Hand::Person, choice);
                winner = loser;
            }
            picked.set(name, winner.fields.get(name).cloned());
        }
        picked
    }

    /// Applies the rules that concern several fields at once.
    fn reconcile(&self, merged: &mut Fields) {
        let take =
            |merged: &mut Fields, side: &Side, name: &str| merged.set(name, side.fields.get(name).cloned());
        for (side, other) in self.both_ways() {
            let holds = |merged: &Fields, name: &str| merged.get(name) == side.fields.get(name);
            if holds(merged, ARCHIVED)
                && side.was_archived_unawares(other)
                && other.memory.archived_at.is_none()
            {
                take(merged, other, ARCHIVED);
            }
        }
        if self.is_team || self.ours.memory.text == self.theirs.memory.text {
            return;
        }
        let [ours_first, theirs_first] = self.both_ways();
        let (mut speaker, other) =
            if merged.get(TEXT) == self.ours.fields.get(TEXT) { ours_first } else { theirs_first };
        // Only the user may reword a rule that they enforce.
        if merged.get("enforced").is_some()
            && other.memory.is_enforced()
            && speaker.memory.trust() > other.memory.trust()
            && other.version.has_persons_news_for(speaker.version)
        {
            speaker = other;
        }
        // Approving some words does not approve the ones that replaced them meanwhile.
        take(merged, speaker, TEXT);
        take(merged, speaker, TRUST);
    }

    fn losses(&self, memory: &Memory, merged: &Fields) -> Vec<Loss> {
        let mut losses = Vec::new();
        for (side, other) in self.both_ways() {
            let mut lost = Vec::new();
            for name in side.fields.differences(merged) {
                let matters = match name {
                    TEXT => (&side.memory.text, &side.memory.keyed) != (&memory.text, &memory.keyed),
                    ARCHIVED => side.memory.archived_at.is_some() != memory.archived_at.is_some(),
                    _ => self.is_sent(name) && !fields::is_bookkeeping(name),
                };
                if matters
                    && (side.unseen_choice(other, name).is_some() || side.has_unseen_base_value(other, name))
                {
                    lost.push(name.to_owned());
                }
            }
            if !lost.is_empty() {
                losses.push(Loss { memory: side.memory.clone(), fields: lost });
            }
        }
        losses
    }

    /// `fits` tells whether a memory is within the limits, which two sides together may exceed.
    pub fn merge(&self, fits: impl Fn(&Memory) -> bool) -> Result<Merged> {
        let joined = self.ours.version.join(self.theirs.version);
        let mut version = joined.clone();
        let picked = self.pick(&mut version);
        let mut reconciled = picked.clone();
        let is_by_field = self.ours.version.merges_by_field_with(self.theirs.version);
        if is_by_field {
            self.reconcile(&mut reconciled);
        }
        let mut memory = reconciled.to_memory(self.ours.memory)?;
        if memory != *self.ours.memory && memory != *self.theirs.memory && !fits(&memory) {
            let (side, _) = self.ranked(TAGS.order);
            memory.tags.clone_from(&side.memory.tags);
            memory.metadata.clone_from(&side.memory.metadata);
        }
        let merged = Fields::of(&memory);
        for name in picked.differences(&merged) {
            if self.is_sent(name) {
                version.change(name, Hand::Upkeep, Mark(0, merged.hash(name)));
            }
        }
        let overruled = self
            .both_ways()
            .into_iter()
            .find(|(side, other)| is_by_field && side.was_archived_unawares(other));
        Ok(Merged {
            is_amended: version != joined,
            losses: self.losses(&memory, &merged),
            overruled_successor: overruled.and_then(|(side, _)| side.memory.superseded_by.clone()),
            version,
            memory,
        })
    }
}
