//! `warmup`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use serde_json::json;

use super::{App, print};
use crate::embed::{self, Model};
use crate::store::Access;
use crate::sys::deadline::Deadline;
use crate::upkeep::catch_up;

#[derive(Args, Default)]
pub struct Warmup {
    /// Download nothing: take model.safetensors and tokenizer.json from this folder, or from
    /// subfolders named after the models
    #[arg(long, value_name = "DIR")]
    pub from: Option<PathBuf>,
}

impl Warmup {
    pub fn run(self, app: &App) -> Result<()> {
        let models = self.prepare(app)?;
        app.print(&json!({"models": models, "folder": app.paths.models}), |_| ready(&models))
    }

    /// Returns the models that are there. The indexes catch up even if a download fails.
    pub fn prepare(&self, app: &App) -> Result<Vec<Model>> {
        let models = self.install(app);
        if app.paths.workspace.exists() {
            let engine = app.context(Access::Write)?.engine;
            let bar = print::progress("Indexing".to_owned(), "{msg} {bar:30} {human_pos}/{human_len} {eta}");
            engine.indexes()?.drop_damaged()?;
            catch_up::run(&engine, Deadline::NONE, &|done, total| {
                bar.set_length(total);
                bar.set_position(done);
            })?;
        }
        models
    }

    fn install(&self, app: &App) -> Result<Vec<Model>> {
        let mut models = Vec::new();
        for &model in Model::ALL {
            let bar = print::progress(model.to_string(), "{msg} {bar:30} {bytes}/{total_bytes} {eta}");
            let installed = embed::install(model, &app.paths.models, self.from.as_deref(), &|done, total| {
                bar.set_length(total);
                bar.set_position(done);
            });
            match installed {
                Ok(true) => models.push(model),
                Err(error) if model == Model::Multilingual => return Err(error),
                Err(error) => print::warn(&format!("going on without the English model: {error:#}")),
                Ok(false) => ensure!(
                    model != Model::Multilingual,
                    "that folder has no model.safetensors of sentence-transformers/{model}; copy it there with its tokenizer.json"
                ),
            }
        }
        Ok(models)
    }
}

pub fn ready(models: &[Model]) -> String {
    let names: Vec<_> = models.iter().map(|model| model.name()).collect();
    format!("Ready, with {}.", names.join(" and "))
}
