//! Says in words why a memory was found, and why it was held back. The dashboard and `pmb why` share these.

use std::collections::HashSet;

use crate::model::Memory;
use crate::model::given::{Closeness, HeldBack};
use crate::text::{analyze, head};

const MAX_NAMED: usize = 3;
/// The gate reads no more of a memory than this.
const READ_BYTES: usize = 4000;

/// Why a note with paths is given.
pub const ON_FILE: &str = "about a file that the prompt names";

/// The words of the prompt that the text has in some form. Longer words say more, so they come first.
fn shared_words(prompt: &str, text: &str) -> Vec<String> {
    let mut held: HashSet<String> = analyze::terms(head(text, READ_BYTES)).into_iter().collect();
    let mut shared = Vec::new();
    for word in analyze::words(head(prompt, READ_BYTES)) {
        let matches = analyze::terms(word).iter().filter(|term| held.remove(*term)).count();
        if matches > 0 {
            shared.push(word.to_owned());
        }
    }
    shared.sort_by_key(|word| std::cmp::Reverse(word.chars().count()));
    shared
}

fn listed(words: &[String]) -> Option<String> {
    let mut named: Vec<String> = words.iter().take(MAX_NAMED).map(|word| format!("'{word}'")).collect();
    if words.len() > MAX_NAMED {
        named.push(format!("{} more", words.len() - MAX_NAMED));
    }
    let last = named.pop()?;
    Some(if named.is_empty() { last } else { format!("{} and {last}", named.join(", ")) })
}

/// A list shows no cues, so a word that only they have is marked.
fn all_shared(prompt: &str, text: &str, cues: &[String]) -> Option<String> {
    let own = shared_words(prompt, text);
    let mut cued = shared_words(prompt, &cues.join("\n"));
    cued.retain(|word| !own.contains(word));
    match (listed(&own), listed(&cued).map(|words| format!("{words} through its cues"))) {
        (Some(own), Some(cued)) => Some(format!("{own}, and {cued}")),
        (own, cued) => own.or(cued),
    }
}

/// `closeness` is `None` where no vectors were compared.
pub fn why(closeness: Option<Closeness>, prompt: &str, memory: &Memory) -> String {
    why_with_text(closeness, prompt, &memory.search_text(), &memory.annotations.cues)
}

pub fn why_with_text(closeness: Option<Closeness>, prompt: &str, text: &str, cues: &[String]) -> String {
    let meaning = closeness.map(|closeness| match closeness {
        Closeness::Cue => "close to one of its cues",
        Closeness::Close => "close in meaning",
        Closeness::Loose => "loosely related in meaning",
        Closeness::Far => "far in meaning",
    });
    let is_far = closeness == Some(Closeness::Far);
    match (meaning, all_shared(prompt, text, cues)) {
        (Some(meaning), Some(words)) if is_far => format!("shares {words}, but is {meaning}"),
        (Some(meaning), Some(words)) => format!("{meaning}, and shares {words}"),
        (Some(meaning), None) if is_far => format!("{meaning}, and shares no word"),
        (Some(meaning), None) => format!("{meaning}, though it shares no word"),
        (None, Some(words)) => format!("shares {words}"),
        (None, None) => "shares no word".to_owned(),
    }
}

pub fn why_not(reason: HeldBack) -> &'static str {
    match reason {
        HeldBack::Unlikely => "too unlikely to matter",
        HeldBack::Outshone => "another memory fits much better",
        HeldBack::Repeat => "it repeats another note",
        HeldBack::Surplus => "enough likelier memories passed",
        HeldBack::InDigest => "the summary of the work stands in for it",
        HeldBack::Shown => "already shown in this session",
        HeldBack::Own => "this session wrote it",
        HeldBack::Loaded => "the agent has it in a file that it loads, such as CLAUDE.md",
        HeldBack::NoRoom => "no room was left in the budget",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shared_words_are_named_as_the_prompt_spells_them() {
        let note = "Stripe webhooks arrive twice, so the handler keeps each event id.";
        for (closeness, prompt, expected) in [
            (Some(Closeness::Close), "is stripe down?", "close in meaning, and shares 'stripe'"),
            (Some(Closeness::Close), "double payments", "close in meaning, though it shares no word"),
            (Some(Closeness::Far), "the webhook, the webhooks", "shares 'webhook', but is far in meaning"),
            (
                None,
                "stripe events arriving at handlers",
                "shares 'arriving', 'handlers', 'stripe' and 1 more",
            ),
            (None, "stripe refunds", "shares 'stripe', and 'refunds' through its cues"),
            (None, "so the", "shares no word"),
        ] {
            assert_eq!(why_with_text(closeness, prompt, note, &["add a Stripe refund".into()]), expected);
        }
    }
}
