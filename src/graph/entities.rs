//! The things that a text names, found by their shape.

use crate::model::{Memory, named_enum};
use crate::text::analyze::{fold, is_stop_word, parts};

const MAX_ENTITIES: usize = 40;
const MAX_NAME_BYTES: usize = 120;
/// An entity's term in the word index starts with this, which no word's term can.
pub const TERM_MARK: &str = "#";

const PERSON_BEFORE: [&str; 5] = ["ask", "ping", "thanks", "tell", "cc"];
const PERSON_AFTER: [&str; 8] = ["owns", "said", "says", "asked", "wrote", "maintains", "prefers", "reviews"];
const PACKAGE_CUES: [&str; 7] = ["package", "crate", "library", "gem", "dependency", "install", "plugin"];
const PROJECT_CUES: [&str; 3] = ["project", "repo", "repository"];

named_enum! {
    EntityKind "entity kind" {
        File = "file",
        Symbol = "symbol",
        Package = "package",
        Person = "person",
        Project = "project",
        /// A `[[wikilink]]`.
        Link = "link",
        /// Any other proper name.
        Name = "name",
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize)]
pub struct Entity {
    /// The folded name. It alone identifies the entity, so that `[[Redis]]` and `Redis` are the same one.
    pub name: String,
    pub kind: EntityKind,
}

pub fn term(name: &str) -> String {
    let name = fold(name.trim().trim_start_matches('@').trim_start_matches("./").trim_end_matches("()"));
    format!("{TERM_MARK}{}", name.split_whitespace().collect::<Vec<_>>().join("_"))
}

impl Entity {
    fn new(kind: EntityKind, name: &str) -> Self {
        Self { name: term(name)[TERM_MARK.len()..].to_owned(), kind }
    }

    pub fn term(&self) -> String {
        term(&self.name)
    }
}

pub fn of(memory: &Memory) -> Vec<Entity> {
    let mut entities = extract(&memory.text);
    // The metadata lists a page's other names, or the entities that an LLM found.
    let named = memory.metadata_list("entities").map(|name| Entity::new(EntityKind::Name, name));
    entities
        .extend(named.filter(|new| entities.iter().all(|known| known.name != new.name)).collect::<Vec<_>>());
    if let Some(author) = &memory.provenance.author {
        let author = Entity::new(EntityKind::Person, author);
        if entities.iter().all(|known| known.name != author.name) {
            entities.push(author);
        }
    }
    entities
}

pub fn extract(text: &str) -> Vec<Entity> {
    let (mut found, mut plain) = (Vec::new(), String::new());
    let mut pieces = crate::text::head(text, 20_000).split("[[");
    plain.push_str(pieces.next().unwrap_or_default());
    for piece in pieces {
        let (link, rest) = piece.split_once("]]").unwrap_or(("", piece));
        if let Some(page) = link.split(['|', '#']).next() {
            found.push(Entity::new(EntityKind::Link, page));
        }
        plain.extend([" _ ", rest]);
    }
    let pieces: Vec<&str> = plain.split_whitespace().collect();
    for (at, piece) in pieces.iter().enumerate() {
        let neighbour = |at: Option<usize>| at.and_then(|at| pieces.get(at)).copied().unwrap_or(".");
        found.extend(classify(piece, neighbour(at.checked_sub(1)), neighbour(Some(at + 1))));
    }
    let mut seen = std::collections::HashSet::new();
    found.retain(|entity| {
        (2..=MAX_NAME_BYTES).contains(&entity.name.len()) && seen.insert(entity.name.clone())
    });
    found.truncate(MAX_ENTITIES);
    found
}

fn bare(piece: &str) -> &str {
    let piece = piece
        .trim_matches(|c: char| ",;:!?[]{}<>\"'`*".contains(c))
        .trim_end_matches(['.', ')', '`', '"', ',']);
    piece.trim_start_matches(['(', '`']).trim_end_matches("'s").split(['(', ':']).next().unwrap_or_default()
}

/// The words that look like files, as they are spelled.
pub fn files(text: &str) -> impl Iterator<Item = &str> {
    let words = crate::text::head(text, 20_000)
        .split(|c: char| c.is_whitespace() || crate::text::analyze::is_unspaced(c) || "，。：".contains(c))
        .map(bare);
    words.filter(|word| {
        is_file(word)
            || word.contains('/')
            || (word.ends_with("file") && word.starts_with(char::is_uppercase))
    })
}

fn is_file(word: &str) -> bool {
    let ending = word.rsplit_once('.').map_or("", |(_, ending)| ending);
    let has_ending = (1..=6).contains(&ending.len())
        && ending.starts_with(|c: char| c.is_ascii_lowercase())
        && word.len() > 4;
    (has_ending && !ending.contains(|c: char| !c.is_ascii_lowercase() && !c.is_ascii_digit()))
        || word.matches('/').count() >= 2
}

fn classify(piece: &str, before: &str, after: &str) -> Option<Entity> {
    let word = bare(piece);
    let has_cue = |cues: &[&str], neighbour: &str| cues.contains(&bare(neighbour).to_lowercase().as_str());
    let is_capitalised = word.starts_with(char::is_uppercase) && word.contains(char::is_lowercase);
    let is_quoted = piece.starts_with('`') && piece[1..].contains('`');
    let is_marked = is_quoted || is_capitalised || word.contains('-');
    // A commit's subject follows its hash.
    let starts_sentence = before.ends_with(['.', '!', '?', ':'])
        || (before.len() >= 7 && before.chars().all(|c| c.is_ascii_hexdigit()));
    if !word.contains(char::is_alphabetic)
        || word.starts_with('-')
        || word.contains(['=', '['])
        || is_stop_word(&fold(word))
    {
        return None;
    }
    let kind = if word.starts_with('@') {
        if word.contains('/') { EntityKind::Package } else { EntityKind::Person }
    } else if is_file(word) {
        EntityKind::File
    } else if word.trim_matches('_').contains('_')
        || piece.contains("()")
        || (word.is_ascii() && parts(word).len() > 1 && word.contains(char::is_lowercase))
    {
        EntityKind::Symbol
    } else if is_marked
        && (has_cue(&PROJECT_CUES, before) || (has_cue(&PROJECT_CUES, after) && !before.ends_with('.')))
    {
        EntityKind::Project
    } else if is_quoted
        || (is_marked && has_cue(&PACKAGE_CUES, before))
        || (has_cue(&["the"], before) && has_cue(&PACKAGE_CUES[..4], after))
    {
        EntityKind::Package
    } else if is_capitalised && (has_cue(&PERSON_BEFORE, before) || has_cue(&PERSON_AFTER, after)) {
        EntityKind::Person
    } else if is_capitalised && !starts_sentence && !piece.ends_with(':') {
        EntityKind::Name
    } else {
        return None;
    };
    Some(Entity::new(kind, word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_is_found_by_its_shape() {
        let text = "Never call hold_seat() from src/fares/cache.ts:12, e.g. in FareCache. It needs `ioredis` and the serde \
            crate, so ask @dba (see [[Seat Holds|holds]]). The way-fare repo runs 3.5 times on Postgres Committed: 1a2b3c4 Add it.";
        let found: Vec<_> =
            extract(text).iter().map(|entity| format!("{}:{}", entity.kind, entity.name)).collect();
        let expected = "link:seat_holds symbol:hold_seat file:src/fares/cache.ts symbol:farecache package:ioredis \
            package:serde person:dba project:way-fare name:postgres";
        assert_eq!(found.join(" "), expected);
    }
}
