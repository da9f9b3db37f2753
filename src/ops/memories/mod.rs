//! Storing, finding, changing and forgetting memories.

pub mod ask;
pub mod batch;
pub mod blame;
pub mod erase;
pub mod explain;
pub mod explorations;
pub mod fixes;
pub mod forget;
pub mod keyed;
pub mod list;
pub mod overview;
pub mod prepare;
pub mod preview;
pub mod profile;
pub mod recall;
pub mod record;
pub mod reminders;
pub mod sharing;
pub mod show;
pub mod update;
