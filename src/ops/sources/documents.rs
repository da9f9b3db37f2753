//! Indexing PDFs and pictures.

use std::time::Instant;

use anyhow::{Context as _, Result, ensure};
use serde::Serialize;

use crate::ingest::pdf;
use crate::ingest::sink::Report;
use crate::ingest::tracker::Options;

use crate::ops::sources::project::{Elapsed, path_in};
use crate::ops::{Context, Effect, Operation};

#[derive(Serialize)]
#[serde(untagged)]
pub enum DocumentsRead {
    File(pdf::FileReport),
    Folder { n_files: usize, n_chunks: usize, n_skipped: usize, files: Vec<pdf::FileReport> },
}

#[derive(Serialize)]
pub struct IndexedDocuments {
    #[serde(flatten)]
    pub read: DocumentsRead,
    pub n_unchanged: usize,
    pub memories: Report,
    #[serde(flatten)]
    pub elapsed: Elapsed,
}

pub struct IndexDocuments<'a> {
    pub path: String,
    pub recurse: bool,
    pub options: Options<'a>,
}

impl Operation for IndexDocuments<'_> {
    const EFFECT: Effect = Effect::Write;
    type Output = IndexedDocuments;

    fn effect(&self) -> Effect {
        if self.options.dry_run { Effect::Read } else { Self::EFFECT }
    }

    fn run(self, context: &Context) -> Result<Self::Output> {
        let started = Instant::now();
        let path = path_in(context, &self.path)?;
        ensure!(path.exists(), "there is no file or folder {}", path.display());
        let options = Options { project: context.place("")?.project_id(), ..self.options };
        let (done, mut rows) = pdf::import(&context.engine, &path, self.recurse, &options)
            .with_context(|| format!("cannot index {}", path.display()))?;
        let read = if path.is_file()
            && let Some(row) = rows.pop()
        {
            DocumentsRead::File(row)
        } else {
            DocumentsRead::Folder {
                n_files: done.parts_read + done.parts_unchanged,
                n_chunks: rows.iter().map(|row| row.n_chunks).sum(),
                n_skipped: done.memories.skipped,
                files: rows,
            }
        };
        Ok(IndexedDocuments {
            read,
            n_unchanged: done.parts_unchanged,
            memories: done.memories,
            elapsed: Elapsed::since(started),
        })
    }
}
