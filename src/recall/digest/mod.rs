//! Sums up the work of a span of time by project and branch, without an LLM.

mod answer;
mod commits;
mod headline;
mod steps;

use std::collections::HashSet;

use anyhow::Result;
use jiff::civil::Date;
use serde::Serialize;

pub use answer::add;

use crate::engine::{Engine, Place};
use crate::model::{Kind, Memory, Origin, Scope, Time};
use crate::store::Filter;
use crate::text::analyze::terms;
use crate::text::habit::Shape;
use crate::text::span::Span;
use crate::text::{count, safe, shorten};
use steps::Step;

/// A digest reads this many of the newest memories in its span.
const MAX_MEMORIES: usize = 2000;
const KINDS: [Kind; 3] = [Kind::Activity, Kind::Decision, Kind::Session];
const LINE_CHARS: usize = 200;
/// So many days are tried in the search for one whose records hold real work.
const MAX_DAYS_TRIED: usize = 10;

#[derive(Serialize)]
pub struct Item {
    pub text: String,
    pub at: Time,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
    /// The note that the item shows, if someone wrote one.
    #[serde(skip)]
    note: Option<Memory>,
    /// The items with the most weight stay when there is no room for all.
    #[serde(skip)]
    weight: usize,
}

impl Item {
    fn new(text: String, at: Time) -> Self {
        Self { text, at, session: None, files: Vec::new(), note: None, weight: usize::MAX }
    }

    fn of_note(note: &Memory) -> Self {
        let mut text = shorten(&safe::one_line(&note.text), LINE_CHARS);
        if let Some(author) = note.provenance.author.as_ref().filter(|_| note.trust() == Origin::Teammate) {
            text += &format!(" ({author})");
        }
        Self {
            session: note.provenance.session.clone(),
            note: Some(note.clone()),
            ..Self::new(text, note.created_at)
        }
    }

    fn of_step(step: &Step, opens_session: bool) -> Option<Self> {
        let (task, result) = (headline::of_request(&step.request), headline::of_answer(&step.answer));
        let mut text = match (task.is_empty(), result.is_empty()) {
            (false, false) => format!("{task} → {result}"),
            (false, true) if headline::names_a_task(&step.request) || !step.files.is_empty() => task,
            (true, false) => result,
            _ if step.files.is_empty() => return None,
            _ => "Changed".to_owned(),
        };
        let names: Vec<&str> = step.files.iter().filter_map(|file| file.rsplit('/').next()).collect();
        match names.len() {
            0 => {}
            1 | 2 => text += &format!(" ({})", names.join(", ")),
            all => text += &format!(" ({} and {})", names[0], count(all - 1, "more file", "more files")),
        }
        // The first request of a session says what the session was for.
        let weight =
            20 * usize::from(opens_session) + 3 * step.files.len().min(5) + (step.answer.len() / 1000).min(4);
        Some(Self {
            session: step.session.clone(),
            files: step.files.clone(),
            weight,
            ..Self::new(text, step.at)
        })
    }
}

/// The work on one branch of one project. Each list has its oldest item first.
#[derive(Default, Serialize)]
pub struct Section {
    /// The project's name, or `None` for work outside any project.
    pub project: Option<String>,
    pub branch: Option<String>,
    pub done: Vec<Item>,
    pub commits: Vec<Item>,
    pub in_progress: Vec<Item>,
    pub still_failing: Vec<Item>,
    pub decisions: Vec<Item>,
    /// How many smaller items of `done` are not listed.
    pub left_out: usize,
    #[serde(skip)]
    project_id: Option<String>,
}

impl Section {
    fn lists(&mut self) -> [&mut Vec<Item>; 5] {
        [
            &mut self.done,
            &mut self.commits,
            &mut self.in_progress,
            &mut self.still_failing,
            &mut self.decisions,
        ]
    }
}

#[derive(Default)]
pub struct Work {
    pub sections: Vec<Section>,
}

/// The first and the last millisecond of a span.
fn bounds(engine: &Engine, span: Span) -> Result<(Time, Time)> {
    let zone = engine.zone();
    Ok((zone.to_timestamp(span.start)?.into(), Time::from(zone.to_timestamp(span.end)?).minus(1)))
}

/// The checkouts whose commits belong to a scope.
fn checkouts(engine: &Engine, here: &Place, scope: &Scope) -> Result<Vec<Place>> {
    let mut places = Vec::from_iter(here.project.is_some().then(|| here.clone()));
    if *scope == Scope::All {
        for project in engine.store()?.projects()? {
            if let Some(top) = engine.folder_of(&project.id)?.filter(|top| *top != here.top) {
                places.push(Place { project: Some(project), top, branch: None });
            }
        }
    }
    places.retain(|place| place.top.is_absolute() && !engine.config.excludes(&engine.paths, &place.top));
    Ok(places)
}

impl Work {
    /// Collects the work that has at least half of the words of `topic`, which may be empty.
    pub fn of(engine: &Engine, here: &Place, scope: &Scope, span: Span, topic: &str) -> Result<Self> {
        let (store, (from, to)) = (engine.store()?, bounds(engine, span)?);
        let wanted = terms(topic);
        let fits = |text: &str| {
            let has: HashSet<String> =
                if wanted.is_empty() { HashSet::new() } else { terms(text).into_iter().collect() };
            2 * wanted.iter().filter(|term| has.contains(*term)).count() >= wanted.len()
        };
        let memories = store
            .list(&Filter { from: Some(from), to: Some(to), ..Filter::new(scope, &KINDS) }, MAX_MEMORIES)?;
        let mut steps = steps::between(engine, scope, from, to, &memories)?;
        steps.retain(|step| wanted.is_empty() || fits(&step.text()));

        let mut work = Self::default();
        work.add_steps(&steps);
        for place in checkouts(engine, here, scope)? {
            for commit in
                commits::between(engine, &place, from, to)?.into_iter().filter(|commit| fits(&commit.line))
            {
                work.add_commit(&place.project_id(), &commit.branch, Item::new(commit.line, commit.at));
            }
        }
        for memory in memories.iter().filter(|memory| !memory.is_entry() && fits(&memory.text)) {
            work.add_memory(memory, to);
        }
        work.sections.retain_mut(|section| section.lists().iter().any(|list| !list.is_empty()));
        for section in &mut work.sections {
            for list in section.lists() {
                list.sort_by_key(|item| item.at);
            }
            if let Some(id) = &section.project_id {
                section.project =
                    Some(store.project(id)?.map_or(here.project_name().to_owned(), |project| project.name));
            }
        }
        work.sections.sort_by(|a, b| a.project.cmp(&b.project));
        Ok(work)
    }

    fn section(&mut self, project: &Option<String>, branch: &Option<String>) -> &mut Section {
        let known = self
            .sections
            .iter()
            .position(|section| section.project_id == *project && section.branch == *branch);
        let at = known.unwrap_or(self.sections.len());
        if known.is_none() {
            self.sections.push(Section {
                project_id: project.clone(),
                branch: branch.clone(),
                ..Section::default()
            });
        }
        &mut self.sections[at]
    }

    fn add_steps(&mut self, steps: &[Step]) {
        let mut sessions = HashSet::new();
        for (at, step) in steps.iter().enumerate() {
            let later = || {
                steps[at + 1..]
                    .iter()
                    .filter(|later| later.project == step.project && later.branch == step.branch)
            };
            let section = self.section(&step.project, &step.branch);
            let mut is_open = step.is_cut_off && step.commits.is_empty() && later().next().is_none();
            for (number, check) in step.checks.iter().enumerate() {
                let Some(cause) = &check.cause_of_failure else { continue };
                let mut reruns =
                    step.checks[number + 1..].iter().chain(later().flat_map(|later| &later.checks));
                if !reruns.any(|rerun| are_same_check(&check.command, &rerun.command)) {
                    let text = shorten(format!("`{}` {cause}", check.command).trim_end(), LINE_CHARS);
                    section
                        .still_failing
                        .push(Item { session: step.session.clone(), ..Item::new(text, step.at) });
                    is_open = true;
                }
            }
            let list = if is_open { &mut section.in_progress } else { &mut section.done };
            if let Some(item) = Item::of_step(step, !sessions.contains(&(&step.session, &step.branch)))
                && !list.iter().any(|known| known.text == item.text)
            {
                sessions.insert((&step.session, &step.branch));
                list.push(item);
            }
            // A subject of one word is mostly that of a scratch repository. The checkout's log has the real ones.
            for commit in step.commits.iter().filter(|commit| terms(commits::subject(commit)).len() > 1) {
                let item = Item { session: step.session.clone(), ..Item::new(commit.clone(), step.at) };
                self.add_commit(&step.project, &step.branch, item);
            }
        }
    }

    fn add_commit(&mut self, project: &Option<String>, branch: &Option<String>, commit: Item) {
        let mut known = self
            .sections
            .iter()
            .filter(|section| section.project_id == *project)
            .flat_map(|section| &section.commits);
        if !known.any(|known| commits::are_same(&known.text, &commit.text)) {
            self.section(project, branch).commits.push(commit);
        }
    }

    fn add_memory(&mut self, memory: &Memory, until: Time) {
        let (project, branch) = (&memory.project, &memory.provenance.branch);
        if let Some((hash, subject)) = memory.metadata_text("sha").zip(memory.metadata_text("subject")) {
            return self.add_commit(
                project,
                branch,
                Item::new(format!("{hash} {subject}"), memory.created_at),
            );
        }
        let section = self.section(project, branch);
        match memory.kind {
            Kind::Activity => section.done.push(Item::of_note(memory)),
            Kind::Decision => {
                section.decisions.retain(|known| !is_same_decision(&known.text, &memory.text));
                section.decisions.push(Item::of_note(memory));
            }
            _ if steps::has_ended_by(memory, until) => {
                // A sentence that only has the noun, as in "the decision logic", tells of no decision.
                let stated = |text: &&str| !text.to_lowercase().contains("decision ");
                for text in memory.metadata_list("decisions").filter(stated).map(headline::of_answer) {
                    if !text.is_empty()
                        && !section.decisions.iter().any(|known| is_same_decision(&known.text, &text))
                    {
                        let session = memory.provenance.session.clone();
                        section.decisions.push(Item { session, ..Item::new(text, memory.created_at) });
                    }
                }
            }
            _ => {}
        }
    }

    /// Cuts the lists of what was done down to `most` items in all, but leaves each section one.
    pub fn keep_main(&mut self, most: usize) {
        let mut others = Vec::new();
        for (at, section) in self.sections.iter_mut().enumerate() {
            section.done.sort_by_key(|item| std::cmp::Reverse(item.weight));
            others.extend(section.done.drain(section.done.len().min(1)..).map(|item| (at, item)));
        }
        others.sort_by_key(|(_, item)| std::cmp::Reverse(item.weight));
        let room = most.saturating_sub(self.sections.iter().map(|section| section.done.len()).sum());
        for (rank, (at, item)) in others.into_iter().enumerate() {
            if rank < room {
                self.sections[at].done.push(item);
            } else {
                self.sections[at].left_out += 1;
            }
        }
        for section in &mut self.sections {
            section.done.sort_by_key(|item| item.at);
        }
    }
}

/// A later run of any test tells more than an earlier failure of one, and so on for each purpose.
fn are_same_check(a: &str, b: &str) -> bool {
    // A command that was not understood, such as inline code, is taken to be settled by any other.
    let Some(a) = Shape::of(a) else { return true };
    let Some(b) = Shape::of(b) else { return false };
    a.purpose == b.purpose && (a.folder == b.folder || a.folder.is_empty() || b.folder.is_empty())
}

/// A summary repeats the start of each decision that its session stored.
fn is_same_decision(a: &str, b: &str) -> bool {
    let start = |text| terms(text).into_iter().take(8).collect::<Vec<_>>();
    start(a) == start(b)
}

/// Finds the last day, up to `today`, on which there was work.
pub fn last_day_with_work(engine: &Engine, here: &Place, scope: &Scope, today: Date) -> Result<Option<Date>> {
    let store = engine.store()?;
    let (_, mut until) = bounds(engine, Span::of_days(today, today))?;
    for _ in 0..MAX_DAYS_TRIED {
        let memories = store.list(&Filter { to: Some(until), ..Filter::new(scope, &KINDS) }, 1)?;
        let mut times: Vec<Time> = memories.iter().map(|memory| memory.created_at).collect();
        times
            .extend(store.turns_between(scope, Time(i64::MIN), until, 1)?.iter().map(|turn| turn.started_at));
        let from = times.iter().max().copied().unwrap_or_default();
        for place in checkouts(engine, here, scope)? {
            times.extend(commits::between(engine, &place, from, until)?.first().map(|commit| commit.at));
        }
        let Some(day) = times.into_iter().max().map(|latest| latest.date(engine.zone())) else { break };
        let span = Span::of_days(day, day);
        if !Work::of(engine, here, scope, span, "")?.sections.is_empty() {
            return Ok(Some(day));
        }
        until = bounds(engine, span)?.0.minus(1);
    }
    Ok(None)
}
