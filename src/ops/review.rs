//! The user's decisions on lessons: drafts, rules that keep being broken, and rules that could be global.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use super::view::MemoryView;
use super::{Context, Effect, Operation};
use crate::model::memory::{FollowThrough, LessonState};
use crate::model::{Kind, Memory, Origin, Scope, Time};
use crate::record;
use crate::store::{Filter, Shelf};
use crate::text::rule::Rule;

crate::model::named_enum! {
    Reason "reason" {
        Draft = "draft",
        Broken = "often broken",
        Shared = "in several projects",
        Reversed = "reversed by a newer one",
    }
}

/// The lessons that more than one project has, in groups, unless a global one says the same.
fn shared(context: &Context) -> Result<Vec<Vec<Memory>>> {
    let mut groups: BTreeMap<_, Vec<Memory>> = BTreeMap::new();
    let counts = context.engine.store()?.follow_through()?;
    for lesson in
        context.engine.store()?.list(&Filter::new(&Scope::All, &[Kind::Lesson, Kind::Failure]), usize::MAX)?
    {
        let Rule { asked, forbidden, .. } = Rule::read(&lesson.text);
        let holds = counts.get(&lesson.ulid).is_none_or(|counts| counts.state() != LessonState::Dead);
        if holds && (!asked.is_empty() || !forbidden.is_empty()) {
            groups.entry((asked, forbidden)).or_default().push(lesson);
        }
    }
    let is_shared = |group: &Vec<Memory>| {
        group.iter().all(|lesson| lesson.project.is_some())
            && group.iter().any(|lesson| lesson.project != group[0].project)
    };
    Ok(groups.into_values().filter(is_shared).collect())
}

/// The lessons that ask for what a newer one forbids in favour of something else.
fn reversed(lessons: &[Memory]) -> Vec<Memory> {
    let rules: Vec<_> = lessons.iter().map(|lesson| (lesson, Rule::read(&lesson.text))).collect();
    let reverses = |newer: &Rule, older: &Rule| {
        !newer.asked.is_empty()
            && newer.forbidden.iter().any(|ban| ban.is_subset(&older.asked) && !ban.is_subset(&newer.asked))
    };
    let is_reversed = |(lesson, rule): &&(&Memory, Rule)| {
        rules.iter().any(|(newer, its)| {
            newer.created_at > lesson.created_at && newer.project == lesson.project && reverses(its, rule)
        })
    };
    rules.iter().filter(is_reversed).map(|(lesson, _)| (*lesson).clone()).collect()
}

/// What waits for a decision.
pub struct Review {
    pub all_projects: bool,
}

impl Operation for Review {
    const EFFECT: Effect = Effect::Read;
    type Output = Vec<MemoryView>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let (store, scope) = (context.engine.store()?, context.scope(self.all_projects)?);
        let drafts = store.list(&Filter { shelf: Shelf::Drafts, ..Filter::new(&scope, &[]) }, usize::MAX)?;
        let (mut broken, counts) =
            (store.list(&super::lessons::standing_lessons(&scope), usize::MAX)?, store.follow_through()?);
        let reversed = reversed(&broken);
        broken.retain(|lesson| {
            !lesson.is_enforced()
                && counts.get(&lesson.ulid).is_some_and(|counts| counts.state() == LessonState::Dead)
        });
        let shared = shared(context)?
            .into_iter()
            .filter_map(|group| group.into_iter().find(|lesson| scope.sees(lesson)));
        let lists = [
            (Reason::Broken, broken),
            (Reason::Reversed, reversed),
            (Reason::Shared, shared.collect()),
            (Reason::Draft, drafts),
        ];
        Ok(lists
            .iter()
            .flat_map(|(reason, lessons)| {
                lessons.iter().map(move |lesson| MemoryView::new(context, lesson).with("reason", reason))
            })
            .collect())
    }
}

#[derive(Clone)]
pub enum Ruling {
    Approve,
    Retire,
    Reword(String),
    Enforce(bool),
    Promote,
}

pub struct Decide {
    pub id: String,
    pub ruling: Ruling,
}

impl Operation for Decide {
    const EFFECT: Effect = Effect::Write;
    type Output = MemoryView;

    fn run(self, context: &Context) -> Result<MemoryView> {
        ensure!(
            context.origin == Origin::User,
            "only the user decides this; ask them to run it in their own terminal"
        );
        let (engine, store) = (&context.engine, context.engine.store()?);
        let old = store.memory_named(&self.id)?;
        let is_rule = old.kind.is_rule() || old.kind == Kind::Decision;
        ensure!(
            is_rule || matches!(self.ruling, Ruling::Approve | Ruling::Retire | Ruling::Reword(_)),
            "{} is a {}, not a lesson or decision",
            self.id,
            old.kind
        );
        ensure!(old.archived_at.is_none(), "it is archived; `pmb restore {}` brings it back", self.id);
        let copies =
            matches!(self.ruling, Ruling::Promote).then(|| shared(context)).transpose()?.unwrap_or_default();
        let copies = copies
            .into_iter()
            .find(|group| group.iter().any(|lesson| lesson.id == old.id))
            .unwrap_or_default();
        store.write(|| {
            if let Ruling::Reword(_) = self.ruling {
                store.set_follow_through(&old.ulid, FollowThrough::default())?;
            }
            for copy in copies.iter().filter(|copy| copy.id != old.id && !copy.enforced) {
                record::update(engine, copy, |copy| {
                    (copy.archived_at, copy.superseded_by) = (Some(Time::now()), Some(old.ulid.clone()))
                })?;
            }
            let saved = record::update(engine, &old, |lesson| {
                match self.ruling {
                    Ruling::Retire => return lesson.archived_at = Some(Time::now()),
                    Ruling::Enforce(false) => return lesson.enforced = false,
                    Ruling::Enforce(true) => lesson.enforced = true,
                    Ruling::Reword(text) => lesson.reword(text),
                    Ruling::Promote => lesson.project = None,
                    Ruling::Approve => {}
                }
                lesson.vouch();
            })?;
            Ok(MemoryView::new(context, &saved.memory))
        })
    }
}
