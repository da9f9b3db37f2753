//! The text of PDFs and pictures, by page. A child reads a PDF, so a broken or endless one costs only itself.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::ocr;
use super::tracker::cited;
use crate::config::keys;
use crate::engine::Engine;
use crate::model::{Kind, Memory};
use crate::sys::{child, files};
use crate::text::passage;

const MAX_FILE_BYTES: u64 = 512 << 20;
const MAX_WORKER_BYTES: u64 = 2 << 30;
const MAX_SCANNED_PAGES: usize = 2000;
/// A scanned page may have this much real text, such as a stamp or its number.
const STRAY_LETTERS: usize = 20;
const PICTURE_ENDINGS: [&str; 6] = ["png", "jpg", "jpeg", "tif", "tiff", "webp"];

fn ending(file: &Path) -> String {
    file.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

pub fn is_readable(file: &Path) -> bool {
    ending(file) == "pdf" || PICTURE_ENDINGS.contains(&&*ending(file))
}

/// What the child does.
pub fn pages_as_json(file: &Path) -> Result<String> {
    child::limit_own_memory(MAX_WORKER_BYTES);
    let pages = std::panic::catch_unwind(|| pdf_extract::extract_text_by_pages(file).ok());
    Ok(serde_json::to_string(&pages.ok().flatten().filter(|pages| !pages.is_empty()))?)
}

fn pages(engine: &Engine, file: &Path) -> Result<Vec<String>> {
    if PICTURE_ENDINGS.contains(&&*ending(file)) {
        return Ok(vec![ocr::of_picture(std::fs::read(file)?, &ocr::languages(&engine.config)?)?]);
    }
    let allowed = Duration::from_secs(engine.config.get(keys::PDF_SECONDS));
    let printed = child::output(
        Command::new(crate::sys::process::own_program()?).arg("pdf-worker").arg(file),
        Vec::new(),
        allowed,
        "",
    )
    .context("it is damaged, or too much for pdf.timeout_seconds")?;
    let pages = serde_json::from_str(String::from_utf8_lossy(&printed).lines().last().unwrap_or_default());
    pages.ok().context("it is encrypted, damaged or no PDF; save a copy without a password")
}

#[derive(Default)]
pub struct Document {
    pub passages: Vec<Memory>,
    pub pages: usize,
    pub pages_without_text: usize,
    /// Why the scanned ones among them were not read.
    pub problem: Option<anyhow::Error>,
}

pub fn read(engine: &Engine, file: &Path) -> Result<Document> {
    ensure!(file.is_file(), "there is no such file");
    ensure!(files::size(file) <= MAX_FILE_BYTES, "it is over the limit of 512 MB");
    let (mut pages, mut document) = (pages(engine, file)?, Document::default());
    let is_bare = |text: &String| text.chars().filter(|c| c.is_alphanumeric()).count() <= STRAY_LETTERS;
    let scanned = (1..).zip(&mut pages).filter(|(_, text)| is_bare(text) && ending(file) == "pdf");
    let mut languages = None;
    let recognised = scanned.take(MAX_SCANNED_PAGES).try_for_each(|(page, text)| {
        let languages = match &languages {
            Some(known) => known,
            None => languages.insert(ocr::languages(&engine.config)?),
        };
        ocr::of_page(file, page, languages).map(|seen| *text = seen)
    });
    (document.pages, document.problem) = (pages.len(), recognised.err());
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    for (page, text) in (1..).zip(pages) {
        let paragraphs =
            text.split("\n\n").map(|paragraph| paragraph.split_whitespace().collect::<Vec<_>>().join(" "));
        let text = engine.redactor()?.clean(&paragraphs.collect::<Vec<_>>().join("\n"));
        let passages = passage::split(&text);
        document.pages_without_text += usize::from(passages.is_empty());
        for (n, (_, text)) in passages.into_iter().enumerate() {
            let mut memory = cited(Kind::Document, text, format!("{name}, page {page}"));
            memory.ledger.source_path = Some(file.to_string_lossy().into_owned());
            memory.metadata.insert("pdf_page".to_owned(), page.into());
            document.passages.push(Memory { reference: Some(format!("{page} {n}")), ..memory });
        }
    }
    match document.problem.take_if(|_| document.passages.is_empty()) {
        Some(problem) => Err(problem.context("it is a scan")),
        None if document.passages.is_empty() => anyhow::bail!("it has no text"),
        None => Ok(document),
    }
}
