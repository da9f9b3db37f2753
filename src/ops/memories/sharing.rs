//! What teammates lose or get by a change that is made here.

use std::collections::BTreeSet;
use std::fmt;

use anyhow::Result;
use serde::de::IgnoredAny;

use crate::model::{Memory, Origin, Time};
use crate::ops::memories::forget::memories_named;
use crate::ops::{Context, Effect, Operation};
use crate::sync::remote::{Remote, Team};
use crate::text::{count, safe};

const AT_NEXT_SYNC: &str = "at the next sync";

/// A damaged file of a remote stops sync, and must not stop the user from changing their memories too.
fn readable_remotes(context: &Context) -> Vec<Remote> {
    Remote::all(&context.engine.paths).unwrap_or_default()
}

/// Gives a warning for each team that would get some of these live memories if they moved to the project.
pub fn warnings_of_sharing(context: &Context, memories: &[Memory], project: &str) -> Vec<String> {
    let mut warnings = Vec::new();
    for remote in readable_remotes(context) {
        let Some(team) = &remote.team else { continue };
        let is_newly_offered = |memory: &&Memory| {
            let moved = Memory { project: Some(project.to_owned()), ..(*memory).clone() };
            team.is_offered(&moved) && !team.is_offered(memory)
        };
        let number = memories.iter().filter(is_newly_offered).count();
        if number > 0 {
            let amount = count(number, "unshared memory", "unshared memories");
            warnings.push(format!("Everyone on the team ({}) gets {amount} {AT_NEXT_SYNC}.", remote.name));
        }
    }
    warnings
}

/// The memories that a change takes from teammates. It is displayed as a warning.
pub struct TeamLoss {
    pub memories: Vec<Memory>,
    remotes: BTreeSet<String>,
    /// These words end the warning's first sentence.
    when: &'static str,
}

impl TeamLoss {
    /// Finds those of the memories that a team has been given and would lose.
    fn find(
        context: &Context,
        memories: &[Memory],
        loses: impl Fn(&Team, &Memory) -> bool,
    ) -> Result<Option<Self>> {
        let store = context.engine.store()?;
        let remotes = readable_remotes(context);
        let mut loss = Self { memories: Vec::new(), remotes: BTreeSet::new(), when: AT_NEXT_SYNC };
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
        Ok(Self::find(context, memories, |_, _| true)?
            .map(|loss| Self { when: "for good at the next sync", ..loss }))
    }

    pub fn by_archiving(context: &Context, memories: &[Memory]) -> Result<Option<Self>> {
        Self::find(context, memories, is_in_use)
    }

    pub fn by_expiring(context: &Context, memories: &[Memory], end: Time) -> Result<Option<Self>> {
        let ends_sooner = |team: &Team, memory: &Memory| {
            is_in_use(team, memory) && memory.expires_at.is_none_or(|so_far| end < so_far)
        };
        let loss = Self::find(context, memories, ends_sooner)?;
        Ok(loss.map(|loss| Self { when: "when that time is up", ..loss }))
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
        write!(out, "Everyone on the team ({remotes}) loses {amount} {}.", self.when)?;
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
