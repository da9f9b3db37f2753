//! The hooks around a tool call: the guard before it, and the journal and known fixes after it.

use anyhow::Result;

use super::events::{audience, inject, write};
use crate::config::keys;
use crate::engine::Engine;
use crate::guard::{self, Act, Concern};
use crate::hosts::payload::ToolCall;
use crate::hosts::{self, HookEvent, Moment};
use crate::model::journal::{ActionClass, Outcome};
use crate::recall::audience::Audience;
use crate::recall::block::Block;
use crate::session::capture::Source;
use crate::session::fixes;
use crate::store::Pending;
use crate::sys::{git::Checkout, heap};
use crate::text::signature::signatures;

const BUDGET_CHARS: usize = 3000;
const MAX_RULES: usize = 5;
const MAX_FIXES: usize = 2;

/// `is_afterwards` is set when the call has already run, for a host that passes advice on only with the call's result.
pub fn guard(engine: &Engine, source: &Source, event: &HookEvent, is_afterwards: bool) -> Result<()> {
    if !engine.config.get(keys::GUARD) {
        return Ok(());
    }
    let act = match &event.call {
        Some(ToolCall::Shell { command, .. }) => Act::shell(command),
        Some(ToolCall::Edit(files)) => Act::edit(files.iter().map(|(file, _)| file.clone())),
        _ => return Ok(()),
    };
    if act.is_harmless() || !engine.paths.store().exists() {
        return Ok(());
    }
    heap::expect_growth(heap::FOR_READING);
    let place = engine.place(&source.folder)?;
    let mut found = guard::check(engine, &place, source.working_folder(), &act)?;
    // In another repository that the agent has entered, that one's rules hold as well.
    if let Some(entered) = source
        .shell_folder
        .as_ref()
        .filter(|folder| Checkout::find(folder, &engine.paths.user_home).is_some())
    {
        let there = engine.place(entered)?;
        if there.project != place.project {
            let its_own = guard::check(engine, &there, entered, &act)?;
            found.extend(its_own.into_iter().filter(|(rule, _)| rule.project.is_some()));
        }
    }
    // A rule that is being broken is shown every time. A mere reminder is shown once, and not at all if the
    // host has loaded it.
    if found.iter().any(|(_, concern)| *concern == Concern::Touched) {
        let mut reminded = audience_beside_calls(engine, source, event)?;
        reminded.remembers_since = None;
        found.retain(|(rule, concern)| *concern == Concern::Broken || !reminded.knows(engine, rule));
    }
    let denies = !is_afterwards && found.iter().any(|(rule, concern)| guard::denies(rule, *concern));
    let is_heard = is_afterwards || hosts::agent(source.host).dialect.hears_before_tools;
    found.retain(|(rule, concern)| if denies { guard::denies(rule, *concern) } else { is_heard });
    let audience = Audience::new(&source.session);
    let mut block = Block::new(engine, &place, BUDGET_CHARS, &audience);
    let title = if denies {
        block.drop_caveat();
        "The user enforces this rule, so the call was denied:"
    } else {
        "These concern the call that you are making:"
    };
    for (rule, _) in found.iter().take(MAX_RULES) {
        block.add(title, rule);
    }
    let mut injection = block.finish();
    for surface in &mut injection.surfaces {
        surface.by_guard = true;
    }
    if denies {
        super::reply::deny(std::mem::take(&mut injection.text));
    }
    let writes = inject(Moment::BeforeTool, injection);
    if writes.is_empty() { Ok(()) } else { write(engine, &writes, false) }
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
    let mut injection = block.finish();
    for surface in &mut injection.surfaces {
        surface.by_guard = true;
    }
    let moment = if event.call_failed { Moment::AfterFailedTool } else { Moment::AfterTool };
    Ok(inject(moment, injection))
}

pub fn track(engine: &Engine, source: &Source, event: &HookEvent) -> Result<()> {
    if !hosts::agent(source.host).dialect.hears_before_tools {
        guard(engine, source, event, true)?;
    }
    let Some(call) = &event.call else { return Ok(()) };
    let Some(entry) = source.tool_call(engine, event.call_id.clone(), call)? else { return Ok(()) };
    heap::expect_growth(heap::FOR_WRITING);
    let has = |outcome| {
        entry.actions().iter().any(|action| action.outcome == outcome && action.class != ActionClass::Edit)
    };
    let (has_failed, has_passed) = (has(Outcome::Failed), has(Outcome::Passed));
    let shown = match call {
        ToolCall::Shell { output, .. } if has_failed && engine.config.get(keys::FIXES) => {
            recall_fixes(engine, source, event, output)
        }
        _ => Ok(Vec::new()),
    };
    // The call is journaled even if the look-up fails.
    let (mut writes, outcome) = match shown {
        Ok(writes) => (writes, Ok(())),
        Err(error) => (Vec::new(), Err(error)),
    };
    writes.push(Pending::Event(entry));
    engine.write_or_spool(&writes, || {
        if has_passed { fixes::learn(engine, &source.session, 1) } else { Ok(()) }
    })?;
    outcome.and(write(engine, &[], false))
}
