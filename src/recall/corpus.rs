//! The indexes, opened for one scope and one language.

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

/// A model and the memories that are seen through it. Each memory has one lens.
pub struct Lens<'e> {
    pub model: Model,
    pub encoder: &'e Encoder,
    pub vectors: Vectors,
    /// By class, all that the model has read in this scope.
    pub known: [Vec<MemoryId>; 2],
    /// Where it only serves the memories that another model cannot read.
    only: Option<[Vec<MemoryId>; 2]>,
}

impl Lens<'_> {
    pub fn serves(&self, class: Class) -> &[MemoryId] {
        &self.only.as_ref().unwrap_or(&self.known)[class as usize]
    }
}

pub struct Corpus<'e> {
    pub engine: &'e Engine,
    pub scope: &'e Scope,
    pub words: Words,
    pub lenses: Vec<Lens<'e>>,
    sections: [Vec<Section>; 2],
    signals_off: Vec<String>,
    loaded: RefCell<HashMap<MemoryId, Option<Rc<Memory>>>>,
}

impl<'e> Corpus<'e> {
    /// `bulk` names the parts that count as that class.
    pub fn open(engine: &'e Engine, scope: &'e Scope, bulk: &[Part]) -> Result<Self> {
        let sections = |parts| Section::in_scope(engine.store()?, scope, parts);
        Ok(Self {
            engine,
            scope,
            words: engine.indexes()?.words(scope, engine.deadline)?,
            lenses: Vec::new(),
            sections: [sections(&[Part::Notes])?, sections(bulk)?],
            signals_off: engine.config.get(crate::config::keys::SIGNALS_OFF),
            loaded: RefCell::default(),
        })
    }

    /// Adds the query's model, and the multilingual one if `classes` hold what the first cannot read.
    pub fn look_through(&mut self, model: Model, classes: &[Class]) -> Result<()> {
        let Some(mut first) = self.lens(model)? else { return Ok(()) };
        let [notes, bulk] = first.vectors.members(&self.sections);
        first.known = [notes.ids, bulk.ids];
        let foreign = [notes.foreign, bulk.foreign];
        let needs_second =
            model == Model::English && classes.iter().any(|class| !foreign[*class as usize].is_empty());
        let mut second = needs_second.then(|| self.lens(Model::Multilingual)).transpose()?.flatten();
        if let Some(second) = &mut second {
            // It reads them all, so its slots need no scan.
            for class in classes.iter().map(|class| *class as usize) {
                second.known[class] = [&first.known[class][..], &foreign[class]].concat();
                second.known[class].sort();
            }
            second.only = Some(foreign);
        }
        self.lenses.extend([first].into_iter().chain(second));
        Ok(())
    }

    fn lens(&self, model: Model) -> Result<Option<Lens<'e>>> {
        let (Some(encoder), Some(mut vectors)) =
            (self.engine.encoders().get(model), self.engine.indexes()?.vectors(model)?)
        else {
            return Ok(None);
        };
        vectors.embed_backlog(model, encoder, self.sections(Class::Notes), self.engine.deadline.halved())?;
        Ok(Some(Lens { model, encoder, vectors, known: Default::default(), only: None }))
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
        self.words.lags() || self.lenses.iter().any(|lens| lens.vectors.lags())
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
