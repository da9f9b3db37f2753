//! Writing the tantivy index. The caller holds the index lock.

use std::path::Path;

use anyhow::{Context, Result};
use tantivy::indexer::NoMergePolicy;
use tantivy::schema::{FAST, INDEXED, IndexRecordOption, Schema, TextFieldIndexing, TextOptions};
use tantivy::store::Compressor;
use tantivy::{Index, IndexSettings, IndexWriter, Term, doc};

use super::words::{self, ID, TERMS};
use super::{conversation, name_of};
use crate::store::{Feed, Mark, Store};
use crate::sys::files;

const WRITER_BYTES: usize = 48 << 20;
const COMMIT_EVERY: usize = 50_000;
/// The small segment joins the large one when it has reached this fraction of it.
const MERGE_RATIO: u32 = 8;

pub(super) struct Document {
    /// The sequence number of the change that brought the document.
    pub seq: i64,
    pub id: u32,
    /// This is `None` for a document that is gone.
    pub keys: Option<Vec<String>>,
}

fn documents_after(store: &Store, feed: Feed, seq: i64) -> Result<Vec<Document>> {
    if feed == Feed::Turns {
        return conversation::documents_after(store, seq);
    }
    let changes = store.changes_after(seq, 1000)?.into_iter();
    Ok(changes
        .map(|change| Document {
            seq: change.seq,
            id: change.id,
            keys: change.memory.as_ref().map(words::keys),
        })
        .collect())
}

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
pub fn catch_up(folder: &Path, store: &Store, feed: Feed, purge: bool) -> Result<()> {
    let mark = words::mark(folder, store, feed)?;
    if mark.seq == store.last_of(feed)? && !purge {
        return Ok(());
    }
    let goal = store.next_mark(&name_of(folder), feed, mark)?;
    let rebuild = || write(&create(folder)?, store, feed, 0, goal);
    let written = match Index::open_in_dir(folder) {
        Ok(index) if mark.seq > 0 && !purge => {
            write(&index, store, feed, mark.seq, goal).or_else(|_| rebuild())
        }
        _ => rebuild(),
    };
    written.with_context(|| format!("cannot write the index {}", folder.display()))
}

fn write(index: &Index, store: &Store, feed: Feed, mut seq: i64, goal: Mark) -> Result<()> {
    let mut writer: IndexWriter = index.writer_with_num_threads(1, WRITER_BYTES)?;
    writer.set_merge_policy(Box::new(NoMergePolicy));
    // A piece of a conversation never takes the place of another.
    let may_replace = seq > 0 && feed == Feed::Memories;
    let mut uncommitted = 0;
    loop {
        let mut changes = documents_after(store, feed, seq)?;
        changes.retain(|change| change.seq <= goal.seq);
        for change in &changes {
            if may_replace {
                writer.delete_term(Term::from_field_u64(ID, change.id.into()));
            }
            if let Some(keys) = &change.keys {
                writer.add_document(doc!(ID => u64::from(change.id), TERMS => keys.join(" ")))?;
            }
            seq = change.seq;
        }
        uncommitted += changes.len();
        if changes.is_empty() || uncommitted >= COMMIT_EVERY {
            let mut commit = writer.prepare_commit()?;
            commit.set_payload(&words::payload(if changes.is_empty() { goal } else { Mark { seq, ..goal } }));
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
