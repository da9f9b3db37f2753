//! The command that passes in this project.

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::ops::{Context, Effect, Operation};
use crate::recall::habits::{self, Habit};
use crate::text::habit::Wanted;

const MAX_COMMANDS: usize = 5;
const MAX_NAME_BYTES: usize = 500;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct How {
    /// A purpose (test, build, lint, format, typecheck, check, install, migrate, deploy, serve), a tool or a
    /// script. Leave it out for one command of each purpose.
    #[serde(default)]
    pub tool: String,
}

#[derive(Serialize)]
pub struct Commands {
    /// The usual command comes first. Each starts from the project's root.
    pub commands: Vec<Habit>,
}

impl Operation for How {
    const EFFECT: Effect = Effect::Read;
    type Output = Commands;

    fn run(self, context: &Context) -> Result<Commands> {
        ensure!(
            self.tool.len() <= MAX_NAME_BYTES,
            "the tool's name is over the limit of {MAX_NAME_BYTES} bytes"
        );
        let (engine, place) = (&context.engine, context.place("")?);
        if self.tool.trim().is_empty() {
            return Ok(Commands { commands: habits::overview(engine, &place)? });
        }
        Ok(Commands { commands: habits::find(engine, &place, &Wanted::named(&self.tool), MAX_COMMANDS)? })
    }
}
