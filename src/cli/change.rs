//! `edit`, `move`, `pin`, `tag`, `ttl` and `projects`.

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand};

use super::forget::{accepts, accepts_withdrawing, goes_on_after_warning};
use super::{App, print};
use crate::model::memory::is_personal_tag;
use crate::model::{Kind, Time};
use crate::ops::memories::forget::memories_named;
use crate::ops::memories::sharing::{self, TeamLoss};
use crate::ops::memories::update::Update;
use crate::ops::workspace::projects;
use crate::store::Access;
use crate::text::safe;

#[derive(Subcommand)]
pub enum Change {
    /// Change a memory's text, kind, importance, cues or paths; with none of these, in $EDITOR
    Edit {
        id: String,
        text: Option<String>,
        #[arg(long)]
        kind: Option<Kind>,
        /// From 0 to 1
        #[arg(short, long)]
        importance: Option<f64>,
        /// Replace its cues; may be repeated, and "" removes them all
        #[arg(long = "cue", value_name = "REQUEST")]
        cues: Option<Vec<String>>,
        /// Replace its paths, likewise
        #[arg(long = "path", value_name = "GLOB")]
        paths: Option<Vec<String>>,
    },
    /// Move memories to another project, or make them global
    Move {
        #[arg(required = true)]
        ids: Vec<String>,
        /// Its name or folder
        #[arg(long, visible_alias = "to", required_unless_present = "global")]
        project: Option<String>,
        #[arg(short, long, conflicts_with = "project")]
        global: bool,
        /// Do not ask before taking them from a team
        #[arg(short, long)]
        yes: bool,
    },
    /// Show memories at the start of every session, and keep them from fading
    Pin(Ids),
    /// Undo `pin`
    Unpin(Ids),
    /// Add tags to a memory
    Tag(Tags),
    /// Take tags off a memory
    Untag(Tags),
    /// Let a memory expire
    Ttl {
        id: String,
        /// Such as 12h, 30d, 6mo or 2027-03-01; or never
        after: String,
    },
    /// List, rename and merge projects
    Projects {
        #[command(subcommand)]
        action: Option<Projects>,
    },
}

#[derive(Args)]
pub struct Ids {
    #[arg(required = true)]
    ids: Vec<String>,
}

#[derive(Args)]
pub struct Tags {
    id: String,
    #[arg(required = true, value_delimiter = ',')]
    tags: Vec<String>,
}

#[derive(Subcommand)]
pub enum Projects {
    /// List them (the default)
    List,
    /// Give a project another name
    Rename { project: String, name: String },
    /// Move all of a project into another, with the folders that belong to it
    Merge { from: String, into: String },
}

pub fn open_editor(file: &std::path::Path) -> Result<()> {
    let editor = ["VISUAL", "EDITOR"].iter().find_map(|name| {
        crate::sys::process::words_of(&std::env::var(name).ok()?).filter(|words| !words.is_empty())
    });
    let editor = editor.context("no editor is set; set EDITOR")?;
    let status = crate::sys::process::command(&editor[0])
        .args(&editor[1..])
        .arg(file)
        .status()
        .with_context(|| format!("cannot start {}", editor[0]))?;
    ensure!(status.success(), "the editor failed");
    Ok(())
}

fn edited_text(app: &App, id: &str) -> Result<String> {
    let file = tempfile::Builder::new().suffix(".md").tempfile()?;
    std::fs::write(&file, app.context(Access::Read)?.engine.store()?.memory_named(id)?.text + "\n")?;
    open_editor(file.path())?;
    Ok(crate::sys::files::read_text(file.path())?.unwrap_or_default().trim().to_owned())
}

/// Warns of what tokens and teams would gain or lose by a merge, and returns whether to go on.
fn accepts_merging(app: &App, from: &str, into: &str) -> Result<bool> {
    let context = app.context(Access::Read)?;
    for token in projects::tokens_widened(&context, from, into)? {
        print::warn(&format!(
            "with this merge, the token {token} gets its rights to the memories of both {from} and {into}; \
             `pmb token revoke {token}` ends that"
        ));
    }
    let (from, into) = (projects::existing(&context, from)?, projects::existing(&context, into)?);
    let moving = context.engine.store()?.list(&projects::live_memories_of(&from), usize::MAX)?;
    let warnings = sharing::warnings_of_sharing(&context, &moving, &into.id);
    for warning in &warnings {
        print::warn(warning);
    }
    match TeamLoss::by_moving(&context, &moving, Some(&into.id))? {
        None => Ok(warnings.is_empty() || goes_on_after_warning()),
        loss => Ok(accepts(loss, false)),
    }
}

fn accepts_expiring(app: &App, ids: &[String], end: Option<Time>) -> Result<bool> {
    let Some(end) = end else { return Ok(true) };
    let context = app.context(Access::Read)?;
    Ok(accepts(TeamLoss::by_expiring(&context, &memories_named(&context, ids)?, end)?, false))
}

fn projects(app: &App, action: Option<Projects>) -> Result<()> {
    if let Some(Projects::Merge { from, into }) = &action
        && !accepts_merging(app, from, into)?
    {
        return Ok(());
    }
    let operation = match action {
        None | Some(Projects::List) => projects::Projects::List,
        Some(Projects::Rename { project, name }) => projects::Projects::Rename { project, name },
        Some(Projects::Merge { from, into }) => projects::Projects::Merge { from, into },
    };
    app.call(operation, |projects| {
        print::list(projects, "No projects yet.", |project| {
            vec![
                safe::one_line(&project.name),
                project.memories.to_string(),
                safe::one_line(&project.identity),
            ]
        })
    })
}

fn accepts_moving(app: &App, ids: &[String], project: Option<&str>, has_agreed: bool) -> Result<bool> {
    let context = app.context(Access::Read)?;
    let memories = memories_named(&context, ids)?;
    let project =
        project.map(|name| projects::existing(&context, name)).transpose()?.map(|project| project.id);
    Ok(accepts(TeamLoss::by_moving(&context, &memories, project.as_ref())?, has_agreed))
}

impl Change {
    pub fn run(self, app: &App) -> Result<()> {
        let of = |ids| Update { ids, ..Update::default() };
        let (verb, update) = match self {
            Self::Projects { action } => return projects(app, action),
            Self::Edit { id, text: None, kind: None, importance: None, cues: None, paths: None } => {
                ("Changed", Update { text: Some(edited_text(app, &id)?), ..of(vec![id]) })
            }
            Self::Edit { id, text, kind, importance, cues, paths } => {
                ("Changed", Update { text, kind, importance, cues, paths, ..of(vec![id]) })
            }
            Self::Move { ids, project, yes, .. } => {
                if !accepts_moving(app, &ids, project.as_deref(), yes)? {
                    return Ok(());
                }
                ("Moved", Update { project: Some(project), ..of(ids) })
            }
            Self::Pin(Ids { ids }) => ("Pinned", Update { pinned: Some(true), ..of(ids) }),
            Self::Unpin(Ids { ids }) => ("Unpinned", Update { pinned: Some(false), ..of(ids) }),
            Self::Tag(Tags { id, tags }) => {
                let ids = vec![id];
                if tags.iter().any(|tag| is_personal_tag(tag)) && !accepts_withdrawing(app, &ids, false)? {
                    return Ok(());
                }
                ("Tagged", Update { add_tags: tags, ..of(ids) })
            }
            Self::Untag(Tags { id, tags }) => ("Untagged", Update { remove_tags: tags, ..of(vec![id]) }),
            Self::Ttl { id, after } => {
                let (ids, end) = (vec![id], Time::expiry(&after)?);
                if !accepts_expiring(app, &ids, end)? {
                    return Ok(());
                }
                ("Set the expiry of", Update { expires_at: Some(end), ..of(ids) })
            }
        };
        app.call(update, |memories| {
            format!("{verb}:\n{}", print::memories(memories, "", print::usual_columns))
        })
    }
}
