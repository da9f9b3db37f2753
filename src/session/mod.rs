//! What happens in an agent's session: the journal, the end of a turn, and the restore.

pub mod autowrite;
pub mod capture;
pub mod checkpoint;
pub mod conversation;
pub mod erased;
pub mod fixes;
pub mod followcheck;
pub mod handoff;
pub mod observer;
pub mod restore;
pub mod runs;
pub mod summary;
pub mod topics;
pub mod turns;
mod work;
