//! What the prompt hook would give a new session. `auto-context`, `why` and the dashboard all ask here.

use std::path::Path;

use anyhow::Result;

use crate::config::keys::{self, Key};
use crate::engine::Engine;
use crate::model::Scope;
use crate::ops::Context;
use crate::recall::prompt::{self, At, Recalled};
use crate::session::handoff::tell::add_last_work;

/// Why the hook that has this switch would stay silent in a folder, if it would.
pub fn why_silent(engine: &Engine, folder: &Path, switch: Key<bool>) -> Option<String> {
    let name = switch.0.name;
    let switched_off = || (!engine.config.get(switch)).then(|| format!("{name} is false"));
    engine.why_off(folder).map(str::to_owned).or_else(switched_off)
}

pub struct Preview {
    /// Why the hook would not look anything up.
    pub off: Option<String>,
    pub recalled: Recalled,
}

impl Preview {
    /// The prompt is taken to be typed in the project that the caller looks at, or else in its folder.
    pub fn of(context: &Context, prompt: &str, budget: Option<usize>) -> Result<Self> {
        let engine = &context.engine;
        let viewed = context.place("")?;
        let is_elsewhere = matches!(context.view, Some(Scope::Project(_)))
            && engine.place(&context.folder)?.project != viewed.project;
        let at = if !is_elsewhere {
            At::Folder(&context.folder)
        } else if viewed.top.is_absolute() && engine.place(&viewed.top)?.project == viewed.project {
            At::Folder(&viewed.top)
        } else {
            At::Place(&viewed)
        };
        let off = why_silent(engine, at.folder(), keys::AUTO_RECALL);
        let prompt = if off.is_none() { prompt } else { "" };
        let budget = budget.unwrap_or(engine.config.get(keys::AUTO_RECALL_BUDGET));
        Ok(Self { off, recalled: prompt::preview(engine, prompt, at, budget, add_last_work)? })
    }
}
