//! Exporting and importing memories.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::backup::export;
use crate::ingest::sink::Report;
use crate::ingest::{jsonl, pmb_ai};
use crate::model::memory::MemoryId;
use crate::ops::sources::project::path_in;
use crate::ops::{Context, Effect, Operation, check_limit, defaults};
use crate::sys::files;

#[derive(Serialize)]
pub struct Exported {
    pub path: PathBuf,
    pub bytes: u64,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ExportMemories {
    pub path: String,
}

impl Operation for ExportMemories {
    const EFFECT: Effect = Effect::Write;
    type Output = Exported;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let Self { path } = self;
        let path = path_in(context, &path)?;
        ensure!(
            path.extension().is_some_and(|ending| ending == "jsonl"),
            "give the name of a new .jsonl file"
        );
        // The server runs outside the agent's sandbox, so it never replaces a file.
        let mut out = std::io::BufWriter::new(
            std::fs::File::create_new(&path)
                .with_context(|| format!("cannot create {}; give a new file", path.display()))?,
        );
        export::export(&context.engine, export::Format::Jsonl, &crate::model::Scope::All, &[], &mut out)?;
        out.flush()?;
        Ok(Exported { bytes: files::size(&path), path })
    }
}

#[derive(Serialize)]
pub struct ExportedPage {
    pub lines: Vec<Value>,
    pub next: Option<MemoryId>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ExportPage {
    #[serde(default)]
    pub after: u32,
    #[serde(default = "defaults::number::<500>")]
    pub limit: usize,
}

impl Operation for ExportPage {
    const EFFECT: Effect = Effect::Read;
    type Output = ExportedPage;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let Self { after, limit } = self;
        let store = context.engine.store()?;
        let page = store.memories_after(after, check_limit("limit", limit)?)?;
        let mut lines = Vec::new();
        for memory in &page {
            let mut identity_and_name = None;
            if let Some(id) = &memory.project
                && let Some(project) = store.project(id)?
            {
                let identity = context.engine.identity(id)?;
                // A folder is this machine's own, so such a project goes by its name.
                let identity = if identity.starts_with("path:") { project.name.clone() } else { identity };
                identity_and_name = Some((identity, project.name));
            }
            lines.push(crate::model::line::write(memory, identity_and_name.as_ref(), None));
        }
        let next = if page.len() == limit { page.last().map(|last| last.id) } else { None };
        Ok(ExportedPage { lines, next })
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ImportMemories {
    pub path: String,
    #[serde(default)]
    pub dry_run: bool,
}

impl Operation for ImportMemories {
    const EFFECT: Effect = Effect::Write;
    type Output = Report;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let Self { path, dry_run } = self;
        let path = path_in(context, &path)?;
        ensure!(path.is_file(), "there is no file {}", path.display());
        let options = jsonl::Options { here: &context.place("")?, trust: false, dry_run, project: None };
        jsonl::import(&context.engine, std::fs::File::open(path)?, options, &|_| ())
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Migrate {
    #[serde(default)]
    pub dry_run: bool,
}

impl Operation for Migrate {
    const EFFECT: Effect = Effect::Write;
    type Output = Report;

    fn run(self, context: &Context) -> Result<Self::Output> {
        Ok(pmb_ai::import_home(&context.engine, &pmb_ai::home(&context.engine.paths), true, self.dry_run)?.0)
    }
}
