//! The one reply that a hook prints, and the deadline by which it must be out.
//!
//! The reply is global because a watchdog thread prints whatever is ready when the hook itself is too slow.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};
use std::time::{Duration, Instant};

use crate::hosts::{self, ForModel, Moment, Reply};
use crate::model::journal::Host;
use crate::sys::faults::FaultLog;
use crate::sys::{deadline::Deadline, process, timings};
use crate::text::safe;

const CRASHED: &str = "it crashed, perhaps because a file was cut short while it was being read";

struct State {
    reply: Reply,
    /// The reply is written in this host's dialect.
    host: Host,
    deadline: Option<Deadline>,
    /// This is `None` while pmb is switched off, when nothing may be written.
    run: Option<Run>,
    /// The host has sent a payload, so this run counts among the timings.
    has_payload: bool,
}

/// What the logs are told about this run of a hook.
struct Run {
    workspace: PathBuf,
    hook: &'static str,
    started: Instant,
    /// The fault to log if the deadline ends the run.
    too_slow: String,
}

static STATE: Mutex<State> = Mutex::new(State {
    reply: Reply::EMPTY,
    host: Host::ClaudeCode,
    deadline: None,
    run: None,
    has_payload: false,
});

fn state() -> MutexGuard<'static, State> {
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Has the workspace's logs note this run: its time, and a fault if a crash or the deadline ends it.
pub fn log_run(workspace: &Path, hook: &'static str, started: Instant, allowed: Duration) {
    let too_slow = format!("it was stopped at its deadline of {} ms", allowed.as_millis());
    FaultLog::new(workspace).prepare_last_words(hook, &too_slow, CRASHED);
    state().run = Some(Run { workspace: workspace.to_owned(), hook, started, too_slow });
}

/// Names the host that sent the payload, and that the reply is for.
pub fn address(host: Host) {
    let mut state = state();
    state.host = host;
    state.has_payload = true;
}

/// Ends the process at `moment`, which SQLite survives. While there is nothing to print, a timer of the
/// kernel does that, since a thread costs a tenth of a silent hook's time.
pub fn end_at(moment: Instant) {
    let deadline = Deadline::at(moment);
    state().deadline = Some(deadline);
    if !process::exit_quietly_after(Some(deadline.left())) {
        start_watchdog();
    }
}

/// Replaces the kernel's timer with a thread that prints the reply before it ends the process.
pub fn start_watchdog() {
    static STARTED: Once = Once::new();
    let Some(deadline) = state().deadline else { return };
    STARTED.call_once(|| {
        let watchdog = std::thread::Builder::new().stack_size(64 << 10).spawn(move || {
            std::thread::sleep(deadline.left());
            finish_late()
        });
        if watchdog.is_ok() {
            process::exit_quietly_after(None);
        }
    });
}

pub fn add_context(moment: Moment, text: &str) {
    if !text.is_empty() {
        start_watchdog();
        state().reply.add_context(moment, text);
    }
}

pub fn deny(reason: String) {
    start_watchdog();
    state().reply.for_model = Some(ForModel::Denial(reason));
}

/// Adds a line for the user, which the model does not see.
pub fn tell(line: &str) {
    start_watchdog();
    state().reply.add_message(&safe::one_line(line));
}

/// Prints the reply and exits. The lock is held to the end, so a reply is never printed twice or cut short.
pub fn finish() -> ! {
    let state = state();
    state.send();
    process::exit_now()
}

fn finish_late() -> ! {
    let state = state();
    state.send();
    if let Some(run) = &state.run {
        FaultLog::new(&run.workspace).add(run.hook, &run.too_slow);
    }
    process::exit_now()
}

impl State {
    fn send(&self) {
        if !self.reply.is_empty() {
            let json = (hosts::agent(self.host).dialect.write)(&self.reply);
            let _ = writeln!(std::io::stdout(), "{json}");
        }
        if self.has_payload
            && let Some(run) = &self.run
        {
            let chars = self.reply.context().map_or(0, str::len);
            timings::add(&run.workspace, true, run.hook, run.started.elapsed(), chars);
        }
    }
}
