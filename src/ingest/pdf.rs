//! A PDF's text, page by page. A child process reads it, so a broken or endless file costs only itself.

use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use sha2::{Digest, Sha256};

use super::code::Options;
use super::sink::{Ready, Sink};
use crate::engine::{Engine, Place};
use crate::model::{Kind, Memory, Origin, hex, stable_hash};
use crate::record::{self, Checked};
use crate::sys::files;

const MAX_FILE_BYTES: u64 = 512 << 20;
const TIME_ALLOWED: Duration = Duration::from_secs(120);
/// About what the encoder reads.
const CHUNK_WORDS: usize = 100;

/// What the child does.
pub fn pages_as_json(file: &Path) -> Result<String> {
    Ok(serde_json::to_string(
        &pdf_extract::extract_text_by_pages(file).map_err(|error| anyhow::anyhow!("{error}"))?,
    )?)
}

fn pages(file: &Path) -> Result<Vec<String>> {
    let mut child = Command::new(std::env::current_exe()?)
        .arg("pdf-worker")
        .arg(file)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()?;
    let (output, (sender, printed)) = (child.stdout.take().context("it has no pipe")?, mpsc::channel());
    std::thread::spawn(move || sender.send(std::io::read_to_string(output)));
    let printed = printed.recv_timeout(TIME_ALLOWED);
    let _ = child.kill().and_then(|()| child.wait());
    let printed = printed.ok().context("reading it took over two minutes")??;
    serde_json::from_str(printed.lines().last().unwrap_or_default())
        .ok()
        .context("it is encrypted, damaged or no PDF")
}

#[derive(Default, Serialize)]
pub struct Indexed {
    pub file: String,
    pub source_hash: String,
    pub n_pages: usize,
    pub n_chunks: usize,
    /// Pages without text.
    pub n_skipped: usize,
    /// It is unchanged since the last run.
    pub skipped: bool,
}

pub fn index(engine: &Engine, place: &Place, file: &Path, options: &Options) -> Result<Indexed> {
    ensure!(file.is_file(), "there is no such file");
    ensure!(files::size(file) <= MAX_FILE_BYTES, "it is over the limit of 512 MB");
    let mut done = Indexed {
        file: file.display().to_string(),
        source_hash: hex(&Sha256::digest(&files::map(file)?[..])[..8]),
        ..Indexed::default()
    };
    let start = format!("pdf:{:016x}:", stable_hash(&done.file));
    let known = engine.store()?.memories_with_ref_start(&start)?;
    let is_current = |memory: &Memory| {
        memory.reference.as_ref().is_some_and(|reference| reference.contains(&done.source_hash))
    };
    if !options.force && !known.is_empty() && known.iter().all(is_current) {
        return Ok(Indexed { skipped: true, ..done });
    }
    let (mut sink, name) =
        (Sink::new(engine, options.dry_run)?, file.file_name().unwrap_or_default().to_string_lossy());
    for (page, text) in (1..).zip(pages(file)?) {
        let text = engine.redactor()?.clean(&text);
        let words: Vec<&str> = text.split_whitespace().collect();
        (done.n_pages, done.n_skipped) = (page, done.n_skipped + usize::from(words.is_empty()));
        for chunk in words.chunks(CHUNK_WORDS) {
            let mut memory = Memory::new(
                Kind::Document,
                format!("{name}, page {page}: {}", chunk.join(" ")),
                Origin::Import,
            );
            (memory.reference, memory.project, memory.importance) = (
                Some(format!("{start}{}:{}", done.source_hash, done.n_chunks)),
                place.project_id(),
                options.importance,
            );
            memory.provenance.source = Some("pdf".to_owned());
            memory.metadata.extend([
                ("source_path".to_owned(), done.file.clone().into()),
                ("pdf_page".to_owned(), page.into()),
            ]);
            sink.add(Ready::new(Checked::new(engine, memory)?))?;
            done.n_chunks += 1;
        }
    }
    ensure!(done.n_chunks > 0, "it has no text; a scan needs OCR first");
    sink.finish()?;
    let is_outdated = |memory: &&Memory| {
        !options.dry_run
            && !memory.reference.as_ref().is_some_and(|reference| reference.contains(&done.source_hash))
    };
    known.iter().filter(is_outdated).try_for_each(|memory| record::retire(engine, memory))?;
    Ok(done)
}
