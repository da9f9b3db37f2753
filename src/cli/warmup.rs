//! `warmup` and `reembed`.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::Args;
use indicatif::ProgressBar;
use serde_json::json;

use super::{App, print};
use crate::chores::catch_up;
use crate::config::keys;
use crate::embed::Model;
use crate::engine::Engine;
use crate::store::Access;
use crate::sys::deadline::Deadline;

#[derive(Args, Default)]
pub struct Warmup {
    /// Download nothing: take model.safetensors and tokenizer.json from this folder, or from
    /// subfolders named after the models
    #[arg(long, value_name = "DIR")]
    pub from: Option<PathBuf>,
    /// Get the reranker too, as when recall.rerank is on
    #[arg(long)]
    pub rerank: bool,
}

fn advance(bar: &ProgressBar) -> impl Fn(u64, u64) {
    |done, total| {
        bar.set_length(total);
        bar.set_position(done);
    }
}

pub fn install(engine: &Engine, model: Model, from: Option<&Path>) -> Result<()> {
    let bar = print::progress(
        engine.encoders().name(model).to_owned(),
        "{msg} {bar:30} {bytes}/{total_bytes} {eta}",
    );
    let is_there = engine.encoders().install(model, from, &advance(&bar))?;
    ensure!(
        is_there,
        "that folder has no model.safetensors of {model}; copy it there with its tokenizer.json"
    );
    Ok(())
}

pub fn index(engine: &Engine) -> Result<()> {
    let bar = print::progress("Indexing".to_owned(), "{msg} {bar:30} {human_pos}/{human_len} {eta}");
    engine.indexes()?.drop_damaged()?;
    if let Err(error) = crate::ingest::repo::follow::read_all(engine) {
        super::print::warn(&format!("a repository's rules were not read again: {error:#}"));
    }
    catch_up::run(engine, Deadline::NONE, &advance(&bar))?;
    engine.indexes()?.sort_vectors(Deadline::NONE)?;
    if let Some(refusals) = crate::outages::of_refused_memories(engine)? {
        print::warn(&refusals);
    }
    engine.indexes()?.catch_up_turn_vectors(Deadline::NONE, &advance(&bar))
}

impl Warmup {
    pub fn run(self, app: &App) -> Result<()> {
        let engine = app.context(Access::Write)?.engine;
        let installed = self.install_all(&engine);
        // The indexes catch up even if a download has failed.
        if app.paths.workspace.exists() {
            index(&engine)?;
        }
        let models = installed?;
        app.print(&json!({"models": models, "folder": app.paths.models}), |_| ready(&models))
    }

    /// Returns the models' names.
    pub fn install_all(&self, engine: &Engine) -> Result<Vec<String>> {
        let (encoders, mut names) = (engine.encoders(), Vec::new());
        encoders.check_settings()?;
        let reranker =
            (self.rerank || engine.config.get(keys::RERANK) || engine.config.get(keys::RERANK_WHEN_CLOSE))
                .then_some(Model::Reranker)
                .filter(|_| engine.config.get(keys::RERANK_BACKEND) == "local");
        for model in [encoders.chosen()].into_iter().chain(reranker) {
            install(engine, model, self.from.as_deref())?;
            names.push(encoders.name(model).to_owned());
        }
        Ok(names)
    }
}

pub fn ready(models: &[String]) -> String {
    format!("Ready, with {}.", models.join(" and "))
}

#[derive(Args)]
pub struct Reembed {
    /// Start over, even where the vectors are up to date
    #[arg(long)]
    force: bool,
}

impl Reembed {
    pub fn run(self, app: &App) -> Result<()> {
        let engine = app.context(Access::Write)?.engine;
        let models = Warmup::default().install_all(&engine)?;
        engine.indexes()?.drop_vectors(self.force)?;
        index(&engine)?;
        app.print(&json!({"models": models}), |_| ready(&models))
    }
}
