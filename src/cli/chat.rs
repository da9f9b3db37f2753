//! `ask` and `chat`.

use std::io::BufRead;

use anyhow::Result;

use super::{App, print};
use crate::ops::Operation;
use crate::ops::memories::ask::{Answer, Ask, Citation};
use crate::store::Access;

fn render(done: &Answer) -> String {
    if let Some(problem) = &done.problem {
        print::warn(&format!("these are the nearest memories, since {problem}"));
    }
    let source = |Citation { view, passage, number }: &Citation| {
        let kind = if passage.is_some() { "conversation" } else { view.kind.name() };
        let place = view.cite.as_deref().map_or(format!("{kind}, {}", view.date), print::excerpt);
        format!("\n[{number}] {}  {place}", print::short_id(&view.ulid))
    };
    format!("{}\n{}", done.answer, done.sources.iter().map(source).collect::<String>())
}

pub fn ask(app: &App, question: String, earlier: Vec<String>) -> Result<Answer> {
    let done = Ask { question, earlier }.run(&app.context(Access::Write)?)?;
    app.print(&done, render)?;
    Ok(done)
}

pub fn chat(app: &App) -> Result<()> {
    let mut earlier = Vec::new();
    let next =
        || if print::can_ask() { print::ask(">") } else { std::io::stdin().lock().lines().next()?.ok() };
    for question in
        std::iter::from_fn(next).take_while(|line| !["exit", "quit", "/exit", "/quit"].contains(&line.trim()))
    {
        if !question.trim().is_empty() {
            let done = ask(app, question.clone(), earlier.clone())?;
            earlier.extend([question, crate::text::safe::one_line(&done.answer)]);
        }
    }
    Ok(())
}
