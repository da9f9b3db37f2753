//! Answers a prompt's question about the work of a span of time.

use anyhow::Result;

use super::{Item, Section, Work};
use crate::engine::{Engine, Place};
use crate::recall::block::Block;
use crate::text::span::Span;

const OPENING: &str = "The work that the prompt asks about:";
const DONE: &str = "Done (what was asked → what came of it):";
const COMMITS: &str = "Commits:";
const IN_PROGRESS: &str = "In progress:";
const FAILING: &str = "Still failing:";
const DECISIONS: &str = "Decisions:";

const MAX_DONE: usize = 10;
/// If nothing mentions the topic, a few items are shown all the same, since they may put it in other words.
const MAX_OFF_TOPIC: usize = 3;
/// Each of the other lists shows this many items, its newest.
const MAX_OTHERS: usize = 3;
const MAX_COMMITS: usize = 10;

pub fn add(engine: &Engine, place: &Place, span: Span, topic: &str, block: &mut Block) -> Result<()> {
    let mut work = Work::of(engine, place, &place.scope(), span, topic)?;
    let is_off_topic = work.sections.is_empty() && !topic.is_empty();
    if is_off_topic {
        work = Work::of(engine, place, &place.scope(), span, "")?;
    }
    let opening = if work.sections.is_empty() {
        format!("No work is recorded in this project for {span}.")
    } else if is_off_topic {
        format!("Nothing recorded for {span} mentions \"{topic}\". Some of the other work follows.")
    } else {
        format!("{span}, in this project. `pmb digest DAY` gives more.")
    };
    block.order(&[OPENING, DONE, COMMITS, IN_PROGRESS, FAILING, DECISIONS]);
    block.add_line(OPENING, &opening);

    let has_several_days = span.start.date() != span.last_day();
    let mut add_list = |title: &'static str, most: usize, list: fn(&Section) -> &Vec<Item>| {
        let mut items: Vec<_> = work
            .sections
            .iter()
            .flat_map(|section| list(section).iter().map(move |item| (section, item)))
            .collect();
        items.sort_by_key(|(_, item)| std::cmp::Reverse((item.weight, item.at)));
        block.leave_out(items.len().saturating_sub(most));
        items.truncate(most);
        items.sort_by_key(|(_, item)| item.at);
        for (section, item) in items {
            if let Some(note) = &item.note {
                block.add(title, note);
                continue;
            }
            let when = engine.zone().to_datetime(item.at.timestamp());
            let when = when.strftime(if has_several_days { "%a %m-%d" } else { "%H:%M" });
            let branch = section.branch.as_ref().map(|branch| format!(" on {branch}")).unwrap_or_default();
            block.add_line(title, &format!("{when}{branch}: {}", item.text));
        }
    };
    if is_off_topic {
        add_list(DONE, MAX_OFF_TOPIC, |section| &section.done);
        return Ok(());
    }
    // The short lists take their room first.
    add_list(FAILING, MAX_OTHERS, |section| &section.still_failing);
    add_list(IN_PROGRESS, MAX_OTHERS, |section| &section.in_progress);
    add_list(DECISIONS, MAX_OTHERS, |section| &section.decisions);
    add_list(COMMITS, MAX_COMMITS, |section| &section.commits);
    add_list(DONE, MAX_DONE, |section| &section.done);
    Ok(())
}
