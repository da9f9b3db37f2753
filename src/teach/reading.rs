//! What a request teaches: statements to store, drafts, and whether the agent should be asked.

use anyhow::Result;

use super::keyed;
use crate::embed::{Encoder, Model};
use crate::engine::Engine;
use crate::model::journal::Taught;
use crate::text::lasting::{self, Chances, Wording};
use crate::text::marks::{self, POINTS_BACK, SETTLES, has_mark};
use crate::text::redact::strip_private;
use crate::text::typed::{self, Line};

/// A sentence is stored as a live note, and not as a draft, from these chances on. There is one for each
/// [`Wording`], and docs/benchmarks.md says how they were chosen.
const SURE_IF_PLAIN: f32 = 0.45;
const SURE_IF_HINTED: f32 = 0.78;
const SURE: f32 = 0.92;
/// A sentence becomes a draft from this chance on.
const DRAFT: f32 = 0.8;
/// The least chance, over all of a request's sentences, at which the agent is asked.
const WORTH_ASKING: f32 = 0.58;
/// A single sentence with words such as "we decided" or "that's wrong" needs only this chance.
const WORTH_ASKING_IF_SETTLING: f32 = 0.15;
/// The encoder reads only the few sentences that score best by their words, so that a hook stays quick.
const MAX_ENCODED: usize = 3;
const WORTH_ENCODING: f32 = 0.02;
/// When skimming, a sentence needs this chance by its words, unless it plainly says that it lasts.
const WORTH_ENCODING_IF_SKIMMING: f32 = 0.3;
const MAX_PIECES: usize = 40;
/// A draft keeps its whole line up to this long, since a decision often needs the sentences around it.
const MAX_DRAFT_CHARS: usize = 300;
/// A sentence shorter than this needs the one before it.
const MIN_STANDALONE_CHARS: usize = 15;

/// How many sentences the encoder reads. One that it passes over is not stored, so skimming only misses rules.
#[derive(Clone, Copy, PartialEq)]
pub enum Care {
    Full,
    Skimming,
}

#[derive(Default, serde::Serialize)]
pub struct Reading {
    /// The statements to store, already redacted.
    pub taught: Vec<Taught>,
    /// Whether the request looks like a correction, a decision or a failed approach.
    pub is_worth_asking: bool,
}

/// A sentence or clause of a request, with the number of its line.
struct Piece<'a> {
    text: &'a str,
    line: usize,
    chances: Chances,
}

/// The vector from which the classifier reads a sentence's meaning, or `None` without the built-in model.
pub fn vector(engine: &Engine, text: &str) -> Option<Vec<f32>> {
    engine.encoders().get(Model::Granite).and_then(Encoder::mapped)?.middle_mean(text).ok()
}

fn weigh<'a>(engine: &Engine, lines: &[Line<'a>], care: Care) -> Vec<Piece<'a>> {
    let texts = lines
        .iter()
        .enumerate()
        .flat_map(|(n, line)| typed::pieces(line.text).into_iter().map(move |text| (n, text)));
    let mut pieces: Vec<Piece> = texts
        .take(MAX_PIECES)
        .map(|(line, text)| Piece { text, line, chances: lasting::by_words(text) })
        .collect();
    let mut likeliest: Vec<&mut Piece> = pieces.iter_mut().collect();
    likeliest.sort_by(|a, b| b.chances.lasts().total_cmp(&a.chances.lasts()));
    for piece in likeliest.into_iter().take(MAX_ENCODED) {
        let is_skimmed = care == Care::Skimming && lasting::wording(piece.text) != Wording::Plain;
        if piece.chances.lasts() >= if is_skimmed { WORTH_ENCODING_IF_SKIMMING } else { WORTH_ENCODING }
            && !engine.deadline.has_passed()
            && let Some(vector) = vector(engine, piece.text)
        {
            piece.chances = lasting::by_words_and_meaning(piece.text, &vector);
        }
    }
    pieces
}

fn is_unmistakable(piece: &Piece, line: &Line) -> bool {
    let bar = match lasting::wording(piece.text) {
        _ if line.is_announced || keyed::read(piece.text).is_some() => SURE_IF_PLAIN,
        Wording::Plain => SURE_IF_PLAIN,
        Wording::Hinted => SURE_IF_HINTED,
        Wording::Unmarked => SURE,
    };
    !line.is_doubtful && lasting::may_go_live(piece.text) && piece.chances.stands_alone() >= bar
}

fn taught(text: &str, chances: Chances, is_sure: bool) -> Taught {
    let is_rule = chances.rule + chances.decision >= chances.fact;
    Taught { text: text.to_owned(), is_rule, is_sure, keyed: None }
}

/// Picks the statements of a line that are stored as live notes, without the one-off requests around them.
fn sure_statements(line: &Line, pieces: &[Piece]) -> Vec<Taught> {
    if let Some(rest) = marks::after_request(line.text)
        && !line.is_doubtful
        && lasting::may_go_live(rest)
        && let Some(first) = pieces.first()
    {
        return vec![taught(rest, first.chances, first.chances.lasts() >= SURE_IF_PLAIN)];
    }
    let mut found: Vec<Taught> = Vec::new();
    let mut follows_sure = false;
    for (n, piece) in pieces.iter().enumerate() {
        let is_sure = is_unmistakable(piece, line);
        let leans = has_mark(piece.text, POINTS_BACK) || piece.text.chars().count() < MIN_STANDALONE_CHARS;
        if is_sure
            && follows_sure
            && let Some(last) = found.last_mut()
        {
            last.text = format!("{} {}", last.text, piece.text);
        } else if is_sure && leans && n > 0 {
            found.push(taught(&format!("{} {}", pieces[n - 1].text, piece.text), piece.chances, true));
        } else if is_sure {
            found.push(taught(piece.text, piece.chances, true));
        }
        follows_sure = is_sure;
    }
    found
}

/// Reads what a request teaches. `request` must be the user's own words, without what the host wraps around
/// them.
pub fn read(engine: &Engine, request: &str) -> Result<Reading> {
    read_with(engine, request, Care::Full)
}

pub fn read_with(engine: &Engine, request: &str, care: Care) -> Result<Reading> {
    let request = strip_private(request);
    let lines = typed::lines(&request);
    let pieces = weigh(engine, &lines, care);
    let mut reading = Reading::default();
    for of_line in pieces.chunk_by(|a, b| a.line == b.line) {
        reading.taught.extend(sure_statements(&lines[of_line[0].line], of_line));
    }
    let by_chance = |a: &&Piece, b: &&Piece| a.chances.lasts().total_cmp(&b.chances.lasts());
    let odds: f32 = pieces.iter().map(|piece| piece.chances.lasts() / (1.001 - piece.chances.lasts())).sum();
    let settles =
        |piece: &Piece| piece.chances.lasts() >= WORTH_ASKING_IF_SETTLING && has_mark(piece.text, SETTLES);
    reading.is_worth_asking = odds / (1.0 + odds) >= WORTH_ASKING || pieces.iter().any(settles);
    // A request leaves at most one draft.
    let best = pieces.iter().filter(|piece| !piece.text.ends_with([':', '：'])).max_by(by_chance);
    if let Some(best) = best
        && reading.taught.is_empty()
        && best.chances.lasts() >= DRAFT
    {
        let line = lines[best.line].text;
        let text = if line.chars().count() <= MAX_DRAFT_CHARS { line } else { best.text };
        reading.taught.push(taught(text, best.chances, false));
    }
    for taught in &mut reading.taught {
        taught.text = engine.redactor()?.clean(&taught.text);
        taught.keyed = if taught.is_rule { None } else { keyed::read(&taught.text) };
    }
    Ok(reading)
}
