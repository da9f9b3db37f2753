//! Unigram and WordPiece tokenizers over a mapped trie.
//!
//! The `tokenizers` crate gives the same ids, but parses 9 MB of JSON at every start.
//! One difference is deliberate: text such as `</s>` or `[SEP]` is never taken for a control token.

use std::sync::OnceLock;

use anyhow::Result;
use fst::raw::{Fst, Output};
use spm_precompiled::Precompiled;
use unicode_categories::UnicodeCategories;
use unicode_normalization::UnicodeNormalization;

use super::packed::{WINDOW, Weights};
use crate::text::analyze::{fold, is_stop_word, words};

/// Unigram's mark for the start of a word.
const SPACE: char = '▁';
/// No token is longer than 48 bytes or so, so more text than this cannot reach the window.
const MAX_TEXT_BYTES: usize = 64 * WINDOW;
/// A token this likely is punctuation or a bare ending.
const COMMON_SCORE: f32 = -6.0;
const MAX_WORDPIECE_CHARS: usize = 100;

pub struct Tokenizer<'a> {
    weights: &'a Weights<'a>,
    trie: Fst<&'a [u8]>,
    /// The character map is unpacked only for text that is not plain ASCII.
    charsmap: &'a OnceLock<Option<Precompiled>>,
}

impl<'a> Tokenizer<'a> {
    pub fn new(weights: &'a Weights, charsmap: &'a OnceLock<Option<Precompiled>>) -> Result<Self> {
        Ok(Self { weights, trie: Fst::new(weights.trie)?, charsmap })
    }

    /// The ids that fit the window, with the start and end tokens, and how much each says about the topic.
    pub fn encode(&self, text: &str) -> (Vec<u32>, Vec<f32>) {
        let header = self.weights.header;
        let is_unigram = !self.weights.charsmap.is_empty();
        let text = crate::text::head(text, MAX_TEXT_BYTES);
        let normal = if is_unigram { self.unigram_form(text) } else { wordpiece_form(text) };
        let (mut ids, mut weights) = (vec![header.first_mark], vec![0.0]);
        for word in normal.split_whitespace() {
            if ids.len() >= WINDOW {
                break;
            } else if is_unigram {
                self.push_unigram(&format!("{SPACE}{word}"), &mut ids);
            } else {
                self.push_wordpiece(word, &mut ids);
            }
            let is_topical = words(word).any(|word| !is_stop_word(&fold(word)));
            let rarity = |id: &u32| (COMMON_SCORE - self.weights.token_scores[*id as usize]).max(0.0);
            weights.extend(ids[weights.len()..].iter().map(|id| if is_topical { rarity(id) } else { 0.0 }));
        }
        ids.truncate(WINDOW - 1);
        weights.truncate(WINDOW - 1);
        ids.push(header.last_mark);
        weights.push(0.0);
        (ids, weights)
    }

    fn unigram_form(&self, text: &str) -> String {
        let is_plain = text.bytes().all(|byte| matches!(byte, b' '..=b'~' | b'\n' | b'\t'));
        let unpack = || self.charsmap.get_or_init(|| Precompiled::from(self.weights.charsmap).ok()).as_ref();
        if !is_plain && let Some(charsmap) = unpack() {
            return charsmap.normalize_string(text);
        }
        text.to_owned()
    }

    /// Calls `found` with the length and id of each token that `lead` + `text` starts with.
    fn prefixes(&self, lead: &[u8], text: &[u8], mut found: impl FnMut(usize, u32)) {
        let (mut node, mut output) = (self.trie.root(), Output::zero());
        for (n, byte) in lead.iter().chain(text).enumerate() {
            let Some(step) = node.find_input(*byte).map(|index| node.transition(index)) else { return };
            (node, output) = (self.trie.node(step.addr), output.cat(step.out));
            if node.is_final() && n >= lead.len() {
                found(n + 1 - lead.len(), output.cat(node.final_output()).value() as u32);
            }
        }
    }

    /// Adds the likeliest split of a word. Unknown characters in a row become one token.
    fn push_unigram(&self, word: &str, ids: &mut Vec<u32>) {
        let header = self.weights.header;
        // For each end position, this holds the best score, where its last token starts, and that token.
        let mut best = vec![(f64::NEG_INFINITY, 0, header.unknown); word.len() + 1];
        best[0].0 = 0.0;
        for (start, first) in word.char_indices() {
            let so_far = best[start].0;
            let mut offer = |length: usize, id: u32, score: f32| {
                if so_far + f64::from(score) > best[start + length].0 {
                    best[start + length] = (so_far + f64::from(score), start, id);
                }
            };
            let mut is_known = false;
            self.prefixes(b"", &word.as_bytes()[start..], |length, id| {
                is_known |= length == first.len_utf8();
                offer(length, id, self.weights.token_scores[id as usize]);
            });
            if !is_known {
                offer(first.len_utf8(), header.unknown, header.unknown_score);
            }
        }
        let (mut backwards, mut end) = (Vec::new(), word.len());
        while end > 0 {
            backwards.push(best[end].2);
            end = best[end].1;
        }
        backwards.dedup_by(|a, b| *a == header.unknown && *b == header.unknown);
        ids.extend(backwards.iter().rev());
    }

    fn push_wordpiece(&self, word: &str, ids: &mut Vec<u32>) {
        let (before, mut start) = (ids.len(), 0);
        while start < word.len() {
            let mut longest = None;
            let lead: &[u8] = if start == 0 { b"" } else { b"##" };
            self.prefixes(lead, &word.as_bytes()[start..], |length, id| longest = Some((length, id)));
            let (length, id) = match longest {
                Some(token) if word.chars().count() <= MAX_WORDPIECE_CHARS => token,
                _ => {
                    ids.truncate(before);
                    ids.push(self.weights.header.unknown);
                    return;
                }
            };
            ids.push(id);
            start += length;
        }
    }
}

/// Makes text lower case, removes its accents, and puts spaces around punctuation and ideographs.
fn wordpiece_form(text: &str) -> String {
    let is_dropped = |c: char| c == '\u{fffd}' || (c.is_other() && !"\t\n\r".contains(c));
    let is_ideograph = |c| matches!(c, '\u{3400}'..='\u{4dbf}' | '\u{4e00}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{2fa1f}');
    let mut normal = String::with_capacity(text.len() + 16);
    for c in text.chars().filter(|c| c.is_ascii_graphic() || !is_dropped(*c)).nfd() {
        if c.is_ascii_punctuation() || (!c.is_ascii() && (c.is_punctuation() || is_ideograph(c))) {
            normal.extend([' ', c, ' ']);
        } else if c.is_ascii() || !c.is_mark_nonspacing() {
            normal.extend(c.to_lowercase());
        }
    }
    normal
}
