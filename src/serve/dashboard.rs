//! The dashboard's server. Any page in the browser can reach loopback, so every request must name this
//! host, come from no other origin, and have this launch's token as the start of its path.

use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result};
use axum::Router;
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, Uri, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use serde_json::json;

use crate::config::Paths;
use crate::model::{Refusal, Scope};
use crate::ops::dispatch::{Caller, Pool};
use crate::ops::{arguments, console};
use crate::sys::secret;

/// Each file of `dashboard/`, by its path there.
const ASSETS: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/dashboard.rs"));
const HEADERS: [(&str, &str); 5] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    ("referrer-policy", "no-referrer"),
    ("x-content-type-options", "nosniff"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub struct Dashboard {
    pool: Pool,
    token: String,
    port: u16,
}

impl Dashboard {
    /// Port 0 takes any free one.
    pub fn bind(paths: Paths, port: u16) -> Result<(Arc<Self>, TcpListener)> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))
            .with_context(|| format!("cannot listen on port {port}; choose another with --port"))?;
        listener.set_nonblocking(true)?;
        Ok((
            Arc::new(Self {
                pool: Pool::new(paths),
                token: secret::new_token()?,
                port: listener.local_addr()?.port(),
            }),
            listener,
        ))
    }

    pub fn address(&self) -> String {
        format!("http://127.0.0.1:{}/{}/", self.port, self.token)
    }

    fn admits(&self, headers: &HeaderMap, uri: &Uri) -> bool {
        let is_own = |name, scheme: &str| {
            let value = headers.get(name)?.to_str().unwrap_or_default();
            Some(
                ["127.0.0.1", "localhost"]
                    .iter()
                    .any(|host| value == format!("{scheme}{host}:{}", self.port)),
            )
        };
        is_own(header::HOST, "") == Some(true)
            && is_own(header::ORIGIN, "http://") != Some(false)
            && secret::digest(uri.path().split('/').nth(1).unwrap_or_default()) == secret::digest(&self.token)
    }

    pub fn router(self: Arc<Self>) -> Router {
        let home = format!("/{}/", self.token);
        Router::new()
            .route("/{token}", get(|| async move { Redirect::to(&home) }))
            .route("/{token}/api/{operation}", post(call))
            .fallback(get(asset))
            .layer(DefaultBodyLimit::disable())
            .layer(middleware::from_fn(super::http::receive))
            .layer(middleware::from_fn_with_state(self.clone(), guard))
            .with_state(self)
    }
}

async fn guard(State(dashboard): State<Arc<Dashboard>>, request: Request, next: Next) -> Response {
    let started = Instant::now();
    let mut response = if dashboard.admits(request.headers(), request.uri()) {
        next.run(request).await
    } else {
        (StatusCode::FORBIDDEN, "Open the whole address that `pmb dashboard` printed.\n").into_response()
    };
    let headers = response.headers_mut();
    for (name, value) in HEADERS {
        headers.insert(name, HeaderValue::from_static(value));
    }
    if let Ok(took) = format!("pmb;dur={:.1}", started.elapsed().as_secs_f64() * 1000.0).parse() {
        headers.insert("server-timing", took);
    }
    response
}

async fn asset(uri: Uri) -> Response {
    let name = uri.path().splitn(3, '/').nth(2).filter(|name| !name.is_empty()).unwrap_or("index.html");
    let media_type = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/plain; charset=utf-8",
    };
    match ASSETS.iter().find(|(known, _)| *known == name) {
        Some((_, bytes)) => ([(header::CONTENT_TYPE, media_type)], *bytes).into_response(),
        None => StatusCode::NOT_FOUND.into_response(),
    }
}

/// `?project=ID` narrows the call to one project. A refused edit is an ordinary answer with status 200; only a
/// store that cannot be used fails the request.
async fn call(State(dashboard): State<Arc<Dashboard>>, uri: Uri, body: Bytes) -> Response {
    let Some(tool) = uri.path().rsplit('/').next().and_then(console::find) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let project = uri.query().and_then(|query| query.strip_prefix("project=")).filter(|id| !id.is_empty());
    let view = project.map_or(Scope::All, |id| {
        Scope::Project(Some(percent_encoding::percent_decode_str(id).decode_utf8_lossy().into()))
    });
    let run =
        move || dashboard.pool.call(tool, arguments::from_body(&body)?, |_| Caller::user("dashboard", view));
    match tokio::task::spawn_blocking(run).await.unwrap_or_else(|error| Err(error.into())) {
        Ok(result) => axum::Json(json!({"result": result})).into_response(),
        Err(error) => {
            let status = match Refusal::of(&error) {
                Some(Refusal::Unavailable(_)) => StatusCode::SERVICE_UNAVAILABLE,
                Some(Refusal::Forbidden(_)) | None => StatusCode::OK,
            };
            (status, axum::Json(json!({"error": format!("{error:#}")}))).into_response()
        }
    }
}
