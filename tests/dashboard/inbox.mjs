// The inbox has all that needs the user, is cleared by keyboard or in bulk, and counts the week honestly.

import assert from "node:assert/strict";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { daysAgo, eventually, hasFocus, range, region, sees } from "./harness.mjs";
import { everything, twins } from "./writing.mjs";

async function everyKindOfItemIsClearedByKeyboard({ large }) {
  const { page, main } = large;
  const project = large.project("inbox");
  await project.import([
    { kind: "lesson", text: "Never run make clean.", follow_through: { shown: 6, followed: 0, ignored: 5 } },
    { kind: "lesson", text: "Use black.", created_at: daysAgo(50) },
    { kind: "lesson", text: "Use ruff, never black.", origin: "agent", created_at: daysAgo(45) },
    { kind: "lesson", text: "Keep templates free of logic.", draft: true, created_at: daysAgo(2) },
    { kind: "lesson", text: "Maybe always do that.", draft: true, created_at: daysAgo(1) },
    { kind: "decision", text: "We chose SQS for the queue.", origin: "agent" },
  ]);
  writeFileSync(join(project.folder, "rates.py"), "RATE = 0.2\n");
  await project.run("fact", "The tax rate is in rates.py.");
  rmSync(join(project.folder, "rates.py"));
  await twins(project, "export");
  // In the next browser, these lessons would be ones that several projects have.
  large.afterwards.push(async () => {
    for (const { ulid, archived_at } of await everything(project))
      if (!archived_at) await project.run("forget", ulid);
  });

  await project.visit("inbox");
  const rows = main.locator(".waiting");
  assert.deepEqual(
    await rows
      .locator(".badge")
      .filter({ hasNotText: /^draft$/ })
      .allTextContents(),
    [
      "these may disagree",
      "reversed by a newer one",
      "often ignored",
      "to approve",
      "to approve",
      "may be stale",
      "stored by an agent",
    ],
  );
  await sees(rows.nth(1), "The newer one: Use ruff, never black.");
  await sees(rows.nth(2), "make clean");
  await sees(rows.nth(5), "rates.py is gone");
  await page.keyboard.press("j");
  await hasFocus(rows.first());
  await page.keyboard.type("nnfynyy");
  await sees(main, "Nothing waits for you");
  await eventually(async () => {
    const after = await everything(project);
    const archived = after.filter((memory) => memory.archived_at).map((memory) => memory.text);
    assert.deepEqual(archived.sort(), [
      "Maybe always do that.",
      "The export job runs every night at 2 on the worker host.",
      "Use black.",
    ]);
    assert(after.find(({ text }) => text.includes("make clean")).enforced);
    assert(!after.find(({ text }) => text.includes("templates")).draft);
    assert.equal(after.find(({ text }) => text.includes("SQS")).origin, "agent");
  });
  assert.doesNotMatch(await project.run("auto-context", "where is the tax rate? in rates.py?"), /stale/);
  await page.reload();
  await sees(main, "Nothing waits for you");
}

async function anEditedItemKeepsTheKeyboardAndUndoOutlastsAReload({ large }) {
  const { page, main, drawer } = large;
  const project = large.project("edited");
  await project.import(
    ["Oil the gate.", "Paint the fence."].map((text, n) => ({
      text,
      draft: true,
      created_at: daysAgo(2 - n),
    })),
  );
  const drafts = async () => (await everything(project)).filter(({ draft }) => draft).map(({ text }) => text);
  await project.visit("inbox");
  await page.keyboard.type("jje");
  await drawer.getByLabel("Text").fill("Paint the fence green.");
  await large.edit("edit", () => page.keyboard.press("Control+Enter"));
  await sees(drawer.locator("div.content"), "green");
  await page.keyboard.press("Escape");
  await hasFocus(main.locator(".waiting", { hasText: "green" }));
  await large.edit("clear", () => page.keyboard.press("y"));
  assert.deepEqual(await drafts(), ["Oil the gate."]);
  await page.reload();
  await large.settled();
  await large.edit("undo", () => page.keyboard.press("u"));
  assert.equal((await drafts()).length, 2);
}

async function anEnforcedRuleIsDroppedOnlyByItselfAndItsOppositeIsNotEnforced({ large }) {
  const { page, main } = large;
  const project = large.project("weighty");
  await project.import([
    { kind: "lesson", text: "Use uv, never poetry.", enforced: true, created_at: daysAgo(2) },
    { kind: "lesson", text: "Use poetry, never uv.", created_at: daysAgo(1) },
    { kind: "lesson", text: "Maybe name things well.", draft: true },
  ]);
  await project.run("dedupe");
  await project.visit("inbox");
  await page.keyboard.type("ja");
  await sees(main, "2 of 2 selected");
  await large.edit("clear", () => page.keyboard.press("n"));
  await sees(large.toast, "only dropped by itself");
  await large.press(main.locator(".waiting"), "Keep the first", "clear");
  const live = (await everything(project)).filter((memory) => !memory.archived_at);
  assert.deepEqual(
    live.map(({ text, enforced }) => [text, Boolean(enforced)]),
    [["Use poetry, never uv.", false]],
  );
}

async function manyItemsAreClearedAndBroughtBackAtOnce({ large }) {
  const { page, main } = large;
  const project = large.project("bulk");
  await project.import(range(130, (n) => ({ text: `${large.sentences[n]} (${project.name})`, draft: true })));
  const before = await everything(project);
  await project.visit("inbox");
  await page.keyboard.type("jxjx");
  await sees(main, "2 of 130 selected");
  await large.edit("clear", () => page.keyboard.press("y"));
  await sees(main, "Select all 128");
  await page.keyboard.press("a");
  await sees(main, "128 of 128 selected");
  await large.edit("clear", () => page.keyboard.press("n"));
  await sees(large.toast, "Archived: 128 items");
  for (const left of [128, 130]) {
    await large.edit("undo", () => page.keyboard.press("u"));
    await sees(main, `Select all ${left}`);
  }
  assert.deepEqual(await everything(project), before);
}

async function theWeekCountsWhatTheHooksGave({ large }) {
  const project = large.project("week");
  await project.import([
    { kind: "lesson", text: "Never run flyway clean.", enforced: true },
    { kind: "lesson", text: "Never run terraform apply without -target." },
  ]);
  const shell = (command) => ({ tool_name: "Bash", tool_input: { command } });
  const failure = {
    ...shell("pytest"),
    hook_event_name: "PostToolUseFailure",
    error: "Exit code 1\nModuleNotFoundError: No module named 'tides'",
  };
  const given = [];
  for (const [hook, session, fields] of [
    ["guard", "one", shell("flyway clean")],
    ["guard", "one", shell("flyway clean")],
    ["guard", "one", shell("terraform apply")],
    ["guard", "one", shell("ls")],
    ["track-action", "one", failure],
    [
      "track-action",
      "one",
      { ...shell("pip install tides"), tool_response: { stdout: "Successfully installed" } },
    ],
    ["track-action", "one", { ...shell("pytest"), tool_response: { stdout: "3 passed" } }],
    ["stop", "one", { last_assistant_message: "Installed the missing module." }],
    ["track-action", "two", failure],
  ]) {
    given.push(await project.hook(hook, `${project.name}-${session}`, fields));
  }
  const tokens = given.reduce((total, text) => total + Math.floor(Buffer.byteLength(text) / 4), 0);
  await project.visit("inbox");
  const deeds = await region(large.main, "This week").locator(".deed").allTextContents();
  assert.deepEqual(
    [...deeds.slice(0, 4), deeds.at(-1)],
    [
      "1 rule shown before a command or edit",
      "2 calls denied",
      "1 fix recalled after an error",
      "0 prompts given a memory",
      `${tokens} tokens spent, at 4 bytes each`,
    ],
  );
}

export const journeys = [everyKindOfItemIsClearedByKeyboard, manyItemsAreClearedAndBroughtBackAtOnce];
export const checks = [
  ...journeys,
  anEditedItemKeepsTheKeyboardAndUndoOutlastsAReload,
  anEnforcedRuleIsDroppedOnlyByItselfAndItsOppositeIsNotEnforced,
  theWeekCountsWhatTheHooksGave,
];
