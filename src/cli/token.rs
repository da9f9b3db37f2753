//! `token`.

use anyhow::{Result, ensure};
use clap::Subcommand;
use serde::Serialize;
use serde_json::json;

use super::{App, print};
use crate::engine::Engine;
use crate::store::{Access, EVERY_PROJECT, Grant};
use crate::sys::secret;

#[derive(Subcommand)]
pub enum Token {
    /// Make a token and print it, this once. Every token reads the global memories
    Create {
        /// The person or agent, who is then the author of what it stores
        name: String,
        /// A project that it may read: a name, a folder, git:HOST/OWNER/REPO, or all
        #[arg(long, value_name = "PROJECT", value_delimiter = ',', required_unless_present = "write")]
        read: Vec<String>,
        /// Likewise one that it may read and write, or global
        #[arg(long, value_name = "PROJECT", value_delimiter = ',')]
        write: Vec<String>,
        /// For your own use: it also gets your private notes, user.* facts, drafts and sessions
        #[arg(long)]
        private: bool,
    },
    /// List them
    List,
    /// End one, also on a server that is running
    Revoke { name: String },
}

#[derive(Serialize)]
struct TokenRow {
    name: String,
    state: &'static str,
    read: String,
    write: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    private: bool,
}

/// How a token's project is listed. Only the grant of every project is ever called `all`.
fn label(engine: &Engine, id: &str) -> Result<String> {
    Ok(match (id, engine.store()?.project(id)?) {
        ("", _) => "global".to_owned(),
        (EVERY_PROJECT, _) => "all".to_owned(),
        (_, None) => format!("{id} (gone)"),
        (_, Some(project)) if matches!(&*project.name, "all" | "global") => engine.identity(id)?,
        (_, Some(project)) => project.name,
    })
}

impl Token {
    pub fn run(self, app: &App) -> Result<()> {
        let context = app.context(Access::Write)?;
        let store = context.engine.store()?;
        match self {
            Self::Create { name, read, write, private } => {
                ensure!(
                    (1..=60).contains(&name.len())
                        && name.chars().all(|c| c.is_alphanumeric() || "-_.@".contains(c)),
                    "a token's name has up to 60 letters, digits and - _ . @"
                );
                let is_secret = context.engine.redactor()?.clean(&name) != name;
                ensure!(!is_secret, "that name looks like a secret; name the person or agent instead");
                let is_taken =
                    store.grants()?.iter().any(|grant| grant.name == name && grant.revoked_at.is_none());
                ensure!(!is_taken, "there is a token called {name}; revoke it first");
                let id = |project: &String| match &**project {
                    "all" | EVERY_PROJECT => Ok(EVERY_PROJECT.to_owned()),
                    "global" => Ok(String::new()),
                    project => {
                        if crate::ops::workspace::projects::existing(&context, project).is_err() {
                            print::warn(&format!(
                                "{project} has no memories yet; `pmb projects` lists those that do"
                            ));
                        }
                        Ok(context.place(project)?.project_id().unwrap_or_default())
                    }
                };
                let [reads, writes] =
                    [read, write].map(|projects| projects.iter().map(id).collect::<Result<Vec<_>>>());
                let (grant, token) = (
                    Grant { name, reads: reads?, writes: writes?, sees_private: private, revoked_at: None },
                    format!("pmb_{}", secret::new_token()?),
                );
                store.write(|| store.put_grant(&grant, &secret::digest(&token)))?;
                app.print(&json!({"name": grant.name, "token": token}), |_| token.clone())
            }
            Self::List => {
                let labels = |ids: &[String]| -> Result<String> {
                    Ok(ids.iter().map(|id| label(&context.engine, id)).collect::<Result<Vec<_>>>()?.join(","))
                };
                let mut rows = Vec::new();
                for grant in store.grants()? {
                    rows.push(TokenRow {
                        state: if grant.revoked_at.is_some() { "revoked" } else { "live" },
                        read: labels(&grant.reads)?,
                        write: labels(&grant.writes)?,
                        private: grant.sees_private,
                        name: grant.name,
                    });
                }
                print::rows(app.json, &rows, |row| {
                    let mut cells = vec![
                        print::plain(&row.name),
                        print::plain(&row.state),
                        print::plain(&row.read),
                        print::plain(&row.write),
                    ];
                    if row.private {
                        cells.push("private".to_owned());
                    }
                    cells
                })
            }
            Self::Revoke { name } => {
                ensure!(
                    store.write(|| store.revoke(&name))?,
                    "there is no token {name:?}; see `pmb token list`"
                );
                app.print(&json!({"revoked": name}), |_| "Revoked.".to_owned())
            }
        }
    }
}
