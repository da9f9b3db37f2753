//! Keeps what people did: a change that lost a conflict goes into the memory's history, and a merge that upkeep
//! made in ignorance of a change is taken back.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::json;

use super::merge::Loss;
use super::replica::{Known, Replica};
use super::version::Version;
use crate::model::fields::{self, Fields, TEXT};
use crate::model::{Memory, stable_hash};
use crate::record::{self, Actor};
use crate::store::{VERSION_REF, version_ref};

/// Under this key, the metadata of a copy in the history names the fields that lost, unless only the text did.
pub const LOST_FIELDS: &str = "lost_in_sync";

/// A ULID that every device derives alike from `ulid` and `hash`.
pub fn related_ulid(ulid: &str, hash: u64) -> Result<String> {
    let id = ulid::Ulid::from_string(ulid)?;
    Ok(ulid::Ulid::from_parts(id.timestamp_ms(), id.random() ^ u128::from(hash | 1)).to_string())
}

/// For a copy in the history, returns the ULID of the memory that it belonged to.
pub fn original_of(memory: &Memory) -> Option<&str> {
    memory.reference.as_ref()?.strip_prefix(VERSION_REF)?.split(':').next()
}

impl Replica<'_> {
    pub fn has_ever_had(&self, ulid: &str) -> Result<bool> {
        Ok(self.known(ulid)?.is_some() || self.store.memory_by_ulid(ulid)?.is_some())
    }

    /// Archives a copy of the state that lost. Every device that sees the conflict gives the copy the same ULID.
    pub fn keep_in_history(&mut self, Loss { memory: loser, fields: lost }: &Loss) -> Result<()> {
        // Two devices may make one copy from slightly different states, which is no conflict of people.
        if original_of(loser).is_some() && !lost.iter().any(|name| name == TEXT) {
            return Ok(());
        }
        let values = Fields::of(loser);
        let mut content = loser.text.clone();
        for name in lost.iter().filter(|name| *name != TEXT) {
            content += &format!("\n{name} {}", values.hash(name));
        }
        let hash = stable_hash(&content);
        let ulid = related_ulid(&loser.ulid, hash)?;
        if self.has_ever_had(&ulid)? {
            return Ok(());
        }
        self.conflicts += 1;
        let reference = version_ref(&loser.ulid, &content);
        // `record` keeps the user's text under the same ref when an agent edits it.
        if self.store.has_ref(&reference)? {
            return Ok(());
        }
        let mut copy = Memory {
            id: 0,
            ulid,
            reference: Some(reference),
            superseded_by: Some(loser.ulid.clone()),
            archived_at: Some(loser.created_at),
            keyed: None,
            enforced: false,
            ..loser.clone()
        };
        if content != loser.text {
            let families: BTreeSet<&str> = lost.iter().map(|name| fields::family(name)).collect();
            copy.metadata.insert(LOST_FIELDS.to_owned(), json!(families));
        }
        self.save(&mut copy)?;
        // Staging would not offer an archived memory to a team.
        if self.team().is_some_and(|team| team.may_have(&copy)) {
            self.stage_content(&copy, Known::default())?;
        }
        Ok(())
    }

    /// A merged note repeats what its sources said, so it would bring back what a person has since forgotten or
    /// reworded. It is archived, and its other sources stand by themselves again.
    pub fn take_back_overruled_merges(&mut self) -> Result<()> {
        for (changed, successor) in std::mem::take(&mut self.overruled_merges) {
            let Some(merged) = self.store.memory_by_ulid(&successor)? else { continue };
            let version = self.known(&successor)?.unwrap_or_default().version;
            let is_untouched = !version.has_persons_news_for(&Version::default());
            if !merged.ledger.sources().contains(&changed) || merged.archived_at.is_some() || !is_untouched {
                continue;
            }
            record::archive(self.engine, Actor::Upkeep(merged.trust()), &merged)?;
            for ulid in merged.ledger.sources() {
                if let Some(source) = self.store.memory_by_ulid(ulid)?
                    && source.superseded_by.as_ref() == Some(&successor)
                {
                    record::update(self.engine, Actor::Upkeep(source.trust()), &source, |source| {
                        (source.archived_at, source.superseded_by) = (None, None);
                    })?;
                }
            }
        }
        Ok(())
    }
}
