//! The indexes, opened for one scope.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use anyhow::Result;

use crate::embed::{Encoder, Model};
use crate::engine::Engine;
use crate::index::{Members, Part, Section, Vectors, Words};
use crate::model::memory::MemoryId;
use crate::model::{Memory, Scope};

/// Notes are what someone chose to write down. Bulk is what piles up by itself, such as activity and
/// messages.
#[derive(Clone, Copy, PartialEq)]
pub enum Class {
    Notes,
    Bulk,
}

impl Class {
    pub const BOTH: [Self; 2] = [Self::Notes, Self::Bulk];

    pub fn of(memory: &Memory) -> Self {
        if memory.kind.is_bulk() { Self::Bulk } else { Self::Notes }
    }
}

/// The embedding model in use, together with its vectors of the memories.
pub struct Lens<'e> {
    pub model: Model,
    pub encoder: &'e Encoder,
    pub vectors: Vectors,
    /// For each [`Class`], the memories in this scope that have a vector.
    pub known: [Members; 2],
}

/// The word index and the vectors of one scope, with a cache of the memories read from the store.
pub struct Corpus<'e> {
    pub engine: &'e Engine,
    pub scope: &'e Scope,
    pub words: Words,
    /// The lens is `None` when no model is installed.
    pub lens: Option<Lens<'e>>,
    sections: [Vec<Section>; 2],
    signals_off: Vec<String>,
    loaded: RefCell<HashMap<MemoryId, Option<Rc<Memory>>>>,
}

impl<'e> Corpus<'e> {
    /// Opens the indexes. `bulk` names the parts of the index that count as [`Class::Bulk`].
    pub fn open(engine: &'e Engine, scope: &'e Scope, bulk: &[Part]) -> Result<Self> {
        let mut corpus = Self::without_vectors(engine, scope, bulk)?;
        if let (Some((model, encoder)), Some(mut vectors)) =
            (engine.encoders().in_use(), engine.indexes()?.vectors()?)
        {
            vectors.embed_backlog(encoder, corpus.sections(Class::Notes), engine.deadline.halved())?;
            let mut known = vectors.members(&corpus.sections);
            if corpus.words.withholds_any() {
                known = known.map(|members| members.only(|id| !corpus.words.withholds(*id)));
            }
            corpus.lens = Some(Lens { model, encoder, known, vectors });
        }
        Ok(corpus)
    }

    /// Opens only the word index, which needs no model.
    pub fn without_vectors(engine: &'e Engine, scope: &'e Scope, bulk: &[Part]) -> Result<Self> {
        let in_scope = |parts| Section::in_scope(engine.store()?, scope, parts);
        Ok(Self {
            engine,
            scope,
            sections: [in_scope(&[Part::Notes])?, in_scope(bulk)?],
            words: engine.indexes()?.words(scope, engine.deadline)?,
            lens: None,
            signals_off: engine.config.get(crate::config::keys::SIGNALS_OFF),
            loaded: RefCell::default(),
        })
    }

    pub fn sections(&self, class: Class) -> &[Section] {
        &self.sections[class as usize]
    }

    pub fn all_sections(&self) -> Vec<Section> {
        self.sections.concat()
    }

    /// Whether the settings leave this ranking signal switched on.
    pub fn uses(&self, signal: &str) -> bool {
        !self.signals_off.iter().any(|off| off == signal)
    }

    /// Whether either index is behind the store.
    pub fn lags(&self) -> bool {
        self.words.lags() || self.lens.as_ref().is_some_and(|lens| lens.vectors.lags())
    }

    /// Reads a memory from the store, which has the last word on whether it still exists and who may see it.
    pub fn memory(&self, id: MemoryId) -> Result<Option<Rc<Memory>>> {
        if let Some(loaded) = self.loaded.borrow().get(&id) {
            return Ok(loaded.clone());
        }
        let store = self.engine.store()?;
        let memory =
            match store.memory(id)?.filter(|memory| memory.is_searchable() && self.scope.sees(memory)) {
                Some(memory) if !store.is_shadowed(&memory, self.scope)? => Some(Rc::new(memory)),
                _ => None,
            };
        self.loaded.borrow_mut().insert(id, memory.clone());
        Ok(memory)
    }

    /// Reads the visible memories among `ids`, each once and in the order given.
    pub fn memories(&self, ids: impl IntoIterator<Item = MemoryId>) -> Result<Vec<Rc<Memory>>> {
        let mut seen = HashSet::new();
        let mut memories = Vec::new();
        for id in ids {
            if seen.insert(id)
                && let Some(memory) = self.memory(id)?
            {
                memories.push(memory);
            }
        }
        Ok(memories)
    }
}
