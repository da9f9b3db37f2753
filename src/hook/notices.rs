//! What the user is told about their lessons, about upgrades, about faults and about a pause.

use anyhow::Result;

use super::reply::{MISSED_CHECK, tell};
use crate::config::{Paths, keys};
use crate::engine::Engine;
use crate::hosts::Hook;
use crate::model::{Memory, Origin, Scope};
use crate::recall::junk;
use crate::store::Shelf;
use crate::sys::faults::{FaultKind, FaultLog};
use crate::teach::Kept;
use crate::text::{shorten, tail};

fn named(memory: &Memory) -> (String, &str) {
    (shorten(&memory.text, 80), memory.short_id())
}

pub fn of_teaching(kept: &Kept) {
    let memory = kept.memory();
    let (text, id) = named(memory);
    match kept {
        // A draft does nothing until someone settles it.
        _ if memory.draft => {}
        Kept::New(_, succession) => {
            tell(&format!("pmb saved the {} \"{text}\" (undo: pmb forget {id})", memory.kind));
            for (text, id) in succession.replaced.iter().map(named) {
                tell(&format!("It replaces \"{text}\" (undo: pmb restore {id})"));
            }
            for (text, id) in succession.waiting.iter().map(named) {
                tell(&format!("You still enforce \"{text}\" (to end that: pmb lessons retire {id})"));
            }
        }
        Kept::Changed(_, old) => {
            tell(&format!("pmb saved the fact \"{text}\" (undo: pmb restore {})", tail(old, 8)))
        }
        Kept::Strengthened(_) => {
            tell(&format!("pmb already has the {} \"{text}\" ({id}), and now ranks it higher", memory.kind))
        }
    }
}

/// A rule that keeps being broken is either wrong or badly needed, and only the user knows which.
pub fn ask_about_broken_rule(engine: &Engine, scope: impl FnOnce() -> Result<Scope>) -> Result<()> {
    let store = engine.store()?;
    let broken = store.broken_rules_to_ask_about()?;
    if broken.is_empty() {
        return Ok(());
    }
    let scope = scope()?;
    let Some((rule, times)) = broken.iter().find(|(rule, _)| scope.sees(rule) && !rule.is_repository_note())
    else {
        return Ok(());
    };
    store.write(|| store.note_asked(&rule.ulid))?;
    let (text, id) = named(rule);
    tell(&format!(
        "pmb: the agent has broken the rule \"{text}\" {times} times. Decide with `pmb lessons retire|reword|enforce {id}`."
    ));
    Ok(())
}

/// After an upgrade, the user should know why some notes have gone quiet.
pub fn tell_of_junk_once(engine: &Engine) -> Result<()> {
    const MARK: &str = "told_of_junk";

    let store = engine.store()?;
    if store.meta::<bool>(MARK)?.is_some() {
        return Ok(());
    }
    let junk = junk::all(engine, &Scope::All, Shelf::Live)?;
    store.write(|| store.set_meta(MARK, true))?;
    if !junk.is_empty() {
        let notes = crate::text::count(junk.len(), "note", "notes");
        tell(&format!(
            "pmb no longer injects {notes} that it once took from pastes, questions or one-off requests. \
             `pmb lessons sweep --all` lists them."
        ));
    }
    Ok(())
}

/// Whoever has upgraded agreed to a pmb that kept less.
pub fn tell_of_conversations_once(engine: &Engine) -> Result<()> {
    let Some(store) = engine.store_if_open() else { return Ok(()) };
    if !engine.config.get(keys::CONVERSATIONS) || !store.are_conversations_untold()? {
        return Ok(());
    }
    if store.write(|| store.set_conversations_told())? {
        tell(&format!(
            "pmb: since this upgrade, {} `pmb import claude-code`, or another agent's name, adds past sessions.",
            crate::health::what_is_kept(&engine.config)
        ));
    }
    Ok(())
}

/// A store that was emptied works like a new one, so nothing else would tell the user.
pub fn tell_of_loss_once(engine: &Engine) -> Result<()> {
    let Some(store) = engine.store_if_open() else { return Ok(()) };
    if !store.may_have_lost_memories()? || store.is_loss_told()? {
        return Ok(());
    }
    if crate::backup::find_loss(engine)?.is_some() {
        store.write(|| store.set_loss_told())?;
        tell("pmb's store was emptied or deleted, so your memories are missing. Run `pmb doctor`.");
    } else if store.last_seq()? > 0 {
        // Later hooks need not read the snapshots again.
        store.write(|| store.settle_loss())?;
    }
    Ok(())
}

/// Tells of a fault that its own hook could not tell of, such as a timeout.
pub fn of_faults(paths: &Paths) {
    if let Some(fault) = FaultLog::new(&paths.workspace).claim_notice_of_last() {
        tell(&format!("pmb had a {} in {}: {}. Run `pmb doctor`.", fault.kind, fault.place, fault.message));
    }
}

pub fn of_call_too_large(paths: &Paths) {
    let message = "a call was too large to be checked whole against the enforced rules";
    FaultLog::new(&paths.workspace).add_as(FaultKind::MissedCheck, Hook::Guard.name(), message);
    tell(MISSED_CHECK);
}

/// A session that a variable switches off, such as pmb's own call of an LLM, may have no user to tell.
pub fn is_pause_by_agent_untold(paths: &Paths) -> bool {
    std::fs::read_to_string(paths.pause_mark()).is_ok_and(|origin| origin == Origin::Agent.name())
        && paths.switched_off() == Some(Paths::PAUSED)
}

/// A pause stops the checks of enforced rules, so the user must hear of one that they did not make.
pub fn of_pause_by_agent(paths: &Paths) {
    tell(
        "pmb was paused by an agent, so your enforced rules are not checked. `pmb resume` turns it back on.",
    );
    // An empty mark keeps the pause and ends the notice. A mark that `pmb resume` just removed stays away.
    let _ = std::fs::File::options().write(true).truncate(true).open(paths.pause_mark());
}
