//! The user's decisions on lessons: drafts, rules that keep being broken, and rules that could be global.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::{Result, ensure};
use serde::Serialize;

use crate::model::memory::LessonState;
use crate::model::{Kind, Memory, Origin, Scope, Time};
use crate::ops::lessons::find::standing_lessons;
use crate::ops::memories::forget::{Archived, Forget};
use crate::ops::view::MemoryView;
use crate::ops::{Context, Effect, Operation};
use crate::recall::junk;
use crate::record;
use crate::record::succession;
use crate::record::succession::Succession;
use crate::store::{Filter, Shelf};
use crate::text::claim::wording;
use crate::text::rule::{Rule, Tokens};

/// A note that waits for the user's decision.
#[derive(Serialize)]
pub struct Waiting {
    #[serde(flatten)]
    pub view: MemoryView,
    pub reason: Reason,
    /// The text of the newer note that would replace this one, or that reverses it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proposal: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proposal_ulid: Option<String>,
}

crate::model::named_enum! {
    Reason "reason" {
        Draft = "draft",
        Broken = "often broken",
        Shared = "in several projects",
        Reversed = "reversed by a newer one",
        Proposed = "a newer note would replace it",
        Junk = "no longer injected",
    }
}

/// The lessons that more than one project has, in groups, unless a global one says the same.
fn shared(context: &Context) -> Result<Vec<Vec<Memory>>> {
    let mut groups: BTreeMap<_, Vec<Memory>> = BTreeMap::new();
    let counts = context.engine.store()?.follow_through()?;
    for lesson in context.engine.store()?.list(
        &Filter::new(&Scope::All, &[Kind::Lesson, Kind::Failure]).without_repository_notes(),
        usize::MAX,
    )? {
        let holds = counts.get(&lesson.ulid).is_none_or(|counts| counts.state() != LessonState::Dead);
        if holds {
            groups.entry((wording(&lesson.text), lesson.annotations.paths.clone())).or_default().push(lesson);
        }
    }
    let is_shared = |group: &Vec<Memory>| {
        group.iter().all(|lesson| lesson.project.is_some())
            && group.iter().any(|lesson| lesson.project != group[0].project)
    };
    Ok(groups.into_values().filter(is_shared).collect())
}

/// The lessons that ask for what a newer one forbids in favour of something else, each with that one.
fn reversed(lessons: &[Memory]) -> Vec<(Memory, Memory)> {
    let rules: Vec<_> = lessons.iter().map(|lesson| (lesson, Rule::read(&lesson.text))).collect();
    let mut askers: HashMap<&String, usize> = HashMap::new();
    for word in rules.iter().flat_map(|(_, rule)| &rule.asked) {
        *askers.entry(word).or_default() += 1;
    }
    // Each ban is filed under its rarest word with its latest lesson, so that a lesson meets only a few bans.
    let mut bans = HashMap::<_, HashMap<_, &Memory>>::new();
    for (lesson, rule) in rules.iter().filter(|(_, rule)| !rule.asked.is_empty()) {
        for ban in rule.forbidden.iter().filter(|ban| !ban.is_subset(&rule.asked)) {
            let rarest = ban.iter().min_by_key(|word| askers.get(word));
            let latest = bans.entry((&lesson.project, rarest)).or_default().entry(ban).or_insert(lesson);
            if lesson.worded_at() > latest.worded_at() {
                *latest = lesson;
            }
        }
    }
    let mut found = Vec::new();
    for (lesson, rule) in &rules {
        let met = rule.asked.iter().filter_map(|word| bans.get(&(&lesson.project, Some(word)))).flatten();
        // Among many lessons, some ban always shares a word with a long one. So the ban must take a good part
        // of what the lesson asks for, unless the two also clash the other way round.
        let clashes = |ban: &Tokens, newer: &Memory| {
            let bans_back = || {
                let asked = Rule::read(&newer.text).asked;
                rule.forbidden.iter().any(|own| own.is_subset(&asked))
            };
            ban.is_subset(&rule.asked) && (3 * ban.len() >= rule.asked.len() || bans_back())
        };
        let newer =
            met.filter(|(ban, latest)| latest.worded_at() > lesson.worded_at() && clashes(ban, latest));
        if let Some((_, newest)) = newer.max_by_key(|(_, latest)| (latest.worded_at(), latest.id)) {
            found.push(((*lesson).clone(), (*newest).clone()));
        }
    }
    found
}

const ONLY_THE_USER: &str = "only the user decides this; ask them to run it in their own terminal";

const NOTES: [Kind; 4] = [Kind::Lesson, Kind::Failure, Kind::Decision, Kind::Fact];

/// Each live note that another proposes to replace, with that other one.
fn proposals(context: &Context, scope: &Scope) -> Result<Vec<(Memory, Memory)>> {
    let store = context.engine.store()?;
    let mut pairs = Vec::new();
    for new in
        store.notes_that_replace()?.into_iter().filter(|new| NOTES.contains(&new.kind) && scope.sees(new))
    {
        if let Some(old) = succession::named_predecessor(store, &new)?.filter(Memory::is_searchable) {
            pairs.push((old, new));
        }
    }
    Ok(pairs)
}

/// What waits for a decision.
pub struct Review {
    pub all_projects: bool,
}

impl Operation for Review {
    const EFFECT: Effect = Effect::Read;
    type Output = Vec<Waiting>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let store = context.engine.store()?;
        let scope = context.scope(self.all_projects)?;
        let drafts = store.list(&Filter { shelf: Shelf::Drafts, ..Filter::new(&scope, &[]) }, usize::MAX)?;
        let mut broken = store.list(&standing_lessons(&scope).without_repository_notes(), usize::MAX)?;
        let counts = store.follow_through()?;
        let proposals = proposals(context, &scope)?;
        let junk = junk::all(&context.engine, &scope, Shelf::Live)?;
        let junk_ids: HashSet<_> = junk.iter().map(|note| note.id).collect();
        broken.retain(|lesson| !junk_ids.contains(&lesson.id));
        let mut reversed = reversed(&broken);
        let proposed_ids: HashSet<_> = proposals.iter().map(|(old, _)| old.id).collect();
        reversed.retain(|(lesson, _)| !proposed_ids.contains(&lesson.id));
        broken.retain(|lesson| {
            !lesson.is_enforced()
                && counts.get(&lesson.ulid).is_some_and(|counts| counts.state() == LessonState::Dead)
        });
        let shared = shared(context)?
            .into_iter()
            .filter_map(|group| group.into_iter().find(|lesson| scope.sees(lesson)));
        let alone = |notes: Vec<Memory>| notes.into_iter().map(|note| (note, None)).collect::<Vec<_>>();
        let paired =
            |pairs: Vec<(Memory, Memory)>| pairs.into_iter().map(|(old, new)| (old, Some(new))).collect();
        let lists = [
            (Reason::Proposed, paired(proposals)),
            (Reason::Broken, alone(broken)),
            (Reason::Reversed, paired(reversed)),
            (Reason::Shared, alone(shared.collect())),
            (Reason::Draft, alone(drafts)),
            (Reason::Junk, alone(junk)),
        ];
        let mut waiting = Vec::new();
        for (reason, notes) in lists {
            for (note, newer) in notes {
                let (proposal, proposal_ulid) = newer.map(|newer: Memory| (newer.text, newer.ulid)).unzip();
                waiting.push(Waiting {
                    view: MemoryView::new(context, &note),
                    reason,
                    proposal,
                    proposal_ulid,
                });
            }
        }
        Ok(waiting)
    }
}

/// The lessons and drafts that `lessons retire` or `lessons sweep` would take.
#[derive(Default)]
pub struct Retirable {
    pub all_projects: bool,
    /// An empty list means lessons and failures.
    pub kinds: Vec<Kind>,
    pub source: Option<String>,
    pub only_drafts: bool,
    /// Only the unconfirmed captures that today's reader of prompts rejects, of any kind.
    pub only_junk: bool,
}

impl Operation for Retirable {
    const EFFECT: Effect = Effect::Read;
    type Output = Vec<MemoryView>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let engine = &context.engine;
        let scope = context.scope(self.all_projects)?;
        let mut found = Vec::new();
        let kinds: &[Kind] = match self.kinds.as_slice() {
            [] if self.only_drafts => &NOTES,
            [] => &[Kind::Lesson, Kind::Failure],
            kinds => kinds,
        };
        for shelf in [Shelf::Live, Shelf::Drafts] {
            if self.only_junk {
                found.extend(junk::all(engine, &scope, shelf)?);
            } else if shelf == Shelf::Drafts || !self.only_drafts {
                // A project's clean-up must not take the rules that hold everywhere.
                let without_global = scope.project().is_some();
                let filter = Filter {
                    shelf,
                    source: self.source.clone(),
                    without_global,
                    ..Filter::new(&scope, kinds)
                };
                found.extend(engine.store()?.list(&filter, usize::MAX)?);
            }
        }
        found.retain(|note| !note.is_enforced());
        Ok(MemoryView::all(context, &found))
    }
}

/// Retires several at once, or none if one of the ids is wrong.
pub struct RetireAll(pub Vec<String>);

impl Operation for RetireAll {
    const EFFECT: Effect = Effect::Write;
    type Output = Vec<Archived>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        ensure!(context.origin == Origin::User, ONLY_THE_USER);
        Forget(self.0).run(context)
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

    fn run(self, context: &Context) -> Result<Self::Output> {
        ensure!(context.origin == Origin::User, ONLY_THE_USER);
        let engine = &context.engine;
        let store = context.engine.store()?;
        let old = store.memory_named(&self.id)?;
        let is_rule = old.kind.is_rule() || old.kind == Kind::Decision;
        ensure!(
            is_rule || matches!(self.ruling, Ruling::Approve | Ruling::Retire | Ruling::Reword(_)),
            "{} is a {}, not a lesson or decision",
            self.id,
            old.kind
        );
        ensure!(old.archived_at.is_none(), "it is archived; `pmb restore {}` brings it back", self.id);
        let copies = if matches!(self.ruling, Ruling::Promote) { shared(context)? } else { Vec::new() };
        let copies = copies
            .into_iter()
            .find(|group| group.iter().any(|lesson| lesson.id == old.id))
            .unwrap_or_default();
        let mut proposers = proposals(context, &Scope::All)?;
        proposers.retain(|(replaced, _)| replaced.id == old.id);
        let in_memd = match self.ruling {
            Ruling::Retire => Some(crate::memd::Change::Removed),
            Ruling::Reword(_) => Some(crate::memd::Change::Reworded),
            _ => None,
        };
        let lesson = store.write(|| {
            let approves = matches!(self.ruling, Ruling::Approve);
            // Approving a note turns down the proposals to replace it.
            if approves {
                for (_, proposer) in &proposers {
                    record::update(engine, context.actor(), proposer, |proposer| {
                        proposer.annotations.replaces = None
                    })?;
                }
            }
            if let Ruling::Reword(_) = self.ruling {
                store.clear_follow_through(&old.ulid)?;
            }
            for copy in copies.iter().filter(|copy| copy.id != old.id && !copy.enforced) {
                record::update(engine, context.actor(), copy, |copy| {
                    copy.archived_at = Some(Time::now());
                    copy.superseded_by = Some(old.ulid.clone());
                })?;
            }
            let saved = record::update(engine, context.actor(), &old, |lesson| {
                match self.ruling {
                    Ruling::Retire => {
                        lesson.superseded_by = proposers.first().map(|(_, proposer)| proposer.ulid.clone());
                        lesson.archived_at = Some(Time::now());
                        return;
                    }
                    Ruling::Enforce(false) => {
                        lesson.enforced = false;
                        return;
                    }
                    Ruling::Enforce(true) => lesson.enforced = true,
                    Ruling::Reword(text) => lesson.reword(text),
                    Ruling::Promote => lesson.project = None,
                    Ruling::Approve => {}
                }
                lesson.vouch();
            })?;
            if old.is_joined() && old.draft && !saved.memory.draft {
                succession::retire_sources(engine, context.actor(), &saved.memory)?;
            }
            if approves {
                Succession::after(engine, &saved.memory)?;
            }
            Ok(saved.memory)
        })?;
        if let Some(change) = in_memd {
            context.tell_memd(change, std::slice::from_ref(&lesson));
        }
        Ok(MemoryView::new(context, &lesson))
    }
}
