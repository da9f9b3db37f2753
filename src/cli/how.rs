//! `how`.

use anyhow::Result;
use clap::Args;

use super::{App, print};
use crate::ops::sessions::how as ops;
use crate::store::Access;

#[derive(Args)]
pub struct How {
    /// A purpose such as test, lint, build, deploy or serve, or a tool or script [default: every purpose]
    tool: Vec<String>,
}

impl How {
    pub fn run(self, app: &App) -> Result<()> {
        let context = app.context(Access::Read)?;
        app.call_in(&context, ops::How { tool: self.tool.join(" ") }, |found| {
            print::list(&found.commands, "No such command is known to pass in this project.", |habit| {
                vec![habit.command.clone(), format!("# {}", habit.record(context.engine.zone()))]
            })
        })
    }
}
