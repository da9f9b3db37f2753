//! Entities with the memories that name them. A large store has about as many entities as memories, so a
//! catalog only borrows their terms, and makes an `Entity` of those that are shown.

use std::borrow::Cow;
use std::cmp::Reverse;

use anyhow::Result;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::graph::entity::{self, EntityKind, Spelling, TERM_MARK};
use crate::graph::paths;
use crate::index::{Holders, Part, Section, Words};
use crate::model::Scope;
use crate::model::memory::MemoryId;
use crate::ops::Context;
use crate::store::Filter;
use crate::sys::files;

pub struct Listed<'a> {
    /// The commonest spelling of the entity's name.
    pub spelling: Spelling<'a>,
    /// The memories that name the entity, each once.
    pub ids: Cow<'a, [MemoryId]>,
}

pub struct Catalog<'a> {
    /// The most named entity comes first, and then they go by name.
    pub entities: Vec<Listed<'a>>,
    /// Maps each other spelling of a file's path to the name of its entity.
    aliases: FxHashMap<&'a str, &'a str>,
}

/// The word index, with the sections of it that have any memory of the scope.
pub fn open_words(context: &Context, scope: &Scope) -> Result<(Words, Vec<Section>)> {
    let engine = &context.engine;
    let words = engine.indexes()?.words(scope, engine.deadline)?;
    let mut sections = Section::in_scope(engine.store()?, scope, &[Part::Notes, Part::Bulk, Part::Code])?;
    sections.retain(|section| !matches!(words.frequency(&[*section], ""), Ok(0)));
    Ok((words, sections))
}

/// Reads the terms of the scope's entities that pass a test, for [`Catalog::new`].
pub fn terms(context: &Context, scope: &Scope, test: impl Fn(&str) -> bool) -> Result<Holders> {
    let store = context.engine.store()?;
    let (words, sections) = open_words(context, scope)?;
    // The index has an expired memory until the next write.
    let mut expired: Vec<MemoryId> = store.expired()?.iter().map(|memory| memory.id).collect();
    expired.sort_unstable();
    // Two projects could share a section, and a token must not learn a name of the other.
    let readable = store.grant().map(|_| store.ids(&Filter::new(scope, &[]))).transpose()?;
    let readable: Option<FxHashSet<MemoryId>> = readable.map(FromIterator::from_iter);
    words.holders(&sections, TERM_MARK, test, |id| {
        expired.binary_search(&id).is_err() && readable.as_ref().is_none_or(|ids| ids.contains(&id))
    })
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

impl<'a> Catalog<'a> {
    pub fn new(context: &Context, scope: &Scope, terms: &'a Holders) -> Result<Self> {
        let spelled = terms
            .iter()
            .filter_map(|(term, ids)| Some(Listed { spelling: Spelling::of(term)?, ids: ids.into() }));
        let mut entities: Vec<Listed> = spelled.collect();
        let files: Vec<(&str, bool)> = entities
            .iter()
            .filter(|listed| listed.spelling.kind == EntityKind::File)
            .map(|listed| (listed.spelling.name, listed.spelling.is_whole))
            .collect();
        let aliases = paths::fuller_names(&files, &roots(context, scope)?);

        // The terms came in order, so each name's spellings stand together unless they are aliases.
        let mut others: Vec<Listed> =
            entities.extract_if(.., |listed| aliases.contains_key(listed.spelling.name)).collect();
        join_namesakes(&mut entities, true);
        if !others.is_empty() {
            for Listed { spelling, .. } in &mut others {
                *spelling = spelling.renamed(aliases[spelling.name]);
            }
            entities.append(&mut others);
            entities.sort_by_key(|listed| listed.spelling.name);
            join_namesakes(&mut entities, false);
        }
        entities.sort_by_key(|listed| Reverse(listed.ids.len()));
        Ok(Self { entities, aliases })
    }

    /// Finds an entity by any of its spellings. A file may be given without its folders.
    pub fn find(&self, written: &str) -> Option<&Listed<'a>> {
        let name = self.name_of(written);
        let exact = self.entities.iter().find(|listed| listed.spelling.name == name);
        exact.or_else(|| self.entities.iter().find(|listed| paths::ends_in(listed.spelling.name, &name)))
    }

    /// The name under which an entity that is written so would be listed.
    pub fn name_of(&self, written: &str) -> String {
        let name = entity::name_of(written);
        self.aliases.get(&*name).map_or(name, |fuller| (*fuller).to_owned())
    }
}

/// Makes one entry of each run with the same name. It has the first spelling, or the commonest.
fn join_namesakes(entities: &mut Vec<Listed>, takes_commonest: bool) {
    let mut most = 0;
    entities.dedup_by(|other, kept| {
        if other.spelling.name != kept.spelling.name {
            most = 0;
            return false;
        }
        if most == 0 {
            most = kept.ids.len();
        }
        if takes_commonest && other.ids.len() > most {
            (kept.spelling, most) = (other.spelling, other.ids.len());
        }
        let ids = kept.ids.to_mut();
        ids.extend_from_slice(&other.ids);
        ids.sort();
        ids.dedup();
        true
    });
}
