//! What the user is told about their lessons.

use anyhow::Result;

use super::reply::tell;
use crate::engine::Engine;
use crate::model::{Memory, Scope};
use crate::teach::Kept;
use crate::text::{shorten, tail};

fn named(memory: &Memory) -> (String, &str) {
    (shorten(&memory.text, 80), tail(&memory.ulid, 8))
}

pub fn of_teaching(kept: &Kept) {
    let (Kept::New(memory) | Kept::Changed(memory, _) | Kept::Strengthened(memory)) = kept;
    let (text, id) = named(memory);
    match kept {
        // Doubtful ones are too many to speak of.
        _ if memory.draft => {}
        Kept::New(_) => tell(&format!("pmb saved the {} \"{text}\" (undo: pmb forget {id})", memory.kind)),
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
    let Some(scope) = (!broken.is_empty()).then(scope).transpose()? else { return Ok(()) };
    let Some((rule, times)) = broken.iter().find(|(rule, _)| scope.sees(rule)) else { return Ok(()) };
    store.write(|| store.note_asked(&rule.ulid))?;
    let (text, id) = named(rule);
    tell(&format!(
        "pmb: the agent has broken the rule \"{text}\" {times} times. Decide with `pmb lessons retire|reword|enforce {id}`."
    ));
    Ok(())
}
