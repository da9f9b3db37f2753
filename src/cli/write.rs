//! `learn`, `fact` and `note`.

use anyhow::{Context, Result};
use clap::Args;

use super::{App, print};
use crate::model::{Keyed, Kind, Memory, Origin};
use crate::ops::write::Record;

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
        let memory = Memory { expires_at, importance, tags: self.tags, pinned: self.pin, metadata, ..memory };
        app.call(
            Record {
                memory,
                project: self.project.unwrap_or_default(),
                global: self.global,
                files: self.files,
            },
            |saved| {
                let verb = if saved.text("effect") == "created" { "Stored" } else { "Already had" };
                let replaced = saved.fields["superseded_ulids"].as_array().is_some_and(|old| !old.is_empty());
                let history = if replaced { "\nThe old value is now history." } else { "" };
                let Memory { kind, ulid, text, .. } = &saved.memory;
                format!(
                    "{verb} {kind} {ulid} in {}: {}{history}",
                    print::project(saved),
                    print::excerpt(text)
                )
            },
        )
    }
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
