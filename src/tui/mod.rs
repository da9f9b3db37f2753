//! The terminal UI. It calls the same operations as the dashboard.

mod draw;
mod keys;
mod reader;
mod state;

use std::io::IsTerminal;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Result, ensure};
use ratatui::crossterm::event::{self, Event, KeyEventKind};

use crate::config::Paths;
use crate::serve;
use state::State;

/// How often the UI looks for what the agent has written meanwhile.
const TICK: Duration = Duration::from_millis(400);

/// Set once the process is asked to end, so that it can restore the terminal first.
fn end_flag() -> Result<Arc<AtomicBool>> {
    let runtime = serve::runtime()?;
    let flag = Arc::new(AtomicBool::new(false));
    let signal = runtime.block_on(async { serve::end_signal() })?;
    let set = flag.clone();
    std::thread::spawn(move || {
        runtime.block_on(signal);
        set.store(true, Ordering::Relaxed);
    });
    Ok(flag)
}

pub fn run(paths: Paths) -> Result<()> {
    ensure!(
        std::io::stdin().is_terminal() && std::io::stdout().is_terminal(),
        "the TUI needs a terminal; for scripts, use `pmb list` or `pmb recall`"
    );
    let mut state = State::open(paths)?;
    let must_end = end_flag()?;
    // Ratatui also restores the terminal after a panic.
    let mut terminal = ratatui::try_init()?;
    let mut run = || -> Result<()> {
        while !state.has_quit && !must_end.load(Ordering::Relaxed) {
            // Keys that are waiting come first, so that typing never queues behind searches.
            if !event::poll(Duration::ZERO)? {
                state.refresh();
                terminal.draw(|frame| draw::all(frame, &mut state))?;
            }
            if event::poll(TICK)?
                && let Event::Key(key) = event::read()?
                && key.kind != KeyEventKind::Release
            {
                keys::press(&mut state, key);
            }
        }
        Ok(())
    };
    let outcome = run();
    ratatui::restore();
    outcome
}
