//! What Logseq adds to Markdown and Org: properties, drawers, and its own file names.

use std::path::{Path, PathBuf};

use serde_json::Map;

use super::page::Page;
use crate::config::Paths;
use crate::sys::files;

/// The graphs that Logseq has opened. It names the cache of each after the graph's folder.
pub fn graphs(paths: &Paths) -> Vec<PathBuf> {
    let Ok(caches) = std::fs::read_dir(paths.expand("~/.logseq/graphs")) else { return Vec::new() };
    let graph_of = |cache: PathBuf| {
        let folder = cache.file_stem()?.to_str()?.strip_prefix("logseq_local_")?;
        Some(PathBuf::from(folder.replace("+3A+", ":").replace("++", "/")))
    };
    caches.flatten().filter_map(|cache| graph_of(cache.path())).collect()
}

/// The folders of a graph that hold no notes.
pub fn hidden(graph: &Path) -> Vec<String> {
    let config = files::read_text(&graph.join("logseq/config.edn")).ok().flatten().unwrap_or_default();
    let config: String = config.lines().filter_map(|line| line.split(';').next()).collect();
    let list = config.split_once(":hidden").and_then(|(_, rest)| rest.split(']').next()).unwrap_or_default();
    let named = list.split('"').skip(1).step_by(2).map(|folder| folder.trim_start_matches('/'));
    named.chain(["logseq"]).filter(|folder| !folder.is_empty()).map(str::to_owned).collect()
}

pub fn page(name: &str, text: &str) -> Page {
    let title =
        percent_encoding::percent_decode_str(&name.replace("___", "/")).decode_utf8_lossy().into_owned();
    let is_journal = title.len() == 10 && title.chars().all(|c| c.is_ascii_digit() || c == '_');
    let mut page = Page::read(&if is_journal { title.replace('_', "-") } else { title }, text, false);
    let mut properties = Map::new();
    let mut body = String::new();
    let mut in_drawer = false;
    let mut has_begun = false;
    for line in page.body.lines() {
        let plain = line.trim().trim_start_matches("- ");
        let property =
            plain.split_once(":: ").or(plain.strip_prefix("#+").and_then(|rest| rest.split_once(": ")));
        if in_drawer || [":LOGBOOK:", ":PROPERTIES:"].contains(&plain) {
            in_drawer = plain != ":END:";
            body.push('\n');
            continue;
        }
        match property.filter(|(key, _)| !key.contains(' ')) {
            // The properties before the first text are those of the page.
            Some((key, value)) if !has_begun => {
                properties.insert(key.to_owned(), value.into());
            }
            Some(("id" | "collapsed" | "heading", _)) => {}
            _ => {
                has_begun |= !plain.is_empty();
                let is_reference = |word: &&str| word.starts_with("((") && word.len() >= 40;
                body += &line
                    .replace('\t', "  ")
                    .split(' ')
                    .filter(|word| !is_reference(word))
                    .collect::<Vec<_>>()
                    .join(" ");
            }
        }
        body.push('\n');
    }
    page.body = body;
    page.take_properties(properties.into());
    page
}
