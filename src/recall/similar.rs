//! The notes that resemble a note, for the duplicate check.

use std::rc::Rc;

use anyhow::Result;

use super::corpus::{Class, Corpus};
use super::lexical::{self, Lexical};
use crate::engine::Engine;
use crate::model::{Memory, Scope};

const COUNT: usize = 6;
/// The search by words reads at most this many postings, those of the note's rarest terms.
const MAX_POSTINGS: usize = 500;
/// The search by meaning reads this many vectors, those of the notes written around the same time, and in a
/// large store the nearest cells. The limits keep the check of a whole project linear in its notes.
const MAX_VECTORS: usize = 4000;

pub struct Similar<'e>(Corpus<'e>);

impl<'e> Similar<'e> {
    pub fn open(engine: &'e Engine, scope: &'e Scope) -> Result<Self> {
        Ok(Self(Corpus::open(engine, scope, &[])?))
    }

    pub fn by_words(engine: &'e Engine, scope: &'e Scope) -> Result<Self> {
        Ok(Self(Corpus::without_vectors(engine, scope, &[])?))
    }

    /// Finds the notes that resemble `memory`. With a model, each comes with its cosine, on the scale that
    /// the thresholds in the settings use.
    pub fn to(&self, memory: &Memory) -> Result<Vec<(Rc<Memory>, Option<f32>)>> {
        let corpus = &self.0;
        let lexical =
            Lexical::new(corpus, corpus.sections(Class::Notes), crate::text::head(&memory.text, 1000))?;
        let mut ids = lexical::best(lexical.scores_within(MAX_POSTINGS)?, COUNT);
        let seen = corpus.lens.as_ref().and_then(|lens| Some((lens, lens.vectors.get(memory.id)?)));
        if let Some((lens, own)) = &seen {
            let known = lens.known[Class::Notes as usize].around(memory.id, MAX_VECTORS);
            ids.extend(lens.vectors.nearest(&known, own, COUNT, 8 * COUNT));
        }
        let mut others = corpus.memories(ids.into_iter().filter(|id| *id != memory.id))?;
        others.retain(|other| !memory.is_blind_to(other) && !other.is_blind_to(memory));
        let cosine = |other: &Memory| {
            let (lens, own) = seen?;
            Some(lens.encoder.similarity(own.cosine(&lens.vectors.get(other.id)?)))
        };
        Ok(others.into_iter().map(|other| (Rc::clone(&other), cosine(&other))).collect())
    }
}
