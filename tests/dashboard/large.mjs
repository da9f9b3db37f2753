// A store as a user has it: this repository's index, a backfill and 1,000 lessons, with an agent at work on it.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { basename, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { daysAgo, Workspace } from "./harness.mjs";

const REPOSITORY = fileURLToPath(new URL("../..", import.meta.url));
const LESSONS = 1000;
const SESSIONS = 120;

export function git(folder, args, date = new Date().toISOString()) {
  const who = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];
  const env = { ...process.env, GIT_AUTHOR_DATE: date, GIT_COMMITTER_DATE: date };
  execFileSync("git", [...who, ...args], { cwd: folder, env, stdio: "ignore" });
}

/** Writes a session of Claude Code, whose texts are the user's and the agent's in turn. */
export function writeTranscript(cwd, sessionId, texts, minutesAgo) {
  const folder = join(homedir(), ".claude/projects", basename(cwd));
  mkdirSync(folder, { recursive: true });
  const lines = texts.map((content, n) => {
    const type = n % 2 ? "assistant" : "user";
    const timestamp = new Date(Date.now() - (minutesAgo - n) * 60_000).toISOString();
    const uuid = `${sessionId}-${n}`;
    return `${JSON.stringify({ type, sessionId, cwd, uuid, timestamp, message: { role: type, content } })}\n`;
  });
  writeFileSync(join(folder, `${sessionId}.jsonl`), lines.join(""));
  return folder;
}

/** The sentences of the source's own comments, which are as varied as real notes. */
function sentences() {
  const files = readdirSync(join(REPOSITORY, "src"), { recursive: true }).filter((file) =>
    file.endsWith(".rs"),
  );
  const source = files
    .sort()
    .map((file) => readFileSync(join(REPOSITORY, "src", file), "utf8"))
    .join("");
  return [...new Set([...source.matchAll(/^ *\/\/\/? ([A-Z][^\n<]{50,}\.)$/gm)].map(([, text]) => text))];
}

export class Large extends Workspace {
  constructor(setting) {
    super("large", setting, join(homedir(), "pmb"));
    if (!setting.embed) this.env = { ...process.env, PMB_MODEL_DIR: join(homedir(), "no-models") };
  }

  async fill() {
    const { folder } = this.home;
    const isOwn = (path) => !["target", ".git"].includes(basename(path));
    cpSync(REPOSITORY, folder, { recursive: true, filter: isOwn });
    for (const step of ["init", "add -A", "commit -m Start"]) git(folder, step.split(" "));
    await this.run("index", "project");

    this.sentences = sentences();
    assert(this.sentences.length > LESSONS + 2 * SESSIONS);
    const lesson = (text, n) => ({
      kind: "lesson",
      text,
      created_at: daysAgo(1 + n / 12),
      enforced: n >= LESSONS - 3,
    });
    await this.home.import(this.sentences.slice(0, LESSONS).map(lesson));

    let transcripts;
    for (let n = 0; n < SESSIONS; n++) {
      const [asked, answered] = this.sentences.slice(LESSONS + 2 * n);
      transcripts = writeTranscript(
        folder,
        `past-${n}`,
        [`Explain this comment: ${asked}`, answered],
        600 * (n + 1),
      );
    }
    await this.run("import", "claude-code", transcripts);
    await this.run(...(this.setting.embed ? ["warmup"] : ["regraph"]));
    const { project } = await this.json("show", (await this.json("list", "-n", "1"))[0].ulid);
    assert.equal(project, "pmb");
  }

  /** Plays turn after turn through the hooks, until `stopHooks`. */
  startHooks() {
    this.isWorking = true;
    const turn = async (n) => {
      const session = `busy-${Date.now().toString(36).slice(0, -3)}`;
      const call = { tool_name: "Bash", tool_input: { command: "cargo test" } };
      for (const [hook, fields] of [
        ["auto-recall", { prompt: `Is this still so? ${this.sentences[n % LESSONS]}` }],
        ["guard", call],
        ["track-action", { ...call, tool_response: { stdout: "test result: ok" } }],
        ["stop", { last_assistant_message: "It is, and the tests pass." }],
      ]) {
        await this.home.hook(hook, session, fields);
        await sleep(700);
      }
    };
    this.working = (async () => {
      for (let n = 0; this.isWorking; n++) await turn(n);
    })();
  }

  async stopHooks() {
    this.isWorking = false;
    await this.working;
  }

  /** For a check that counts the hooks' runs, or changes what they may do. */
  async quieten() {
    this.afterwards.push(() => this.startHooks());
    await this.stopHooks();
  }

  async stop() {
    await this.stopHooks();
    await super.stop();
  }
}
