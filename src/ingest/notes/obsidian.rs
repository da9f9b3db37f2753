//! Where Obsidian keeps its vaults.

use std::path::PathBuf;

use serde_json::Value;

use crate::config::Paths;
use crate::sys::files;
use crate::text::json;

/// The folders in which Linux, macOS and Windows keep a program's settings.
const SETTINGS_FOLDERS: [&str; 3] = [".config", "Library/Application Support", "AppData/Roaming"];

pub fn vaults(paths: &Paths) -> Vec<PathBuf> {
    let mut vaults = Vec::new();
    for folder in SETTINGS_FOLDERS {
        let file = paths.user_home.join(folder).join("obsidian/obsidian.json");
        let Ok(Some(text)) = files::read_text(&file) else { continue };
        let settings: Value = json::parse(&text).unwrap_or_default();
        let Some(listed) = settings["vaults"].as_object() else { continue };
        vaults.extend(listed.values().filter_map(|vault| vault["path"].as_str()).map(PathBuf::from));
    }
    vaults
}
