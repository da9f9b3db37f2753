//! What memory holds on a file or folder.

use std::path::Path;

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::graph::entities;
use crate::model::Memory;
use crate::ops::view::MemoryView;
use crate::ops::{Context, Effect, Operation, check_limit};
use crate::recall::freshness;
use crate::store::Filter;

#[derive(Serialize)]
pub struct Blamed {
    #[serde(flatten)]
    pub view: MemoryView,
    /// How the memory's files have changed since it was written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stale: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Blame {
    /// A file or folder
    pub file_path: String,
    #[serde(default)]
    pub limit: Option<usize>,
}

impl Operation for Blame {
    const EFFECT: Effect = Effect::Read;
    type Output = Vec<Blamed>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let store = context.engine.store()?;
        let place = context.place("")?;
        let whole = crate::sys::files::resolve(&context.folder.join(&self.file_path));
        let path =
            crate::sys::files::slashed(whole.strip_prefix(&place.top).unwrap_or(Path::new(&self.file_path)));
        let name = path.rsplit('/').next().unwrap_or_default();
        ensure!(!name.is_empty(), "give a file or folder inside the project");
        let is_it = |named: &str| {
            let named = named.trim_start_matches("./").trim_end_matches('/');
            named == path
                || path.ends_with(&format!("/{named}"))
                || named.starts_with(&format!("{path}/"))
                || Path::new(named) == whole
        };
        let moved_here = format!("has moved to {path}");
        let is_about_it = |memory: &Memory| {
            let listed = memory.metadata_list("files");
            let folders = memory
                .text
                .split_whitespace()
                .map(|word| word.trim_matches(|c| "`\"'(),.:;".contains(c)))
                .filter(|word| word.contains('/'));
            let mut named = entities::files(&memory.text).chain(listed).chain(folders);
            named.any(|named| {
                is_it(named)
                    || (named.contains('/') && path.starts_with(&format!("{}/", named.trim_end_matches('/'))))
            }) || freshness::changes(memory, &place)
                .iter()
                .any(|(tied, change)| is_it(tied) || change.as_ref() == Some(&moved_here))
        };
        let mut found = Vec::new();
        store.each(&Filter::new(&place.scope(), &[]), |memory| {
            if is_about_it(&memory) {
                found.push(memory);
            }
            Ok(())
        })?;
        found.sort_by_key(|memory| (memory.kind.is_bulk(), std::cmp::Reverse(memory.created_at)));
        found.truncate(check_limit("limit", self.limit.unwrap_or(50))?);
        Ok(found
            .iter()
            .map(|memory| Blamed {
                view: MemoryView::new(context, memory),
                stale: freshness::staleness(memory, &place),
            })
            .collect())
    }
}
