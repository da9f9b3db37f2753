//! `goals`.

use anyhow::Result;
use clap::{Args, Subcommand};

use super::{App, print, write};
use crate::model::{Goal, GoalStatus, Kind, Memory, Origin, Time};
use crate::ops::MAX_RESULTS;
use crate::ops::goals::{list::ListGoals, update::UpdateGoal};

#[derive(Args)]
pub struct Goals {
    #[command(subcommand)]
    action: Option<Action>,
    /// pending, in_progress, blocked, done or cancelled: the one to list or to set
    #[arg(long, global = true)]
    status: Option<GoalStatus>,
}

#[derive(Subcommand)]
enum Action {
    /// List the goals, open ones first (the default)
    List,
    /// Add a goal
    Add {
        #[command(flatten)]
        common: write::Common,
        /// Such as 2027-03-01
        #[arg(long, value_name = "DATE")]
        due: Option<Time>,
    },
    /// Change a goal
    Update {
        id: String,
        /// From 0 to 100
        #[arg(long)]
        progress: Option<u8>,
        #[arg(long, value_name = "DATE")]
        due: Option<Time>,
        #[arg(long)]
        note: Option<String>,
    },
    /// Mark a goal as done
    Done { id: String },
}

impl Goals {
    pub fn run(self, app: &App) -> Result<()> {
        let status = self.status;
        let update = match self.action.unwrap_or(Action::List) {
            Action::List => return list(app, status),
            Action::Add { common, due } => {
                let goal =
                    Some(Goal { status: status.unwrap_or(GoalStatus::Pending), progress: 0, due_at: due });
                let memory = Memory { goal, ..Memory::new(Kind::Goal, common.text(), Origin::User) };
                return common.save(app, memory);
            }
            Action::Update { id, progress, due, note } => {
                UpdateGoal { goal_ulid: id, status, progress, note, due_at: due }
            }
            Action::Done { id } => UpdateGoal {
                goal_ulid: id,
                status: Some(GoalStatus::Done),
                progress: None,
                note: None,
                due_at: None,
            },
        };
        app.call(update, |goal| format!("The goal is now {}, {}%.", goal.status, goal.progress))
    }
}

fn list(app: &App, status: Option<GoalStatus>) -> Result<()> {
    let zone = app.context(crate::store::Access::Read)?.engine.zone().clone();
    let columns = |goal: &Goal| {
        let due = goal.due_at.map(|due| format!("due {}", due.date(&zone)));
        vec![goal.status.to_string(), format!("{:3}%", goal.progress), due.unwrap_or_default()]
    };
    app.call(ListGoals { status, limit: MAX_RESULTS }, |goals| {
        print::memories(goals, "No goals here. Add one with `pmb goals add \"…\"`.", |view| {
            view.memory.goal.iter().flat_map(columns).collect()
        })
    })
}
