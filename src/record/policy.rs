//! The rules of `governance.toml`, which every new or reworded note must pass once a profile is chosen.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use regex::Regex;
use serde::Deserialize;

use crate::config::{Paths, keys};
use crate::engine::Engine;
use crate::model::{Kind, Memory, Scope};
use crate::store::Filter;
use crate::sys::{files, names};

#[derive(Default, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Mode {
    #[default]
    Reject,
    /// Mends what can be mended, and rejects the rest.
    Correct,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Profile {
    mode: Mode,
    min_chars: usize,
    max_chars: Option<usize>,
    /// Regular expressions. The text must match the first, and none of the others.
    text_pattern: Option<String>,
    forbidden: Vec<String>,
    /// For a keyed fact's `subject.attribute`.
    key_pattern: Option<String>,
    tag_pattern: Option<String>,
    min_tags: usize,
    /// What `correct` gives a note that has too few.
    default_tags: Vec<String>,
    /// Only the tags of the taxonomy.
    closed_tags: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Share {
    min: Option<f64>,
    max: Option<f64>,
    /// The limits apply once a project has this many notes.
    from: Option<usize>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Policy {
    profiles: BTreeMap<String, Profile>,
    /// Each tag with its aliases.
    tags: BTreeMap<String, Vec<String>>,
    shares: BTreeMap<String, Share>,
}

const SHARES_FROM: usize = 20;

fn require(holds: bool, rule: &str, cause: impl FnOnce() -> String) -> Result<()> {
    if holds { Ok(()) } else { anyhow::bail!("rule {rule}: {}", cause()) }
}

fn fits(pattern: Option<&String>, text: &str) -> Result<bool> {
    pattern.map_or(Ok(true), |pattern| {
        Ok(Regex::new(pattern).context("governance.toml has a bad pattern")?.is_match(text))
    })
}

impl Policy {
    fn tags(&self, profile: &Profile, name: &str, memory: &mut Memory) -> Result<()> {
        let (corrects, mut kept) = (profile.mode == Mode::Correct, Vec::new());
        for tag in std::mem::take(&mut memory.tags) {
            if crate::model::memory::is_personal_tag(&tag) {
                kept.push(tag);
                continue;
            }
            let is_called = |(own, aliases): &(&String, &Vec<String>)| {
                aliases.iter().chain([*own]).any(|alias| alias.eq_ignore_ascii_case(&tag))
            };
            let known = self.tags.iter().find(is_called).map(|(own, _)| own.clone());
            let is_listed = known.is_some() || !profile.closed_tags;
            let tag =
                known.unwrap_or(if corrects { tag.to_lowercase().replace([' ', '_'], "-") } else { tag });
            let is_well_formed = fits(profile.tag_pattern.as_ref(), &tag)?;
            let choices = || self.tags.keys().cloned().collect::<Vec<_>>().join(", ");
            require(is_listed || corrects, &format!("{name}.closed_tags"), || {
                format!("the tag {tag:?} is not one of {}", choices())
            })?;
            require(is_well_formed || corrects, &format!("{name}.tag_pattern"), || {
                format!("the tag {tag:?} does not match it")
            })?;
            if is_listed && is_well_formed && !kept.contains(&tag) {
                kept.push(tag);
            }
        }
        if corrects && kept.len() < profile.min_tags {
            kept.extend(
                profile.default_tags.iter().filter(|tag| !kept.contains(tag)).cloned().collect::<Vec<_>>(),
            );
        }
        memory.tags = kept;
        require(memory.tags.len() >= profile.min_tags, &format!("{name}.min_tags"), || {
            format!("it needs {} or more tags", profile.min_tags)
        })
    }

    fn shares(&self, engine: &Engine, memory: &Memory) -> Result<()> {
        let kinds: Vec<Kind> = Kind::ALL.iter().copied().filter(|kind| !kind.is_bulk()).collect();
        let notes = Filter {
            without_global: memory.project.is_some(),
            ..Filter::new(&Scope::Project(memory.project.clone()), &kinds)
        };
        for (category, share) in &self.shares {
            let (store, is_own) = (engine.store()?, memory.category().eq_ignore_ascii_case(category));
            let (total, own) = (
                store.running_count(&notes)? + 1,
                store.running_count(&Filter { category: Some(category.clone()), ..notes.clone() })?
                    + usize::from(is_own),
            );
            let (after, is_small) = (own as f64 / total as f64, total <= share.from.unwrap_or(SHARES_FROM));
            let cause = || format!("{category} would be {own} of the project's {total} notes");
            require(
                is_small || !is_own || share.max.is_none_or(|max| after <= max),
                &format!("shares.{category}.max"),
                cause,
            )?;
            require(
                is_small || is_own || share.min.is_none_or(|min| after >= min),
                &format!("shares.{category}.min"),
                cause,
            )?;
        }
        Ok(())
    }
}

/// The chosen profile's name, with the policy.
fn load(engine: &Engine) -> Result<Option<(String, Policy)>> {
    let Some(name) = Some(engine.config.get(keys::GOVERNANCE)).filter(|name| !name.is_empty()) else {
        return Ok(None);
    };
    let policy = read(&engine.paths, &name)?;
    Ok(Some((name, policy)))
}

/// Reads the policy, which must have this profile.
fn read(paths: &Paths, name: &str) -> Result<Policy> {
    let file = paths.workspace.join(names::GOVERNANCE);
    let failed = || format!("governance.profile is {name}, and {} cannot be used", file.display());
    let policy: Policy =
        toml_edit::de::from_str(&files::read_text(&file)?.unwrap_or_default()).with_context(failed)?;
    policy.profiles.get(name).with_context(|| format!("it has no [profiles.{name}]")).with_context(failed)?;
    Ok(policy)
}

/// Refuses a profile with which no note could be stored. An empty name chooses none.
pub fn check_profile(paths: &Paths, name: &str) -> Result<()> {
    if name.is_empty() { Ok(()) } else { read(paths, name).map(drop).context("the profile was not chosen") }
}

pub fn check_file(engine: &Engine) -> Result<()> {
    load(engine).map(drop)
}

pub fn apply(engine: &Engine, memory: &mut Memory) -> Result<()> {
    let is_governed = !memory.kind.is_bulk()
        && memory.kind != Kind::Reminder
        && !memory.draft
        && memory.archived_at.is_none();
    if !is_governed {
        return Ok(());
    }
    let Some((name, policy)) = load(engine)? else { return Ok(()) };
    let (profile, rule) = (&policy.profiles[&name], |key: &str| format!("{name}.{key}"));
    let length = memory.text.chars().count();
    require(length >= profile.min_chars || memory.keyed.is_some(), &rule("min_chars"), || {
        format!("the text has {length} characters, and needs {}", profile.min_chars)
    })?;
    require(profile.max_chars.is_none_or(|most| length <= most), &rule("max_chars"), || {
        format!("the text has {length} characters; split it up")
    })?;
    require(fits(profile.text_pattern.as_ref(), &memory.text)?, &rule("text_pattern"), || {
        format!("the text must match {:?}", profile.text_pattern.clone().unwrap_or_default())
    })?;
    for pattern in &profile.forbidden {
        require(!fits(Some(pattern), &memory.text)?, &rule("forbidden"), || {
            format!("the text matches {pattern:?}")
        })?;
    }
    if let Some(key) = memory.keyed.as_ref().map(|keyed| keyed.key()) {
        require(fits(profile.key_pattern.as_ref(), &key)?, &rule("key_pattern"), || {
            format!("the key {key} does not match it")
        })?;
    }
    policy.tags(profile, &name, memory)?;
    let is_new = memory.id == 0 && engine.store()?.same_text(memory)?.is_empty();
    if is_new { policy.shares(engine, memory) } else { Ok(()) }
}
