//! The network. pmb uses it only to download models, and for features that the user has turned on.

mod client;
mod download;
mod objects;

pub use client::{ErrorStatus, post_json};
pub use download::{Expected, download, inquire, verify};
pub use objects::Objects;
