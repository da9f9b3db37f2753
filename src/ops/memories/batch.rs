//! Storing several memories, each given as an item of loose JSON.

use anyhow::{Context as _, Result, bail, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::engine::Place;
use crate::model::line::Fields;
use crate::model::{Keyed, Kind, Memory, Time};
use crate::ops::lessons::backlog::{Item, ON_TWINS};
use crate::ops::memories::keyed::keyed_fact;
use crate::ops::memories::record::{ulids, with_whole_id};
use crate::ops::sessions::summaries::agents_summary;
use crate::ops::{Context, Effect, Operation};
use crate::recall::freshness;
use crate::record;
use crate::record::Checked;
use crate::record::succession::Succession;
use crate::teach::backlog;
use crate::teach::hindsight::{self, FROM_TURN, Finding};
use crate::tidy::{dedupe, pairs};

/// An item with this field says how far a past session has been read.
const READ_TO: &str = "read_to";
const MAX_ITEMS: usize = 1000;
/// Only this many items of a call are searched for twins at once. The background check finds the rest.
const MAX_SEARCHED: usize = 20;

#[derive(Serialize)]
pub struct BatchReport {
    pub ok: bool,
    pub n: usize,
    pub outbox_id: i64,
    pub n_ok: usize,
    pub n_failed: usize,
    pub project: String,
    pub results: Vec<SavedItem>,
    pub errors: Vec<RejectedItem>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub on_twins: Option<&'static str>,
    /// The turns up to which past sessions now count as read.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub read_to: Vec<String>,
}

#[derive(Serialize)]
pub struct SavedItem {
    pub index: usize,
    pub ulid: String,
    pub kind: Kind,
    pub project: Option<String>,
    pub effect: record::Effect,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub replaced: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub waits_for_user: Vec<String>,
    /// The live notes that are much like this new one.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub twins: Vec<Item>,
}

#[derive(Serialize)]
pub struct RejectedItem {
    pub index: usize,
    pub error: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RecordBatch {
    /// Each is {type, content} with type lesson, decision, fact, failure, goal, activity, preference, exploration or summary (of this session); give cues, about four short requests that should bring it back. Optional: paths (globs of the only files it concerns), replaces (an id), importance (0 to 1), tags, pin, project, files. {id, cues} adds cues to a stored note. A goal takes status and due_at; type keyed_fact takes subject, attribute and value
    #[schemars(with = "Vec<Map<String, Value>>")]
    items: Vec<Value>,
}

impl Operation for RecordBatch {
    const EFFECT: Effect = Effect::Write;
    type Output = BatchReport;

    fn run(self, context: &Context) -> Result<Self::Output> {
        ensure!((1..=MAX_ITEMS).contains(&self.items.len()), "items takes from 1 to {MAX_ITEMS} memories");
        let engine = &context.engine;
        let here = context.place("")?;
        let mut accepted = Vec::new();
        let mut settling = Vec::new();
        let mut last_read = Vec::new();
        let mut errors = Vec::new();
        for (index, item) in self.items.into_iter().enumerate() {
            if let Some(id) = item.get(READ_TO).filter(|_| item.get("type").is_none()) {
                match hindsight::offered_turn(engine, &context.scope(false)?, id.as_str().unwrap_or_default())
                {
                    Ok(turn) => last_read.push(turn),
                    Err(error) => errors.push(RejectedItem { index, error: format!("{error:#}") }),
                }
                continue;
            }
            if cites_turn(&item) || (item.get("id").is_some() && item.get("type").is_none()) {
                settling.push((index, item));
                continue;
            }
            match read_item(context, &here, item) {
                Ok(memories) => accepted.push((index, memories)),
                Err(error) => errors.push(RejectedItem { index, error: format!("{error:#}") }),
            }
        }
        let store = engine.store()?;
        let mut results = store.write(|| {
            let mut done = Vec::new();
            for (index, memories) in accepted {
                let saved = save_item(engine, memories)?.swap_remove(0);
                done.push((index, Succession::as_named(engine, &saved.memory)?, saved));
            }
            for (index, item) in settling {
                match settle_item(context, item) {
                    Ok((saved, succession)) => done.push((index, succession, saved)),
                    Err(error) if crate::store::is_fault(&error) => return Err(error),
                    Err(error) => errors.push(RejectedItem { index, error: format!("{error:#}") }),
                }
            }
            for turn in &last_read {
                store.mark_read_to(turn)?;
            }
            done.sort_by_key(|(index, ..)| *index);
            let mut results = Vec::new();
            for (index, succession, saved) in done {
                let Memory { ulid, kind, project, .. } = saved.memory;
                let project = match project {
                    Some(id) => store.project(&id)?.map(|project| project.name),
                    None => None,
                };
                results.push(SavedItem {
                    index,
                    ulid,
                    kind,
                    project,
                    effect: saved.effect,
                    replaced: [saved.superseded, ulids(&succession.replaced)].concat(),
                    waits_for_user: ulids(&succession.waiting),
                    twins: Vec::new(),
                });
            }
            Ok(results)
        })?;
        let is_new_note =
            |item: &&mut SavedItem| item.effect == record::Effect::Created && !item.kind.is_bulk();
        for item in results.iter_mut().filter(is_new_note).take(MAX_SEARCHED) {
            // The note is stored, so a failed search must not make the call look failed.
            item.twins = twins_of(engine, &item.ulid).unwrap_or_default();
        }
        Ok(BatchReport {
            on_twins: results.iter().any(|item| !item.twins.is_empty()).then_some(ON_TWINS),
            read_to: last_read.iter().map(|turn| turn.short_id().to_owned()).collect(),
            ok: errors.is_empty(),
            n: results.len(),
            outbox_id: store.last_seq()?,
            n_ok: results.len(),
            n_failed: errors.len(),
            project: here.project_name().to_owned(),
            results,
            errors,
        })
    }
}

fn twins_of(engine: &crate::engine::Engine, ulid: &str) -> Result<Vec<Item>> {
    let note = engine.store()?.memory_named(ulid)?;
    Ok(dedupe::twins_by_words(engine, &note)?.iter().map(|twin| Item::of(&twin.note)).collect())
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
        let attribute = fields.text(&["attribute"])?;
        let value = fields.text(&["value", "content"])?;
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
    if ["preference", "plan", "milestone", "summary"].contains(&type_name.as_str()) {
        memory.tags.push(type_name.clone());
    }
    memory.goal = if kind == Kind::Goal { Some(fields.goal()?) } else { None };
    if let Some(id) = fields.text(&["parent_goal_ulid"])? {
        memory.parent = Some(context.engine.store()?.memory_named(&id)?.ulid);
    }
    if let Some(ttl) = fields.text(&["ttl"])? {
        memory.expires_at = Time::expiry(&ttl)?;
    }
    memory.metadata = fields.take("metadata")?.unwrap_or_default();
    let subfacts: Vec<String> = fields.take("subfacts")?.unwrap_or_default();
    ensure!(subfacts.len() <= MAX_ITEMS, "a fact takes at most {MAX_ITEMS} subfacts");
    if kind != Kind::Activity {
        memory = freshness::tied(memory, &place, &fields.list("files")?);
    }
    memory.metadata.extend(fields.0.into_iter().filter(|(_, value)| !value.is_null()));
    if ["summary", "session"].contains(&&*type_name)
        && let Some(summary) = agents_summary(context, &place, &memory)?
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

fn cites_turn(item: &Value) -> bool {
    item.get(FROM_TURN).is_some_and(|id| !id.is_null())
}

/// Settles an item of the backlog. One that cites a turn is a new note. One with an id and no type gives a
/// stored note its cues, dismisses a draft, or proposes a merge.
fn settle_item(context: &Context, item: Value) -> Result<(record::Saved, Succession)> {
    let engine = &context.engine;
    if cites_turn(&item) {
        let finding = Finding::read(engine, &context.scope(false)?, item)?;
        return Ok((finding.save(engine)?, Succession::default()));
    }
    let mut fields = Fields::new(item)?;
    let note = engine.store()?.memory_named(&fields.text(&["id"])?.unwrap_or_default())?;
    if let Some(id) = fields.text(&["instead_of"])? {
        ensure!(fields.0.is_empty(), "an item with instead_of takes only an id besides");
        let other = engine.store()?.memory_named(&id)?;
        pairs::propose_merge(engine, &note, &other)?;
        let saved = record::Saved { memory: note, effect: record::Effect::Unchanged, superseded: Vec::new() };
        return Ok((saved, Succession { waiting: vec![other], ..Succession::default() }));
    }
    let cues = fields.lines("cues")?;
    let dismisses = fields.take("dismiss")? == Some(true);
    ensure!(
        fields.0.is_empty(),
        "an item with an id takes only cues or dismiss, or else instead_of; a new note needs a type, and may have replaces"
    );
    let saved =
        if dismisses { backlog::dismiss(engine, &note) } else { backlog::add_cues(engine, &note, &cues) };
    Ok((saved?, Succession::default()))
}

/// One item as `record_batch` takes them. The result is never empty.
pub fn store_item(context: &Context, item: Value) -> Result<Vec<Memory>> {
    let memories = read_item(context, &context.place("")?, item)?;
    Ok(context
        .engine
        .store()?
        .write(|| save_item(&context.engine, memories))?
        .into_iter()
        .map(|saved| saved.memory)
        .collect())
}
