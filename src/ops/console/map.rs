//! The entity graph, as the dashboard draws and lists it.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::graph::entities::{EntityKind, TERM_MARK};
use crate::model::memory::MemoryId;
use crate::ops::graph::{Arcs, Graph, Reader};
use crate::ops::view::MemoryView;
use crate::ops::{Context, Operation, check_limit};
use crate::text::analyze::{fold, words};

const MAX_NODES: usize = 4000;
const LINKS_A_NODE: usize = 10;
const COMPLETIONS: usize = 8;

fn kind_named(kind: Option<String>) -> Result<Option<EntityKind>> {
    kind.filter(|kind| !kind.is_empty()).map(|kind| kind.parse()).transpose()
}

/// A link is `[node, node, memories that name both]`, the strongest first.
pub fn map(context: &Context, kind: Option<String>, limit: usize) -> Result<Value> {
    ensure!((1..=MAX_NODES).contains(&limit), "limit goes from 1 to {MAX_NODES}");
    let scope = context.scope(false)?;
    let nodes = Reader::open(context, &scope)?.top("", kind_named(kind)?, limit)?;
    let mut mentions: Vec<(MemoryId, u16)> =
        (0..).zip(&nodes).flat_map(|(n, (_, ids))| ids.iter().map(move |id| (*id, n))).collect();
    mentions.sort_unstable();
    let mut weights: HashMap<(u16, u16), u32> = HashMap::new();
    for together in mentions.chunk_by(|a, b| a.0 == b.0) {
        for (at, (_, a)) in together.iter().enumerate() {
            together[at + 1..].iter().for_each(|(_, b)| *weights.entry((*a, *b)).or_default() += 1);
        }
    }
    let mut links: Vec<(u16, u16, u32)> =
        weights.into_iter().map(|((a, b), weight)| (a, b, weight)).collect();
    links.sort_unstable_by_key(|(a, b, weight)| (std::cmp::Reverse(*weight), a.abs_diff(*b), *a));
    links.truncate(LINKS_A_NODE * limit);
    Ok(
        json!({"nodes": nodes.iter().map(|(node, _)| node).collect::<Vec<_>>(), "links": links, "kinds": EntityKind::ALL}),
    )
}

pub fn entities(context: &Context, kind: Option<String>, query: String, limit: usize) -> Result<Value> {
    let scope = context.scope(false)?;
    let found = Reader::open(context, &scope)?.top(
        &fold(query.trim()),
        kind_named(kind)?,
        check_limit("limit", limit)?,
    )?;
    Ok(
        json!({"entities": found.iter().map(|(entity, _)| entity).collect::<Vec<_>>(), "kinds": EntityKind::ALL}),
    )
}

pub fn entity(context: &Context, name: String) -> Result<Value> {
    Ok(json!(Graph { entity: Some(name), all_projects: false, limit: 40 }.run(context)?))
}

pub fn arcs(context: &Context) -> Result<Value> {
    let with_steps = |mut arc: Value| {
        let ulids = arc["ulids"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let steps =
            ulids.map(|ulid| context.engine.store()?.memory_named(ulid)).collect::<Result<Vec<_>>>()?;
        arc["steps"] = json!(MemoryView::all(context, &steps));
        Ok(arc)
    };
    Arcs { active_only: false, limit: 40 }.run(context)?.into_iter().map(with_steps).collect()
}

pub fn complete(context: &Context, prefix: String) -> Result<Value> {
    let (scope, prefix) = (context.scope(false)?, fold(prefix.trim()));
    let reader = Reader::open(context, &scope)?;
    let mut found: Vec<String> = Vec::new();
    for start in
        [format!("{TERM_MARK}{prefix}"), prefix.clone()].iter().filter(|_| prefix.chars().count() > 1)
    {
        for term in reader.most_frequent(start, "")?.iter().take(COMPLETIONS / 2) {
            // The index has stems, so the word is taken from a memory.
            let spelled = || {
                let memory = reader.naming(term, 1).ok()?.1.pop()?;
                words(&memory.text).map(str::to_lowercase).find(|word| {
                    fold(word).starts_with(&prefix) && crate::text::analyze::stem(&fold(word)) == **term
                })
            };
            found.extend(
                term.strip_prefix(TERM_MARK)
                    .map(str::to_owned)
                    .or_else(spelled)
                    .filter(|word| !found.contains(word)),
            );
        }
    }
    Ok(json!(found))
}
