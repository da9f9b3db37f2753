//! `serve`.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::Args;

use super::{App, print};
use crate::model::time;
use crate::serve::{self, schedule};

#[derive(Args)]
pub struct Serve {
    /// Between rounds of upkeep, such as 60s, 5m or 1h
    #[arg(long, default_value = "60s", value_parser = interval)]
    interval: Duration,
    /// Where to answer JSON-RPC [default: pmb.sock in the workspace's folder]
    #[arg(long, value_name = "PATH")]
    socket: Option<PathBuf>,
    /// Serve a team over HTTP, in place of the socket. Beyond loopback it needs tokens
    #[arg(long, value_name = "ADDRESS:PORT", num_args = 0..=1, default_missing_value = "127.0.0.1:8766", conflicts_with = "socket")]
    http: Option<SocketAddr>,
}

fn interval(text: &str) -> Result<Duration> {
    let millis = time::length(text, 1000).filter(|millis| (1000..=30 * time::DAY).contains(millis));
    Ok(Duration::from_millis(millis.context("it goes from 1s to 30d")?.unsigned_abs()))
}

/// Says each failure once, until it has gone away.
fn keep_up(app: &App, interval: Duration) {
    let (paths, mut told) = (app.paths.clone(), Vec::new());
    std::thread::spawn(move || {
        loop {
            let failures: Vec<String> =
                schedule::tick(&paths).iter().map(|error| format!("{error:#}")).collect();
            failures
                .iter()
                .filter(|failure| !told.contains(*failure))
                .for_each(|failure| print::warn(failure));
            told = failures;
            std::thread::sleep(interval);
        }
    });
}

impl Serve {
    /// At the signal, it answers the requests that it has, and takes no more.
    async fn for_team(&self, app: &App, address: SocketAddr) -> Result<()> {
        let (team, signal) = (serve::team::Team::new(app.paths.clone(), address)?, serve::end_signal()?);
        let listener = tokio::net::TcpListener::bind(address)
            .await
            .with_context(|| format!("cannot listen at {address}"))?;
        keep_up(app, self.interval);
        print::text(&format!("http://{}", listener.local_addr()?))?;
        serve::until(signal, listener, team.router()).await;
        Ok(())
    }

    async fn on_socket(&self, app: &App) -> Result<()> {
        let (socket, signal) = (
            self.socket.clone().unwrap_or_else(|| app.paths.workspace.join(crate::sys::names::SOCKET)),
            serve::end_signal()?,
        );
        #[cfg(unix)]
        {
            let (listener, paths) = (serve::socket::bind(&socket)?, app.paths.clone());
            std::thread::spawn(move || serve::socket::serve(&paths, &listener));
        }
        keep_up(app, self.interval);
        print::text(&if cfg!(unix) {
            socket.display().to_string()
        } else {
            "Doing the upkeep; --http also serves the tools.".to_owned()
        })?;
        signal.await;
        // Where no socket was made, or something else has taken its place, the path is not pmb's to remove.
        if socket.is_file() || socket.is_dir() {
            Ok(())
        } else {
            crate::sys::files::remove_if_present(&socket)
        }
    }

    pub fn run(self, app: &App) -> Result<()> {
        match self.http {
            Some(address) => serve::runtime()?.block_on(self.for_team(app, address)),
            None => serve::runtime()?.block_on(self.on_socket(app)),
        }
    }
}
