//! Writing the tantivy index. The caller holds the index lock.

use std::path::Path;

use anyhow::{Context, Result};
use tantivy::indexer::NoMergePolicy;
use tantivy::schema::{FAST, INDEXED, IndexRecordOption, Schema, TextFieldIndexing, TextOptions};
use tantivy::store::Compressor;
use tantivy::{Index, IndexSettings, IndexWriter, Term, doc};

use super::name_of;
use super::words::{self, ID, TERMS};
use crate::store::{Mark, Store};
use crate::sys::files;

const WRITER_BYTES: usize = 48 << 20;
const COMMIT_EVERY: usize = 50_000;
/// The small segment joins the large one when it has reached this fraction of it.
const MERGE_RATIO: u32 = 8;

fn create(folder: &Path) -> Result<Index> {
    files::remove_if_present(folder)?;
    files::create_private_dir(folder)?;
    let mut schema = Schema::builder();
    schema.add_u64_field("id", INDEXED | FAST);
    let indexing = TextFieldIndexing::default()
        .set_tokenizer("whitespace")
        .set_index_option(IndexRecordOption::WithFreqs);
    schema.add_text_field("terms", TextOptions::default().set_indexing_options(indexing));
    let settings = IndexSettings { docstore_compression: Compressor::None, ..IndexSettings::default() };
    Ok(Index::builder().schema(schema.build()).settings(settings).create_in_dir(folder)?)
}

pub fn is_sound(folder: &Path) -> bool {
    let check = || Index::open_in_dir(folder).and_then(|index| index.validate_checksum());
    std::panic::catch_unwind(check).is_ok_and(|damaged| damaged.is_ok_and(|files| files.is_empty()))
}

/// `purge` also rewrites the segments, which otherwise keep the terms of deleted memories.
pub fn catch_up(folder: &Path, store: &Store, purge: bool) -> Result<()> {
    let mark = words::mark(folder, store)?;
    if mark.seq == store.last_seq()? && !purge {
        return Ok(());
    }
    let goal = store.next_mark(&name_of(folder), mark)?;
    let rebuild = || write(&create(folder)?, store, 0, goal);
    let written = match Index::open_in_dir(folder) {
        Ok(index) if mark.seq > 0 && !purge => write(&index, store, mark.seq, goal).or_else(|_| rebuild()),
        _ => rebuild(),
    };
    written.with_context(|| format!("cannot write the index {}", folder.display()))
}

fn write(index: &Index, store: &Store, mut seq: i64, goal: Mark) -> Result<()> {
    let mut writer: IndexWriter = index.writer_with_num_threads(1, WRITER_BYTES)?;
    writer.set_merge_policy(Box::new(NoMergePolicy));
    let is_new = seq == 0;
    let mut uncommitted = 0;
    loop {
        let mut changes = store.changes_after(seq, 1000)?;
        changes.retain(|change| change.seq <= goal.seq);
        for change in &changes {
            if !is_new {
                writer.delete_term(Term::from_field_u64(ID, change.id.into()));
            }
            if let Some(memory) = &change.memory {
                writer
                    .add_document(doc!(ID => u64::from(change.id), TERMS => words::keys(memory).join(" ")))?;
            }
            seq = change.seq;
        }
        uncommitted += changes.len();
        if changes.is_empty() || uncommitted >= COMMIT_EVERY {
            let mut commit = writer.prepare_commit()?;
            commit.set_payload(&words::payload(Mark { seq, ..goal }));
            commit.commit()?;
            uncommitted = 0;
        }
        if changes.is_empty() {
            merge(index, &mut writer)?;
            return Ok(writer.wait_merging_threads()?);
        }
    }
}

/// Leaves at most two segments, since a hook pays for opening each.
fn merge(index: &Index, writer: &mut IndexWriter) -> Result<()> {
    let mut segments = index.searchable_segment_metas()?;
    segments.sort_by_key(|segment| std::cmp::Reverse(segment.max_doc()));
    let Some((large, small)) = segments.split_first() else { return Ok(()) };
    let is_due = small.iter().map(|segment| segment.max_doc()).sum::<u32>() * MERGE_RATIO >= large.max_doc();
    let ids: Vec<_> = segments.iter().skip(usize::from(!is_due)).map(|segment| segment.id()).collect();
    drop(segments);
    if ids.len() > 1 {
        writer.merge(&ids).wait()?;
    }
    writer.garbage_collect_files().wait()?;
    Ok(())
}
