//! Rules and facts that the user states in a prompt.

pub mod classifier;
mod cues;
mod keep;
mod typed;

pub use keep::{Kept, keep_all};

use crate::engine::Engine;
use crate::model::Keyed;
use crate::model::journal::Taught;
use crate::text::analyze::{fold, is_unspaced, words};
use crate::text::{intent, redact::strip_private, rule_section_lines};
use anyhow::Result;
use classifier::{Chances, chances};
use cues::{POINTS_BACK, REMEMBER, RULES, has_cue};

/// The least chance of a rule or fact, and of a draft. Chosen on the tuning half of fixtures/capture.
const SURE: f32 = 0.82;
const DOUBTFUL: f32 = 0.4;
const MAX_SENTENCES: usize = 12;

/// What follows "remember:".
fn after_request(text: &str) -> Option<&str> {
    let (request, rest) = text.split_once(": ").or_else(|| text.split_once('：'))?;
    let is_request =
        request.chars().count() <= 30 && words(request).count() <= 4 && has_cue(request, REMEMBER);
    is_request.then(|| rest.trim())
}

/// "I moved to Kraków" gives the user's city. The value must be a name, which ends the clause.
fn keyed(text: &str) -> Option<Keyed> {
    let pieces: Vec<&str> = text.split(|c: char| c.is_whitespace() || "'’".contains(c)).collect();
    let value_after = |phrase: &str| -> Option<String> {
        if phrase.starts_with(is_unspaced) {
            let value = words(text.split_once(phrase)?.1).next()?.trim_end_matches('了');
            return (value.chars().count() <= 4).then(|| value.to_owned());
        }
        let cue: Vec<&str> = phrase.split('_').collect();
        let start = pieces
            .windows(cue.len())
            .position(|run| run.iter().map(|piece| fold(piece)).eq(cue.iter().copied()))?;
        let rest = &pieces[start + cue.len()..];
        let capitalised =
            rest.iter().take(3).take_while(|piece| piece.starts_with(char::is_uppercase)).count();
        let name = rest[..if rest.len() == 1 { 1 } else { capitalised }].join(" ");
        Some(name.split([',', '.', '!', ';']).next()?.to_owned())
    };
    let is_about_user = intent::is_first_person(text) || !text.is_ascii() || text.split(' ').count() <= 6;
    rule_section_lines(RULES, "keys").filter(|_| is_about_user).find_map(|line| {
        let (attribute, phrases) = line.split_once(' ')?;
        let value = phrases.split(' ').filter_map(value_after).find(|value| !value.is_empty())?;
        // "I moved to Postgres" names no city.
        if crate::recall::concepts::is_technical(&fold(&value)) {
            return None;
        }
        Some(Keyed { subject: "user".to_owned(), attribute: attribute.to_owned(), value })
    })
}

/// The sentences of a line that teach, without the one-off requests around them.
fn teaching_part(engine: &Engine, line: &str) -> (String, Chances) {
    let (whole, mut sentences) = (chances(engine, line), typed::sentences(line));
    sentences.truncate(MAX_SENTENCES);
    // In a long line, one sentence hardly moves the whole.
    if sentences.len() < 2 || (whole.either() < DOUBTFUL && sentences.len() < 4) {
        return (line.to_owned(), whole);
    }
    let each: Vec<Chances> = sentences.iter().map(|sentence| chances(engine, sentence)).collect();
    let bar = if whole.either() < DOUBTFUL { 0.95 } else { 0.5 };
    let teaches = |own: &Chances| own.either() >= bar;
    let (Some(first), Some(last)) = (each.iter().position(teaches), each.iter().rposition(teaches)) else {
        return (line.to_owned(), whole);
    };
    let leans = has_cue(sentences[first], POINTS_BACK) || sentences[first].chars().count() < 15;
    let kept = sentences[first.saturating_sub(usize::from(leans))..=last].join(" ");
    (kept, if each[first].either() > whole.either() && bar > 0.5 { each[first] } else { whole })
}

/// Redacted. `prompt` must be the user's own.
pub fn read(engine: &Engine, prompt: &str) -> Result<Vec<Taught>> {
    let (prompt, mut found) = (strip_private(prompt), Vec::new());
    for line in typed::lines(&prompt) {
        let requested =
            after_request(line.text).filter(|rest| !rest.ends_with(['?', '？']) && !line.is_doubtful);
        let (text, chances) = match requested {
            Some(rest) => (rest.to_owned(), chances(engine, line.text)),
            None => teaching_part(engine, line.text),
        };
        let is_sure = (chances.either() >= SURE && !line.is_doubtful)
            || (requested.is_some() && chances.either() >= DOUBTFUL);
        let is_rule = chances.rule >= chances.fact;
        if is_sure || requested.is_some() || chances.either() >= DOUBTFUL {
            let text = engine.redactor()?.clean(&text);
            found.push(Taught { keyed: keyed(&text).filter(|_| !is_rule), text, is_rule, is_sure });
        }
    }
    Ok(found)
}
