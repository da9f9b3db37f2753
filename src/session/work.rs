//! Sums up a series of actions as the files, checks, commits and installs that it comes to.

use std::path::Path;

use crate::model::journal::{Action, ActionClass, Event, Outcome};
use crate::text::{safe, shorten};

/// The runs of one test, build, deploy or migration command.
pub struct Check<'a> {
    pub last: &'a Action,
    pub first_failure: Option<&'a Action>,
    /// Whether something was changed between the command's failing and its passing.
    pub was_fixed: bool,
    is_after_change: bool,
    changed_since_failure: bool,
}

#[derive(Default)]
pub struct Work<'a> {
    /// The edited files, in the order of their first edit.
    pub files: Vec<&'a str>,
    pub added_chars: usize,
    pub checks: Vec<Check<'a>>,
    pub commits: Vec<&'a Action>,
    pub installs: Vec<&'a Action>,
    pub has_pushed: bool,
    /// Whether the agent stored a memory itself.
    pub has_recorded: bool,
}

/// Whether `run` repeats an earlier one: with other flags, on a wider target, or on just what failed.
pub fn is_rerun(earlier: &Action, run: &Action) -> bool {
    let plain = |action: &Action| -> (Vec<String>, Vec<String>) {
        let mut commands = crate::text::shell::parse(&action.subject);
        let mut words = commands.pop().map(|command| command.words()).unwrap_or_default();
        words.retain(|word| !word.starts_with('-') && !word.starts_with("python") && word != "run");
        (commands.into_iter().flat_map(|cd| cd.typed).collect(), words)
    };
    if earlier.class != run.class || earlier.subject == run.subject {
        return earlier.class == run.class;
    }
    let ((old_folder, old), (folder, new)) = (plain(earlier), plain(run));
    let covers = |(new, old): (&String, &String)| old.starts_with(new.as_str());
    let is_what_failed =
        |target: &String| earlier.outcome != Outcome::Failed || earlier.detail.contains(target.as_str());
    old_folder == folder && new.iter().zip(&old).all(covers) && new.iter().skip(old.len()).all(is_what_failed)
}

impl<'a> Work<'a> {
    pub fn of(events: impl IntoIterator<Item = &'a Event>) -> Self {
        Self::of_actions(events.into_iter().flat_map(Event::actions))
    }

    pub fn of_actions(actions: impl IntoIterator<Item = &'a Action>) -> Self {
        let mut work = Self::default();
        for action in actions {
            let went_through = action.outcome != Outcome::Failed;
            match action.class {
                ActionClass::Edit => {
                    if !work.files.contains(&action.subject.as_str()) {
                        work.files.push(&action.subject);
                    }
                    work.added_chars += action.detail.chars().count();
                    work.note_change();
                }
                ActionClass::Install if went_through => {
                    work.installs.push(action);
                    work.note_change();
                }
                ActionClass::Other if went_through => work.note_change(),
                ActionClass::Test | ActionClass::Build | ActionClass::Deploy | ActionClass::Migration => {
                    work.add_check(action)
                }
                ActionClass::Commit if went_through => work.commits.push(action),
                ActionClass::Push if went_through => work.has_pushed = true,
                ActionClass::Record if went_through => work.has_recorded = true,
                _ => {}
            }
        }
        work
    }

    fn note_change(&mut self) {
        for check in &mut self.checks {
            check.changed_since_failure = true;
        }
    }

    fn add_check(&mut self, run: &'a Action) {
        let known = self.checks.iter().position(|check| is_rerun(check.last, run));
        let index = known.unwrap_or(self.checks.len());
        if known.is_none() {
            self.checks.push(Check {
                last: run,
                first_failure: None,
                was_fixed: false,
                is_after_change: false,
                changed_since_failure: false,
            });
        }
        let check = &mut self.checks[index];
        match run.outcome {
            Outcome::Failed => {
                check.first_failure.get_or_insert(run);
                check.was_fixed = false;
                check.changed_since_failure = false;
            }
            Outcome::Passed => check.was_fixed = check.first_failure.is_some() && check.changed_since_failure,
            Outcome::Unknown => {}
        }
        check.last = run;
        check.is_after_change = !self.files.is_empty();
    }

    /// Whether a test or build ran on the edits.
    pub fn was_checked(&self) -> bool {
        self.checks.iter().any(|check| check.is_after_change)
    }

    /// Lists the edited files relative to `top`, as in "a.rs, b.rs and 3 more".
    pub fn file_list(&self, top: &Path, most: usize) -> String {
        let named =
            self.files.iter().take(most).map(|file| relative(file, top)).collect::<Vec<_>>().join(", ");
        match self.files.len().saturating_sub(most) {
            0 => named,
            more => format!("{named} and {more} more"),
        }
    }
}

/// A file's path from `top`, or the path as given if the file lies elsewhere.
pub fn relative(file: &str, top: &Path) -> String {
    let whole = crate::sys::files::resolve(Path::new(file));
    let path = crate::sys::files::slashed(whole.strip_prefix(top).unwrap_or(Path::new(file)));
    // Claude Code may enter a worktree of its own inside the project in the middle of a session.
    match path.strip_prefix(".claude/worktrees/").and_then(|rest| rest.split_once('/')) {
        Some((_, in_worktree)) => in_worktree.to_owned(),
        None => path,
    }
}

/// An action's command, shortened and in backticks.
pub fn quoted(action: &Action) -> String {
    format!("`{}`", shorten(&safe::one_line(&action.subject), 100))
}

impl Check<'_> {
    pub fn is_failing(&self) -> bool {
        self.last.outcome == Outcome::Failed
    }

    /// Tells how the command went, as in "`make` failed (no rule), then passed."
    pub fn sentence(&self) -> String {
        let cause =
            |run: &Action| if run.detail.is_empty() { String::new() } else { format!(" ({})", run.detail) };
        let command = quoted(self.last);
        match (self.last.outcome, self.first_failure) {
            (Outcome::Failed, _) => format!("{command} still fails{}.", cause(self.last)),
            (Outcome::Passed, Some(failure)) => format!("{command} failed{}, then passed.", cause(failure)),
            (Outcome::Passed, None) => format!("{command} passed."),
            (Outcome::Unknown, _) => format!("Ran {command}."),
        }
    }
}
