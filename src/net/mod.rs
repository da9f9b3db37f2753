//! The network, which only `warmup` and `setup` use.

mod download;

pub use download::{download, verify};
