//! `ask` and `chat`.

use std::io::BufRead;

use anyhow::Result;
use serde_json::Value;

use super::{App, print};
use crate::ops::answer;
use crate::store::Access;

fn render(done: &Value) -> String {
    if let Some(problem) = done["problem"].as_str() {
        print::warn(&format!("these are the nearest memories, since {problem}"));
    }
    let source = |source: &Value| {
        let place = source["cite"].as_str().map_or(
            format!("{}, {}", print::plain(&source["kind"]), print::plain(&source["date"])),
            print::excerpt,
        );
        format!(
            "\n[{}] {}  {place}",
            source["number"],
            print::short_id(source["ulid"].as_str().unwrap_or_default())
        )
    };
    format!(
        "{}\n{}",
        done["answer"].as_str().unwrap_or_default(),
        done["sources"].as_array().into_iter().flatten().map(source).collect::<String>()
    )
}

pub fn ask(app: &App, question: String, earlier: Vec<String>) -> Result<Value> {
    let done = answer::ask(&app.context(Access::Write)?, question, earlier)?;
    app.print(&done, render).map(|()| done)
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
            earlier.extend([question, print::plain(&done["answer"])]);
        }
    }
    Ok(())
}
