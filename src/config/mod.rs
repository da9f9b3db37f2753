//! Where pmb keeps things, and its settings.

pub mod checks;
pub mod keys;
pub mod own_files;
mod paths;
mod settings;

pub use paths::{Paths, Places};
pub use settings::{Change, Config, Setting, write_setting};
