//! Conclusions that are kept with the files that they rest on.

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::Kind;
use crate::ops::memories::recall::search;
use crate::ops::view::rounded;
use crate::ops::{Context, Effect, Operation, check_limit, defaults};
use crate::recall::freshness;
use crate::record;
use crate::store::Filter;

const MAX_FILES: usize = 20;

#[derive(Serialize)]
pub struct RecordedExploration {
    pub recorded: bool,
    pub intent: String,
    pub n_sources: usize,
    pub ulid: String,
    pub files: Vec<String>,
    pub not_found: Vec<String>,
    pub project: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RecordExploration {
    /// The question
    intent: String,
    conclusion: String,
    /// The files that it rests on
    files: Vec<String>,
    #[serde(default)]
    project: String,
}

impl Operation for RecordExploration {
    const EFFECT: Effect = Effect::Write;
    type Output = RecordedExploration;

    fn run(self, context: &Context) -> Result<Self::Output> {
        ensure!(self.files.len() <= MAX_FILES, "an exploration takes at most {MAX_FILES} files");
        ensure!(!self.conclusion.trim().is_empty(), "the conclusion is empty");
        let place = context.own_place(&self.project)?;
        let memory = context.new_memory(
            Kind::Exploration,
            format!("{}\n{}", self.intent.trim(), self.conclusion.trim()),
            &place,
        );
        let saved = record::save(&context.engine, freshness::tied(memory, &place, &self.files))?.memory;
        let files: Vec<_> = freshness::ties(&saved).into_iter().map(|tie| tie.path).collect();
        let missing: Vec<_> = self
            .files
            .into_iter()
            .filter(|file| {
                !files.iter().any(|tied| {
                    tied.ends_with(file.trim_start_matches("./")) || file.ends_with(tied.as_str())
                })
            })
            .collect();
        Ok(RecordedExploration {
            recorded: true,
            intent: self.intent,
            n_sources: files.len(),
            ulid: saved.ulid,
            files,
            not_found: missing,
            project: place.project_name().to_owned(),
        })
    }
}

#[derive(Serialize)]
pub struct Explorations {
    pub intent: String,
    pub n: usize,
    pub matches: Vec<Exploration>,
}

#[derive(Serialize)]
pub struct Exploration {
    pub ulid: String,
    pub intent: String,
    pub conclusion: String,
    pub score: f64,
    pub fresh: bool,
    pub repo_changed_since: bool,
    pub stale_files: Vec<String>,
    pub sources: Vec<FileState>,
}

#[derive(Serialize)]
pub struct FileState {
    pub file: String,
    pub fresh: bool,
    pub state: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RecallExploration {
    intent: String,
    #[serde(default)]
    project: String,
    #[serde(default = "defaults::number::<3>")]
    top_k: usize,
}

impl Operation for RecallExploration {
    const EFFECT: Effect = Effect::Read;
    type Output = Explorations;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let place = context.place(&self.project)?;
        let hits = search(
            context,
            &self.intent,
            &Filter::new(&place.scope(), &[Kind::Exploration]),
            check_limit("top_k", self.top_k)?,
        )?;
        let changed_at = crate::sys::files::modified(&place.top.join(".git/logs/HEAD"));
        let matches = hits.iter().map(|hit| {
            let (intent, conclusion) = hit.memory.text.split_once('\n').unwrap_or(("", &hit.memory.text));
            let mut sources = Vec::new();
            let mut stale_files = Vec::new();
            for (file, change) in freshness::changes(&hit.memory, &place) {
                if change.is_some() {
                    stale_files.push(file.clone());
                }
                sources.push(FileState {
                    file,
                    fresh: change.is_none(),
                    state: change.unwrap_or("fresh".to_owned()),
                });
            }
            Exploration {
                ulid: hit.memory.ulid.clone(),
                intent: intent.to_owned(),
                conclusion: conclusion.to_owned(),
                score: rounded(hit.score),
                fresh: stale_files.is_empty(),
                repo_changed_since: changed_at > Some(hit.memory.created_at),
                stale_files,
                sources,
            }
        });
        Ok(Explorations { intent: self.intent, n: hits.len(), matches: matches.collect() })
    }
}
