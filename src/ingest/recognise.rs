//! What a path holds, and which sources this machine has.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::notes::{self, Flavour};
use super::{chats, pdf, pmb_ai};
use crate::config::Paths;
use crate::hosts::transcript;
use crate::model::journal::Host;
use crate::store::Foreign;
use crate::sys::files;

#[derive(Clone, Copy)]
pub enum Format {
    Chats,
    Notes(Flavour),
    ClaudeMem,
    ContextMemory,
    PmbAi,
    Transcripts(Host),
    Jsonl,
    Pdf,
}

pub fn claude_mem_file(paths: &Paths) -> PathBuf {
    std::env::var_os("CLAUDE_MEM_DATA_DIR")
        .map_or(paths.expand("~/.claude-mem"), PathBuf::from)
        .join("claude-mem.db")
}

pub fn context_memory_file(paths: &Paths) -> PathBuf {
    std::env::var_os("CONTEXT_MEMORY_DB_PATH")
        .map_or(paths.expand("~/.claude/context-memory/context.db"), PathBuf::from)
}

fn of_file(file: &Path) -> Result<Format> {
    let mut start = Vec::new();
    files::decoded(std::fs::File::open(file).context("it cannot be opened")?)
        .take(256 << 10)
        .read_to_end(&mut start)?;
    let start = String::from_utf8_lossy(&start);
    let has = |key: &str| start.contains(&format!("\"{key}\":")) || start.contains(&format!("\"{key}\" :"));
    Ok(match () {
        () if start.starts_with("SQLite format 3") => match Foreign::open(file)? {
            db if db.has_table("observations")? => Format::ClaudeMem,
            db if db.has_table("summaries")? => Format::ContextMemory,
            _ => bail!(
                "it is a database of neither claude-mem nor context-memory; for pmb-ai, give its folder"
            ),
        },
        () if notes::is_note(file) => Format::Notes(Flavour::Markdown),
        () if start.starts_with("%PDF") || pdf::is_readable(file) => Format::Pdf,
        () if start.starts_with("PK")
            || chats::is_manifest(file)
            || ["mapping", "chat_messages", "prompt_template", "conversations_memory"]
                .into_iter()
                .any(has) =>
        {
            Format::Chats
        }
        () if has("parentUuid") => Format::Transcripts(Host::ClaudeCode),
        () if start.contains("\"session_meta\"") => Format::Transcripts(Host::Codex),
        () if has("events") && has("workspace") => Format::PmbAi,
        () if start.trim_start().starts_with(['{', '[']) => Format::Jsonl,
        () => bail!("its format is unknown; `pmb import --help` lists those that pmb reads"),
    })
}

pub fn format_of(path: &Path, paths: &Paths) -> Result<Format> {
    if !path.is_dir() {
        return of_file(path);
    } else if Flavour::of(path) != Flavour::Markdown {
        return Ok(Format::Notes(Flavour::of(path)));
    } else if !pmb_ai::workspaces(path, paths).is_empty() {
        return Ok(Format::PmbAi);
    }
    let inside: Vec<PathBuf> =
        crate::sys::tree::walk(path).take(5000).map(|entry| entry.into_path()).collect();
    let is_export = |file: &PathBuf| {
        file.file_name().is_some_and(|name| chats::is_part(&name.to_string_lossy()))
            || chats::is_zipped_export(file)
    };
    let transcripts = inside.iter().find(|file| file.extension().is_some_and(|ending| ending == "jsonl"));
    Ok(match transcripts.and_then(|file| of_file(file).ok()) {
        Some(format @ Format::Transcripts(_)) => format,
        _ if inside.iter().any(is_export) => Format::Chats,
        _ if inside.iter().any(|file| notes::is_note(file)) => Format::Notes(Flavour::Markdown),
        _ if inside.iter().any(|file| pdf::is_readable(file)) => Format::Pdf,
        Some(Format::Jsonl) => {
            bail!("it holds lines of JSON, which `pmb import jsonl FILE` takes a file at a time")
        }
        _ => bail!("it holds nothing that pmb reads; for source code, run `pmb index project`"),
    })
}

fn entries(folder: PathBuf) -> impl Iterator<Item = PathBuf> {
    std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Each with its path, unless the importer knows where to look.
pub fn on_this_machine(paths: &Paths) -> Vec<(Format, Option<PathBuf>)> {
    let hosts =
        [Host::ClaudeCode, Host::Codex].into_iter().filter(|host| !transcript::all(paths, *host).is_empty());
    let mut found: Vec<_> = hosts.map(|host| (Format::Transcripts(host), None)).collect();
    found.extend(
        (!pmb_ai::workspaces(&pmb_ai::home(paths), paths).is_empty()).then_some((Format::PmbAi, None)),
    );
    let mut placed = vec![
        (Format::ClaudeMem, claude_mem_file(paths)),
        (Format::ContextMemory, context_memory_file(paths)),
    ];
    for base in [".config", "Library/Application Support", "AppData/Roaming"] {
        let list =
            files::read_text(&paths.user_home.join(base).join("obsidian/obsidian.json")).ok().flatten();
        let list: serde_json::Value =
            list.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
        let vaults =
            list["vaults"].as_object().into_iter().flatten().filter_map(|(_, vault)| vault["path"].as_str());
        placed.extend(vaults.map(|vault| (Format::Notes(Flavour::Obsidian), vault.into())));
    }
    // Logseq names a graph's cache after its folder.
    let graph =
        |cache: PathBuf| Some(cache.file_stem()?.to_str()?.strip_prefix("logseq_local_")?.replace("++", "/"));
    placed.extend(
        entries(paths.expand("~/.logseq/graphs"))
            .filter_map(graph)
            .map(|graph| (Format::Notes(Flavour::Logseq), graph.into())),
    );
    let mut exports: Vec<_> = entries(paths.expand("~/Downloads"))
        .filter(|file| file.is_file() && chats::is_zipped_export(file))
        .collect();
    exports.sort_by_key(|file| files::modified(file));
    placed.extend(exports.into_iter().map(|file| (Format::Chats, file)));
    found.extend(
        placed.into_iter().filter(|(_, path)| path.exists()).map(|(format, path)| (format, Some(path))),
    );
    found
}
