//! The conversations, projects and memory of a Claude.ai export.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::{Conversation, Turn, items, text, time, titled};

const SOURCE: &str = "claude";

fn turn((n, message): (usize, &Value)) -> Turn {
    let of_block = |block: &Value| match text(&block["type"]) {
        "text" => block["text"].as_str().map(str::to_owned),
        "tool_use" if ["artifacts", "create_file"].contains(&text(&block["name"])) => {
            block["input"]["content"].as_str().or(block["input"]["file_text"].as_str()).map(str::to_owned)
        }
        _ => None,
    };
    let mut parts: Vec<String> = items(&message["content"]).filter_map(of_block).collect();
    if items(&message["content"]).next().is_none() {
        parts.push(text(&message["text"]).to_owned());
    }
    parts.extend(items(&message["attachments"]).map(|file| text(&file["extracted_content"]).to_owned()));
    Turn {
        id: message["uuid"].as_str().map_or(n.to_string(), str::to_owned),
        author: Some(if message["sender"] == "human" { "user" } else { "assistant" }),
        at: time(&message["created_at"]),
        text: parts.join("\n\n"),
    }
}

pub fn conversation(item: &Value) -> Conversation {
    let messages: Vec<&Value> = items(&item["chat_messages"]).collect();
    let parents: HashMap<&str, &str> = messages
        .iter()
        .filter_map(|message| Some((text(&message["uuid"]), message["parent_message_uuid"].as_str()?)))
        .collect();
    // Where messages name their parents, the last one ends the thread that was shown.
    let mut thread = HashSet::new();
    let mut next = messages.last().map(|last| text(&last["uuid"]));
    while let Some(id) = next
        && thread.insert(id)
    {
        next = parents.get(id).copied();
    }
    let is_shown = |(_, message): &(usize, &Value)| {
        parents.len() < messages.len() || thread.contains(text(&message["uuid"]))
    };
    let turns = messages.iter().copied().enumerate().filter(is_shown).map(turn).collect();
    Conversation {
        title: titled("Claude conversation", &item["name"]),
        source: SOURCE,
        at: time(&item["created_at"]),
        turns,
    }
}

fn note((name, content): (&str, &Value)) -> Turn {
    Turn { id: name.to_owned(), author: None, at: None, text: text(content).to_owned() }
}

pub fn project(item: &Value) -> Conversation {
    let own = ["description", "prompt_template"].into_iter().map(|name| (name, &item[name]));
    let turns = own
        .chain(items(&item["docs"]).map(|file| (text(&file["uuid"]), &file["content"])))
        .map(note)
        .collect();
    Conversation {
        title: titled("Claude project", &item["name"]),
        source: SOURCE,
        at: time(&item["created_at"]),
        turns,
    }
}

pub fn memory(item: &Value) -> Conversation {
    let of_projects =
        item["project_memories"].as_object().into_iter().flatten().map(|(id, text)| (id.as_str(), text));
    let files = items(&item["memory_files"]).map(|file| (text(&file["path"]), &file["content"]));
    let turns =
        [("conversations", &item["conversations_memory"])].into_iter().chain(of_projects).chain(files);
    Conversation {
        title: "Claude's memory".to_owned(),
        source: SOURCE,
        at: None,
        turns: turns.map(note).collect(),
    }
}
