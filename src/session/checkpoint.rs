//! The whole conversation, redacted and kept before a compaction drops it.

use std::collections::VecDeque;
use std::path::Path;

use anyhow::Result;

use super::capture::Source;
use super::erased::ErasedTurns;
use crate::engine::Engine;
use crate::hosts::payload::ToolCall;
use crate::hosts::transcript::{Said, Transcript};
use crate::model::Time;
use crate::model::journal::{Action, ActionClass, Outcome};
use crate::store::{Checkpoint, PROMPT_HEADING};
use crate::text::{head, safe, shorten};

/// A page is well below the size at which Claude Code or Codex cuts a tool's result.
const PAGE_BYTES: usize = 16_000;
/// A longer checkpoint keeps its first page and drops the oldest of the others.
const MAX_PAGES: usize = 500;
const MAX_MESSAGE_CHARS: usize = 100_000;
const OUTPUT_CHARS: usize = 600;

fn describe(action: &Action) -> String {
    match (action.class, action.outcome) {
        (ActionClass::Record, _) => "[stored a memory]".to_owned(),
        (ActionClass::Edit, _) => {
            format!("[edited {}]\n{}", action.subject, shorten(&action.detail, OUTPUT_CHARS))
        }
        (_, Outcome::Unknown) => format!("[ran] {}", action.subject),
        (_, outcome) => format!("[ran, {outcome}] {}", action.subject),
    }
}

fn render(engine: &Engine, source: &Source, said: Said) -> Result<String> {
    let clean =
        |text: &str, most: usize| Ok::<_, anyhow::Error>(engine.redactor()?.clean_and_shorten(text, most));
    Ok(match said {
        Said::Prompt(text) | Said::Aside(text) => {
            format!("{PROMPT_HEADING}{}", clean(&text, MAX_MESSAGE_CHARS)?)
        }
        Said::Answer(text) => format!("[agent]\n{}", clean(&text, MAX_MESSAGE_CHARS)?),
        Said::Call(_, call) => {
            let event = source.tool_call(engine, None, &call)?;
            let mut lines: Vec<String> =
                event.iter().flat_map(|event| event.actions()).map(describe).collect();
            // Only a failure's output is kept, because a command that passed may have printed a file of
            // secrets.
            if let ToolCall::Shell { output, outcome: Outcome::Failed, .. } = &call
                && !lines.is_empty()
            {
                lines.push(clean(output, OUTPUT_CHARS)?);
            }
            lines.join("\n")
        }
    })
}

/// Saves a transcript as the session's checkpoint. The earlier checkpoint is replaced, because the transcript
/// still holds all of it.
pub fn save(engine: &Engine, source: &Source, file: &Path) -> Result<()> {
    let mut transcript = Transcript::open(source.host, file)?;
    let erased = engine.store()?.erased_quotes(&source.session)?;
    let mut pages = VecDeque::from([String::new()]);
    let mut erased_turns = ErasedTurns::default();
    while let Some(said) = transcript.next() {
        let is_erased = erased_turns.have(engine.store()?, &source.session, &transcript.setting, &said)?;
        if is_erased || engine.config.excludes(&engine.paths, &transcript.setting.folder) {
            continue;
        }
        let text = safe::printable(&erased.without(&render(engine, source, said)?)) + "\n\n";
        let mut rest = text.trim_start();
        while !rest.is_empty()
            && let Some(page) = pages.back_mut()
        {
            if !page.is_empty() && page.len() + rest.len() > PAGE_BYTES {
                pages.push_back(String::new());
                continue;
            }
            let part = head(rest, PAGE_BYTES);
            page.push_str(part);
            rest = &rest[part.len()..];
        }
        while pages.len() > MAX_PAGES {
            pages.remove(1);
        }
    }
    if pages[0].is_empty() {
        return Ok(());
    }
    let project = engine.place(&source.folder)?.project_id();
    let checkpoint =
        Checkpoint { session: source.session.clone(), project, at: Time::now(), pages: pages.len() as u32 };
    engine.store()?.write(|| engine.store()?.put_checkpoint(&checkpoint, pages.iter()))
}
