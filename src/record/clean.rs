//! What a memory must be before it is stored.

use anyhow::{Result, ensure};

use crate::model::annotations::MAX_CUES;
use crate::model::{Annotations, Kind, Memory};
use crate::text::redact::{self, Redactor};

const MAX_TEXT_BYTES: usize = 1 << 20;
const MAX_FIELD_BYTES: usize = 4096;
pub(super) const MAX_TAGS: usize = 100;
pub const MAX_PATHS: usize = 50;
const MAX_CUE_OR_PATH_BYTES: usize = 500;
/// Each group of alternatives multiplies the time that a glob takes.
const MAX_BRACE_GROUPS: usize = 3;

/// Redacts what is new in a memory. What `stored` already has stays as it is, because a rule or pattern that
/// came later must not rewrite it unseen when the memory is pinned, tagged or synced.
pub fn redact(redactor: &Redactor, memory: &mut Memory, stored: Option<&Memory>) {
    let stored_texts = stored.map(texts_of).unwrap_or_default();
    let is_new = |text: &String| !stored_texts.contains(&text);
    let clean = |text: &mut String| {
        if is_new(text) {
            *text = redactor.clean(text).replace("\r\n", "\n").trim().to_owned();
        }
    };
    if let Some(keyed) = &mut memory.keyed
        && stored.is_none_or(|stored| stored.keyed.as_ref() != Some(keyed))
    {
        let (was_generated, given) = (memory.text == keyed.to_string(), keyed.value.clone());
        keyed.value = redactor.clean_named(&format!("{} {}", keyed.subject, keyed.attribute), &given);
        if keyed.value != given {
            memory.text = memory.text.replace(&given, &keyed.value);
        }
        for part in [&mut keyed.subject, &mut keyed.attribute, &mut keyed.value] {
            clean(part);
        }
        if was_generated {
            memory.text = keyed.to_string();
        }
    }
    clean(&mut memory.text);

    let from = &mut memory.provenance;
    let fields = [
        &mut from.source,
        &mut from.host,
        &mut from.session,
        &mut from.turn,
        &mut from.branch,
        &mut from.author,
    ];
    let others = [&mut memory.parent, &mut memory.ledger.cite, &mut memory.ledger.source_path];
    for field in fields.into_iter().chain(others).flatten() {
        clean(field);
    }
    let Annotations { cues, paths, replaces, .. } = &mut memory.annotations;
    if let Some(replaces) = replaces {
        *replaces = replaces.trim().to_owned();
    }
    for id in [&mut memory.reference, replaces].into_iter().flatten() {
        if is_new(id) {
            *id = redactor.clean_id(id);
        }
    }
    for (list, most) in [(&mut memory.tags, MAX_TAGS), (cues, MAX_CUES), (paths, MAX_PATHS)] {
        for mut item in std::mem::take(list) {
            clean(&mut item);
            if !item.is_empty() && !list.contains(&item) {
                list.push(item);
            }
            // One item too many is enough for `validate` to refuse the memory.
            if list.len() > most {
                break;
            }
        }
    }

    // A caller's metadata cannot pass for pmb's own annotations.
    Annotations::take_from(&mut memory.metadata);
    let pair_name = redact::name_of_pair(&memory.metadata);
    for (key, mut value) in std::mem::take(&mut memory.metadata) {
        if stored.is_some_and(|stored| stored.metadata.get(&key) == Some(&value)) {
            memory.metadata.insert(key, value);
        } else {
            redactor.clean_json(if key == "value" { &pair_name } else { &key }, &mut value);
            memory.metadata.insert(redactor.clean_id(&key), value);
        }
    }
}

/// Every text of a memory outside its metadata.
fn texts_of(memory: &Memory) -> Vec<&String> {
    let mut texts = vec![&memory.text];
    texts.extend(short_fields(memory));
    texts.extend(memory.ledger.cite.iter().chain(&memory.ledger.source_path));
    texts.extend(memory.annotations.cues.iter().chain(&memory.annotations.paths));
    if let Some(keyed) = &memory.keyed {
        texts.extend([&keyed.subject, &keyed.attribute]);
    }
    texts
}

/// A memory's tags, refs and names.
fn short_fields(memory: &Memory) -> impl Iterator<Item = &String> {
    let from = &memory.provenance;
    let fields = [
        &memory.annotations.replaces,
        &memory.reference,
        &memory.parent,
        &from.source,
        &from.host,
        &from.session,
        &from.turn,
        &from.branch,
        &from.author,
    ];
    fields.into_iter().flatten().chain(&memory.tags)
}

fn validate_annotations(Annotations { cues, paths, .. }: &Annotations) -> Result<()> {
    ensure!(cues.len() <= MAX_CUES, "a note takes at most {MAX_CUES} cues; about four are enough");
    ensure!(paths.len() <= MAX_PATHS, "a note takes at most {MAX_PATHS} paths; use a wider glob");
    ensure!(
        cues.iter().chain(paths).all(|item| item.len() <= MAX_CUE_OR_PATH_BYTES),
        "a cue or path is over the limit of {MAX_CUE_OR_PATH_BYTES} bytes"
    );
    for glob in paths {
        ensure!(
            !glob.starts_with('~') && !glob.split('/').any(|part| part == "..") && !glob.contains('\\'),
            "the path {glob:?} must be a glob from the project's root, with forward slashes, such as web/**"
        );
        ensure!(
            glob.matches('{').count() <= MAX_BRACE_GROUPS,
            "the path {glob:?} has more than {MAX_BRACE_GROUPS} groups in braces; give several paths"
        );
    }
    ensure!(
        paths.is_empty() || !paths.iter().all(|glob| glob.starts_with('!')),
        "every path starts with !, so the note applies to no file; add one such as **"
    );
    Ok(())
}

pub fn validate(memory: &Memory) -> Result<()> {
    ensure!(!memory.text.is_empty(), "the text is empty, or all of it is <private>");
    ensure!(memory.text.len() <= MAX_TEXT_BYTES, "the text is over the limit of 1 MB; split it up");
    ensure!(
        (0.0..=1.0).contains(&memory.importance),
        "importance is {}; it goes from 0 to 1",
        memory.importance
    );
    ensure!(memory.tags.len() <= MAX_TAGS, "a memory takes at most {MAX_TAGS} tags");
    ensure!(
        serde_json::to_vec(&memory.metadata)?.len() <= MAX_TEXT_BYTES,
        "the metadata is over the limit of 1 MB"
    );

    validate_annotations(&memory.annotations)?;

    ensure!(
        short_fields(memory).all(|field| field.len() <= MAX_FIELD_BYTES),
        "a tag, ref or name is over the limit of {MAX_FIELD_BYTES} bytes"
    );
    if let Some(keyed) = &memory.keyed {
        let parts = [&keyed.subject, &keyed.attribute, &keyed.value];
        ensure!(
            parts.iter().all(|part| !part.is_empty()),
            "a keyed fact needs a subject, an attribute and a value"
        );
        ensure!(keyed.key().len() <= MAX_FIELD_BYTES, "the key is over the limit of {MAX_FIELD_BYTES} bytes");
    }
    ensure!(memory.goal.is_some() == (memory.kind == Kind::Goal), "only a goal has a status");
    ensure!(memory.goal.as_ref().is_none_or(|goal| goal.progress <= 100), "progress goes from 0 to 100");
    Ok(())
}
