//! Turns what a host reports into redacted journal events.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::conversation;
use crate::config::keys;
use crate::engine::Engine;
use crate::hosts::payload::ToolCall;
use crate::model::given::{Given, Trigger};
use crate::model::journal::{Action, ActionClass, Event, Happening, Host, Outcome, TodoChange, Weighed};
use crate::model::{Time, new_ulid};
use crate::store::Pending;
use crate::sys::{files, git::Checkout};
use crate::teach::{self, Care, Reading};
use crate::text::closing::Closing;
use crate::text::redact::{Redactor, is_secrets_file, strip_private};
use crate::text::shell::{self, Syntax};
use crate::text::{output, signature};

const PROMPT_CHARS: usize = 1000;
/// This covers every line of a request from which a live note can come.
const UNREAD_CHARS: usize = 10_000;
const ANSWER_CHARS: usize = 500;
pub const SUBJECT_CHARS: usize = 300;
const ERROR_CHARS: usize = 200;
const EDIT_CHARS: usize = 1000;
const TODO_CHARS: usize = 160;
const MAX_ACTIONS: usize = 50;

/// The host, session, turn and folder that an event comes from.
#[derive(Clone)]
pub struct Source {
    pub host: Host,
    pub session: String,
    pub turn: Option<String>,
    /// The folder that decides the project.
    pub folder: PathBuf,
    /// The folder of the agent's shell, if the shell has moved. Relative paths start there.
    pub shell_folder: Option<PathBuf>,
}

/// The call id of a turn's first Stop, by which `codex-notify` sees that the hooks have run.
pub fn stop_call(turn: &str) -> String {
    format!("stop:{turn}")
}

impl Source {
    pub fn new(host: Host, session: String, turn: Option<String>, folder: PathBuf) -> Self {
        Self { host, session, turn, folder, shell_folder: None }
    }

    /// Keeps a session in the project that it started in, although Claude Code's folder follows the agent's
    /// `cd`. Only a session that started outside any repository takes the project of a repository that it
    /// enters.
    pub fn started_in(self, engine: &Engine, start: Option<PathBuf>) -> Self {
        let is_in_repository = |folder: &Path| Checkout::find(folder, &engine.paths.user_home).is_some();
        match start {
            Some(start)
                if start != self.folder && (is_in_repository(&start) || !is_in_repository(&self.folder)) =>
            {
                Self { folder: start, shell_folder: Some(self.folder.clone()), ..self }
            }
            _ => self,
        }
    }

    /// The folder from which the agent's relative paths start.
    pub fn working_folder(&self) -> &Path {
        self.shell_folder.as_ref().unwrap_or(&self.folder)
    }

    fn event(&self, call: Option<String>, what: Happening) -> Event {
        let Self { host, session, turn, folder, .. } = self.clone();
        Event { host, session, turn, call: call.unwrap_or_else(new_ulid), at: Time::now(), folder, what }
    }

    /// Begins the record of a text that a hook gives this session.
    pub fn given(&self, trigger: Trigger) -> Given {
        Given::new(self.host, &self.session, trigger)
    }

    /// Makes the event for a prompt, with the candidates that the gate weighed for it.
    pub fn prompt(&self, engine: &Engine, prompt: &str, weighed: Vec<Weighed>) -> Result<Event> {
        let call = self.turn.as_ref().map(|turn| format!("prompt:{turn}"));
        let text = engine.redactor()?.clean_and_shorten(prompt, PROMPT_CHARS);
        let whole = whole_if_shortened(engine, prompt, PROMPT_CHARS, conversation::PROMPT_CHARS)?;
        Ok(self.event(call, Happening::Prompt { text, weighed, lookup: None, whole }))
    }

    /// Makes the write that saves a prompt for a later process, which then learns from its request.
    pub fn unread(engine: &Engine, prompt: Event, request: &str) -> Result<Pending> {
        if !engine.config.get(keys::CAPTURE) {
            return Ok(Pending::Event(prompt));
        }
        Ok(Pending::Unread { prompt, request: engine.redactor()?.clean_and_shorten(request, UNREAD_CHARS) })
    }

    /// Returns an event with the rules and facts that a request states, if it states any, and whether the
    /// agent should be asked about the request.
    pub fn read(&self, engine: &Engine, request: &str, care: Care) -> Result<(Option<Event>, bool)> {
        if !engine.config.get(keys::CAPTURE) {
            return Ok((None, false));
        }
        let Reading { taught, is_worth_asking } = teach::read_with(engine, request, care)?;
        let event =
            if taught.is_empty() { None } else { Some(self.event(None, Happening::Teaching(taught))) };
        Ok((event, is_worth_asking))
    }

    /// Like [`Self::read`], but returns only the event.
    pub fn teaching(&self, engine: &Engine, request: &str, care: Care) -> Result<Option<Event>> {
        Ok(self.read(engine, request, care)?.0)
    }

    /// Makes the event for the end of a turn. `continued` says that the turn went on after an earlier Stop.
    pub fn stop(&self, engine: &Engine, answer: &str, continued: bool) -> Result<Event> {
        let whole = strip_private(answer);
        let redactor = engine.redactor()?;
        let mut answer = redactor.clean_and_shorten(&whole, ANSWER_CHARS);
        // A closing question survives the shortening, because the user's next prompt answers it.
        if answer.ends_with('…') && whole.trim_end().ends_with(['?', '？']) {
            let clean = redactor.clean(&whole);
            answer += crate::text::tail(clean.trim_end().lines().last().unwrap_or_default(), ANSWER_CHARS);
        }
        let call = if continued { None } else { self.turn.as_deref().map(stop_call) };
        let whole = match whole_if_shortened(engine, &whole, ANSWER_CHARS, conversation::ANSWER_CHARS)? {
            // Where conversations are not kept, the handoff still needs what the answer leaves open.
            None if whole.chars().nth(ANSWER_CHARS).is_some() => {
                Some(Closing::of(&redactor.clean_and_shorten(&whole, conversation::ANSWER_CHARS)).as_answer())
            }
            whole => whole,
        };
        Ok(self.event(call, Happening::Stop { answer, continued, whole }))
    }

    /// The language of a command of the agent's. `is_powershell` is what the tool's name says.
    pub fn syntax(&self, is_powershell: bool) -> Syntax {
        if is_powershell {
            Syntax::PowerShell
        } else if cfg!(windows) {
            (crate::hosts::agent(self.host).shell_on_windows)()
        } else {
            Syntax::Posix
        }
    }

    pub(super) fn touches_excluded(&self, engine: &Engine, line: &str, syntax: Syntax) -> bool {
        let is_excluded = |word: &String| {
            let path = if word.starts_with('~') {
                engine.paths.expand(word)
            } else {
                self.working_folder().join(word)
            };
            engine.config.excludes(&engine.paths, &path)
        };
        !engine.config.get(keys::EXCLUDED_FOLDERS).is_empty()
            && shell::parse_as(line, syntax)
                .iter()
                .any(|command| command.words().iter().chain(&command.writes).take(200).any(is_excluded))
    }

    /// Names a call for the record of what it was given, and keeps no more of it than the journal may.
    pub fn subject_of(&self, engine: &Engine, call: &ToolCall) -> Result<Option<String>> {
        let mut edited: Vec<String> = Vec::new();
        match call {
            ToolCall::Shell { command: line, is_powershell, .. } => {
                let syntax = self.syntax(*is_powershell);
                if self.touches_excluded(engine, line, syntax) {
                    return Ok(None);
                }
                for command in shell::parse_as(&strip_private(line), syntax) {
                    let secrets = command.edited_file().filter(|file| is_secrets_file(Path::new(file)));
                    edited.extend(secrets.map(|file| files::slashed(Path::new(&file))));
                }
                if edited.is_empty() {
                    return Ok(Some(engine.redactor()?.clean_and_shorten(line, SUBJECT_CHARS)));
                }
            }
            ToolCall::Edit(edits) => {
                for (file, _) in edits {
                    if !engine.config.excludes(&engine.paths, &self.working_folder().join(file)) {
                        edited.push(files::slashed(file));
                    }
                }
            }
            ToolCall::Record | ToolCall::Todos(_) => {}
        }
        if edited.is_empty() {
            return Ok(None);
        }
        Ok(Some(engine.redactor()?.clean_and_shorten(&format!("edit {}", edited.join(", ")), SUBJECT_CHARS)))
    }

    /// Makes the event for a tool call. Returns `None` for a call that only read, or that worked in an
    /// excluded folder.
    pub fn tool_call(&self, engine: &Engine, id: Option<String>, call: &ToolCall) -> Result<Option<Event>> {
        let mut actions = match call {
            ToolCall::Shell { command, is_powershell, output, outcome } => {
                let syntax = self.syntax(*is_powershell);
                if self.touches_excluded(engine, command, syntax) {
                    return Ok(None);
                }
                shell_actions(self.shell_folder.as_deref(), command, syntax, output, *outcome)
            }
            ToolCall::Edit(files) => files.iter().map(|(file, added)| edit(file, added)).collect(),
            ToolCall::Record => vec![action(ActionClass::Record, String::new(), Outcome::Passed)],
            ToolCall::Todos(change) => {
                let redactor = engine.redactor()?;
                let what = Happening::Todos(redacted_todos(redactor, change));
                return Ok(Some(self.event(id.map(|id| redactor.clean_id(&id)), what)));
            }
        };
        for action in actions.iter_mut().filter(|action| action.class == ActionClass::Edit) {
            action.subject = self.working_folder().join(&action.subject).to_string_lossy().into_owned();
        }
        actions.retain(|action| {
            action.class != ActionClass::Edit
                || !engine.config.excludes(&engine.paths, Path::new(&action.subject))
        });
        actions.truncate(MAX_ACTIONS);
        if actions.is_empty() {
            return Ok(None);
        }
        let redactor = engine.redactor()?;
        for action in &mut actions {
            redact(redactor, action);
        }
        Ok(Some(self.event(id.map(|id| redactor.clean_id(&id)), Happening::Actions(actions))))
    }
}

/// The journal keeps only the start of a message. This is the rest too, up to `most` characters, for the
/// conversation.
fn whole_if_shortened(engine: &Engine, text: &str, in_journal: usize, most: usize) -> Result<Option<String>> {
    if text.chars().nth(in_journal).is_none() || !engine.config.get(keys::CONVERSATIONS) {
        return Ok(None);
    }
    Ok(Some(engine.redactor()?.clean_and_shorten(text, most)))
}

pub(super) fn redacted_todos(redactor: &Redactor, change: &TodoChange) -> TodoChange {
    let mut change = change.clone();
    for item in change.items_mut() {
        item.text = crate::text::safe::one_line(&redactor.clean_and_shorten(&item.text, TODO_CHARS));
    }
    change
}

fn redact(redactor: &Redactor, action: &mut Action) {
    let room = if action.class == ActionClass::Edit { EDIT_CHARS } else { ERROR_CHARS };
    action.subject = redactor.clean_and_shorten(&action.subject, SUBJECT_CHARS);
    action.detail = redactor.clean_and_shorten(&action.detail, room);
    if !action.lead_up.is_empty() {
        action.lead_up = redactor.clean_and_shorten(&action.lead_up, SUBJECT_CHARS);
    }
}

fn action(class: ActionClass, subject: String, outcome: Outcome) -> Action {
    Action {
        class,
        subject,
        outcome,
        detail: String::new(),
        signature: String::new(),
        lead_up: String::new(),
    }
}

/// The text of a file that exists to hold secrets is not kept at all.
fn edit(file: &Path, added: &str) -> Action {
    let detail = if is_secrets_file(file) { "" } else { added };
    Action {
        detail: detail.to_owned(),
        ..action(ActionClass::Edit, file.to_string_lossy().into_owned(), Outcome::Passed)
    }
}

/// `moved_to` is the folder of the shell, if that has left the folder of the session.
fn shell_actions(
    moved_to: Option<&Path>,
    line: &str,
    syntax: Syntax,
    printed: &str,
    exit: Outcome,
) -> Vec<Action> {
    let printed = strip_private(printed);
    let mut actions = Vec::new();
    let mut shell = shell::Whereabouts::default();
    let change_to =
        |folder: &Path| format!("cd {}", shlex::try_quote(&files::slashed(folder)).unwrap_or_default());
    let mut lead_up: Vec<String> = moved_to.map(change_to).into_iter().collect();
    for command in shell::parse_as(&strip_private(line), syntax) {
        shell.follow(&command);
        let folder = &shell.folder;
        // The lead-up is read again as a line of a POSIX shell.
        if command.is_builtin_move() {
            let entered = Some(folder.as_path()).filter(|folder| !folder.as_os_str().is_empty());
            lead_up = moved_to.into_iter().chain(entered).map(change_to).collect();
        } else if command.prepares_shell() {
            lead_up.push(command.typed.join(" "));
        }
        if let Some(file) = command.edited_file() {
            actions.push(edit(&folder.join(file), command.here_document.as_deref().unwrap_or_default()));
            continue;
        }
        let class = command.class();
        let mut done =
            action(class, command.typed.join(" "), if command.is_masked { Outcome::Unknown } else { exit });
        match class {
            ActionClass::Read => continue,
            ActionClass::Commit => match output::commit_line(&printed) {
                Some((hash, subject)) => {
                    done.outcome = Outcome::Passed;
                    done.detail = format!("{hash} {subject}");
                }
                None => {
                    let is_quiet =
                        command.typed.iter().any(|word| word == "--quiet" || word.starts_with("-q"));
                    if done.outcome == Outcome::Unknown && !is_quiet && !printed.trim().is_empty() {
                        done.outcome = Outcome::Failed;
                    }
                    done.detail = command.commit_message().unwrap_or_default();
                }
            },
            ActionClass::Test | ActionClass::Build if done.outcome == Outcome::Unknown => {
                done.outcome = output::verdict(&printed)
            }
            ActionClass::Push | ActionClass::Deploy | ActionClass::Migration
                if done.outcome == Outcome::Unknown && output::verdict(&printed) == Outcome::Failed =>
            {
                done.outcome = Outcome::Failed;
            }
            _ => {}
        }
        // The same test command in another folder is another test.
        if matches!(class, ActionClass::Test | ActionClass::Build)
            && folder.is_relative()
            && folder.components().next().is_some()
        {
            done.subject = format!("cd {} && {}", files::slashed(folder), done.subject);
        }
        done.lead_up = lead_up.join(" && ");
        actions.push(done);
    }
    blame(&mut actions, &printed);
    actions
}

/// Finds from the output which command failed, since a whole `a && b && c` has only one exit code.
fn blame(actions: &mut Vec<Action>, printed: &str) {
    let is_check = |action: &Action| matches!(action.class, ActionClass::Test | ActionClass::Build);
    let suspects: Vec<usize> =
        (0..actions.len()).filter(|n| actions[*n].outcome == Outcome::Failed).collect();
    let checks = || suspects.iter().copied().filter(|n| is_check(&actions[*n]));
    let culprit = match output::verdict(printed) {
        Outcome::Failed if output::shows_tests(printed) => checks().next_back(),
        Outcome::Passed => None,
        _ => checks().next(),
    };
    let Some(culprit) = culprit.or(suspects.last().copied()) else { return };
    actions[culprit].detail = output::error_summary(printed);
    actions[culprit].signature = signature::signatures(printed).into_iter().next().unwrap_or_default();
    for &suspect in suspects.iter().rev() {
        if suspect < culprit {
            actions[suspect].outcome = Outcome::Passed;
        } else if suspect > culprit {
            // The commands after the one that failed never ran.
            actions.remove(suspect);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_command_of_a_line_gets_its_own_outcome() {
        use Outcome::{Failed, Passed, Unknown};
        for (line, printed, exit, expected) in [
            ("cd api && pytest | tail -3", "1 failed, 2 passed", Passed, "test failed"),
            ("cargo test 2>&1 | tail", "test result: ok. 3 passed; 0 failed", Passed, "test passed"),
            ("pytest && git commit -m x", "FAILED a.py::b\n1 failed", Failed, "test failed"),
            (
                "pytest && git commit -m x",
                "3 passed\nnothing to commit",
                Failed,
                "test passed, commit failed",
            ),
            ("cargo build && cargo test", "error[E0308]: mismatched types", Failed, "build failed"),
            (
                "git commit -m x && git push",
                "[main 1a2b3c4] x\nfatal: no remote",
                Failed,
                "commit passed, push failed",
            ),
            ("npm test", "", Unknown, "test unknown"),
            ("git commit -m x 2>&1 | tail -3", "nothing to commit", Passed, "commit failed"),
            ("git push 2>&1 | tail -3", "error: failed to push", Passed, "push failed"),
            ("npm run build && npm test", "3 passing\n1 failing", Failed, "build passed, test failed"),
            (
                "cargo test; cargo clippy",
                "test result: ok. 3 passed;\nerror: x",
                Failed,
                "test passed, build failed",
            ),
            ("ls && cat a.txt | grep x", "", Passed, ""),
            ("sed -i s/a/b/ a.py", "", Passed, "edit passed"),
        ] {
            let actions = shell_actions(None, line, Syntax::Posix, printed, exit);
            let found: Vec<_> =
                actions.iter().map(|action| format!("{} {}", action.class, action.outcome)).collect();
            assert_eq!(found.join(", "), expected, "{line}");
        }
    }
}
