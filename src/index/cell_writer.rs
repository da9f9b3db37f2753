//! Sorting a large store's signs into cells, by k-means. The caller holds the lock of the vectors.

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use bytemuck::Zeroable;
use rayon::prelude::*;

use super::cells::{self, BITS, Cell, Cells, Header, MAGIC, REACH, Row};
use super::name_of;
use super::vectors::{self, Slot};
use crate::embed::{Kernel, Signs};
use crate::model::memory::MemoryId;
use crate::store::{Feed, Mark, Store};
use crate::sys::files;

/// The memories are sorted again after this many changes. Embedding those takes longer than sorting a million.
const SORT_AFTER: i64 = 8192;
/// The centres are fitted to a sample with this many rows for each, in this many rounds.
const SAMPLED_FOR_EACH_CELL: usize = 32;
const ROUNDS: usize = 6;

pub fn is_due(stem: &Path, store: &Store) -> Result<bool> {
    let Some(vectors) = vectors::header(stem, store, Feed::Memories)? else { return Ok(false) };
    Ok(match Cells::map(stem, store, &vectors)? {
        Some(cells) => vectors.seq - cells.header.mark.seq >= SORT_AFTER,
        None => vectors.slots > REACH as u64,
    })
}

/// Replaces the cells in one step, so that neither a reader nor a crash meets half of them.
pub fn sort(stem: &Path, store: &Store) -> Result<()> {
    let path = cells::path(stem);
    let seal = store.next_mark(&name_of(&path), Feed::Memories, Mark::default())?.seal;
    let Some((vectors, slots, _)) = vectors::map(stem, store, Feed::Memories)? else { return Ok(()) };
    let slots = bytemuck::cast_slice(&slots[..vectors.slots as usize * size_of::<Slot>()]);
    let (rows, cells) = arrange(slots, REACH);
    // The home may have been deleted meanwhile, and must not come back.
    anyhow::ensure!(store.is_in_place(), "the store has been moved or deleted");
    remove_drafts(stem)?;
    write(&path, Mark { seq: vectors.seq, seal }, slots.len(), &rows, &cells)
}

/// The cells keep the signs of erased memories, so a purge removes them. The background then sorts anew.
pub fn remove(stem: &Path) -> Result<()> {
    remove_drafts(stem)?;
    files::remove_mapped(&cells::path(stem))
}

/// Only the holder of the lock writes a draft beside the vectors, so any that it finds is a killed process's.
fn remove_drafts(stem: &Path) -> Result<()> {
    stem.parent().map_or(Ok(()), files::remove_drafts)
}

pub(super) fn write(path: &Path, mark: Mark, slots: usize, rows: &[Row], cells: &[Cell]) -> Result<()> {
    let header = Header {
        magic: MAGIC,
        mark,
        slots: slots as u64,
        rows: rows.len() as u32,
        cells: cells.len() as u32,
    };
    // While there are no cells, a search only takes longer.
    files::replace_mapped(path, |file| {
        file.write_all(bytemuck::bytes_of(&header))?;
        file.write_all(bytemuck::cast_slice(rows))?;
        Ok(file.write_all(bytemuck::cast_slice(cells))?)
    })
}

/// A section of at most `reach` memories is searched whole, and so is one cell.
pub(super) fn arrange(slots: &[Slot], reach: usize) -> (Vec<Row>, Vec<Cell>) {
    // The first slot is the header.
    let filled = (0..).zip(slots).skip(1).filter(|(_, slot)| slot.size > 0);
    let mut rows: Vec<Row> = filled
        .map(|(id, slot): (MemoryId, _)| Row { signs: slot.signs, id, section: slot.section })
        .collect();
    rows.sort_unstable_by_key(|row| (row.section, row.id));
    let mut cells: Vec<Cell> = Vec::new();
    for section in rows.chunk_by_mut(|a, b| a.section == b.section) {
        let count = if section.len() > reach { 2 * section.len().isqrt() } else { 1 };
        let centres = centres(section, count);
        for rows in grouped(section, &centres) {
            let first_row = cells.last().map_or(0, |cell| cell.end_row);
            let end_row = first_row + rows.len() as u32;
            cells.push(Cell { section: rows[0].section, first_row, end_row, shares: shares(rows) });
        }
    }
    (rows, cells)
}

fn centres(rows: &[Row], count: usize) -> Vec<Signs> {
    let mut sample = evenly(rows, count * SAMPLED_FOR_EACH_CELL);
    let mut centres: Vec<Signs> = evenly(&sample, count).iter().map(|row| row.signs).collect();
    for _ in 0..ROUNDS {
        centres = grouped(&mut sample, &centres).into_iter().map(majority).collect();
    }
    centres
}

fn evenly(rows: &[Row], count: usize) -> Vec<Row> {
    let count = count.min(rows.len());
    (0..count).map(|step| rows[step * rows.len() / count]).collect()
}

/// Reorders the rows by their nearest centre, and returns the groups that are not empty.
fn grouped<'a>(rows: &'a mut [Row], centres: &[Signs]) -> Vec<&'a [Row]> {
    let mut keyed: Vec<(u32, Row)> =
        rows.par_iter().map(|row| (nearest(centres, &row.signs), *row)).collect();
    keyed.sort_unstable_by_key(|(centre, row)| (*centre, row.id));
    for (row, (_, sorted)) in rows.iter_mut().zip(&keyed) {
        *row = *sorted;
    }
    let mut rest = &*rows;
    keyed.chunk_by(|a, b| a.0 == b.0).filter_map(|group| rest.split_off(..group.len())).collect()
}

fn nearest(centres: &[Signs], signs: &Signs) -> u32 {
    Kernel::best().run(
        #[inline(always)]
        || {
            // The distance and the index share a number, which spares the loop a branch.
            let mut best = u64::MAX;
            for (index, centre) in centres.iter().enumerate() {
                best = best.min(u64::from(centre.distance(signs)) << 32 | index as u64);
            }
            best as u32
        },
    )
}

fn shares(rows: &[Row]) -> [u8; BITS] {
    let mut counts = [0_u32; BITS];
    for row in rows {
        for (count, sign) in counts.iter_mut().zip(cells::unpacked(&row.signs)) {
            *count += u32::from(sign);
        }
    }
    counts.map(|count| (u64::from(count) * u64::from(u8::MAX) / rows.len() as u64) as u8)
}

/// The signs that most of the rows have.
fn majority(rows: &[Row]) -> Signs {
    let mut signs = Signs::zeroed();
    for (bit, share) in shares(rows).into_iter().enumerate() {
        bytemuck::bytes_of_mut(&mut signs)[bit / 8] |= u8::from(share > u8::MAX / 2) << (bit % 8);
    }
    signs
}
