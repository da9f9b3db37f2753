//! `status`, which is also what a bare `pmb` runs: this project's state, and what to do next.

use anyhow::Result;
use serde::Serialize;

use super::{App, print};
use crate::health::{self, Connection, Conversations, Level};
use crate::model::Kind;
use crate::store::{Access, Filter, Shelf};
use crate::text::count;

#[derive(Serialize)]
struct Status {
    /// Outside every project this is null, and the counts are those of the global memories.
    project: Option<String>,
    workspace: String,
    /// Why nothing is captured or injected here, if that is so.
    off: Option<&'static str>,
    memories: usize,
    lessons: usize,
    open_goals: usize,
    drafts: usize,
    global_memories: usize,
    conversations: Conversations,
    has_model: bool,
    agents: Vec<Connection>,
    next: Vec<String>,
}

pub fn run(app: &App) -> Result<()> {
    let context = app.context(Access::Read)?;
    let engine = &context.engine;
    let store = engine.store()?;
    let place = engine.place(&context.folder)?;
    let scope = place.scope();
    let count_own =
        |filter: Filter| store.count(&Filter { without_global: place.project.is_some(), ..filter });
    let encoders = engine.encoders();
    let folder = super::agents::project_folder(app);
    let mut status = Status {
        project: place.project.as_ref().map(|project| project.name.clone()),
        workspace: app.paths.workspace_name.clone(),
        off: engine.why_off(&context.folder),
        memories: count_own(Filter::new(&scope, &[]))?,
        lessons: count_own(Filter::new(&scope, &[Kind::Lesson, Kind::Failure]))?,
        open_goals: count_own(Filter::open_goals(&scope))?,
        drafts: count_own(Filter { shelf: Shelf::Drafts, ..Filter::new(&scope, &[]) })?,
        global_memories: store.count(&Filter::new(&crate::model::Scope::Project(None), &[]))?,
        conversations: Conversations::of(engine, &scope)?,
        has_model: encoders.service().is_some() || encoders.file(encoders.chosen()).exists(),
        agents: health::connections(&app.paths, folder.as_deref()),
        next: Vec::new(),
    };
    let findings = health::examine_hooks(&app.paths, folder.as_deref());
    let needs_doctor = findings.iter().any(|finding| finding.level == Level::Broken)
        || !health::recent_faults(&app.paths).is_empty();
    status.next = status.next_steps(needs_doctor);
    app.print(&status, Status::render)
}

impl Status {
    /// The most urgent step comes first.
    fn next_steps(&self, needs_doctor: bool) -> Vec<String> {
        let mut steps = Vec::new();
        if needs_doctor {
            steps.push("`pmb doctor` explains a fault in the hooks.".to_owned());
        }
        if self.agents.is_empty() {
            steps.push("`pmb setup` connects your agents.".to_owned());
        } else if !self.has_model {
            steps.push("`pmb warmup` gets the model, so that recall finds paraphrases too.".to_owned());
        }
        for agent in self.agents.iter().filter(|agent| agent.lacks_trust) {
            steps.push(format!("`pmb hooks install {} --trust` lets its hooks run.", agent.name));
        }
        if self.agents.iter().any(Connection::awaits_restart) {
            steps.push(health::RESTART_ADVICE.to_owned());
        }
        if self.drafts > 0 {
            steps.push("`pmb lessons review` goes through the drafts.".to_owned());
        }
        if self.memories == 0 && self.conversations.turns == 0 {
            steps.push("`pmb learn \"Use pnpm here, never npm\"` stores a first lesson.".to_owned());
        } else {
            steps.push("`pmb recall QUERY` searches the memory, and `pmb dashboard` shows it.".to_owned());
        }
        steps.push("`pmb --help` lists the commands.".to_owned());
        steps
    }

    fn render(&self) -> String {
        let row = |label: &str, text: String| vec![label.to_owned(), text];
        let project = self.project.as_deref().unwrap_or("none here, so memories are global");
        let mut rows = vec![row("Project", format!("{project} (workspace {})", self.workspace))];
        if let Some(reason) = self.off {
            rows.push(row("Capture", format!("off, because {reason}")));
        }
        let mut memory = format!(
            "{} with {} and {}",
            count(self.memories, "memory", "memories"),
            count(self.lessons, "lesson", "lessons"),
            count(self.open_goals, "open goal", "open goals"),
        );
        if self.drafts > 0 {
            memory += &format!("; {}", count(self.drafts, "draft", "drafts"));
        }
        if self.project.is_some() && self.global_memories > 0 {
            memory += &format!("; {} global", self.global_memories);
        }
        rows.push(row("Memory", memory));
        rows.push(row("History", self.conversations.to_string()));
        rows.push(row(
            "Recall",
            if self.has_model { "by words and meaning" } else { "by words alone" }.to_owned(),
        ));
        if self.agents.is_empty() {
            rows.push(row("Agents", "none is connected".to_owned()));
        }
        for (n, agent) in self.agents.iter().enumerate() {
            rows.push(row(if n == 0 { "Agents" } else { "" }, describe(agent)));
        }
        format!("{}\n\nNext:\n  {}", print::table(rows), self.next.join("\n  "))
    }
}

fn describe(agent: &Connection) -> String {
    let parts = match (agent.has_hooks, agent.has_mcp) {
        (true, true) => "hooks and tools",
        (true, false) => "hooks",
        (false, _) => "tools",
    };
    match agent.last_seen {
        Some(time) => format!("{}: {parts}, last seen {}", agent.name, health::ago(time)),
        None if agent.has_hooks => format!("{}: {parts}, not seen running yet", agent.name),
        None => format!("{}: {parts}", agent.name),
    }
}
