//! `recall`, `list`, `show` and `stats`.

use anyhow::Result;
use clap::Args;
use indicatif::HumanBytes;
use serde_json::Value;

use super::{App, print};
use crate::config::keys;
use crate::embed::Model;
use crate::model::Kind;
use crate::ops::view::MemoryView;
use crate::ops::{self, browse::Selection};
use crate::store::Access;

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

impl Recall {
    pub fn run(self, app: &App) -> Result<()> {
        let mut context = app.context(Access::Read)?;
        if self.rerank {
            let is_local = context.engine.config.get(keys::RERANK_BACKEND) == "local";
            is_local.then(|| super::warmup::install(&context.engine, Model::Reranker, None)).transpose()?;
            context.engine.config.try_out(keys::RERANK.0, true.into());
        }
        let (top_k, (project, filter)) =
            (self.top.unwrap_or(context.engine.config.get(keys::TOP_K)), self.filters.split());
        app.call_in(
            &context,
            ops::search::Recall { query: self.query.join(" "), top_k, project, filter, full: true },
            |found| {
                let nothing = match &*found.project {
                    "(all)" => "Nothing found.".to_owned(),
                    project => format!("Nothing found in {project}. --all-projects looks everywhere."),
                };
                let columns = |view: &MemoryView| {
                    [
                        vec![format!("{:.2}", view.fields["score"].as_f64().unwrap_or(0.0))],
                        print::usual_columns(view),
                    ]
                    .concat()
                };
                let whole = |view: &MemoryView| {
                    format!(
                        "{}  {}\n{}{}\n\n",
                        view.memory.ulid,
                        columns(view).join("  "),
                        print::cite(view),
                        view.memory.text
                    )
                };
                let is_full = self.full && !found.results.is_empty();
                format!(
                    "{}\n{}",
                    if is_full {
                        found.results.iter().map(whole).collect()
                    } else {
                        print::memories(&found.results, &nothing, columns)
                    },
                    found.hint.as_deref().unwrap_or_default()
                )
            },
        )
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
        app.call(
            ops::browse::List { project, selection, archived: self.archived, limit: self.limit },
            |memories| print::memories(memories, &nothing, print::usual_columns),
        )
    }
}

#[derive(Args)]
pub struct Show {
    /// An id, a ref, or a key such as user.city
    id: String,
    /// The value that a keyed fact had at this date or time
    #[arg(long, value_name = "DATE")]
    as_of: Option<String>,
}

impl Show {
    pub fn run(self, app: &App) -> Result<()> {
        app.call(ops::browse::Show { name: self.id, as_of: self.as_of }, |view| {
            let repeats = ["content", "title", "event_type", "date", "timestamp", "history"];
            let is_empty =
                |value: &Value| value.is_null() || value.as_object().is_some_and(|fields| fields.is_empty());
            let fields = view
                .fields
                .iter()
                .filter(|(name, value)| !repeats.contains(&name.as_str()) && !is_empty(value));
            let history = view.fields.get("history").and_then(Value::as_array).into_iter().flatten();
            let history = history.map(|old| {
                vec![
                    format!("since {}", print::plain(&old["date"])),
                    print::plain(if old["value"].is_null() { &old["content"] } else { &old["value"] }),
                ]
            });
            let rows = fields.map(|(name, value)| vec![name.clone(), print::plain(value)]);
            format!("{}\n\n{}\n\n{}", view.memory.text, print::table(rows), print::table(history))
        })
    }
}

pub fn stats(app: &App) -> Result<()> {
    app.call(ops::browse::Stats, |stats| {
        let rows = stats.as_object().into_iter().flatten().map(|(name, value)| {
            let amount = |count: &Value| match name.as_str() {
                "bytes" => HumanBytes(count.as_u64().unwrap_or(0)).to_string(),
                _ => count.to_string(),
            };
            let parts = value.as_object().map(|counts| {
                let parts = counts
                    .iter()
                    .take(20)
                    .map(|(label, count)| format!("{} {}", print::excerpt(label), amount(count)));
                parts.collect::<Vec<_>>().join(", ")
            });
            vec![
                name.replace("bytes", "sizes").replace('_', " "),
                parts.unwrap_or_else(|| print::plain(value)),
            ]
        });
        print::table(rows)
    })
}
