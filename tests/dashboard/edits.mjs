// Each kind of edit, made in the page and checked on the command line.

import assert from "node:assert/strict";
import { button, hasFocus, sees } from "./harness.mjs";

async function addEditPinTagForgetRestore({ demo }) {
  const { page, main, drawer } = demo;
  await demo.visit("memories");
  await demo.click(main, "Add");
  await main.getByLabel("New memory", { exact: true }).fill("Backups run at midnight.");
  await main.locator(".composer").getByLabel("Kind").selectOption("decision");
  const { ulid } = await demo.press(main, "Remember", "add");
  const stored = () => demo.json("show", ulid);
  assert.equal((await stored()).kind, "decision");

  await main.getByRole("link", { name: /Backups run/ }).click();
  await demo.click(drawer, "Edit");
  await drawer.getByLabel("Text").fill("Backups run at noon.");
  await demo.press(drawer, "Save", "edit");
  await demo.press(drawer, "Pin", "edit");
  for (const tag of ["ops", "nightly"]) {
    await drawer.getByLabel("Add a tag").fill(tag);
    await demo.edit("edit", () => page.keyboard.press("Enter"));
    await button(drawer, `Remove tag ${tag}`).waitFor();
  }
  await demo.press(drawer, "Remove tag nightly", "edit");
  for (const [noun, item] of [
    ["cue", "restore last night"],
    ["path", "ops/**"],
  ]) {
    await drawer.getByLabel(`Add a ${noun}`).fill(item);
    await demo.edit("edit", () => page.keyboard.press("Enter"));
    await button(drawer, `Remove ${noun} ${item}`).waitFor();
  }
  const { content, pinned, tags, cues, paths } = await stored();
  assert.deepEqual({ cues, paths }, { cues: ["restore last night"], paths: ["ops/**"] });
  assert.deepEqual(
    { content, pinned, tags },
    { content: "Backups run at noon.", pinned: true, tags: ["ops"] },
  );
  await demo.press(drawer, "Unpin", "edit");
  assert(!(await stored()).pinned);

  await demo.press(drawer, "Forget", "forget");
  assert((await stored()).archived_at);
  await demo.undo();
  assert(!(await stored()).archived_at);
  await demo.press(drawer, "Forget", "forget");
  await main.getByRole("link", { name: "Archived", exact: true }).click();
  await sees(main, "Backups run at noon.");
  await demo.press(drawer, "Restore", "restore");
  assert(!(await stored()).archived_at);
}

async function aKeyedFactKeepsItsHistory({ demo }) {
  const { drawer } = demo;
  await demo.visit("memories?kind=fact");
  await demo.main.getByText("user.editor = Helix").click();
  await demo.click(drawer, "Edit");
  await drawer.getByLabel("Text").fill("Zed");
  await demo.press(drawer, "Save", "edit");
  await sees(drawer, "user.editor = Zed");
  assert.deepEqual(await drawer.locator(".step .line").allTextContents(), ["Zed", "Helix"]);
  assert.equal((await demo.json("show", "user.editor")).value, "Zed");

  await drawer.locator(".step", { hasText: "Helix" }).click();
  await demo.press(drawer, "Restore", "restore");
  await button(drawer, "Forget").waitFor();
  await sees(drawer, "user.editor = Helix");
  assert.equal((await demo.json("show", "user.editor")).value, "Helix");
}

async function lessonsAreDecided({ demo }) {
  const { ulid } = (await demo.json("lessons", "review", "--all-projects")).find(({ draft }) => draft);
  await demo.visit("inbox");
  await demo.press(demo.main.locator(".item", { hasText: "PDF templates" }), "Approve", "clear");
  await demo.visit("lessons");
  const [standing, stored] = [
    demo.main.locator(".item", { hasText: "PDF templates" }),
    () => demo.json("show", ulid),
  ];
  assert(!(await stored()).draft);
  await demo.press(standing, "Enforce", "decide");
  assert((await stored()).enforced);
  await demo.press(standing, "Relax", "decide");
  assert(!(await stored()).enforced);
  await demo.click(standing, "Edit");
  await demo.drawer.getByLabel("Text").fill("Keep the PDF templates free of logic.");
  await demo.press(demo.drawer, "Save", "edit");
  await demo.press(standing, "Retire", "decide");
  const retired = await stored();
  assert.equal(retired.content, "Keep the PDF templates free of logic.");
  assert(retired.archived_at);
}

async function duplicatesAreSettled({ demo }) {
  const { main } = demo;
  await demo.visit("duplicates");
  const side = main.locator(".side", { hasText: "cache is cleared" });
  const { kept, other } = await demo.press(side, "Merge into this one", "settle");
  assert.match(kept.content, /cache is cleared/);
  assert((await demo.json("show", other.ulid)).archived_at);
  await demo.press(main, "Undo merge", "settle");
  assert(!(await demo.json("show", other.ulid)).archived_at);
  for (const hasText of ["cache is cleared", "checkout"]) {
    await demo.press(main.locator(".pair", { hasText }), "Keep both", "settle");
  }
  await sees(main, "No duplicates to review");
  const history = await demo.json("dedupe", "--all-projects", "history");
  assert.deepEqual(
    history.map((pair) => pair.state),
    ["apart", "apart"],
  );
}

async function settingsAreChangedRefusedAndReset({ demo }) {
  const { page, main } = demo;
  const stored = async (key) => (await demo.json("config", "get", key)).value;
  await demo.visit("settings");
  await demo.edit("set", () => main.getByRole("switch", { name: "fixes.enabled" }).click());
  assert.equal(await stored("fixes.enabled"), false);
  const key = "auto_recall.budget_chars";
  const [input, usual] = [main.getByRole("textbox", { name: key }), await stored(key)];
  await input.fill("plenty");
  await input.press("Enter");
  await sees(page.getByRole("status"), "bad value");
  await page.waitForFunction((field) => field.value !== "plenty", await input.elementHandle());
  await input.fill("2500");
  await demo.edit("set", () => input.press("Enter"));
  assert.equal(await stored(key), 2500);
  await demo.press(main, `Reset ${key} for this workspace`, "set");
  await button(main, `Reset ${key} for this workspace`).waitFor({ state: "detached" });
  assert.deepEqual([await stored(key), await input.inputValue()], [usual, String(usual)]);
}

async function byKeyboardAlone({ demo }) {
  const { page, main, drawer } = demo;
  const { keyboard } = page;
  const tabTo = async (target) => {
    await target.waitFor();
    for (let n = 0; n < 60 && !(await target.evaluate((one) => one === document.activeElement)); n++) {
      await keyboard.press("Tab");
    }
    await hasFocus(target);
  };
  await demo.visit("overview");
  await keyboard.press("/");
  await keyboard.type("postg");
  await keyboard.press("Tab");
  await sees(page.getByRole("listbox"), "All results for “postgres”");
  await keyboard.type("redis queues locks");
  await keyboard.press("Enter");
  await sees(drawer, "Invoices live in Postgres");
  await tabTo(button(drawer, "Edit"));
  await keyboard.press("Enter");
  await hasFocus(drawer.getByLabel("Text"));
  await keyboard.type(" Always.");
  const { ulid } = await demo.edit("edit", () => keyboard.press("Control+Enter"));
  assert.match((await demo.json("show", ulid)).content, /locks\. Always\.$/);
  await tabTo(button(drawer, "Forget"));
  await keyboard.press("Enter");
  await button(page, "Undo").waitFor();
  await demo.edit("undo", () => keyboard.press("Control+z"));
  await keyboard.press("Escape");
  await drawer.waitFor({ state: "hidden" });

  await keyboard.press("Control+k");
  await keyboard.type("map");
  await keyboard.press("Enter");
  await tabTo(main.locator(".entity").first());
  await keyboard.press("ArrowDown");
  await hasFocus(main.locator(".entity").nth(1));
  await keyboard.press("Enter");
  await sees(main, /named in \d+ memor/);
}

export const checks = [
  addEditPinTagForgetRestore,
  aKeyedFactKeepsItsHistory,
  lessonsAreDecided,
  duplicatesAreSettled,
  settingsAreChangedRefusedAndReset,
  byKeyboardAlone,
];
