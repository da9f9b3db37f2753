//! The upkeep that `pmb serve` does at each interval.

use anyhow::Result;

use crate::chores::catch_up;
use crate::config::Paths;
use crate::engine::Engine;
use crate::model::Time;
use crate::model::time::DAY;
use crate::reminders;
use crate::store::Access;
use crate::tidy::consolidate;
use crate::tuning::evolve;

const EVOLVED_AT: &str = "evolved_at";

fn evolve_daily(engine: &mut Engine) -> Result<()> {
    let store = engine.store()?;
    if store.meta::<Time>(EVOLVED_AT)?.is_some_and(|at| (Time::now().0 - at.0).abs() < DAY) {
        return Ok(());
    }
    store.write(|| store.set_meta(EVOLVED_AT, Time::now()))?;
    match evolve::evolve(engine, false) {
        // Too little feedback is the usual case, and no fault.
        Err(error) if crate::store::is_fault(&error) => Err(error),
        _ => Ok(()),
    }
}

/// One chore's failure does not stop the others. Returns the failures.
pub fn tick(paths: &Paths) -> Vec<anyhow::Error> {
    let mut engine = match Engine::new(paths.clone(), Access::Write) {
        _ if paths.switched_off().is_some() => return Vec::new(),
        Ok(engine) => engine,
        Err(error) => return vec![error],
    };
    let consolidate = |engine: &Engine| {
        if consolidate::is_due(engine)? {
            consolidate::run(engine, false)?;
        }
        Ok(())
    };
    let outcomes = [
        reminders::notify(&engine).map(drop),
        catch_up::run_as_child(paths),
        consolidate(&engine),
        evolve_daily(&mut engine),
    ];
    outcomes.into_iter().filter_map(Result::err).collect()
}
