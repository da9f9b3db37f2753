//! Finds what still has the words of erased memories. pmb cannot tell a copy from a coincidence, so it only
//! names these places.

use std::collections::BTreeSet;
use std::path::PathBuf;

use aho_corasick::AhoCorasick;
use anyhow::Result;

use super::turns::main_texts;
use crate::engine::Engine;
use crate::model::Memory;
use crate::model::conversation::KeptTurn;
use crate::sys::{files, names};
use crate::text::{head, quotes::MIN_TELLING_BYTES};

/// A text is recognised by its start.
const START_BYTES: usize = 200;
/// Only so many erased turns are looked for, which bounds the searcher's size.
const MAX_TURNS: usize = 1000;

#[derive(Default, serde::Serialize)]
pub struct Mentions {
    /// The ULIDs of other memories.
    pub quoted_in: Vec<String>,
    /// The sessions that have the words in their journal, turns or checkpoint.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub said_in_sessions: Vec<String>,
    /// The ULIDs of the turns of those sessions that have them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub said_in_turns: Vec<String>,
    /// The memories' source files, and backups and exports under pmb's home.
    pub copies: Vec<PathBuf>,
}

/// The starts of the texts, both as they are and as they stand inside JSON.
fn patterns<'a>(texts: impl Iterator<Item = &'a str>) -> Result<BTreeSet<String>> {
    let mut patterns = BTreeSet::new();
    for text in texts {
        let start = head(text.trim_end_matches('.'), START_BYTES);
        if start.len() >= MIN_TELLING_BYTES {
            let quoted = serde_json::to_string(start)?;
            patterns.extend([start.to_owned(), quoted[1..quoted.len() - 1].to_owned()]);
        }
    }
    Ok(patterns)
}

fn searcher(patterns: &BTreeSet<String>) -> Result<AhoCorasick> {
    Ok(AhoCorasick::builder().ascii_case_insensitive(true).build(patterns)?)
}

/// The texts by which erased turns are recognised, each dressed as a memory.
pub(super) fn texts_of(turns: &[KeptTurn]) -> Vec<Memory> {
    let mut texts = Vec::new();
    for turn in turns.iter().take(MAX_TURNS) {
        texts.extend(main_texts(turn).map(|text| turn.as_memory(text.to_owned())));
    }
    texts
}

impl Mentions {
    pub fn of(engine: &Engine, memories: &[Memory], turns: &[KeptTurn]) -> Result<Self> {
        let erased = &[memories, &texts_of(turns)].concat();
        if erased.is_empty() {
            return Ok(Self::default());
        }
        let store = engine.store()?;
        let values = erased.iter().filter_map(|memory| Some(memory.keyed.as_ref()?.value.as_str()));
        let mut patterns = patterns(erased.iter().map(|memory| memory.text.as_str()).chain(values))?;
        let words = searcher(&patterns)?;
        let quoted_in = store.memories_whose_text(|text| words.is_match(text))?;
        let (said_in_turns, mut said_in_sessions): (Vec<_>, Vec<_>) =
            store.turns_whose_text(|text| words.is_match(text))?.into_iter().unzip();
        said_in_sessions.extend(store.sessions_whose_text(|text| words.is_match(text))?);
        said_in_sessions.sort();
        said_in_sessions.dedup();
        patterns.extend(erased.iter().map(|memory| memory.ulid.clone()));
        Ok(Self { quoted_in, said_in_sessions, said_in_turns, copies: copies(engine, erased, &patterns)? })
    }
}

fn copies(engine: &Engine, erased: &[Memory], patterns: &BTreeSet<String>) -> Result<Vec<PathBuf>> {
    let store = engine.paths.store();
    let mut candidates = files::walk(&engine.paths.home);
    // Closing the store's own files would drop this process's locks on them.
    let is_open = |file: &PathBuf| {
        ["db", "db-wal", "db-shm"].iter().any(|ending| *file == store.with_extension(ending))
    };
    candidates.retain(|file| !is_open(file) && !file.starts_with(engine.paths.indexes()) && file.is_file());
    let marks = searcher(patterns)?;
    // The files are streamed, since another process may cut one short, which would end a mapping's reader.
    let has_match = |file: &PathBuf| {
        std::fs::File::open(file)
            .is_ok_and(|file| marks.stream_find_iter(file).next().is_some_and(|found| found.is_ok()))
    };
    let mut copies: BTreeSet<PathBuf> = candidates.into_iter().filter(has_match).collect();
    copies
        .extend(erased.iter().filter_map(|memory| memory.ledger.source_file()).filter(|file| file.exists()));
    Ok(copies.into_iter().collect())
}

/// Drops the logged faults that quote one of the texts, as an error's message may.
pub(super) fn clear_fault_logs(engine: &Engine, texts: &[String]) -> Result<()> {
    for name in [names::FAULT_LOG, names::OLDER_FAULT_LOG, names::CLEARED_FAULT_LOG] {
        let log = engine.paths.workspace.join(name);
        let Ok(bytes) = std::fs::read(&log) else { continue };
        let words = searcher(&patterns(texts.iter().map(String::as_str))?)?;
        if words.is_match(&bytes) {
            let lines = bytes.split_inclusive(|byte| *byte == b'\n').filter(|line| !words.is_match(*line));
            files::write_atomic(&log, &lines.collect::<Vec<_>>().concat())?;
        }
    }
    Ok(())
}
