//! Notes which of the agent's proposals the user accepted or rejected.

use std::collections::HashMap;

use anyhow::Result;

use super::filing::RULES;
use crate::engine::Engine;
use crate::model::journal::{Event, Happening};
use crate::model::time::DAY;
use crate::model::{Kind, Memory, Origin, Time};
use crate::text::analyze::{has_phrase, padded_words};
use crate::text::{rule_section, safe, shorten};

const MAX_EVENTS: u32 = 50_000;

pub fn evidence(proposal: &str, is_accepted: bool, reason: &str) -> Memory {
    let verdict = if is_accepted { "accepted" } else { "rejected" };
    let reason = shorten(&safe::one_line(reason), 300);
    let because = if reason.is_empty() { String::new() } else { format!(", saying \"{reason}\"") };
    let text = format!("The user {verdict} \"{}\"{because}", shorten(&safe::one_line(proposal), 300));
    Memory { tags: vec![verdict.to_owned()], ..Memory::new(Kind::Evidence, text, Origin::Agent) }
}

/// The question that an answer ends with, if it offers to do something.
fn proposal(answer: &str) -> Option<&str> {
    let question = answer
        .trim_end()
        .rsplit(['\n', '…'])
        .next()?
        .rsplit(". ")
        .next()
        .filter(|last| last.ends_with(['?', '？']))?;
    rule_section(RULES, "proposes")
        .any(|cue| has_phrase(&padded_words(question), cue))
        .then_some(question.trim())
}

/// A bare "yes" is too slight to be journaled, so work that follows without a prompt counts as acceptance.
fn verdict(next: &Event) -> Option<bool> {
    let Some(prompt) = next.prompt() else { return (!next.actions().is_empty()).then_some(true) };
    let starts = |section| {
        rule_section(RULES, section)
            .any(|cue| padded_words(prompt).starts_with(&padded_words(&cue.replace('_', " "))))
    };
    if starts("rejects") { Some(false) } else { starts("accepts").then_some(true) }
}

pub fn from_journal(engine: &Engine, since: Time) -> Result<Vec<Memory>> {
    let store = engine.store()?;
    // Each session has at most one proposal that waits for an answer.
    let mut open = HashMap::<String, String>::new();
    let mut found = Vec::new();
    for event in store.events_since(since.minus(7 * DAY), MAX_EVENTS)?.into_iter().map(|row| row.event) {
        let answered = open.remove(&event.session).zip(verdict(&event));
        if let Happening::Stop { answer, .. } = &event.what {
            if let Some(proposal) = proposal(answer) {
                open.insert(event.session.clone(), proposal.to_owned());
            }
        } else if let Some((proposal, is_accepted)) = answered {
            let mut memory = evidence(&proposal, is_accepted, event.prompt().unwrap_or_default());
            memory.reference = Some(format!("evidence:{}:{}", event.session, event.at.0));
            memory.project = engine.place(&event.folder)?.project_id();
            memory.created_at = event.at;
            memory.provenance = event.provenance(None);
            let is_known = store.has_ref(memory.reference.as_deref().unwrap_or_default())?
                || store.was_erased_after(&memory, event.at)?;
            if !is_known {
                found.push(memory);
            }
        }
    }
    Ok(found)
}
