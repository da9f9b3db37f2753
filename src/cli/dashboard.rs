//! `dashboard`.

use std::io::IsTerminal;
use std::process::Command;

use anyhow::Result;
use clap::Args;

use super::{App, print};
use crate::serve;
use crate::sys::process;

#[derive(Args)]
pub struct Dashboard {
    /// On 127.0.0.1; 0 for any free one
    #[arg(short, long, default_value_t = 8765)]
    port: u16,
    /// Do not open a browser
    #[arg(long, alias = "no-browser")]
    no_open: bool,
}

impl Dashboard {
    pub fn run(self, app: &App) -> Result<()> {
        let (dashboard, listener) = serve::dashboard::Dashboard::bind(app.paths.clone(), self.port)?;
        serve::runtime()?.block_on(async {
            let (signal, address) = (serve::end_signal()?, dashboard.address());
            print::text(&address)?;
            if !self.no_open && std::io::stdout().is_terminal() {
                let opener = match std::env::consts::OS {
                    "macos" => "open",
                    "windows" => "explorer",
                    _ => "xdg-open",
                };
                let _ = process::spawn_detached(Command::new(opener).arg(address));
            }
            serve::until(signal, tokio::net::TcpListener::from_std(listener)?, dashboard.router()).await;
            Ok(())
        })
    }
}
