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
        let mut corpus = Corpus::open(engine, scope, &[])?;
        engine.encoders().chosen().iter().try_for_each(|model| corpus.look_through(*model, &[]))?;
        Ok(Self(corpus))
    }

    /// Each with its cosine under the model that finds them nearest, if there is a model.
    pub fn to(&self, memory: &Memory) -> Result<Vec<(Rc<Memory>, Option<f32>)>> {
        let corpus = &self.0;
        let lexical =
            Lexical::new(corpus, corpus.sections(Class::Notes), crate::text::head(&memory.text, 1000))?;
        let mut ids = lexical::best(lexical.scores()?, COUNT);
        let seen: Vec<_> =
            corpus.lenses.iter().filter_map(|lens| Some((lens, lens.vectors.get(memory.id)?))).collect();
        for (lens, own) in &seen {
            ids.extend(
                lens.vectors
                    .nearest(lens.serves(Class::Notes), own, COUNT, 8 * COUNT)
                    .iter()
                    .map(|(id, _)| *id),
            );
        }
        let others = corpus.memories(ids.into_iter().filter(|id| *id != memory.id))?;
        let cosine = |other: &Memory| {
            seen.iter()
                .filter_map(|(lens, own)| Some(own.cosine(&lens.vectors.get(other.id)?)))
                .reduce(f32::max)
        };
        Ok(others.into_iter().map(|other| (Rc::clone(&other), cosine(&other))).collect())
    }
}
