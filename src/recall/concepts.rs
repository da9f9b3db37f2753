//! Related words that the model does not relate well, such as "discount" and "cents".

use std::borrow::Cow;

use crate::text::analyze::stem;
use crate::text::rule_lines;

const RULES: &str = include_str!("../../rules/concepts.txt");

/// Whether `rules/concepts.txt` lists this word.
pub fn is_technical(word: &str) -> bool {
    rule_lines(RULES).flat_map(|line| line.split(' ')).any(|known| known == word)
}

/// The names of the concepts that these terms touch, the most touched first.
pub fn names(terms: &[String]) -> Vec<String> {
    let mut concepts = Concepts::of(terms).0;
    concepts.sort_by_key(|concept| std::cmp::Reverse(concept.asked.len()));
    concepts.iter().map(|concept| concept.name.trim_end_matches(':').to_owned()).collect()
}

/// The concepts that a prompt touches.
pub struct Concepts(Vec<Concept>);

struct Concept {
    name: &'static str,
    stems: Vec<Cow<'static, str>>,
    /// The stems of this concept that occur in the prompt.
    asked: Vec<String>,
}

impl Concepts {
    pub fn of(terms: &[String]) -> Self {
        // Stemming the whole file would take a millisecond, so words are first compared by their start. A
        // term's last letter is ignored, because stemming may have changed it.
        let may_match = |word: &str| {
            terms.iter().any(|term| word.as_bytes().starts_with(&term.as_bytes()[..term.len().max(2) - 1]))
        };
        let mut concepts = Vec::new();
        for line in rule_lines(RULES) {
            let words = line.split(' ').skip(1);
            let asked = words.clone().filter(|word| may_match(word)).map(|word| stem(word).into_owned());
            let mut asked: Vec<String> = asked.filter(|stem| terms.contains(stem)).collect();
            asked.dedup();
            if !asked.is_empty() {
                let name = line.split(' ').next().unwrap_or_default();
                concepts.push(Concept { name, stems: words.map(stem).collect(), asked });
            }
        }
        Self(concepts)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// How strongly a memory with these terms shares a concept through words other than the prompt's.
    pub fn bridge(&self, held: &[String]) -> f32 {
        let strength = |concept: &Concept| {
            let only_asked = concept.asked.iter().filter(|term| !held.contains(term)).count();
            let in_memory = concept.stems.iter().filter(|stem| held.iter().any(|term| term == *stem)).count();
            ((only_asked.min(2) * in_memory.min(3)) as f32).sqrt()
        };
        self.0.iter().map(strength).fold(0.0, f32::max)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::analyze::terms;

    #[test]
    fn a_concept_bridges_only_through_other_words() {
        let concepts = Concepts::of(&terms("discounts"));
        assert!(concepts.bridge(&terms("stored in cents")) > 0.0);
        assert_eq!(concepts.bridge(&terms("a discount")), 0.0);
        assert_eq!(concepts.bridge(&terms("a giraffe")), 0.0);
    }
}
