//! `serve`.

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
}

fn interval(text: &str) -> Result<Duration> {
    let millis = time::length(text, 1000).filter(|millis| (1000..=30 * time::DAY).contains(millis));
    Ok(Duration::from_millis(millis.context("it goes from 1s to 30d")?.unsigned_abs()))
}

impl Serve {
    pub fn run(self, app: &App) -> Result<()> {
        let socket = self.socket.unwrap_or_else(|| app.paths.workspace.join("pmb.sock"));
        #[cfg(unix)]
        {
            let (listener, paths) = (serve::socket::bind(&socket)?, app.paths.clone());
            std::thread::spawn(move || serve::socket::serve(&paths, &listener));
        }
        let paths = app.paths.clone();
        std::thread::spawn(move || {
            let mut told = Vec::new();
            loop {
                let failures: Vec<String> =
                    schedule::tick(&paths).iter().map(|error| format!("{error:#}")).collect();
                failures
                    .iter()
                    .filter(|failure| !told.contains(*failure))
                    .for_each(|failure| print::warn(failure));
                told = failures;
                std::thread::sleep(self.interval);
            }
        });
        let ended = serve::runtime()?.block_on(async {
            let signal = serve::end_signal()?;
            print::text(&socket.display().to_string())?;
            signal.await;
            Ok(())
        });
        crate::sys::files::remove_if_present(&socket).and(ended)
    }
}
