//! Bringing memories in from files.

pub mod backfill;
pub mod chats;
pub mod code;
pub mod history;
pub mod host_notes;
mod json_items;
pub mod jsonl;
pub mod line;
pub mod notes;
mod ocr;
pub mod pdf;
pub mod peers;
pub mod pmb_ai;
pub mod recognise;
pub mod sink;
mod symbols;
pub mod tracker;
