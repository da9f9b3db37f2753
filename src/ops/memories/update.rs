//! Changing memories.

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::model::{Kind, Memory, Origin, Time};
use crate::ops::memories::forget::memories_named;
use crate::ops::view::MemoryView;
use crate::ops::workspace::projects::existing;
use crate::ops::{Context, Effect, Operation};
use crate::recall::freshness;
use crate::record;

#[derive(Default)]
pub struct Update {
    pub ids: Vec<String>,
    pub text: Option<String>,
    pub kind: Option<Kind>,
    pub importance: Option<f64>,
    pub pinned: Option<bool>,
    pub add_tags: Vec<String>,
    pub remove_tags: Vec<String>,
    pub cues: Option<Vec<String>>,
    pub paths: Option<Vec<String>>,
    pub expires_at: Option<Option<Time>>,
    /// `Some(None)` makes the memory global.
    pub project: Option<Option<String>>,
}

impl Update {
    /// Changes the store alone. The caller holds a transaction, and tells MEMD.md of a new text after it.
    pub fn save(&self, context: &Context) -> Result<Vec<Memory>> {
        let mut saved = Vec::new();
        for old in memories_named(context, &self.ids)? {
            let new = self.apply(context, old.clone())?;
            let new = record::update(&context.engine, context.actor(), &old, |memory| *memory = new)?.memory;
            // The counts were of other words. An agent must not clear the record of a rule that it ignores.
            if new.kind.is_rule() && new.text != old.text && context.origin == Origin::User {
                context.engine.store()?.clear_follow_through(&new.ulid)?;
            }
            saved.push(new);
        }
        Ok(saved)
    }

    fn apply(&self, context: &Context, mut memory: Memory) -> Result<Memory> {
        ensure!(memory.archived_at.is_none(), "it is archived; `pmb restore {}` brings it back", memory.ulid);
        ensure!(
            self.expires_at.flatten().is_none_or(|end| end > Time::now()),
            "that time has passed; `pmb forget` archives it now"
        );
        if let Some(project) = &self.project {
            ensure!(
                project.is_some() || context.origin == Origin::User,
                "only the user can make a memory global"
            );
            let project = match project {
                Some(id) if context.engine.store()?.project(id)?.is_some() => Some(id.clone()),
                Some(name) => Some(existing(context, name)?.id),
                None => None,
            };
            // In another project, the files that the memory is tied to would seem to be gone.
            if project != memory.project {
                memory.metadata.shift_remove(freshness::KEY);
            }
            memory.project = project;
        }
        if let Some(text) = self.text.as_ref().filter(|text| **text != memory.text) {
            ensure!(
                memory.keyed.is_none(),
                "a keyed fact gets a new value with `pmb fact{} --key`, which keeps its history",
                if memory.project.is_none() { " --global" } else { "" }
            );
            memory.metadata.shift_remove(freshness::KEY);
            memory.reword(text.clone());
            memory.origin = context.origin;
            memory.unvouched = false;
            let here = context.place("")?;
            if memory.project == here.project_id() {
                memory = freshness::tied(memory, &here, &[]);
            }
        }
        if let Some(kind) = self.kind.filter(|kind| *kind != memory.kind) {
            memory.kind = kind;
            memory.enforced &= kind.is_rule() || kind == Kind::Decision;
            memory.goal = Memory::new(kind, "", memory.origin).goal;
            memory.origin = memory.origin.max(context.origin);
        }
        if let Some(cues) = &self.cues {
            let only_adds = memory.annotations.cues.iter().all(|cue| cues.contains(cue));
            ensure!(
                only_adds || context.origin <= memory.trust(),
                "only the user can take cues off their own note"
            );
            memory.annotations.cues.clone_from(cues);
        }
        if let Some(paths) = &self.paths {
            ensure!(context.origin <= memory.trust(), "only the user can change the paths of their own note");
            memory.annotations.paths.clone_from(paths);
        }
        if let Some(pinned) = self.pinned {
            memory.set_pinned(pinned);
        }
        memory.importance = self.importance.unwrap_or(memory.importance);
        memory.expires_at = self.expires_at.unwrap_or(memory.expires_at);
        memory.tags.extend(self.add_tags.iter().cloned());
        for unwanted in &self.remove_tags {
            // Where a memory has both "Ops" and "ops", only the one that is spelled so goes.
            let is_there = memory.tags.contains(unwanted);
            memory
                .tags
                .retain(|tag| if is_there { tag != unwanted } else { !tag.eq_ignore_ascii_case(unwanted) });
        }
        Ok(memory)
    }
}

impl Operation for Update {
    const EFFECT: Effect = Effect::Write;
    type Output = Vec<MemoryView>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let saved = context.engine.store()?.write(|| self.save(context))?;
        if self.text.is_some() {
            context.tell_memd(crate::memd::Change::Reworded, &saved);
        }
        Ok(MemoryView::all(context, &saved))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct UpdateMemory {
    pub ulid: String,
    #[serde(default)]
    pub content: Option<String>,
    #[serde(default)]
    pub importance: Option<f64>,
    #[serde(default)]
    pub add_tags: Vec<String>,
    #[serde(default)]
    pub remove_tags: Vec<String>,
    #[serde(default)]
    pub ttl: Option<String>,
}

impl Operation for UpdateMemory {
    const EFFECT: Effect = Effect::Write;
    type Output = Option<MemoryView>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let Self { ulid, content, importance, add_tags, remove_tags, ttl } = self;
        let expires_at = ttl.map(|ttl| Time::expiry(&ttl)).transpose()?;
        let update = Update {
            ids: vec![ulid],
            text: content,
            importance,
            add_tags,
            remove_tags,
            expires_at,
            ..Update::default()
        };
        Ok(update.run(context)?.pop())
    }
}
