//! Turns the transcripts that a host already has into what the hooks would have made of them.

mod reading;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::Result;
use serde::Serialize;

use super::foreign_logs;
use super::forks::{self, Telling, Told};
use super::progress::{Progress, conversation_mark};
use super::sample::Start;
use crate::engine::{Engine, Place};
use crate::hosts::transcript::{self, Said, Transcript};
use crate::model::journal::{Event, Host};
use crate::session::erased::ErasedTurns;
use crate::session::runs;
use crate::store::Access;
use crate::teach::{self, Care};
use reading::Reading;

const MAX_THREADS: usize = 4;
/// The prompts of older transcripts are only skimmed for rules, because the encoder is most of an import's time.
const CAREFULLY_READ_BYTES: u64 = 100 << 20;

#[derive(Default, Serialize)]
pub struct Found {
    pub transcripts: usize,
    pub turns: usize,
    pub sessions: usize,
    pub entries: usize,
    pub lessons: usize,
    pub facts: usize,
    pub drafts: usize,
    pub fixes: usize,
    /// The turns that have become searchable as conversations.
    pub conversation_turns: usize,
    pub unchanged_transcripts: usize,
    pub bad_lines: usize,
    pub problems: Vec<String>,
    /// The prompts are kept until the end, and then searched for requests that the user repeats.
    #[serde(skip)]
    prompts: Vec<Event>,
    /// The removed folders in which some of those prompts were typed.
    #[serde(skip)]
    removed: Vec<Place>,
}

fn read_file(
    engine: &Engine,
    host: Host,
    file: &Path,
    dry_run: bool,
    found: &Mutex<Found>,
    told: &Told,
    care: Care,
) -> Result<()> {
    let store = engine.store()?;
    let Progress { name, size, done_until, keeps_conversation, is_unchanged } =
        Progress::of(engine, host, file, dry_run)?;
    let mut reading = Reading::new(engine, host, found, dry_run, done_until, keeps_conversation);
    reading.care = care;
    if is_unchanged {
        reading.count(|found| found.unchanged_transcripts += 1);
        return Ok(());
    }
    let mut transcript = Transcript::open(host, file)?;
    // The other hosts' readers check the form themselves, and their sessions need not be files.
    let start = if matches!(host, Host::ClaudeCode | Host::Codex) { Some(Start::of(file)?) } else { None };
    if let Some(start) = &start {
        foreign_logs::refuse_known_agent(&start.0)?;
    }
    let mut erased = ErasedTurns::default();
    let (mut last, mut claims, mut traced_folder) = (done_until, Vec::new(), PathBuf::new());
    let mut was_copy = false;
    engine.assume_removed(Vec::new());
    while let Some(said) = transcript.next() {
        let setting = &transcript.setting;
        if erased.have(store, &setting.session, setting, &said)?
            || !setting.folder.is_absolute()
            || engine.config.excludes(&engine.paths, &setting.folder)
        {
            continue;
        }
        if matches!(said, Said::Prompt(_)) {
            reading.telling = told.claim(store, &name, setting, &mut claims)?;
        } else if was_copy && !setting.is_copy {
            reading.telling = Telling::First;
        }
        was_copy = setting.is_copy;
        // A copy without its prompt is only the end of a turn.
        if reading.telling == Telling::Repeat || (setting.is_copy && setting.turn_mark.is_none()) {
            continue;
        }
        if setting.folder != traced_folder {
            reading.find_removed_folder(setting)?;
            traced_folder.clone_from(&setting.folder);
        }
        reading.add(said, setting)?;
        last = last.max(setting.at);
    }
    // A file that never names its folder is not this host's, unless it is a subagent's of Claude Code.
    if let Some(start) = start
        && transcript.setting.started_in.is_none()
        && !start.has_json_key("isSidechain")
    {
        foreign_logs::refuse_any_log(&start.0)?;
    }
    reading.finish()?;
    anyhow::ensure!(transcript.good_lines > 0 || transcript.bad_lines == 0, "it holds no line of JSON");
    reading.count(|found| {
        found.transcripts += 1;
        found.bad_lines += transcript.bad_lines;
    });
    if dry_run {
        return Ok(());
    }
    runs::keep(engine, &reading.runs)?;
    store.write(|| {
        if keeps_conversation {
            store.set_backfill_mark(&conversation_mark(&name), size, last)?;
        }
        forks::keep_claims(store, &claims)?;
        store.set_backfill_mark(&name, size, last)
    })
}

/// Picks the files that are older than the newest [`CAREFULLY_READ_BYTES`].
fn beyond_newest(host: Host, mut files: Vec<&PathBuf>) -> HashSet<&PathBuf> {
    files.sort_by_cached_key(|file| std::cmp::Reverse(crate::sys::files::modified(file)));
    let (mut newer_bytes, mut older) = (0, HashSet::new());
    for file in files {
        if newer_bytes > CAREFULLY_READ_BYTES {
            older.insert(file);
        }
        newer_bytes += transcript::size(host, file);
    }
    older
}

/// `progress` is told the size of each file that is done.
pub fn import(
    engine: &Engine,
    host: Host,
    files: &[PathBuf],
    dry_run: bool,
    progress: &(dyn Fn(u64) + Sync),
) -> Result<Found> {
    let told = Told::default();
    let found = Mutex::new(Found::default());
    let paths = &engine.paths;
    // The store is opened once here, so that the workers do not race to create it.
    engine.store()?;
    let is_unchanged = |file: &Path| Progress::is_surely_unchanged(engine, host, file, dry_run);
    let skimmed = beyond_newest(host, files.iter().filter(|file| !is_unchanged(file)).collect());
    let work = |queue: &Mutex<std::slice::Iter<&PathBuf>>| -> Result<()> {
        let engine = Engine::new(paths.clone(), if dry_run { Access::Read } else { Access::Write })?;
        for file in std::iter::from_fn(|| queue.lock().ok()?.next()) {
            let care = if skimmed.contains(file) { Care::Skimming } else { Care::Full };
            match read_file(&engine, host, file, dry_run, &found, &told, care) {
                Err(error) if crate::store::is_fault(&error) => return Err(error),
                Err(error) => {
                    if let Ok(mut found) = found.lock() {
                        found.problems.push(format!("{}: {error:#}", file.display()));
                    }
                }
                Ok(()) => {}
            }
            progress(transcript::size(host, file));
        }
        Ok(())
    };
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
    for round in forks::rounds(host, files, is_unchanged) {
        let queue = Mutex::new(round.iter());
        std::thread::scope(|scope| {
            let workers: Vec<_> =
                (0..threads.min(round.len())).map(|_| scope.spawn(|| work(&queue))).collect();
            for worker in workers {
                worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            }
            anyhow::Ok(())
        })?;
    }
    let mut found = found.into_inner().unwrap_or_default();
    engine.assume_removed(std::mem::take(&mut found.removed));
    found.prompts.sort_by_key(|prompt| prompt.at);
    found.drafts += teach::repeats::propose(engine, &std::mem::take(&mut found.prompts))?;
    engine.assume_removed(Vec::new());
    Ok(found)
}
