//! The operation table. MCP's tools and the commands' `--json` both come from it.

pub mod answer;
pub mod arguments;
pub mod backlog;
pub mod browse;
pub mod change;
pub mod code;
pub mod console;
mod context;
pub mod digest;
pub mod dispatch;
pub mod duplicates;
mod entries;
pub mod explain;
pub mod forget;
pub mod goals;
pub mod graph;
mod insight;
pub mod lessons;
pub mod memd;
pub mod projects;
pub mod research;
pub mod review;
pub mod search;
pub mod sessions;
pub mod sources;
pub mod table;
pub mod tidy;
mod tool;
pub mod view;
pub mod workspace;
pub mod write;

use anyhow::{Result, ensure};
use serde::Serialize;

pub use context::{Context, granted_project};
pub use tool::Tool;
use tool::tool;

use crate::store::Access;

pub const MAX_RESULTS: usize = 1000;

#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    /// At most it notes which lessons it showed.
    Read,
    Write,
    Destructive,
}

impl Effect {
    pub fn access(self) -> Access {
        if self == Self::Read { Access::Read } else { Access::Write }
    }
}

/// An operation is its input.
pub trait Operation {
    const EFFECT: Effect;
    type Output: Serialize;

    fn run(self, context: &Context) -> Result<Self::Output>;
}

fn check_limit(name: &str, limit: usize) -> Result<usize> {
    ensure!((1..=MAX_RESULTS).contains(&limit), "{name} is {limit}; it goes from 1 to {MAX_RESULTS}");
    Ok(limit)
}
