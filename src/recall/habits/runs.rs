//! Reads the runs of commands out of the events of a journal or a transcript.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::engine::{Engine, Place};
use crate::model::journal::{Action, ActionClass, Event, Outcome};
use crate::store::Run;
use crate::sys::files;
use crate::text::{habit, safe, shell};

/// Collects runs by the id of their project.
#[derive(Default)]
pub struct Runs {
    pub by_project: BTreeMap<Option<String>, Vec<Run>>,
    places: HashMap<PathBuf, Place>,
}

impl Runs {
    pub fn add(&mut self, engine: &Engine, event: &Event, is_from_transcript: bool) -> Result<()> {
        for action in event.actions().iter().filter(|action| is_judged_command(action)) {
            if !self.places.contains_key(&event.folder) {
                self.places.insert(event.folder.clone(), engine.place(&event.folder)?);
            }
            let place = &self.places[&event.folder];
            let Some(command) = line_from_root(action, &event.folder, place) else { continue };
            self.by_project.entry(place.project_id()).or_default().push(Run {
                at: event.at,
                command,
                has_passed: action.outcome == Outcome::Passed,
                session: event.session.clone(),
                is_from_transcript,
            });
        }
        Ok(())
    }
}

fn is_judged_command(action: &Action) -> bool {
    use ActionClass::{Build, Deploy, Install, Migration, Other, Test};
    action.outcome != Outcome::Unknown
        && matches!(action.class, Test | Build | Deploy | Migration | Install | Other)
}

/// The line that repeats an action from the project's root. A command that ran elsewhere has none.
fn line_from_root(action: &Action, start: &Path, place: &Place) -> Option<String> {
    let mut before = shell::parse(&action.subject);
    let command = habit::repeatable(&before.pop()?)?;
    if !action.lead_up.is_empty() {
        before = shell::parse(&action.lead_up);
    }
    let (mut folder, mut parts) = (start.to_owned(), Vec::new());
    for step in before {
        match step.new_folder() {
            Some(target) if target.contains(['$', '~', '…']) || target == "-" => return None,
            // A host may report the folder that the shell has after the command, and so after its `cd`.
            Some(target)
                if folder.ends_with(target.trim_start_matches("./")) && !folder.join(&target).is_dir() => {}
            Some(target) => folder.push(target),
            None => parts.push(step.typed.join(" ")),
        }
    }
    if !parts.iter().all(|part| habit::stands_alone(part)) {
        return None;
    }
    let inside = files::slashed(files::resolve(&folder).strip_prefix(&place.top).ok()?);
    if inside.contains("..") {
        return None;
    } else if !inside.is_empty() {
        parts.insert(0, format!("cd {}", shlex::try_quote(&inside).ok()?));
    }
    parts.push(command);
    Some(safe::printable(&parts.join(" && ")))
}
