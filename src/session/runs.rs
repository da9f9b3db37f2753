//! Keeps the runs of commands, from the hooks' journal or from a host's transcript.

use anyhow::Result;

use crate::engine::Engine;
use crate::recall::habits::Runs;

/// So few events keep a transaction short enough for a hook to wait for it.
const BATCH_EVENTS: u32 = 200;

pub fn keep(engine: &Engine, runs: &Runs) -> Result<()> {
    let store = engine.store()?;
    for (project, runs) in &runs.by_project {
        store.write(|| store.add_runs(project.as_deref(), runs))?;
    }
    Ok(())
}

/// Keeps the runs of the events that the journal has gained. No hook does this, since none has the time.
pub fn keep_from_journal(engine: &Engine) -> Result<()> {
    let store = engine.store()?;
    while !store.first_events_not_in_runs(1)?.is_empty() {
        store.write(|| {
            let (rows, mut runs) = (store.first_events_not_in_runs(BATCH_EVENTS)?, Runs::default());
            for row in &rows {
                runs.add(engine, &row.event, false)?;
            }
            keep(engine, &runs)?;
            rows.last().map_or(Ok(()), |last| store.mark_runs_kept_until(last))
        })?;
    }
    Ok(())
}
