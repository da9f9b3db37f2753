//! `graph`, `arcs` and `regraph`.

use anyhow::Result;
use clap::Args;

use super::{App, print, warmup};
use crate::ops::graph::{arcs, entities as ops};
use crate::store::Access;
use crate::text::safe;

#[derive(Args)]
pub struct Graph {
    /// A file, symbol, package, person, project or wikilink
    entity: Option<String>,
    /// How many
    #[arg(short = 'n', long, default_value_t = 20)]
    limit: usize,
    /// Look in every project
    #[arg(short, long, visible_alias = "all")]
    all_projects: bool,
}

impl Graph {
    pub fn run(self, app: &App) -> Result<()> {
        app.call(
            ops::Graph { entity: self.entity, all_projects: self.all_projects, limit: self.limit },
            |found| {
                let row = |named: &ops::Mentioned| {
                    vec![
                        named.n_mentions.to_string(),
                        named.entity.kind.to_string(),
                        named.entity.name.clone(),
                    ]
                };
                let entities = print::table(found.entities.iter().map(row));
                match &found.entity {
                    Some(named) => {
                        let backlinks = print::memories(&found.backlinks, "", print::usual_columns);
                        let beside = if entities.is_empty() { "" } else { "\n\nNamed with it:\n" };
                        format!(
                            "The {} {} is named in:\n{backlinks}{beside}{entities}",
                            named.entity.kind, named.entity.name
                        )
                    }
                    None if entities.is_empty() => {
                        "No memory here names a file, symbol, package or person yet.".to_owned()
                    }
                    None => entities,
                }
            },
        )
    }
}

#[derive(Args)]
pub struct Arcs {
    /// How many
    #[arg(short = 'n', long, default_value_t = 20)]
    limit: usize,
    /// Only those of the last two weeks
    #[arg(long)]
    active: bool,
}

impl Arcs {
    pub fn run(self, app: &App) -> Result<()> {
        app.call(arcs::Arcs { active_only: self.active, limit: self.limit }, |arcs| {
            let nothing = "No arcs yet: one takes three pieces of work on the same files or branch.";
            print::list(arcs, nothing, |arc| {
                let latest = arc.latest.as_deref().unwrap_or_default();
                vec![
                    arc.from.clone(),
                    arc.to.clone(),
                    arc.n_events.to_string(),
                    safe::one_line(&arc.title),
                    safe::one_line(latest),
                ]
            })
        })
    }
}

pub fn regraph(app: &App) -> Result<()> {
    let context = app.context(Access::Write)?;
    context.engine.indexes()?.drop_words()?;
    warmup::index(&context.engine)?;
    app.call_in(&context, ops::Graph { entity: None, all_projects: true, limit: 5 }, |_| {
        "Rebuilt the entity graph and the word index.".to_owned()
    })
}
