//! Reading one model's vectors.
//!
//! `.slots` has a 64-byte slot at each memory's id, with the signs of its vector; a search scans
//! those and reads only the nearest few whole embeddings from `.data`. There, a note's embedding is
//! followed by those of its cues. Slot 0 is the header. A large store also has [cells](super::cells).

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::rc::Rc;

use anyhow::Result;
use bytemuck::{Pod, Zeroable};
use memmap2::Mmap;

use super::cells::{Cells, REACH};
use super::shortlist::Shortlist;
use super::{Members, Section, name_of};
use crate::embed::{Embedding, Encoded, Encoder, Signs};
use crate::model::Memory;
use crate::model::memory::MemoryId;
use crate::store::{Feed, Mark, Store};
use crate::sys::{deadline::Deadline, files};

pub(super) const MAGIC: [u8; 8] = *b"pmbvec01";
/// With a longer backlog an indexer is at work, and a reader does not join in.
const MAX_BACKLOG_TO_EMBED: usize = 64;
const EMBED_AT_MOST: usize = 4;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Header {
    pub magic: [u8; 8],
    /// The sequence number of the last change that the files hold.
    pub seq: i64,
    pub data_bytes: u64,
    pub slots: u64,
    /// This is the seal of the mark. It comes last, where the first release's files have zeros.
    pub seal: u64,
}

impl Header {
    pub fn mark(&self) -> Mark {
        Mark { seq: self.seq, seal: self.seal }
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Slot {
    pub signs: Signs,
    /// The section is zero in an empty slot.
    pub section: Section,
    pub size: u32,
    pub offset: u64,
}

/// Lists the texts that are embedded for a memory: its own text, and then each cue.
pub(super) fn texts(memory: &Memory) -> Vec<String> {
    [memory.search_text()].into_iter().chain(memory.annotations.cues.iter().cloned()).collect()
}

/// Maps the slots and the data, unless they are damaged or another store's. The writer may overwrite
/// parts of them meanwhile, so a reader must check a slot's offset and size whenever it uses them.
pub(super) fn map(stem: &Path, store: &Store, feed: Feed) -> Result<Option<(Header, Mmap, Mmap)>> {
    match map_if_whole(stem) {
        Some(mapped) if store.has_reached(&name_of(stem), feed, mapped.0.mark())? => Ok(Some(mapped)),
        _ => Ok(None),
    }
}

fn map_if_whole(stem: &Path) -> Option<(Header, Mmap, Mmap)> {
    let slots = files::map(&stem.with_added_extension("slots")).ok()?;
    let header: Header = bytemuck::pod_read_unaligned(slots.get(..size_of::<Header>())?);
    let data = files::map(&stem.with_added_extension("data")).ok()?;
    let is_whole =
        data.len() as u64 >= header.data_bytes && (slots.len() / size_of::<Slot>()) as u64 >= header.slots;
    (header.magic == MAGIC && is_whole).then_some((header, slots, data))
}

pub(super) fn header(stem: &Path, store: &Store, feed: Feed) -> Result<Option<Header>> {
    Ok(map(stem, store, feed)?.map(|(header, ..)| header))
}

pub(super) fn mark(stem: &Path, store: &Store, feed: Feed) -> Result<Mark> {
    Ok(header(stem, store, feed)?.map(|header| header.mark()).unwrap_or_default())
}

pub struct Vectors {
    files: Option<(Mmap, Mmap)>,
    cells: Option<Rc<Cells>>,
    /// These memories changed after the header's mark, so their vectors in the files are out of date.
    backlog: Vec<(MemoryId, Option<Memory>)>,
    /// This process has embedded these memories of the backlog itself.
    fresh: HashMap<MemoryId, (Section, Encoded)>,
    centre: Vec<f32>,
    lags: bool,
}

impl Vectors {
    pub(super) fn open(stem: &Path, store: &Store, centre: Vec<f32>) -> Result<Self> {
        let mapped = map(stem, store, Feed::Memories)?;
        let mark = mapped.as_ref().map_or(0, |(header, ..)| header.seq);
        let lag = store.last_seq()? - mark;
        let changes = if lag < MAX_BACKLOG_TO_EMBED as i64 {
            store.changes_after(mark, MAX_BACKLOG_TO_EMBED)?
        } else {
            store.note_changes_after(mark, EMBED_AT_MOST)?
        };
        let mut cells = None;
        if let Some((header, ..)) = &mapped
            && let Some(sorted) = Cells::map(stem, store, header)?
        {
            let mut changed = store.changed_ids(sorted.header.mark.seq, mark, sorted.header.slots)?;
            changed.extend(changes.iter().map(|change| change.id));
            cells = Some(Rc::new(sorted.with_changed(changed)));
        }
        Ok(Self {
            files: mapped.map(|(_, slots, data)| (slots, data)),
            cells,
            backlog: changes.into_iter().map(|change| (change.id, change.memory)).collect(),
            fresh: HashMap::new(),
            centre,
            lags: lag > 0,
        })
    }

    /// Opens the files alone, and knows nothing of what they lack.
    pub(super) fn open_as_stored(stem: &Path, store: &Store, feed: Feed, encoder: &Encoder) -> Result<Self> {
        Ok(Self {
            files: map(stem, store, feed)?.map(|(_, slots, data)| (slots, data)),
            cells: None,
            backlog: Vec::new(),
            fresh: HashMap::new(),
            centre: encoder.centre(),
            lags: false,
        })
    }

    /// Whether the files have a vector for this id. This reads only its slot.
    pub(super) fn has(&self, id: MemoryId) -> bool {
        self.slots().get(id as usize).is_some_and(|slot| slot.size > 0)
    }

    /// A slot's section and its embeddings in their stored form.
    pub(super) fn stored(&self, id: MemoryId) -> Option<(Section, &[u8])> {
        let slot = self.slots().get(id as usize).filter(|slot| slot.size > 0)?;
        Some((slot.section, self.bytes(id)?))
    }

    pub fn lags(&self) -> bool {
        self.lags
    }

    /// Embeds the newest notes that the indexer has not reached, so that they are found at once.
    pub fn embed_backlog(
        &mut self,
        encoder: &Encoder,
        sections: &[Section],
        deadline: Deadline,
    ) -> Result<()> {
        let memories = self.backlog.iter().rev().filter_map(|(_, memory)| memory.as_ref());
        let wanted = memories.filter(|memory| encoder.is_quick() && sections.contains(&Section::of(memory)));
        for memory in wanted.take(EMBED_AT_MOST) {
            if deadline.has_passed() {
                break;
            }
            let mut parts = Vec::new();
            for text in texts(memory) {
                if parts.is_empty() || !deadline.has_passed() {
                    parts.push(encoder.embed(&text)?);
                }
            }
            self.fresh.insert(memory.id, (Section::of(memory), Encoded::joined(parts.into_iter())));
        }
        Ok(())
    }

    fn slots(&self) -> &[Slot] {
        let bytes = self.files.as_ref().map_or(&[][..], |(slots, _)| slots);
        bytemuck::try_cast_slice(&bytes[..bytes.len() - bytes.len() % size_of::<Slot>()]).unwrap_or_default()
    }

    fn bytes(&self, id: MemoryId) -> Option<&[u8]> {
        if self.backlog.iter().any(|(changed, _)| *changed == id) {
            return Some(self.fresh.get(&id)?.1.bytes());
        }
        // The first slot is the header.
        let slot = self.slots().get(id as usize).filter(|_| id > 0)?;
        self.files.as_ref()?.1.get(usize::try_from(slot.offset).ok()?..)?.get(..slot.size as usize)
    }

    /// The embedding of a memory's text.
    pub fn get(&self, id: MemoryId) -> Option<Embedding<'_>> {
        self.with_cues(id).next()
    }

    /// Returns the embedding of a memory's text, and then those of its cues.
    pub fn with_cues(&self, id: MemoryId) -> impl Iterator<Item = Embedding<'_>> + Clone {
        Embedding::read_all(self.bytes(id).unwrap_or_default())
    }

    /// The memories of each group of sections, in one pass over the slots that the cells do not cover.
    pub fn members<const N: usize>(&self, groups: &[Vec<Section>; N]) -> [Members; N] {
        // The first slot is the header.
        let mut first = self.cells.as_ref().map_or(1, |cells| cells.header.slots.max(1) as MemoryId);
        let unsorted = self.slots().get(first as usize..).unwrap_or_default();
        // Capacity that stays unused costs nothing, whereas growing the lists would touch every page twice.
        let mut members: [Members; N] = std::array::from_fn(|_| Members {
            loose: Vec::with_capacity(unsorted.len()),
            sorted: Vec::new(),
        });
        let group_of = |section: Section| groups.iter().position(|sections| sections.contains(&section));
        if let Some(cells) = &self.cells {
            for (members, sections) in members.iter_mut().zip(groups) {
                // Two projects could share a section, whose memories must still be listed once.
                let sections = BTreeSet::from_iter(sections);
                members.sorted.extend(sections.into_iter().filter_map(|section| cells.of_section(*section)));
            }
            for id in &cells.changed {
                if let Some(group) = self.slots().get(*id as usize).and_then(|slot| group_of(slot.section)) {
                    members[group].loose.push(*id);
                }
            }
        }
        // Slots of one section mostly follow each other, so the group is looked up once for each run of them.
        for run in unsorted.chunk_by(|a, b| a.section == b.section) {
            let end = first + run.len() as MemoryId;
            if let Some(group) = group_of(run[0].section) {
                members[group].loose.extend(first..end);
            }
            first = end;
        }
        if !self.fresh.is_empty() {
            for members in &mut members {
                members.loose.retain(|id| !self.fresh.contains_key(id));
            }
        }
        for (id, (section, _)) in &self.fresh {
            if let Some(group) = group_of(*section) {
                members[group].loose.push(*id);
            }
        }
        members
    }

    fn nearest_by_signs(&self, members: &Members, query: Signs, count: usize) -> Vec<MemoryId> {
        let slots = self.slots();
        let mut shortlist = Shortlist::new(query, count);
        for section in &members.sorted {
            section.search(&mut shortlist, REACH);
        }
        // A memory that is too new to have a slot goes straight to the shortlist.
        let signs =
            |id: MemoryId| slots.get(id as usize).filter(|slot| slot.size > 0).map(|slot| &slot.signs);
        shortlist.scan(&members.loose, |id| (*id, signs(*id)), |_| true);
        shortlist.ids().collect()
    }

    /// The `count` members whose text or cue is nearest to `query`, best first.
    pub fn nearest(
        &self,
        members: &Members,
        query: &Embedding,
        count: usize,
        shortlist: usize,
    ) -> Vec<MemoryId> {
        let signs = Signs::around(&self.centre, [*query].into_iter());
        let rough = self.nearest_by_signs(members, signs, shortlist);
        let best_cosine = |id: MemoryId| self.with_cues(id).map(|own| query.cosine(&own)).reduce(f32::max);
        let mut exact: Vec<_> = rough.iter().filter_map(|id| Some((*id, best_cosine(*id)?))).collect();
        exact.sort_by(|a, b| b.1.total_cmp(&a.1).then(b.0.cmp(&a.0)));
        exact.into_iter().take(count).map(|(id, _)| id).collect()
    }
}
