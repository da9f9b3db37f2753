// Watches the dashboard while a real host runs a turn.
//
//   node tests/dashboard_host.mjs FOLDER PMB COMMAND...
//
// FOLDER and PMB are as for dashboard.mjs, and `pmb setup` has been run. COMMAND drives the host in the current
// folder. Its agent is denied `npm install`, and then waits for a file called `go`.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { eventually, launch, region, sees, Workspace } from "./dashboard/harness.mjs";

const [modules, binary, program, ...args] = process.argv.slice(2);
const workspace = new Workspace("default", { modules, binary }, process.cwd());
const browser = await launch("chromium", { modules });
let ended;
try {
  await workspace.open(browser);
  const { main } = workspace;
  await workspace.visit("performance");
  const idle = region(main, "Hooks that never ran");
  await sees(idle, "claude-code UserPromptSubmit");

  await workspace.visit("sessions");
  await sees(main, "No sessions yet");
  ended = once(spawn(program, args, { stdio: ["ignore", "inherit", "inherit"] }), "exit");
  await sees(main.locator(".moment", { hasText: "Session start" }), "Use pnpm, never npm.");
  await sees(main.locator(".moment", { hasText: "Denied" }), "npm install left-pad");
  await sees(main.locator(".session-head"), "Add left-pad");
  await sees(main.locator(".session-head"), "running");
  writeFileSync("go", "");
  assert.deepEqual(await ended, [0, null]);
  await sees(region(main, "Summary"), "I waited, and used pnpm instead.");

  await workspace.visit("inbox");
  await sees(main, "1 call denied");
  await workspace.visit("performance");
  for (const hook of ["session-restore", "auto-recall", "guard", "track-action", "stop"])
    await sees(region(main, "Hooks"), hook);
  await eventually(async () => assert.doesNotMatch(await main.textContent(), /claude-code UserPromptSubmit/));
  assert.deepEqual(workspace.problems, []);
} finally {
  writeFileSync("go", "");
  await ended;
  await browser.close();
  await workspace.stop();
}
