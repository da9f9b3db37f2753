//! The chance that a memory bears on a prompt: a logistic model over a few signals.
//!
//! The weights are in `rules/gate.txt`, and `benches/fit_gate.py` fits them.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::LazyLock;

use anyhow::Result;

use super::corpus::{Class, Corpus};
use super::embedder::Embedder;
use super::lexical::{self, Lexical};
use super::meaning::{self, Meaning};
use super::passages;
use crate::embed::Model;
use crate::model::memory::MemoryId;
use crate::model::{Memory, Scope, named_enum};
use crate::text::analyze;

/// By class, how many candidates come from the vectors and from the words.
const BY_MEANING: [usize; 2] = [12, 5];
const BY_WORDS: [usize; 2] = [6, 2];
/// The rank whose cosine tells whether a memory is one of many alike.
const RIVAL_RANK: usize = 4;

named_enum! {
    Signal "signal" {
        Bias = "bias",
        Cosine = "cosine",
        CosineGap = "cosine_gap",
        CosineFloor = "cosine_floor",
        CosineLead = "cosine_lead",
        Rivals = "rivals",
        Hubness = "hubness",
        Tokens = "tokens",
        TokensFloor = "tokens_floor",
        TokensLead = "tokens_lead",
        TokensShare = "tokens_share",
        TokensPeak = "tokens_peak",
        TokensReverse = "tokens_reverse",
        Words = "words",
        WordsCover = "words_cover",
        WordsBest = "words_best",
        WordsGap = "words_gap",
        Phrase = "phrase",
        Familiar = "familiar",
        Global = "global",
        Bulk = "bulk",
        Keyed = "keyed",
        Size = "size",
        Question = "question",
        Length = "length",
        Passages = "passages",
        Crowd = "crowd",
        Few = "few",
    }
}

named_enum! {
    /// Which column of weights applies.
    Judge "judge" {
        English = "english",
        Multilingual = "multilingual",
        Words = "words",
    }
}

type Signals = [f32; Signal::ALL.len()];

static WEIGHTS: LazyLock<[Signals; Judge::ALL.len()]> = LazyLock::new(|| {
    let mut weights = [[0.0; Signal::ALL.len()]; Judge::ALL.len()];
    for line in crate::text::rule_lines(include_str!("../../rules/gate.txt")) {
        let mut fields = line.split_whitespace();
        let signal: Signal =
            fields.next().unwrap_or_default().parse().expect("the table names only known signals");
        for (column, weight) in weights.iter_mut().zip(fields) {
            column[signal as usize] = weight.parse().expect("the table holds numbers");
        }
    }
    weights
});

pub struct Judged {
    pub memory: Rc<Memory>,
    pub chance: f32,
    pub judge: Judge,
    signals: Signals,
}

impl Judged {
    fn new(memory: Rc<Memory>, judge: Judge, values: &[(Signal, f32)]) -> Self {
        let mut signals = [0.0; Signal::ALL.len()];
        values.iter().for_each(|(signal, value)| signals[*signal as usize] = *value);
        let odds: f32 =
            signals.iter().zip(&WEIGHTS[judge as usize]).map(|(value, weight)| value * weight).sum();
        Self { memory, chance: 1.0 / (1.0 + (-odds).exp()), judge, signals }
    }

    /// Each signal with its value and its weight.
    pub fn signals(&self) -> impl Iterator<Item = (Signal, f32, f32)> {
        Signal::ALL.iter().map(|signal| {
            (*signal, self.signals[*signal as usize], WEIGHTS[self.judge as usize][*signal as usize])
        })
    }
}

pub struct Verdicts {
    /// Likeliest first.
    pub judged: Vec<Judged>,
    pub index_lags: bool,
}

/// Lets the encoder start on a prompt before the caller knows its scope.
pub struct Gate<'e> {
    engine: &'e crate::engine::Engine,
    embedder: Embedder<'e>,
    prompt: &'e str,
    model: Option<Model>,
}

impl<'e> Gate<'e> {
    pub fn start(engine: &'e crate::engine::Engine, prompt: &'e str) -> Self {
        let embedder = Embedder::new(engine);
        let model = embedder.model_for(prompt).filter(|_| passages::is_whole(prompt));
        model.inspect(|model| embedder.start(*model, prompt));
        Self { engine, embedder, prompt, model }
    }

    pub fn judge(self, scope: &Scope) -> Result<Verdicts> {
        let mut corpus = Corpus::open(self.engine, scope)?;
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
        Ok(Verdicts { judged, index_lags: corpus.lags() })
    }

    fn judge_passage(&self, corpus: &Corpus, passage: &str, passages: usize) -> Result<Vec<Judged>> {
        let (mut ids, mut lexicals) = (Vec::new(), Vec::new());
        for class in Class::BOTH {
            let lexical = Lexical::new(&corpus.words, corpus.sections(class), passage)?;
            ids.extend(lexical::best(lexical.scores()?, BY_WORDS[class as usize]));
            lexicals.push(lexical);
        }
        // Loaded now, while the encoder is still at work.
        corpus.memories(ids.clone())?;

        let queries =
            corpus.lenses.iter().filter_map(|lens| Some((lens, self.embedder.finish(lens.model, passage)?)));
        let queries: Vec<_> = queries.collect();
        let mut views = Vec::new();
        for (lens, query) in &queries {
            let nearest =
                Class::BOTH.map(|class| meaning::nearest(lens, class, query, BY_MEANING[class as usize]));
            ids.extend(nearest.iter().flatten().map(|(id, _)| *id));
            views.push(View { meaning: Meaning::new(lens, query, &nearest[0], &lens.known[0]), nearest });
        }

        let asked = analyze::terms(passage);
        let memories = corpus.memories(ids)?;
        let overlaps: Vec<_> = memories
            .iter()
            .map(|memory| Overlap::new(&lexicals[Class::of(memory) as usize], &asked, memory))
            .collect();
        let of_notes = memories.iter().zip(&overlaps).filter(|(memory, _)| !memory.kind.is_bulk());
        let most_words = of_notes.map(|(_, overlap)| overlap.words).fold(0.0, f32::max);
        let notes = &lexicals[0];
        let familiar: f32 =
            notes.terms.iter().filter(|term| !term.spellings.is_empty()).map(|term| term.rarity).sum();

        let judged = memories.into_iter().zip(overlaps).map(|(memory, overlap)| {
            let class = Class::of(&memory);
            let size = lexicals[class as usize].size as f32;
            let mut signals = vec![
                (Signal::Bias, 1.0),
                (Signal::Words, overlap.words),
                (Signal::WordsCover, overlap.cover),
                (Signal::WordsBest, overlap.best),
                (Signal::WordsGap, (overlap.words - most_words).min(0.0)),
                (Signal::Phrase, overlap.phrases),
                (Signal::Familiar, familiar / (notes.total_rarity() + 0.5)),
                (Signal::Global, f32::from(memory.project.is_none() && corpus.scope.project().is_some())),
                (Signal::Bulk, f32::from(class == Class::Bulk)),
                (Signal::Keyed, f32::from(memory.keyed.is_some())),
                (Signal::Size, (memory.text.len().clamp(20, 400) as f32 / 100.0).ln()),
                (Signal::Question, f32::from(crate::text::intent::is_question(passage))),
                (Signal::Length, (asked.len() as f32).ln_1p()),
                (Signal::Passages, (passages as f32).ln()),
                (Signal::Crowd, (size / 50.0).max(1.0).ln()),
                (Signal::Few, (50.0 / (notes.size as f32).max(1.0)).max(1.0).ln()),
            ];
            let judge = views.iter().find_map(|view| view.add_signals(memory.id, class, &mut signals));
            Judged::new(memory, judge.unwrap_or(Judge::Words), &signals)
        });
        Ok(judged.collect())
    }
}

/// The words that a memory shares with the prompt.
struct Overlap {
    words: f32,
    cover: f32,
    best: f32,
    phrases: f32,
}

impl Overlap {
    fn new(lexical: &Lexical, asked: &[String], memory: &Memory) -> Self {
        let held = analyze::terms(crate::text::head(&memory.search_text(), 4000));
        let matches = lexical.matches(&held);
        let sum: f32 = matches.iter().sum();
        let phrases = asked.windows(2).filter(|pair| held.windows(2).any(|other| other == *pair)).count();
        Self {
            words: sum.ln_1p(),
            cover: sum / (lexical.total_rarity() + 0.5),
            best: matches.into_iter().fold(0.0, f32::max),
            phrases: phrases.min(2) as f32,
        }
    }
}

/// The prompt through one lens.
struct View<'a> {
    meaning: Meaning<'a>,
    nearest: [Vec<(MemoryId, f32)>; 2],
}

impl View<'_> {
    /// `None` if this lens does not see the memory.
    fn add_signals(&self, id: MemoryId, class: Class, signals: &mut Vec<(Signal, f32)>) -> Option<Judge> {
        let (meaning, near) = (&self.meaning, self.meaning.nearness(id)?);
        let cosine_at =
            |class: Class, rank: usize| self.nearest[class as usize].get(rank).map(|(_, cosine)| *cosine);
        // A note is never measured against the bulk, which could drown it.
        let best = [cosine_at(Class::Notes, 0), cosine_at(class, 0)]
            .into_iter()
            .flatten()
            .fold(near.cosine, f32::max);
        let rival = cosine_at(class, RIVAL_RANK).unwrap_or(0.0).max(meaning.cosines.usual_best());
        signals.extend([
            (Signal::Cosine, near.cosine),
            (Signal::CosineGap, near.cosine - best),
            (Signal::CosineFloor, meaning.cosines.mean),
            (Signal::CosineLead, meaning.cosines.standard(near.cosine)),
            (Signal::Rivals, rival),
            (Signal::Hubness, near.hubness),
            (Signal::Tokens, near.tokens),
            (Signal::TokensFloor, meaning.tokens.mean),
            (Signal::TokensLead, meaning.tokens.standard(near.tokens)),
            (Signal::TokensShare, near.share),
            (Signal::TokensPeak, near.peak),
            (Signal::TokensReverse, near.reverse),
        ]);
        Some(if meaning.lens.model == Model::English { Judge::English } else { Judge::Multilingual })
    }
}
