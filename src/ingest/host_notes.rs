//! The memory files that Claude Code and Codex keep by themselves.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::sink::{Ready, Report, Sink};
use crate::config::Paths;
use crate::engine::Engine;
use crate::hosts::{self, claude_memory, transcript};
use crate::model::journal::Host;
use crate::model::{Kind, Memory, Origin, stable_hash};
use crate::record;
use crate::sys::files;

const MIN_NOTE_CHARS: usize = 12;
/// A line that starts with one of these names is Codex's bookkeeping, and no note.
const FIELDS: [&str; 12] = [
    "cwd",
    "scope",
    "applies_to",
    "thread_id",
    "updated_at",
    "rollout_path",
    "rollout_summary_file",
    "git_branch",
    "keywords",
    "task",
    "task_group",
    "task_outcome",
];

struct Note {
    text: String,
    kind: Kind,
    /// A note without a folder is global.
    folder: Option<PathBuf>,
}

/// The folder that a name such as `-home-dev-my-shop` stands for: a dash is a slash, or part of a name.
fn folder_of_slug(base: &Path, slug: &str) -> Option<PathBuf> {
    let dashed =
        |name: &std::ffi::OsStr| name.to_string_lossy().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    std::fs::read_dir(base).ok()?.flatten().find_map(|entry| {
        match slug.strip_prefix('-')?.strip_prefix(&dashed(&entry.file_name()))? {
            "" => Some(entry.path()),
            rest => folder_of_slug(&entry.path(), rest),
        }
    })
}

/// On Windows a name starts with its drive, so that `C--Users-dev` stands for `C:\Users\dev`.
fn split_off_root(slug: &str) -> (PathBuf, &str) {
    match slug.as_bytes() {
        [drive, b'-', b'-', ..] if cfg!(windows) && drive.is_ascii_alphabetic() => {
            (format!("{}:\\", slug[..1].to_uppercase()).into(), &slug[2..])
        }
        _ => ("/".into(), slug),
    }
}

fn folder_of_project(project: &Path) -> Option<PathBuf> {
    let from_transcript = |file: &PathBuf| {
        let mut transcript = transcript::Transcript::open(Host::ClaudeCode, file).ok()?;
        transcript.next().map(|_| transcript.setting.folder)
    };
    let (root, slug) = split_off_root(project.file_name()?.to_str()?);
    let by_slug = folder_of_slug(&root, slug);
    by_slug.or_else(|| transcript::below(project).iter().find_map(from_transcript))
}

fn kind_under(heading: &str) -> Kind {
    let heading = heading.to_lowercase();
    if ["preference", "convention", "rule"].iter().any(|word| heading.contains(word)) {
        Kind::Lesson
    } else if heading.contains("failure") {
        Kind::Failure
    } else {
        Kind::Fact
    }
}

/// The folder that a bookkeeping line gives as `cwd`.
fn folder_named_in(field: &str) -> Option<PathBuf> {
    let rest = field.split_once("cwd=").map(|(_, rest)| rest).or(field.strip_prefix("cwd: "))?;
    let folder = PathBuf::from(rest.split([';', ',']).next()?.trim());
    folder.is_absolute().then_some(folder)
}

/// Makes a note of each bullet or paragraph, for the folder that the last `cwd` line named.
fn items(text: &str, mut folder: Option<PathBuf>) -> Vec<Note> {
    let default_folder = folder.clone();
    let mut notes = Vec::<Note>::new();
    let mut kind = Kind::Fact;
    let mut is_open = false;
    let mut is_fenced = false;
    for line in text.lines() {
        let plain = line.trim();
        let bullet = line.strip_prefix("- ").or(line.strip_prefix("* "));
        let is_field = plain.split_once(": ").is_some_and(|(name, _)| FIELDS.contains(&name));
        let was_fenced = is_fenced;
        is_fenced ^= plain.starts_with("```");
        if (was_fenced || is_fenced)
            && let Some(last) = notes.last_mut()
        {
            last.text.extend(["\n", line]);
            continue;
        }
        if plain.starts_with('#') {
            kind = kind_under(plain);
            if plain.starts_with("# ") {
                folder = default_folder.clone();
            }
        } else if is_field {
            folder = folder_named_in(plain).or(folder);
        } else if is_open
            && bullet.is_none()
            && !plain.is_empty()
            && let Some(last) = notes.last_mut()
        {
            last.text.extend([" ", plain]);
        } else if !plain.is_empty() {
            notes.push(Note { text: bullet.unwrap_or(plain).to_owned(), kind, folder: folder.clone() });
        }
        is_open = !(plain.is_empty() || plain.starts_with('#') || is_field);
    }
    // A line of an index only points to another file.
    let is_pointer = |text: &str| {
        (text.starts_with('[') && text.contains(".md)")) || text.starts_with("rollout_summaries/")
    };
    notes.retain(|note| note.text.chars().count() >= MIN_NOTE_CHARS && !is_pointer(&note.text));
    notes
}

/// A file with front matter is one note.
fn notes(text: &str, folder: Option<PathBuf>) -> Vec<Note> {
    let Some((matter, body)) =
        text.trim_start().strip_prefix("---\n").and_then(|rest| rest.split_once("\n---"))
    else {
        return items(text, folder);
    };
    let matter: Value = serde_saphyr::from_str(matter).unwrap_or_default();
    let is_feedback = matter["metadata"]["type"] == "feedback" || matter["type"] == "feedback";
    let text = match (body.trim(), matter["description"].as_str()) {
        ("", None) => return Vec::new(),
        ("", Some(description)) => description,
        (body, _) => body,
    };
    let kind = if is_feedback { Kind::Lesson } else { Kind::Fact };
    vec![Note { text: text.to_owned(), kind, folder }]
}

fn import_file(
    engine: &Engine,
    sink: &mut Sink,
    host: Host,
    file: &Path,
    folder: Option<PathBuf>,
) -> Result<()> {
    let text = crate::text::with_unix_lines(&files::read_text(file)?.unwrap_or_default());
    let start = format!("{host}-memory:{:016x}:", stable_hash(&file.to_string_lossy()));
    let mut present = HashSet::new();
    for note in notes(&crate::text::unwrap::without_injected(&text), folder) {
        if note.folder.as_ref().is_some_and(|folder| engine.config.excludes(&engine.paths, folder)) {
            continue;
        }
        let mut memory = Memory::new(note.kind, &note.text, Origin::Import);
        if let Some(folder) = &note.folder {
            memory.project = engine.place(folder)?.project_id();
        }
        memory.reference = Some(format!("{start}{:016x}", stable_hash(&note.text)));
        memory.created_at = files::modified(file).unwrap_or(memory.created_at);
        memory.provenance.source = Some(format!("{host}-memory"));
        memory.provenance.host = Some(host.to_string());
        present.insert(memory.reference.clone());
        sink.add(Ready::new(record::Checked::new(engine, memory)?))?;
    }
    for old in engine.store()?.memories_with_ref_start(&start)? {
        if !sink.dry_run && !present.contains(&old.reference) {
            record::archive(engine, record::Actor::Writing(Origin::Import), &old)?;
        }
    }
    Ok(())
}

/// Claude Code's folders of notes, each with its project. The one that all projects share has none.
fn claude_folders(paths: &Paths, home: &Path) -> Vec<(PathBuf, Option<PathBuf>)> {
    let mut folders = Vec::from_iter(claude_memory::of_user(paths).map(|notes| (notes, None)));
    let mut projects = Vec::new();
    for entry in std::fs::read_dir(home.join("projects")).into_iter().flatten().flatten() {
        let (notes, project) = (entry.path().join("memory"), folder_of_project(&entry.path()));
        projects.extend(project.clone());
        if notes.is_dir() {
            // If the project's folder is gone, Claude Code's own folder stands in, to keep these notes apart.
            folders.push((notes, Some(project.unwrap_or(entry.path()))));
        }
    }
    projects.sort();
    for project in projects.into_iter().chain(std::env::current_dir()) {
        folders.extend(claude_memory::of_project(paths, &project).map(|notes| (notes, Some(project))));
    }
    // Several settings may name one folder.
    let mut listed = HashSet::new();
    folders.retain(|(notes, _)| listed.insert(files::resolve(notes)));
    folders
}

pub fn import(engine: &Engine, host: Host, dry_run: bool) -> Result<Report> {
    let home = hosts::agent(host).folder(&engine.paths);
    let mut sink = Sink::new(engine, dry_run)?;
    let folders = match host {
        Host::ClaudeCode => claude_folders(&engine.paths, &home),
        _ => vec![(home.join("memories"), None)],
    };
    for (notes, folder) in folders {
        // Codex distils MEMORY.md from these two, so they would only repeat it.
        let is_raw = |file: &PathBuf| {
            file.iter().any(|part| part == "raw_memories.md" || part == "rollout_summaries")
                && notes.join("MEMORY.md").exists()
        };
        for file in files::walk(&notes)
            .iter()
            .filter(|file| file.extension().is_some_and(|ending| ending == "md") && !is_raw(file))
        {
            if let Err(error) = import_file(engine, &mut sink, host, file, folder.clone()) {
                sink.skip(&file.display().to_string(), error)?;
            }
        }
    }
    sink.finish()
}
