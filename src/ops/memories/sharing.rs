//! What teammates lose by a change that is made here.

use std::collections::BTreeSet;
use std::fmt;

use anyhow::Result;
use serde::de::IgnoredAny;

use crate::model::{Memory, Origin};
use crate::ops::memories::forget::memories_named;
use crate::ops::{Context, Effect, Operation};
use crate::sync::remote::{Remote, Team};
use crate::text::{count, safe};

/// The memories that a change takes from teammates at the next sync. It is displayed as a warning.
pub struct TeamLoss {
    pub memories: Vec<Memory>,
    remotes: BTreeSet<String>,
    is_for_good: bool,
}

impl TeamLoss {
    /// Finds those of the memories that a team has been given and would lose.
    fn find(
        context: &Context,
        memories: &[Memory],
        loses: impl Fn(&Team, &Memory) -> bool,
    ) -> Result<Option<Self>> {
        let store = context.engine.store()?;
        // A damaged file of a remote stops sync, and must not stop the user from forgetting too.
        let remotes = Remote::all(&context.engine.paths).unwrap_or_default();
        let mut loss = Self { memories: Vec::new(), remotes: BTreeSet::new(), is_for_good: false };
        for memory in memories {
            let mut is_lost = false;
            for remote in &remotes {
                if remote.team.as_ref().is_some_and(|team| loses(team, memory))
                    && store.synced::<IgnoredAny>(&remote.name, &memory.ulid)?.is_some()
                {
                    loss.remotes.insert(remote.name.clone());
                    is_lost = true;
                }
            }
            if is_lost {
                loss.memories.push(memory.clone());
            }
        }
        Ok(if loss.memories.is_empty() { None } else { Some(loss) })
    }

    pub fn by_erasing(context: &Context, memories: &[Memory]) -> Result<Option<Self>> {
        Ok(Self::find(context, memories, |_, _| true)?.map(|loss| Self { is_for_good: true, ..loss }))
    }

    pub fn by_archiving(context: &Context, memories: &[Memory]) -> Result<Option<Self>> {
        Self::find(context, memories, is_in_use)
    }

    /// `project` is the id of the project that the memories move to, or `None` if they become global.
    pub fn by_moving(
        context: &Context,
        memories: &[Memory],
        project: Option<&String>,
    ) -> Result<Option<Self>> {
        Self::find(context, memories, |team, memory| {
            let is_shared_there =
                memory.origin != Origin::Teammate && project.is_some_and(|id| team.projects.contains(id));
            is_in_use(team, memory) && memory.project.as_ref() != project && !is_shared_there
        })
    }
}

fn is_in_use(team: &Team, memory: &Memory) -> bool {
    team.may_have(memory) && memory.archived_at.is_none()
}

impl fmt::Display for TeamLoss {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let amount = count(self.memories.len(), "shared memory", "shared memories");
        let remotes = Vec::from_iter(self.remotes.iter().cloned()).join(", ");
        let how = if self.is_for_good { " for good" } else { "" };
        write!(out, "Everyone on the team ({remotes}) loses {amount}{how} at the next sync.")?;
        let by_teammates = self.memories.iter().filter(|memory| memory.origin == Origin::Teammate);
        let authors: BTreeSet<_> = by_teammates
            .filter_map(|memory| memory.provenance.author.as_deref())
            .map(safe::one_line)
            .collect();
        if !authors.is_empty() {
            write!(out, " That includes what {} wrote.", Vec::from_iter(authors).join(" and "))?;
        }
        Ok(())
    }
}

/// Gives the warning that is due before these memories are archived or kept to oneself, if one is.
pub struct TeamWarning(pub Vec<String>);

impl Operation for TeamWarning {
    const EFFECT: Effect = Effect::Read;
    type Output = Option<String>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        Ok(TeamLoss::by_archiving(context, &memories_named(context, &self.0)?)?.map(|loss| loss.to_string()))
    }
}
