//! Writing the user's rules into a rules file of the repository, for teammates who have no pmb.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use serde::Serialize;

use crate::engine::Place;
use crate::model::{Kind, Memory, Origin, repository};
use crate::ops::Context;
use crate::recall::junk;
use crate::store::Filter;
use crate::sys::encoding::Encoding;
use crate::sys::files;
use crate::text::published::{self, Entry};

const DEFAULT_FILE: &str = "AGENTS.md";
const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_RULE_CHARS: usize = 2000;
const ENDINGS: [&str; 4] = [".md", ".mdc", ".txt", "rules"];
/// Cursor and Copilot load a file with such an ending only if its front matter tells them to.
const FRONT_MATTER: [(&str, &str); 2] =
    [(".mdc", "---\nalwaysApply: true\n---\n"), (".instructions.md", "---\napplyTo: \"**\"\n---\n")];

/// Without ids, the choice is the user's own lessons in this project.
pub struct Publish {
    pub ids: Vec<String>,
    pub tag: Option<String>,
    pub file: Option<PathBuf>,
}

/// A change to a file that has not been made yet.
#[derive(Serialize)]
pub struct Publication {
    /// The file's path from the project's root.
    pub file: String,
    /// How many rules the block then has.
    pub rules: usize,
    /// This is empty if nothing would change.
    pub diff: String,
    pub written: bool,
    #[serde(skip)]
    path: PathBuf,
    #[serde(skip)]
    before: Option<Vec<u8>>,
    #[serde(skip)]
    after: Vec<u8>,
}

/// Why a memory must not stand in the project's files, if it must not.
fn objection(memory: &Memory, place: &Place) -> Option<&'static str> {
    if !memory.is_searchable() {
        Some("it is archived, expired or a draft")
    } else if memory.is_personal() {
        Some("it is private")
    } else if memory.project != place.project_id() {
        Some("it is global, or belongs to another project")
    } else if memory.trust() == Origin::Import {
        Some("it was imported; `pmb lessons approve ID` makes it yours")
    } else if !memory.kind.is_rule() && !matches!(memory.kind, Kind::Decision | Kind::Fact) {
        Some("it is no rule, decision or fact")
    } else if memory.text.chars().count() > MAX_RULE_CHARS {
        Some("it is over the limit of 2000 characters; shorten it with `pmb lessons reword`")
    } else {
        None
    }
}

fn bytes_of(file: &Path) -> Result<Option<Vec<u8>>> {
    if file.symlink_metadata().is_err() {
        return Ok(None);
    }
    ensure!(file.is_file(), "it is a folder, or a link that leads nowhere");
    ensure!(files::size(file) <= MAX_FILE_BYTES, "it is over the limit of 1 MB");
    Ok(Some(std::fs::read(file)?))
}

impl Publish {
    pub fn plan(&self, context: &Context) -> Result<Publication> {
        let place = context.place("")?;
        ensure!(place.project.is_some(), "your home folder is no project; run this in a repository");
        let chosen = self.chosen(context, &place)?;
        let path = self.file.as_ref().map_or(place.top.join(DEFAULT_FILE), |file| context.folder.join(file));
        self.plan_for(context, &place, &path, &chosen)
            .with_context(|| format!("cannot publish to {}", path.display()))
    }

    fn chosen(&self, context: &Context, place: &Place) -> Result<Vec<Memory>> {
        let store = context.engine.store()?;
        let mut chosen = Vec::new();
        for id in &self.ids {
            let memory = store.memory_named(id)?;
            if let Some(reason) = objection(&memory, place) {
                bail!("{} cannot be published: {reason}", memory.short_id());
            }
            chosen.push(memory);
        }
        if self.ids.is_empty() {
            let filter = Filter {
                tag: self.tag.clone(),
                ..Filter::new(&place.scope(), &[Kind::Lesson, Kind::Failure])
            };
            chosen = store.list(&filter, usize::MAX)?;
            chosen.reverse();
            chosen.retain(|rule| {
                let is_in_a_file = rule.provenance.source.as_deref() == Some(repository::SOURCE);
                let lasts = rule.expires_at.is_none() && !junk::is_junk(&context.engine, rule);
                rule.trust() == Origin::User && objection(rule, place).is_none() && lasts && !is_in_a_file
            });
        }
        Ok(chosen)
    }

    fn plan_for(
        &self,
        context: &Context,
        place: &Place,
        path: &Path,
        chosen: &[Memory],
    ) -> Result<Publication> {
        let file =
            place.inside(path).filter(|file| !file.split('/').any(|part| part == ".." || part == ".git"));
        let file = file.context("it is outside the repository, or a link that leaves it")?;
        ensure!(
            ENDINGS.iter().any(|ending| file.ends_with(ending)) && !file.ends_with(crate::memd::NAME),
            "it is no rules file; name one such as AGENTS.md, CLAUDE.md or .cursor/rules/team.mdc"
        );
        let before = bytes_of(path)?;
        let (encoding, old) = Encoding::decode(before.as_deref().unwrap_or_default())?;
        published::check_is_merged(&old)?;
        let block = published::find(&old)?;
        let mut lines = kept_lines(context, place, block.clone().map_or("", |block| &old[block]))?;
        for memory in chosen {
            let is_in_block = |line: &String| {
                Entry::read(line).is_some_and(|entry| {
                    entry.id.as_deref() == Some(memory.short_id()) || entry.text == memory.text
                })
            };
            let is_written_by_hand =
                old.lines().any(|line| line.trim_start_matches(['-', '*', ' ']).trim_end() == memory.text);
            if !lines.iter().any(is_in_block) && !is_written_by_hand {
                lines.push(line_of(context, memory)?);
            }
        }
        let mut new = old.clone();
        if block.is_some() || !lines.is_empty() {
            let matter = FRONT_MATTER.iter().find(|(ending, _)| old.is_empty() && file.ends_with(ending));
            new = published::with_lines(matter.map_or(old.as_str(), |(_, matter)| matter), &lines)?;
        }
        ensure!(
            self.tag.is_none() || !chosen.is_empty(),
            "none of your own lessons here has that tag; `pmb list --tag TAG` shows what does"
        );
        let diff = similar::TextDiff::from_lines(&old, &new).unified_diff().header(&file, &file).to_string();
        let rules = lines.iter().filter_map(|line| Entry::read(line)).count();
        Ok(Publication {
            file,
            rules,
            diff,
            written: false,
            path: path.to_owned(),
            before,
            after: encoding.encode(&new),
        })
    }
}

/// A pattern that the user has added since the rule was stored must hold for a file that others read.
fn line_of(context: &Context, memory: &Memory) -> Result<String> {
    Ok(Entry { text: context.engine.redactor()?.clean(&memory.text), ..Entry::of(memory) }.line())
}

/// The block's lines, with the user's own rules as they are now. Teammates' lines stay as they are.
fn kept_lines(context: &Context, place: &Place, block: &str) -> Result<Vec<String>> {
    let store = context.engine.store()?;
    let erased = store.erased()?;
    let mut lines = Vec::new();
    for line in block.lines() {
        let Some(id) = Entry::read(line).and_then(|entry| entry.id) else {
            lines.push(line.to_owned());
            continue;
        };
        match store.memory_named(&id) {
            Ok(memory) if memory.trust() > Origin::Agent => lines.push(line.to_owned()),
            Ok(memory) if objection(&memory, place).is_none() => lines.push(line_of(context, &memory)?),
            Ok(_) => {}
            Err(_) if erased.iter().any(|ulid| crate::text::tail(ulid, 8) == id) => {}
            Err(_) => lines.push(line.to_owned()),
        }
    }
    Ok(lines)
}

impl Publication {
    pub fn write(&mut self) -> Result<()> {
        ensure!(
            bytes_of(&self.path)? == self.before,
            "{} has changed meanwhile; run the command again",
            self.file
        );
        if self.before.is_some() {
            files::write_atomic(&self.path, &self.after)?;
        } else {
            // A new file is for the whole team, so it gets the usual mode and not that of pmb's own files.
            let create = || {
                std::fs::create_dir_all(self.path.parent().unwrap_or(&self.path))?;
                std::fs::write(&self.path, &self.after)
            };
            create().with_context(|| format!("cannot write {}", self.file))?;
        }
        self.written = true;
        Ok(())
    }
}
