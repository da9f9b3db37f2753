//! pmb-ai's tool names and result shapes, as adapters over pmb's own operations.

pub mod chains;
pub mod change;
pub mod duplicates;
pub mod feedback;
pub mod graph;
pub mod index;
pub mod recall;
pub mod recent;
pub mod record;
pub mod topic;
pub mod workspace;
