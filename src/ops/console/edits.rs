//! What the user changes.

use anyhow::{Result, bail};
use serde_json::{Value, json};

use crate::config::{self, Change, keys};
use crate::model::{Keyed, Memory};
use crate::ops::change::Update;
use crate::ops::duplicates::Dedupe;
use crate::ops::explain::Mark;
use crate::ops::forget::{Forget, Restore};
use crate::ops::review::{Decide, Ruling};
use crate::ops::view::MemoryView;
use crate::ops::{Context, Operation};
use crate::record;

pub fn add(context: &Context, text: String, kind: String) -> Result<Value> {
    let memory = context.new_memory(kind.parse()?, text, &context.place("")?);
    Ok(json!(MemoryView::new(context, &record::save(&context.engine, memory)?.memory)))
}

pub fn edit(
    context: &Context,
    id: String,
    mut text: Option<String>,
    pinned: Option<bool>,
    tags: Option<Vec<String>>,
    cues: Option<Vec<String>>,
    paths: Option<Vec<String>>,
) -> Result<Value> {
    let mut old = context.engine.store()?.memory_named(&id)?;
    if let Some((keyed, value)) = old.keyed.clone().and_then(|keyed| Some((keyed, text.take()?))) {
        let new = Memory {
            project: old.project,
            tags: old.tags,
            pinned: old.pinned,
            annotations: old.annotations,
            ..Memory::keyed_fact(Keyed { value, ..keyed }, context.origin)
        };
        old = record::save(&context.engine, new)?.memory;
    }
    let is_dropped = |tag: &String| {
        tags.as_ref().is_some_and(|kept| !kept.iter().any(|kept| kept.eq_ignore_ascii_case(tag)))
    };
    let remove_tags = old.tags.into_iter().filter(is_dropped).collect();
    let update = Update {
        ids: vec![old.ulid],
        text,
        pinned,
        cues,
        paths,
        remove_tags,
        add_tags: tags.unwrap_or_default(),
        ..Update::default()
    };
    Ok(json!(update.run(context)?.pop()))
}

pub fn forget(context: &Context, id: String) -> Result<Value> {
    Ok(json!(Forget(vec![id]).run(context)?.pop()))
}

pub fn restore(context: &Context, id: String) -> Result<Value> {
    Ok(json!(Restore(vec![id]).run(context)?.pop()))
}

pub fn decide(context: &Context, id: String, ruling: String, text: String) -> Result<Value> {
    let ruling = match &*ruling {
        "approve" => Ruling::Approve,
        "retire" => Ruling::Retire,
        "reword" => Ruling::Reword(text),
        "enforce" | "relax" => Ruling::Enforce(ruling == "enforce"),
        "promote" => Ruling::Promote,
        _ => bail!("unknown ruling {ruling:?}: use approve, retire, reword, enforce, relax or promote"),
    };
    Ok(json!(Decide { id, ruling }.run(context)?))
}

pub fn settle(context: &Context, id: i64, action: String) -> Result<Value> {
    let operation = match &*action {
        "merge" | "merge_reversed" => Dedupe::Merge { id, reverse: action != "merge" },
        "keep" => Dedupe::Keep(id),
        "undo" => Dedupe::Undo(Some(id)),
        _ => bail!("unknown action {action:?}: use merge, merge_reversed, keep or undo"),
    };
    Ok(json!(operation.run(context)?.pop()))
}

pub fn mark(context: &Context, id: String, query: String, right: bool) -> Result<Value> {
    Ok(json!(Mark { id, is_right: right, query: Some(query) }.run(context)?))
}

pub fn set(context: &Context, key: String, value: Option<String>) -> Result<Value> {
    let (spec, paths) = (keys::find(&key)?, &context.engine.paths);
    keys::check_may_change(context.origin, spec)?;
    let change = value.map(|text| spec.parse(&text)).transpose()?.map_or(Change::Remove, Change::Set);
    config::write_setting(paths, &paths.settings_file(false), spec, change)?;
    Ok(config::Config::load(paths)?.describe(spec))
}
