//! Decides which value of each field holds. Every device decides alike, in whatever order the versions come.
//!
//! A version has a *base*, which is the whole memory as one device first sent it, and a stamp for each field
//! that has changed since. Format 1 had only bases, and made a new one for every change.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::model::Time;
use crate::model::edits::{Hand, Mark};

/// A stamp remembers this many earlier changes. An older one passes for a conflict, which only adds history.
const MAX_REPLACED: usize = 32;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    #[default]
    Present,
    /// The owner no longer shares the memory.
    Withdrawn,
    /// The memory was deleted as outdated, and the same text may be stored again.
    Dropped,
    Erased,
}

/// The changes that led to a field's value. The person's change ranks first, so upkeep can replace only the
/// value that it has seen.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Stamp {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub person: Option<Mark>,
    /// Upkeep's latest change after the person's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub upkeep: Option<Mark>,
    /// The latest changes by people that have been overwritten, or that lost a conflict.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    replaced: BTreeSet<Mark>,
}

static UNCHANGED: Stamp = Stamp { person: None, upkeep: None, replaced: BTreeSet::new() };

impl Stamp {
    pub fn knows(&self, change: Mark) -> bool {
        self.person == Some(change) || self.replaced.contains(&change)
    }

    pub fn may_have_forgotten(&self) -> bool {
        self.replaced.len() == MAX_REPLACED
    }

    fn remember(&mut self, changes: impl IntoIterator<Item = Mark>) {
        self.replaced.extend(changes.into_iter().filter(|change| Some(*change) != self.person));
        while self.replaced.len() > MAX_REPLACED {
            self.replaced.pop_first();
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Version {
    /// For each device, the time of its last base that has gone into this version.
    seen: BTreeMap<String, i64>,
    /// When the base that holds was made, and on which device.
    #[serde(rename = "stamp")]
    base: (i64, String),
    #[serde(default)]
    pub state: State,
    /// This grows when the memory is withdrawn or shared again. Only versions of one round are merged by field.
    #[serde(default)]
    round: u32,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    fields: BTreeMap<String, Stamp>,
}

impl Version {
    /// Makes a new base. Its time is above every one seen so far, whatever the clock says.
    pub fn rebased(&self, device: &str, now: Time, state: State) -> Self {
        let time = self.seen.values().max().map_or(0, |last| last.saturating_add(1)).max(now.0);
        let mut next = Self { base: (time, device.to_owned()), state, ..self.clone() };
        next.seen.insert(device.to_owned(), time);
        if state != self.state {
            next.round = self.round.saturating_add(1);
        }
        if state == State::Erased {
            next.fields.clear();
        }
        next
    }

    /// Records a change. It ranks above the one that it replaces, so a wrong clock can only decide which of two
    /// people wins a conflict.
    pub fn change(&mut self, name: &str, hand: Hand, Mark(time, hash): Mark) {
        let above =
            |last: Option<Mark>| Mark(last.map_or(time, |last| time.max(last.0.saturating_add(1))), hash);
        let stamp = self.fields.entry(name.to_owned()).or_default();
        match hand {
            Hand::Upkeep => stamp.upkeep = Some(above(stamp.upkeep)),
            Hand::Person => {
                let replaced = stamp.person.replace(above(stamp.person));
                stamp.upkeep = None;
                stamp.remember(replaced);
            }
        }
    }

    pub fn stamp(&self, name: &str) -> &Stamp {
        self.fields.get(name).unwrap_or(&UNCHANGED)
    }

    /// Who gave the field its value, and when.
    pub fn last_change(&self, name: &str) -> (Hand, i64) {
        let stamp = self.stamp(name);
        match stamp.upkeep {
            Some(mark) => (Hand::Upkeep, mark.0),
            None => (Hand::Person, stamp.person.map_or(self.base.0, |mark| mark.0)),
        }
    }

    pub fn changed_fields(&self) -> impl Iterator<Item = &str> {
        self.fields.keys().map(String::as_str)
    }

    /// The same version without its changes to these fields, for which it has those of `other`.
    pub fn with_stamps_of(&self, other: &Self, names: &[&str]) -> Self {
        let mut version = self.clone();
        for name in names {
            match other.fields.get(*name) {
                Some(stamp) => version.fields.insert((*name).to_owned(), stamp.clone()),
                None => version.fields.remove(*name),
            };
        }
        version
    }

    pub fn is_deleted(&self) -> bool {
        self.state >= State::Dropped
    }

    pub fn base_device(&self) -> &str {
        &self.base.1
    }

    pub fn knows_base_of(&self, other: &Self) -> bool {
        self.seen.get(&other.base.1) >= Some(&other.base.0)
    }

    /// Tells whether a person has made a change of which `other` knows nothing, even one that has lost a conflict.
    pub fn has_persons_news_for(&self, other: &Self) -> bool {
        self.fields.iter().any(|(name, stamp)| {
            let theirs = other.stamp(name);
            let is_news = |mark: &Mark| !theirs.knows(*mark);
            stamp.person.iter().any(is_news)
                || (!theirs.may_have_forgotten() && stamp.replaced.iter().any(is_news))
        })
    }

    pub fn merges_by_field_with(&self, other: &Self) -> bool {
        self.state == State::Present && other.state == State::Present && self.round == other.round
    }

    /// A deletion beats everything else.
    fn rank(&self) -> impl Ord {
        (self.is_deleted().then_some(self.state), self.round, &self.base)
    }

    /// A device that makes a new base has seen no change to a field, so a person's change outranks every base.
    fn rank_of(&self, name: &str) -> impl Ord {
        let stamp = self.stamp(name);
        (stamp.person, stamp.person.is_none().then_some(&self.base), stamp.upkeep)
    }

    /// Tells whether this version's value of the field holds against that of `other`. In a tie neither does.
    pub fn beats(&self, other: &Self, name: &str) -> bool {
        if self.merges_by_field_with(other) {
            self.rank_of(name) > other.rank_of(name)
        } else {
            self.rank() > other.rank()
        }
    }

    /// The version that has the changes of both.
    pub fn join(&self, other: &Self) -> Self {
        let mut joined = if other.rank() > self.rank() { other } else { self }.clone();
        for (device, time) in self.seen.iter().chain(&other.seen) {
            let known = joined.seen.entry(device.clone()).or_insert(*time);
            *known = (*known).max(*time);
        }
        if !self.merges_by_field_with(other) {
            return joined;
        }
        joined.fields.clear();
        for name in self.changed_fields().chain(other.changed_fields()) {
            let (winner, loser) = if other.beats(self, name) { (other, self) } else { (self, other) };
            let (mut stamp, lost) = (winner.stamp(name).clone(), loser.stamp(name));
            stamp.remember(lost.replaced.iter().copied().chain(lost.person));
            if stamp != UNCHANGED {
                joined.fields.insert(name.to_owned(), stamp);
            }
        }
        joined
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_order_and_any_clocks_give_one_result_and_no_edit_loses_to_its_past() {
        let mut random = fastrand::Rng::with_seed(8);
        for _ in 0..500 {
            let first =
                |device: usize| Version::default().rebased(&device.to_string(), Time(1), State::Present);
            let (mut devices, mut sent) = ([0, 0, 2].map(first), Vec::new());
            for _ in 0..20 {
                let n = random.usize(..3);
                let (before, time) = (devices[n].clone(), random.i64(0..50));
                if let Some(other) = random.choice(&sent).filter(|_| random.bool()) {
                    devices[n] = before.join(other);
                } else if !before.is_deleted() && random.u8(..20) == 0 {
                    devices[n] = before.rebased(&n.to_string(), Time(time), State::Erased);
                } else if !before.is_deleted() {
                    let name = ["text", "pinned"][random.usize(..2)];
                    let hand = [Hand::Person, Hand::Upkeep][random.usize(..2)];
                    devices[n].change(name, hand, Mark(time, random.u32(..3)));
                    assert!(devices[n].beats(&before, name));
                    assert_eq!(before.join(&devices[n]), devices[n]);
                }
                sent.push(devices[n].clone());
            }
            sent.extend(devices.clone());
            let ends = devices.map(|own| {
                random.shuffle(&mut sent);
                sent.iter().fold(own, |own, other| own.join(other))
            });
            assert!(ends[0] == ends[1] && ends[1] == ends[2]);
        }
    }
}
