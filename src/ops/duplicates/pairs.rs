//! Listing pairs of duplicates, and settling them.

use anyhow::{Context as _, Result};
use serde::Serialize;

use crate::model::{Scope, Time};
use crate::ops::view::{MemoryView, rounded};
use crate::ops::{Context, Effect, Operation};
use crate::store::{Pair, PairState};
use crate::sys::deadline::Deadline;
use crate::tidy::{dedupe, pairs};

#[derive(Serialize)]
pub struct PairView {
    pub id: i64,
    pub state: PairState,
    /// When the pair was found or last decided.
    #[serde(skip)]
    pub at: Time,
    pub relation: String,
    pub cosine: Option<f64>,
    pub kept: MemoryView,
    pub other: MemoryView,
}

/// The pairs that pass `test`, as they are now. A waiting pair is left out once one of its notes is gone.
pub fn pair_views(
    context: &Context,
    scope: &Scope,
    most: usize,
    test: impl Fn(&Pair) -> bool,
) -> Result<Vec<PairView>> {
    let mut views = Vec::new();
    for pair in context.engine.store()?.pairs()?.into_iter().filter(test) {
        if views.len() == most {
            break;
        }
        // A member may lie outside a token's projects.
        let Ok((kept, other)) = pairs::members(&context.engine, &pair) else { continue };
        if scope.sees(&kept)
            && (pair.state != PairState::Pending || (kept.is_searchable() && other.is_searchable()))
        {
            let kept = MemoryView::new(context, &kept);
            let other = MemoryView::new(context, &other);
            views.push(PairView {
                id: pair.id,
                state: pair.state,
                at: pair.at,
                relation: pair.relation,
                cosine: pair.cosine.map(rounded),
                kept,
                other,
            });
        }
    }
    Ok(views)
}

pub enum Dedupe {
    /// Checks every note, and lists what was merged just now and what waits.
    Scan {
        all_projects: bool,
    },
    History {
        all_projects: bool,
    },
    /// Keeps a pair's first note, or with `reverse` its second.
    Merge {
        id: i64,
        reverse: bool,
    },
    Keep(i64),
    /// Takes back the decision on a pair, or the last merge if no id is given.
    Undo(Option<i64>),
}

impl Operation for Dedupe {
    const EFFECT: Effect = Effect::Write;
    type Output = Vec<PairView>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let engine = &context.engine;
        let store = context.engine.store()?;
        let scope =
            |all: bool| if all { Ok(Scope::All) } else { context.place("").map(|place| place.scope()) };
        let (id, state) = match self {
            Self::Scan { all_projects } => {
                let scope = scope(all_projects)?;
                let started = Time::now();
                engine.indexes()?.catch_up(Deadline::NONE, &|_, _| ())?;
                dedupe::check_all(engine, &scope)?;
                return pair_views(context, &scope, usize::MAX, |pair| {
                    pair.state == PairState::Pending || pair.at >= started
                });
            }
            Self::History { all_projects } => {
                return pair_views(context, &scope(all_projects)?, usize::MAX, |pair| {
                    pair.state != PairState::Pending
                });
            }
            Self::Merge { id, .. } | Self::Keep(id) => (Some(id), PairState::Pending),
            Self::Undo(id) => (id, PairState::Merged),
        };
        let is_meant = |pair: &Pair| match self {
            Self::Undo(Some(id)) => pair.id == id && pair.state != PairState::Pending,
            _ => pair.state == state && id.is_none_or(|id| id == pair.id),
        };
        let id = store.write(|| {
            let mut pair = store.pairs()?.into_iter().find(is_meant).with_context(|| {
                format!("there is no such {state} pair; see `pmb dedupe` and `pmb dedupe history`")
            })?;
            let id = pair.id;
            match self {
                Self::Merge { reverse, .. } => {
                    if reverse {
                        pair.swap_notes();
                    }
                    pairs::merge(engine, context.actor(), pair)?
                }
                Self::Keep(_) => pairs::keep_both(engine, pair)?,
                _ => pairs::reopen(engine, context.actor(), pair)?,
            }
            Ok(id)
        })?;
        pair_views(context, &Scope::All, usize::MAX, |pair| pair.id == id)
    }
}
