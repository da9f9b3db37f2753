//! The chance that a memory bears on a prompt: finds the candidates and measures their signals.

use std::cell::OnceCell;
use std::collections::HashMap;

use anyhow::Result;

use super::concepts::Concepts;
use super::corpus::{Class, Corpus, Lens};
use super::embedder::Embedder;
use super::lexical::{self, Lexical};
use super::meaning::{self, Meaning};
use super::signals::{Judge, Judged, Signal};
use super::{lexicon, passages};
use crate::embed::Model;
use crate::engine::Engine;
use crate::model::memory::MemoryId;
use crate::model::{Kind, Memory, Scope};
use crate::text::analyze;
use crate::text::intent::{self, Intent};

/// By class, how many candidates come from the vectors and from the words.
const BY_MEANING: [usize; 2] = [12, 5];
const BY_WORDS: [usize; 2] = [6, 2];
const MAX_POSTINGS: [usize; 2] = [30_000, 3000];
/// A candidate this likely shows that a prompt is more than an acknowledgement.
const SURE: f32 = 0.8;

pub struct Verdicts {
    /// Likeliest first.
    pub judged: Vec<Judged>,
    /// What the model takes the prompt for, unless that is a task.
    pub intent: Option<Intent>,
    pub index_lags: bool,
    /// `None` unless the prompt is in English.
    pub needs_second_lens: Option<bool>,
}

/// Lets the encoder start on a prompt before the caller knows its scope.
pub struct Gate<'e> {
    engine: &'e Engine,
    embedder: Embedder<'e>,
    prompt: &'e str,
    model: Option<Model>,
}

impl<'e> Gate<'e> {
    pub fn start(engine: &'e Engine, prompt: &'e str) -> Self {
        let embedder = Embedder::new(engine);
        let model = embedder.model_for(prompt).filter(|_| passages::is_whole(prompt));
        model.inspect(|model| embedder.start(*model, prompt));
        Self { engine, embedder, prompt, model }
    }

    /// For a scope that is expected to have notes in other languages. That model takes longest.
    pub fn start_second_lens(&self) {
        if self.model == Some(Model::English) {
            self.embedder.start(Model::Multilingual, self.prompt);
        }
    }

    pub fn judge(self, scope: &Scope) -> Result<Verdicts> {
        let mut corpus = Corpus::open(self.engine, scope, &[crate::index::Part::Bulk])?;
        let passages = passages::choose(self.prompt, &corpus)?;
        // One passage in another language, as around a pasted log, calls for the model that reads it.
        let model = self
            .model
            .or_else(|| passages.iter().filter_map(|passage| self.embedder.model_for(passage)).min());
        if let Some(model) = model {
            passages.iter().for_each(|passage| self.embedder.start(model, passage));
            corpus.look_through(model, &[Class::Notes])?;
        }
        for lens in &corpus.lenses {
            passages.iter().for_each(|passage| self.embedder.start(lens.model, passage));
        }
        let mut best: HashMap<MemoryId, Judged> = HashMap::new();
        for passage in &passages {
            for judged in self.judge_passage(&corpus, passage, passages.len())? {
                if best.get(&judged.memory.id).is_none_or(|other| judged.chance > other.chance) {
                    best.insert(judged.memory.id, judged);
                }
            }
        }
        let mut judged: Vec<_> = best.into_values().collect();
        judged.sort_by(|a, b| b.chance.total_cmp(&a.chance).then(b.memory.id.cmp(&a.memory.id)));
        let by_anchors = |lens: &Lens| {
            lexicon::by_anchors(
                self.prompt,
                lens.encoder,
                &self.embedder.finish(lens.model, self.prompt)?.view(),
            )
        };
        let intent = corpus.lenses.first().filter(|_| self.model.is_some()).and_then(by_anchors);
        let intent = intent.filter(|intent| {
            *intent != Intent::Trivial || judged.first().is_none_or(|best| best.chance < SURE)
        });
        judged.retain(|_| intent != Some(Intent::Trivial));
        let needs_second_lens = (model == Some(Model::English)).then_some(corpus.lenses.len() > 1);
        Ok(Verdicts { judged, intent, index_lags: corpus.lags(), needs_second_lens })
    }

    fn judge_passage(&self, corpus: &Corpus, passage: &str, passages: usize) -> Result<Vec<Judged>> {
        let (mut ids, mut lexicals) = (Vec::new(), Vec::new());
        for class in Class::BOTH {
            // The bulk's vocabulary is too large to search for near spellings in a hook.
            let allows_typos = class == Class::Notes && corpus.uses("typos");
            let lexical = Lexical::spelled(corpus, corpus.sections(class), passage, allows_typos)?;
            ids.extend(lexical::best(
                lexical.scores_within(MAX_POSTINGS[class as usize])?,
                BY_WORDS[class as usize],
            ));
            lexicals.push(lexical);
        }
        let asked = analyze::terms(passage);
        let (concepts, mut overlaps) = (Concepts::of(&asked), HashMap::new());
        // Called as soon as there are candidates, while an encoder is still at work.
        let mut load = |ids: &[MemoryId]| -> Result<_> {
            let memories = corpus.memories(ids.iter().copied())?;
            for memory in &memories {
                let lexical = &lexicals[Class::of(memory) as usize];
                overlaps.entry(memory.id).or_insert_with(|| Overlap::new(lexical, &asked, &concepts, memory));
            }
            Ok(memories)
        };
        let mut memories = load(&ids)?;

        let queries: Vec<_> = corpus.lenses.iter().map(|_| OnceCell::new()).collect();
        let mut views = Vec::new();
        // One lens is searched while the next one's encoder is still at work.
        for (lens, place) in corpus.lenses.iter().zip(&queries) {
            let Some(query) = place.get_or_init(|| self.embedder.finish(lens.model, passage)) else {
                continue;
            };
            let nearest =
                Class::BOTH.map(|class| meaning::nearest(lens, class, query, BY_MEANING[class as usize]));
            ids.extend(nearest.iter().flatten().map(|(id, _)| *id));
            memories = load(&ids)?;
            views.push(View {
                meaning: Meaning::new(lens, query, &nearest[0], &lens.known[0]),
                nearest,
                best_tokens: 0.0,
            });
        }

        let overlaps: Vec<_> = memories.iter().map(|memory| &overlaps[&memory.id]).collect();
        let of_notes = memories.iter().zip(&overlaps).filter(|(memory, _)| !memory.kind.is_bulk());
        let most_words = of_notes.map(|(_, overlap)| overlap.words).fold(0.0, f32::max);
        let notes = &lexicals[0];
        let (is_first_person, is_question) = (intent::is_first_person(passage), intent::is_question(passage));
        for view in &mut views {
            let notes = memories.iter().filter(|memory| !memory.kind.is_bulk());
            let matches = notes.filter_map(|note| Some(view.meaning.similarity(note.id)?.1));
            view.best_tokens = matches.fold(0.0, f32::max);
        }

        let judged = memories.into_iter().zip(overlaps).map(|(memory, overlap)| {
            let class = Class::of(&memory);
            let size = lexicals[class as usize].size as f32;
            let is_about_user =
                memory.keyed.as_ref().is_some_and(|keyed| keyed.subject.eq_ignore_ascii_case("user"));
            let mut signals = vec![
                (Signal::Bias, 1.0),
                (Signal::Words, overlap.words),
                (Signal::WordsCover, overlap.cover),
                (Signal::WordsGap, (overlap.words - most_words).min(0.0)),
                (Signal::AnyWord, f32::from(overlap.words > 0.0)),
                (Signal::Phrase, overlap.phrases),
                (Signal::Concept, overlap.concept),
                (Signal::Global, f32::from(memory.project.is_none() && corpus.scope.project().is_some())),
                (Signal::Personal, f32::from(is_first_person && is_about_user)),
                (Signal::Bulk, f32::from(class == Class::Bulk)),
                (
                    Signal::Applies,
                    f32::from(
                        !is_question && matches!(memory.kind, Kind::Lesson | Kind::Failure | Kind::Decision),
                    ),
                ),
                (Signal::Length, (asked.len() as f32).ln_1p()),
                (Signal::Passages, (passages as f32).ln()),
                (Signal::Crowd, (size / 50.0).max(1.0).ln()),
                (Signal::Few, (50.0 / (notes.size as f32).max(1.0)).max(1.0).ln()),
            ];
            let judge = views.iter().find_map(|view| view.add_signals(&memory, &mut signals));
            Judged::new(memory, judge.unwrap_or(Judge::Words), &signals)
        });
        Ok(judged.collect())
    }
}

/// The words that a memory shares with the prompt.
struct Overlap {
    words: f32,
    cover: f32,
    phrases: f32,
    concept: f32,
}

impl Overlap {
    fn new(lexical: &Lexical, asked: &[String], concepts: &Concepts, memory: &Memory) -> Self {
        let held = analyze::terms(crate::text::head(&memory.search_text(), 4000));
        let sum = lexical.matched(&held);
        let phrases = asked.windows(2).filter(|pair| held.windows(2).any(|other| other == *pair)).count();
        Self {
            words: sum.ln_1p(),
            cover: sum / (lexical.total_rarity() + 0.5),
            phrases: phrases.min(2) as f32,
            concept: concepts.bridge(&held),
        }
    }
}

/// The prompt through one lens.
struct View<'a> {
    meaning: Meaning<'a>,
    nearest: [Vec<(MemoryId, f32)>; 2],
    /// The best token match among the notes.
    best_tokens: f32,
}

impl View<'_> {
    /// `None` if this lens does not see the memory.
    fn add_signals(&self, memory: &Memory, signals: &mut Vec<(Signal, f32)>) -> Option<Judge> {
        let (meaning, near, class) = (&self.meaning, self.meaning.nearness(memory.id)?, Class::of(memory));
        let cosine_at =
            |class: Class, rank: usize| self.nearest[class as usize].get(rank).map(|(_, cosine)| *cosine);
        // A note is never measured against the bulk, which could drown it.
        let best = [cosine_at(Class::Notes, 0), cosine_at(class, 0)]
            .into_iter()
            .flatten()
            .fold(near.cosine, f32::max);
        let (lead, tokens_lead) =
            (meaning.cosines.standard(near.cosine), meaning.tokens.standard(near.tokens));
        signals.extend([
            (Signal::Cosine, near.cosine),
            (Signal::CosineGap, near.cosine - best),
            (Signal::CosineLead, lead),
            (Signal::LeadGap, lead - meaning.cosines.standard(best)),
            (Signal::Hubness, near.hubness),
            (Signal::TokensLead, tokens_lead),
            (Signal::TokensGap, (tokens_lead - meaning.tokens.standard(self.best_tokens)).min(0.0)),
            (Signal::TokensFloor, meaning.tokens.mean),
            (Signal::TokensShare, near.share),
            (Signal::TokensPeak, near.peak),
        ]);
        Some(match meaning.lens.model {
            Model::English => Judge::English,
            Model::Multilingual => Judge::Multilingual,
            _ => Judge::Custom,
        })
    }
}
