//! The indexed files of a project, by folder.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::ingest::code;
use crate::model::{Kind, Memory};
use crate::ops::sources::commits::{commits, files_of};
use crate::ops::{Context, Effect, Operation, check_limit, defaults};
use crate::store::Filter;

#[derive(Serialize)]
#[serde(untagged)]
pub enum Structure {
    Empty { empty: bool, name: String, hint: &'static str },
    Indexed(IndexedStructure),
}

#[derive(Serialize)]
pub struct IndexedStructure {
    pub project: String,
    pub path: PathBuf,
    pub n_files: usize,
    pub languages: BTreeMap<String, usize>,
    pub n_with_purpose: usize,
    pub tree: BTreeMap<String, Vec<IndexedFile>>,
    pub key_modules: Vec<IndexedFile>,
    pub recent_changes: Vec<RecentChange>,
}

#[derive(Clone, Serialize)]
pub struct IndexedFile {
    pub file: Option<String>,
    pub purpose: Option<String>,
    pub symbols: Option<u64>,
    pub loc: Option<u64>,
}

impl IndexedFile {
    fn of(memory: &Memory) -> Self {
        Self {
            file: files_of(memory).next().map(str::to_owned),
            purpose: memory.metadata_text("purpose").map(str::to_owned),
            symbols: memory.metadata.get("symbols").and_then(Value::as_u64),
            loc: memory.metadata.get("loc").and_then(Value::as_u64),
        }
    }

    fn folder(&self) -> &str {
        self.file.as_ref().and_then(|file| file.rsplit_once('/')).map_or(".", |(folder, _)| folder)
    }
}

#[derive(Serialize)]
pub struct RecentChange {
    pub commit: Option<String>,
    pub summary: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ProjectStructure {
    pub name: String,
    #[serde(default = "defaults::number::<400>")]
    pub max_files: usize,
}

impl Operation for ProjectStructure {
    const EFFECT: Effect = Effect::Read;
    type Output = Structure;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let Self { name, max_files } = self;
        let place = context.place(&name)?;
        let files = context.engine.store()?.list(
            &Filter {
                source: Some(code::FILE_SOURCE.to_owned()),
                ..Filter::new(&place.scope(), &[Kind::Code])
            },
            usize::MAX,
        )?;
        if files.is_empty() {
            let hint = "nothing is indexed there; call index_project first";
            return Ok(Structure::Empty { empty: true, name, hint });
        }
        let mut languages = BTreeMap::new();
        for language in files.iter().filter_map(|file| file.metadata_text("language")) {
            *languages.entry(language.to_owned()).or_default() += 1;
        }
        let mut rows: Vec<_> = files.iter().map(IndexedFile::of).collect();
        rows.sort_by_key(|row| std::cmp::Reverse(row.symbols));
        let mut tree: BTreeMap<String, Vec<IndexedFile>> = BTreeMap::new();
        for row in rows.iter().take(check_limit("max_files", max_files)?) {
            tree.entry(row.folder().to_owned()).or_default().push(row.clone());
        }
        let change = |commit: &Memory| RecentChange {
            commit: commit.metadata_text("sha").map(str::to_owned),
            summary: commit.metadata_text("subject").map(str::to_owned),
        };
        Ok(Structure::Indexed(IndexedStructure {
            project: place.project_name().to_owned(),
            path: place.top,
            n_files: rows.len(),
            languages,
            n_with_purpose: rows.iter().filter(|row| row.purpose.is_some()).count(),
            tree,
            key_modules: rows.into_iter().take(10).collect(),
            recent_changes: commits(context, &name, 10)?.iter().map(change).collect(),
        }))
    }
}
