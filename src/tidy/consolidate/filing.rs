//! Gives a note a category and tags, where it has none.

use crate::config::keys;
use crate::engine::Engine;
use crate::graph::entities;
use crate::graph::entity::EntityKind;
use crate::llm::Llm;
use crate::model::Memory;
use crate::recall::concepts;
use crate::text::analyze::{fold, has_phrase, padded_words, terms};
use crate::text::rule_section_lines;

pub const RULES: &str = include_str!("../../../rules/filing.txt");
const MAX_TAGS: usize = 4;

fn category(engine: &Engine, memory: &Memory) -> String {
    let padded = padded_words(&memory.text);
    let own = engine.config.get(keys::CATEGORIES);
    let fits = |(name, cues): (&str, &str)| {
        cues.split([' ', ','])
            .any(|cue| !cue.is_empty() && has_phrase(&padded, &fold(cue)))
            .then(|| name.trim().to_lowercase())
    };
    let by_kind = Some(memory.category()).filter(|category| *category != "knowledge");
    let built_in =
        || rule_section_lines(RULES, "categories").filter_map(|line| line.split_once(' ')).find_map(fits);
    let users = own.iter().filter_map(|line| line.split_once(':')).find_map(fits);
    users.or(by_kind.map(str::to_owned)).or_else(built_in).unwrap_or_else(|| "knowledge".to_owned())
}

fn tags_by_rule(text: &str) -> Vec<String> {
    let is_topic = |kind| {
        matches!(kind, EntityKind::Package | EntityKind::Link | EntityKind::Project | EntityKind::Name)
    };
    let named =
        entities::extract(text).into_iter().filter(|entity| is_topic(entity.kind)).map(|entity| entity.name);
    concepts::names(&terms(text)).into_iter().take(2).chain(named).collect()
}

fn tags_in_reply(reply: &str) -> Option<Vec<String>> {
    let tags: Vec<String> = reply
        .trim_end_matches('.')
        .split(',')
        .map(|tag| tag.trim().to_lowercase().replace(' ', "-"))
        .collect();
    let is_tag =
        |tag: &String| (2..=24).contains(&tag.len()) && tag.chars().all(|c| c.is_alphanumeric() || c == '-');
    (tags.len() <= 2 * MAX_TAGS && tags.iter().all(is_tag)).then_some(tags)
}

pub fn file(engine: &Engine, llm: Option<&Llm>, memory: &mut Memory) {
    let category = category(engine, memory);
    memory.metadata.entry("category").or_insert(category.into());
    if memory.tags.is_empty() {
        let task = "Reply only with up to four one-word topic tags for this note, with commas between them.";
        let by_model = llm.and_then(|llm| llm.ask(task, &memory.text, tags_in_reply));
        memory.tags = by_model.unwrap_or_else(|| tags_by_rule(&memory.text));
        memory.tags.truncate(MAX_TAGS);
    }
}
