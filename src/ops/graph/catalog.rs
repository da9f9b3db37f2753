//! Every entity of a scope with the memories that name it, read from the word index.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use anyhow::Result;

use crate::graph::entity::{self, Entity, EntityKind, TERM_MARK};
use crate::graph::paths;
use crate::index::{Part, Section, Words};
use crate::model::Scope;
use crate::model::memory::MemoryId;
use crate::ops::Context;
use crate::sys::files;

pub struct Listed {
    pub entity: Entity,
    /// The memories that name the entity, in ascending order.
    pub ids: Vec<MemoryId>,
}

pub struct Catalog {
    /// The most named entity comes first.
    pub entities: Vec<Listed>,
    /// Maps each other spelling of a file's path to the name of its entity.
    aliases: HashMap<String, String>,
}

/// The word index, with the sections of it that have any memory of the scope.
pub fn open_words(context: &Context, scope: &Scope) -> Result<(Words, Vec<Section>)> {
    let engine = &context.engine;
    let words = engine.indexes()?.words(scope, engine.deadline)?;
    let mut sections = Section::in_scope(engine.store()?, scope, &[Part::Notes, Part::Bulk, Part::Code])?;
    sections.retain(|section| !matches!(words.frequency(&[*section], ""), Ok(0)));
    Ok((words, sections))
}

/// The folders of the scope's projects, as a name of a file in one of them would start.
fn roots(context: &Context, scope: &Scope) -> Result<Vec<String>> {
    let home = files::slashed(&context.engine.paths.user_home);
    let mut roots = Vec::new();
    for (project, key) in context.engine.store()?.project_keys_starting("path:")? {
        if scope.sees_project(Some(&project)) {
            let folder = key["path:".len()..].replace('\\', "/") + "/";
            roots.extend(folder.strip_prefix(&home).map(|rest| entity::name_of(&format!("~{rest}"))));
            roots.push(entity::name_of(&folder));
        }
    }
    Ok(roots)
}

/// Each spelling of each entity, the commonest first.
fn spellings(context: &Context, scope: &Scope) -> Result<Vec<Listed>> {
    let store = context.engine.store()?;
    let (words, sections) = open_words(context, scope)?;
    // The index has an expired memory until the next write.
    let expired: HashSet<MemoryId> = store.expired()?.iter().map(|memory| memory.id).collect();
    let mut holders: Vec<_> = words.holders(&sections, TERM_MARK)?.into_iter().collect();
    holders.sort_unstable_by(|a, b| b.1.len().cmp(&a.1.len()).then_with(|| a.0.cmp(&b.0)));
    let mut spellings = Vec::new();
    for (term, mut ids) in holders {
        ids.retain(|id| !expired.contains(id));
        let Some(first) = ids.first() else { continue };
        // Two projects could share a section, and a token must not learn a name of the other.
        if store.grant().is_none() || store.memory(*first)?.is_some() {
            spellings.extend(Entity::from_term(&term).map(|entity| Listed { entity, ids }));
        }
    }
    Ok(spellings)
}

impl Catalog {
    pub fn read(context: &Context, scope: &Scope) -> Result<Self> {
        let spellings = spellings(context, scope)?;
        let all = spellings.iter().map(|listed| &listed.entity);
        let files: Vec<&Entity> = all.filter(|entity| entity.kind == EntityKind::File).collect();
        let fuller = paths::fuller_names(&files, &roots(context, scope)?).into_iter();
        let aliases: HashMap<String, String> = fuller.map(|(a, b)| (a.to_owned(), b.to_owned())).collect();

        // An entity takes its kind and label from the commonest spelling of its own name.
        let (others, own): (Vec<_>, Vec<_>) =
            spellings.into_iter().partition(|listed| aliases.contains_key(&listed.entity.name));
        let mut by_name: HashMap<String, Listed> = HashMap::with_capacity(own.len());
        for Listed { mut entity, ids } in own.into_iter().chain(others) {
            if let Some(name) = aliases.get(&entity.name) {
                let label = entity.label.map(|label| last_parts(&label, name.split('/').count()));
                entity = Entity { label: label.filter(|label| label != name), name: name.clone(), ..entity };
            }
            by_name.entry(entity.name.clone()).or_insert(Listed { entity, ids: Vec::new() }).ids.extend(ids);
        }
        let mut entities: Vec<Listed> = by_name.into_values().collect();
        for listed in &mut entities {
            listed.ids.sort_unstable();
            listed.ids.dedup();
        }
        entities.sort_unstable_by(|a, b| a.rank().cmp(&b.rank()));
        Ok(Self { entities, aliases })
    }

    /// Finds an entity by any of its spellings. A file may be given without its folders.
    pub fn find(&self, written: &str) -> Option<&Listed> {
        let name = self.name_of(written);
        let exact = self.entities.iter().find(|listed| listed.entity.name == name);
        exact.or_else(|| self.entities.iter().find(|listed| paths::ends_in(&listed.entity.name, &name)))
    }

    /// The name under which an entity that is written so would be listed.
    pub fn name_of(&self, written: &str) -> String {
        let name = entity::name_of(written.trim_matches(['[', ']', '`', ' ']));
        self.aliases.get(&name).cloned().unwrap_or(name)
    }
}

impl Listed {
    pub fn rank(&self) -> (Reverse<usize>, &str) {
        (Reverse(self.ids.len()), &self.entity.name)
    }
}

fn last_parts(path: &str, count: usize) -> String {
    let parts: Vec<&str> = path.split('/').collect();
    parts[parts.len().saturating_sub(count)..].join("/")
}
