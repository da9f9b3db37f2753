// Drives the dashboard in Chromium.
//
//   node tests/dashboard.mjs FOLDER PMB [--screenshots DIR]
//
// FOLDER/node_modules has playwright-core, and PMB is the binary. HOME must be a scratch folder.

import assert from "node:assert/strict";
import { parseArgs } from "node:util";
import * as conversations from "./dashboard/conversations.mjs";
import * as edits from "./dashboard/edits.mjs";
import { launch, Workspace } from "./dashboard/harness.mjs";
import * as live from "./dashboard/live.mjs";
import * as views from "./dashboard/views.mjs";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { screenshots: { type: "string" } },
});
assert.equal(positionals.length, 2, "usage: node tests/dashboard.mjs FOLDER PMB [--screenshots DIR]");
const [folder, binary] = positionals;

const browser = await launch(folder);
const [blank, demo] = ["blank", "demo"].map((name) => new Workspace(binary, name, values.screenshots));
try {
  await demo.run("demo");
  await Promise.all([blank.open(browser), demo.open(browser)]);
  // In this order: the views expect the demo as it was made, and the last check ends its server.
  for (const check of [...views.checks, ...edits.checks, ...conversations.checks, ...live.checks]) {
    await check(demo, blank);
    assert.deepEqual([...blank.problems, ...demo.problems], [], check.name);
    console.log(`ok ${check.name}`);
  }
} catch (error) {
  console.error([...blank.problems, ...demo.problems].join("\n"));
  await demo.screenshot("failure").catch(() => {});
  throw error;
} finally {
  await browser.close();
  await Promise.all([blank.stop(), demo.stop()]);
}
