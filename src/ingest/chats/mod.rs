//! ChatGPT's and Claude's exports, as a zip, a folder or one JSON file.

mod chatgpt;
mod claude;

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::tracker::{Options, Tracked, Tracker, cited};
use crate::engine::Engine;
use crate::model::{Kind, Memory, Time, stable_hash};
use crate::sys::files;
use crate::text::{passage, shorten};

/// What a zip's entry may unpack to.
const MAX_ENTRY_BYTES: u64 = 16 << 30;

struct Turn {
    id: String,
    /// `None` for a document or a note.
    author: Option<&'static str>,
    at: Option<Time>,
    text: String,
}

struct Conversation {
    /// Such as `ChatGPT conversation "Picking plan"`.
    title: String,
    source: &'static str,
    at: Option<Time>,
    turns: Vec<Turn>,
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn time(value: &Value) -> Option<Time> {
    serde_json::from_value(value.clone()).ok()
}

fn titled(what: &str, title: &Value) -> String {
    format!(
        "{what} \"{}\"",
        shorten(Some(text(title)).filter(|title| !title.is_empty()).unwrap_or("untitled"), 100)
    )
}

fn memories(engine: &Engine, id: &str, conversation: Conversation, roles: &[String]) -> Result<Vec<Memory>> {
    let (mut memories, mut at) = (Vec::new(), conversation.at.unwrap_or_else(Time::now));
    let is_wanted = |turn: &Turn| turn.author.is_none_or(|author| roles.iter().any(|role| role == author));
    for turn in conversation.turns.into_iter().filter(is_wanted) {
        // Turns are ordered by their times, which an export may lack.
        at = turn.at.unwrap_or(at).max(at);
        for (n, (_, text)) in passage::split(&engine.redactor()?.clean(&turn.text)).into_iter().enumerate() {
            let mut memory = cited(
                if turn.author.is_some() { Kind::Message } else { Kind::Document },
                text,
                &conversation.title,
            );
            (memory.reference, memory.created_at) = (Some(format!("{} {n}", turn.id)), at);
            memory.provenance.source = Some(conversation.source.to_owned());
            memory.provenance.session = turn.author.map(|_| id.to_owned());
            memory.provenance.author = turn.author.map(str::to_owned);
            memories.push(memory);
        }
    }
    Ok(memories)
}

/// Whether a file of an export, by its path there, holds what people wrote.
pub fn is_part(path: &str) -> bool {
    let path = path.to_lowercase().replace('\\', "/");
    let mut parts = path.rsplit('/');
    let (name, folder) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
    name.ends_with(".json")
        && !name.starts_with("._")
        && (["conversations", "projects", "memories"]
            .iter()
            .any(|start| name.starts_with(start) || folder == *start))
}

struct Import<'a> {
    tracker: Tracker<'a>,
    roles: &'a [String],
}

impl Import<'_> {
    fn item(&mut self, raw: &str) -> Result<()> {
        let item: Value = serde_json::from_str(raw).context("it is not valid JSON")?;
        let read: fn(&Value) -> Conversation = match () {
            () if item["mapping"].is_object() => chatgpt::conversation,
            () if item["chat_messages"].is_array() => claude::conversation,
            () if item["docs"].is_array() => claude::project,
            () if item.get("conversations_memory").or(item.get("project_memories")).is_some() => {
                claude::memory
            }
            () => anyhow::bail!("it is no conversation of ChatGPT or Claude"),
        };
        let id =
            ["conversation_id", "id", "uuid", "account_uuid"].iter().find_map(|name| item[name].as_str());
        let id = id.map_or_else(
            || format!("{} {}", item["create_time"], stable_hash(text(&item["title"]))),
            str::to_owned,
        );
        let (engine, roles) = (self.tracker.engine, self.roles);
        self.tracker.part(&id, &format!("{} {roles:?}", stable_hash(raw)), || {
            memories(engine, &id, read(&item), roles)
        })
    }

    fn json(&mut self, name: &str, reader: impl Read) -> Result<()> {
        let mut number = 0;
        let streamed = super::json_items::each_item(files::decoded(reader), |raw| {
            number += 1;
            self.item(raw).or_else(|error| self.tracker.skip(&format!("{name}, item {number}"), error))
        });
        streamed.or_else(|error| self.tracker.skip(name, error))
    }

    fn file(&mut self, file: &Path) -> Result<()> {
        let (name, opened) =
            (file.display().to_string(), std::fs::File::open(file).context("it cannot be opened")?);
        if !is_zip(file) {
            return self.json(&name, opened);
        }
        let mut zip = zip::ZipArchive::new(opened).context("the zip is damaged; download it again")?;
        for entry in names(&zip).iter().filter(|entry| is_part(entry)) {
            match zip.by_name(entry) {
                Ok(reader) => self.json(entry, reader.take(MAX_ENTRY_BYTES))?,
                Err(error) => self.tracker.skip(entry, error.into())?,
            }
        }
        Ok(())
    }
}

fn names(zip: &zip::ZipArchive<std::fs::File>) -> Vec<String> {
    zip.file_names().flatten().map(Into::into).collect()
}

fn is_zip(file: &Path) -> bool {
    let mut start = [0; 2];
    std::fs::File::open(file).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == *b"PK"
}

pub fn is_zipped_export(file: &Path) -> bool {
    let zip = std::fs::File::open(file)
        .ok()
        .filter(|_| is_zip(file))
        .and_then(|file| zip::ZipArchive::new(file).ok());
    zip.is_some_and(|zip| names(&zip).iter().any(|name| is_part(name) && name.contains("conversations")))
}

/// It only lists an export's files.
pub fn is_manifest(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name.ends_with(".json") && (name.starts_with("manifest-") || name.starts_with("export_manifest"))
}

/// An export may cover only some months, so a conversation that it lacks is kept.
pub fn import(engine: &Engine, path: &Path, roles: &[String], options: &Options) -> Result<Tracked> {
    ensure!(
        !is_manifest(path),
        "it is only the export's manifest; download the zips that it links to into one folder, and import that"
    );
    let mut import = Import { tracker: Tracker::open(engine, "chat", "", options)?, roles };
    let mut found = if path.is_dir() { files::walk(path) } else { vec![path.to_owned()] };
    let inside = |file: &Path| file.strip_prefix(path).unwrap_or(file).to_string_lossy().into_owned();
    found.retain(|file| {
        file == path || is_part(&inside(file)) || inside(file).to_lowercase().ends_with(".zip")
    });
    found.sort();
    for file in found {
        import.file(&file).or_else(|error| import.tracker.skip(&file.display().to_string(), error))?;
    }
    import.tracker.finish(|_| false)
}
