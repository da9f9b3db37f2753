//! `doctor`.

use anyhow::{Result, ensure};
use serde_json::json;

use super::{App, print};
use crate::text::count;
use crate::upkeep::health::{self, Level};

pub fn run(app: &App) -> Result<()> {
    let findings = health::examine(&app.paths, super::agents::project_folder(app).as_deref());
    let broken = findings.iter().filter(|finding| finding.level == Level::Broken).count();
    app.print(&json!({"ok": broken == 0, "findings": findings}), |_| {
        print::table(
            findings.iter().map(|finding| {
                vec![finding.level.to_string(), finding.check.clone(), finding.message.clone()]
            }),
        )
    })?;
    ensure!(broken == 0, "{} broken", count(broken, "thing is", "things are"));
    Ok(())
}
