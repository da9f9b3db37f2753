//! Intents in languages that the rules do not know: judged by the model, then remembered.
//!
//! Each line of the lexicon's file holds a hash and an intent, so the file keeps nothing that the user typed.

use std::io::Write;

use crate::config::Paths;
use crate::embed::{Embedding, Encoder};
use crate::model::stable_hash;
use crate::sys::files;
use crate::text::analyze::padded_words;
use crate::text::intent::{self, Intent};

/// Longer prompts have a subject of their own.
const MAX_CHARS: usize = 60;
/// An anchor is a sample phrase with a known intent. A prompt takes that intent if it has this cosine with
/// the anchor, and this lead over the nearest anchor of a task.
const MIN_COSINE: f32 = 0.75;
const MIN_LEAD: f32 = 0.1;
/// Under Granite, the built-in model, short courtesies in two languages lie further apart. Only
/// acknowledgements get this lower bar, because a wrong overview costs more than a missed one.
const MIN_TRIVIAL_COSINE: f32 = 0.55;
/// Once the model has given a phrase the same intent this often, the lexicon answers for it.
const REPEATS: usize = 3;
const MAX_FILE_BYTES: u64 = 64 << 10;

fn is_short(prompt: &str) -> bool {
    prompt.trim().chars().nth(MAX_CHARS).is_none()
}

fn line_start(prompt: &str) -> String {
    format!("{:016x} ", stable_hash(&padded_words(prompt)))
}

/// Finds a prompt's intent by the rules and the user's lexicon, without a model.
pub fn classify(paths: &Paths, prompt: &str) -> Intent {
    let by_rules = intent::classify(prompt);
    if by_rules != Intent::Task || !is_short(prompt) {
        return by_rules;
    }
    let text = std::fs::read_to_string(paths.lexicon()).unwrap_or_default();
    let start = line_start(prompt);
    let seen: Vec<&str> = text.lines().filter_map(|line| line.strip_prefix(&start)).collect();
    let is_settled = seen.len() >= REPEATS && seen.iter().all(|intent| *intent == seen[0]);
    if is_settled { seen[0].parse().unwrap_or(by_rules) } else { by_rules }
}

/// Finds a short prompt's intent by its nearest anchor. Returns `None` for an ordinary task.
pub fn by_anchors(prompt: &str, encoder: &Encoder, embedding: &Embedding) -> Option<Intent> {
    if !is_short(prompt) {
        return None;
    }
    let anchors = encoder.anchors();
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

/// Notes the model's verdict on a prompt. A full lexicon starts over, and a failed write is ignored because
/// it only costs time later.
pub fn note(paths: &Paths, prompt: &str, intent: Intent) {
    if files::size(&paths.lexicon()) > MAX_FILE_BYTES {
        let _ = std::fs::remove_file(paths.lexicon());
    }
    let line = format!("{}{intent}\n", line_start(prompt));
    if let Ok(mut file) = files::append_private(&paths.lexicon()) {
        let _ = file.write_all(line.as_bytes());
    }
}
