//! `doctor`.

use anyhow::{Result, ensure};
use clap::Args;
use serde_json::json;

use super::{App, print, warmup};
use crate::backup;
use crate::health::{self, Finding, Level};
use crate::serve::relay::Relay;
use crate::store::Access;
use crate::text::count;

#[derive(Args)]
pub struct Doctor {
    /// First salvage a damaged store, keeping the damaged file, and rebuild the indexes
    #[arg(long)]
    repair: bool,
    /// Check a team server, and your token for it, in place of this machine
    #[arg(long, value_name = "URL", conflicts_with = "repair")]
    remote: Option<String>,
}

fn repair(app: &App) -> Result<Finding> {
    let salvage = backup::salvage(&app.paths)?;
    if app.paths.store().exists() {
        let engine = app.context(Access::Write)?.engine;
        engine.indexes()?.drop_words()?;
        engine.indexes()?.drop_vectors(true)?;
        warmup::index(&engine)?;
    }
    let told = |done: backup::Salvage| {
        format!(
            "salvaged {} memories, {} of them from the newest snapshot; the damaged store is kept as {}",
            done.memories,
            done.from_snapshot,
            done.damaged_file.display()
        )
    };
    Ok(Finding {
        check: "repair".to_owned(),
        level: Level::Ok,
        message: salvage.map_or("rebuilt the indexes".to_owned(), told),
    })
}

fn examine_server(app: &App, url: &str) -> Result<Finding> {
    let (level, message) = match Relay::new(url, None)?.call(&app.paths, "stats", &json!({}), None) {
        Ok(stats) => (Level::Ok, format!("the token {} sees {} memories", stats["token"], stats["memories"])),
        Err(error) => {
            (Level::Broken, format!("{error:#}; `pmb connect --remote URL --token TOKEN` keeps a token"))
        }
    };
    Ok(Finding { check: "server".to_owned(), level, message })
}

impl Doctor {
    pub fn run(self, app: &App) -> Result<()> {
        let mut findings = Vec::from_iter(self.repair.then(|| repair(app)).transpose()?);
        match &self.remote {
            Some(url) => findings.push(examine_server(app, url)?),
            None => {
                findings.extend(health::examine(&app.paths, super::agents::project_folder(app).as_deref()))
            }
        }
        let broken = findings.iter().filter(|finding| finding.level == Level::Broken).count();
        app.print(&json!({"ok": broken == 0, "findings": findings}), |_| {
            print::table(findings.iter().map(|finding| {
                vec![finding.level.to_string(), finding.check.clone(), finding.message.clone()]
            }))
        })?;
        ensure!(broken == 0, "{} broken", count(broken, "thing is", "things are"));
        Ok(())
    }
}
