// Drives the dashboard in Chromium, and its main journeys in Firefox too.
//
//   node tests/dashboard.mjs FOLDER PMB [--embed] [--only PATTERN] [--screenshots DIR]
//
// FOLDER/node_modules has playwright-core and axe-core, and PMB is the binary. HOME must be a scratch folder.
// The large store is searched by words alone unless `--embed` is given, because a binary that is not optimised
// would embed it for ten minutes.

import assert from "node:assert/strict";
import { parseArgs } from "node:util";
import * as access from "./dashboard/access.mjs";
import * as conversations from "./dashboard/conversations.mjs";
import * as edits from "./dashboard/edits.mjs";
import * as explaining from "./dashboard/explaining.mjs";
import * as finding from "./dashboard/finding.mjs";
import { launch, Workspace } from "./dashboard/harness.mjs";
import * as inbox from "./dashboard/inbox.mjs";
import { Large } from "./dashboard/large.mjs";
import * as live from "./dashboard/live.mjs";
import * as moving from "./dashboard/moving.mjs";
import * as settings from "./dashboard/settings.mjs";
import * as views from "./dashboard/views.mjs";
import * as writing from "./dashboard/writing.mjs";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { screenshots: { type: "string" }, only: { type: "string" }, embed: { type: "boolean" } },
});
assert.equal(positionals.length, 2, "usage: node tests/dashboard.mjs FOLDER PMB");
const setting = { modules: positionals[0], binary: positionals[1], ...values };

const [blank, demo, large] = [
  new Workspace("blank", setting),
  new Workspace("demo", setting),
  new Large(setting),
];
const all = [blank, demo, large];

/** Runs every check, so that one failure hides no other. */
async function run(checks, browser) {
  for (const check of checks.filter(({ name }) => new RegExp(values.only ?? "").test(`${browser} ${name}`))) {
    const started = Date.now();
    try {
      await check({ blank, demo, large });
      assert.deepEqual(
        all.flatMap((workspace) => workspace.problems),
        [],
      );
      console.log(`ok ${browser} ${check.name} ${Date.now() - started} ms`);
    } catch (error) {
      console.error(
        `FAILED ${browser} ${check.name}`,
        error,
        ...all.flatMap((workspace) => workspace.problems),
      );
      process.exitCode = 1;
      for (const workspace of all) await workspace.screenshot(`failure-${check.name}`).catch(() => {});
    }
    for (const workspace of all) await workspace.tidyUp();
  }
}

let browser = await launch("chromium", setting);
try {
  await Promise.all([demo.run("demo"), large.fill()]);
  await Promise.all(all.map((workspace) => workspace.open(browser)));
  large.startHooks();
  // In this order: the views expect the stores as they were made, and the last check ends the demo's server.
  const modules = [
    views,
    access,
    explaining,
    finding,
    moving,
    writing,
    settings,
    inbox,
    edits,
    conversations,
    live,
  ];
  await run(
    modules.flatMap((module) => module.checks),
    "chromium",
  );

  await browser.close();
  browser = await launch("firefox", setting);
  await large.open(browser);
  await run(
    modules.flatMap((module) => module.journeys ?? []),
    "firefox",
  );
} finally {
  await browser.close();
  await Promise.all(all.map((workspace) => workspace.stop()));
}
