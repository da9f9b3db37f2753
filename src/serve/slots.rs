//! The bound on a server's connections, and the choice of the one that makes way for a new client.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

/// A client has this long to send a request's head, as long for its body, and as long to take more of a reply.
pub const PATIENCE: Duration = Duration::from_secs(30);
/// A server that cannot take a connection now tries again after this long.
pub const RETRY: Duration = Duration::from_millis(20);
/// A client that has kept the server waiting for less than this never has to make way.
const GRACE: Duration = Duration::from_millis(500);
const MAX_CONNECTIONS: usize = 512;

/// Half of the process's file descriptors are left for the store and the indexes.
fn bound() -> usize {
    #[cfg(unix)]
    {
        let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: the call only fills in the struct that it is given.
        if unsafe { libc::getrlimit(libc::RLIMIT_NOFILE, &raw mut limit) } == 0 {
            return usize::try_from(limit.rlim_cur / 2).unwrap_or(usize::MAX).clamp(1, MAX_CONNECTIONS);
        }
    }
    MAX_CONNECTIONS
}

#[derive(Clone, Copy)]
struct State {
    is_admitted: bool,
    /// Since when the server has waited for the client. This is `None` while the server works for it.
    waiting_since: Option<Instant>,
}

/// One connection's place. It is free again once every clone has been dropped.
#[derive(Clone)]
pub struct Slot(Arc<Mutex<State>>);

impl Slot {
    pub fn new() -> Self {
        Self(Arc::new(Mutex::new(State { is_admitted: false, waiting_since: Some(Instant::now()) })))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Notes that the client has been let in, and that it is the client's turn.
    pub fn wait_for_client(&self) {
        *self.state() = State { is_admitted: true, waiting_since: Some(Instant::now()) };
    }

    pub fn start_work(&self) {
        self.state().waiting_since = None;
    }
}

/// The open connections, each with the handle by which it can be closed.
pub struct Slots<H> {
    open: Vec<(Weak<Mutex<State>>, H)>,
    bound: usize,
}

impl<H> Slots<H> {
    pub fn new() -> Self {
        Self { open: Vec::new(), bound: bound() }
    }

    pub fn add(&mut self, slot: &Slot, handle: H) {
        self.open.push((Arc::downgrade(&slot.0), handle));
    }

    pub fn is_full(&mut self) -> bool {
        self.open.retain(|(state, _)| state.strong_count() > 0);
        self.open.len() >= self.bound
    }

    /// Gives up the connection that has kept the server waiting longest. While many have not been let in, it
    /// is one of those, so that strangers cannot push out the clients that have a token.
    pub fn take_stalest(&mut self) -> Option<H> {
        let mut waiting = Vec::new();
        for (position, (state, _)) in self.open.iter().enumerate() {
            let Some(slot) = state.upgrade().map(Slot) else { continue };
            let State { is_admitted, waiting_since } = *slot.state();
            if let Some(since) = waiting_since {
                waiting.push((since, position, is_admitted));
            }
        }
        let strangers = waiting.iter().filter(|(.., is_admitted)| !is_admitted).count();
        if strangers > self.open.len() / 4 {
            waiting.retain(|(.., is_admitted)| !is_admitted);
        }
        let (since, position, _) = waiting.into_iter().min()?;
        (since.elapsed() >= GRACE).then(|| self.open.swap_remove(position).1)
    }
}
