//! Sessions, running ones too, and all that each of their prompts and tool calls was given.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::telling::{Asked, Gated, Telling};
use crate::model::given::{Given, Lookup, Trigger};
use crate::model::journal::{Event, Happening};
use crate::model::time::{DAY, HOUR};
use crate::model::{Kind, Memory, Origin, Scope, Time};
use crate::ops::paging::{self, Page, Paging};
use crate::ops::sessions::summaries::{SessionDetails, ShowSession, session_named, session_of};
use crate::ops::view::project_name;
use crate::ops::{Context, Effect, Operation};
use crate::session::summary::{self, Summary};
use crate::store::Filter;
use crate::text::{safe, shorten};

const SESSIONS_A_PAGE: usize = 50;
const MOMENTS_A_PAGE: usize = 100;
const REQUEST_CHARS: usize = 300;

#[derive(Serialize)]
pub struct Heading {
    /// The host's id of the session, or that of a summary which has none.
    pub session: String,
    pub request: String,
    /// The summary's outcome, or else "running", or "unfinished" after an hour without an event.
    pub state: &'static str,
    pub project: Option<String>,
    #[serde(skip)]
    pub project_id: Option<String>,
    pub host: Option<String>,
    pub date: String,
    pub timestamp: f64,
    #[serde(skip)]
    began_at: Time,
}

impl Heading {
    fn new(context: &Context, session: &str, project_id: Option<String>, began_at: Time) -> Result<Self> {
        let last =
            context.engine.store()?.unsettled_events(session)?.pop().map_or(began_at, |row| row.event.at);
        Ok(Self {
            session: session.to_owned(),
            request: String::new(),
            state: if last > Time::now().minus(HOUR) { "running" } else { "unfinished" },
            project: project_id.as_deref().map(|id| project_name(context, id)),
            project_id,
            host: None,
            date: began_at.date(context.engine.zone()).to_string(),
            timestamp: began_at.epoch_seconds(),
            began_at,
        })
    }

    fn of_summary(context: &Context, memory: &Memory) -> Result<Self> {
        let session = memory.provenance.session.as_ref().unwrap_or(&memory.ulid);
        let Summary { request, outcome, .. } = Summary::of(memory);
        let heading = Self::new(context, session, memory.project.clone(), memory.created_at)?;
        let has_open_turn = !context.engine.store()?.unsettled_events(session)?.is_empty();
        Ok(Self {
            request: if request.is_empty() { shorten(&memory.text, REQUEST_CHARS) } else { request },
            state: if has_open_turn && heading.state == "running" { heading.state } else { outcome.name() },
            host: memory.provenance.host.clone(),
            ..heading
        })
    }

    fn of_event(context: &Context, first: &Event) -> Result<Self> {
        let project = context.engine.place(&first.folder)?.project_id();
        let prompts = context.engine.store()?.session_prompts(&first.session)?;
        let request = prompts.first().and_then(|row| row.event.prompt()).unwrap_or_default();
        Ok(Self {
            request: shorten(&safe::one_line(request), REQUEST_CHARS),
            host: Some(first.host.to_string()),
            ..Self::new(context, &first.session, project, first.at)?
        })
    }

    fn of_given(context: &Context, first: &Given) -> Result<Self> {
        let heading = Self::new(context, &first.session, first.project.clone(), first.at)?;
        Ok(Self { host: Some(first.host.to_string()), ..heading })
    }

    /// Finds a session by its summary or, before it has one, by what the hooks have noted.
    pub fn named(context: &Context, name: &str) -> Result<Self> {
        let store = context.engine.store()?;
        if !store.has_ref(&summary::reference(name))? {
            if let Some(first) = store.session_events(name, u32::MAX)?.first() {
                return Self::of_event(context, &first.event);
            } else if let Some(first) = store.given_to(name)?.first() {
                return Self::of_given(context, first);
            }
        }
        Self::of_summary(context, &session_named(context, name)?)
    }
}

/// The sessions that have no summary yet: those in their first turn, and those that were opened in the last day.
fn without_summary(context: &Context, scope: &Scope) -> Result<Vec<Heading>> {
    let store = context.engine.store()?;
    let mut seen = HashSet::new();
    let mut is_new = |session: &str| -> Result<bool> {
        Ok(seen.insert(session.to_owned()) && !store.has_ref(&summary::reference(session))?)
    };
    let mut headings = Vec::new();
    for row in store.first_unsettled_events()? {
        if is_new(&row.event.session)? {
            headings.push(Heading::of_event(context, &row.event)?);
        }
    }
    for given in store.given_since(scope, Time::now().minus(DAY))? {
        if is_new(&given.session)? {
            headings.push(Heading::of_given(context, &given)?);
        }
    }
    headings.retain(|heading| scope.sees_project(heading.project_id.as_deref()));
    Ok(headings)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SessionPage {
    #[serde(default)]
    cursor: String,
}

impl Operation for SessionPage {
    const EFFECT: Effect = Effect::Read;
    type Output = Page<Heading>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let (store, scope) = (context.engine.store()?, context.scope(false)?);
        let summaries = store.dated(&Filter::new(&scope, &[Kind::Session]))?;
        let mut all: Vec<_> = summaries.into_iter().map(|dated| (dated, None)).collect();
        all.extend(
            without_summary(context, &scope)?.into_iter().map(|open| ((open.began_at, 0), Some(open))),
        );
        let key = |(dated, open): &(_, Option<Heading>)| {
            (paging::age(dated), open.as_ref().map(|open| open.session.clone()))
        };
        let page = paging::cut(all, key, &self.cursor, SESSIONS_A_PAGE)?;
        let mut rows = Vec::new();
        for ((_, id), open) in page.rows {
            rows.extend(open);
            rows.extend(store.memory(id)?.map(|summary| Heading::of_summary(context, &summary)).transpose()?);
        }
        Ok(Page { rows, paging: page.paging })
    }
}

/// A session's start, one of its prompts, or a tool call that was given something.
#[derive(Serialize)]
pub struct Moment {
    pub timestamp: f64,
    pub trigger: Trigger,
    /// The prompt, or the command or files of the call.
    pub subject: Option<String>,
    #[serde(flatten)]
    pub telling: Telling,
    /// Says why there are no lines.
    pub remark: Option<&'static str>,
}

#[derive(Serialize)]
pub struct Story {
    #[serde(flatten)]
    pub heading: Heading,
    pub summary: Option<SessionDetails>,
    /// Someone has reworded the summary, so its parts no longer say what its text does.
    pub is_edited: bool,
    pub moments: Vec<Moment>,
    pub paging: Paging,
}

/// What the journal and the record of given texts have of one moment.
#[derive(Default)]
struct Records {
    prompt: Option<Event>,
    given: Vec<Given>,
}

impl Records {
    fn remark(&self) -> Option<&'static str> {
        if !self.given.is_empty() {
            let is_dropped = self.given.iter().any(|given| given.text.is_none());
            return is_dropped.then_some("An erasure has since dropped the text that was given.");
        }
        let Happening::Prompt { lookup, weighed, .. } = &self.prompt.as_ref()?.what else { return None };
        Some(match lookup {
            Some(Lookup::Done) if weighed.is_empty() => "Nothing was given: no memory came close.",
            Some(Lookup::Done) => "Nothing was given.",
            Some(Lookup::SwitchedOff) => "Nothing was given: `auto_recall.enabled` was false.",
            Some(Lookup::Unheard) => "Nothing was given: this agent takes no context at a prompt.",
            Some(Lookup::Failed) => "Nothing was given: the look-up failed. `pmb doctor` has the fault.",
            None if weighed.is_empty() => {
                "No look-up is on record: the hook ran out of time, or was an older pmb's."
            }
            None => "An older pmb kept which memories it gave, but not their text.",
        })
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TellSession {
    session: String,
    #[serde(default)]
    cursor: String,
}

impl Operation for TellSession {
    const EFFECT: Effect = Effect::Read;
    type Output = Story;

    fn run(self, context: &Context) -> Result<Story> {
        let store = context.engine.store()?;
        let heading = Heading::named(context, &self.session)?;
        // All that one prompt was given shares its time. Anything else is a moment of its own.
        let mut all: BTreeMap<(i64, i64), Records> = BTreeMap::new();
        for row in store.session_prompts(&heading.session)? {
            let is_taken = all.contains_key(&(row.event.at.0, 0));
            let key = (row.event.at.0, if is_taken { row.id } else { 0 });
            all.entry(key).or_default().prompt = Some(row.event);
        }
        for given in store.given_to(&heading.session)? {
            let key = (given.at.0, if given.trigger == Trigger::Prompt { 0 } else { given.id });
            all.entry(key).or_default().given.push(given);
        }
        let page = paging::cut(all.into_iter().collect(), |(key, _)| *key, &self.cursor, MOMENTS_A_PAGE)?;
        let feedback = store.feedback()?;
        let mut moments = Vec::new();
        for ((at, _), records) in page.rows {
            let Records { prompt: event, given } = &records;
            let prompt = event.as_ref().and_then(Event::prompt);
            let weighed = event.as_ref().map_or(&[][..], Event::weighed);
            let asked = Asked {
                context,
                prompt: prompt.unwrap_or_default(),
                at: Time(at),
                weighed,
                feedback: &feedback,
            };
            let texts: Option<Vec<&str>> = given.iter().map(|given| given.text.as_deref()).collect();
            let ulids: Vec<&str> = given.iter().flat_map(|given| &given.ulids).map(String::as_str).collect();
            moments.push(Moment {
                timestamp: Time(at).epoch_seconds(),
                trigger: given.first().map_or(Trigger::Prompt, |given| given.trigger),
                subject: prompt.map(str::to_owned).or_else(|| given.first()?.subject.clone()),
                telling: asked.telling(texts.map(|texts| texts.join("\n")).as_deref(), &ulids)?,
                remark: records.remark(),
            });
        }
        let has_summary = session_named(context, &heading.session).is_ok();
        let summary =
            has_summary.then(|| ShowSession { session: heading.session.clone() }.run(context)).transpose()?;
        let text = summary.as_ref().map(|details| &details.summary.view.memory);
        let is_edited = text.is_some_and(|memory| memory.was_reworded() || memory.origin == Origin::User);
        Ok(Story { heading, summary, is_edited, moments, paging: page.paging })
    }
}

#[derive(Serialize)]
pub struct SessionPrompts {
    #[serde(flatten)]
    pub details: SessionDetails,
    pub prompts: Vec<PromptRow>,
    pub project_id: Option<String>,
}

#[derive(Serialize)]
pub struct PromptRow {
    pub timestamp: f64,
    pub text: String,
    pub weighed: Vec<Gated>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ExplainSession {
    pub session: String,
}

impl Operation for ExplainSession {
    const EFFECT: Effect = Effect::Read;
    type Output = SessionPrompts;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let store = context.engine.store()?;
        let details = ShowSession { session: self.session }.run(context)?;
        let summary = &details.summary.view.memory;
        let feedback = store.feedback()?;
        let mut prompts = Vec::new();
        for event in store.session_prompts(session_of(summary))?.into_iter().map(|row| row.event) {
            let prompt = event.prompt().unwrap_or_default();
            let asked =
                Asked { context, prompt, at: event.at, weighed: event.weighed(), feedback: &feedback };
            let timestamp = event.at.epoch_seconds();
            prompts.push(PromptRow { timestamp, text: prompt.to_owned(), weighed: asked.candidates()? });
        }
        Ok(SessionPrompts { project_id: summary.project.clone(), details, prompts })
    }
}
