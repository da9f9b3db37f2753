//! The things that a memory names. In prose they are found by their shape.

use std::collections::HashSet;

use super::code;
use super::entity::{Entity, EntityKind};
use crate::model::{Kind, Memory};
use crate::text::analyze::{fold, is_stop_word, parts};

const MAX_ENTITIES: usize = 40;
/// A commit lists at most this many files.
const MAX_LISTED_FILES: usize = 100;
const MAX_NAME_BYTES: usize = 120;

const PERSON_BEFORE: [&str; 5] = ["ask", "ping", "thanks", "tell", "cc"];
const PERSON_AFTER: [&str; 3] = ["owns", "maintains", "prefers"];
/// These also follow other words that open a sentence, as in "Logs said".
const SPEAKER_AFTER: [&str; 5] = ["said", "says", "asked", "wrote", "reviews"];
/// Before a handle, these words show a person too. Without any such word, `@name` may as well be code.
const HANDLE_BEFORE: [&str; 2] = ["by", "from"];
const PACKAGE_CUES: [&str; 7] = ["package", "crate", "library", "gem", "dependency", "install", "plugin"];
/// A quoted word may be any value or keyword. These words beside it show a program or a package.
const TOOL_BEFORE: [&str; 8] = ["use", "uses", "using", "prefer", "needs", "requires", "run", "ran"];
const TOOL_AFTER: [&str; 2] = ["failed", "passed"];
const PROJECT_CUES: [&str; 3] = ["project", "repo", "repository"];
/// Without a folder, only these endings tell a file from a field such as `user.city`.
const ENDINGS: &str = include_str!("../../rules/file-endings.txt");

pub fn of(memory: &Memory) -> Vec<Entity> {
    let mut entities: Vec<Entity> =
        memory.metadata_list("files").take(MAX_LISTED_FILES).map(Entity::whole_path).collect();
    entities.extend(if memory.kind == Kind::Code { code::entities(memory) } else { extract(&memory.text) });
    // The metadata lists a page's other names, or the entities that an LLM found.
    entities.extend(memory.metadata_list("entities").map(|name| Entity::new(EntityKind::Name, name)));
    entities.extend(memory.provenance.author.iter().map(|author| Entity::new(EntityKind::Person, author)));
    each_once(entities)
}

fn each_once(mut entities: Vec<Entity>) -> Vec<Entity> {
    let mut seen = HashSet::new();
    entities.retain(|entity| {
        let is_short = entity.name.len() <= MAX_NAME_BYTES || (entity.is_whole && entity.name.len() <= 1000);
        entity.name.len() >= 2 && is_short && seen.insert(entity.name.clone())
    });
    entities
}

pub fn extract(text: &str) -> Vec<Entity> {
    let (mut found, mut plain) = (Vec::new(), String::new());
    // Every second part is a fenced block of code.
    for prose in crate::text::head(text, 20_000).split("```").step_by(2) {
        let mut pieces = prose.split("[[");
        plain.push_str(pieces.next().unwrap_or_default());
        for piece in pieces {
            let (link, rest) = piece.split_once("]]").unwrap_or(("", piece));
            // A shell's test, as in `[[ -f x ]]`, starts with a space.
            if let Some(page) = link.split(['|', '#']).next().filter(|page| !page.starts_with(' ')) {
                found.push(Entity::new(EntityKind::Link, page));
            }
            plain.extend([" _ ", rest]);
        }
        plain.push('\n');
    }
    for line in plain.lines() {
        let pieces: Vec<&str> = line.trim_start_matches([' ', '-', '#', '>']).split_whitespace().collect();
        let (mut is_bold, mut follows_hashes) = (false, false);
        for (at, piece) in pieces.iter().enumerate() {
            // A heading may give any word a capital. A summary has its headings within one line.
            follows_hashes = piece.ends_with('#') && piece.starts_with('#')
                || follows_hashes && piece.starts_with(char::is_uppercase);
            let is_heading = line.starts_with('#') || follows_hashes || is_bold || piece.starts_with("**");
            is_bold ^= piece.matches("**").count() % 2 == 1;
            let neighbour = |at: Option<usize>| at.and_then(|at| pieces.get(at)).copied().unwrap_or(".");
            let entity = classify(piece, neighbour(at.checked_sub(1)), neighbour(Some(at + 1)));
            found.extend(entity.filter(|entity| !is_heading || entity.kind != EntityKind::Name));
        }
    }
    let mut found = each_once(found);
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

/// Unlike [`files`], whose words are then looked for on the disk, this must be sure.
fn is_surely_file(word: &str) -> bool {
    let ending = word.rsplit('.').next().unwrap_or_default();
    if !is_file(word) || word.starts_with("//") {
        false
    } else if !word.contains('/') {
        crate::text::rule_lines(ENDINGS).flat_map(str::split_whitespace).any(|known| known == ending)
    } else {
        // Other words with slashes are as often a route of a server, or a choice such as `red/green/blue`.
        let is_folder = word.ends_with('/') && !word.starts_with('/');
        is_folder || !ending.contains('/') || word.ends_with("file")
    }
}

/// Other words that start with a dot are as often a method or a file's ending.
fn is_dotfile(word: &str) -> bool {
    word.starts_with('.')
        && (word.starts_with(".env") || ["ignore", "rc", "config"].iter().any(|end| word.ends_with(end)))
}

fn classify(piece: &str, before: &str, after: &str) -> Option<Entity> {
    let word = bare(piece);
    let has_cue = |cues: &[&str], neighbour: &str| cues.contains(&bare(neighbour).to_lowercase().as_str());
    let is_capitalised = word.starts_with(char::is_uppercase) && word.contains(char::is_lowercase);
    let is_quoted = piece.starts_with('`') && piece[1..].contains('`');
    let is_marked = is_quoted || is_capitalised || word.contains('-');
    // A sentence also starts after a dash or a checkbox, and a commit's subject follows its hash.
    let starts_sentence = before.trim_end_matches('*').ends_with(['.', '!', '?', ':', '…'])
        || ["-", "–", "—", "*", "]", "[x]"].contains(&before)
        || (before.len() >= 7 && before.chars().all(|c| c.is_ascii_hexdigit()));
    let is_name = fold(word).chars().all(|c| c.is_alphanumeric() || "_-./@~+".contains(c));
    let is_whole = word.contains(char::is_alphabetic) && !word.contains('…');
    if !is_name || !is_whole || word.starts_with(['-', '+']) || is_stop_word(&fold(word)) {
        return None;
    }
    let names_person = has_cue(&PERSON_BEFORE, before)
        || has_cue(&PERSON_AFTER, after)
        || (has_cue(&SPEAKER_AFTER, after) && (!starts_sentence || word.starts_with('@')));
    let names_tool =
        has_cue(&TOOL_BEFORE, before) || has_cue(&TOOL_AFTER, after) || has_cue(&PACKAGE_CUES, after);
    let kind = if is_surely_file(word) || is_dotfile(word) {
        EntityKind::File
    } else if word.starts_with('.') {
        return None;
    } else if word.starts_with('@') && word.contains('/') {
        EntityKind::Package
    } else if word.contains(['@', '/', '~']) {
        let is_handle =
            word.starts_with('@') && !is_quoted && (names_person || has_cue(&HANDLE_BEFORE, before));
        return is_handle.then(|| Entity::new(EntityKind::Person, word));
    } else if word.trim_matches('_').contains('_')
        || piece.contains("()")
        || (word.is_ascii() && parts(word).len() > 1 && word.contains(char::is_lowercase))
    {
        EntityKind::Symbol
    } else if is_marked
        && (has_cue(&PROJECT_CUES, before) || (has_cue(&PROJECT_CUES, after) && !before.ends_with('.')))
    {
        EntityKind::Project
    } else if is_quoted && (word.contains('.') || word.starts_with(char::is_uppercase)) {
        EntityKind::Symbol
    } else if (is_quoted && names_tool)
        || (is_marked && has_cue(&PACKAGE_CUES, before))
        || (has_cue(&["the"], before) && has_cue(&PACKAGE_CUES[..4], after))
    {
        EntityKind::Package
    } else if is_capitalised && names_person {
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

    fn found_in(text: &str) -> String {
        let found: Vec<_> =
            extract(text).iter().map(|entity| format!("{}:{}", entity.kind, entity.name)).collect();
        found.join(" ")
    }

    #[test]
    fn each_kind_is_found_by_its_shape() {
        let text = "Never call hold_seat() from src/fares/cache.ts:12, e.g. in FareCache. It needs `ioredis` and the serde \
            crate, so ask @dba (see [[Seat Holds|holds]]). The way-fare repo runs 3.5 times on Postgres Committed: 1a2b3c4 Add it. \
            Read @docs/plan.md and @tanstack/query, not .npmrc.";
        let expected = "link:seat_holds symbol:hold_seat file:src/fares/cache.ts symbol:farecache package:ioredis \
            package:serde person:dba project:way-fare name:postgres file:docs/plan.md package:tanstack/query file:.npmrc";
        assert_eq!(found_in(text), expected);
    }

    #[test]
    fn scraps_of_code_are_no_entities() {
        for text in [
            "it returns Option<&SeatMap> or takes &mut_ref",
            "document it with @throws and mark it @Deprecated, or print @\\t",
            "read config.timeout, then self.count",
            "like this:\n```js\nconst seatMap = loadSeats(Fare)\n```",
            "first\nSecond line\n- Third item",
            "check [[ -n $x ]] first",
            "it calls loadSeatM… Moved it. Result: done ## Next Steps remain. Logs said so, in `.map`",
            "the column `size` is `null` until then, or `+1day`",
            "it goes from draft/review/done to GET /shop/carts/open, see //lint/off/",
            "## Keep Builds Small\n**Check Twice Before Merging:** Look at it\n- [x] Drafts stay - Others go",
        ] {
            assert_eq!(found_in(text), "", "{text}");
        }
    }
}
