//! `handoff`: prints where the last work stands, or starts an agent with that.

use anyhow::{Context as _, Result, bail, ensure};
use clap::Args;

use super::App;
use crate::hosts;
use crate::model::journal::Host;
use crate::ops::Operation;
use crate::ops::sessions::handoff::GetHandoff;
use crate::session::handoff::tell;
use crate::store::Access;
use crate::sys::process;

#[derive(Args)]
pub struct Handoff {
    /// The last work on this branch [default: the current one]
    #[arg(long, value_name = "NAME", conflicts_with = "session")]
    branch: Option<String>,
    /// The work of this session
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Start this agent, such as codex, with the handoff as its first prompt
    #[arg(long, value_name = "AGENT", value_parser = agent_named)]
    to: Option<Host>,
}

/// An agent is named as pmb names it, or by its program.
fn agent_named(name: &str) -> Result<Host> {
    let by_program = Host::ALL.iter().find(|host| hosts::agent(**host).start.first() == Some(&name));
    by_program.map_or_else(|| name.parse(), |host| Ok(*host))
}

impl Handoff {
    pub fn run(self, app: &App) -> Result<()> {
        let operation = GetHandoff { branch: self.branch, session: self.session };
        let Some(host) = self.to else { return app.call(operation, |handed| handed.text.clone()) };
        ensure!(!app.json, "--to starts an agent and prints no JSON; leave out one of the two");
        let agent = hosts::agent(host);
        let [program, arguments @ ..] = agent.start else {
            bail!(
                "{} takes no prompt on a command line; paste what `pmb handoff` prints into it",
                agent.title
            );
        };
        let handed = operation.run(&app.context(Access::Read)?)?;
        let Some(handoff) = handed.handoff else {
            bail!("{} There is nothing to hand over; `pmb sessions` lists the sessions.", handed.text);
        };
        ensure!(
            process::on_path(program).next().is_some(),
            "`{program}` is not on the PATH; install {}, or paste what `pmb handoff` prints into it",
            agent.title
        );
        let mut prompt = tell::first_prompt(&handed.text);
        if cfg!(windows) {
            // The scripts that npm installs there cannot be given a line break.
            prompt = prompt.replace('\n', " ");
        }
        let mut command = process::command(program);
        command.args(arguments).arg(prompt).env(tell::HANDED_OVER, handoff.key);
        Err(process::replace_with(&mut command)).with_context(|| format!("cannot start `{program}`"))
    }
}
