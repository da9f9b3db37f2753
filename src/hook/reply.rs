//! The one reply that a hook prints, and the deadline by which it must be out.
//!
//! The reply is global because a watchdog thread prints whatever is ready when the hook itself is too slow.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};
use std::time::{Duration, Instant};

use crate::chores::catch_up;
use crate::config::Paths;
use crate::hosts::{self, ForModel, Hook, Moment, Reply};
use crate::model::journal::Host;
use crate::recording;
use crate::store::Held;
use crate::sys::faults::{Fault, FaultKind, FaultLog};
use crate::sys::timer::{self, LastWords, LogFile};
use crate::sys::{deadline::Deadline, process, timings};
use crate::text::safe;

pub const MISSED_CHECK: &str = "pmb missed its check of this call against your enforced rules, so the call was not denied. Run `pmb doctor`.";
const CRASHED: &str = "it crashed, perhaps because a file was cut short while it was being read";

struct State {
    reply: Reply,
    is_sent: bool,
    /// The reply is written in this host's dialect.
    host: Host,
    /// This is `None` in a hook whose reply no model hears.
    moment: Option<Moment>,
    deadline: Option<Deadline>,
    /// This is `None` while pmb is switched off, when nothing may be written.
    run: Option<Run>,
    /// The host has sent a payload, so this run counts among the timings.
    has_payload: bool,
    /// If the deadline ends the run, a background process finishes its work in this workspace.
    unfinished_in: Option<Paths>,
    /// The spool file that stands in for writes which the hook has yet to make.
    held: Option<Held>,
}

/// What the logs are told about this run of a hook.
struct Run {
    workspace: PathBuf,
    hook: &'static str,
    started: Instant,
    allowed: Duration,
}

static STATE: Mutex<State> = Mutex::new(State {
    reply: Reply::EMPTY,
    is_sent: false,
    host: Host::ClaudeCode,
    moment: None,
    deadline: None,
    run: None,
    has_payload: false,
    unfinished_in: None,
    held: None,
});

fn state() -> MutexGuard<'static, State> {
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Has the workspace's logs note this run: its time, and a fault if it crashes or misses the deadline.
/// `checks_for` is the host whose tool call this run checks against the enforced rules.
pub fn log_run(
    workspace: &Path,
    hook: &'static str,
    started: Instant,
    allowed: Duration,
    checks_for: Option<Host>,
) {
    let log = FaultLog::new(workspace);
    log.rotate_if_full();
    let line = |kind, message: &str| Fault::new(kind, hook, message).line();
    let late = |kind, what: &str| line(kind, &format!("{what} its deadline of {} ms", allowed.as_millis()));
    timer::set_last_words(LastWords {
        log: LogFile::new(log.path()),
        without_payload: late(FaultKind::Payload, "no whole payload had come by"),
        before_vital_work: match checks_for {
            Some(_) => late(FaultKind::MissedCheck, "it had not checked the enforced rules long after"),
            None => late(FaultKind::Timeout, "it had saved nothing long after"),
        },
        after_vital_work: late(FaultKind::Timeout, "it was stopped at"),
        at_crash: line(FaultKind::Failure, CRASHED),
        apology: checks_for.map(reply_to_missed_check).unwrap_or_default(),
    });
    state().run = Some(Run { workspace: workspace.to_owned(), hook, started, allowed });
}

/// This is empty for a host that has no way to tell the user.
fn reply_to_missed_check(host: Host) -> String {
    let dialect = hosts::agent(host).dialect;
    if !dialect.shows_messages_of.contains(&Hook::Guard) {
        return String::new();
    }
    let mut reply = Reply::EMPTY;
    reply.add_message(MISSED_CHECK);
    format!("{}\n", (dialect.write)(&reply))
}

/// Names the host that sent the payload, and that the reply is for.
pub fn address(host: Host) {
    let mut state = state();
    state.host = host;
    state.has_payload = true;
}

/// Ends the process at `moment`, which SQLite survives, or as soon after it as vital work allows. While there
/// is nothing to print, a timer of the kernel does that, since a thread costs a tenth of a silent hook's time.
pub fn end_at(moment: Instant) {
    let deadline = Deadline::at(moment);
    state().deadline = Some(deadline);
    if !timer::set_alarm(Some(deadline.left())) {
        start_watchdog();
    }
}

/// Replaces the kernel's timer with a thread that prints the reply before it ends the process.
pub fn start_watchdog() {
    static STARTED: Once = Once::new();
    let Some(deadline) = state().deadline else { return };
    STARTED.call_once(|| {
        let watchdog = std::thread::Builder::new().stack_size(256 << 10).spawn(move || {
            // A hook that is late already gets a tick, as it would from the kernel's timer.
            std::thread::sleep(if deadline.has_passed() { timer::TICK } else { deadline.left() });
            while timer::grants_another_tick() {
                std::thread::sleep(timer::TICK);
            }
            finish_late()
        });
        if watchdog.is_ok() {
            timer::set_alarm(None);
        }
    });
}

/// Has a background process do what the deadline keeps this hook from doing. `held` goes to that process too,
/// unless [`take_held`] comes first.
pub fn finish_in_background_if_late(paths: &Paths, held: Option<Held>) {
    let mut state = state();
    state.unfinished_in = Some(paths.clone());
    state.held = held;
    drop(state);
    start_watchdog();
}

pub fn take_held() -> Option<Held> {
    state().held.take()
}

pub fn set_moment(moment: Option<Moment>) {
    state().moment = moment;
}

/// Whether the model hears the context that this hook adds.
pub fn is_heard() -> bool {
    state().moment.is_some()
}

/// How many more characters of context the reply can take.
pub fn room() -> usize {
    /// Hosts cut or drop what goes beyond this.
    const MAX_CONTEXT_CHARS: usize = 10_000;

    MAX_CONTEXT_CHARS.saturating_sub(state().reply.context().map_or(0, |text| text.chars().count() + 1))
}

pub fn add_context(text: &str) {
    let moment = state().moment;
    if let Some(moment) = moment
        && !text.is_empty()
    {
        start_watchdog();
        state().reply.add_context(moment, text);
    }
}

/// Prints the denial at once, so that nothing which happens later can lose it.
pub fn deny(reason: String) {
    let mut state = state();
    state.reply.for_model = Some(ForModel::Denial(reason));
    // The last tick must not add its apology to the denial.
    timer::set_alarm(None);
    state.send();
    timer::end_vital_work();
    timer::set_alarm(state.deadline.map(|deadline| deadline.left().max(timer::TICK)));
}

/// Whether the reply is out, so that nothing can be added to it.
pub fn is_sent() -> bool {
    state().is_sent
}

/// Adds a line for the user, which the model does not see.
pub fn tell(line: &str) {
    start_watchdog();
    state().reply.add_message(&safe::one_line(line));
}

/// Prints the reply and exits. The lock is held to the end, so a reply is never printed twice or cut short.
pub fn finish() -> ! {
    let mut state = state();
    timer::end_vital_work();
    state.send();
    state.log_time();
    if let Some(run) = &state.run
        && run.started.elapsed() > run.allowed
    {
        timer::set_alarm(None);
        let (took, allowed) = (run.started.elapsed().as_millis(), run.allowed.as_millis());
        let message = format!("it took {took} ms, past its deadline of {allowed} ms");
        FaultLog::new(&run.workspace).add_as(FaultKind::Timeout, run.hook, &message);
    }
    recording::run::save();
    process::exit_now()
}

fn finish_late() -> ! {
    let mut state = state();
    state.send();
    state.log_time();
    state.held = None;
    if let Some(paths) = &state.unfinished_in {
        let _ = catch_up::start(paths);
    }
    recording::run::save();
    timer::exit_late()
}

impl State {
    fn send(&mut self) {
        if !self.reply.is_empty() && !self.is_sent {
            let json = (hosts::agent(self.host).dialect.write)(&self.reply);
            if !json.is_null() {
                // Formatting straight into the stream would make a system call for every kilobyte.
                let _ = std::io::stdout().write_all(format!("{json}\n").as_bytes());
            }
            self.is_sent = true;
            recording::run::note_reply(&json);
        }
    }

    fn log_time(&self) {
        if self.has_payload
            && let Some(run) = &self.run
        {
            timings::add(&run.workspace, true, run.hook, run.started.elapsed());
        }
    }
}
