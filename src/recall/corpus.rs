//! The indexes, opened for one scope.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use anyhow::Result;

use crate::embed::{Encoder, Model};
use crate::engine::Engine;
use crate::index::{Part, Section, Vectors, Words};
use crate::model::memory::MemoryId;
use crate::model::{Memory, Scope};

/// Notes are what someone chose to write down; bulk is activity and messages.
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

/// The model in use, and the memories as it sees them.
pub struct Lens<'e> {
    pub model: Model,
    pub encoder: &'e Encoder,
    pub vectors: Vectors,
    /// By class, all that the model has read in this scope.
    pub known: [Vec<MemoryId>; 2],
}

pub struct Corpus<'e> {
    pub engine: &'e Engine,
    pub scope: &'e Scope,
    pub words: Words,
    /// `None` without a model.
    pub lens: Option<Lens<'e>>,
    sections: [Vec<Section>; 2],
    signals_off: Vec<String>,
    loaded: RefCell<HashMap<MemoryId, Option<Rc<Memory>>>>,
}

impl<'e> Corpus<'e> {
    /// `bulk` names the parts that count as that class.
    pub fn open(engine: &'e Engine, scope: &'e Scope, bulk: &[Part]) -> Result<Self> {
        let in_scope = |parts| Section::in_scope(engine.store()?, scope, parts);
        let (sections, indexes) = ([in_scope(&[Part::Notes])?, in_scope(bulk)?], engine.indexes()?);
        let (words, mut lens) = (indexes.words(scope, engine.deadline)?, None);
        if let (Some((model, encoder)), Some(mut vectors)) = (engine.encoders().in_use(), indexes.vectors()?)
        {
            vectors.embed_backlog(encoder, &sections[Class::Notes as usize], engine.deadline.halved())?;
            lens = Some(Lens { model, encoder, known: vectors.members(&sections), vectors });
        }
        Ok(Self {
            engine,
            scope,
            words,
            lens,
            sections,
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

    pub fn uses(&self, signal: &str) -> bool {
        !self.signals_off.iter().any(|off| off == signal)
    }

    pub fn lags(&self) -> bool {
        self.words.lags() || self.lens.as_ref().is_some_and(|lens| lens.vectors.lags())
    }

    /// Asks the store, which has the last word on what is still there and who may see it.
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

    /// Each once, in the order given.
    pub fn memories(&self, ids: impl IntoIterator<Item = MemoryId>) -> Result<Vec<Rc<Memory>>> {
        let mut seen = HashSet::new();
        ids.into_iter().filter(|id| seen.insert(*id)).filter_map(|id| self.memory(id).transpose()).collect()
    }
}
