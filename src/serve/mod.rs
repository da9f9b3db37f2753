//! Servers, the only asynchronous code.

mod compact;
pub mod dashboard;
mod gate;
mod lines;
pub mod mcp;
pub mod relay;
pub mod schedule;
#[cfg(unix)]
pub mod socket;
mod stdio;
pub mod team;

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

/// Serves HTTP. After the signal, the requests under way get a few seconds.
pub async fn until(
    signal: impl Future<Output = ()>,
    listener: tokio::net::TcpListener,
    router: axum::Router,
) -> anyhow::Result<()> {
    let (stop, stopped) = tokio::sync::oneshot::channel::<()>();
    let server = axum::serve(listener, router.into_make_service_with_connect_info::<std::net::SocketAddr>());
    let running = tokio::spawn(server.with_graceful_shutdown(async { drop(stopped.await) }).into_future());
    signal.await;
    drop(stop);
    Ok(tokio::time::timeout(std::time::Duration::from_secs(15), running).await.unwrap_or(Ok(Ok(())))??)
}
