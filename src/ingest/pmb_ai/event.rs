//! One of pmb-ai's events as a memory.

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};

use crate::model::line::Fields;
use crate::model::{Goal, GoalStatus, Keyed, Kind, Memory, Origin, Time, stable_hash};

/// An empty text would be refused, and the event would be lost along with its id.
const EMPTY: &str = "(empty in pmb-ai)";

/// The same old id always gives the same ULID, so links between events need no look-up.
pub fn ulid_of(old: &str) -> String {
    let millis = old.split('_').next().and_then(|hex| u64::from_str_radix(hex, 16).ok()).unwrap_or(0);
    ulid::Ulid::from_parts(millis, stable_hash(old).into()).to_string()
}

fn kind_of(event_type: &str, said: impl Fn(&str) -> Option<String>) -> Kind {
    match (event_type, said("kind").as_deref(), said("source").as_deref()) {
        (_, Some("lesson"), _) => Kind::Lesson,
        (_, Some("failure"), _) => Kind::Failure,
        (_, _, Some("exploration-memo")) => Kind::Exploration,
        ("code", ..) | (_, _, Some("project")) => Kind::Code,
        (_, _, Some("pdf")) => Kind::Document,
        ("goal", ..) => Kind::Goal,
        ("activity", ..) if said("activity_kind").as_deref() == Some("decision") => Kind::Decision,
        ("activity" | "goal_update" | "milestone" | "summary" | "git", ..) => Kind::Activity,
        _ => Kind::Fact,
    }
}

fn origin_of(source: &str) -> Origin {
    let bulk_imports = ["pdf", "project", "import", "chatgpt", "markdown"];
    if source.starts_with("cli") {
        Origin::User
    } else if bulk_imports.iter().any(|start| source.starts_with(start)) {
        Origin::Import
    } else {
        Origin::Agent
    }
}

/// `event` has the columns of the table, or the keys of the JSON export.
pub fn memory(event: Value) -> Result<Memory> {
    let mut fields = Fields::new(event)?;
    let old_id = fields.text(&["ulid"])?.context("it has no ulid")?;
    let event_type = fields.text(&["event_type", "type"])?.unwrap_or_default();
    let stored = fields.text(&["metadata_json"])?.and_then(|text| crate::text::json::parse(&text).ok());
    let mut extra = Fields(stored.or(fields.take::<Map<String, Value>>("metadata")?).unwrap_or_default());
    let original = extra.0.clone();
    let said = |name: &str| original.get(name).and_then(Value::as_str).map(str::to_owned);
    let kind = kind_of(&event_type, said);
    let content = fields.text(&["content"])?.unwrap_or_default();
    let is_draft = extra.take("draft").unwrap_or_default() == Some(true);
    let text = match (&*event_type, said("query"), said("correction_text")) {
        ("qa", Some(question), _) => format!("{question}\n{content}"),
        (_, _, Some(typed)) if is_draft => typed,
        _ if content.trim().is_empty() => EMPTY.to_owned(),
        _ => content,
    };
    let origin = if is_draft { Origin::User } else { origin_of(&said("source").unwrap_or_default()) };
    let mut memory = Memory::new(kind, text, origin);
    memory.ulid = ulid_of(&old_id);
    memory.draft = is_draft;
    memory.created_at = fields.take("timestamp")?.context("it has no timestamp")?;
    let is_archived = fields.take("archived")? == Some(true) || memory.text == EMPTY;
    memory.archived_at = fields.take("archived_at")?;
    if is_archived {
        let valid_to = extra.take("valid_to").unwrap_or_default();
        memory.archived_at.get_or_insert(valid_to.unwrap_or(memory.created_at));
    }
    let importance = fields.take::<f64>("importance")?.unwrap_or(memory.importance).clamp(0.0, 1.0);
    memory.pinned = importance >= 1.0;
    // pmb-ai gives a decision less weight than any fact.
    memory.importance = if kind == Kind::Decision { importance.max(memory.importance) } else { importance };
    memory.expires_at = extra.take::<Time>("expires_at").unwrap_or_default();
    memory.tags = extra.list("tags").unwrap_or_default();
    if ["preference", "milestone", "summary"].contains(&&*event_type) {
        memory.tags.push(event_type.clone());
    }
    memory.parent =
        said("parent_ulid").or(said("goal_ulid")).or(said("parent_goal_ulid")).map(|old| ulid_of(&old));
    memory.superseded_by = said("superseded_by").map(|old| ulid_of(&old));
    if let (Some(subject), Some(attribute), Ok(Some(value))) =
        (said("keyed_fact_subject"), said("keyed_fact_attribute"), extra.text(&["keyed_fact_value"]))
    {
        memory.keyed = Some(Keyed { subject, attribute, value });
    }
    if kind == Kind::Goal {
        let status =
            said("goal_status").and_then(|status| status.parse().ok()).unwrap_or(GoalStatus::Pending);
        let progress =
            extra.take::<f64>("goal_progress").unwrap_or_default().unwrap_or(0.0).clamp(0.0, 100.0) as u8;
        memory.goal = Some(Goal { status, progress, due_at: extra.take("due_at").unwrap_or_default() });
    }
    let is_autowritten = said("source").as_deref() == Some(crate::model::memory::AUTOWRITE);
    memory.provenance.source =
        Some(if is_autowritten { crate::model::memory::AUTOWRITE } else { "pmb-ai" }.to_owned());
    memory.provenance.session = fields.text(&["source_session_id"])?;
    extra.0.retain(|name, _| {
        !name.starts_with("keyed_fact_") && !["goal_status", "correction_text"].contains(&&**name)
    });
    if !["fact", "activity", "goal"].contains(&&*event_type) {
        extra.0.insert("event_type".to_owned(), json!(event_type));
    }
    Ok(Memory { reference: Some(old_id), metadata: extra.0, ..memory })
}

/// Makes events of an item that pmb-ai's `record_batch` acknowledged and never wrote, and of its subfacts.
pub fn from_outbox(item: Value, id: &str, at: &Value) -> Result<Vec<Value>> {
    let mut fields = Fields::new(item)?;
    let name = fields.text(&["type"])?.unwrap_or_default().trim().to_lowercase();
    let mut metadata = fields.take::<Map<String, Value>>("metadata")?.unwrap_or_default();
    let mut content = fields.text(&["content", &name, "title", "summary", "main", "text"])?;
    let mut set = |name: &str, value: Value| drop(metadata.insert(name.to_owned(), value));
    let event_type = match &*name {
        "lesson" | "failure" => {
            set("kind", name.clone().into());
            "fact"
        }
        "activity" | "decision" => {
            set("activity_kind", json!(fields.text(&["kind"])?.unwrap_or(name.clone())));
            "activity"
        }
        "goal" | "plan" => {
            set("goal_status", json!(fields.text(&["status"])?));
            "goal"
        }
        "keyed_fact" | "key_fact" => {
            let subject = fields.text(&["subject"])?.unwrap_or("user".to_owned());
            let attribute = fields.text(&["attribute"])?.unwrap_or_default();
            let value = fields.text(&["value"])?.or(content).unwrap_or_default();
            content = Some(format!("{subject} {attribute}: {value}"));
            set("keyed_fact_subject", subject.into());
            set("keyed_fact_attribute", attribute.into());
            set("keyed_fact_value", value.into());
            "fact"
        }
        "milestone" | "preference" | "summary" => &name,
        _ => "fact",
    };
    let importance =
        if fields.take("pin")? == Some(true) { Some(1.0) } else { fields.take::<f64>("importance")? };
    let subfacts: Vec<String> = fields.take("subfacts")?.unwrap_or_default();
    metadata.extend(fields.0);
    let mut events = vec![json!({
        "ulid": id,
        "type": event_type,
        "content": content.context("it has no content")?,
        "timestamp": at,
        "importance": importance,
        "metadata": metadata,
    })];
    for (n, text) in subfacts.into_iter().enumerate() {
        events.push(json!({
            "ulid": format!("{id}-{n}"),
            "content": text,
            "timestamp": at,
            "metadata": {"parent_ulid": id},
        }));
    }
    Ok(events)
}
