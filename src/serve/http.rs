//! The connections of the HTTP servers. No client can hold one by stalling, or keep other clients out.

use std::io;
use std::net::SocketAddr;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum::body::Body;
use axum::extract::{ConnectInfo, Request};
use axum::http::StatusCode;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json, Router};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use serde_json::json;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio::time::{Sleep, sleep, timeout};

use super::slots::{PATIENCE, RETRY, Slot, Slots};

pub(super) const MAX_BODY_BYTES: usize = 4 << 20;
const MAX_HEAD_BYTES: usize = 128 << 10;
/// After the signal to end, the requests under way get this long.
const LAST_CALL: Duration = Duration::from_secs(15);

pub(super) fn refusal(status: StatusCode, message: &str) -> Response {
    (status, Json(json!({"error": message}))).into_response()
}

/// Reads the whole body of a request, within the limits of size and time. This layer belongs inside the one
/// that checks who calls, because it counts the client as admitted.
pub(super) async fn receive(Extension(slot): Extension<Slot>, request: Request, next: Next) -> Response {
    slot.wait_for_client();
    let (parts, body) = request.into_parts();
    let bytes = match timeout(PATIENCE, axum::body::to_bytes(body, MAX_BODY_BYTES)).await {
        Ok(Ok(bytes)) => bytes,
        Ok(Err(_)) => {
            return refusal(
                StatusCode::PAYLOAD_TOO_LARGE,
                "the body broke off, or is over the limit of 4 MB",
            );
        }
        Err(_) => {
            return refusal(StatusCode::REQUEST_TIMEOUT, "the body took over 30 seconds; send it again");
        }
    };
    slot.start_work();
    let response = next.run(Request::from_parts(parts, Body::from(bytes))).await;
    slot.wait_for_client();
    response
}

/// A stream whose writes fail once the client has taken nothing for too long. hyper has no such limit.
struct Impatient {
    stream: TcpStream,
    blocked: Option<Pin<Box<Sleep>>>,
}

impl AsyncRead for Impatient {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(context, buffer)
    }
}

impl AsyncWrite for Impatient {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.stream).poll_write(context, bytes);
        if written.is_ready() {
            self.blocked = None;
            return written;
        }
        ready!(self.blocked.get_or_insert_with(|| Box::pin(sleep(PATIENCE))).as_mut().poll(context));
        Poll::Ready(Err(io::ErrorKind::TimedOut.into()))
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}

async fn converse(
    stream: TcpStream,
    peer: SocketAddr,
    slot: Slot,
    router: Router,
    mut ending: watch::Receiver<()>,
) {
    let routes = TowerToHyperService::new(router);
    let service = service_fn(move |mut request: Request<Incoming>| {
        request.extensions_mut().insert(ConnectInfo(peer));
        request.extensions_mut().insert(slot.clone());
        routes.call(request)
    });
    let mut builder = http1::Builder::new();
    // The time for a head also runs between two requests, so it ends an idle connection too.
    builder.timer(TokioTimer::new()).header_read_timeout(PATIENCE).max_buf_size(MAX_HEAD_BYTES);
    let mut connection =
        pin!(builder.serve_connection(TokioIo::new(Impatient { stream, blocked: None }), service));
    tokio::select! {
        _ = connection.as_mut() => return,
        _ = ending.changed() => connection.as_mut().graceful_shutdown(),
    }
    let _ = connection.await;
}

/// Closes the stalest connection or, if none may be closed yet, waits a moment.
async fn make_room(slots: &mut Slots<JoinHandle<()>>) {
    match slots.take_stalest() {
        Some(task) => {
            task.abort();
            let _ = task.await;
        }
        None => sleep(RETRY).await,
    }
}

async fn accept(listener: TcpListener, router: Router, ending: &watch::Sender<()>) {
    let mut slots = Slots::new();
    loop {
        match listener.accept().await {
            Ok((stream, peer)) => {
                while slots.is_full() {
                    make_room(&mut slots).await;
                }
                let slot = Slot::new();
                let task =
                    tokio::spawn(converse(stream, peer, slot.clone(), router.clone(), ending.subscribe()));
                slots.add(&slot, task);
            }
            Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
            // The process or the system has run out of descriptors or memory.
            Err(_) => make_room(&mut slots).await,
        }
    }
}

/// Serves HTTP until the signal comes.
pub async fn until(signal: impl Future<Output = ()>, listener: TcpListener, router: Router) {
    let ending = watch::Sender::new(());
    tokio::select! {
        () = accept(listener, router, &ending) => {}
        () = signal => {}
    }
    ending.send_replace(());
    let _ = timeout(LAST_CALL, ending.closed()).await;
}
