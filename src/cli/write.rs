//! `learn`, `fact` and `note`.

use anyhow::{Context, Result};
use clap::Args;

use super::{App, print};
use crate::model::{Annotations, Keyed, Kind, Memory, Origin};
use crate::ops::memories::record::{Record, Recorded};
use crate::record::Effect;

#[derive(Args)]
pub struct Common {
    #[arg(required = true)]
    text: Vec<String>,
    /// Store it for every project
    #[arg(short, long)]
    global: bool,
    /// Store it in this project, given by name or folder
    #[arg(long, conflicts_with = "global")]
    project: Option<String>,
    /// From 0 to 1
    #[arg(short, long)]
    importance: Option<f64>,
    /// May be repeated, or list tags with commas
    #[arg(short, long = "tag", value_name = "TAG", value_delimiter = ',')]
    tags: Vec<String>,
    /// Any name, for `recall --category`
    #[arg(long)]
    category: Option<String>,
    /// A file that it rests on; may be repeated. Files that the text names count anyway
    #[arg(long = "file", value_name = "FILE")]
    files: Vec<String>,
    /// A request or symptom that should bring it back; may be repeated
    #[arg(long = "cue", value_name = "REQUEST")]
    cues: Vec<String>,
    /// Show it only when a file that matches this glob is edited or @-mentioned; may be repeated
    #[arg(long = "path", value_name = "GLOB")]
    paths: Vec<String>,
    /// The note that it supersedes, which stays as history
    #[arg(long, value_name = "ID")]
    replaces: Option<String>,
    /// Let it expire, after such as 12h, 30d or 6mo, or on a date
    #[arg(long)]
    ttl: Option<String>,
    /// Show it at the start of every session
    #[arg(long)]
    pin: bool,
}

#[derive(Args)]
pub struct Learn {
    #[command(flatten)]
    pub common: Common,
    /// It describes an approach that failed
    #[arg(long)]
    pub failed: bool,
}

#[derive(Args)]
pub struct Note {
    #[command(flatten)]
    pub common: Common,
    /// fact, decision, lesson, failure, goal, activity or exploration
    #[arg(long, default_value = "fact")]
    pub kind: Kind,
}

#[derive(Args)]
pub struct Fact {
    #[command(flatten)]
    common: Common,
    /// The text is the new value of this key, such as user.city. `user.city = Warsaw` does the same
    #[arg(long, value_name = "SUBJECT.ATTRIBUTE")]
    key: Option<String>,
}

impl Common {
    pub fn text(&self) -> String {
        self.text.join(" ")
    }

    pub fn store(self, app: &App, kind: Kind) -> Result<()> {
        let memory = Memory::new(kind, self.text(), Origin::User);
        self.save(app, memory)
    }

    pub fn save(self, app: &App, memory: Memory) -> Result<()> {
        let importance = self.importance.unwrap_or(if self.pin { 1.0 } else { memory.importance });
        let metadata =
            self.category.map(|category| ("category".to_owned(), category.into())).into_iter().collect();
        let expires_at = self.ttl.map(|ttl| crate::model::Time::expiry(&ttl)).transpose()?.flatten();
        let annotations =
            Annotations { cues: self.cues, paths: self.paths, replaces: self.replaces, vetted: false };
        let memory = Memory {
            expires_at,
            importance,
            tags: self.tags,
            pinned: self.pin,
            annotations,
            metadata,
            ..memory
        };
        app.call(
            Record {
                memory,
                project: self.project.unwrap_or_default(),
                global: self.global,
                files: self.files,
            },
            |saved| {
                let verb = if saved.effect == Effect::Created { "Stored" } else { "Already had" };
                let history = history(saved);
                let Memory { kind, ulid, text, .. } = &saved.view.memory;
                format!(
                    "{verb} {kind} {ulid} in {}: {}{history}",
                    print::project(&saved.view),
                    print::excerpt(text)
                )
            },
        )
    }
}

/// What became of the notes that a new one replaces.
fn history(saved: &Recorded) -> String {
    let mut lines = String::new();
    for id in saved.superseded_ulids.iter().map(|ulid| print::short_id(ulid)) {
        lines += &match saved.view.memory.keyed {
            Some(_) => "\nThe old value is now history.".to_owned(),
            None => format!("\nIt replaces {id}, which is now history; `pmb restore {id}` brings that back."),
        };
    }
    for id in saved.waits_for_user.iter().map(|ulid| print::short_id(ulid)) {
        lines += &format!("\n{id} still holds until the user runs `pmb lessons retire {id}`.");
    }
    lines
}

fn keyed(key: &str, value: &str) -> Option<Keyed> {
    let (subject, attribute) = key.trim().split_once("::").or_else(|| key.trim().split_once('.'))?;
    Some(Keyed {
        subject: subject.to_owned(),
        attribute: attribute.to_owned(),
        value: value.trim().to_owned(),
    })
}

impl Fact {
    pub fn run(self, app: &App) -> Result<()> {
        let text = self.common.text();
        let is_key = |key: &str| key.trim().chars().all(|c| c.is_alphanumeric() || "._-:".contains(c));
        let keyed = match &self.key {
            Some(key) => {
                Some(keyed(key, &text).context("--key takes a subject and an attribute, such as user.city")?)
            }
            None => {
                text.split_once('=').filter(|(key, _)| is_key(key)).and_then(|(key, value)| keyed(key, value))
            }
        };
        match keyed {
            Some(keyed) => self.common.save(app, Memory::keyed_fact(keyed, Origin::User)),
            None => self.common.store(app, Kind::Fact),
        }
    }
}
