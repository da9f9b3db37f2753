//! Who may call the team server, how often, and the record of what they called.

use std::collections::HashMap;
use std::io::Write;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use anyhow::Result;
use serde_json::json;

use crate::config::{Paths, keys};
use crate::engine::Engine;
use crate::model::Time;
use crate::store::{Access, EVERY_PROJECT, Grant};
use crate::sys::{files, names, secret};

const MAX_AUDIT_BYTES: u64 = 32 << 20;
const MAX_CALLERS: usize = 100_000;

pub struct Gate {
    paths: Paths,
    is_loopback: bool,
    calls_a_minute: f32,
    /// For each caller, the number of calls that it has left, and when they were counted.
    allowances: Mutex<HashMap<String, (f32, Instant)>>,
    engine: Mutex<Engine>,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Gate {
    pub fn new(paths: Paths, is_loopback: bool) -> Result<Self> {
        let engine = Engine::new(paths.clone(), Access::Write)?;
        let has_tokens = engine.store()?.grants()?.iter().any(|grant| grant.revoked_at.is_none());
        anyhow::ensure!(
            is_loopback || has_tokens,
            "an address beyond loopback needs tokens; make one with `pmb token create`"
        );
        let calls_a_minute = engine.config.get(keys::SERVER_RATE);
        Ok(Self {
            paths,
            is_loopback,
            calls_a_minute,
            allowances: Mutex::default(),
            engine: Mutex::new(engine),
        })
    }

    /// On loopback, a store that has never had a token is open to the programs of this machine.
    pub fn admit(&self, token: Option<&str>, is_local_request: bool) -> Result<Option<Grant>> {
        let mut engine = locked(&self.engine);
        engine.close_store_if_replaced();
        if let Some(token) = token {
            return engine.store()?.live_grant(&secret::digest(token));
        }
        let is_open = self.is_loopback && is_local_request && engine.store()?.grants()?.is_empty();
        Ok(is_open.then(|| Grant {
            name: "local".to_owned(),
            reads: Vec::new(),
            writes: vec![EVERY_PROJECT.to_owned()],
            sees_private: true,
            revoked_at: None,
        }))
    }

    /// The seconds to wait, if the caller has used up its calls.
    pub fn throttle(&self, caller: &str) -> Option<u32> {
        let rate = self.calls_a_minute;
        let mut allowances = locked(&self.allowances);
        if allowances.len() > MAX_CALLERS {
            allowances.clear();
        }
        let (left, counted_at) = allowances.entry(caller.to_owned()).or_insert((rate, Instant::now()));
        *left = (*left + counted_at.elapsed().as_secs_f32() * rate / 60.0).min(rate);
        *counted_at = Instant::now();
        if *left < 1.0 {
            return Some(((1.0 - *left) * 60.0 / rate).ceil() as u32);
        }
        *left -= 1.0;
        None
    }

    /// Logs a call without its arguments and its result, since those hold the memories' own words.
    pub fn audit(&self, peer: &str, token: Option<&str>, operation: &str, outcome: &str) {
        let file = self.paths.workspace.join(names::AUDIT_LOG);
        if files::size(&file) > MAX_AUDIT_BYTES {
            let _ = std::fs::rename(&file, file.with_file_name(names::OLDER_AUDIT_LOG));
        }
        let line = json!({"at": Time::now(), "peer": peer, "token": token, "operation": operation, "outcome": outcome});
        let _ =
            files::append_private(&file).and_then(|mut log| log.write_all(format!("{line}\n").as_bytes()));
    }
}
