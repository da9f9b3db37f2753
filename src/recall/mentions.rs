//! The files that a prompt names with `@`.

use std::path::Path;

use crate::engine::Place;

const MAX_MENTIONS: usize = 50;

/// Returns each mentioned file as a path from the project's root. A folder becomes `folder/*`, which stands
/// for a file in it.
pub fn files(prompt: &str, folder: &Path, place: &Place) -> Vec<String> {
    let mut files = Vec::new();
    let mentions =
        prompt.split_whitespace().filter_map(|word| word.trim_start_matches(['(', '`']).strip_prefix('@'));
    for mention in mentions.take(MAX_MENTIONS) {
        // A mention may end in a range of lines, or in the sentence's punctuation.
        let path = mention.split(['#', ':']).next().unwrap_or_default();
        let path = folder.join(path.trim_matches(|c| "\"'`,;!?)".contains(c)).trim_end_matches('.'));
        files.extend(place.inside(&if path.is_dir() { path.join("*") } else { path }));
    }
    files
}
