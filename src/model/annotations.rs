//! What pmb knows about a note besides its text: when it applies, and what it replaces.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

/// The store and personal sync keep the annotations in the metadata under this key. The first release
/// carries unknown metadata along unchanged, so a device that still runs it loses none of them.
const KEY: &str = "pmb.annotations";

pub const MAX_CUES: usize = 20;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Annotations {
    /// Requests or symptoms that should bring the note back. They are searched, and never injected.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cues: Vec<String>,
    /// Globs, from the project's root, of the files to which the note applies.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<String>,
    /// The ULID or ref of the note that this one supersedes. While that note is live, this is a proposal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replaces: Option<String>,
    /// The note was captured from a prompt, and either the user approved it or a release after the first
    /// captured it. Such a note is never taken for junk.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub vetted: bool,
}

impl Annotations {
    pub fn take_from(metadata: &mut Map<String, Value>) -> Self {
        metadata.shift_remove(KEY).and_then(|stored| serde_json::from_value(stored).ok()).unwrap_or_default()
    }

    /// The metadata with these annotations in it.
    pub fn folded_into(&self, metadata: &Map<String, Value>) -> Map<String, Value> {
        let mut folded = metadata.clone();
        if *self != Self::default() {
            folded.insert(KEY.to_owned(), json!(self));
        }
        folded
    }

    /// Adds the cues that are new, as far as there is room.
    pub fn add_cues(&mut self, cues: &[String]) {
        for cue in cues {
            if self.cues.len() < MAX_CUES && !self.cues.contains(cue) {
                self.cues.push(cue.clone());
            }
        }
    }

    /// Whether the note's paths cover a file, which is given with slashes from the project's root. A glob
    /// that starts with `!` leaves files out.
    pub fn covers(&self, file: &str) -> bool {
        let matches = |glob: &str| {
            let glob = glob.trim_start_matches("./").trim_matches('/');
            fast_glob::glob_match(glob, file) || fast_glob::glob_match(format!("{glob}/**"), file)
        };
        let (excluding, including): (Vec<_>, Vec<_>) =
            self.paths.iter().partition(|glob| glob.starts_with('!'));
        including.iter().any(|glob| matches(glob)) && !excluding.iter().any(|glob| matches(&glob[1..]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn globs_start_at_the_root_and_a_folder_covers_its_files() {
        for (globs, file, expected) in [
            ("web/**", "web/a/b.ts", true),
            ("web/**", "api/web/b.ts", false),
            ("./web/", "web/b.ts", true),
            ("web", "website/b.ts", false),
            ("*.md", "docs/a.md", false),
            ("**/*.{ts,tsx}", "a.tsx", true),
            ("web/** !web/vendor", "web/vendor/b.ts", false),
        ] {
            let paths = globs.split(' ').map(str::to_owned).collect();
            assert_eq!(
                Annotations { paths, ..Annotations::default() }.covers(file),
                expected,
                "{globs}: {file}"
            );
        }
    }
}
