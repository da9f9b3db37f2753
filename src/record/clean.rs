//! What a memory must be before it is stored.

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::model::annotations::MAX_CUES;
use crate::model::{Annotations, Kind, Memory};
use crate::text::redact::Redactor;

const MAX_TEXT_BYTES: usize = 1 << 20;
const MAX_FIELD_BYTES: usize = 4096;
pub(super) const MAX_TAGS: usize = 100;
const MAX_PATHS: usize = 50;
const MAX_CUE_OR_PATH_BYTES: usize = 500;
/// Each group of alternatives multiplies the time that a glob takes.
const MAX_BRACE_GROUPS: usize = 3;

pub fn redact(redactor: &Redactor, memory: &mut Memory) {
    let clean = |text: &mut String| *text = redactor.clean(text).replace("\r\n", "\n").trim().to_owned();
    if let Some(keyed) = &mut memory.keyed {
        let (was_generated, given) = (memory.text == keyed.to_string(), keyed.value.clone());
        keyed.value = redactor.clean_named(&keyed.attribute, &given);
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
    if let Some(reference) = &mut memory.reference {
        // Two refs that differ only in a secret must stay different.
        let cleaned = redactor.clean(reference);
        if cleaned != *reference {
            *reference = format!("{cleaned}#{:08x}", crate::model::stable_hash(reference) as u32);
        }
    }

    let Annotations { cues, paths, replaces, .. } = &mut memory.annotations;
    if let Some(replaces) = replaces {
        clean(replaces);
    }
    for list in [&mut memory.tags, cues, paths] {
        for mut item in std::mem::take(list) {
            clean(&mut item);
            if !item.is_empty() && !list.contains(&item) {
                list.push(item);
            }
        }
    }

    // A caller's metadata cannot pass for pmb's own annotations.
    Annotations::take_from(&mut memory.metadata);
    let mut metadata = Value::Object(std::mem::take(&mut memory.metadata));
    redactor.clean_json("", &mut metadata);
    if let Value::Object(fields) = metadata {
        memory.metadata = fields;
    }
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
    let mut short_fields = fields.into_iter().flatten().chain(&memory.tags);
    ensure!(
        short_fields.all(|field| field.len() <= MAX_FIELD_BYTES),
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
