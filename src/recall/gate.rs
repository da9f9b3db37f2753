//! The chance that a memory bears on a prompt: finds the candidates and measures their signals.

use std::collections::HashMap;

use anyhow::Result;

use super::concepts::Concepts;
use super::corpus::{Class, Corpus};
use super::embedder::Embedder;
use super::lexical::{self, Lexical};
use super::meaning::{self, Meaning};
use super::passages::{self, Passage};
use super::signals::{Judge, Judged, Signal};
use super::view::View;
use super::{junk, lexicon};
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
const SURE: f32 = 0.7;
/// The weights were fitted on notes of about these lengths.
const MIN_NOTE_CHARS: usize = 60;
const MAX_NOTE_CHARS: usize = 600;

pub struct Verdicts {
    /// Likeliest first.
    pub judged: Vec<Judged>,
    /// What the model takes the prompt for, unless that is a task.
    pub intent: Option<Intent>,
    pub index_lags: bool,
}

/// Lets the encoder start on a prompt before the caller knows its scope.
pub struct Gate<'e> {
    engine: &'e Engine,
    embedder: Embedder<'e>,
    prompt: &'e str,
    /// No prompt came before it in its session, so it is no follow-up.
    pub is_opening: bool,
}

impl<'e> Gate<'e> {
    pub fn start(engine: &'e Engine, prompt: &'e str) -> Self {
        let embedder = Embedder::new(engine);
        if passages::is_whole(prompt) {
            embedder.start(prompt);
        }
        Self { engine, embedder, prompt, is_opening: true }
    }

    pub fn judge(self, scope: &Scope) -> Result<Verdicts> {
        let corpus = Corpus::open(self.engine, scope, &[crate::index::Part::Bulk])?;
        let passages = passages::choose(self.prompt, &corpus)?;
        for passage in &passages {
            self.embedder.start(&passage.text);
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
        // A note with paths waits for its files.
        judged.retain(|judged| {
            judged.memory.annotations.paths.is_empty() && !junk::is_junk(self.engine, &judged.memory)
        });
        // The entry of an earlier turn shares words with most requests in the same code, and rarely helps them.
        if !intent::asks_about_past(self.prompt) {
            judged.retain(|judged| !judged.memory.is_journaled());
        }
        judged.sort_by(|a, b| b.chance.total_cmp(&a.chance).then(b.memory.id.cmp(&a.memory.id)));
        let intent = corpus.lens.as_ref().filter(|_| passages::is_whole(self.prompt)).and_then(|lens| {
            lexicon::by_anchors(self.prompt, lens.encoder, &self.embedder.finish(self.prompt)?.view())
        });
        let intent = intent.filter(|intent| {
            *intent != Intent::Trivial || judged.first().is_none_or(|best| best.chance < SURE)
        });
        judged.retain(|_| intent != Some(Intent::Trivial));
        Ok(Verdicts { judged, intent, index_lags: corpus.lags() })
    }

    fn judge_passage(&self, corpus: &Corpus, passage: &Passage, passages: usize) -> Result<Vec<Judged>> {
        let (is_pasted, passage) = (passage.is_pasted, passage.text.as_str());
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

        let (query, mut view) = (self.embedder.finish(passage), None);
        if let Some((lens, query)) = corpus.lens.as_ref().zip(query.as_ref()) {
            let nearest =
                Class::BOTH.map(|class| meaning::nearest(lens, class, query, BY_MEANING[class as usize]));
            ids.extend(nearest.iter().flatten());
            memories = load(&ids)?;
            view = Some(View::new(Meaning::new(lens, query, &nearest[0], &lens.known[0]), &memories));
        }

        let overlaps: Vec<_> = memories.iter().map(|memory| &overlaps[&memory.id]).collect();
        let of_notes = memories.iter().zip(&overlaps).filter(|(memory, _)| !memory.kind.is_bulk());
        let most_words = of_notes.map(|(_, overlap)| overlap.words).fold(0.0, f32::max);
        let notes = &lexicals[0];
        let (is_first_person, is_question) = (intent::is_first_person(passage), intent::is_question(passage));

        let known = notes.terms.iter().filter(|term| !term.spellings.is_empty()).count();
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
                (Signal::CueWords, overlap.cue_words),
                (Signal::CueCover, overlap.cue_cover),
                (Signal::Pasted, f32::from(is_pasted)),
                (Signal::Opening, f32::from(self.is_opening)),
                (Signal::Known, known as f32 / (notes.terms.len() as f32 + 1.0)),
                (
                    Signal::NoteLength,
                    (memory.text.chars().count().clamp(MIN_NOTE_CHARS, MAX_NOTE_CHARS) as f32).ln(),
                ),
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
            let judge = view.as_ref().and_then(|view| view.add_signals(&memory, &mut signals));
            Judged::new(memory, judge.unwrap_or(Judge::Words), &signals)
        });
        let mut judged: Vec<Judged> = judged.collect();
        if passages::is_whole(self.prompt)
            && let Some(best) =
                judged.iter_mut().max_by(|a, b| a.chance_as_standout().total_cmp(&b.chance_as_standout()))
        {
            best.count_as_standout();
        }
        Ok(judged)
    }
}

/// The words that a memory shares with the prompt.
struct Overlap {
    words: f32,
    cover: f32,
    phrases: f32,
    concept: f32,
    /// What its cues share with the prompt, all together.
    cue_words: f32,
    /// The largest share of one cue's terms that the prompt has.
    cue_cover: f32,
}

impl Overlap {
    fn new(lexical: &Lexical, asked: &[String], concepts: &Concepts, memory: &Memory) -> Self {
        let held = analyze::terms(crate::text::head(&memory.search_text(), 4000));
        let sum = lexical.matched(&held);
        let phrases = asked.windows(2).filter(|pair| held.windows(2).any(|other| other == *pair)).count();
        let cues: Vec<Vec<String>> = memory.annotations.cues.iter().map(|cue| analyze::terms(cue)).collect();
        let cover = |cue: &Vec<String>| lexical.matched(cue) / (cue.len() as f32 + 0.5);
        Self {
            cue_words: lexical.matched(&cues.concat()).ln_1p(),
            cue_cover: cues.iter().map(cover).fold(0.0, f32::max),
            words: sum.ln_1p(),
            cover: sum / (lexical.total_rarity() + 0.5),
            phrases: phrases.min(2) as f32,
            concept: concepts.bridge(&held),
        }
    }
}
