//! The operations that every front end calls, in a folder for each noun. [`table`] offers them as tools.

pub mod arguments;
pub mod console;
mod context;
pub mod conversations;
mod defaults;
pub mod dispatch;
pub mod duplicates;
pub mod goals;
pub mod graph;
pub mod lessons;
pub mod memd;
pub mod memories;
pub mod paging;
mod pmb_ai;
pub mod sessions;
pub mod sources;
pub mod table;
mod tool;
pub mod view;
pub mod workspace;

use anyhow::{Result, ensure};
use serde::Serialize;

pub use context::{Context, granted_project};
pub use tool::Tool;

use crate::store::Access;

pub const MAX_RESULTS: usize = 1000;

#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    /// A read changes nothing, though it may note which lessons it showed.
    Read,
    Write,
    Destructive,
}

impl Effect {
    pub fn access(self) -> Access {
        if self == Self::Read { Access::Read } else { Access::Write }
    }
}

/// An operation is a struct that holds its input.
pub trait Operation {
    const EFFECT: Effect;
    type Output: Serialize;

    /// The effect of this particular call, which for a dry run is only a read.
    fn effect(&self) -> Effect {
        Self::EFFECT
    }

    fn run(self, context: &Context) -> Result<Self::Output>;
}

fn check_limit(name: &str, limit: usize) -> Result<usize> {
    ensure!((1..=MAX_RESULTS).contains(&limit), "{name} is {limit}; it goes from 1 to {MAX_RESULTS}");
    Ok(limit)
}
