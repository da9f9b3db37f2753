//! The operating system and git, behind small functions.

pub mod child;
pub mod deadline;
pub mod descendants;
pub mod encoding;
pub mod faults;
pub mod files;
pub mod git;
pub mod heap;
pub mod in_use;
pub mod lock;
pub mod names;
pub mod packed;
pub mod pages;
pub mod process;
pub mod remote;
pub mod secret;
pub mod stamp;
pub mod timer;
pub mod timings;
pub mod tree;
#[cfg(windows)]
mod windows;
pub mod zone;
