//! Writing one model's vectors, on every core. The caller holds the index lock.
//!
//! Readers may have the files mapped, so the writer overwrites and extends them but never shortens them.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::Path;

use anyhow::{Context, Result};
use bytemuck::Zeroable;

use super::vectors::{self, Header, MAGIC, Slot};
use super::{Progress, Section, name_of};
use crate::embed::{Embedding, Encoded, Encoder, Signs};
use crate::store::{Change, Feed, Mark, Store};
use crate::sys::files;

/// An interrupted run resumes after the last whole batch.
const BATCH: usize = 512;

pub(super) struct Writer {
    header: Header,
    slots: File,
    data: File,
}

fn write_at(mut file: &File, offset: u64, bytes: &[u8]) -> std::io::Result<()> {
    file.seek(SeekFrom::Start(offset))?;
    file.write_all(bytes)
}

pub fn catch_up(stem: &Path, store: &Store, encoder: &Encoder, progress: Progress) -> Result<()> {
    let run = || -> Result<()> {
        let mut writer = Writer::open(stem, vectors::header(stem, store, Feed::Memories)?)?;
        let first = writer.header.seq;
        let goal = store.next_mark(&name_of(stem), Feed::Memories, writer.mark())?;
        while writer.header.seq < goal.seq {
            anyhow::ensure!(store.is_in_place(), "the store has been moved or deleted");
            let mut changes = store.changes_after(writer.header.seq, BATCH)?;
            changes.retain(|change| change.seq <= goal.seq);
            writer.add(&changes, encoder)?;
            writer.commit(changes.last().map_or(goal, |change| Mark { seq: change.seq, ..goal }))?;
            progress((writer.header.seq - first) as u64, (goal.seq - first) as u64);
        }
        Ok(())
    };
    run().with_context(|| format!("cannot write the index {}", stem.display()))
}

impl Writer {
    /// Without the header of usable files, the writer starts over.
    pub fn open(stem: &Path, usable: Option<Header>) -> Result<Self> {
        let paths = ["slots", "data"].map(|ending| stem.with_added_extension(ending));
        let header = match usable {
            Some(header) => header,
            None => {
                // The files are removed rather than emptied, because a reader may have them mapped.
                for path in &paths {
                    files::remove_mapped(path)?;
                }
                Header { magic: MAGIC, ..Header::zeroed() }
            }
        };
        Ok(Self { header, slots: files::open_private(&paths[0])?, data: files::open_private(&paths[1])? })
    }

    pub fn mark(&self) -> Mark {
        self.header.mark()
    }

    fn add(&mut self, changes: &[Change], encoder: &Encoder) -> Result<()> {
        let texts: Vec<Vec<String>> = changes
            .iter()
            .map(|change| change.memory.as_ref().map(vectors::texts).unwrap_or_default())
            .collect();
        let mut vectors =
            encoder.embed_all(&texts.iter().flatten().map(String::as_str).collect::<Vec<_>>())?.into_iter();
        let encoded: Vec<Encoded> =
            texts.iter().map(|texts| Encoded::joined(vectors.by_ref().take(texts.len()))).collect();
        let slots = changes.iter().zip(&encoded).map(|(change, encoded)| {
            (change.id, change.memory.as_ref().map(|memory| (Section::of(memory), encoded.bytes())))
        });
        self.put(slots, &encoder.centre())
    }

    /// Gives each id its section and embeddings, or empties its slot.
    pub fn put<'a>(
        &mut self,
        contents: impl Iterator<Item = (u32, Option<(Section, &'a [u8])>)>,
        centre: &[f32],
    ) -> Result<()> {
        let (mut appended, mut slots) = (Vec::new(), Vec::new());
        // New data goes after whatever an interrupted run left, because some slots may point there.
        let end = self.data.metadata()?.len().next_multiple_of(8);
        for (id, content) in contents {
            let at = u64::from(id) * size_of::<Slot>() as u64;
            let mut slot = Slot::zeroed();
            let old = self.slot_at(at);
            // The old embedding is wiped, since it may be that of an erased memory.
            let mut in_place = vec![0; old.size as usize];
            if let Some((section, bytes)) = content {
                slot.section = section;
                slot.signs = Signs::around(centre, Embedding::read_all(bytes));
                slot.size = bytes.len() as u32;
                // A session's summary changes with every turn, and must not grow the file each time.
                if let Some(room) = in_place.get_mut(..bytes.len()) {
                    room.copy_from_slice(bytes);
                    slot.offset = old.offset;
                } else {
                    slot.offset = end + appended.len() as u64;
                    appended.extend(bytes);
                }
            }
            self.header.slots = self.header.slots.max(u64::from(id) + 1);
            slots.push((at, slot, old.offset, in_place));
        }
        write_at(&self.data, end, &appended)?;
        self.header.data_bytes = self.data.metadata()?.len();
        for (at, slot, old_offset, in_place) in slots {
            write_at(&self.slots, at, bytemuck::bytes_of(&slot))?;
            write_at(&self.data, old_offset, &in_place)?;
        }
        Ok(())
    }

    /// Returns the stored slot, or an empty one if its embedding lies outside the committed data.
    fn slot_at(&mut self, at: u64) -> Slot {
        let mut slot = Slot::zeroed();
        let is_stored = self.slots.seek(SeekFrom::Start(at)).is_ok()
            && self.slots.read_exact(bytemuck::bytes_of_mut(&mut slot)).is_ok()
            && slot.offset.saturating_add(slot.size.into()) <= self.header.data_bytes;
        if is_stored { slot } else { Slot::zeroed() }
    }

    pub fn commit(&mut self, mark: Mark) -> Result<()> {
        self.data.sync_data()?;
        self.slots.sync_data()?;
        (self.header.seq, self.header.seal) = (mark.seq, mark.seal);
        Ok(write_at(&self.slots, 0, bytemuck::bytes_of(&self.header))?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn starting_over_leaves_a_readers_map_whole() {
        let folder = tempfile::tempdir().unwrap();
        let stem = folder.path().join("model");
        let slots = stem.with_added_extension("slots");
        std::fs::write(&slots, [7; 10_000]).unwrap();
        let mapped = files::map(&slots).unwrap();
        Writer::open(&stem, None).unwrap().commit(Mark::default()).unwrap();
        assert_eq!(files::size(&slots), size_of::<Header>() as u64);
        assert!(mapped.iter().all(|byte| *byte == 7));
    }
}
