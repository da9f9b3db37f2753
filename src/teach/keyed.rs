//! Facts about the user that have one value at a time.

use crate::model::Keyed;
use crate::text::analyze::{fold, is_unspaced, words};
use crate::text::marks::RULES;
use crate::text::{intent, rule_section_lines};

/// Reads a keyed fact from a sentence: "I moved to Kraków" gives the user's city. The value must be a name
/// that ends the clause.
pub fn read(text: &str) -> Option<Keyed> {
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
    if !is_about_user {
        return None;
    }
    rule_section_lines(RULES, "keys").find_map(|line| {
        let (attribute, phrases) = line.split_once(' ')?;
        let value = phrases.split(' ').filter_map(value_after).find(|value| !value.is_empty())?;
        // "I moved to Postgres" names no city.
        if crate::recall::concepts::is_technical(&fold(&value)) {
            return None;
        }
        Some(Keyed { subject: "user".to_owned(), attribute: attribute.to_owned(), value })
    })
}
