//! Reading and changing MEMD.md.

use std::collections::HashSet;

use anyhow::{Context as _, Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::config::keys;
use crate::engine::Place;
use crate::hosts::Edit;
use crate::memd;
use crate::memd::document::{Document, Piece};
use crate::memd::view::View;
use crate::memd::{NAME, Written};
use crate::model::Time;
use crate::model::memory::MEMD;
use crate::ops::memd::outcome::{MemdEntry, MemdOutcome, RemovedEntry, SectionSize};
use crate::ops::memories::recall::search;
use crate::ops::{Context, Effect, Operation};
use crate::store::Filter;
use crate::sys::deadline::Deadline;

fn redacted_entry(context: &Context, section: &str, piece: &Piece) -> Result<MemdEntry> {
    let redactor = context.engine.redactor()?;
    Ok(MemdEntry { section: redactor.clean(section), text: piece.entry().map(|text| redactor.clean(text)) })
}

crate::model::named_enum! {
    #[derive(Default)]
    Action "action" {
        Init = "init",
        #[default]
        Read = "read",
        Write = "write",
        Search = "search",
        Clean = "clean",
        Stats = "stats",
    }
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Memd {
    /// init, read, write, search, clean or stats
    #[schemars(with = "String")]
    pub action: Action,
    pub section: Option<String>,
    /// What to write or search for
    #[serde(alias = "content", alias = "query")]
    pub text: String,
    pub overwrite: bool,
    pub dry_run: bool,
}

fn init(context: &Context, place: &Place) -> Result<MemdOutcome> {
    let is_new = memd::file(place).symlink_metadata().is_err();
    if is_new {
        let mut document = Document::parse(&format!("# Memory of {}\n", place.project_name()));
        for name in memd::section_names(&context.engine.config.get(keys::MEMD_SECTIONS)) {
            document.section(name);
        }
        memd::save(&context.engine, place, &document, &Written::default())?;
    }
    let ignore = Edit::open(place.top.join(".gitignore"))?.then(|text| {
        let is_listed = text.lines().any(|line| line.trim().trim_start_matches(['/', '!']) == NAME);
        Ok(if is_listed {
            text.to_owned()
        } else {
            format!("{text}{}{NAME}\n", if text.is_empty() || text.ends_with('\n') { "" } else { "\n" })
        })
    })?;
    // A link in a cloned repository could point at any file of the user's.
    let is_inside = !place.top.join(".gitignore").is_symlink();
    if ignore.changes_anything() && is_inside && place.top.join(".git").exists() {
        ignore.write()?;
    }
    Ok(MemdOutcome::Initialized { path: memd::file(place), created: is_new })
}

fn stats(context: &Context, place: &Place, document: Document) -> Result<MemdOutcome> {
    let redactor = context.engine.redactor()?;
    let bytes = document.text().len();
    let document = document.without_private();
    let named = document.sections.iter().filter(|section| !section.name.is_empty());
    let sections: Vec<_> = named
        .map(|section| SectionSize {
            name: redactor.clean(&section.name),
            entries: section.entries().count(),
            bytes: section.body().len(),
        })
        .collect();
    let entries = document.sections.iter().flat_map(|section| section.entries()).count();
    Ok(MemdOutcome::Measured {
        path: redactor.clean(&memd::file(place).to_string_lossy()),
        bytes,
        max_bytes: context.engine.config.get(keys::MEMD_MAX_BYTES),
        entries,
        sections,
    })
}

impl Memd {
    fn write(&self, context: &Context, place: &Place, mut document: Document) -> Result<MemdOutcome> {
        let config = &context.engine.config;
        let redactor = context.engine.redactor()?;
        let text = redactor.clean(&crate::text::with_unix_lines(&self.text));
        let name = self
            .section
            .as_deref()
            .filter(|name| name.contains(char::is_alphanumeric))
            .context("say which section to write to")?;
        ensure!(
            name.len() <= 100 && !name.contains(char::is_control),
            "a section's name is one line of at most 100 bytes"
        );
        ensure!(self.overwrite || !text.trim().is_empty(), "the text is empty");
        let most = config.get(keys::MEMD_MAX_BYTES);
        ensure!(text.len() <= most, "the text alone is over memd.max_bytes ({most})");
        let section = document.section(name);
        let date = memd::date_prefix(&context.engine, &section.name, Time::now());
        if self.overwrite {
            section.pieces.clear();
        }
        let is_list = text.lines().all(|line| line.starts_with("- "));
        let entries = if is_list { text.lines().map(|line| &line[2..]).collect() } else { vec![&*text] };
        let mut written = Written::default();
        for entry in entries {
            let has_date = Piece { raw: entry.to_owned() }.dated().0.is_some();
            let piece = section.append(&format!("{}{entry}", if has_date { "" } else { &date }));
            written.add(piece, context.origin);
        }
        let section = redactor.clean(&section.name);
        let document = Document::parse(&document.text());
        if !self.dry_run {
            memd::save(&context.engine, place, &document, &written)?;
        }
        let bytes = document.text().len();
        Ok(MemdOutcome::Written { section, bytes, over_budget: bytes > most })
    }

    fn clean(&self, context: &Context, place: &Place, mut document: Document) -> Result<MemdOutcome> {
        let engine = &context.engine;
        let mut removed = Vec::new();
        let oldest = Time::now()
            .minus(engine.config.get(keys::MEMD_MAX_AGE) * crate::model::time::DAY)
            .date(engine.zone());
        // A private passage may end in a later entry, so a piece that has any part of one is never removed.
        let visible = Document::parse(&document.text()).without_private();
        let mut by_age = Vec::new();
        for (s, section) in document.sections.iter_mut().enumerate() {
            // Entries are read from the end, so that the later of two duplicates stays.
            let mut seen = HashSet::new();
            for (p, piece) in section.pieces.iter_mut().enumerate().rev() {
                let (date, text) = piece.dated();
                if text.is_empty() || piece.raw != visible.sections[s].pieces[p].raw {
                    continue;
                }
                if !seen.insert(crate::text::claim::wording(text)) {
                    removed.push((section.name.clone(), std::mem::take(piece), "duplicate"));
                } else if date.is_some_and(|date| date < oldest) {
                    removed.push((section.name.clone(), std::mem::take(piece), "old"));
                } else {
                    by_age.push((date.unwrap_or(jiff::civil::Date::MAX), p, s));
                }
            }
        }
        by_age.sort_unstable();
        let mut size = document.text().len();
        for (_, p, s) in by_age {
            if size <= engine.config.get(keys::MEMD_MAX_BYTES) {
                break;
            }
            let piece = std::mem::take(&mut document.sections[s].pieces[p]);
            size -= piece.raw.len();
            removed.push((document.sections[s].name.clone(), piece, "over the budget"));
        }
        if !self.dry_run && !removed.is_empty() {
            let unique = removed.iter().filter(|(.., reason)| *reason != "duplicate");
            let pieces: Vec<&Piece> = unique.map(|(_, piece, _)| piece).collect();
            memd::keep_without_line(engine, place, context.actor(), &pieces)?;
            memd::save(engine, place, &document, &Written::default())?;
        }
        let mut entries = Vec::new();
        for (section, piece, reason) in removed {
            entries.push(RemovedEntry { entry: redacted_entry(context, &section, &piece)?, reason });
        }
        Ok(MemdOutcome::Cleaned { dry_run: self.dry_run, removed: entries, bytes: size })
    }

    fn search(&self, context: &Context, place: &Place, document: &Document) -> Result<MemdOutcome> {
        let hits = search(
            context,
            &self.text,
            &Filter { source: Some(MEMD.to_owned()), ..Filter::new(&place.scope(), &[]) },
            10,
        )?;
        let view = View::new(&context.engine, place)?;
        let wanted = self.text.to_lowercase();
        let mut found = Vec::new();
        for section in &document.sections {
            for piece in section.entries() {
                let Some(shown) = view.show(&section.name, piece)? else { continue };
                let id = shown.memory.map(|memory| memory.id);
                let by_meaning = hits.iter().position(|hit| Some(hit.memory.id) == id && hit.score > 0.15);
                let is_literal = shown.piece.raw.to_lowercase().contains(&wanted);
                let rank = if is_literal { Some(0) } else { by_meaning.map(|rank| rank + 1) };
                if let Some(rank) = rank {
                    found.push((rank, redacted_entry(context, &section.name, &shown.piece)?));
                }
            }
        }
        found.sort_by_key(|(rank, _)| *rank);
        Ok(MemdOutcome::Searched { matches: found.into_iter().map(|(_, entry)| entry).collect() })
    }
}

impl Operation for Memd {
    const EFFECT: Effect = Effect::Write;
    type Output = MemdOutcome;

    fn run(self, context: &Context) -> Result<MemdOutcome> {
        let engine = &context.engine;
        let place = context.place("")?;
        ensure!(place.project.is_some(), "{NAME} belongs to a project; change to its folder");
        let _lock = memd::lock(engine, Deadline::NONE)?;
        let document = memd::read(&place)?;
        if let (Action::Write | Action::Clean, Some(document)) = (self.action, &document) {
            memd::ensure_merged(&document.text())?;
        }
        memd::take_in(engine, &place, &Written::default())?;
        let is_first_use =
            self.action == Action::Write && document.is_none() && engine.config.get(keys::MEMD_AUTO_CREATE);
        if self.action == Action::Init || is_first_use {
            let done = init(context, &place)?;
            if !is_first_use {
                return Ok(done);
            }
        }
        let document = memd::read(&place)?
            .with_context(|| format!("this project has no {NAME}; `pmb memd init` makes one"))?;
        let view = View::new(engine, &place)?;
        match (self.action, &self.section) {
            (Action::Write, _) => self.write(context, &place, document),
            (Action::Clean, _) => self.clean(context, &place, document),
            (Action::Search, _) => self.search(context, &place, &document.without_private()),
            (Action::Read, None) => {
                Ok(MemdOutcome::Text { section: None, text: view.document(document)?.text() })
            }
            (Action::Read, Some(name)) => {
                let document = view.document(document)?;
                let at = document
                    .position(name)
                    .with_context(|| format!("there is no section {name:?}; `pmb memd stats` lists them"))?;
                let section = &document.sections[at];
                Ok(MemdOutcome::Text {
                    section: Some(section.name.clone()),
                    text: section.body().trim().to_owned(),
                })
            }
            _ => stats(context, &place, document),
        }
    }
}
