//! Reading the tantivy index together with the rows that it does not have yet.
//!
//! Each term carries its section as a prefix, so postings and counts are a project's own and
//! routine activity never changes what a word is worth among the notes.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use tantivy::columnar::Column;
use tantivy::fieldnorm::FieldNormReader;
use tantivy::postings::{Postings, TermInfo};
use tantivy::schema::{Field, IndexRecordOption};
use tantivy::{DocId, DocSet, Index, InvertedIndexReader, SegmentReader, TERMINATED, Term};

use super::{Holders, Section, name_of};
use crate::graph::entities;
use crate::graph::entity::Entity;
use crate::model::memory::MemoryId;
use crate::model::{Memory, Scope};
use crate::store::{Change, Feed, Mark, Store};
use crate::sys::deadline::Deadline;
use crate::text::analyze;

/// With a longer backlog, as during an import, a hook reads only the notes that the index lacks.
const MAX_HURRIED_BACKLOG: i64 = 2000;

pub(super) const ID: Field = Field::from_field_id(0);
pub(super) const TERMS: Field = Field::from_field_id(1);

pub(super) fn key(section: Section, term: &str) -> String {
    format!("{:08x}{term}", section.0)
}

/// The term under which an author's memories are found, for each word of the name.
pub fn author_term(word: &str) -> String {
    format!("@{}", analyze::fold(word))
}

/// The term under which the definitions of a name are found, in its own case.
pub fn definition_term(name: &str) -> String {
    format!("={name}")
}

/// The empty term comes once in every memory, so that its frequency counts a section.
pub(super) fn keys(memory: &Memory) -> Vec<String> {
    let mut terms = analyze::terms(&format!("{} {}", memory.search_text(), memory.tags.join(" ")));
    terms.extend(analyze::terms(&memory.annotations.cues.join("\n")));
    terms.extend(entities::of(memory).iter().map(Entity::term));
    terms.extend(memory.provenance.author.iter().flat_map(|author| analyze::words(author)).map(author_term));
    terms.extend(memory.metadata_text("symbol").map(definition_term));
    terms.iter().map(String::as_str).chain([""]).map(|term| key(Section::of(memory), term)).collect()
}

pub struct Posting {
    pub id: MemoryId,
    pub count: u32,
    /// The length of the memory, in terms.
    pub length: u32,
}

struct Segment {
    reader: SegmentReader,
    terms: Arc<InvertedIndexReader>,
    lengths: FieldNormReader,
    ids: Column<u64>,
}

#[derive(Default)]
pub struct Words {
    segments: Vec<Segment>,
    /// The present keys of memories that changed after the index's mark.
    recent: HashMap<MemoryId, Vec<String>>,
    is_far_behind: bool,
    /// The memories that a token must not learn of, not even from a count or a score.
    withheld: HashSet<MemoryId>,
}

/// Opens the segments directly, because the lock of an `IndexReader` would block and needs a writable folder.
fn read(folder: &Path) -> Result<(Vec<Segment>, Mark)> {
    let index = Index::open_in_dir(folder)?;
    let meta = index.load_metas()?;
    let segments = meta.segments.into_iter().map(|segment| -> Result<Segment> {
        let reader = SegmentReader::open(&index.segment(segment))?;
        let terms = reader.inverted_index(TERMS)?;
        let lengths = reader.get_fieldnorms_reader(TERMS)?;
        Ok(Segment { ids: reader.fast_fields().u64("id")?, terms, lengths, reader })
    });
    let payload = meta.payload.unwrap_or_default();
    let (seq, seal) = payload.split_once(' ').unwrap_or((&payload, "0"));
    Ok((segments.collect::<Result<_>>()?, Mark { seq: seq.parse()?, seal: seal.parse()? }))
}

/// The form in which a commit records its mark.
pub(super) fn payload(mark: Mark) -> String {
    format!("{} {}", mark.seq, mark.seal)
}

fn read_if_sound(folder: &Path) -> Option<(Vec<Segment>, Mark)> {
    // A merge may remove a segment between the reading of the list and its opening.
    (0..2).find_map(|_| std::panic::catch_unwind(|| read(folder)).ok()?.ok())
}

/// An index reads as empty if it does not open, or if it has followed another store than this one.
fn read_usable(folder: &Path, store: &Store, feed: Feed) -> Result<(Vec<Segment>, Mark)> {
    match read_if_sound(folder) {
        Some((segments, mark)) if store.has_reached(&name_of(folder), feed, mark)? => Ok((segments, mark)),
        _ => Ok(Default::default()),
    }
}

pub(super) fn mark(folder: &Path, store: &Store, feed: Feed) -> Result<Mark> {
    Ok(read_usable(folder, store, feed)?.1)
}

/// Counts the memories in an index, whichever store they are from.
pub(super) fn count(folder: &Path) -> u32 {
    let (segments, _) = read_if_sound(folder).unwrap_or_default();
    segments.iter().map(|segment| segment.reader.num_docs()).sum()
}

impl Words {
    pub(super) fn open(folder: &Path, store: &Store, scope: &Scope, deadline: Deadline) -> Result<Self> {
        let (segments, Mark { mut seq, .. }) = read_usable(folder, store, Feed::Memories)?;
        let last_seq = store.last_seq()?;
        let stop = deadline.halved();
        let mut recent = HashMap::new();
        let mut take = |changes: Vec<Change>| {
            for change in changes {
                let visible = change.memory.filter(|memory| scope.sees(memory));
                recent.insert(change.id, visible.as_ref().map(keys).unwrap_or_default());
            }
        };
        let is_far_behind = last_seq - seq > MAX_HURRIED_BACKLOG && deadline.is_set();
        if is_far_behind {
            take(store.note_changes_after(seq, MAX_HURRIED_BACKLOG as usize)?);
        }
        while !is_far_behind && !stop.has_passed() {
            let changes = store.changes_after(seq, 256)?;
            let Some(last) = changes.last() else { break };
            seq = last.seq;
            take(changes);
        }
        let withheld = store.withheld(scope)?;
        for id in &withheld {
            recent.remove(id);
        }
        Ok(Self { segments, recent, is_far_behind, withheld })
    }

    /// Opens an index whose documents never change. `recent` gives the keys of those after a sequence number.
    pub(super) fn open_with_recent(
        folder: &Path,
        store: &Store,
        feed: Feed,
        recent: impl FnOnce(i64) -> Result<HashMap<MemoryId, Vec<String>>>,
    ) -> Result<Self> {
        let (segments, mark) = read_usable(folder, store, feed)?;
        Ok(Self { segments, recent: recent(mark.seq)?, ..Self::default() })
    }

    pub fn withholds_any(&self) -> bool {
        !self.withheld.is_empty()
    }

    pub fn withholds(&self, id: MemoryId) -> bool {
        self.withheld.contains(&id)
    }

    /// How many memories of a segment have a term.
    fn count(&self, segment: &Segment, term: &TermInfo) -> Result<u32> {
        if self.withheld.is_empty() {
            return Ok(term.doc_freq);
        }
        let mut postings = segment.terms.read_postings_from_terminfo(term, IndexRecordOption::Basic)?;
        let mut count = 0;
        while postings.doc() != TERMINATED {
            let id = segment.ids.first(postings.doc()).unwrap_or(0) as MemoryId;
            count += u32::from(!segment.reader.is_deleted(postings.doc()) && !self.withholds(id));
            postings.advance();
        }
        Ok(count)
    }

    pub fn lags(&self) -> bool {
        self.is_far_behind || !self.recent.is_empty()
    }

    pub fn postings(&self, sections: &[Section], term: &str) -> Result<Vec<Posting>> {
        let mut found = Vec::new();
        for key in sections.iter().map(|section| key(*section, term)) {
            for segment in &self.segments {
                let postings = segment
                    .terms
                    .read_postings(&Term::from_field_text(TERMS, &key), IndexRecordOption::WithFreqs)?;
                let Some(mut postings) = postings else { continue };
                while postings.doc() != TERMINATED {
                    let doc = postings.doc();
                    if let Some(id) = self.current_id(segment, doc) {
                        found.push(Posting {
                            id,
                            count: postings.term_freq(),
                            length: segment.lengths.fieldnorm(doc),
                        });
                    }
                    postings.advance();
                }
            }
            for (id, keys) in &self.recent {
                let count = keys.iter().filter(|other| **other == key).count() as u32;
                if count > 0 {
                    found.push(Posting { id: *id, count, length: keys.len() as u32 });
                }
            }
        }
        Ok(found)
    }

    /// Estimates how many memories of the sections have a term. The term `""` counts all of them.
    pub fn frequency(&self, sections: &[Section], term: &str) -> Result<usize> {
        let mut count = 0;
        for key in sections.iter().map(|section| key(*section, term)) {
            for segment in &self.segments {
                if let Some(found) = segment.terms.get_term_info(&Term::from_field_text(TERMS, &key))? {
                    count += self.count(segment, &found)? as usize;
                }
            }
            count += self.recent.values().filter(|keys| keys.contains(&key)).count();
        }
        Ok(count)
    }

    /// The terms that start with `start` and pass `test`.
    pub fn terms(
        &self,
        sections: &[Section],
        start: &str,
        test: impl Fn(&str) -> bool,
    ) -> Result<BTreeSet<String>> {
        Ok(self.counted_terms(sections, start, test)?.into_keys().collect())
    }

    /// Returns the terms that [`Self::terms`] does, each with an estimate of how many memories have it.
    pub fn counted_terms(
        &self,
        sections: &[Section],
        start: &str,
        test: impl Fn(&str) -> bool,
    ) -> Result<HashMap<String, u32>> {
        let mut found = HashMap::new();
        self.each_term(sections, start, |term, held| {
            if test(term) {
                let count = match held {
                    Held::Indexed(segment, postings) => self.count(segment, postings)?,
                    Held::Recent(_) => 1,
                };
                if count > 0 {
                    *found.entry(term.to_owned()).or_default() += count;
                }
            }
            Ok(())
        })?;
        Ok(found)
    }

    /// The terms that start with `start` and pass `test`, in order, each with those of its memories that `keeps`.
    pub fn holders(
        &self,
        sections: &[Section],
        start: &str,
        test: impl Fn(&str) -> bool,
        keeps: impl Fn(MemoryId) -> bool,
    ) -> Result<Holders> {
        let (mut found, mut ids) = (Holders::default(), Vec::new());
        self.each_term(sections, start, |term, held| {
            match held {
                _ if !test(term) => return Ok(()),
                Held::Recent(id) => ids.push(id),
                Held::Indexed(segment, postings) => {
                    let mut blocks = segment
                        .terms
                        .read_block_postings_from_terminfo(postings, IndexRecordOption::Basic)?;
                    while !blocks.docs().is_empty() {
                        ids.extend(blocks.docs().iter().filter_map(|doc| self.current_id(segment, *doc)));
                        blocks.advance();
                    }
                }
            }
            found.add(term, ids.drain(..).filter(|id| keeps(*id)));
            Ok(())
        })?;
        Ok(found.sorted())
    }

    /// The memories that have any term with this start.
    pub fn with_start(&self, sections: &[Section], start: &str) -> Result<Vec<MemoryId>> {
        Ok(self.holders(sections, start, |_| true, |_| true)?.into_ids())
    }

    /// The memory that a document stands for, unless it has changed since or is withheld.
    fn current_id(&self, segment: &Segment, doc: DocId) -> Option<MemoryId> {
        let id = segment.ids.first(doc).unwrap_or(0) as MemoryId;
        (!segment.reader.is_deleted(doc) && !self.recent.contains_key(&id) && !self.withholds(id))
            .then_some(id)
    }

    /// Visits the terms that start with `start`, once for each place that has them.
    fn each_term(
        &self,
        sections: &[Section],
        start: &str,
        mut visit: impl FnMut(&str, Held) -> Result<()>,
    ) -> Result<()> {
        for section in sections {
            let prefix = key(*section, start);
            let skip = prefix.len() - start.len();
            for segment in &self.segments {
                let end = [prefix.as_bytes(), &[0xff]].concat();
                let mut stream = segment.terms.terms().range().ge(&prefix).lt(end).into_stream()?;
                while stream.advance() {
                    visit(&str::from_utf8(stream.key())?[skip..], Held::Indexed(segment, stream.value()))?;
                }
            }
            for (id, keys) in &self.recent {
                for key in keys.iter().filter(|key| key.starts_with(&prefix)) {
                    visit(&key[skip..], Held::Recent(*id))?;
                }
            }
        }
        Ok(())
    }
}

/// Where a term was met.
enum Held<'a> {
    Indexed(&'a Segment, &'a TermInfo),
    Recent(MemoryId),
}
