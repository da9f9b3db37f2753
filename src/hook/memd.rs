//! What a session's start and each prompt do about MEMD.md.

use std::path::Path;

use anyhow::Result;

use super::reply;
use crate::chores::catch_up;
use crate::engine::Engine;
use crate::memd::{self, Intake};

/// Takes in the file's changes. The user hears why a file is refused once in each session.
pub fn sync(engine: &Engine, folder: &Path, session: &str) -> Result<()> {
    if !folder.ancestors().any(|folder| folder.join(memd::NAME).symlink_metadata().is_ok()) {
        return Ok(());
    }
    let place = engine.place(folder)?;
    match memd::sync(engine, &place)? {
        Intake::Done => Ok(()),
        Intake::Waiting => catch_up::start(&engine.paths),
        Intake::Refused(reason) => {
            let store = engine.store()?;
            if store.was_told(session, &reason)? {
                return Ok(());
            }
            reply::tell(&format!("pmb: {reason}."));
            store.write(|| store.mark_told(session, &reason))
        }
    }
}
