//! Takes in the turns of conversations that an export holds.

use anyhow::{Context, Result, ensure};

use super::sink::Report;
use crate::config::keys;
use crate::engine::Engine;
use crate::model::conversation::KeptTurn;
use crate::model::new_ulid;
use crate::store::Store;
use crate::text::safe;

const MAX_TEXT_BYTES: usize = 1 << 20;
const MAX_FILES: usize = 1000;
const MAX_NAME_BYTES: usize = 4096;

/// Redacts and validates a turn.
pub fn checked(engine: &Engine, mut turn: KeptTurn) -> Result<KeptTurn> {
    ensure!(engine.config.get(keys::CONVERSATIONS), "it is a turn, and conversations.enabled is false");
    ensure!(turn.text_bytes() <= MAX_TEXT_BYTES, "its messages are over the limit of 1 MB");
    ensure!(turn.files.len() <= MAX_FILES, "it names more than {MAX_FILES} files");
    ensure!(!turn.session.is_empty() && !turn.name.is_empty(), "its session and turn must not be empty");
    ensure!(turn.started_at <= turn.ended_at, "its ended_at is before its created_at");
    turn.ulid = ulid::Ulid::from_string(&turn.ulid).ok().context("its ulid is not a ULID")?.to_string();
    let redactor = engine.redactor()?;
    for name in [&mut turn.session, &mut turn.name].into_iter().chain(&mut turn.branch).chain(&mut turn.files)
    {
        ensure!(name.len() <= MAX_NAME_BYTES, "an id, a branch or a file's name is over the limit of 4 KB");
        *name = redactor.clean_id(name);
    }
    for message in &mut turn.messages {
        message.text = safe::printable(redactor.clean(&message.text).trim());
    }
    turn.messages.retain(|message| message.text.contains(char::is_alphanumeric));
    ensure!(!turn.messages.is_empty(), "it has no message with any words");
    Ok(turn)
}

/// Stores a checked turn and counts it. A turn that the store has is replaced only by one that went on longer.
pub fn store(store: &Store, mut turn: KeptTurn, dry_run: bool, report: &mut Report) -> Result<()> {
    let holder = store.turn_by_ulid_end(&turn.ulid)?;
    let is_ulid_taken = holder.is_some();
    let old =
        holder.filter(|old| old.session == turn.session).or(store.turn_named(&turn.session, &turn.name)?);
    match old {
        Some(old) if old.is_erased() => {
            report.erased += 1;
            return Ok(());
        }
        Some(old) if old.ended_at >= turn.ended_at => {
            report.unchanged += 1;
            return Ok(());
        }
        Some(old) => {
            report.updated += 1;
            turn = KeptTurn { id: old.id, ulid: old.ulid, project: old.project, ..turn };
        }
        None if store.was_turn_erased(&turn.session, &turn.name, turn.started_at)? => {
            report.erased += 1;
            return Ok(());
        }
        None => {
            report.added += 1;
            if is_ulid_taken {
                turn.ulid = new_ulid();
            }
        }
    }
    if dry_run {
        return Ok(());
    }
    let erased = store.erased_quotes(&turn.session)?;
    for message in &mut turn.messages {
        erased.cut(&mut message.text);
    }
    store.put_turn(&turn)
}
