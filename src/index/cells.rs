//! Reading the cells of a large store, which bound the work of a vector search.
//!
//! `.cells` is a copy of the slots' signs as they were at one mark, sorted by section and then into cells of
//! similar memories. A search reads only the cells nearest to its query. The file never changes: memories that
//! are newer, or have changed since, are read from their slots until the next file replaces it.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;
use bytemuck::{Pod, Zeroable};
use memmap2::Mmap;

use super::shortlist::Shortlist;
use super::{Section, name_of, vectors};
use crate::embed::{Kernel, Signs};
use crate::model::memory::MemoryId;
use crate::store::{Feed, Mark, Store};
use crate::sys::files;

pub(super) const MAGIC: [u8; 8] = *b"pmbcel01";
/// A search reads about this many memories of each section, so a smaller section is searched whole. A store
/// with fewer slots has no cells. `benches/million.py` measures what the limit saves and loses.
pub(super) const REACH: usize = 100_000;
/// After this many changes, listing them costs about as much as the cells save.
const MAX_CHANGES: i64 = 100_000;
pub(super) const BITS: usize = 8 * size_of::<Signs>();

/// The rows follow the header, and the cells follow the rows.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Header {
    pub magic: [u8; 8],
    pub mark: Mark,
    /// The file covers the ids below this number.
    pub slots: u64,
    pub rows: u32,
    pub cells: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Row {
    pub signs: Signs,
    pub id: MemoryId,
    pub section: Section,
}

/// The cells are in the order of their sections, and their rows follow each other without a gap.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Cell {
    pub section: Section,
    pub first_row: u32,
    pub end_row: u32,
    /// For each sign, the share of the rows in which it is set, where 255 is all of them.
    pub shares: [u8; BITS],
}

impl Cell {
    /// The mean distance of the rows from a query, times 255. `query` has 255 for each sign that is set.
    #[inline(always)]
    fn distance(&self, query: &[u8; BITS]) -> u32 {
        self.shares.iter().zip(query).map(|(share, sign)| u32::from(share.abs_diff(*sign))).sum()
    }
}

/// Gives each sign a byte of its own, which is 0 or 1.
#[inline(always)]
pub(super) fn unpacked(signs: &Signs) -> [u8; BITS] {
    let bytes = bytemuck::bytes_of(signs);
    std::array::from_fn(|bit| bytes[bit / 8] >> (bit % 8) & 1)
}

pub(super) fn path(stem: &Path) -> PathBuf {
    stem.with_added_extension("cells")
}

pub(super) struct Cells {
    pub header: Header,
    file: Mmap,
    /// The ids, in order, whose rows are out of date or missing.
    pub changed: Vec<MemoryId>,
}

impl Cells {
    /// Maps the cells that go with these vectors, unless they are damaged or another store's.
    pub fn map(stem: &Path, store: &Store, vectors: &vectors::Header) -> Result<Option<Self>> {
        if vectors.slots <= REACH as u64 {
            return Ok(None);
        }
        let path = path(stem);
        let Some(cells) = files::map(&path).ok().and_then(Self::if_whole) else { return Ok(None) };
        let Header { mark, slots, .. } = cells.header;
        let is_usable = slots <= vectors.slots
            && (0..=MAX_CHANGES).contains(&vectors.seq.saturating_sub(mark.seq))
            && store.has_reached(&name_of(&path), Feed::Memories, mark)?;
        Ok(is_usable.then_some(cells))
    }

    pub fn if_whole(file: Mmap) -> Option<Self> {
        let header: Header = bytemuck::pod_read_unaligned(file.get(..size_of::<Header>())?);
        let size = size_of::<Header>() as u64
            + u64::from(header.rows) * size_of::<Row>() as u64
            + u64::from(header.cells) * size_of::<Cell>() as u64;
        let is_whole = header.magic == MAGIC && file.len() as u64 == size;
        is_whole.then_some(Self { header, file, changed: Vec::new() })
    }

    /// Notes which memories have changed since they were sorted.
    pub fn with_changed(mut self, ids: impl IntoIterator<Item = MemoryId>) -> Self {
        self.changed = ids.into_iter().filter(|id| u64::from(*id) < self.header.slots).collect();
        self.changed.sort_unstable();
        self.changed.dedup();
        self
    }

    fn parts(&self) -> (&[Row], &[Cell]) {
        let (rows, cells) =
            self.file[size_of::<Header>()..].split_at(self.header.rows as usize * size_of::<Row>());
        (bytemuck::cast_slice(rows), bytemuck::cast_slice(cells))
    }

    /// A damaged cell may point anywhere, and then has no rows.
    fn rows(&self, first: &Cell, last: &Cell) -> &[Row] {
        self.parts().0.get(first.first_row as usize..last.end_row as usize).unwrap_or_default()
    }

    pub fn of_section(self: &Rc<Self>, section: Section) -> Option<Sorted> {
        let cells = self.parts().1;
        let first = cells.partition_point(|cell| cell.section < section);
        let end = cells.partition_point(|cell| cell.section <= section);
        (first < end).then(|| Sorted { file: Rc::clone(self), cells: first..end })
    }
}

/// The cells of one section.
#[derive(Clone)]
pub(super) struct Sorted {
    file: Rc<Cells>,
    cells: Range<usize>,
}

impl Sorted {
    pub fn rows(&self) -> &[Row] {
        let cells = self.file.parts().1;
        self.file.rows(&cells[self.cells.start], &cells[self.cells.end - 1])
    }

    pub fn is_current(&self, id: MemoryId) -> bool {
        self.file.changed.binary_search(&id).is_err()
    }

    pub fn ids(&self) -> impl Iterator<Item = MemoryId> {
        self.rows().iter().map(|row| row.id).filter(|id| self.is_current(*id))
    }

    /// Offers the rows of the nearest cells to the shortlist, until it has seen `reach` of them.
    pub fn search(&self, shortlist: &mut Shortlist, mut reach: usize) {
        let query = unpacked(&shortlist.query).map(|sign| sign * u8::MAX);
        let cells = &self.file.parts().1[self.cells.clone()];
        let mut order = Vec::with_capacity(cells.len());
        Kernel::best().run(
            #[inline(always)]
            || {
                for (index, cell) in cells.iter().enumerate() {
                    order.push((cell.distance(&query), index as u32));
                }
            },
        );
        order.sort_unstable();
        for (_, index) in order {
            let cell = &cells[index as usize];
            let rows = self.file.rows(cell, cell);
            let rows = &rows[..rows.len().min(reach)];
            shortlist.scan(rows, |row| (row.id, Some(&row.signs)), |id| self.is_current(id));
            reach -= rows.len();
            if reach == 0 {
                break;
            }
        }
    }
}
