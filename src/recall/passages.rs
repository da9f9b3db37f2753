//! The parts of a long prompt or pasted log that are worth looking up.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;

use super::corpus::{Class, Corpus};
use crate::text::{analyze, head, tail, typed};

/// A prompt up to this long is looked up whole.
const WHOLE_BYTES: usize = 320;
const PASSAGE_BYTES: usize = 220;
const MAX_TYPED: usize = 4;
const MAX_PASTED: usize = 3;
const MAX_PASSAGES: usize = 6;
/// How much is read from each end of a huge paste.
const EDGE_BYTES: usize = 128 << 10;
const MAX_WEIGHED: usize = 300;

pub struct Passage {
    pub text: String,
    pub is_pasted: bool,
}

pub fn is_whole(prompt: &str) -> bool {
    prompt.len() <= WHOLE_BYTES
}

/// The sentences and lines, without those that repeat another but for their numbers.
fn pieces(prompt: &str) -> Vec<&str> {
    let start = head(prompt, EDGE_BYTES);
    let lines = start.lines().chain(tail(&prompt[start.len()..], EDGE_BYTES).lines());
    let mut shapes = HashSet::new();
    let shape = |line: &str| {
        line.bytes().filter(|byte| byte.is_ascii_alphabetic() || !byte.is_ascii()).collect::<Vec<_>>()
    };
    let mut pieces = Vec::new();
    for mut rest in lines.map(str::trim).filter(|line| shape(line).len() > 2 && shapes.insert(shape(line))) {
        while !rest.is_empty() {
            let window = head(rest, PASSAGE_BYTES);
            let stop = [". ", "? ", "! ", "。", "？"]
                .iter()
                .filter_map(|mark| Some(window.find(mark)? + mark.len()))
                .min();
            let space = window.rfind(' ').filter(|_| window.len() < rest.len()).map(|at| at + 1);
            let (piece, after) = rest.split_at(stop.or(space).unwrap_or(window.len()));
            pieces.push(piece.trim());
            rest = after;
        }
    }
    pieces
}

fn joined<'a>(pieces: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut passages: Vec<String> = Vec::new();
    for piece in pieces {
        match passages.last_mut().filter(|last| last.len() + piece.len() < PASSAGE_BYTES) {
            Some(last) => last.extend([" ", piece]),
            None => passages.push(piece.to_owned()),
        }
    }
    passages
}

/// The `count` passages that are richest in the notes' words.
fn richest(mut passages: Vec<String>, count: usize, corpus: &Corpus) -> Result<Vec<String>> {
    if passages.len() > MAX_WEIGHED {
        passages.drain(MAX_WEIGHED / 2..passages.len() - MAX_WEIGHED / 2);
    }
    if passages.len() <= count {
        return Ok(passages);
    }
    let (stop, mut weighed) = (corpus.engine.deadline.halved(), Vec::new());
    for passage in passages {
        let mut weight = 0.0;
        for term in BTreeSet::from_iter(analyze::terms(&passage)).iter().take_while(|_| !stop.has_passed()) {
            let frequency = corpus.words.frequency(corpus.sections(Class::Notes), term)?;
            weight += if frequency > 0 { (frequency as f32).sqrt().recip() } else { 0.0 };
        }
        weighed.push((weight, passage));
    }
    weighed.sort_by(|a, b| b.0.total_cmp(&a.0));
    Ok(weighed.into_iter().take(count).map(|(_, passage)| passage).collect())
}

/// What the user typed, and apart from that the best of what they pasted.
pub fn choose(prompt: &str, corpus: &Corpus) -> Result<Vec<Passage>> {
    if is_whole(prompt) {
        return Ok(vec![Passage { text: prompt.to_owned(), is_pasted: false }]);
    }
    let lines = typed::lines(prompt);
    let is_typed =
        |piece: &&str| lines.iter().any(|line| line.text.contains(piece) || piece.contains(line.text));
    let (own, pasted): (Vec<&str>, Vec<&str>) = pieces(prompt).into_iter().partition(is_typed);
    let own = richest(joined(own.into_iter()), MAX_TYPED, corpus)?;
    let pasted = richest(joined(pasted.into_iter()), MAX_PASTED.min(MAX_PASSAGES - own.len()), corpus)?;
    let own = own.into_iter().map(|text| Passage { text, is_pasted: false });
    Ok(own.chain(pasted.into_iter().map(|text| Passage { text, is_pasted: true })).collect())
}
