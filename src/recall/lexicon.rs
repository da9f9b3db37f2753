//! Intents in languages that the rules do not know: judged by the model, then remembered.
//!
//! The file holds a hash and an intent a line, so it keeps nothing that the user typed.

use std::io::Write;

use crate::config::Paths;
use crate::embed::{Embedding, Encoder};
use crate::model::stable_hash;
use crate::sys::files;
use crate::text::analyze::padded_words;
use crate::text::intent::{self, Intent};

/// Longer prompts have a subject of their own.
const MAX_CHARS: usize = 60;
/// The least cosine with an anchor, and the least lead over the nearest anchor of a task.
const MIN_COSINE: f32 = 0.75;
const MIN_LEAD: f32 = 0.1;
/// Granite puts short courtesies in two languages further apart. A wrong overview costs more than a missed one,
/// so only acknowledgements get this lower bar.
const MIN_TRIVIAL_COSINE: f32 = 0.55;
/// A phrase that was judged alike this often needs the model no more.
const REPEATS: usize = 3;
const MAX_FILE_BYTES: u64 = 64 << 10;

fn is_short(prompt: &str) -> bool {
    prompt.trim().chars().nth(MAX_CHARS).is_none()
}

fn line_start(prompt: &str) -> String {
    format!("{:016x} ", stable_hash(&padded_words(prompt)))
}

/// By the rules and the user's lexicon, with no model.
pub fn classify(paths: &Paths, prompt: &str) -> Intent {
    let by_rules = intent::classify(prompt);
    if by_rules != Intent::Task || !is_short(prompt) {
        return by_rules;
    }
    let (text, start) = (std::fs::read_to_string(paths.lexicon()).unwrap_or_default(), line_start(prompt));
    let seen: Vec<&str> = text.lines().filter_map(|line| line.strip_prefix(&start)).collect();
    let is_settled = seen.len() >= REPEATS && seen.iter().all(|intent| *intent == seen[0]);
    is_settled.then(|| seen[0].parse().ok()).flatten().unwrap_or(by_rules)
}

/// `None` for a task.
pub fn by_anchors(prompt: &str, encoder: &Encoder, embedding: &Embedding) -> Option<Intent> {
    let anchors = is_short(prompt).then(|| encoder.anchors())?;
    let cosines: Vec<_> =
        anchors.map(|(intent, anchor)| (intent, encoder.similarity(embedding.cosine(&anchor)))).collect();
    let nearest = |is_task: bool| {
        cosines
            .iter()
            .filter(|(intent, _)| (*intent == Intent::Task) == is_task)
            .max_by(|a, b| a.1.total_cmp(&b.1))
    };
    let ((intent, cosine), (_, task)) = (nearest(false)?, nearest(true)?);
    let least =
        if *intent == Intent::Trivial && encoder.is_granite() { MIN_TRIVIAL_COSINE } else { MIN_COSINE };
    (*cosine >= least && cosine - task >= MIN_LEAD).then_some(*intent)
}

/// A lexicon that cannot be written only costs time, and one that is full starts over.
pub fn note(paths: &Paths, prompt: &str, intent: Intent) {
    if files::size(&paths.lexicon()) > MAX_FILE_BYTES {
        let _ = std::fs::remove_file(paths.lexicon());
    }
    let line = format!("{}{intent}\n", line_start(prompt));
    let _ = files::append_private(&paths.lexicon()).and_then(|mut file| file.write_all(line.as_bytes()));
}
