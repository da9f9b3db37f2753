//! Forgetting and restoring.

use anyhow::{Result, ensure};
use serde::Serialize;

use crate::memd::Change;
use crate::model::conversation::KeptTurn;
use crate::model::memory::AUTOWRITE;
use crate::model::{Memory, Origin, Scope, Time};
use crate::ops::memories::list::Selection;
use crate::ops::memories::recall::search;
use crate::ops::view::MemoryView;
use crate::ops::workspace::projects::existing;
use crate::ops::{Context, Effect, Operation};
use crate::recall::conversation::excludes_passages;
use crate::record;
use crate::record::Saved;
use crate::store::{Filter, Store};
use crate::text::analyze::terms;

#[derive(Serialize)]
pub struct Archived {
    #[serde(flatten)]
    pub view: MemoryView,
    /// The ULID of the note that this one had replaced.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replaced: Option<String>,
}

/// Finds the turn of a conversation that an id names, unless a memory has that id.
pub fn turn_named(store: &Store, id: &str) -> Result<Option<KeptTurn>> {
    Ok(store.turn_by_ulid_end(id)?.filter(|_| store.memory_named(id).is_err()))
}

/// Finds the memories by id or key. This fails before anything is changed if one of the ids is wrong.
pub fn memories_named(context: &Context, ids: &[String]) -> Result<Vec<Memory>> {
    let store = context.engine.store()?;
    let scope = context.place("")?.scope();
    let find = |id: &String| {
        ensure!(
            turn_named(store, id)?.is_none_or(|turn| turn.is_erased()),
            "{id} is a passage of a conversation, which cannot be archived or changed; \
             `pmb forget --hard {id}` erases its whole turn for good"
        );
        record::history(store, id, &scope)?.pop().map_or_else(|| store.memory_named(id), Ok)
    };
    let mut memories = ids.iter().map(find).collect::<Result<Vec<_>>>()?;
    memories.sort_by_key(|memory| memory.id);
    memories.dedup();
    ensure!(
        context.origin == Origin::User || !memories.iter().any(Memory::is_enforced),
        "the user enforces that rule, so only they can change it"
    );
    Ok(memories)
}

fn change_all(
    context: &Context,
    memories: &[Memory],
    change: fn(&crate::engine::Engine, record::Actor, &Memory) -> Result<Saved>,
) -> Result<Vec<MemoryView>> {
    let changed = memories.iter().map(|memory| {
        Ok(MemoryView::new(context, &change(&context.engine, context.actor(), memory)?.memory))
    });
    context.engine.store()?.write(|| changed.collect())
}

pub struct Forget(pub Vec<String>);

impl Operation for Forget {
    const EFFECT: Effect = Effect::Write;
    type Output = Vec<Archived>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let mut replaced = context.engine.store()?.replaced_notes()?;
        let memories = memories_named(context, &self.0)?;
        let archived = change_all(context, &memories, record::archive)?.into_iter();
        context.tell_memd(Change::Removed, &memories);
        let with_replaced = |view: MemoryView| Archived { replaced: replaced.remove(&view.ulid), view };
        Ok(archived.map(with_replaced).collect())
    }
}

pub struct Restore(pub Vec<String>);

impl Operation for Restore {
    const EFFECT: Effect = Effect::Write;
    type Output = Vec<MemoryView>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let memories = memories_named(context, &self.0)?;
        let restored = change_all(context, &memories, record::restore)?;
        context.tell_memd(Change::Restored, &memories);
        Ok(restored)
    }
}

pub struct ForgetAuto {
    pub minutes: Option<u32>,
    pub all_projects: bool,
    pub dry_run: bool,
}

impl Operation for ForgetAuto {
    const EFFECT: Effect = Effect::Write;
    type Output = Vec<MemoryView>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let scope = context.scope(self.all_projects)?;
        let filter = Filter {
            source: Some(AUTOWRITE.to_owned()),
            from: self.minutes.map(Time::minutes_ago),
            ..Filter::new(&scope, &[])
        };
        let entries = context.engine.store()?.list(&filter, usize::MAX)?;
        if self.dry_run {
            Ok(MemoryView::all(context, &entries))
        } else {
            change_all(context, &entries, record::archive)
        }
    }
}

/// What a topic, a project or a span of time would take with it.
pub struct Matching {
    pub topic: Option<String>,
    pub project: Option<String>,
    pub selection: Selection,
}

/// The ULIDs of what matches.
#[derive(Serialize)]
pub struct Matches {
    pub memories: Vec<String>,
    pub turns: Vec<String>,
}

fn has_words(text: &str, wanted: &[String]) -> bool {
    let held = terms(text);
    !wanted.is_empty() && wanted.iter().all(|term| held.contains(term))
}

/// A turn is on a topic if one of its messages has all of the topic's words.
fn matching_turns(store: &Store, filter: &Filter, topic: Option<&str>) -> Result<Vec<String>> {
    let mut ulids = Vec::new();
    if excludes_passages(filter) {
        return Ok(ulids);
    }
    let wanted = topic.map(terms);
    let span = filter.from.unwrap_or(Time(i64::MIN))..=filter.to.unwrap_or(Time(i64::MAX));
    store.each_turn(|turn| {
        let is_in_scope = filter.scope == Scope::All || filter.scope.project() == turn.project.as_deref();
        let is_on_topic = |wanted| turn.messages.iter().any(|message| has_words(&message.text, wanted));
        if is_in_scope && span.contains(&turn.started_at) && wanted.as_deref().is_none_or(is_on_topic) {
            ulids.push(turn.ulid);
        }
        Ok(())
    })?;
    Ok(ulids)
}

impl Operation for Matching {
    const EFFECT: Effect = Effect::Read;
    type Output = Matches;

    fn run(self, context: &Context) -> Result<Self::Output> {
        /// The nearest memories always exist, so being near is not enough.
        const MIN_COSINE: f32 = 0.5;

        if let Some(name) = &self.project {
            existing(context, name)?;
        }
        let place = context.place(self.project.as_deref().unwrap_or_default())?;
        let is_everywhere = self.selection.all_projects;
        let filter = Filter {
            without_global: place.project.is_some() && !is_everywhere,
            ..self.selection.filter(context, &place)?
        };
        let mut memories = context.engine.store()?.list(&filter, usize::MAX)?;
        if let Some(topic) = &self.topic {
            let hits = search(context, topic, &filter, 200)?;
            let wanted = terms(topic);
            let is_near = |memory: &Memory| {
                hits.iter().any(|hit| hit.memory.id == memory.id && hit.cosine() >= MIN_COSINE)
            };
            memories.retain(|memory| {
                is_near(memory)
                    || has_words(&format!("{} {}", memory.search_text(), memory.tags.join(" ")), &wanted)
            });
        }
        Ok(Matches {
            memories: memories.into_iter().map(|memory| memory.ulid).collect(),
            turns: matching_turns(context.engine.store()?, &filter, self.topic.as_deref())?,
        })
    }
}
