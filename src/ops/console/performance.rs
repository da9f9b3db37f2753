//! How long hooks and tools took, and which hooks were late or never ran.

use std::collections::BTreeMap;

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::config::keys;
use crate::health;
use crate::ops::{Context, Effect, Operation};
use crate::sys::faults::FaultKind;
use crate::sys::timings;

#[derive(Serialize)]
pub struct Latencies {
    pub calls: Vec<Latency>,
    pub since: Option<f64>,
    pub deadline_ms: u64,
    pub faults: Vec<health::Trouble>,
    /// How often each hook has missed its deadline this week. A hook that was stopped leaves no timing.
    pub missed: BTreeMap<String, usize>,
    pub never_ran: Vec<health::IdleHook>,
}

/// The percentiles of one hook or tool, in milliseconds.
#[derive(Serialize)]
pub struct Latency {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: &'static str,
    pub calls: usize,
    pub p50: f64,
    pub p95: f64,
    pub p99: f64,
    pub max: f64,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Performance {}

impl Operation for Performance {
    const EFFECT: Effect = Effect::Read;
    type Output = Latencies;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let all = timings::read(&context.engine.paths.workspace);
        let mut by_name = BTreeMap::<_, Vec<u64>>::new();
        for call in &all {
            by_name.entry((!call.is_hook, &call.name)).or_default().push(call.micros);
        }
        let row = |((is_tool, name), mut micros): ((bool, &String), Vec<u64>)| {
            micros.sort_unstable();
            let [p50, p95, p99, max] =
                [50, 95, 99, 100].map(|rank| micros[(micros.len() * rank).div_ceil(100) - 1] as f64 / 1000.0);
            Latency {
                name: name.clone(),
                kind: if is_tool { "tool" } else { "hook" },
                calls: micros.len(),
                p50,
                p95,
                p99,
                max,
            }
        };
        let mut missed = BTreeMap::new();
        for fault in health::recent_faults(&context.engine.paths) {
            if matches!(fault.kind, FaultKind::Timeout | FaultKind::MissedCheck) {
                *missed.entry(fault.place).or_default() += 1;
            }
        }
        Ok(Latencies {
            missed,
            never_ran: health::idle_hooks(&context.engine.paths, Some(&context.folder)),
            calls: by_name.into_iter().map(row).collect(),
            since: all.first().map(|call| call.at.epoch_seconds()),
            deadline_ms: context.engine.config.get(keys::DEADLINE_MS),
            faults: health::troubles(&context.engine.paths),
        })
    }
}
