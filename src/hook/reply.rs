//! The one JSON object that a hook prints. Whoever answers first takes it: the hook, or its watchdog.

use std::io::Write;
use std::path::PathBuf;
use std::sync::{Mutex, Once, OnceLock};
use std::time::Instant;

use serde_json::{Map, Value, json};

use crate::hosts::dialect;
use crate::model::journal::Host;
use crate::sys::{deadline::Deadline, process, timings};
use crate::text::safe;

static REPLY: Mutex<Option<Map<String, Value>>> = Mutex::new(None);

static HOST: OnceLock<Host> = OnceLock::new();

static DEADLINE: OnceLock<Deadline> = OnceLock::new();

static TIMED: OnceLock<(PathBuf, &str, Instant)> = OnceLock::new();

/// Has the hook's time noted in that workspace, once the reply is out.
pub fn time(workspace: PathBuf, hook: &'static str, started: Instant) {
    let _ = TIMED.set((workspace, hook, started));
}

/// Says whose dialect the reply is in.
pub fn address(host: Host) {
    let _ = HOST.set(host);
}

/// Ends the process at `moment`. SQLite survives that. While there is nothing to print, a timer does it,
/// since a thread costs a tenth of a silent hook's time.
pub fn end_at(moment: Instant) {
    let left = DEADLINE.get_or_init(|| Deadline::at(moment)).left();
    if !process::exit_quietly_after(Some(left)) {
        start_watchdog();
    }
}

/// At the deadline, it prints whatever reply is ready and notes the time.
pub fn start_watchdog() {
    static STARTED: Once = Once::new();
    let Some(deadline) = DEADLINE.get() else { return };
    STARTED.call_once(|| {
        let watchdog = std::thread::Builder::new().stack_size(64 << 10).spawn(|| {
            std::thread::sleep(deadline.left());
            finish()
        });
        watchdog.is_ok().then(|| process::exit_quietly_after(None));
    });
}

fn change(change: impl FnOnce(&mut Map<String, Value>)) {
    start_watchdog();
    if let Ok(mut reply) = REPLY.lock() {
        change(reply.get_or_insert_default());
    }
}

pub fn add_context(event: &str, text: &str) {
    if !text.is_empty() {
        change(|reply| {
            let earlier = reply.get("hookSpecificOutput").and_then(|said| said["additionalContext"].as_str());
            let text = earlier.map_or(text.to_owned(), |earlier| format!("{earlier}\n{text}"));
            reply.insert(
                "hookSpecificOutput".to_owned(),
                json!({"hookEventName": event, "additionalContext": text}),
            );
        });
    }
}

pub fn deny(reason: &str) {
    let decision = json!({"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": reason});
    change(|reply| drop(reply.insert("hookSpecificOutput".to_owned(), decision)));
}

/// A line for the user, which the model does not see.
pub fn tell(line: &str) {
    change(|reply| {
        let earlier = reply
            .get("systemMessage")
            .and_then(Value::as_str)
            .map(|text| format!("{text} "))
            .unwrap_or_default();
        reply.insert("systemMessage".to_owned(), (earlier + &safe::one_line(line)).into());
    });
}

/// Holds the lock until the exit, so that a reply is never printed twice or cut short.
pub fn finish() -> ! {
    let mut reply = REPLY.lock();
    let mut chars = 0;
    if let Ok(Some(reply)) = reply.as_deref_mut().map(Option::take) {
        chars = reply
            .get("hookSpecificOutput")
            .and_then(|said| said["additionalContext"].as_str())
            .map_or(0, str::len);
        let _ = writeln!(
            std::io::stdout(),
            "{}",
            dialect::reply(HOST.get().copied().unwrap_or(Host::ClaudeCode), reply)
        );
    }
    TIMED
        .get()
        .inspect(|(workspace, hook, started)| timings::add(workspace, true, hook, started.elapsed(), chars));
    process::exit_now()
}
