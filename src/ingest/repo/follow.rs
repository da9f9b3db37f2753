//! Keeps the notes of imported repositories current. A hook only looks at a few files' times, and leaves the
//! reading to the background run.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::find::Found;
use crate::config::keys;
use crate::engine::Engine;
use crate::ingest::tracker::file_stamp;
use crate::model::time::MINUTE;
use crate::model::{Time, stable_hash};
use crate::store::Followed;
use crate::sys::git::Checkout;

/// A hook looks at no more paths than this.
const MAX_WATCHED: usize = 48;
/// A session's start has the whole repository searched again after this long, for the changes that no
/// watched path shows.
const SEARCH_INTERVAL: i64 = 10 * MINUTE;

fn stamp_of(paths: &[PathBuf]) -> String {
    let stamps: String = paths.iter().map(|path| file_stamp(path)).collect();
    format!("{:016x}", stable_hash(&stamps))
}

/// Notes the state of a checkout. A folder's time shows a new file, and HEAD's log a commit or a switch.
pub(super) fn sight(top: &Path, found: &[Found]) -> Followed {
    let mut watched = vec![top.to_owned()];
    watched.extend(Checkout::at(top).map(|checkout| checkout.log_file()));
    for file in found {
        for path in file.path.ancestors().take(2) {
            if watched.len() < MAX_WATCHED && !watched.iter().any(|known| known == path) {
                watched.push(path.to_owned());
            }
        }
    }
    Followed { top: top.to_owned(), read_at: Time::now(), stamp: stamp_of(&watched), watched }
}

fn has_changed(followed: &Followed) -> bool {
    followed.stamp != stamp_of(&followed.watched)
}

/// Whether the background run has to read the repository of `folder` again. A project follows the checkout
/// in which a session last started.
pub fn needs_reading(engine: &Engine, folder: &Path, is_session_start: bool) -> Result<bool> {
    if !engine.config.get(keys::FOLLOW_REPO) {
        return Ok(false);
    }
    let store = engine.store()?;
    let mut all = store.followed_repositories()?;
    if !is_session_start || all.is_empty() {
        return Ok(all.values().any(|followed| folder.starts_with(&followed.top) && has_changed(followed)));
    }
    let place = engine.place(folder)?;
    let Some((project, followed)) = place.project_id().and_then(|project| all.remove_entry(&project)) else {
        // The project of a followed folder has another id after a merge.
        return Ok(all.values().any(|followed| followed.top == place.top && has_changed(followed)));
    };
    if followed.top == place.top && followed.read_at > Time::now().minus(SEARCH_INTERVAL) {
        return Ok(has_changed(&followed));
    }
    let read_at = if followed.top == place.top { followed.read_at } else { Time(0) };
    store.set_followed(
        &project,
        Some(&Followed { top: place.top, stamp: String::new(), read_at, ..followed }),
    )?;
    Ok(true)
}

/// Reads again the repositories that show a change.
pub fn read_changed(engine: &Engine) -> Result<()> {
    read_those(engine, has_changed)
}

pub fn read_all(engine: &Engine) -> Result<()> {
    read_those(engine, |_| true)
}

fn read_those(engine: &Engine, is_due: fn(&Followed) -> bool) -> Result<()> {
    if !engine.config.get(keys::FOLLOW_REPO) {
        return Ok(());
    }
    let mut outcome = Ok(());
    for (project, followed) in engine.store()?.followed_repositories()? {
        // A checkout that has been moved or removed keeps its notes until a session starts in another one.
        if followed.top.is_dir() && is_due(&followed) && !engine.config.excludes(&engine.paths, &followed.top)
        {
            outcome = outcome.and(read_again(engine, &project, followed));
        }
    }
    outcome
}

fn read_again(engine: &Engine, project: &str, followed: Followed) -> Result<()> {
    let store = engine.store()?;
    let place = engine.place(&followed.top)?;
    if place.top != followed.top || place.project_id().as_deref() != Some(project) {
        store.set_followed(project, None)?;
        // The project is gone if it was merged into this one. Otherwise the folder now holds another
        // repository, which nobody has asked to import.
        if place.top != followed.top || store.project(project)?.is_some() {
            return Ok(());
        }
    }
    match super::import(engine, &place, false) {
        // A repository that is over a limit must not be searched again at every prompt.
        Err(error) if !crate::store::is_fault(&error) && !crate::store::is_busy(&error) => {
            store
                .set_followed(project, Some(&Followed { stamp: stamp_of(&followed.watched), ..followed }))?;
            Err(error)
        }
        outcome => outcome.map(drop),
    }
}
