//! Decides which memories are injected for a prompt.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;

use super::audience::Audience;
use super::block::{Block, Injection};
use super::gate::{Gate, Verdicts};
use super::signals::Judged;
use super::{digest, freshness, habits, lexicon, mentions, past, standing, twins};
use crate::config::keys;
use crate::engine::{Engine, Place};
use crate::model::given::HeldBack;
use crate::model::journal::Weighed;
use crate::model::memory::MemoryId;
use crate::model::{Scope, Time};
use crate::text::intent::{self, Intent};
use crate::text::questions::{self, Asked, Question};
use crate::text::redact::strip_private;
use crate::text::unwrap;

/// A memory must have this share of the best candidate's chance. A note is compared only with other notes.
const SHARE_OF_BEST: f32 = 0.8;
const MAX_BULK: usize = 2;
/// The journal keeps this many of the candidates that were not shown, for `pmb why`. It keeps more, up
/// to the second number, if they reached the threshold.
const RUNNERS_UP: usize = 2;
const MAX_HELD_BACK: usize = 6;

/// The injection for a prompt, and how it came about.
#[derive(Default)]
pub struct Recalled {
    /// This is `None` unless the model decided the intent, and not the rules or the lexicon.
    pub intent_by_model: Option<Intent>,
    pub intent: Intent,
    /// Every candidate, likeliest first.
    pub judged: Vec<Judged>,
    pub injection: Injection,
    pub index_lags: bool,
    held_back: HashMap<MemoryId, HeldBack>,
}

impl Recalled {
    /// What became of one of the candidates.
    pub fn verdict(&self, judged: &Judged) -> Weighed {
        let ulid = &judged.memory.ulid;
        let surface = self.injection.surfaces.iter().find(|surface| surface.ulid == *ulid);
        let reason = self.held_back.get(&judged.memory.id).copied().unwrap_or(HeldBack::Unlikely);
        Weighed {
            ulid: ulid.clone(),
            chance: judged.chance,
            surface: surface.map(|surface| surface.id),
            reasons: judged.reasons(),
            closeness: judged.closeness(),
            held_back: surface.is_none().then_some(reason),
        }
    }

    /// The candidates that the journal keeps: those that were shown, and the best few of the rest.
    pub fn weighed(&self) -> Vec<Weighed> {
        let is_shown = |judged: &&Judged| {
            self.injection.surfaces.iter().any(|surface| surface.ulid == judged.memory.ulid)
        };
        let (shown, others): (Vec<_>, Vec<_>) = self.judged.iter().partition(is_shown);
        let likely = others.iter().filter(|judged| self.held_back.contains_key(&judged.memory.id)).count();
        let others = others.into_iter().take(likely.clamp(RUNNERS_UP, MAX_HELD_BACK));
        shown.into_iter().chain(others).map(|judged| self.verdict(judged)).collect()
    }
}

/// The candidates that are still in the running, and why each of the others that reached the threshold is not.
struct Sieve<'a> {
    passing: Vec<&'a Judged>,
    held_back: HashMap<MemoryId, HeldBack>,
}

impl<'a> Sieve<'a> {
    /// `judged` must have the likeliest first.
    fn of(engine: &Engine, prompt: &str, judged: &'a [Judged]) -> Self {
        let chance = |best: Option<&Judged>| best.map_or(0.0, |best| best.chance);
        let best = chance(judged.first());
        let best_note = chance(judged.iter().find(|judged| !judged.memory.kind.is_bulk()));
        let threshold = engine.config.get(keys::AUTO_RECALL_THRESHOLD);
        let passing = judged.iter().filter(|judged| judged.chance >= threshold).collect();
        let mut sieve = Self { passing, held_back: HashMap::new() };
        sieve.keep(HeldBack::Outshone, |judged| {
            judged.chance >= SHARE_OF_BEST * if judged.memory.kind.is_bulk() { best } else { best_note }
        });
        let thinned = twins::thin(engine, prompt, sieve.passing.clone(), judged);
        sieve.keep(HeldBack::Repeat, |judged| thinned.iter().any(|kept| kept.memory.id == judged.memory.id));
        sieve.passing = thinned;
        let (mut bulk, mut all, most) = (0, 0, engine.config.get(keys::AUTO_RECALL_MAX));
        sieve.keep(HeldBack::Surplus, |judged| {
            bulk += usize::from(judged.memory.kind.is_bulk());
            let has_place = !judged.memory.kind.is_bulk() || bulk <= MAX_BULK;
            all += usize::from(has_place);
            has_place && all <= most
        });
        sieve
    }

    /// Holds back, for this reason, the candidates that fail the test.
    fn keep(&mut self, reason: HeldBack, mut test: impl FnMut(&Judged) -> bool) {
        for failed in self.passing.extract_if(.., |judged| !test(judged)) {
            self.held_back.insert(failed.memory.id, reason);
        }
    }
}

/// Picks the candidates that pass the gate. `judged` must have the likeliest first.
pub fn chosen<'a>(engine: &Engine, prompt: &str, judged: &'a [Judged]) -> Vec<&'a Judged> {
    Sieve::of(engine, prompt, judged).passing
}

/// Where a prompt is typed.
#[derive(Clone, Copy)]
pub enum At<'a> {
    Folder(&'a Path),
    /// A project that has no folder on this machine.
    Place(&'a Place),
}

impl<'a> At<'a> {
    fn place(self, engine: &Engine) -> Result<Place> {
        match self {
            Self::Folder(folder) => engine.place(folder),
            Self::Place(place) => Ok(place.clone()),
        }
    }

    pub fn folder(self) -> &'a Path {
        match self {
            Self::Folder(folder) => folder,
            Self::Place(place) => &place.top,
        }
    }
}

/// Judges every candidate for a prompt, in a scope that is already known.
pub fn judge(engine: &Engine, prompt: &str, scope: &Scope) -> Result<Vec<Judged>> {
    match lexicon::classify(&engine.paths, prompt) {
        Intent::Trivial | Intent::Machine => Ok(Vec::new()),
        _ => Ok(Gate::start(engine, prompt.trim()).judge(scope)?.judged),
    }
}

/// A follow-up is looked up together with the prompt before it.
fn with_previous(engine: &Engine, prompt: &str, session: Option<&str>) -> Result<String> {
    let Some(session) = session else { return Ok(prompt.to_owned()) };
    if !intent::is_follow_up(prompt) {
        return Ok(prompt.to_owned());
    }
    let events = engine.store()?.session_events(session, 100)?;
    let previous = events
        .iter()
        .rev()
        .filter_map(|row| row.event.prompt())
        .find(|earlier| !intent::is_follow_up(earlier));
    Ok(format!("{} {prompt}", crate::text::tail(previous.unwrap_or_default(), 200)))
}

/// Builds the injection for a prompt. This records nothing: the caller stores the surfaces once the text is
/// on its way. `audience` is a function so that it can run while the encoder is at work.
/// A caller that has run `lexicon::classify` on `prompt` gives the result as `known_intent`.
pub fn recall(
    engine: &Engine,
    prompt: &str,
    known_intent: Option<Intent>,
    at: At,
    audience: impl FnOnce() -> Result<Audience>,
    budget: usize,
    add_last_work: standing::AddLastWork,
) -> Result<Recalled> {
    let typed = unwrap::request(&strip_private(prompt));
    let intent = if typed.is_empty() && !prompt.trim().is_empty() {
        Intent::Machine
    } else if let Some(intent) = known_intent
        && typed == prompt
    {
        intent
    } else {
        lexicon::classify(&engine.paths, &typed)
    };
    if matches!(intent, Intent::Trivial | Intent::Machine) {
        return Ok(Recalled { intent, ..Recalled::default() });
    }
    let asked = questions::find(&typed, || engine.zone().to_datetime(Time::now().timestamp()));
    // A search would only add the work of other days.
    if let Some(Asked { question: Question::Work { span, topic }, is_all: true }) = &asked {
        let (place, audience) = (at.place(engine)?, audience()?);
        let mut block = Block::new(engine, &place, budget, &audience);
        digest::add(engine, &place, *span, topic, &mut block)?;
        return Ok(Recalled { intent, injection: block.finish(), ..Recalled::default() });
    }
    let mut gate = Gate::start(engine, &typed);
    let place = at.place(engine)?;
    let audience = audience()?;
    let in_context = with_previous(engine, &typed, audience.session.as_deref())?;
    if in_context != typed {
        gate = Gate::start(engine, in_context.trim());
    }
    if let Some(session) = &audience.session {
        gate.is_opening = engine.store()?.last_word(session)?.is_none();
    }
    let Verdicts { judged, intent: intent_by_model, index_lags } = gate.judge(&place.scope())?;
    let intent_by_model = if intent == Intent::Task { intent_by_model } else { None };
    let intent = intent_by_model.unwrap_or(intent);

    let mut block = Block::new(engine, &place, budget, &audience);
    let mut on_files =
        engine.store()?.notes_on_files(&place.scope(), &mentions::files(&typed, at.folder(), &place))?;
    on_files.retain(|note| block.wants(note));
    for note in on_files.iter().take(engine.config.get(keys::AUTO_RECALL_MAX)) {
        block.add("", note);
    }
    let mut sieve = Sieve::of(engine, &in_context, &judged);
    sieve.passing.sort_by_cached_key(|judged| freshness::staleness(&judged.memory, &place).is_some());
    let mut has_named_command = false;
    match asked.map(|asked| asked.question) {
        Some(Question::Work { span, topic }) => {
            sieve.keep(HeldBack::InDigest, |judged| !judged.memory.kind.is_bulk());
            block.order(&[""]);
            digest::add(engine, &place, span, &topic, &mut block)?;
        }
        Some(Question::Command(wanted)) => {
            block.order(&[""]);
            has_named_command = habits::add(engine, &place, &wanted, &mut block)?;
        }
        None => {}
    }
    let Sieve { passing, mut held_back } = sieve;
    for Judged { memory, .. } in passing {
        if !block.add("", memory) {
            held_back.insert(memory.id, audience.how_it_knows(engine, memory).unwrap_or(HeldBack::NoRoom));
        }
    }
    if intent != Intent::Trivial && !has_named_command {
        past::add(engine, &place, &typed, &judged, &audience, &mut block)?;
    }
    if intent == Intent::Overview {
        standing::add(engine, &place, &mut block, add_last_work)?;
    }
    Ok(Recalled { intent_by_model, intent, judged, injection: block.finish(), index_lags, held_back })
}

/// Builds the injection that a session which knows nothing would be given.
pub fn preview(
    engine: &Engine,
    prompt: &str,
    at: At,
    budget: usize,
    add_last_work: standing::AddLastWork,
) -> Result<Recalled> {
    recall(engine, prompt, None, at, || Ok(Audience::default()), budget, add_last_work)
}
