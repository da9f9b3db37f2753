//! Decides which of two states of a memory holds. Every device decides alike, in whatever order they come.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::model::Time;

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

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Version {
    /// For each device, the stamp of its last change that has gone into this version.
    seen: BTreeMap<String, i64>,
    /// When the change that holds was made, and on which device.
    stamp: (i64, String),
    #[serde(default)]
    pub state: State,
}

pub struct Merged {
    pub version: Version,
    pub takes_theirs: bool,
    /// Neither version was made with knowledge of the other.
    pub is_conflict: bool,
}

impl Version {
    /// The new stamp is above every stamp seen so far, so a wrong clock can only decide who wins a conflict.
    pub fn next(&self, device: &str, now: Time, state: State) -> Self {
        let stamp = self.seen.values().max().map_or(0, |last| last.saturating_add(1)).max(now.0);
        let mut seen = self.seen.clone();
        seen.insert(device.to_owned(), stamp);
        Self { seen, stamp: (stamp, device.to_owned()), state }
    }

    pub fn is_deleted(&self) -> bool {
        self.state >= State::Dropped
    }

    fn knows(&self, other: &Self) -> bool {
        other.seen.iter().all(|(device, stamp)| self.seen.get(device) >= Some(stamp))
    }

    /// A deletion beats every edit. The result is `None` if `theirs` brings nothing new.
    pub fn merge(&self, theirs: &Self) -> Option<Merged> {
        let rank = |version: &Self| (version.is_deleted(), version.stamp.clone());
        let takes_theirs = rank(theirs) > rank(self);
        let mut version = if takes_theirs { theirs } else { self }.clone();
        for (device, stamp) in self.seen.iter().chain(&theirs.seen) {
            let known = version.seen.entry(device.clone()).or_insert(*stamp);
            *known = (*known).max(*stamp);
        }
        if version == *self {
            return None;
        }
        Some(Merged { version, takes_theirs, is_conflict: !theirs.knows(self) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_order_and_any_clocks_give_one_result_and_no_edit_loses_to_its_past() {
        let mut random = fastrand::Rng::with_seed(8);
        let merged = |own: Version, other: &Version| own.merge(other).map_or(own, |merged| merged.version);
        for _ in 0..500 {
            let (mut devices, mut sent) = ([(); 3].map(|()| Version::default()), Vec::new());
            for _ in 0..12 {
                let n = random.usize(..3);
                if let Some(other) = random.choice(&sent).filter(|_| random.bool()) {
                    devices[n] = merged(devices[n].clone(), other);
                } else if !devices[n].is_deleted() {
                    let state = if random.u8(..12) == 0 { State::Erased } else { State::Present };
                    let next = devices[n].next(&n.to_string(), Time(random.i64(0..1000)), state);
                    assert!(
                        devices[n]
                            .merge(&next)
                            .is_some_and(|merged| merged.takes_theirs && !merged.is_conflict)
                    );
                    devices[n] = next;
                }
                sent.push(devices[n].clone());
            }
            let ends = devices.map(|own| {
                random.shuffle(&mut sent);
                sent.iter().fold(own, merged)
            });
            assert!(ends[0] == ends[1] && ends[1] == ends[2]);
        }
    }
}
