//! Indexing PDFs and pictures.

use std::path::Path;
use std::time::Instant;

use anyhow::{Context as _, Result, ensure};
use serde::Serialize;

use crate::ingest::pdf;
use crate::ingest::sink::Report;
use crate::ingest::tracker::{Options, Tracked, Tracker, file_stamp};
use crate::model::stable_hash;
use crate::ops::sources::project::{Elapsed, path_in};
use crate::ops::{Context, Effect, Operation};
use crate::sys::tree;

#[derive(Serialize)]
pub struct DocumentRow {
    pub file: String,
    pub source_hash: String,
    pub backend: &'static str,
    pub n_pages: usize,
    pub n_chunks: usize,
    /// The pages without text.
    pub n_skipped: usize,
    /// True if the file was not read this time.
    pub skipped: bool,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum DocumentsRead {
    File(DocumentRow),
    Folder { n_files: usize, n_chunks: usize, n_skipped: usize, files: Vec<DocumentRow> },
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

/// The PDFs and pictures at `path`, with a row for each.
pub fn read_documents(
    context: &Context,
    path: &Path,
    recurse: bool,
    options: &Options,
) -> Result<(Tracked, Vec<DocumentRow>)> {
    let engine = &context.engine;
    let mut rows = Vec::new();
    let is_wanted = |file: &Path| {
        let is_in_reach = file.starts_with(path) && (recurse || file.parent() == Some(path));
        file == path || (is_in_reach && pdf::is_readable(file))
    };
    let found =
        tree::walk(path).map(|entry| entry.into_path()).filter(|file| file.is_file() && is_wanted(file));
    let mut tracker = Tracker::open(engine, "pdf", options.project.as_deref().unwrap_or_default(), options)?;
    for file in found.filter(|file| !engine.config.excludes(&engine.paths, file)) {
        let name = file.to_string_lossy();
        let stamp = file_stamp(&file);
        let mut problem = None;
        let mut row = DocumentRow {
            file: name.to_string(),
            source_hash: format!("{:016x}", stable_hash(&stamp)),
            backend: "pdf-extract",
            n_pages: 0,
            n_chunks: 0,
            n_skipped: 0,
            skipped: true,
        };
        tracker.part(&name, &stamp, || {
            let document = pdf::read(engine, &file)?;
            row.n_pages = document.pages;
            row.n_chunks = document.passages.len();
            row.n_skipped = document.pages_without_text;
            row.skipped = false;
            problem = document.problem;
            Ok(document.passages)
        })?;
        if let Some(problem) = problem {
            tracker.skip(&format!("the scanned pages of {name}, until --force"), problem)?;
        }
        rows.push(row);
    }
    let hint =
        if path.is_dir() && !recurse && rows.is_empty() { "; --recurse looks in its subfolders" } else { "" };
    let done = tracker
        .finish(|file| is_wanted(Path::new(file)))
        .map_err(|error| anyhow::anyhow!("{error:#}{hint}"))?;
    Ok((done, rows))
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
        let (done, mut rows) = read_documents(context, &path, self.recurse, &options)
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
