//! Deleting old sessions for good.

use anyhow::Result;

use crate::model::time::DAY;
use crate::model::{Kind, Memory, Time};
use crate::ops::sessions::summaries::{SessionView, session_of};
use crate::ops::{Context, Effect, Operation};
use crate::record;
use crate::session::summary::Summary;
use crate::store::{Filter, Shelf};

pub struct Prune {
    pub older_than_days: Option<u32>,
    pub keep: Option<usize>,
    pub all_projects: bool,
    pub dry_run: bool,
}

impl Operation for Prune {
    const EFFECT: Effect = Effect::Destructive;
    type Output = Vec<SessionView>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let store = context.engine.store()?;
        let scope = context.scope(self.all_projects)?;
        let filter = Filter {
            shelf: Shelf::Any,
            without_global: scope.project().is_some(),
            ..Filter::new(&scope, &[Kind::Session])
        };
        let last_active = |memory: &Memory| Summary::of(memory).ended_at.unwrap_or(memory.created_at);
        let mut sessions = store.list(&filter, usize::MAX)?;
        sessions.sort_by_cached_key(|memory| {
            (memory.archived_at.is_some(), std::cmp::Reverse(last_active(memory)))
        });
        let is_old = |memory: &Memory| {
            self.older_than_days
                .is_some_and(|days| last_active(memory) < Time::now().minus(i64::from(days) * DAY))
        };
        let due = sessions.iter().enumerate().filter(|(rank, memory)| {
            !memory.pinned && (is_old(memory) || self.keep.is_some_and(|keep| *rank >= keep))
        });
        let due: Vec<&Memory> = due.map(|(_, memory)| memory).collect();
        if !self.dry_run {
            let sessions: Vec<_> = due.iter().map(|memory| (*memory, session_of(memory))).collect();
            record::erase_sessions(&context.engine, context.actor(), &sessions)?;
        }
        Ok(due.into_iter().map(|memory| SessionView::new(context, memory)).collect())
    }
}
