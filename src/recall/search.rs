//! Ranks memories for a query: by their own words and meaning, then by what surrounds them.
//!
//! `benches/ranking.py` measures what each signal earns.

use std::collections::HashSet;
use std::rc::Rc;

use anyhow::Result;

use super::concepts::Concepts;
use super::conversation::{self, Passage};
use super::corpus::Corpus;
use super::embedder::Embedder;
use super::query::Query;
use super::relevance::{FULL_LEAD, Relevance};
use super::threads::Threads;
use super::{crowding, hops, rerank, twins};
use crate::config::keys;
use crate::engine::Engine;
use crate::index::Part;
use crate::model::conversation::KeptTurn;
use crate::model::given::Closeness;
use crate::model::memory::MemoryId;
use crate::model::time::DAY;
use crate::model::{Kind, Memory, Time};
use crate::store::Filter;
use crate::text::{analyze, intent};

const MIN_CANDIDATES: usize = 100;
const DEFINITION_WEIGHT: f32 = 1.0;
const AUTHOR_WEIGHT: f32 = 0.65;
const CONCEPT_WEIGHT: f32 = 0.07;
/// A fitting date adds this much, and this share of the memory's own relevance.
const DATE_WEIGHTS: (f32, f32) = (0.7, 0.6);
/// How much of a score importance and recency can move.
const IMPORTANCE_SHARE: f32 = 0.3;
const RECENCY_SHARE: f32 = 0.03;
/// The two best hits are close when their scores differ by less than this.
const CLOSE: f32 = 0.05;
/// This factor brings the score of a strong match to about 1.
const SCALE: f32 = 0.4;
/// An entry or a summary keeps this share of its score beside a passage of its own session.
const SUMMED_UP_SHARE: f32 = 0.6;
/// A note with this share of the score of the passage that it came from is put in front of that passage.
const NOTED_SHARE: f32 = 0.5;
const RAW_COSINE: &str = "raw_cosine";

/// One result of a search.
pub struct Hit {
    pub memory: Rc<Memory>,
    pub score: f32,
    /// The measurements behind the score, by name.
    pub signals: Vec<(&'static str, f32)>,
    /// What each signal added to the score, or took from it.
    pub shares: Vec<(&'static str, f32)>,
    /// If this is set, `memory` only stands for a passage of a conversation, and is not in the store.
    pub passage: Option<Box<Passage>>,
}

impl Hit {
    /// The memory's cosine with the query, or zero if no vectors were compared.
    pub fn cosine(&self) -> f32 {
        self.signal(RAW_COSINE)
    }

    pub fn signal(&self, name: &str) -> f32 {
        self.signals.iter().find(|(known, _)| *known == name).map_or(0.0, |(_, value)| *value)
    }

    /// The number of deviations by which the hit is nearer to the query than the usual one.
    pub fn lead(&self) -> f32 {
        FULL_LEAD * self.signal("vector")
    }

    /// This is `None` without a cosine, which a passage does not have either.
    pub fn closeness(&self) -> Option<Closeness> {
        (self.cosine() != 0.0).then(|| Closeness::of(self.lead(), self.cosine()))
    }

    /// Adds to the score, and lists the signal unless its value is zero.
    pub fn add(&mut self, signal: &'static str, value: f32) {
        self.share(signal, value);
        if value != 0.0 {
            self.signals.push((signal, value));
        }
    }

    fn share(&mut self, signal: &'static str, value: f32) {
        self.score += value;
        if value != 0.0 {
            self.shares.push((signal, value));
        }
    }
}

pub(super) fn sort(hits: &mut [Hit]) {
    hits.sort_by(|a, b| b.score.total_cmp(&a.score).then(b.memory.created_at.cmp(&a.memory.created_at)));
}

/// Returns the `limit` memories within `filter` that best answer a query, best first.
pub fn search(engine: &Engine, text: &str, filter: &Filter, limit: usize) -> Result<Vec<Hit>> {
    search_memories(engine, &Embedder::new(engine), text, filter, limit)
}

/// Like [`search`], but the passages of conversations compete with the memories.
pub fn search_with_passages(engine: &Engine, text: &str, filter: &Filter, limit: usize) -> Result<Vec<Hit>> {
    if !conversation::Search::is_possible(engine, filter)? {
        return search(engine, text, filter, limit);
    }
    let embedder = Embedder::new(engine);
    // The memories' search spells its topic alike, so one embedding serves both.
    let topic = crate::text::head(text, 4000).split_whitespace().collect::<Vec<_>>().join(" ");
    embedder.start(&topic);
    let passages = conversation::Search::start(engine, &topic, filter)?;
    let mut hits = search_memories(engine, &embedder, text, filter, limit)?;
    let passages = passages.finish(embedder.finish(&topic).as_ref(), limit)?;
    for hit in &mut hits {
        if is_told_better(&hit.memory, &passages) {
            hit.add("conversation", (SUMMED_UP_SHARE - 1.0) * hit.score.abs());
        } else if let Some(source) = passages.iter().find(|passage| was_noted_in(&hit.memory, &passage.turn))
            && (NOTED_SHARE * source.score..=source.score).contains(&hit.score)
        {
            hit.add("conversation", source.score - hit.score + 0.001);
        }
    }
    hits.extend(passages.into_iter().map(Hit::from));
    hits.sort_by(|a, b| b.score.total_cmp(&a.score));
    hits.truncate(limit);
    Ok(hits)
}

/// Whether the memory only sums up a session from which a passage has been found.
fn is_told_better(memory: &Memory, passages: &[Passage]) -> bool {
    memory.is_journaled()
        && memory.kind != Kind::Fix
        && passages.iter().any(|passage| Some(&passage.turn.session) == memory.provenance.session.as_ref())
}

/// Whether the memory is a note that was taught or decided in this turn.
fn was_noted_in(memory: &Memory, turn: &KeptTurn) -> bool {
    let from = &memory.provenance;
    let is_of_turn = from.turn.as_ref() == Some(&turn.name)
        || (turn.started_at..=turn.ended_at).contains(&memory.created_at);
    !memory.kind.is_bulk() && from.session.as_ref() == Some(&turn.session) && is_of_turn
}

fn search_memories(
    engine: &Engine,
    embedder: &Embedder,
    text: &str,
    filter: &Filter,
    limit: usize,
) -> Result<Vec<Hit>> {
    let store = engine.store()?;
    let corpus = Corpus::open(engine, &filter.scope, &[Part::Bulk, Part::Code])?;
    let query = Query::read(&corpus, text)?;
    embedder.start(&query.topic);
    let allowed: Option<HashSet<_>> =
        if filter.narrows() { Some(HashSet::from_iter(store.ids(filter)?)) } else { None };
    let is_allowed = |id: &MemoryId| allowed.as_ref().is_none_or(|allowed| allowed.contains(id));
    let encoded = embedder.finish(&query.topic);
    let relevance = Relevance::new(&corpus, &query.topic, encoded.as_ref())?;

    let wanted = MIN_CANDIDATES.max(limit);
    let mut ids = relevance.candidates(wanted, allowed.as_ref());
    ids.extend(query.candidates(&corpus, filter, wanted)?);
    let threads = Threads::around(&corpus, &relevance, &corpus.memories(ids.clone())?)?;
    ids.extend(threads.neighbours_of_best());
    let memories = corpus.memories(ids.into_iter().filter(is_allowed))?;

    let half_life = engine.config.get(keys::HALF_LIFE);
    let ranker = Ranker {
        corpus: &corpus,
        query: &query,
        relevance: &relevance,
        threads,
        concepts: Concepts::of(&analyze::terms(&query.topic)),
        in_use: store.lessons_in_use()?,
        daily_factor: if half_life > 0.0 {
            0.5f32.powf(half_life.recip())
        } else {
            engine.config.get(keys::DECAY)
        },
    };
    let mut hits: Vec<Hit> = memories.into_iter().map(|memory| ranker.hit(memory)).collect();
    sort(&mut hits);
    if engine.config.get(keys::PPR) && intent::is_multi_hop(text) {
        let reached = hops::spread(&corpus, &hits)?;
        let new = reached
            .keys()
            .copied()
            .filter(|id| is_allowed(id) && hits.iter().all(|hit| hit.memory.id != *id));
        let new = corpus.memories(new.collect::<Vec<_>>())?;
        hits.extend(new.into_iter().map(|memory| ranker.hit(memory)));
        hops::lift(&mut hits, &reached);
    }
    let is_close = matches!(&*hits, [first, second, ..] if first.score - second.score < CLOSE)
        && engine.config.get(keys::RERANK_WHEN_CLOSE);
    if engine.config.get(keys::RERANK)
        || (is_close
            && (engine.config.get(keys::RERANK_BACKEND) != "local"
                || engine.encoders().get(crate::embed::Model::Reranker).is_some()))
    {
        rerank::apply(engine, text, &mut hits)?;
    }
    // A query with a date asks what happened then, so its activity entries keep their scores.
    if corpus.uses("crowding")
        && !query.has_date()
        && (filter.kinds.is_empty() || filter.kinds.iter().any(|kind| !kind.is_bulk()))
    {
        crowding::space_out_work(&mut hits);
    }
    if corpus.uses("distinct") {
        twins::order(engine, text, &mut hits)?;
    }
    hits.truncate(limit);
    Ok(hits)
}

struct Ranker<'a> {
    corpus: &'a Corpus<'a>,
    query: &'a Query,
    relevance: &'a Relevance<'a>,
    threads: Threads,
    concepts: Concepts,
    /// The ULIDs of the lessons that agents follow.
    in_use: HashSet<String>,
    /// A memory's recency shrinks by this factor with each day of its age.
    daily_factor: f32,
}

impl Ranker<'_> {
    fn hit(&self, memory: Rc<Memory>) -> Hit {
        let engine = self.corpus.engine;
        let own = self.relevance.of(memory.id);
        let on = |signal: &str| f32::from(self.corpus.uses(signal));
        let importance = memory.importance as f32;
        let recency = self.recency(&memory);
        let strength = own.total.max(0.0);
        let signals = vec![
            ("bm25", own.words),
            ("vector", own.meaning),
            (RAW_COSINE, own.cosine),
            ("importance", importance),
            ("recency", recency),
        ];
        let mut hit =
            Hit { memory: Rc::clone(&memory), score: 0.0, signals, shares: Vec::new(), passage: None };
        let context = self.threads.context(memory.id);
        // A chat message also gains from its neighbours and its session. Any other memory counts double, or
        // messages would always outrank it.
        let scale = if context.is_none() && own.total > 0.0 { 2.0 * SCALE } else { SCALE };
        hit.share("words", scale * own.by_words);
        hit.share("meaning", scale * (own.total - own.by_words));
        if let Some((neighbours, session)) = context {
            hit.add("neighbours", SCALE * on("neighbours") * neighbours);
            hit.add("session", SCALE * on("session") * session);
        }
        hit.add("concept", CONCEPT_WEIGHT * on("concept") * self.concept_bridge(&memory));
        hit.add("author", SCALE * AUTHOR_WEIGHT * f32::from(self.query.is_about_author(&memory)));
        hit.add("definition", DEFINITION_WEIGHT * f32::from(self.query.asks_for_definition(&memory)));
        let fit = self.query.date_fit(memory.created_at, engine.zone());
        hit.add("date", SCALE * fit * (DATE_WEIGHTS.0 + DATE_WEIGHTS.1 * strength));
        hit.add(
            "keyed_fact",
            SCALE * f32::from(memory.keyed.is_some()) * engine.config.get(keys::KEYED_FACT_BOOST) * strength,
        );
        let standing =
            on("importance") * IMPORTANCE_SHARE * (importance - Kind::Fact.default_importance() as f32);
        let size = hit.score.abs();
        hit.share("importance", size * standing);
        hit.share("recency", size * on("recency") * RECENCY_SHARE * (recency - 1.0));
        hit
    }

    /// Only notes gain from a shared concept, because a long message or file touches many concepts in
    /// passing.
    fn concept_bridge(&self, memory: &Memory) -> f32 {
        if memory.kind.is_bulk() || self.concepts.is_empty() {
            return 0.0;
        }
        self.concepts.bridge(&analyze::terms(crate::text::head(&memory.search_text(), 4000)))
    }

    fn recency(&self, memory: &Memory) -> f32 {
        let days = (Time::now().0 - memory.created_at.0).max(0) as f32 / DAY as f32;
        let fades = !memory.pinned && !self.in_use.contains(&memory.ulid);
        if fades { self.daily_factor.powf(days) } else { 1.0 }
    }
}

/// Makes hits from their kinds, texts and scores. Ids count from 0, and the last memory is the newest.
#[cfg(test)]
pub(super) fn sample_hits(notes: &[(Kind, &str, f32)]) -> Vec<Hit> {
    let mut hits = Vec::new();
    for (id, &(kind, text, score)) in (0..).zip(notes) {
        let memory =
            Memory { id, created_at: Time(id.into()), ..Memory::new(kind, text, crate::model::Origin::User) };
        hits.push(Hit {
            memory: Rc::new(memory),
            score,
            signals: Vec::new(),
            shares: Vec::new(),
            passage: None,
        });
    }
    hits
}
