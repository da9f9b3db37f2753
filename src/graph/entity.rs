//! An entity, and the term under which the word index keeps it.

use crate::model::named_enum;
use crate::text::analyze::fold;

/// An entity's term starts with this, which no word's term can.
pub const TERM_MARK: &str = "#";
/// A term holds the name, the kind and the spelling with this between them, so that a list of entities reads
/// no memory.
const SEPARATOR: char = '\u{1}';
/// A term cannot hold a space, so the spelling has this instead.
const SPACE: &str = "\u{2}";
/// This stands in place of the kind for a file whose whole path is known.
const WHOLE_PATH: &str = "path";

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

#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct Entity {
    /// The folded name. It alone identifies the entity, so that `[[Redis]]` and `Redis` are the same one.
    pub name: String,
    pub kind: EntityKind,
    /// The name as it was written, where that differs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// The name is a file's whole path from its project's root, and so is short for no other.
    #[serde(skip)]
    pub is_whole: bool,
}

fn spelling(written: &str) -> String {
    let bare = written
        .trim()
        .trim_matches('`')
        .trim_start_matches("[[")
        .trim_end_matches("]]")
        .trim_start_matches('@')
        .trim_start_matches("./")
        .trim_end_matches("()");
    let words = bare.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ")
}

/// The name of the entity that is written so.
pub fn name_of(written: &str) -> String {
    fold(&spelling(written)).replace(' ', "_")
}

/// The start that all terms of one entity have.
pub fn start_of_terms(name: &str) -> String {
    format!("{TERM_MARK}{name}{SEPARATOR}")
}

/// What the term of an entity holds if its name ends so.
pub fn end_of_names(end: &str) -> String {
    format!("{end}{SEPARATOR}")
}

impl Entity {
    pub(super) fn new(kind: EntityKind, written: &str) -> Self {
        let name = name_of(written);
        Self { label: Some(spelling(written)).filter(|label| *label != name), name, kind, is_whole: false }
    }

    pub(super) fn whole_path(path: &str) -> Self {
        Self { is_whole: !path.starts_with(['/', '~']), ..Self::new(EntityKind::File, path) }
    }

    pub fn term(&self) -> String {
        let kind = if self.is_whole { WHOLE_PATH } else { self.kind.name() };
        let label = self.label.as_deref().unwrap_or_default().replace(' ', SPACE);
        format!("{}{kind}{SEPARATOR}{label}", start_of_terms(&self.name))
    }
}

/// An entity as its term has it.
#[derive(Clone, Copy)]
pub struct Spelling<'a> {
    pub name: &'a str,
    pub kind: EntityKind,
    pub is_whole: bool,
    label: &'a str,
}

impl<'a> Spelling<'a> {
    pub fn of(term: &'a str) -> Option<Self> {
        let (name, rest) = term.strip_prefix(TERM_MARK)?.split_once(SEPARATOR)?;
        let (kind, label) = rest.split_once(SEPARATOR)?;
        let is_whole = kind == WHOLE_PATH;
        let named = || EntityKind::ALL.iter().copied().find(|known| known.name() == kind);
        Some(Self { name, kind: if is_whole { EntityKind::File } else { named()? }, is_whole, label })
    }

    /// The same file under another path, whose label keeps as many parts.
    pub fn renamed(self, name: &'a str) -> Self {
        let start = self.label.rmatch_indices('/').nth(name.matches('/').count()).map_or(0, |(at, _)| at + 1);
        Self {
            name,
            label: Some(&self.label[start..]).filter(|label| *label != name).unwrap_or_default(),
            ..self
        }
    }
}

impl From<Spelling<'_>> for Entity {
    fn from(Spelling { name, kind, is_whole, label }: Spelling) -> Self {
        Self {
            name: name.to_owned(),
            kind,
            label: (!label.is_empty()).then(|| label.replace(SPACE, " ")),
            is_whole,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_entity_comes_back_from_its_term_which_is_one_word() {
        let mut random = fastrand::Rng::with_seed(1);
        let letters = ['a', 'É', ' ', '\t', '\u{a0}', '\u{1}', '\u{2}', '/', '.', '@', '#', '语'];
        for _ in 0..2000 {
            let written: String =
                (0..random.usize(..8)).map(|_| letters[random.usize(..letters.len())]).collect();
            let kind = EntityKind::ALL[random.usize(..EntityKind::ALL.len())];
            for entity in [Entity::new(kind, &written), Entity::whole_path(&written)] {
                assert!(!entity.term().contains(char::is_whitespace), "{written:?}");
                if !entity.name.is_empty() {
                    assert_eq!(Spelling::of(&entity.term()).map(Entity::from), Some(entity), "{written:?}");
                }
            }
        }
    }
}
