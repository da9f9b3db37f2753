//! `demo`: an invented project in a workspace of its own. Its sessions go through the real hooks.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::{App, print};
use crate::chores::catch_up;
use crate::config::{Paths, Places};
use crate::engine::Engine;
use crate::ingest::jsonl;
use crate::model::time::{DAY, MINUTE};
use crate::model::{Scope, Time};
use crate::recall::prompt::{self, At};
use crate::session::handoff::tell::add_last_work;
use crate::store::Access;
use crate::sys::{child, deadline::Deadline, files};
use crate::tidy::dedupe;

const WORKSPACE: &str = "demo";
/// As `import jsonl` takes them, with a project's name and `days_ago`.
const MEMORIES: &str = include_str!("../../fixtures/demo/memories.jsonl");
/// Each a hook's name, a project's name, and the payload.
const HOOK_CALLS: &str = include_str!("../../fixtures/demo/hooks.jsonl");
const PROJECT: &str = "lantern";
const PROMPT: &str = "add a discount field to the invoice total";

fn load(engine: &Engine, code: &Path) -> Result<()> {
    let mut lines = String::new();
    for (n, line) in (0..).zip(MEMORIES.lines()) {
        let mut memory: Value = serde_json::from_str(line)?;
        let days = memory.as_object_mut().and_then(|fields| fields.remove("days_ago")?.as_i64()).unwrap_or(0);
        memory["created_at"] = json!(Time::now().minus(days * DAY + (30 + n * 37 % 400) * MINUTE));
        if let Some(folder) = memory["project"].as_str().map(|name| code.join(name)) {
            files::create_private_dir(&folder)?;
            memory["project"] = json!(folder);
        }
        lines += &format!("{memory}\n");
    }
    let options = jsonl::Options {
        here: &engine.place(&code.join(PROJECT))?,
        trust: true,
        dry_run: false,
        project: None,
    };
    jsonl::import(engine, lines.as_bytes(), options, &|_| ())?;
    catch_up::run(engine, Deadline::NONE, &|_, _| ())?;
    dedupe::check_all(engine, &Scope::All).map(drop)
}

fn play(paths: &Paths, code: &Path) -> Result<()> {
    for line in HOOK_CALLS.lines() {
        let (hook, project, mut payload): (String, String, Value) = serde_json::from_str(line)?;
        payload["cwd"] = json!(code.join(project));
        if payload["transcript_path"].is_string() {
            let file = code.join("transcript.jsonl");
            files::write_atomic(&file, include_bytes!("../../fixtures/demo/transcript.jsonl"))?;
            payload["transcript_path"] = json!(file);
        }
        let mut command = Command::new(crate::sys::process::own_program()?);
        command.args(["hook", &hook]).args(paths.as_flags()).env_remove("CLAUDE_PROJECT_DIR");
        child::output(&mut command, payload.to_string().into(), Duration::from_secs(30), "")?;
    }
    Ok(())
}

pub fn run(app: &App) -> Result<()> {
    let (fallback_home, fallback_models) = (Some(app.paths.home.clone()), Some(app.paths.models.clone()));
    let paths = Paths::new(&Places {
        workspace: Some(WORKSPACE.to_owned()),
        fallback_home,
        fallback_models,
        ..Places::default()
    })?;
    let code = paths.workspace.join("code");
    let is_new = !paths.store().exists();
    ensure!(
        if is_new { files::walk(&code).is_empty() } else { code.exists() },
        "you have a workspace of your own called {WORKSPACE}; use another home for the demo, with PMB_HOME"
    );
    let engine = Engine::new(paths.clone(), Access::Write)?;
    if is_new {
        load(&engine, &code)?;
        play(&paths, &code)?;
        catch_up::run(&engine, Deadline::NONE, &|_, _| ())?;
    }
    let injected = prompt::preview(&engine, PROMPT, At::Folder(&code.join(PROJECT)), 2000, add_last_work)?
        .injection
        .text;
    app.print(&json!({"workspace": WORKSPACE, "prompt": PROMPT, "injected": injected}), |_| {
        format!(
            "The workspace \"{WORKSPACE}\" has an invented project, {PROJECT}. Your own memories are untouched.\n\n\
             If you asked your agent there to \"{PROMPT}\", it would first read:\n\n{injected}\n\n\
             Look around:\n{}",
            print::table([
                vec![format!("  pmb dashboard -w {WORKSPACE}"), "in the browser".to_owned()],
                vec![format!("  pmb tui -w {WORKSPACE}"), "in the terminal".to_owned()],
            ])
        )
    })
}
