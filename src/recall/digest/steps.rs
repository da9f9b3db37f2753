//! The steps of work in a span of time. A step is a turn, as its kept conversation and its entry tell it.

use anyhow::Result;

use super::headline;
use crate::config::keys;
use crate::engine::Engine;
use crate::model::conversation::{KeptTurn, SAME_END_WITHIN, Speaker};
use crate::model::{Kind, Memory, Scope, Time};
use crate::text::questions;

/// A digest reads this many of the newest turns in its span.
const MAX_TURNS: u32 = 1000;

/// The last run of a test, a build or the like in a step.
pub struct Check {
    pub command: String,
    /// This is `None` if the command passed. The cause may be empty.
    pub cause_of_failure: Option<String>,
}

#[derive(Default)]
pub struct Step {
    pub project: Option<String>,
    pub branch: Option<String>,
    pub session: Option<String>,
    pub at: Time,
    ended_at: Time,
    pub request: String,
    /// The agent's last answer. It is empty if the turn was cut off.
    pub answer: String,
    pub is_cut_off: bool,
    pub files: Vec<String>,
    /// Each commit's subject, after its hash if that is known.
    pub commits: Vec<String>,
    pub checks: Vec<Check>,
}

impl Step {
    fn of_turn(turn: KeptTurn) -> Self {
        let said_by = |speaker| turn.messages.iter().filter(move |message| message.speaker == speaker);
        let is_cut_off = turn.messages.last().is_some_and(|last| last.speaker != Speaker::Agent);
        let answer = said_by(Speaker::Agent).next_back().filter(|_| !is_cut_off);
        Self {
            request: said_by(Speaker::User).next().map(|message| message.text.clone()).unwrap_or_default(),
            answer: answer.map(|message| message.text.clone()).unwrap_or_default(),
            is_cut_off,
            project: turn.project,
            branch: turn.branch,
            session: Some(turn.session),
            at: turn.started_at,
            ended_at: turn.ended_at,
            files: turn.files,
            ..Self::default()
        }
    }

    fn of_memory(memory: &Memory, request: &str, answer: &str) -> Self {
        Self {
            project: memory.project.clone(),
            branch: memory.provenance.branch.clone(),
            session: memory.provenance.session.clone(),
            at: memory.created_at,
            ended_at: memory.created_at,
            request: request.to_owned(),
            answer: answer.to_owned(),
            ..Self::default()
        }
    }

    /// Reads an entry back from the sentences that `session/autowrite.rs` writes.
    fn of_entry(entry: &Memory) -> Self {
        let (work, answer) = entry.text.split_once(" Result: ").unwrap_or((&entry.text, ""));
        let mut step = Self::of_memory(entry, "", answer);
        for sentence in entry_sentences(work) {
            let sentence = sentence.trim().trim_end_matches('.');
            if let Some(request) = sentence.strip_prefix("Asked: ") {
                request.clone_into(&mut step.request);
            } else if let Some(commit) = sentence.strip_prefix("Committed: ") {
                step.commits.push(commit.to_owned());
            } else if let Some(files) = sentence.strip_prefix("Changed ") {
                step.files = files
                    .split(" and ")
                    .take(1)
                    .flat_map(|named| named.split(", "))
                    .map(str::to_owned)
                    .collect();
            } else if let Some((command, verdict)) =
                sentence.strip_prefix('`').and_then(|rest| rest.split_once("` "))
            {
                let cause = verdict.strip_prefix("still fails").map(|cause| cause.trim().to_owned());
                if cause.is_some() || verdict.ends_with("passed") {
                    step.checks.push(Check { command: command.to_owned(), cause_of_failure: cause });
                }
            }
        }
        step
    }

    /// All that the step says, in which a topic is looked for.
    pub fn text(&self) -> String {
        let lists = [self.files.join(" "), self.commits.join(" ")].join(" ");
        format!("{} {lists} {} {}", self.branch.as_deref().unwrap_or_default(), self.request, self.answer)
    }

    fn absorb(&mut self, later: Self) {
        if !later.files.is_empty() || self.answer.is_empty() {
            self.answer = later.answer;
        }
        if self.is_cut_off || !later.files.is_empty() {
            self.is_cut_off = later.is_cut_off;
        }
        for file in later.files {
            if !self.files.contains(&file) {
                self.files.push(file);
            }
        }
        self.commits.extend(later.commits);
        self.checks.extend(later.checks);
    }
}

/// Splits an entry before each of its parts. A request or an error may have full stops of its own.
fn entry_sentences(text: &str) -> Vec<&str> {
    let starts_part = |rest: &str| {
        let tells_of_check =
            rest.strip_prefix('`').and_then(|rest| rest.split_once("` ")).is_some_and(|(_, verdict)| {
                ["passed", "failed", "still fails"].iter().any(|word| verdict.starts_with(word))
            });
        tells_of_check
            || ["Committed", "Changed ", "Ran `", "Pushed."].iter().any(|label| rest.starts_with(label))
    };
    let (mut sentences, mut start) = (Vec::new(), 0);
    for (at, _) in text.match_indices(' ') {
        if text[..at].ends_with(['.', '?', '!', '…', '。']) && starts_part(&text[at + 1..]) {
            sentences.push(&text[start..at]);
            start = at;
        }
    }
    sentences.push(&text[start..]);
    sentences
}

/// Whether a session's summary tells only of the time up to `to`.
pub fn has_ended_by(summary: &Memory, to: Time) -> bool {
    summary.metadata_text("ended_at").and_then(|end| end.parse::<Time>().ok()).is_none_or(|end| end <= to)
}

/// Lists the steps between two times, oldest first. `memories` are those that were made between them.
pub fn between(
    engine: &Engine,
    scope: &Scope,
    from: Time,
    to: Time,
    memories: &[Memory],
) -> Result<Vec<Step>> {
    let mut steps = Vec::new();
    if engine.config.get(keys::CONVERSATIONS) {
        steps.extend(
            engine.store()?.turns_between(scope, from, to, MAX_TURNS)?.into_iter().map(Step::of_turn),
        );
    }
    for entry in memories.iter().filter(|memory| memory.is_entry()) {
        let told = Step::of_entry(entry);
        let distance = |step: &Step| (step.ended_at.0 - told.at.0).abs();
        let of_session = steps.iter_mut().filter(|step| step.session == told.session && step.at <= told.at);
        match of_session.min_by_key(|step| distance(step)) {
            Some(step)
                if distance(step) <= SAME_END_WITHIN && step.commits.is_empty() && step.checks.is_empty() =>
            {
                (step.commits, step.checks) = (told.commits, told.checks);
            }
            _ => steps.push(told),
        }
    }
    for summary in memories.iter().filter(|memory| memory.kind == Kind::Session) {
        if !steps.iter().any(|step| step.session == summary.provenance.session) {
            let part = |name| summary.metadata_text(name).unwrap_or_default();
            let request = if part("request").is_empty() { &summary.text } else { part("request") };
            let answer = if has_ended_by(summary, to) { part("result") } else { "" };
            steps.push(Step::of_memory(summary, request, answer));
        }
    }
    steps.sort_by_key(|step| step.at);
    let now = engine.zone().to_datetime(Time::now().timestamp());
    // To ask what was done is no work.
    steps.retain(|step| {
        !step.files.is_empty() || !questions::find(&step.request, || now).is_some_and(|asked| asked.is_all)
    });
    Ok(without_follow_ups(steps))
}

/// Counts a turn such as "yes, do that" to the step before it.
fn without_follow_ups(steps: Vec<Step>) -> Vec<Step> {
    let mut joined: Vec<Step> = Vec::new();
    for step in steps {
        let earlier = joined
            .iter_mut()
            .rfind(|earlier| earlier.session == step.session && earlier.branch == step.branch);
        match earlier {
            Some(earlier) if !headline::names_a_task(&step.request) => earlier.absorb(step),
            _ => joined.push(step),
        }
    }
    joined
}
