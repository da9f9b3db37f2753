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
/// Copilot CLI writes the answer down while its Stop hook is already running, so the hook waits this long for it.
/// A turn that ends without an answer costs the whole wait, which must leave most of the hook's deadline.
const TIME_FOR_ANSWER: Duration = Duration::from_millis(200);
/// This mark has the time of the last step that was read.
const READ_UNTIL: &str = "read_until";
/// A host that runs the prompt's hook writes the prompt down within this many milliseconds.
const PROMPT_DELAY: i64 = 30_000;

type Steps = Vec<(Time, Said)>;

/// The steps from the last prompt on, each with its time. A transcript that cannot be read has none.
fn last_turn(source: &Source, file: &Path) -> Steps {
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

/// Puts the turn's answer into an event that lacks it. Returns the turn's steps, if it had to read them.
fn find_answer(engine: &Engine, source: &Source, event: &mut HookEvent) -> Option<Steps> {
    let is_needed = hosts::agent(source.host).dialect.left_to_transcript != LeftToTranscript::Nothing;
    if !is_needed || event.is_cut_off || !event.answer.is_empty() {
        return None;
    }
    let file = event.transcript.as_ref()?;
    // An answer from before the journal's last event is that of an earlier turn.
    let last_events = engine.store().and_then(|store| store.session_events(&source.session, 1));
    let since = last_events.unwrap_or_default().pop().map(|row| row.event.at);
    let patience = Deadline::after(TIME_FOR_ANSWER);
    loop {
        let steps = last_turn(source, file);
        if let Some((at, Said::Answer(answer))) = steps.last()
            && Some(*at) >= since
        {
            event.answer.clone_from(answer);
        }
        if !event.answer.is_empty() || patience.has_passed() {
            return Some(steps);
        }
        std::thread::sleep(TIME_FOR_ANSWER / 10);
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
    save_steps(engine, source, event, None)
}

/// As [`save_missed`], at the end of a turn. The same reading of the transcript gives the event its answer.
pub fn find_answer_and_save_missed(
    engine: &Engine,
    source: &Source,
    event: &mut HookEvent,
) -> Result<Missed> {
    let already_read = find_answer(engine, source, event);
    save_steps(engine, source, event, already_read)
}

fn save_steps(
    engine: &Engine,
    source: &Source,
    event: &HookEvent,
    already_read: Option<Steps>,
) -> Result<Missed> {
    let mut missed = Missed::default();
    let is_needed =
        hosts::agent(source.host).dialect.left_to_transcript == LeftToTranscript::AnswerFailuresAndPrompt;
    let Some(file) = event.transcript.as_ref().filter(|_| is_needed) else { return Ok(missed) };
    let store = engine.store()?;
    let read_until = store.session_mark_time(&source.session, READ_UNTIL)?;
    let mut steps = already_read.unwrap_or_else(|| last_turn(source, file));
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
    /// Does the rest of what those hooks would have done: it recalls for the prompt, learns from it, and looks up a
    /// fix for the last failure. This is apart from the saving, so that the running hook can journal its own event
    /// before anything slow begins. The missed events are not journaled a second time.
    pub fn look_up(self, engine: &Engine, source: &Source) -> Result<()> {
        if let Some(prompt) = self.prompt {
            prompts::auto_recall(engine, source, &HookEvent::default(), prompt)?;
        }
        match self.last_failure {
            Some(failure) if reply::is_heard() => actions::track(engine, source, &failure),
            _ => Ok(()),
        }
    }
}
