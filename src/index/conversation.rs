//! The indexes of the conversations' pieces. They are files of their own, so that no hook pays for their size
//! and no note waits behind them for its vector.
//!
//! The indexes only grow. They keep the pieces of a turn that is gone until they are rewritten, and a search
//! checks every hit against the store.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::vector_writer::Writer;
use super::word_writer::{self, Document};
use super::{Indexes, Part, Progress, Section, Vectors, Words, name_of, vectors, words};
use crate::embed::Encoder;
use crate::model::conversation::{KeptTurn, PieceId};
use crate::model::{Scope, Time};
use crate::store::{Feed, FiledTurn, Mark};
use crate::sys::{deadline::Deadline, files};
use crate::text::{analyze, pieces};

pub(super) const WORDS_LOCK: &str = "turn-words";
pub(super) const VECTORS_LOCK: &str = "turn-vectors";
/// Whoever has this lock makes the vectors. It gives up [`VECTORS_LOCK`] after each batch.
const EMBEDDER_LOCK: &str = "turn-embedder";
const PIECES_AT_ONCE: usize = 256;
const TURNS_AT_ONCE: u32 = 200;
/// A search reads at most this many turns that the word index lacks. With more, an import is at work.
const MAX_UNINDEXED_TURNS: u32 = 1000;
/// The indexes are rewritten when one in this many of their pieces is dead.
const LIVE_FOR_EACH_DEAD: u32 = 4;

/// A piece's number, its section and its text.
fn numbered_pieces(filed: &FiledTurn) -> Vec<(PieceId, Section, String)> {
    let section = Section::new(filed.filed_under.as_deref(), Part::Bulk);
    let pieces = pieces::of(&filed.turn.messages);
    let first = filed.turn.id + 1 - pieces.len() as u32;
    (first..).zip(pieces).map(|(id, piece)| (id, section, pieces::search_text(&piece))).collect()
}

fn keys(section: Section, text: &str) -> Vec<String> {
    analyze::terms(text)
        .iter()
        .map(String::as_str)
        .chain([""])
        .map(|term| words::key(section, term))
        .collect()
}

/// Lists the word index's documents for the next turns after a piece.
pub(super) fn documents_after(store: &crate::store::Store, piece: i64) -> Result<Vec<Document>> {
    let mut documents = Vec::new();
    for filed in store.turns_after(piece as PieceId, TURNS_AT_ONCE)? {
        let seq = filed.turn.id.into();
        if filed.turn.is_erased() {
            documents.push(Document { seq, id: filed.turn.id, keys: None });
        }
        for (id, section, text) in numbered_pieces(&filed) {
            documents.push(Document { seq, id, keys: Some(keys(section, &text)) });
        }
    }
    Ok(documents)
}

impl Indexes<'_> {
    pub(super) fn turn_words_folder(&self) -> PathBuf {
        self.folder.join(format!("turns-{}", super::words_name()))
    }

    /// Conversations get vectors only from a model on this machine, so that they are sent to no provider.
    fn turn_encoder(&self) -> Option<(PathBuf, &Encoder)> {
        let (model, encoder) = self.encoders.in_use()?;
        if matches!(encoder, Encoder::Remote(..)) {
            return None;
        }
        Some((self.folder.join(format!("turns-{}", self.encoders.stem(model))), encoder))
    }

    pub(super) fn turn_vectors_stem(&self) -> Option<PathBuf> {
        self.turn_encoder().map(|(stem, _)| stem)
    }

    /// The sections of the conversations' indexes that a scope sees.
    pub fn turn_sections(&self, scope: &Scope) -> Result<Vec<Section>> {
        let mut sections = Section::in_scope(self.store, scope, &[Part::Bulk])?;
        for former in self.store.former_projects(scope)? {
            sections.push(Section::new(Some(&former), Part::Bulk));
        }
        Ok(sections)
    }

    pub fn turn_words(&self, deadline: Deadline) -> Result<Words> {
        let stop = deadline.halved();
        Words::open_with_recent(&self.turn_words_folder(), self.store, Feed::Turns, |mark| {
            let mut recent = HashMap::new();
            for filed in self.store.turns_after(mark as PieceId, MAX_UNINDEXED_TURNS)?.iter().rev() {
                if stop.has_passed() {
                    break;
                }
                for (id, section, text) in numbered_pieces(filed) {
                    recent.insert(id, keys(section, &text));
                }
            }
            Ok(recent)
        })
    }

    pub fn turn_vectors(&self) -> Result<Option<Vectors>> {
        let Some((stem, encoder)) = self.turn_encoder() else { return Ok(None) };
        Vectors::open_as_stored(&stem, self.store, Feed::Turns, encoder).map(Some)
    }

    /// Returns how many pieces the word index lacks, and at most how many the vector index lacks.
    pub fn turn_backlog(&self) -> Result<(i64, i64)> {
        let last = self.store.last_of(Feed::Turns)?;
        if last == 0 {
            return Ok((0, 0));
        }
        let worded = words::mark(&self.turn_words_folder(), self.store, Feed::Turns)?.seq;
        let embedded = match self.turn_vectors_stem() {
            Some(stem) => vectors::mark(&stem, self.store, Feed::Turns)?.seq,
            None => last,
        };
        Ok(((last - worded).max(0), (last - embedded).max(0)))
    }

    /// Counts the turns that can so far be found only by their words, though a model could give them vectors.
    pub fn turns_without_vectors(&self) -> Result<u32> {
        if self.turn_backlog()?.1 == 0 {
            return Ok(0);
        }
        let Some(vectors) = self.turn_vectors()? else { return Ok(0) };
        let turns = self.store.pieces_between(Time(i64::MIN), Time(i64::MAX))?;
        Ok(turns.iter().filter(|pieces| !vectors.has(*pieces.end())).count() as u32)
    }

    pub fn first_turn_without_vectors(&self) -> Result<Option<KeptTurn>> {
        let Some(stem) = self.turn_vectors_stem() else { return Ok(None) };
        let embedded = vectors::mark(&stem, self.store, Feed::Turns)?.seq;
        Ok(self.store.turns_after(embedded as PieceId, 1)?.pop().map(|filed| filed.turn))
    }

    pub(super) fn catch_up_turn_words(&self, patience: Deadline) -> Result<()> {
        while self.turn_backlog()?.0 > 0 {
            let Some(_lock) = self.lock(WORDS_LOCK, patience)? else { break };
            word_writer::catch_up(&self.turn_words_folder(), self.store, Feed::Turns, false)?;
        }
        Ok(())
    }

    /// Makes the missing vectors, those of the newest turns first. This may take an hour after a large import.
    pub fn catch_up_turn_vectors(&self, patience: Deadline, progress: Progress) -> Result<()> {
        let Some((stem, encoder)) = self.turn_encoder() else { return Ok(()) };
        let mut done = 0;
        while self.turn_backlog()?.1 > 0 {
            let Some(_embedder) = self.lock(EMBEDDER_LOCK, patience)? else { break };
            loop {
                let (embedded, left) = self
                    .embed_newest(&stem, encoder)
                    .with_context(|| format!("cannot write the index {}", stem.display()))?;
                done += embedded;
                progress(done, done + left);
                if left == 0 {
                    break;
                }
                // An erasure may be waiting for the lock.
                std::thread::sleep(Duration::from_millis(30));
            }
        }
        Ok(())
    }

    /// Embeds one batch. Returns how many pieces that was, and how many are left.
    fn embed_newest(&self, stem: &std::path::Path, encoder: &Encoder) -> Result<(u64, u64)> {
        ensure!(self.store.is_in_place(), "the store has been moved or deleted");
        let _lock = self.lock(VECTORS_LOCK, Deadline::NONE)?;
        let stored = Vectors::open_as_stored(stem, self.store, Feed::Turns, encoder)?;
        let mut writer = Writer::open(stem, vectors::header(stem, self.store, Feed::Turns)?)?;
        let present = writer.mark();
        let goal = self.store.next_mark(&name_of(stem), Feed::Turns, present)?;
        let (mut batch, mut left) = (Vec::new(), 0);
        for pieces in self.store.pieces_between(Time(i64::MIN), Time(i64::MAX))? {
            let last = *pieces.end();
            if !(present.seq + 1..=goal.seq).contains(&last.into()) || stored.has(last) {
                continue;
            }
            if batch.len() >= PIECES_AT_ONCE {
                left += pieces.count() as u64;
            } else if let Some(filed) = self.store.turn_with_piece(last)? {
                batch.extend(numbered_pieces(&filed));
            }
        }
        let texts: Vec<&str> = batch.iter().map(|(_, _, text)| text.as_str()).collect();
        let encoded = encoder.embed_all(&texts)?;
        let slots =
            batch.iter().zip(&encoded).map(|((id, section, _), one)| (*id, Some((*section, one.bytes()))));
        writer.put(slots, &encoder.centre())?;
        writer.commit(if left == 0 { goal } else { Mark { seq: present.seq, ..goal } })?;
        Ok((encoded.len() as u64, left))
    }

    /// Rewrites the indexes if they have grown by many pieces that are gone.
    pub fn shrink_turn_indexes(&self) -> Result<()> {
        let dead = self.store.dead_pieces()?;
        if dead < PIECES_AT_ONCE as u32 || dead * LIVE_FOR_EACH_DEAD < words::count(&self.turn_words_folder())
        {
            return Ok(());
        }
        self.purge_turns()
    }

    /// Rewrites the indexes so that they keep nothing of the turns that the store no longer has.
    pub(super) fn purge_turns(&self) -> Result<()> {
        let dead = self.store.dead_pieces()?;
        if dead == 0 {
            return Ok(());
        }
        let _locks = (self.lock(VECTORS_LOCK, Deadline::NONE)?, self.lock(WORDS_LOCK, Deadline::NONE)?);
        word_writer::catch_up(&self.turn_words_folder(), self.store, Feed::Turns, true)?;
        if let Some((stem, encoder)) = self.turn_encoder() {
            self.copy_live_vectors(&stem, encoder)?;
        }
        self.store.write(|| self.store.clear_dead_pieces(dead))
    }

    fn copy_live_vectors(&self, stem: &std::path::Path, encoder: &Encoder) -> Result<()> {
        let mark = vectors::mark(stem, self.store, Feed::Turns)?;
        let old = Vectors::open_as_stored(stem, self.store, Feed::Turns, encoder)?;
        let draft = self.folder.join("turns-draft");
        let mut writer = Writer::open(&draft, None)?;
        let mut live = self.store.pieces_between(Time(i64::MIN), Time(i64::MAX))?;
        live.sort_by_key(|pieces| *pieces.start());
        for turns in live.chunks(TURNS_AT_ONCE as usize) {
            let ids = turns.iter().cloned().flatten();
            writer.put(ids.filter_map(|id| Some((id, Some(old.stored(id)?)))), &encoder.centre())?;
        }
        writer.commit(mark)?;
        drop((old, writer));
        // Without its slots an index reads as empty, so the old slots never meet the new data.
        files::remove_if_present(&stem.with_added_extension("slots"))?;
        for ending in ["data", "slots"] {
            std::fs::rename(draft.with_added_extension(ending), stem.with_added_extension(ending))?;
        }
        Ok(())
    }
}
