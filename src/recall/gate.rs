//! The gate estimates the chance that a memory bears on a prompt. This file finds the candidates and measures
//! their signals, which `signals` then weighs.

use std::collections::HashMap;
use std::rc::Rc;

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

/// How many candidates of each [`Class`] come from the vectors, and how many from the words.
const BY_MEANING: [usize; 2] = [12, 5];
const BY_WORDS: [usize; 2] = [6, 2];
/// The word search reads at most this many postings for each [`Class`].
const MAX_POSTINGS: [usize; 2] = [30_000, 3000];
/// A candidate this likely shows that a prompt is more than an acknowledgement.
const SURE: f32 = 0.7;
/// The weights were fitted on notes of about these lengths.
const MIN_NOTE_CHARS: usize = 60;
const MAX_NOTE_CHARS: usize = 600;

pub struct Verdicts {
    /// Every candidate, the likeliest first.
    pub judged: Vec<Judged>,
    /// The intent that the model sees in the prompt, or `None` for an ordinary task.
    pub intent: Option<Intent>,
    pub index_lags: bool,
}

/// Judges one prompt in two steps, so that the encoder can start before the caller knows the prompt's scope.
pub struct Gate<'e> {
    engine: &'e Engine,
    embedder: Embedder<'e>,
    prompt: &'e str,
    /// Whether the prompt is the first of its session, and so cannot be a follow-up.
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

    /// Judges the candidates of each passage of the prompt. A memory keeps its best chance.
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
        // A note with paths is shown only when one of its files comes up.
        judged.retain(|judged| {
            judged.memory.annotations.paths.is_empty() && !junk::is_junk(self.engine, &judged.memory)
        });
        // The activity entry of an earlier turn shares words with most requests about the same code, and
        // rarely helps with them.
        if !intent::asks_about_past(self.prompt) {
            judged.retain(|judged| !judged.memory.is_journaled());
        }
        judged.sort_by(|a, b| b.chance.total_cmp(&a.chance).then(b.memory.id.cmp(&a.memory.id)));
        let mut intent = self.intent_by_model(&corpus);
        if intent == Some(Intent::Trivial) {
            if judged.first().is_none_or(|best| best.chance < SURE) {
                judged.clear();
            } else {
                intent = None;
            }
        }
        Ok(Verdicts { judged, intent, index_lags: corpus.lags() })
    }

    fn intent_by_model(&self, corpus: &Corpus) -> Option<Intent> {
        if !passages::is_whole(self.prompt) {
            return None;
        }
        let lens = corpus.lens.as_ref()?;
        lexicon::by_anchors(self.prompt, lens.encoder, &self.embedder.finish(self.prompt)?.view())
    }

    fn judge_passage(&self, corpus: &Corpus, passage: &Passage, passages: usize) -> Result<Vec<Judged>> {
        // The words are searched first, while the encoder is still at work on its own thread.
        let mut candidates = Candidates::by_words(corpus, &passage.text)?;
        let query = self.embedder.finish(&passage.text);
        let mut view = None;
        if let (Some(lens), Some(query)) = (&corpus.lens, &query) {
            let nearest =
                Class::BOTH.map(|class| meaning::nearest(lens, class, query, BY_MEANING[class as usize]));
            candidates.add(nearest.iter().flatten().copied())?;
            let notes = Class::Notes as usize;
            let meaning = Meaning::new(lens, query, &nearest[notes], &lens.known[notes..=notes]);
            view = Some(View::new(meaning, &candidates.memories));
        }

        let mut judged = Vec::new();
        for (memory, overlap) in candidates.memories.iter().zip(&candidates.overlaps) {
            let mut signals = candidates.signals(memory, overlap);
            signals.extend([
                (Signal::Pasted, f32::from(passage.is_pasted)),
                (Signal::Opening, f32::from(self.is_opening)),
                (Signal::Passages, (passages as f32).ln()),
            ]);
            let judge = match &view {
                Some(view) => view.add_signals(memory, &mut signals).unwrap_or(Judge::Words),
                None => Judge::Words,
            };
            judged.push(Judged::new(Rc::clone(memory), judge, &signals));
        }
        if passages::is_whole(self.prompt)
            && let Some(best) =
                judged.iter_mut().max_by(|a, b| a.chance_as_standout().total_cmp(&b.chance_as_standout()))
        {
            best.count_as_standout();
        }
        Ok(judged)
    }
}

/// The memories that may bear on one passage, and all that can be said of them without a model.
struct Candidates<'a> {
    corpus: &'a Corpus<'a>,
    /// The passage's word search in each [`Class`].
    lexicals: Vec<Lexical<'a>>,
    /// The passage's terms, in their order.
    asked: Vec<String>,
    concepts: Concepts,
    is_first_person: bool,
    is_question: bool,
    memories: Vec<Rc<Memory>>,
    /// One overlap for each of `memories`.
    overlaps: Vec<Overlap>,
    /// The highest [`Overlap::words`] among the notes.
    most_words: f32,
}

impl<'a> Candidates<'a> {
    fn by_words(corpus: &'a Corpus<'a>, passage: &str) -> Result<Self> {
        let mut ids = Vec::new();
        let mut lexicals = Vec::new();
        for class in Class::BOTH {
            // The bulk's vocabulary is too large to search for near spellings in a hook.
            let allows_typos = class == Class::Notes && corpus.uses("typos");
            let lexical = Lexical::spelled(corpus, corpus.sections(class), passage, allows_typos)?;
            let scores = lexical.scores_within(MAX_POSTINGS[class as usize])?;
            ids.extend(lexical::best(scores, BY_WORDS[class as usize]));
            lexicals.push(lexical);
        }
        let asked = analyze::terms(passage);
        let mut candidates = Self {
            corpus,
            lexicals,
            concepts: Concepts::of(&asked),
            asked,
            is_first_person: intent::is_first_person(passage),
            is_question: intent::is_question(passage),
            memories: Vec::new(),
            overlaps: Vec::new(),
            most_words: 0.0,
        };
        candidates.add(ids)?;
        Ok(candidates)
    }

    /// Reads and measures the memories among `ids` that are not candidates yet.
    fn add(&mut self, ids: impl IntoIterator<Item = MemoryId>) -> Result<()> {
        for memory in self.corpus.memories(ids)? {
            if self.memories.iter().any(|known| known.id == memory.id) {
                continue;
            }
            let class = Class::of(&memory);
            let overlap = Overlap::new(&self.lexicals[class as usize], &self.asked, &self.concepts, &memory);
            if class == Class::Notes {
                self.most_words = self.most_words.max(overlap.words);
            }
            self.memories.push(memory);
            self.overlaps.push(overlap);
        }
        Ok(())
    }

    /// The signals of one candidate that come from words, from its kind and from the size of the store.
    fn signals(&self, memory: &Memory, overlap: &Overlap) -> Vec<(Signal, f32)> {
        let class = Class::of(memory);
        let class_size = self.lexicals[class as usize].size as f32;
        let notes = &self.lexicals[Class::Notes as usize];
        let known_terms = notes.terms.iter().filter(|term| !term.spellings.is_empty()).count();
        let chars = memory.text.chars().count().clamp(MIN_NOTE_CHARS, MAX_NOTE_CHARS);
        let is_about_user =
            memory.keyed.as_ref().is_some_and(|keyed| keyed.subject.eq_ignore_ascii_case("user"));
        let guides_work = matches!(memory.kind, Kind::Lesson | Kind::Failure | Kind::Decision);
        vec![
            (Signal::Bias, 1.0),
            (Signal::Words, overlap.words),
            (Signal::WordsCover, overlap.cover),
            (Signal::WordsGap, (overlap.words - self.most_words).min(0.0)),
            (Signal::AnyWord, f32::from(overlap.words > 0.0)),
            (Signal::CueWords, overlap.cue_words),
            (Signal::CueCover, overlap.cue_cover),
            (Signal::Known, known_terms as f32 / (notes.terms.len() as f32 + 1.0)),
            (Signal::NoteLength, (chars as f32).ln()),
            (Signal::Phrase, overlap.phrases),
            (Signal::Concept, overlap.concept),
            (Signal::Global, f32::from(memory.project.is_none() && self.corpus.scope.project().is_some())),
            (Signal::Personal, f32::from(self.is_first_person && is_about_user)),
            (Signal::Bulk, f32::from(class == Class::Bulk)),
            (Signal::Applies, f32::from(!self.is_question && guides_work)),
            (Signal::Length, (self.asked.len() as f32).ln_1p()),
            (Signal::Crowd, (class_size / 50.0).max(1.0).ln()),
            (Signal::Few, (50.0 / (notes.size as f32).max(1.0)).max(1.0).ln()),
        ]
    }
}

/// The words that a memory shares with the prompt.
struct Overlap {
    /// The summed rarity of the shared terms, on a log scale.
    words: f32,
    /// The share of the prompt's total rarity that the shared terms make up.
    cover: f32,
    /// How many pairs of adjacent terms both texts have, up to two.
    phrases: f32,
    concept: f32,
    /// The same as `words`, for all of the memory's cues together.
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
