//! A ChatGPT conversation: a tree of edits and retries, of which one thread was shown.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::{Conversation, Turn, items, text, time, titled};

/// Exports up to 2024 cite as in `【4†source】`. Chinese and Japanese use the same brackets, without the dagger.
static OLDER_CITATION: LazyLock<Regex> = LazyLock::new(|| {
    let bracketed =
        r"(?:&#8203;|\u{200b})?(?:``)?【(?:\d[\d:]*†[^】\n]*|oaicite:\d+)】(?:``)?(?:&#8203;|\u{200b})?";
    let reference = r":?contentReference\[oaicite:\d+\]\{index=\d+\}";
    Regex::new(&format!(" ?(?:{bracketed}|{reference})")).expect("the pattern is valid")
});

/// Tells whether a conversation's raw JSON may have citations of the older kinds.
pub fn has_older_citations(raw: &str) -> bool {
    ["†", "\\u2020", "oaicite"].iter().any(|sign| raw.contains(sign))
}

/// Drops the citations, which newer exports mark with private-use characters, and keeps the names of entities.
fn without_marks(marked: &str) -> String {
    let marked = OLDER_CITATION.replace_all(marked, "");
    let mut pieces = marked.split('\u{e200}');
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (mark, rest) = piece.split_once('\u{e201}').unwrap_or(("", piece));
        let entity =
            mark.strip_prefix("entity\u{e202}").and_then(|list| crate::text::json::parse::<Value>(list).ok());
        plain.extend([entity.as_ref().map_or("", |entity| text(&entity[1])), rest]);
    }
    let lines = plain.lines().filter(|line| !line.starts_with(":::"));
    lines.collect::<Vec<_>>().join("\n").replace(|c| ('\u{e200}'..='\u{e2ff}').contains(&c), "")
}

fn turn(id: &str, node: &Value) -> Option<Turn> {
    let message = &node["message"];
    let content = &message["content"];
    let author = ["user", "assistant"].into_iter().find(|role| message["author"]["role"] == *role)?;
    let is_shown = message["recipient"].as_str().is_none_or(|recipient| recipient == "all")
        && message["metadata"]["is_visually_hidden_from_conversation"] != true;
    if !is_shown {
        return None;
    }
    let said = match text(&content["content_type"]) {
        "text" | "multimodal_text" => items(&content["parts"])
            .filter_map(|part| part.as_str().or(part["text"].as_str()))
            .collect::<Vec<_>>()
            .join("\n"),
        "code" => text(&content["text"]).to_owned(),
        _ => return None,
    };
    Some(Turn {
        id: id.to_owned(),
        author: Some(author),
        at: time(&message["create_time"]),
        text: without_marks(&said),
    })
}

pub fn conversation(item: &Value) -> Conversation {
    let nodes = &item["mapping"];
    let newest_leaf = || {
        let parents: HashSet<&str> = nodes.as_object()?.values().map(|node| text(&node["parent"])).collect();
        let leaves = nodes.as_object()?.iter().filter(|(id, _)| !parents.contains(id.as_str()));
        leaves.max_by_key(|(_, node)| time(&node["message"]["create_time"])).map(|(id, _)| id.as_str())
    };
    let mut next = item["current_node"].as_str().filter(|id| nodes.get(id).is_some()).or_else(newest_leaf);
    let mut turns = Vec::new();
    // The parents in a damaged export may form a loop.
    let mut seen = HashSet::new();
    while let Some(id) = next
        && seen.insert(id)
    {
        turns.extend(turn(id, &nodes[id]));
        next = nodes[id]["parent"].as_str();
    }
    turns.reverse();
    Conversation {
        title: titled("ChatGPT conversation", &item["title"]),
        source: "chatgpt",
        at: time(&item["create_time"]),
        turns,
    }
}
