//! Reads from the end of a host's transcript what that host does not tell its hooks.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::prompts::{self, Prompt};
use super::writes::{session_mark, write};
use super::{actions, reply};
use crate::engine::Engine;
use crate::hosts::dialect::LeftToTranscript;
use crate::hosts::payload::ToolCall;
use crate::hosts::transcript::{Said, Transcript};
use crate::hosts::{self, HookEvent};
use crate::model::Time;
use crate::model::journal::{Host, Outcome};
use crate::session::capture::Source;
use crate::store::{JournalRow, Pending};
use crate::sys::deadline::Deadline;

/// This much of each end of a transcript is read, which bounds the time that it adds to a hook.
const END_BYTES: u64 = 256 << 10;
const TIME_FOR_ANSWER: Duration = Duration::from_millis(200);
/// This mark has the time of the last step that was read.
const READ_UNTIL: &str = "read_until";
/// A host that runs the prompt's hook writes the prompt down within this many milliseconds.
const PROMPT_DELAY: i64 = 30_000;

/// The steps from the last prompt on, each with its time. A transcript that cannot be read has none.
fn last_turn(source: &Source, file: &Path) -> Vec<(Time, Said)> {
    let mut steps = Vec::new();
    let Ok(mut transcript) = Transcript::open_ends(source.host, file, END_BYTES) else { return steps };
    while let Some(said) = transcript.next() {
        if matches!(said, Said::Prompt(_)) {
            steps.clear();
        }
        steps.push((transcript.setting.at, said));
    }
    steps
}

pub fn find_transcript(engine: &Engine, host: Host, event: &mut HookEvent) {
    let agent = hosts::agent(host);
    if event.transcript.is_none()
        && let Some(find) = agent.transcripts.and_then(|transcripts| transcripts.of_session)
        && let Some(session) = &event.session
    {
        event.transcript = find(&agent.folder(&engine.paths), session);
    }
}

/// Waits a moment for the answer, because Copilot CLI writes it down while its Stop hook is already running.
pub fn find_answer(engine: &Engine, source: &Source, event: &mut HookEvent) {
    let is_needed = hosts::agent(source.host).dialect.left_to_transcript != LeftToTranscript::Nothing;
    let Some(file) = event.transcript.as_ref().filter(|_| is_needed && !event.is_cut_off) else { return };
    // An answer from before the journal's last event is that of an earlier turn.
    let last_events = engine.store().and_then(|store| store.session_events(&source.session, 1));
    let since = last_events.unwrap_or_default().pop().map(|row| row.event.at);
    let patience = Deadline::after(TIME_FOR_ANSWER);
    while event.answer.is_empty() {
        match last_turn(source, file).pop() {
            Some((at, Said::Answer(answer))) if Some(at) >= since => event.answer = answer,
            _ if patience.has_passed() => break,
            _ => std::thread::sleep(TIME_FOR_ANSWER / 10),
        }
    }
}

/// The steps of a turn for which the host ran no hook. They are in the journal, but nothing is looked up yet.
#[derive(Default)]
pub struct Missed {
    prompt: Option<Prompt>,
    last_failure: Option<HookEvent>,
}

/// Journals the turn's prompt and its failed commands, in their order and in one write.
pub fn save_missed(engine: &Engine, source: &Source, event: &HookEvent) -> Result<Missed> {
    let mut missed = Missed::default();
    let is_needed =
        hosts::agent(source.host).dialect.left_to_transcript == LeftToTranscript::AnswerFailuresAndPrompt;
    let Some(file) = event.transcript.as_ref().filter(|_| is_needed) else { return Ok(missed) };
    let store = engine.store()?;
    let read_until = store.session_mark_time(&source.session, READ_UNTIL)?;
    let mut steps = last_turn(source, file);
    steps.retain(|(at, _)| Some(*at) > read_until);
    let Some(&(last_at, _)) = steps.last() else { return Ok(missed) };
    let mut writes = vec![session_mark(source, READ_UNTIL.to_owned(), last_at)];
    for (at, said) in steps {
        match said {
            Said::Prompt(text) => {
                let is_this_one = |row: &JournalRow| {
                    row.event.at >= at.minus(PROMPT_DELAY) && Some(row.event.at) > read_until
                };
                if !store.session_prompts(&source.session)?.iter().any(is_this_one) {
                    missed.prompt =
                        prompts::save(engine, source, &HookEvent { prompt: text, ..HookEvent::default() })?;
                    writes.extend(missed.prompt.as_ref().and_then(Prompt::event).map(Pending::Event));
                }
            }
            Said::Call(id, call @ ToolCall::Shell { outcome: Outcome::Failed, .. }) => {
                writes.extend(source.tool_call(engine, Some(id.clone()), &call)?.map(Pending::Event));
                missed.last_failure =
                    Some(HookEvent { call: Some(call), call_id: Some(id), ..HookEvent::default() });
            }
            _ => {}
        }
    }
    write(engine, &writes, false)?;
    Ok(missed)
}

impl Missed {
    /// Does the rest of what those hooks would have done. Their events are not journaled a second time.
    pub fn answer(self, engine: &Engine, source: &Source) -> Result<()> {
        if let Some(prompt) = self.prompt {
            prompts::auto_recall(engine, source, &HookEvent::default(), prompt)?;
        }
        match self.last_failure {
            Some(failure) if reply::is_heard() => actions::track(engine, source, &failure),
            _ => Ok(()),
        }
    }
}
