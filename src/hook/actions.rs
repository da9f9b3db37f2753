//! The hooks around a tool call: the guard before it, and the journal and known fixes after it.

use std::collections::HashSet;

use anyhow::Result;

use super::events::{inject, write};
use crate::config::keys;
use crate::engine::Engine;
use crate::guard::{self, Act, Concern};
use crate::hosts::dialect;
use crate::hosts::payload::{Payload, ToolCall};
use crate::model::journal::{ActionClass, Outcome};
use crate::recall::block::Block;
use crate::session::capture::Source;
use crate::session::fixes;
use crate::store::Pending;
use crate::sys::heap;
use crate::text::signature::signatures;

const BUDGET_CHARS: usize = 3000;
const MAX_RULES: usize = 3;
const MAX_FIXES: usize = 2;

/// `is_afterwards` for a host that passes advice on only with the call's result.
pub fn guard(engine: &Engine, source: &Source, payload: &Payload, is_afterwards: bool) -> Result<()> {
    let act = match payload.intended_call().filter(|_| engine.config.get(keys::GUARD)) {
        Some(ToolCall::Shell { command, .. }) => Act::shell(&command),
        Some(ToolCall::Edit(files)) => Act::edit(files.into_iter().map(|(file, _)| file)),
        _ => return Ok(()),
    };
    if act.is_harmless() || !engine.paths.store().exists() {
        return Ok(());
    }
    heap::expect_growth(heap::FOR_READING);
    let place = engine.place(&source.folder)?;
    let mut found = guard::check(engine, &place, &source.folder, &act)?;
    // A rule that is being broken is shown every time, and a mere reminder once.
    if found.iter().any(|(_, concern)| *concern == Concern::Touched) && engine.config.get(keys::REPEAT_GUARD)
    {
        let reminded = engine.store()?.shown_by_guard(&source.session)?;
        found.retain(|(rule, concern)| *concern == Concern::Broken || !reminded.contains(&rule.ulid));
    }
    let denies = !is_afterwards && found.iter().any(|(rule, concern)| guard::denies(rule, *concern));
    let is_heard = is_afterwards || dialect::hears_before_tools(source.host);
    found.retain(|(rule, concern)| if denies { guard::denies(rule, *concern) } else { is_heard });
    let mut block = Block::new(engine, &place, BUDGET_CHARS, Some(&source.session), HashSet::new());
    let title = if denies {
        block.drop_caveat();
        "The user enforces this rule, so the call was denied:"
    } else {
        "These concern the call that you are making:"
    };
    found.iter().take(MAX_RULES).for_each(|(rule, _)| block.add(title, rule));
    let mut injection = block.finish();
    injection.surfaces.iter_mut().for_each(|surface| surface.by_guard = true);
    if denies {
        super::reply::deny(&std::mem::take(&mut injection.text));
    }
    let writes = inject("PreToolUse", injection);
    if writes.is_empty() { Ok(()) } else { write(engine, &writes, false) }
}

fn recall_fixes(engine: &Engine, source: &Source, event: &str, output: &str) -> Result<Vec<Pending>> {
    let place = engine.place(&source.folder)?;
    let fixes =
        fixes::known(engine, &signatures(&crate::text::redact::strip_private(output)), &place.scope())?;
    let is_guarded = !fixes.is_empty() && engine.config.get(keys::REPEAT_GUARD);
    let shown = if is_guarded { engine.store()?.shown_by_guard(&source.session)? } else { HashSet::new() };
    let mut block = Block::new(engine, &place, BUDGET_CHARS, Some(&source.session), shown);
    fixes.iter().take(MAX_FIXES).for_each(|fix| block.add("This error has been fixed before:", fix));
    let mut injection = block.finish();
    injection.surfaces.iter_mut().for_each(|surface| surface.by_guard = true);
    Ok(inject(event, injection))
}

pub fn track(engine: &Engine, source: &Source, payload: &Payload) -> Result<()> {
    if !dialect::hears_before_tools(source.host) {
        guard(engine, source, payload, true)?;
    }
    let Some(call) = payload.tool_call(source.host) else { return Ok(()) };
    let Some(event) = source.tool_call(engine, payload.id("tool_use_id"), &call)? else { return Ok(()) };
    heap::expect_growth(heap::FOR_WRITING);
    let has = |outcome| {
        event.actions().iter().any(|action| action.outcome == outcome && action.class != ActionClass::Edit)
    };
    let (has_failed, has_passed) = (has(Outcome::Failed), has(Outcome::Passed));
    let shown = match &call {
        ToolCall::Shell { output, .. } if has_failed && engine.config.get(keys::FIXES) => {
            recall_fixes(engine, source, payload.text("hook_event_name").unwrap_or("PostToolUse"), output)
        }
        _ => Ok(Vec::new()),
    };
    // The call is journaled even if the look-up fails.
    let (mut writes, outcome) =
        shown.map_or_else(|error| (Vec::new(), Err(error)), |writes| (writes, Ok(())));
    writes.push(Pending::Event(event));
    engine.write_or_spool(&writes, || {
        if has_passed { fixes::learn(engine, &source.session, 1) } else { Ok(()) }
    })?;
    outcome.and(write(engine, &[], false))
}
