//! Storing memories.

use anyhow::{Context as _, Result, bail, ensure};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::view::MemoryView;
use super::{Context, Effect, Operation};
use crate::engine::Place;
use crate::model::journal::Event;
use crate::model::line::Fields;
use crate::model::{Keyed, Kind, Memory, Time};
use crate::recall::freshness;
use crate::record::succession::Succession;
use crate::record::{self, Checked};
use crate::teach::backlog;
use crate::text::intent;

const MAX_ITEMS: usize = 1000;

/// One memory, from the command line.
pub struct Record {
    pub memory: Memory,
    pub project: String,
    pub global: bool,
    /// What it rests on, besides the files that it names.
    pub files: Vec<String>,
}

impl Operation for Record {
    const EFFECT: Effect = Effect::Write;
    type Output = MemoryView;

    fn run(self, context: &Context) -> Result<MemoryView> {
        let place = if self.global { Place::default() } else { context.place(&self.project)? };
        let mut files = Vec::new();
        for file in self.files.iter().map(|file| context.folder.join(file)) {
            ensure!(file.is_file(), "there is no file {}", file.display());
            files.push(file.to_string_lossy().into_owned());
        }
        let memory = context.placed(Memory { origin: context.origin, ..self.memory }, &place);
        let (engine, memory) =
            (&context.engine, with_whole_id(context, freshness::tied(memory, &place, &files))?);
        engine.store()?.write(|| {
            let saved = record::save(engine, memory)?;
            let succession = Succession::after(engine, &saved.memory)?;
            Ok(MemoryView::new(context, &saved.memory)
                .with("effect", saved.effect)
                .with("superseded_ulids", [saved.superseded, ulids(&succession.replaced)].concat())
                .with_some(
                    "waits_for_user",
                    Some(ulids(&succession.waiting)).filter(|ulids| !ulids.is_empty()),
                ))
        })
    }
}

fn ulids(memories: &[Memory]) -> Vec<String> {
    memories.iter().map(|memory| memory.ulid.clone()).collect()
}

/// With the ULID of the note that it replaces, which the caller may have named by a short id.
fn with_whole_id(context: &Context, mut memory: Memory) -> Result<Memory> {
    if let Some(name) = &mut memory.annotations.replaces {
        *name = context.engine.store()?.memory_named(name).context("bad replaces")?.ulid;
    }
    Ok(memory)
}

/// An agent cannot make a memory global, but a fact about the user that the user has just typed is theirs.
fn keyed_fact(context: &Context, keyed: Keyed, place: &Place) -> Result<Memory> {
    let value = crate::text::analyze::padded_words(&keyed.value);
    let is_typed = |event: &Event| {
        let is_here =
            || context.engine.place(&event.folder).is_ok_and(|there| there.project == place.project);
        let says_it = |prompt: &str| {
            intent::is_first_person(prompt) && crate::text::analyze::padded_words(prompt).contains(&value)
        };
        event.prompt().is_some_and(says_it) && is_here()
    };
    let is_users = keyed.subject.trim().eq_ignore_ascii_case("user")
        && !value.trim().is_empty()
        && context
            .engine
            .store()?
            .events_since(Time::minutes_ago(30), 500)?
            .iter()
            .any(|row| is_typed(&row.event));
    let memory = context.placed(Memory::keyed_fact(keyed, context.origin), place);
    Ok(Memory { project: memory.project.clone().filter(|_| !is_users), ..memory })
}

fn keyed_importance() -> f64 {
    0.85
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RecordKeyedFact {
    subject: String,
    attribute: String,
    value: String,
    #[serde(default = "keyed_importance")]
    importance: f64,
}

impl Operation for RecordKeyedFact {
    const EFFECT: Effect = Effect::Write;
    type Output = Value;

    fn run(self, context: &Context) -> Result<Value> {
        let Self { subject, attribute, value, importance } = self;
        let memory = keyed_fact(context, Keyed { subject, attribute, value }, &context.place("")?)?;
        let saved = record::save(&context.engine, Memory { importance, ..memory })?;
        Ok(json!({
            "new_ulid": saved.memory.ulid,
            "superseded_ulids": saved.superseded,
            "negation_ulids": [],
            "key": saved.memory.keyed.as_ref().map(|keyed| keyed.key().replacen('.', "::", 1)),
            "project": MemoryView::new(context, &saved.memory).fields["project"],
        }))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RecordBatch {
    /// Each is {type, content} with type lesson, decision, fact, failure, goal, activity, preference, exploration or summary (of this session); give cues, about four short requests that should bring it back. Optional: paths (globs of the only files it concerns), replaces (an id), importance (0 to 1), tags, pin, project, files. {id, cues} adds cues to a stored note. A goal takes status and due_at; type keyed_fact takes subject, attribute and value
    #[schemars(with = "Vec<Map<String, Value>>")]
    items: Vec<Value>,
}

/// The memory of an item, followed by its subfacts.
fn read_item(context: &Context, here: &Place, item: Value) -> Result<Vec<Checked>> {
    let mut fields = Fields::new(item)?;
    let type_name = fields.text(&["type"])?.context("it has no type")?.trim().to_lowercase();
    let place =
        fields.text(&["project"])?.map_or_else(|| Ok(here.clone()), |project| context.own_place(&project))?;
    let kind = match type_name.as_str() {
        "plan" => Kind::Goal,
        "preference" | "fact_tree" | "tree" | "keyed_fact" | "key_fact" => Kind::Fact,
        "activity" if fields.0.get("kind").is_some_and(|kind| kind == "decision") => Kind::Decision,
        "milestone" | "summary" | "session" => Kind::Activity,
        other => match other.parse() {
            Ok(Kind::Message | Kind::Fix) | Err(_) => bail!(
                "unknown type {other:?}: use lesson, decision, fact, failure, goal, activity, preference or keyed_fact"
            ),
            Ok(kind) => kind,
        },
    };
    let mut memory = if type_name.starts_with("key") {
        let subject = fields.text(&["subject"])?.unwrap_or_else(|| "user".to_owned());
        let (attribute, value) = (fields.text(&["attribute"])?, fields.text(&["value", "content"])?);
        keyed_fact(
            context,
            Keyed { subject, attribute: attribute.unwrap_or_default(), value: value.unwrap_or_default() },
            &place,
        )?
    } else {
        let text = fields.text(&["content", &type_name, "title", "summary", "main", "text"])?;
        context.new_memory(kind, text.context("it has no content")?, &place)
    };
    memory.pinned = fields.take("pin")?.unwrap_or(false);
    memory.importance =
        fields.take("importance")?.unwrap_or(if memory.pinned { 1.0 } else { memory.importance });
    memory.annotations = fields.annotations()?;
    // Agents often give a file's whole path.
    for glob in &mut memory.annotations.paths {
        if let Ok(inside) = std::path::Path::new(glob).strip_prefix(&place.top) {
            *glob = crate::sys::files::slashed(inside);
        }
    }
    memory = with_whole_id(context, memory)?;
    memory.tags = fields.list("tags")?;
    memory.tags.extend(
        ["preference", "plan", "milestone", "summary"]
            .contains(&type_name.as_str())
            .then(|| type_name.clone()),
    );
    memory.goal = (kind == Kind::Goal).then(|| fields.goal()).transpose()?;
    let parent = fields.text(&["parent_goal_ulid"])?.map(|id| context.engine.store()?.memory_named(&id));
    memory.parent = parent.transpose()?.map(|parent| parent.ulid);
    memory.expires_at = fields.text(&["ttl"])?.map(|ttl| Time::expiry(&ttl)).transpose()?.flatten();
    memory.metadata = fields.take("metadata")?.unwrap_or_default();
    let subfacts: Vec<String> = fields.take("subfacts")?.unwrap_or_default();
    ensure!(subfacts.len() <= MAX_ITEMS, "a fact takes at most {MAX_ITEMS} subfacts");
    if kind != Kind::Activity {
        memory = freshness::tied(memory, &place, &fields.list("files")?);
    }
    memory.metadata.extend(fields.0.into_iter().filter(|(_, value)| !value.is_null()));
    if ["summary", "session"].contains(&&*type_name)
        && let Some(summary) = super::sessions::agents_summary(context, &place, &memory)?
    {
        return Ok(vec![summary]);
    }
    let subfacts = subfacts.into_iter().map(|text| context.new_memory(Kind::Fact, text, &place));
    [memory].into_iter().chain(subfacts).map(|memory| Checked::new(&context.engine, memory)).collect()
}

/// Saves an item's memory, then its subfacts under it.
fn save_item(engine: &crate::engine::Engine, memories: Vec<Checked>) -> Result<Vec<record::Saved>> {
    let mut saved: Vec<record::Saved> = Vec::new();
    for memory in memories {
        saved.push(match saved.first() {
            Some(main) => record::save(
                engine,
                Memory { parent: Some(main.memory.ulid.clone()), ..memory.memory().clone() },
            )?,
            None => memory.save(engine)?,
        });
    }
    Ok(saved)
}

/// An item with an id and no type gives a stored note its cues, or dismisses a draft.
fn settle_item(context: &Context, item: Value) -> Result<record::Saved> {
    let (engine, mut fields) = (&context.engine, Fields::new(item)?);
    let note = engine.store()?.memory_named(&fields.text(&["id"])?.unwrap_or_default())?;
    let (cues, dismisses) = (fields.lines("cues")?, fields.take("dismiss")? == Some(true));
    ensure!(
        fields.0.is_empty(),
        "an item with an id takes only cues or dismiss; a new note needs a type, and may have replaces"
    );
    if dismisses { backlog::dismiss(engine, &note) } else { backlog::add_cues(engine, &note, &cues) }
}

/// One item as `record_batch` takes them. The result is never empty.
pub(super) fn store_item(context: &Context, item: Value) -> Result<Vec<Memory>> {
    let memories = read_item(context, &context.place("")?, item)?;
    Ok(context
        .engine
        .store()?
        .write(|| save_item(&context.engine, memories))?
        .into_iter()
        .map(|saved| saved.memory)
        .collect())
}

impl Operation for RecordBatch {
    const EFFECT: Effect = Effect::Write;
    type Output = Value;

    fn run(self, context: &Context) -> Result<Value> {
        ensure!((1..=MAX_ITEMS).contains(&self.items.len()), "items takes from 1 to {MAX_ITEMS} memories");
        let (engine, here) = (&context.engine, context.place("")?);
        let (mut accepted, mut settling, mut errors) = (Vec::new(), Vec::new(), Vec::new());
        for (index, item) in self.items.into_iter().enumerate() {
            if item.get("id").is_some() && item.get("type").is_none() {
                settling.push((index, item));
                continue;
            }
            match read_item(context, &here, item) {
                Ok(memories) => accepted.push((index, memories)),
                Err(error) => errors.push(json!({"index": index, "error": format!("{error:#}")})),
            }
        }
        let store = engine.store()?;
        let results = store.write(|| {
            let mut done = Vec::new();
            for (index, memories) in accepted {
                let saved = save_item(engine, memories)?.swap_remove(0);
                done.push((index, Succession::as_named(engine, &saved.memory)?, saved));
            }
            for (index, item) in settling {
                match settle_item(context, item) {
                    Ok(saved) => done.push((index, Succession::default(), saved)),
                    Err(error) if crate::store::is_fault(&error) => return Err(error),
                    Err(error) => errors.push(json!({"index": index, "error": format!("{error:#}")})),
                }
            }
            done.sort_by_key(|(index, ..)| *index);
            let mut results = Vec::new();
            for (index, succession, saved) in done {
                let Memory { ulid, kind, project, .. } = saved.memory;
                let project = project.map(|id| store.project(&id)).transpose()?.flatten().map(|project| project.name);
                let mut result = json!({"index": index, "ulid": ulid, "kind": kind, "project": project, "effect": saved.effect});
                for (key, notes) in [("replaced", succession.replaced), ("waits_for_user", succession.waiting)] {
                    if !notes.is_empty() {
                        result[key] = json!(ulids(&notes));
                    }
                }
                results.push(result);
            }
            Ok(results)
        })?;
        Ok(json!({
            "ok": errors.is_empty(),
            "n": results.len(),
            "outbox_id": store.last_seq()?,
            "n_ok": results.len(),
            "n_failed": errors.len(),
            "project": here.project_name(),
            "results": results,
            "errors": errors,
        }))
    }
}
