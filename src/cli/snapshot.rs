//! `snapshot`.

use anyhow::Result;
use clap::{Args, Subcommand};
use serde_json::json;

use super::{App, index_after_write, print};
use crate::backup;
use crate::store::Access;

#[derive(Args)]
pub struct Snapshot {
    #[command(subcommand)]
    action: Action,
    /// On this personal remote of `pmb sync`, encrypted
    #[arg(long, global = true, value_name = "NAME")]
    remote: Option<String>,
}

#[derive(Subcommand)]
enum Action {
    /// Copy the store, and delete the copies beyond backup.keep
    Create,
    /// List the copies, oldest first
    List,
    /// Put a copy in the store's place. The store as it is now is kept
    Restore {
        /// Its name, latest, a file, or a copy of a workspace or home
        name: String,
    },
}

impl Snapshot {
    pub fn run(self, app: &App) -> Result<()> {
        let remote = self.remote.map(|name| backup::remote(&app.paths, &name)).transpose()?;
        match self.action {
            Action::Create => {
                let made = backup::create(&app.context(Access::Write)?.engine, remote.as_ref())?;
                app.print(&made, |made| format!("Made {} ({}).", made.name, made.place))
            }
            Action::List => {
                let rows = backup::list(&app.paths, remote.as_ref())?;
                print::rows(app.json, &rows, |row| vec![print::plain(&row.name), print::plain(&row.place)])
            }
            Action::Restore { name } => {
                let before = backup::restore(&app.paths, &name, remote.as_ref())?;
                index_after_write(&app.context(Access::Write)?.engine);
                app.print(&json!({"before": before}), |_| {
                    let syncs = crate::sync::Remote::all(&app.paths).is_ok_and(|remotes| !remotes.is_empty());
                    let warning = if syncs {
                        " The next sync brings back what was synced since the snapshot."
                    } else {
                        ""
                    };
                    format!("Restored. The store as it was is {}.{warning}", before.display())
                })
            }
        }
    }
}
