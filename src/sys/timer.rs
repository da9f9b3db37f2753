//! Ends a hook that runs out of time or crashes, but not before it has done what must not be lost.
//!
//! Past the deadline, time is counted in ticks. A process that is paused or starved sees one tick however
//! long it was away, so it still gets its turns on the processor.

use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};
use std::time::Duration;

use super::process::exit_now;

pub const TICK: Duration = Duration::from_millis(50);
/// A payload that is not there at the deadline is awaited for this many ticks.
const TICKS_FOR_PAYLOAD: u32 = 8;
/// Vital work may last this long from the start, which is within every host's own limit.
const TIME_FOR_VITAL_WORK: Duration = Duration::from_millis(2500);
/// Vital work gets this many ticks even after a longer deadline.
const MIN_TICKS_FOR_VITAL_WORK: u32 = 10;

static AWAITS_PAYLOAD: AtomicBool = AtomicBool::new(false);
/// This is zero once the vital work is done.
static TICKS_ALLOWED: AtomicU32 = AtomicU32::new(0);
static TICKS_SEEN: AtomicU32 = AtomicU32::new(0);
static LAST_WORDS: OnceLock<LastWords> = OnceLock::new();

/// The lines of which one is logged when the process is ended. They are made beforehand, since a signal's
/// handler must not allocate.
pub struct LastWords {
    pub log: LogFile,
    pub without_payload: String,
    pub before_vital_work: String,
    pub after_vital_work: String,
    /// Only Unix has a handler for crashes.
    #[cfg_attr(not(unix), expect(dead_code))]
    pub at_crash: String,
    /// This is printed if the vital work is not done. It may be empty.
    pub apology: String,
}

/// A file to which a signal's handler can append.
#[cfg(unix)]
pub struct LogFile(std::ffi::CString);
#[cfg(not(unix))]
pub struct LogFile(PathBuf);

#[cfg(unix)]
impl LogFile {
    pub fn new(path: PathBuf) -> Self {
        Self(std::ffi::CString::new(path.into_os_string().into_encoded_bytes()).unwrap_or_default())
    }

    fn append(&self, line: &str) {
        let flags = libc::O_WRONLY | libc::O_APPEND | libc::O_CREAT | libc::O_NONBLOCK;
        // SAFETY: both pointers lead into strings that outlive the calls.
        unsafe {
            let file = libc::open(self.0.as_ptr(), flags, 0o600 as libc::c_uint);
            if file >= 0 {
                libc::write(file, line.as_ptr().cast(), line.len());
            }
        }
    }
}

#[cfg(not(unix))]
impl LogFile {
    pub fn new(path: PathBuf) -> Self {
        Self(path)
    }

    fn append(&self, line: &str) {
        if let Ok(mut file) = super::files::append_private(&self.0) {
            let _ = std::io::Write::write_all(&mut file, line.as_bytes());
        }
    }
}

/// On Unix this takes no lock, so a signal's handler may call it.
fn print(text: &str) {
    #[cfg(unix)]
    // SAFETY: the pointer and the length are those of one string.
    unsafe {
        libc::write(libc::STDOUT_FILENO, text.as_ptr().cast(), text.len());
    }
    #[cfg(not(unix))]
    let _ = std::io::Write::write_all(&mut std::io::stdout(), text.as_bytes());
}

pub fn set_last_words(words: LastWords) {
    let _ = LAST_WORDS.set(words);
}

/// Holds the deadline off while the payload is awaited.
pub fn await_payload() {
    TICKS_ALLOWED.store(TICKS_FOR_PAYLOAD, SeqCst);
    AWAITS_PAYLOAD.store(true, SeqCst);
}

/// Holds a deadline of this length off until [`end_vital_work`].
pub fn begin_vital_work(deadline: Duration) {
    let ticks = TIME_FOR_VITAL_WORK.saturating_sub(deadline).div_duration_f32(TICK) as u32;
    TICKS_ALLOWED.store(ticks.max(MIN_TICKS_FOR_VITAL_WORK), SeqCst);
    AWAITS_PAYLOAD.store(false, SeqCst);
}

/// From here on, the deadline or the next tick ends the process.
pub fn end_vital_work() {
    TICKS_ALLOWED.store(0, SeqCst);
}

pub fn has_vital_work() -> bool {
    TICKS_ALLOWED.load(SeqCst) > 0
}

/// Counts the deadline or a tick after it, and says whether the process may go on until the next one.
pub fn grants_another_tick() -> bool {
    TICKS_SEEN.fetch_add(1, SeqCst) < TICKS_ALLOWED.load(SeqCst)
}

/// Logs how far the process got in its time, and exits.
pub fn exit_late() -> ! {
    exit_with(|words| {
        if AWAITS_PAYLOAD.load(SeqCst) {
            &words.without_payload
        } else if has_vital_work() {
            &words.before_vital_work
        } else {
            &words.after_vital_work
        }
    })
}

/// A signal's handler may call this, since `OnceLock::get` is one atomic load.
fn exit_with(line: fn(&LastWords) -> &String) -> ! {
    if let Some(words) = LAST_WORDS.get() {
        if has_vital_work() && !words.apology.is_empty() {
            print(&words.apology);
        }
        words.log.append(line(words));
    }
    exit_now()
}

#[cfg(unix)]
extern "C" fn on_signal(signal: libc::c_int) {
    match signal {
        libc::SIGALRM if grants_another_tick() => {}
        libc::SIGALRM => exit_late(),
        libc::SIGTERM if has_vital_work() => {}
        libc::SIGTERM => exit_now(),
        _ => exit_with(|words| &words.at_crash),
    }
}

/// A file cut short under its mapping, or an abort, must not look like a failed hook. A host's request to
/// end is passed over during vital work.
pub fn handle_signals() {
    #[cfg(unix)]
    for signal in [libc::SIGALRM, libc::SIGTERM, libc::SIGBUS, libc::SIGABRT] {
        // SAFETY: the handler only uses atomics, `open`, `write` and `_exit`, which are safe in a handler.
        unsafe { libc::signal(signal, on_signal as *const () as libc::sighandler_t) };
    }
}

/// Has the kernel signal the deadline after that time, and each tick from then on; `None` takes that back.
/// Returns false where the kernel cannot.
pub fn set_alarm(time: Option<Duration>) -> bool {
    #[cfg(unix)]
    // SAFETY: the structures are plain numbers, for which zero is valid.
    unsafe {
        let (mut timer, mut alarm): (libc::itimerval, libc::sigset_t) = std::mem::zeroed();
        let micros = time.map_or(0, |time| time.as_micros().max(1));
        (timer.it_value.tv_sec, timer.it_value.tv_usec) =
            ((micros / 1_000_000) as _, (micros % 1_000_000) as _);
        timer.it_interval.tv_usec = time.map_or(0, |_| TICK.as_micros()) as _;
        libc::sigaddset(&raw mut alarm, libc::SIGALRM);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &raw const alarm, std::ptr::null_mut());
        libc::setitimer(libc::ITIMER_REAL, &raw const timer, std::ptr::null_mut()) == 0
    }
    #[cfg(not(unix))]
    time.is_none()
}
