//! The network, which only a model's download and what the user has turned on use.

mod client;
mod download;
mod objects;

pub use client::{Refusal, post_json};
pub use download::{Expected, download, inquire, verify};
pub use objects::Objects;
