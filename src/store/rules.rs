//! Finds lessons and decisions by their words, and notes by their paths. These queries read the store itself,
//! because a search index could lag.

use aho_corasick::{AhoCorasick, AhoCorasickKind, Match};
use anyhow::Result;

use super::Store;
use crate::model::memory::{MemoryId, PAST_SESSION};
use crate::model::{Memory, Scope};

const MAX_NEEDLES: usize = 128;

const HAS_PATHS: &str = r#"archived_at IS NULL AND instr(metadata, '"paths":')"#;

impl Store {
    /// The index only saves time and is no part of the store's format, so it needs no migration.
    pub fn index_notes_with_paths(&self) -> Result<()> {
        self.run(
            &format!("CREATE INDEX IF NOT EXISTS memories_paths ON memories (project) WHERE {HAS_PATHS}"),
            [],
        )
        .map(drop)
    }

    /// The live notes whose paths cover one of `files`, the most trusted and then the newest first.
    pub fn notes_on_files(&self, scope: &Scope, files: &[String]) -> Result<Vec<Memory>> {
        if files.is_empty() {
            return Ok(Vec::new());
        }
        let condition = format!("project IN (?, '') AND {HAS_PATHS}");
        let mut notes = self.memories(&condition, [scope.project().unwrap_or_default()])?;
        notes.retain(|note| note.is_searchable() && files.iter().any(|file| note.annotations.covers(file)));
        notes.sort_by_key(|note| (note.trust(), std::cmp::Reverse(note.created_at)));
        Ok(notes)
    }

    pub fn has_enforced_rule(&self, scope: &Scope) -> Result<bool> {
        let sql = "SELECT 1 FROM memories WHERE project IN (?, '') AND enforced AND archived_at IS NULL";
        Ok(self.value::<bool>(sql, [scope.project().unwrap_or_default()])?.is_some())
    }

    /// Finds the rules that have a needle at the start of a word. Returns every enforced one, and then the
    /// `most` others that have the most needles. A repository's notes have as many places again, so that they
    /// cannot crowd out the rest.
    pub fn rules_with(&self, scope: &Scope, needles: &[String], most: usize) -> Result<Vec<Memory>> {
        let mut needles: Vec<&String> =
            needles.iter().filter(|needle| (2..100).contains(&needle.len())).collect();
        needles.sort();
        needles.dedup();
        // An enforced rule must not be missed because its needle was among those left out.
        let has_all_needles = needles.len() <= MAX_NEEDLES;
        needles.truncate(MAX_NEEDLES);
        let finder = AhoCorasick::builder()
            .ascii_case_insensitive(true)
            .kind(Some(AhoCorasickKind::NoncontiguousNFA))
            .build(needles)?;
        let sql = format!(
            "SELECT id, enforced, text FROM memories INDEXED BY memories_rules WHERE project IN (?, '') \
                   AND kind IN ('lesson', 'failure', 'decision') AND archived_at IS NULL AND NOT draft \
                   AND {}",
            super::query::not_among(PAST_SESSION, &super::query::is_hindsight())
        );
        let mut found: Vec<(bool, u32, MemoryId)> =
            self.all(&sql, [scope.project().unwrap_or_default()], |row| {
                let text = crate::text::head(row.get_ref(2)?.as_str()?, 2000);
                let lowered = (!text.is_ascii()).then(|| crate::text::analyze::fold(text));
                let text = lowered.as_deref().unwrap_or(text);
                let starts_word = |found: &Match| {
                    !text.as_bytes()[..found.start()].last().is_some_and(u8::is_ascii_alphanumeric)
                };
                let matches = finder.find_overlapping_iter(text).filter(starts_word);
                let distinct = matches.fold(0u128, |seen, found| seen | 1 << found.pattern().as_usize());
                Ok((row.get(1)?, distinct.count_ones(), row.get(0)?))
            })?;
        found.retain(|(is_enforced, matches, _)| *matches > 0 || (*is_enforced && !has_all_needles));
        found.sort_unstable_by(|a, b| b.cmp(a));
        let mut own_places = most + found.iter().filter(|(is_enforced, ..)| *is_enforced).count();
        let mut repository_places = most;
        let mut rules = Vec::new();
        for (.., id) in found {
            if own_places == 0 {
                break;
            }
            let places = if self.is_repository_note(id)? { &mut repository_places } else { &mut own_places };
            let Some(left) = places.checked_sub(1) else { continue };
            *places = left;
            if let Some(rule) = self.memory(id)?
                && rule.is_searchable()
            {
                rules.push(rule);
            }
        }
        Ok(rules)
    }
}
