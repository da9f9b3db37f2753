//! The files, symbols and people that memories name.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Result, ensure};
use serde::Serialize;

use crate::graph::entities;
use crate::graph::entities::{Entity, EntityKind};
use crate::index::{Part, Section, Words};
use crate::model::memory::MemoryId;
use crate::model::{Memory, Scope};
use crate::ops::view::MemoryView;
use crate::ops::{Context, Effect, Operation};

/// How many of an entity's memories are read.
const DEPTH: usize = 500;

/// Entities of one kind are looked for among this many of the most named.
const MAX_CONSIDERED: usize = 5000;

#[derive(Serialize)]
pub struct Mentioned {
    #[serde(flatten)]
    pub entity: Entity,
    pub n_mentions: usize,
}

pub struct Reader<'a> {
    context: &'a Context,
    scope: &'a Scope,
    words: Words,
    sections: Vec<Section>,
}

impl<'a> Reader<'a> {
    pub fn open(context: &'a Context, scope: &'a Scope) -> Result<Self> {
        let engine = &context.engine;
        let store = context.engine.store()?;
        let words = engine.indexes()?.words(scope, engine.deadline)?;
        let mut sections = Section::in_scope(store, scope, &[Part::Notes, Part::Bulk, Part::Code])?;
        // Each section costs a look-up for every entity.
        sections.retain(|section| !matches!(words.frequency(&[*section], ""), Ok(0)));
        Ok(Self { context, scope, words, sections })
    }

    /// How many memories name an entity, and the newest `most` of them.
    pub fn naming(&self, term: &str, most: usize) -> Result<(usize, Vec<Memory>)> {
        let mut ids: Vec<_> =
            self.words.postings(&self.sections, term)?.iter().map(|posting| posting.id).collect();
        ids.sort_unstable();
        let store = self.context.engine.store()?;
        let mut memories = ids
            .iter()
            .rev()
            .take(most)
            .filter_map(|id| store.memory(*id).transpose())
            .collect::<Result<Vec<_>>>()?;
        memories.retain(|memory| memory.is_searchable() && self.scope.sees(memory));
        Ok((ids.len(), memories))
    }

    /// The commonest terms that start with `start` and hold `part`.
    pub fn most_frequent(&self, start: &str, part: &str) -> Result<Vec<String>> {
        let mut counted: Vec<_> = self
            .words
            .counted_terms(&self.sections, start, |term| term.contains(part))?
            .into_iter()
            .collect();
        let order = |a: &(String, u32), b: &(String, u32)| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0));
        if counted.len() > MAX_CONSIDERED {
            counted.select_nth_unstable_by(MAX_CONSIDERED, order);
            counted.truncate(MAX_CONSIDERED);
        }
        counted.sort_unstable_by(order);
        Ok(counted.into_iter().map(|(term, _)| term).collect())
    }

    /// The most named entities whose names hold `part`, each with the memories that name it.
    pub fn top(
        &self,
        part: &str,
        kind: Option<EntityKind>,
        limit: usize,
    ) -> Result<Vec<(Mentioned, Vec<MemoryId>)>> {
        let store = self.context.engine.store()?;
        let mut known = HashMap::new();
        let mut found = Vec::new();
        for term in self.most_frequent(entities::TERM_MARK, part)? {
            let ids: Vec<MemoryId> =
                self.words.postings(&self.sections, &term)?.iter().map(|posting| posting.id).collect();
            // The index holds only an entity's name, so its kind comes from the newest memory.
            if !known.contains_key(&term)
                && let Some(newest) = ids.iter().max()
            {
                let memory =
                    store.memory(*newest)?.filter(|memory| memory.is_searchable() && self.scope.sees(memory));
                known.extend(memory.iter().flat_map(entities::of).map(|entity| (entity.term(), entity)));
            }
            let entity = known
                .remove(&term)
                .filter(|entity: &Entity| !ids.is_empty() && kind.is_none_or(|kind| entity.kind == kind));
            if let Some(entity) = entity {
                found.push((Mentioned { entity, n_mentions: ids.len() }, ids));
            }
            if found.len() >= limit {
                break;
            }
        }
        Ok(found)
    }
}

fn entity_in(memories: &[Memory], term: &str) -> Option<Entity> {
    memories.iter().flat_map(entities::of).find(|entity| entity.term() == term)
}

pub fn top_entities(context: &Context, scope: &Scope, limit: usize) -> Result<Vec<Mentioned>> {
    Ok(Reader::open(context, scope)?.top("", None, limit)?.into_iter().map(|(entity, _)| entity).collect())
}

pub struct Graph {
    pub entity: Option<String>,
    pub all_projects: bool,
    pub limit: usize,
}

impl Operation for Graph {
    const EFFECT: Effect = Effect::Read;
    type Output = Neighbourhood;

    fn run(self, context: &Context) -> Result<Neighbourhood> {
        let scope = context.scope(self.all_projects)?;
        let Some(name) = self.entity else {
            return Ok(Neighbourhood {
                entity: None,
                backlinks: Vec::new(),
                entities: top_entities(context, &scope, self.limit)?,
            });
        };
        let reader = Reader::open(context, &scope)?;
        let given = entities::term(name.trim_matches(['[', ']', '`']));
        // A file may be given without its folders.
        let ending = format!("/{}", &given[entities::TERM_MARK.len()..]);
        let fitting = reader
            .words
            .terms(&reader.sections, entities::TERM_MARK, |term| term == given || term.ends_with(&ending))?;
        let term = fitting.into_iter().min_by_key(String::len).unwrap_or(given);
        let (n_mentions, memories) = reader.naming(&term, DEPTH)?;
        ensure!(!memories.is_empty(), "no memory here names {name:?}; `pmb graph` lists the entities");
        let mut together: BTreeMap<String, Mentioned> = BTreeMap::new();
        for entity in memories.iter().flat_map(entities::of).filter(|entity| entity.term() != term) {
            together.entry(entity.name.clone()).or_insert(Mentioned { entity, n_mentions: 0 }).n_mentions +=
                1;
        }
        let mut entities: Vec<_> = together.into_values().collect();
        entities.sort_by_key(|other| std::cmp::Reverse(other.n_mentions));
        entities.truncate(self.limit);
        let entity = entity_in(&memories, &term).map(|entity| Mentioned { entity, n_mentions });
        Ok(Neighbourhood {
            entity,
            backlinks: MemoryView::all(context, memories.iter().take(self.limit)),
            entities,
        })
    }
}

#[derive(Serialize)]
pub struct Neighbourhood {
    pub entity: Option<Mentioned>,
    /// The memories that name the entity.
    pub backlinks: Vec<MemoryView>,
    /// The other entities that those memories name. If no entity was asked for, the most named of all.
    pub entities: Vec<Mentioned>,
}
