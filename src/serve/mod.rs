//! Servers, the only asynchronous code.

mod compact;
pub mod dashboard;
mod gate;
mod http;
mod lines;
pub mod mcp;
pub mod relay;
pub mod schedule;
mod slots;
#[cfg(unix)]
pub mod socket;
mod stdio;
pub mod team;

pub use http::until;

pub fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()
}

/// The future is ready once the user or the system asks this process to end. Signals count from this call on.
pub fn end_signal() -> std::io::Result<impl Future<Output = ()>> {
    #[cfg(unix)]
    let mut signals = {
        use tokio::signal::unix::{SignalKind, signal};
        [signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?, signal(SignalKind::hangup())?]
    };
    #[cfg(windows)]
    let mut signals = [tokio::signal::windows::ctrl_c()?];
    Ok(std::future::poll_fn(move |context| {
        if signals.iter_mut().any(|signal| signal.poll_recv(context).is_ready()) {
            std::task::Poll::Ready(())
        } else {
            std::task::Poll::Pending
        }
    }))
}
