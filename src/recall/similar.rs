//! The notes that resemble a note, for the duplicate check.

use std::rc::Rc;

use anyhow::Result;

use super::corpus::{Class, Corpus};
use super::lexical::{self, Lexical};
use crate::engine::Engine;
use crate::model::{Memory, Scope};

const COUNT: usize = 6;

pub struct Similar<'e>(Corpus<'e>);

impl<'e> Similar<'e> {
    pub fn open(engine: &'e Engine, scope: &'e Scope) -> Result<Self> {
        Ok(Self(Corpus::open(engine, scope, &[])?))
    }

    /// Finds the notes that resemble `memory`. With a model, each comes with its cosine, on the scale that
    /// the thresholds in the settings use.
    pub fn to(&self, memory: &Memory) -> Result<Vec<(Rc<Memory>, Option<f32>)>> {
        let corpus = &self.0;
        let lexical =
            Lexical::new(corpus, corpus.sections(Class::Notes), crate::text::head(&memory.text, 1000))?;
        let mut ids = lexical::best(lexical.scores()?, COUNT);
        let seen = corpus.lens.as_ref().and_then(|lens| Some((lens, lens.vectors.get(memory.id)?)));
        if let Some((lens, own)) = &seen {
            ids.extend(lens.vectors.nearest(&lens.known[Class::Notes as usize], own, COUNT, 8 * COUNT));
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
