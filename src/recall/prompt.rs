//! What a prompt is given.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;

use super::block::{Block, Injection};
use super::gate::{Gate, Verdicts};
use super::signals::Judged;
use super::{distinct, freshness, lexicon, standing};
use crate::config::keys;
use crate::engine::Engine;
use crate::model::journal::Weighed;
use crate::model::{Kind, Scope};
use crate::sys::files;
use crate::text::intent::{self, Intent};
use crate::text::redact::strip_private;

/// A memory must have this share of the best one's chance. For a note, only notes count.
const SHARE_OF_BEST: f32 = 0.4;
const MAX_BULK: usize = 2;
/// Of those that were not shown, how many the journal keeps for `pmb why`.
const RUNNERS_UP: usize = 2;

#[derive(Default)]
pub struct Recalled {
    /// `None` if the rules or the lexicon decided it.
    pub intent_by_model: Option<Intent>,
    pub intent: Intent,
    /// Every candidate, likeliest first.
    pub judged: Vec<Judged>,
    pub injection: Injection,
    pub index_lags: bool,
}

impl Recalled {
    pub fn weighed(&self) -> Vec<Weighed> {
        let surface = |judged: &Judged| {
            self.injection.surfaces.iter().find(|surface| surface.ulid == judged.memory.ulid)
        };
        let (shown, others): (Vec<_>, Vec<_>) =
            self.judged.iter().partition(|judged| surface(judged).is_some());
        let kept = shown.into_iter().chain(others.into_iter().take(RUNNERS_UP)).map(|judged| Weighed {
            ulid: judged.memory.ulid.clone(),
            chance: judged.chance,
            surface: surface(judged).map(|surface| surface.id),
            reasons: judged.reasons(),
        });
        kept.collect()
    }
}

/// Those that pass the gate.
pub fn chosen<'a>(engine: &Engine, judged: &'a [Judged]) -> Vec<&'a Judged> {
    let chance = |best: Option<&Judged>| best.map_or(0.0, |best| best.chance);
    let (best, best_note) =
        (chance(judged.first()), chance(judged.iter().find(|judged| !judged.memory.kind.is_bulk())));
    let threshold = engine.config.get(keys::AUTO_RECALL_THRESHOLD);
    let passes = |judged: &&Judged| {
        judged.chance
            >= threshold.max(SHARE_OF_BEST * if judged.memory.kind.is_bulk() { best } else { best_note })
    };
    let mut passing = distinct::thin(engine, judged.iter().filter(passes).collect());
    let mut bulk = 0;
    passing.retain(|judged| {
        bulk += usize::from(judged.memory.kind.is_bulk());
        !judged.memory.kind.is_bulk() || bulk <= MAX_BULK
    });
    passing.truncate(engine.config.get(keys::AUTO_RECALL_MAX));
    passing
}

/// Every candidate for a prompt in a scope that is already known.
pub fn judge(engine: &Engine, prompt: &str, scope: &Scope) -> Result<Vec<Judged>> {
    match lexicon::classify(&engine.paths, prompt) {
        Intent::Trivial | Intent::Machine => Ok(Vec::new()),
        _ => Ok(Gate::start(engine, prompt.trim()).judge(scope)?.judged),
    }
}

/// A follow-up is looked up together with the prompt before it.
fn with_previous(engine: &Engine, prompt: &str, session: Option<&str>) -> Result<String> {
    let Some(session) = session.filter(|_| intent::is_follow_up(prompt)) else {
        return Ok(prompt.to_owned());
    };
    let events = engine.store()?.session_events(session, 100)?;
    let previous = events
        .iter()
        .rev()
        .filter_map(|row| row.event.prompt())
        .find(|earlier| !intent::is_follow_up(earlier));
    Ok(format!("{} {prompt}", crate::text::tail(previous.unwrap_or_default(), 200)))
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
    let intent = lexicon::classify(&engine.paths, &prompt);
    if matches!(intent, Intent::Trivial | Intent::Machine) {
        return Ok(Recalled { intent, ..Recalled::default() });
    }
    let prompt = with_previous(engine, prompt.trim(), session)?;
    let gate = Gate::start(engine, prompt.trim());
    let mark = engine.paths.bilingual_mark(folder);
    let is_bilingual = mark.exists();
    is_bilingual.then(|| gate.start_second_lens());
    let place = engine.place(folder)?;
    let scope = place.scope();
    let shown = match session.filter(|_| engine.config.get(keys::REPEAT_GUARD)) {
        Some(session) => engine.store()?.in_context(session)?,
        None => HashSet::new(),
    };
    let Verdicts { mut judged, intent: intent_by_model, index_lags, needs_second_lens } =
        gate.judge(&scope)?;
    if session.is_some() && needs_second_lens == Some(!is_bilingual) {
        let _ = if is_bilingual { files::remove_if_present(&mark).ok() } else { files::touch(&mark).ok() };
    }
    // A session knows its own summary.
    judged.retain(|judged| {
        judged.memory.kind != Kind::Session || judged.memory.provenance.session.as_deref() != session
    });
    let intent_by_model = intent_by_model.filter(|_| intent == Intent::Task);
    let intent = intent_by_model.unwrap_or(intent);
    let mut block = Block::new(engine, &place, budget, session, shown);
    let mut passing = chosen(engine, &judged);
    passing.sort_by_cached_key(|judged| freshness::staleness(&judged.memory, &place).is_some());
    passing.iter().for_each(|judged| block.add("", &judged.memory));
    if intent == Intent::Overview {
        standing::add(engine, &place, &mut block)?;
    }
    Ok(Recalled { intent_by_model, intent, judged, injection: block.finish(), index_lags })
}
