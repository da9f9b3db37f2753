//! A thing that the user has asked for in three sessions is probably a rule, so it becomes a draft.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::Result;

use crate::engine::Engine;
use crate::model::journal::Event;
use crate::model::memory::REPEATED_REQUEST;
use crate::model::{Kind, Memory, Origin, Provenance, Scope};
use crate::record;
use crate::store::{Filter, Shelf};
use crate::text::analyze::{terms, words};
use crate::text::marks::{self, CHORE, PASSING, WONDERING};
use crate::text::typed;

/// The store keeps the id of the last prompt that has been examined under this key.
const MARK: &str = "repeats_to";
const SESSIONS: usize = 3;
/// Two requests are the same when this share of their terms is common to both.
const MIN_SHARED: f32 = 0.6;
/// A request needs this many terms besides the words for routine chores, which every session uses.
const MIN_OWN_TERMS: usize = 2;
const MAX_TERMS: usize = 20;
/// How many of the latest prompts are compared.
pub const MAX_PROMPTS: usize = 2000;

struct Request<'a> {
    text: &'a str,
    terms: BTreeSet<String>,
    /// The request's terms without the words for routine chores.
    own: BTreeSet<String>,
    event: &'a Event,
}

fn is_same(a: &BTreeSet<String>, b: &BTreeSet<String>) -> bool {
    2.0 * a.intersection(b).count() as f32 >= MIN_SHARED * (a.len() + b.len()) as f32
}

fn requests(event: &Event) -> Vec<Request<'_>> {
    let mut found = Vec::new();
    let lines = typed::lines(event.prompt().unwrap_or_default());
    // The same error or review, pasted again, is no request.
    if lines.len() > 2 {
        return found;
    }
    // What follows "remember:" has been stored as it was said.
    for line in lines.iter().filter(|line| !line.is_doubtful && marks::after_request(line.text).is_none()) {
        for text in typed::pieces(line.text) {
            let roles = marks::roles(text);
            let own_words: Vec<&str> = words(text)
                .zip(&roles)
                .filter(|(_, roles)| *roles & CHORE == 0)
                .map(|(word, _)| word)
                .collect();
            let all = BTreeSet::from_iter(terms(text));
            let own = BTreeSet::from_iter(terms(&own_words.join(" ")));
            let is_request = roles.first().is_some_and(|first| first & WONDERING == 0)
                && !text.ends_with([':', '：'])
                && roles.iter().all(|roles| roles & PASSING == 0);
            if is_request && own.len() >= MIN_OWN_TERMS && all.len() <= MAX_TERMS {
                found.push(Request { text, terms: all, own, event });
            }
        }
    }
    found
}

/// Finds each request that, counting itself and earlier ones, has been made in [`SESSIONS`] sessions.
fn repeated<'a>(all: &'a [Request<'a>]) -> Vec<&'a Request<'a>> {
    let mut by_term: HashMap<&str, Vec<&Request>> = HashMap::new();
    let mut found = Vec::new();
    for request in all {
        let earlier = request.own.iter().filter_map(|term| by_term.get(term.as_str())).flatten();
        let same = earlier.filter(|other| {
            is_same(&request.terms, &other.terms)
                && request.own.intersection(&other.own).count() >= MIN_OWN_TERMS
        });
        let sessions: HashSet<&str> =
            same.chain([&request]).map(|same| same.event.session.as_str()).collect();
        if sessions.len() >= SESSIONS {
            found.push(request);
        }
        for term in &request.own {
            by_term.entry(term).or_default().push(request);
        }
    }
    found
}

fn propose_in(engine: &Engine, project: Option<String>, prompts: &[&Event]) -> Result<usize> {
    let store = engine.store()?;
    let all: Vec<_> = prompts.iter().flat_map(|event| requests(event)).collect();
    let repeated = repeated(&all);
    if repeated.is_empty() {
        return Ok(0);
    }
    // What the user has retired counts as known, or it would come back with the next request.
    let notes = Filter {
        shelf: Shelf::Any,
        ..Filter::new(&Scope::Project(project.clone()), &[Kind::Lesson, Kind::Decision])
    };
    let mut known: Vec<BTreeSet<String>> =
        store.list(&notes, usize::MAX)?.iter().map(|note| terms(&note.text).into_iter().collect()).collect();
    let mut added = 0;
    for request in repeated {
        let draft = Memory {
            project: project.clone(),
            created_at: request.event.at,
            draft: true,
            provenance: Provenance {
                source: Some(REPEATED_REQUEST.to_owned()),
                ..request.event.provenance(None)
            },
            ..Memory::new(Kind::Lesson, request.text, Origin::User)
        };
        let is_known =
            known.iter().any(|other| is_same(&request.terms, other) || request.terms.is_subset(other));
        known.push(request.terms.clone());
        if !is_known && !store.was_erased_after(&draft, crate::model::Time(0))? {
            record::save(engine, draft)?;
            added += 1;
        }
    }
    Ok(added)
}

/// Makes drafts of the requests that these prompts repeat, and returns how many. The prompts must be in time
/// order.
pub fn propose(engine: &Engine, prompts: &[Event]) -> Result<usize> {
    if !engine.config.get(crate::config::keys::CAPTURE) {
        return Ok(0);
    }
    let mut projects = HashMap::new();
    let mut by_project: HashMap<Option<String>, Vec<&Event>> = HashMap::new();
    for event in prompts {
        if !projects.contains_key(&event.folder) {
            projects.insert(&event.folder, engine.place(&event.folder)?.project_id());
        }
        by_project.entry(projects[&event.folder].clone()).or_default().push(event);
    }
    let mut added = 0;
    for (project, prompts) in by_project {
        let latest = &prompts[prompts.len().saturating_sub(MAX_PROMPTS)..];
        added += propose_in(engine, project, latest)?;
    }
    Ok(added)
}

/// Runs [`propose`] on the journal's latest prompts, if there is a new one.
pub fn propose_from_journal(engine: &Engine) -> Result<()> {
    let store = engine.store()?;
    let Some(last) = store.recent_prompts(1)?.pop().map(|row| row.id) else { return Ok(()) };
    if store.meta(MARK)? == Some(last) {
        return Ok(());
    }
    let prompts: Vec<Event> =
        store.recent_prompts(MAX_PROMPTS as u32)?.into_iter().map(|row| row.event).collect();
    propose(engine, &prompts)?;
    store.write(|| store.set_meta(MARK, last))
}
