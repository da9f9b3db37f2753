//! The network, which only a model's download and what the user has turned on use.

mod client;
mod download;

pub use client::post_json;
pub use download::{Expected, download, inquire, verify};
