//! A repository's rules files and decision records, and the rules that go back into them.

use std::fs;

use serde_json::{Value, json};

use crate::support::agent::context_of;
use crate::support::{Home, assert_has, assert_lacks, eventually};

const FORCE: &str = "Never run `git push --force`; open a pull request.";

fn record(status: &str, decision: &str) -> String {
    format!(
        "# 3. Queue\n\n## Status\n\n{status}\n\n## Context\n\nJobs got lost.\n\n## Decision\n\n{decision}\n"
    )
}

fn live(home: &Home) -> Vec<Value> {
    let mut memories = home.export();
    memories.retain(|memory| memory["archived_at"].is_null());
    memories
}

fn live_texts(home: &Home) -> Vec<String> {
    let mut texts: Vec<String> =
        live(home).iter().map(|memory| memory["text"].as_str().unwrap().to_owned()).collect();
    texts.sort();
    texts
}

fn id_of(home: &Home, words: &str) -> String {
    let memories = home.export();
    let memory = memories.iter().find(|memory| memory["text"].as_str().unwrap().contains(words)).unwrap();
    memory["ulid"].as_str().unwrap().to_owned()
}

fn before_writing(home: &Home, session: &str, file: &str) -> String {
    let input = json!({"file_path": home.cwd.join(file), "content": "--"});
    home.session(session).fire("guard", json!({"tool_name": "Write", "tool_input": input}))
}

fn codex_start(home: &Home) -> String {
    let payload = json!({"session_id": "codex", "cwd": home.cwd, "source": "startup"});
    context_of(&home.hook("codex", "session-restore", &payload.to_string()))
}

#[test]
fn rules_advise_at_their_command_or_file_and_only_accepted_decisions_are_given() {
    let home = Home::new();
    home.write("shop/AGENTS.md", format!("# Rules\n\n- {FORCE}\n"));
    home.write(
        "shop/.cursor/rules/sql.mdc",
        "---\nglobs: *.sql, db/**\n---\n- Every migration needs a matching down file.\n",
    );
    home.write(
        "shop/.claude/rules/api.md",
        "---\npaths:\n  - \"api/**\"\n---\nValidate each request body with zod.\n",
    );
    home.write(
        "shop/.github/instructions/py.instructions.md",
        "---\napplyTo: '**/*.py'\n---\nGive each function type hints.\n",
    );
    home.write("shop/web/CLAUDE.md", "- Never run `npm install`; use pnpm.\n");
    home.write(
        "shop/docs/adr/0003-queue.md",
        record(
            "Accepted\n\nSupersedes [ADR-0001](0001-cron.md)",
            "Jobs go through SQS, for its dead-letter queues.",
        ),
    );
    home.write("shop/docs/adr/0001-cron.md", record("Accepted", "Jobs go through cron."));
    home.write("shop/docs/adr/0004-kafka.md", record("Proposed", "Jobs go through Kafka."));
    home.write("shop/docs/decisions/0001-db.md", "---\nstatus: accepted\n---\n# Database\n\n## Decision Outcome\n\nChosen option: Postgres, because it has row locks.\n\n### Consequences\n\n- Backups.\n");
    home.run(&["import", "repo"]);

    let agent = home.session("a");
    assert_has(&agent.guard("git push --force"), &["imported note", "AGENTS.md:3", "pull request"]);
    assert_has(&before_writing(&home, "a", "deep/up/7.sql"), &["down file", "sql.mdc:4"]);
    assert_has(&before_writing(&home, "a", "api/a.py"), &["zod", "type hints"]);
    assert_eq!(before_writing(&home, "b", "main.go"), "");
    assert_eq!(agent.guard("npm install"), "");
    assert_has(&agent.guard("cd web && npm install"), &["use pnpm"]);
    assert_has(&agent.prompt("why do jobs go through that queue?"), &["SQS", "Why: Jobs got lost."]);
    let all = live_texts(&home).join("\n");
    assert_has(&all, &["Database: Chosen option: Postgres, because it has row locks."]);
    assert_lacks(&all, &["cron", "Kafka", "Backups"]);
    assert_has(&home.run(&["import", "repo"]), &["0 added, 0 updated, 7 unchanged"]);
}

#[test]
fn a_rule_is_stored_once_whatever_its_file_and_others_rules_not_at_all() {
    let home = Home::new();
    let wide = format!("\u{feff}## Git\r\n\r\n- {FORCE}\r\n");
    home.write("shop/GEMINI.md", wide.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    home.write("shop/AGENTS.md", format!("\u{feff}* {FORCE}\r\n\r\n<!-- pmb:start -->\r\nCall recall before you answer.\r\n<!-- pmb:end -->\r\n"));
    home.write("shop/.gitignore", "out/\nCLAUDE.local.md\n");
    home.write("shop/CLAUDE.local.md", "My sandbox is on port 4100.\n");
    for folder in ["shop/out", "shop/vendor/lib", "elsewhere"] {
        home.write(&format!("{folder}/AGENTS.md"), "Indent all code with tabs.\n");
    }
    #[cfg(unix)]
    for (target, link) in [("AGENTS.md", "CLAUDE.md"), ("../elsewhere/AGENTS.md", ".cursorrules")] {
        std::os::unix::fs::symlink(target, home.cwd.join(link)).unwrap();
    }
    assert_has(&home.run(&["setup", "codex", "--no-model"]), &["`pmb import repo` brings them in"]);
    home.run(&["import", "all"]);
    assert_eq!(live_texts(&home), ["My sandbox is on port 4100.", FORCE]);
}

#[test]
fn a_start_gives_a_few_rules_only_to_a_host_that_does_not_load_their_file() {
    let home = Home::new();
    let rules: String = (0..30).map(|n| format!("- Always review module {n} with its owner.\n")).collect();
    home.write("shop/CLAUDE.md", format!("## Reviews\n\n{rules}"));
    home.write("shop/.claude/rules/style.md", "Use tabs.\n");
    home.run(&["import", "repo"]);
    assert_eq!(home.session("a").start("startup"), "");
    let told = codex_start(&home);
    assert_has(&told, &["repository's rules files", "module 0 "]);
    assert_eq!(told.matches("\n- [").count(), 5);

    let other = home.repository("other");
    fs::copy(home.cwd.join("CLAUDE.md"), other.join("CLAUDE.md")).unwrap();
    home.run_in(&other, &["import", "repo"]);
    assert_eq!(home.json(&["lessons", "review"]), json!([]));
    assert_has(&home.run(&["lessons", "backlog"]), &["Nothing waits"]);
}

#[test]
fn notes_follow_edits_and_branches_and_a_forgotten_one_stays_forgotten() {
    let home = Home::new();
    home.write("shop/AGENTS.md", "- Deploy only on weekdays.\n- Squash before every merge.\n");
    home.git(&home.cwd, &["add", "."]);
    home.git(&home.cwd, &["commit", "-qm", "Add rules"]);
    home.run(&["import", "repo"]);
    let deploy = id_of(&home, "Deploy");
    home.run(&["forget", &id_of(&home, "Squash")]);

    home.git(&home.cwd, &["checkout", "-qb", "next"]);
    home.write("shop/AGENTS.md", "- Release from a signed tag.\n");
    home.git(&home.cwd, &["commit", "-qam", "Change rules"]);
    assert_lacks(&home.session("a").start("startup"), &["weekdays"]);
    eventually("the edit is read", || live_texts(&home) == ["Release from a signed tag."]);

    home.git(&home.cwd, &["checkout", "-q", "main"]);
    home.session("a").prompt("what is left to do in the cart module?");
    eventually("the branch is read", || live_texts(&home) == ["Deploy only on weekdays."]);
    assert_eq!(id_of(&home, "Deploy"), deploy);

    home.write("shop/AGENTS.md", "<<<<<<< HEAD\n- One side of it.\n=======\n>>>>>>> next\n");
    assert_has(&home.fail(&["import", "repo"]), &["conflict markers"]);
    home.run(&["config", "set", "repo.follow", "false"]);
    fs::remove_file(home.cwd.join("AGENTS.md")).unwrap();
    home.run(&["catch-up"]);
    assert_eq!(live_texts(&home), ["Deploy only on weekdays."]);
    home.run(&["config", "set", "repo.follow", "true"]);
    home.run(&["catch-up"]);
    eventually("the deletion is read", || live(&home).is_empty());
}

#[test]
fn published_rules_reach_a_teammate_and_not_their_author_twice() {
    let home = Home::new();
    let by_hand = "# Shop\r\n\r\nKeep the changelog current.";
    home.write("shop/AGENTS.md", by_hand);
    home.run(&["learn", "Use pnpm"]);
    home.run(&["learn", "End charts with <!-- pmb:rules:end -->\nand a caption"]);
    home.run(&["learn", "Call me before a deploy", "--tag", "private"]);
    home.run(&["learn", "Answer in short sentences", "--global"]);
    assert_has(&home.run(&["lessons", "publish"]), &["+- Use pnpm", "Nothing was written"]);
    home.run(&["lessons", "publish", "--yes", "--dry-run"]);
    assert_eq!(home.read("shop/AGENTS.md"), by_hand);
    assert_has(&home.fail(&["lessons", "publish", &id_of(&home, "Call me")]), &["private"]);

    home.run(&["lessons", "publish", "--yes"]);
    let published = home.read("shop/AGENTS.md");
    assert!(published.starts_with(by_hand) && !published.replace("\r\n", "").contains('\n'));
    assert_lacks(&published, &["Call me", "short sentences"]);
    assert_has(&home.run(&["lessons", "publish", "--yes"]), &["up to date"]);
    assert_has(&home.run(&["import", "repo"]), &["1 added"]);
    assert_lacks(&codex_start(&home), &["pnpm", "charts"]);

    let teammate = Home::new();
    teammate.write("shop/AGENTS.md", &published);
    teammate.run(&["import", "repo"]);
    assert_has(
        &live_texts(&teammate).join("\n"),
        &["Use pnpm", "End charts with <!-- pmb:rules:end --> and a caption"],
    );
    teammate.run(&["learn", "Tag each release", "--tag", "team"]);
    teammate.run(&["learn", "Lint before lunch"]);
    teammate.run(&["lessons", "publish", "--tag", "team", "--yes"]);

    home.write("shop/AGENTS.md", teammate.read("shop/AGENTS.md"));
    home.run(&["forget", &id_of(&home, "Use pnpm")]);
    home.run(&["lessons", "publish", "--yes"]);
    assert_has(&home.read("shop/AGENTS.md"), &["Tag each release", "End charts"]);
    assert_lacks(&home.read("shop/AGENTS.md"), &["Use pnpm", "Lint before"]);
}

#[test]
fn publishing_refuses_a_file_that_it_could_harm() {
    let home = Home::new();
    home.run(&["learn", "Use pnpm here, never npm"]);
    let publish = |file: &str| home.fail(&["lessons", "publish", "--yes", "--to", file]);
    for (text, cause) in
        [("<<<<<<< HEAD\n", "conflict markers"), ("<!-- pmb:rules:start -->\nMine\n", "damaged")]
    {
        home.write("shop/AGENTS.md", text);
        assert_has(&publish("AGENTS.md"), &[cause]);
        assert_eq!(home.read("shop/AGENTS.md"), text);
    }
    assert_has(&publish("../AGENTS.md"), &["outside the repository"]);
    assert_has(&publish("main.rs"), &["no rules file"]);
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(home.write("notes.md", "Mine\n"), home.cwd.join("CLAUDE.md")).unwrap();
        assert_has(&publish("CLAUDE.md"), &["link that leaves it"]);
    }
    home.run(&["lessons", "publish", "--yes", "--to", ".claude/rules/team.md"]);
    assert_eq!(home.session("a").start("startup"), "");
}

#[test]
fn export_takes_one_project() {
    let home = Home::new();
    home.run(&["fact", "The shop runs on port 80"]);
    home.run(&["fact", "I live in Oslo", "--global"]);
    home.run_in(&home.repository("blog"), &["fact", "The blog is static"]);
    let exported = home.run(&["export", "--format", "jsonl", "--project", "blog"]);
    assert_has(&exported, &["static"]);
    assert_eq!(exported.lines().count(), 1);
    assert_has(&home.fail(&["export", "--project", "bolg"]), &["bolg"]);
}
