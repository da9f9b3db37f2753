//! Tools on the workspace as a whole.

use std::io::Write;

use anyhow::{Context as _, Result, ensure};
use serde_json::{Value, json};

use super::browse::{Selection, Show, Stats};
use super::sources::path_in;
use super::view::MemoryView;
use super::{Context, Operation, check_limit, table};
use crate::backup::export;
use crate::chores::catch_up;
use crate::engine::Engine;
use crate::ingest::{jsonl, pmb_ai};
use crate::model::{Scope, Time};
use crate::store::{Access, Filter, Shelf};
use crate::sys::files;
use crate::tuning::evolve as tuning;

pub fn workspace_info(context: &Context) -> Result<Value> {
    let (paths, place) = (&context.engine.paths, context.place("")?);
    let source = if place.top.join(".git").exists() { "git" } else { "cwd" };
    Ok(
        json!({"id": paths.workspace_name, "name": paths.workspace_name, "project": place.project_name(), "root": place.top, "source": source, "db_path": paths.store()}),
    )
}

pub fn session_current(context: &Context) -> Result<Value> {
    Ok(json!({"result": current_session(context)?}))
}

fn current_session(context: &Context) -> Result<Value> {
    let Some(session) = &context.provenance.session else { return Ok(Value::Null) };
    let events = context.engine.store()?.session_events(session, 10_000)?;
    let seconds =
        |row: Option<&crate::store::JournalRow>| row.map_or(Time::now(), |row| row.event.at).epoch_seconds();
    Ok(
        json!({"id": session, "name": context.place("")?.project_name(), "started_at": seconds(events.first()), "last_activity": seconds(events.last())}),
    )
}

pub fn stats(context: &Context) -> Result<Value> {
    if let Some(grant) = context.engine.store()?.grant() {
        let mut stats = Stats.run(context)?;
        let seen = ["memories", "archived", "kinds", "projects", "tags"]
            .map(|name| (name.to_owned(), stats[name].take()));
        return Ok(seen.into_iter().chain([("token".to_owned(), grant.name.into())]).collect());
    }
    let (store, mut stats, mut workspace) =
        (context.engine.store()?, Stats.run(context)?, workspace_info(context)?);
    let all = Filter { shelf: Shelf::Any, ..Filter::new(&Scope::All, &[]) };
    let span = store.span(&all)?;
    workspace["created_at"] = json!(span.map(|span| span.0));
    stats["events"] = json!({
        "total": store.count(&all)?,
        "active": stats["memories"],
        "archived": stats["archived"],
        "by_type": stats["kinds"],
        "oldest_timestamp": span.map(|span| span.0.epoch_seconds()),
        "newest_timestamp": span.map(|span| span.1.epoch_seconds()),
    });
    (stats["workspace"], stats["search_index_size"], stats["current_session"]) =
        (workspace, stats["memories"].clone(), current_session(context)?);
    Ok(stats)
}

pub fn keyed_fact_as_of(context: &Context, subject: String, attribute: String, at: String) -> Result<Value> {
    Ok(json!(Show { name: format!("{subject}.{attribute}"), as_of: Some(at) }.run(context)?))
}

pub fn list_memories(
    context: &Context,
    filter: Selection,
    project: String,
    archived: bool,
    limit: usize,
    offset: usize,
) -> Result<Value> {
    let filter = Filter {
        shelf: if archived { Shelf::Archived } else { Shelf::Live },
        ..filter.filter(context, &context.place(&project)?)?
    };
    let (store, end) = (context.engine.store()?, offset.saturating_add(check_limit("limit", limit)?));
    let total = store.count(&filter)?;
    Ok(
        json!({"total": total, "next_offset": (end < total).then_some(end), "results": MemoryView::all(context, store.list(&filter, end)?.iter().skip(offset))}),
    )
}

pub fn list_checkpoints(context: &Context) -> Result<Value> {
    let here = context.place("")?.project_id();
    Ok(json!(
        context
            .engine
            .store()?
            .checkpoints()?
            .into_iter()
            .filter(|kept| kept.project == here)
            .collect::<Vec<_>>()
    ))
}

/// The server runs outside the agent's sandbox, so it never replaces a file.
pub fn export_memories(context: &Context, path: String) -> Result<Value> {
    let path = path_in(context, &path)?;
    ensure!(path.extension().is_some_and(|ending| ending == "jsonl"), "give the name of a new .jsonl file");
    let mut out = std::io::BufWriter::new(
        std::fs::File::create_new(&path)
            .with_context(|| format!("cannot create {}; give a new file", path.display()))?,
    );
    export::export(&context.engine, export::Format::Jsonl, &[], &mut out)?;
    out.flush()?;
    Ok(json!({"path": path, "bytes": files::size(&path)}))
}

pub fn import_memories(context: &Context, path: String, dry_run: bool) -> Result<Value> {
    let path = path_in(context, &path)?;
    ensure!(path.is_file(), "there is no file {}", path.display());
    Ok(json!(jsonl::import(
        &context.engine,
        std::fs::File::open(path)?,
        jsonl::Options { here: &context.place("")?, trust: false, dry_run, project: None },
        &|_| ()
    )?))
}

pub fn migrate(context: &Context, dry_run: bool) -> Result<Value> {
    Ok(json!(pmb_ai::import_home(&context.engine, &pmb_ai::home(&context.engine.paths), dry_run)?.0))
}

pub fn reembed(context: &Context, force: bool) -> Result<Value> {
    let engine = &context.engine;
    let models = Vec::from_iter(engine.encoders().in_use().map(|(model, _)| engine.encoders().name(model)));
    ensure!(!models.is_empty(), "no model is installed; the user gets one with `pmb warmup`");
    engine.indexes()?.drop_vectors(force)?;
    catch_up::start(&engine.paths)?;
    Ok(json!({"models": models, "backlog": engine.indexes()?.backlog()?.1}))
}

pub fn evolve(context: &Context, dry_run: bool) -> Result<Value> {
    Ok(
        json!({"trials": tuning::evolve(&mut Engine::new(context.engine.paths.clone(), Access::Write)?, dry_run)?}),
    )
}

pub fn export_page(context: &Context, after: u32, limit: usize) -> Result<Value> {
    let (store, mut lines) = (context.engine.store()?, Vec::new());
    let page = store.memories_after(after, check_limit("limit", limit)?)?;
    for memory in &page {
        let name = memory
            .project
            .as_ref()
            .map(|id| store.project(id))
            .transpose()?
            .flatten()
            .map(|project| project.name);
        // A folder is this machine's own, so such a project goes by its name.
        let identity = memory
            .project
            .as_ref()
            .map(|id| context.engine.identity(id))
            .transpose()?
            .filter(|identity| !identity.starts_with("path:"));
        lines.push(crate::model::line::write(memory, identity.or(name.clone()).zip(name).as_ref(), None));
    }
    Ok(json!({"lines": lines, "next": page.last().filter(|_| page.len() == limit).map(|last| last.id)}))
}

pub fn tool_manifest(_: &Context) -> Result<Value> {
    let row = |tool: &super::Tool| {
        let profiles: Vec<_> = table::Profile::ALL.iter().filter(|profile| profile.lists(tool)).collect();
        json!({"name": tool.name, "description": tool.help, "writes": tool.effect != super::Effect::Read, "profiles": profiles, "input_schema": (tool.schema)()})
    };
    Ok(json!({"tools": table::TOOLS.iter().map(row).collect::<Vec<_>>()}))
}
