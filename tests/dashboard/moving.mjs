// Back, Forward and reload keep the user's place, by keyboard and at phone width. Days and clocks agree.

import assert from "node:assert/strict";
import { button, daysAgo, eventually, hasFocus, link, PHONE, range, sees } from "./harness.mjs";

/** Waits until a row that had the focus at this height has it there again. */
async function isBackAt(row, y) {
  await hasFocus(row);
  await eventually(async () => assert(Math.abs((await row.boundingBox()).y - y) < 3, "the row has moved"));
}

async function backForwardAndReloadRestoreScrollAndFocus({ large }) {
  const { page, main } = large;
  const project = large.project("place");
  const step = (n) => ({
    kind: "activity",
    text: `Changed pier/deck${n % 30}.py and pier/rail${n}.py.`,
    created_at: daysAgo(1 + n / 20),
  });
  await project.import(range(120, step));
  for (const [view, rows] of [
    ["map", "a.entity"],
    ["timeline", "a.entry"],
    ["arcs", "a.step"],
  ]) {
    await project.visit(view);
    const key = await main.locator(rows).nth(70).getAttribute("data-key");
    const row = main.locator(`${rows}[data-key="${key}"]`);
    await row.focus();
    const { y } = await row.boundingBox();
    await page.keyboard.press("Enter");
    await hasFocus(view === "map" ? main.locator(".detail") : large.drawer);
    await page.goBack();
    await isBackAt(row, y);

    await page.keyboard.press("Control+k");
    await page.keyboard.type("settings\n");
    await main.getByLabel("Filter settings").waitFor();
    if (view === "timeline") await project.run("fact", "A newer entry pushes the others down.");
    await page.goBack();
    await isBackAt(row, y);
    await page.reload();
    await isBackAt(row, y);
    await page.goForward();
    await main.getByLabel("Filter settings").waitFor();
    await page.goBack();
    await isBackAt(row, y);
  }
}

async function onAPhoneAFileOpensAtItsNameAndClosesToItsRow({ large }) {
  await large.newPage({ viewport: PHONE });
  const { page, main, drawer } = large;
  await large.visit("map");
  const name = await main.locator("a.entity").nth(90).getAttribute("data-key");
  const row = main.locator(`a.entity[data-key="${name}"]`);
  await row.focus();
  const { y } = await row.boundingBox();
  await row.click();
  const back = link(main, "Back to the list");
  await hasFocus(main.locator(".detail"));
  const arrow = await back.boundingBox();
  assert(arrow.y > 0 && arrow.y + arrow.height < PHONE.height, `the arrow is at ${arrow.y}`);

  await main.locator("a.row").first().click();
  await hasFocus(drawer);
  const close = await button(drawer, "Close").boundingBox();
  assert(Math.min(close.width, close.height) >= 44);
  for (const key of ["Shift+Tab", "Shift+Tab", "Tab", "Tab", "Tab"]) {
    await page.keyboard.press(key);
    assert(await drawer.evaluate((panel) => panel.contains(document.activeElement)), key);
  }
  await page.keyboard.press("Escape");
  await hasFocus(main.locator("a.row").first());
  await back.press("Enter");
  await isBackAt(row, y);
}

async function turningAPageTakesTheKeyboardToItsFirstRow({ large }) {
  for (const [view, rows] of [
    ["memories", "a.row"],
    ["timeline", "a.entry"],
    ["sessions", "a.session"],
  ]) {
    await large.visit(view);
    await link(large.main, "Older").press("Enter");
    await link(large.main, "Newer").waitFor();
    await hasFocus(large.main.locator(rows).first());
  }
}

async function theHistoryHoldsEachState({ large }) {
  const { page, main, drawer } = large;
  const showsNow = (input, text) => eventually(async () => assert.equal(await input.inputValue(), text));
  await large.visit("map");
  await main.getByLabel("Find an entity").pressSequentially("store", { delay: 200 });
  await page.waitForURL(/q=store/);
  await page.goBack();
  await showsNow(main.getByLabel("Find an entity"), "");

  await large.visit("recall");
  for (const query of ["spool file", "tombstone digest"]) {
    await main.getByLabel("Query").fill(query);
    await main.getByLabel("Query").press("Enter");
    await sees(main.locator(".reason"), `'${query.split(" ")[0]}'`);
  }
  await page.goBack();
  await showsNow(main.getByLabel("Query"), "spool file");
  await sees(main.locator(".reason"), "'spool'");

  await large.visit("lessons");
  for (const n of [0, 1]) await main.locator("a.text").nth(n).click();
  await button(drawer, "Close").click();
  await hasFocus(main.locator("a.text").nth(1));
  await page.goBack();
  await showsNow(main.getByLabel("Query"), "spool file");
  assert(await drawer.isHidden());
}

async function daysAndClocksUseOneZone({ large }) {
  await large.newPage({ timezoneId: "America/Los_Angeles" });
  const project = large.project("zone");
  await project.import([{ text: "Written at night.", created_at: "2026-03-10T02:30:00Z" }]);
  await project.visit("timeline");
  const day = large.main.locator(".day");
  await sees(day, "02:30");
  await sees(day, "Mar 10");
  await sees(large.page, "Times are in UTC");
  await large.set("time.zone", "America/Chicago");
  await sees(day, "21:30");
  await sees(day, "Mar 9");
}

async function theTimelineKeepsItsDateInSightAndJumpsToADay({ large }) {
  const { main } = large;
  const project = large.project("days");
  const entries = (day) =>
    range(60, (n) => ({
      kind: "activity",
      text: `Step ${n} of ${day}.`,
      created_at: `2026-03-${day}T12:00:00Z`,
    }));
  await project.import([
    ...["10", "11", "12"].flatMap(entries),
    { text: "One global note.", project: null, created_at: "2026-03-12T13:00:00Z" },
  ]);
  const global = (await large.json("recall", "One global note")).results.find(
    (found) => found.project === null,
  );
  large.afterwards.push(() => large.run("forget", global.ulid));
  await project.visit("timeline");
  await sees(main, "One global note.");
  assert.equal(await main.locator(".day").first().locator(".lane").count(), 1);
  await main.locator("a.entry").nth(40).focus();
  const { y } = await main.getByRole("heading", { name: /^Mar 12/ }).boundingBox();
  assert(y > 0 && y < 200, `the date is at ${y}`);
  await main.getByLabel("Go to").fill("2026-03-10");
  await sees(main.locator(".day").first(), "Mar 10");
  await link(main, "Newer").click();
  await sees(main, "Mar 11");
}

export const journeys = [
  backForwardAndReloadRestoreScrollAndFocus,
  onAPhoneAFileOpensAtItsNameAndClosesToItsRow,
  theHistoryHoldsEachState,
];
export const checks = [
  ...journeys,
  turningAPageTakesTheKeyboardToItsFirstRow,
  daysAndClocksUseOneZone,
  theTimelineKeepsItsDateInSightAndJumpsToADay,
];
