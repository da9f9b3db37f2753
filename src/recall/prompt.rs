//! What a prompt is given.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;

use super::block::{Block, Injection};
use super::gate::{Gate, Judged};
use super::standing;
use crate::config::keys;
use crate::engine::Engine;
use crate::text::intent::{self, Intent};
use crate::text::redact::strip_private;

/// A memory must have this share of the best one's chance.
const SHARE_OF_BEST: f32 = 0.3;
const MAX_BULK: usize = 2;

pub struct Recalled {
    pub intent: Intent,
    /// Every candidate, likeliest first.
    pub judged: Vec<Judged>,
    pub injection: Injection,
    pub index_lags: bool,
}

/// Those that pass the gate.
pub fn chosen<'a>(engine: &Engine, judged: &'a [Judged]) -> impl Iterator<Item = &'a Judged> {
    let best = judged.first().map_or(0.0, |best| best.chance);
    let bar = engine.config.get(keys::AUTO_RECALL_THRESHOLD).max(SHARE_OF_BEST * best);
    let mut bulk = 0;
    let passing = judged.iter().filter(move |judged| judged.chance >= bar).filter(move |judged| {
        bulk += usize::from(judged.memory.kind.is_bulk());
        !judged.memory.kind.is_bulk() || bulk <= MAX_BULK
    });
    passing.take(engine.config.get(keys::AUTO_RECALL_MAX))
}

/// Records nothing: the caller stores the surfaces once the text is on its way.
pub fn recall(
    engine: &Engine,
    prompt: &str,
    folder: &Path,
    session: Option<&str>,
    budget: usize,
) -> Result<Recalled> {
    let prompt = strip_private(prompt);
    let intent = intent::classify(&prompt);
    if matches!(intent, Intent::Trivial | Intent::Machine) {
        return Ok(Recalled {
            intent,
            judged: Vec::new(),
            injection: Injection::default(),
            index_lags: false,
        });
    }
    let gate = Gate::start(engine, prompt.trim());
    let scope = engine.place(folder)?.scope();
    let shown = match session.filter(|_| engine.config.get(keys::REPEAT_GUARD)) {
        Some(session) => engine.store()?.in_context(session)?,
        None => HashSet::new(),
    };
    let verdicts = gate.judge(&scope)?;
    let mut block = Block::new(engine, budget, session, shown);
    chosen(engine, &verdicts.judged).for_each(|judged| block.add("", &judged.memory));
    if intent == Intent::Overview {
        standing::add(engine, &scope, &mut block)?;
    }
    Ok(Recalled {
        intent,
        judged: verdicts.judged,
        injection: block.finish(),
        index_lags: verdicts.index_lags,
    })
}
