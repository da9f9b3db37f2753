//! The text of PDFs and pictures, by page. A child process reads each PDF, so that a broken or
//! endless one cannot take the import down.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Serialize;

use super::importer::{Flag, Importer, Job, Run};
use super::outcome::Outcome;
use super::sample::{Confidence, Sample};
use super::tracker::{Tracked, Tracker, cited, file_stamp};
use super::{Options, ocr};
use crate::config::keys;
use crate::engine::Engine;
use crate::model::{Kind, Memory, stable_hash};
use crate::sys::{child, files, tree};
use crate::text::passage;

const MAX_FILE_BYTES: u64 = 512 << 20;
const MAX_WORKER_BYTES: u64 = 2 << 30;
const MAX_SCANNED_PAGES: usize = 2000;
/// A scanned page may have this much real text, such as a stamp or its number.
const STRAY_LETTERS: usize = 20;
const PICTURE_ENDINGS: [&str; 6] = ["png", "jpg", "jpeg", "tif", "tiff", "webp"];

pub const IMPORTER: Importer = Importer {
    name: "pdf",
    help: None,
    flags: &[Flag::Project],
    detect,
    discover: |_| Vec::new(),
    run: Run::OnPath(run),
};

fn detect(sample: &Sample) -> Option<Confidence> {
    match sample {
        Sample::File { path, start } if start.0.starts_with("%PDF") || is_readable(path) => {
            Some(Confidence::Certain)
        }
        Sample::Folder { files, .. } if files.iter().any(|file| is_readable(file)) => Some(Confidence::Low),
        _ => None,
    }
}

fn run(job: &Job, path: &Path) -> Result<Outcome> {
    let mut options = job.options.clone();
    if options.project.is_none() {
        options.project = job.here()?.project_id();
    }
    let (done, _) = import(job.engine, path, true, &options)?;
    Ok(Outcome::of_parts("Files", done, &options))
}

fn ending(file: &Path) -> String {
    file.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

pub fn is_readable(file: &Path) -> bool {
    ending(file) == "pdf" || PICTURE_ENDINGS.contains(&&*ending(file))
}

/// The child process runs this. It returns the text of each page as a JSON list, or `null`.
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
    /// Why the scanned pages were not read.
    pub problem: Option<anyhow::Error>,
}

/// Replaces the text of each page that has next to none with what OCR sees on it.
fn read_scanned_pages(engine: &Engine, file: &Path, pages: &mut [String]) -> Result<()> {
    let is_bare = |text: &str| text.chars().filter(|c| c.is_alphanumeric()).count() <= STRAY_LETTERS;
    let scanned: Vec<_> =
        (1..).zip(pages).filter(|(_, text)| is_bare(text)).take(MAX_SCANNED_PAGES).collect();
    if scanned.is_empty() {
        return Ok(());
    }
    let languages = ocr::languages(&engine.config)?;
    for (page, text) in scanned {
        *text = ocr::of_page(file, page, &languages)?;
    }
    Ok(())
}

pub fn read(engine: &Engine, file: &Path) -> Result<Document> {
    ensure!(file.is_file(), "there is no such file");
    ensure!(files::size(file) <= MAX_FILE_BYTES, "it is over the limit of 512 MB");
    let mut pages = pages(engine, file)?;
    let mut document = Document { pages: pages.len(), ..Document::default() };
    if ending(file) == "pdf" {
        document.problem = read_scanned_pages(engine, file, &mut pages).err();
    }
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
    if !document.passages.is_empty() {
        return Ok(document);
    }
    match document.problem {
        Some(problem) => Err(problem.context("it is a scan")),
        None => bail!("it has no text"),
    }
}

/// What came of one file, under the keys that the `index_pdf` tool reports.
#[derive(Default, Serialize)]
pub struct FileReport {
    pub file: String,
    pub source_hash: String,
    pub backend: &'static str,
    pub n_pages: usize,
    pub n_chunks: usize,
    /// The number of pages without text.
    pub n_skipped: usize,
    /// Whether the file was unchanged or could not be read.
    pub skipped: bool,
}

fn import_file(tracker: &mut Tracker, file: &Path) -> Result<FileReport> {
    let engine = tracker.engine;
    let name = file.to_string_lossy();
    let stamp = file_stamp(file);
    let mut report = FileReport {
        file: name.to_string(),
        source_hash: format!("{:016x}", stable_hash(&stamp)),
        backend: "pdf-extract",
        skipped: true,
        ..FileReport::default()
    };
    let mut problem = None;
    tracker.part(&name, &stamp, || {
        let document = read(engine, file)?;
        report.n_pages = document.pages;
        report.n_chunks = document.passages.len();
        report.n_skipped = document.pages_without_text;
        report.skipped = false;
        problem = document.problem;
        Ok(document.passages)
    })?;
    if let Some(problem) = problem {
        tracker.skip(&format!("the scanned pages of {name}, until --force"), problem)?;
    }
    Ok(report)
}

/// Stores the PDFs and pictures at `path`, and reports on each.
pub fn import(
    engine: &Engine,
    path: &Path,
    recurse: bool,
    options: &Options,
) -> Result<(Tracked, Vec<FileReport>)> {
    let is_wanted = |file: &Path| {
        let is_in_reach = file.starts_with(path) && (recurse || file.parent() == Some(path));
        file == path || (is_in_reach && is_readable(file))
    };
    let mut tracker = Tracker::open(engine, "pdf", options.project.as_deref().unwrap_or_default(), options)?;
    let mut reports = Vec::new();
    for entry in tree::walk(path) {
        let file = entry.path();
        if file.is_file() && is_wanted(file) && !engine.config.excludes(&engine.paths, file) {
            reports.push(import_file(&mut tracker, file)?);
        }
    }
    let hint = if path.is_dir() && !recurse && reports.is_empty() {
        "; --recurse looks in its subfolders"
    } else {
        ""
    };
    let done =
        tracker.finish(|file| is_wanted(Path::new(file))).map_err(|error| anyhow!("{error:#}{hint}"))?;
    Ok((done, reports))
}
