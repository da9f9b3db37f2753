//! The network, which only commands that get a model use.

mod download;

pub use download::{Expected, download, inquire, verify};
