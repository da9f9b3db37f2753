//! The compact form of a tool's result, for a model that pays for every token. It is made from the result's
//! JSON, since that is all that a team server sends back.

use serde_json::{Map, Value};

use crate::model::conversation::SOURCE;

const SHORT_ID_CHARS: usize = 8;

/// What a search says about itself.
const SEARCH_DETAILS: [&str; 6] =
    ["query", "workspace", "n_results", "n_total_in_workspace", "elapsed_ms", "confidence"];

/// The fields of a listed memory that only programs need. Marks such as `stale` and `draft` stay, and so does
/// what a tool adds for its own purpose, such as a lesson's `surface_id` or a goal's `status`.
const MEMORY_DETAILS: [&str; 20] = [
    "ulid",
    "ref",
    "event_type",
    "timestamp",
    "importance",
    "metadata",
    "tags",
    "cues",
    "paths",
    "replaces",
    "source",
    "key",
    "value",
    "pinned",
    "title",
    "preview",
    "actor",
    "access_count",
    "score",
    "signals",
];

/// All that a model needs of a passage of a conversation, to weigh it and to open the turns around it.
const PASSAGE_FIELDS: [&str; 8] =
    ["content", "date", "session", "source", "branch", "page", "truncated", "number"];

pub fn shorten(mut result: Value) -> Value {
    if let Value::Object(fields) = &mut result
        && fields.contains_key("results")
    {
        fields.retain(|name, _| !SEARCH_DETAILS.contains(&name.as_str()));
    }
    let named_project = result.get("project").cloned();
    let mut memories = Vec::new();
    collect_listed_memories(&mut result, &mut memories);
    // A memory names its project only where the result as a whole does not make that plain.
    let plain_project = named_project.or_else(|| only_project(&memories));
    for memory in memories {
        shorten_memory(memory, plain_project.as_ref());
    }
    result
}

fn collect_listed_memories<'a>(value: &'a mut Value, found: &mut Vec<&'a mut Map<String, Value>>) {
    match value {
        Value::Array(items) => {
            for item in items {
                if ["ulid", "content", "origin"].iter().all(|name| item[name].is_string()) {
                    found.extend(item.as_object_mut());
                } else {
                    collect_listed_memories(item, found);
                }
            }
        }
        Value::Object(fields) => {
            for field in fields.values_mut() {
                collect_listed_memories(field, found);
            }
        }
        _ => {}
    }
}

/// The project of all the memories that are not global, if they share one.
fn only_project(memories: &[&mut Map<String, Value>]) -> Option<Value> {
    let mut projects =
        memories.iter().filter_map(|memory| memory.get("project")).filter(|name| !name.is_null());
    let first = projects.next()?;
    if projects.all(|other| other == first) { Some(first.clone()) } else { None }
}

fn shorten_memory(memory: &mut Map<String, Value>, plain_project: Option<&Value>) {
    let ulid = memory.get("ulid").and_then(Value::as_str).unwrap_or_default();
    let id = Value::from(crate::text::tail(ulid, SHORT_ID_CHARS));
    // A session's summary keeps the session's id, which `get_session` and `load_checkpoint` take.
    let is_summary = memory.get("kind").is_some_and(|kind| kind == crate::model::Kind::Session.name());
    let is_passage =
        memory.contains_key("turn") && memory.get("source").is_some_and(|source| source == SOURCE);
    memory.retain(|name, value| match name.as_str() {
        _ if value.is_null() => false,
        "project" => Some(&*value) != plain_project,
        name if is_passage => PASSAGE_FIELDS.contains(&name),
        "session" => is_summary,
        name => !MEMORY_DETAILS.contains(&name),
    });
    memory.shift_insert(0, "id".to_owned(), id);
}
