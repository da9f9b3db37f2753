//! `recall`, `list`, `show` and `stats`.

use anyhow::Result;
use clap::Args;
use indicatif::HumanBytes;
use serde_json::{Map, Value};

use super::{App, print};
use crate::config::keys;
use crate::embed::Model;
use crate::model::Kind;
use crate::ops::memories::list::{self, Selection};
use crate::ops::memories::recall::{self, Found};
use crate::ops::memories::show;
use crate::ops::workspace::stats::Stats;
use crate::store::Access;
use crate::text::{safe, shorten};

/// This leaves the matching part of a passage whole, wherever in it the words are.
const MATCHED_CHARS: usize = 600;

#[derive(Args)]
pub struct Filters {
    /// Look in this project, given by name or folder
    #[arg(long)]
    project: Option<String>,
    /// Look in every project
    #[arg(short, long, visible_alias = "all", conflicts_with = "project")]
    all_projects: bool,
    /// fact, lesson, failure, decision, goal, activity, message, exploration, fix, session, code, document, evidence or reminder; several with commas
    #[arg(long = "kind", visible_alias = "type", value_name = "KIND", value_delimiter = ',')]
    kinds: Vec<Kind>,
    /// knowledge, decisions, preferences, project, people, evidence, or one of your own
    #[arg(long)]
    category: Option<String>,
    /// inbox, processed or organized
    #[arg(long)]
    phase: Option<crate::model::memory::Phase>,
    #[arg(long)]
    tag: Option<String>,
    /// Such as autowrite, mcp or cli
    #[arg(long)]
    source: Option<String>,
    /// Created on or after this date or time
    #[arg(long, value_name = "DATE")]
    from: Option<String>,
    /// Created on or before this date or time
    #[arg(long, value_name = "DATE")]
    to: Option<String>,
}

impl Filters {
    fn split(self) -> (String, Selection) {
        let Self { project, all_projects, kinds, category, phase, tag, source, from, to } = self;
        (
            project.unwrap_or_default(),
            Selection { all_projects, kinds, category, phase, tag, source, from, to },
        )
    }
}

#[derive(Args)]
pub struct Recall {
    #[arg(required = true)]
    query: Vec<String>,
    /// How many results [default: recall.top_k]
    #[arg(short = 'k', short_alias = 'n', long = "top", value_name = "N")]
    top: Option<usize>,
    /// Print each result's whole text, as --json does
    #[arg(long)]
    full: bool,
    /// Rerank with the cross-encoder ms-marco-MiniLM-L6-v2, which is downloaded on first use
    #[arg(long)]
    rerank: bool,
    #[command(flatten)]
    filters: Filters,
}

fn way_to_conversation(ulid: &str) -> String {
    let id = print::short_id(ulid);
    format!("{id} is a passage of a past conversation; `pmb conversation {id}` opens the turns around it.")
}

impl Recall {
    pub fn run(self, app: &App) -> Result<()> {
        let mut context = app.context(Access::Read)?;
        if self.rerank {
            if context.engine.config.get(keys::RERANK_BACKEND) == "local" {
                super::warmup::install(&context.engine, Model::Reranker, None)?;
            }
            context.engine.config.try_out(keys::RERANK.0, true.into());
        }
        let top_k = self.top.unwrap_or(context.engine.config.get(keys::TOP_K));
        let (project, filter) = self.filters.split();
        let search = recall::Recall { query: self.query.join(" "), top_k, project, filter, full: true };
        app.call_in(&context, search, |found| {
            let nothing = match &*found.project {
                "(all)" => "Nothing found.".to_owned(),
                project => format!("Nothing found in {project}. --all-projects looks everywhere."),
            };
            let columns =
                |hit: &Found| [vec![format!("{:.2}", hit.score)], print::usual_columns(&hit.view)].concat();
            let whole = |hit: &Found| {
                let view = &hit.view;
                format!(
                    "{}  {}\n{}{}\n\n",
                    view.ulid,
                    columns(hit).join("  "),
                    print::cite(view),
                    view.content
                )
            };
            let results = if self.full && !found.results.is_empty() {
                found.results.iter().map(whole).collect()
            } else {
                print::list(&found.results, &nothing, |hit| {
                    let mut row = print::memory_row(&hit.view, columns(hit), hit.stale.as_deref());
                    if let (Some(passage), Some(text)) = (&hit.passage, row.last_mut()) {
                        *text = shorten(&safe::one_line(&passage.matched), MATCHED_CHARS);
                    }
                    row
                })
            };
            let passage = found.results.iter().find(|hit| hit.passage.is_some());
            let way_on = passage.map(|hit| format!("\n\n{}", way_to_conversation(&hit.view.ulid)));
            let hint = found.hint.as_deref().unwrap_or_default();
            format!("{}{}\n{hint}", results.trim_end(), way_on.unwrap_or_default())
        })
    }
}

#[derive(Args)]
pub struct List {
    /// How many
    #[arg(short = 'n', long, default_value_t = 20)]
    limit: usize,
    /// List what was forgotten or superseded
    #[arg(long)]
    archived: bool,
    #[command(flatten)]
    filters: Filters,
}

impl List {
    pub fn run(self, app: &App) -> Result<()> {
        let (project, selection) = self.filters.split();
        let nothing = match app.paths.store().exists() {
            true => "Nothing here. --all-projects lists every project.".to_owned(),
            false => format!(
                "The workspace {} has no store yet; `pmb workspace list` shows the others.",
                app.paths.workspace_name
            ),
        };
        app.call(list::List { project, selection, archived: self.archived, limit: self.limit }, |memories| {
            print::memories(memories, &nothing, print::usual_columns)
        })
    }
}

#[derive(Args)]
pub struct Show {
    /// The id of a memory or a passage, a ref, or a key such as user.city
    id: String,
    /// The value that a keyed fact had at this date or time
    #[arg(long, value_name = "DATE")]
    as_of: Option<String>,
}

impl Show {
    pub fn run(self, app: &App) -> Result<()> {
        app.call(show::Show { name: self.id, as_of: self.as_of }, |details| {
            let repeats = ["content", "title", "event_type", "date", "timestamp", "history"];
            let is_empty =
                |value: &Value| value.is_null() || value.as_object().is_some_and(|fields| fields.is_empty());
            // Every field is listed under its JSON name, so that a new field needs no change here.
            let json = serde_json::json!(details);
            let fields = json
                .as_object()
                .into_iter()
                .flatten()
                .filter(|(name, value)| !repeats.contains(&name.as_str()) && !is_empty(value));
            let history = details.history.iter().map(|old| {
                vec![
                    format!("since {}", old.date),
                    safe::one_line(old.value.as_ref().unwrap_or(&old.content)),
                ]
            });
            let rows = fields.map(|(name, value)| vec![name.clone(), print::plain(value)]);
            // A passage only stands in for a memory, so the store has not numbered it.
            let is_passage = details.view.memory.id == 0;
            let end =
                if is_passage { way_to_conversation(&details.view.ulid) } else { print::table(history) };
            format!("{}\n\n{}\n\n{end}", details.view.content, print::table(rows))
        })
    }
}

pub fn stats(app: &App) -> Result<()> {
    app.call(Stats, |totals| {
        let listed = |counts: &Map<String, Value>| {
            let parts =
                counts.iter().take(20).map(|(name, count)| format!("{} {count}", print::excerpt(name)));
            parts.collect::<Vec<_>>().join(", ")
        };
        let [store, indexes, models] =
            [totals.bytes.store, totals.bytes.indexes, totals.bytes.models].map(HumanBytes);
        let rows = [
            ("workspace", safe::one_line(&totals.workspace)),
            ("memories", totals.memories.to_string()),
            ("archived", totals.archived.to_string()),
            ("journal events", totals.journal_events.to_string()),
            ("llm calls today", totals.llm_calls_today.to_string()),
            ("kinds", listed(&totals.counts.kinds)),
            ("projects", listed(&totals.counts.projects)),
            ("tags", listed(&totals.counts.tags)),
            ("sizes", format!("store {store}, indexes {indexes}, models {models}")),
            ("conversations", totals.conversations.to_string()),
        ];
        print::table(rows.map(|(name, value)| vec![name.to_owned(), value]))
    })
}
