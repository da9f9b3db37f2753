//! The hooks around a tool call: the guard before it, and the journal and known fixes after it.

use anyhow::Result;

use super::deferred::show_beside_call;
use super::writes::{audience, records_of, save, write};
use super::{notices, reply};
use crate::config::keys;
use crate::engine::{Engine, Place};
use crate::guard::{Act, Check, Concern};
use crate::hosts::payload::ToolCall;
use crate::hosts::{self, HookEvent};
use crate::model::Memory;
use crate::model::given::{Given, Trigger};
use crate::model::journal::{ActionClass, Outcome};
use crate::recall::audience::Audience;
use crate::recall::block::Block;
use crate::session::capture::Source;
use crate::session::fixes;
use crate::store::{self, Pending};
use crate::sys::{git::Checkout, heap, timer};
use crate::text::signature::signatures;

const BUDGET_CHARS: usize = 3000;
const MAX_RULES: usize = 5;
const MAX_FIXES: usize = 2;
/// A store can be locked even to readers, while another process recovers or migrates it. The check of
/// enforced rules is tried this often.
const TRIES: usize = 10;

/// The hook before a tool call.
pub fn before_call(engine: &Engine, source: &Source, event: &HookEvent) -> Result<()> {
    for _ in 1..TRIES {
        match guard(engine, source, event, false) {
            Err(error) if store::is_busy(&error) && timer::has_vital_work() => {}
            outcome => return outcome,
        }
    }
    guard(engine, source, event, false)
}

/// `is_afterwards` is set when the call has already run, for a host that passes advice on only with the call's result.
fn guard(engine: &Engine, source: &Source, event: &HookEvent, is_afterwards: bool) -> Result<()> {
    if !engine.config.get(keys::GUARD) {
        return Ok(());
    }
    let act = match &event.call {
        Some(ToolCall::Shell { command, is_powershell, .. }) => {
            Act::shell(command, source.syntax(*is_powershell))
        }
        Some(ToolCall::Edit(files)) => Act::edit(files.iter().map(|(file, _)| file.clone())),
        _ => return Ok(()),
    };
    if act.is_harmless() || !engine.paths.store().exists() {
        return Ok(());
    }
    heap::expect_growth(heap::FOR_READING);
    let place = engine.place(&source.folder)?;
    let own = Check::new(engine, &place, source.working_folder(), &act)?;
    if !is_afterwards && deny(engine, source, event, &place, &own.denying_rules())? {
        return Ok(());
    }
    let mut is_incomplete = own.is_incomplete(engine)?;
    // In another repository that the agent has entered, that one's rules hold as well.
    let mut found_there = Vec::new();
    if let Some(entered) = source
        .shell_folder
        .as_ref()
        .filter(|folder| Checkout::find(folder, &engine.paths.user_home).is_some())
    {
        let there = engine.place(entered)?;
        if there.project != place.project {
            let other = Check::new(engine, &there, entered, &act)?;
            let mut denying = other.denying_rules();
            denying.retain(|rule| rule.project.is_some());
            if !is_afterwards && deny(engine, source, event, &place, &denying)? {
                return Ok(());
            }
            is_incomplete |= other.is_incomplete(engine)?;
            timer::end_vital_work();
            found_there = other.concerns(engine)?;
            found_there.retain(|(rule, _)| rule.project.is_some());
        }
    }
    if is_incomplete && !is_afterwards {
        notices::of_call_too_large(&engine.paths);
    }
    timer::end_vital_work();
    if !is_afterwards && !hosts::agent(source.host).dialect.hears_before_tools {
        return Ok(());
    }
    let mut found = own.concerns(engine)?;
    found.extend(found_there);
    // A rule that is being broken is shown every time. A mere reminder is shown once, and not at all if the
    // host has loaded it, unless it is from the repository's files: those are imported to advise here.
    if found.iter().any(|(_, concern)| *concern == Concern::Touched) {
        let mut reminded = audience_beside_calls(engine, source, event)?;
        reminded.remembers_since = None;
        let is_known = |rule: &Memory| {
            if rule.is_repository_note() {
                reminded.shown.contains(&rule.ulid)
            } else {
                reminded.knows(engine, rule)
            }
        };
        found.retain(|(rule, concern)| *concern == Concern::Broken || !is_known(rule));
    }
    let audience = Audience::new(&source.session);
    let mut block = Block::new(engine, &place, BUDGET_CHARS, &audience);
    for (rule, _) in found.iter().take(MAX_RULES) {
        block.add("These concern the call that you are making:", rule);
    }
    let trigger = if is_afterwards { Trigger::AfterCall } else { Trigger::BeforeCall };
    let writes = show(engine, source, event, trigger, block);
    if writes.is_empty() { Ok(()) } else { write(engine, &writes, false) }
}

/// Begins the record of what a call is given. Without a redactor, the record does not say which call it was.
fn given_to_call(engine: &Engine, source: &Source, event: &HookEvent, trigger: Trigger) -> Given {
    let subject = event.call.as_ref().and_then(|call| source.subject_of(engine, call).ok().flatten());
    Given { subject, ..source.given(trigger) }
}

fn show(engine: &Engine, source: &Source, event: &HookEvent, trigger: Trigger, block: Block) -> Vec<Pending> {
    let injection = block.finish().beside_call();
    // Most calls are given nothing, and must not pay for a redaction.
    if injection.text.is_empty() {
        return Vec::new();
    }
    show_beside_call(source, given_to_call(engine, source, event, trigger), injection)
}

/// Denies the call if it breaks any rules, and returns whether it does.
fn deny(
    engine: &Engine,
    source: &Source,
    event: &HookEvent,
    place: &Place,
    broken: &[Memory],
) -> Result<bool> {
    if broken.is_empty() {
        return Ok(false);
    }
    let audience = Audience::new(&source.session);
    let mut block = Block::new(engine, place, BUDGET_CHARS, &audience);
    block.drop_caveat();
    for rule in broken.iter().take(MAX_RULES) {
        block.add("The user enforces this rule, so the call was denied:", rule);
    }
    let injection = block.finish().beside_call();
    reply::deny(injection.text.clone());
    write(engine, &records_of(given_to_call(engine, source, event, Trigger::Denial), injection), false)?;
    Ok(true)
}

/// What the session was told at a prompt bears repeating when it acts.
fn audience_beside_calls(engine: &Engine, source: &Source, event: &HookEvent) -> Result<Audience> {
    let mut audience = audience(engine, source, event)?;
    if engine.config.get(keys::REPEAT_GUARD) {
        audience.shown = engine.store()?.shown_by_guard(&source.session)?;
    }
    Ok(audience)
}

fn recall_fixes(engine: &Engine, source: &Source, event: &HookEvent, output: &str) -> Result<Vec<Pending>> {
    let place = engine.place(&source.folder)?;
    let fixes =
        fixes::known(engine, &signatures(&crate::text::redact::strip_private(output)), &place.scope())?;
    if fixes.is_empty() {
        return Ok(Vec::new());
    }
    let audience = audience_beside_calls(engine, source, event)?;
    let mut block = Block::new(engine, &place, BUDGET_CHARS, &audience);
    for fix in fixes.iter().take(MAX_FIXES) {
        block.add("This error has been fixed before:", fix);
    }
    Ok(show(engine, source, event, Trigger::AfterCall, block))
}

/// The hook after a tool call. It journals the call before it looks anything up.
pub fn track(engine: &Engine, source: &Source, event: &HookEvent) -> Result<()> {
    let Some(call) = &event.call else { return Ok(()) };
    let entry = source.tool_call(engine, event.call_id.clone(), call)?;
    let has = |outcome| {
        let mut actions = entry.iter().flat_map(|entry| entry.actions());
        actions.any(|action| action.outcome == outcome && action.class != ActionClass::Edit)
    };
    let (has_failed, has_passed) = (has(Outcome::Failed), has(Outcome::Passed));
    // The agent is advised even if the call cannot be journaled, so the error waits until then.
    let mut is_journaled = Ok(false);
    if let Some(entry) = entry {
        heap::expect_growth(heap::FOR_WRITING);
        is_journaled = save(engine, Pending::Event(entry));
    }
    timer::end_vital_work();
    if !hosts::agent(source.host).dialect.hears_before_tools {
        guard(engine, source, event, true)?;
    }
    let shown = match call {
        ToolCall::Shell { output, .. } if has_failed && engine.config.get(keys::FIXES) => {
            recall_fixes(engine, source, event, output)?
        }
        _ => Vec::new(),
    };
    let is_journaled = is_journaled?;
    // A fix that is missed here is learned when the turn is settled.
    if is_journaled && has_passed && fixes::may_be_proven(engine, &source.session, 1)? {
        engine.store()?.write(|| fixes::learn(engine, &source.session, 1))?;
    }
    if is_journaled || !shown.is_empty() { write(engine, &shown, false) } else { Ok(()) }
}
