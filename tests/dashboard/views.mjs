// Every view, empty and full, and the ways between them.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { assertFits, button, PHONE, sees } from "./harness.mjs";

/** Each place, with what it says in an empty workspace and in the demo. */
export const PLACES = [
  ["inbox", "Nothing is remembered yet", "often ignored"],
  ["overview", "Nothing is remembered yet", "Tokens injected"],
  ["map", "Nothing to map yet", "billing/invoice.py"],
  ["timeline", "The journal is empty", /^auto$/],
  ["memories", "No memories yet", "Use pnpm, never npm."],
  ["entities", "No entities yet", "billing/invoice.py"],
  ["arcs", "No arcs yet", /^\d+ steps$/],
  ["sessions", "No sessions yet", "get a refund"],
  ["conversations", "No conversations yet", /^\d+ conversations$/],
  ["lessons", "No lessons yet", "not working"],
  ["duplicates", "No duplicates to review", /\d+% alike/],
  ["recall?q=discount+on+the+invoice+total", "Nothing was found", "close in meaning, and shares"],
  ["performance", "Nothing is timed yet", "auto-recall"],
  ["settings", "auto_recall.enabled", "auto_recall.enabled"],
];

async function tour(workspace, column, name) {
  for (const place of PLACES) {
    await workspace.visit(place[0]);
    await sees(workspace.main, place[column]);
    await assertFits(workspace, place[0]);
    await workspace.screenshot(`${name}-${place[0].split("?")[0]}`);
  }
}

async function everyViewEmptyAndFull({ demo, blank }) {
  await tour(blank, 1, "light");
  await tour(demo, 2, "light");
}

async function everyViewOnAPhoneInTheDark({ demo, blank }) {
  for (const [column, workspace] of [blank, demo].entries()) {
    await workspace.page.setViewportSize(PHONE);
    await workspace.page.emulateMedia({ colorScheme: "dark" });
    await tour(workspace, column + 1, "phone");
  }
  await demo.visit("sessions");
  await demo.main.getByRole("link", { name: /refund/ }).click();
  await demo.main.getByRole("link", { name: "Open as a memory" }).click();
  await button(demo.drawer, "Forget").waitFor();
  await assertFits(demo, "a session and the drawer");
}

async function theThemeIsRemembered({ demo }) {
  const { page } = demo;
  await page.emulateMedia({ colorScheme: "dark" });
  await demo.visit("overview");
  await page.locator("html[data-theme=dark]").waitFor();
  await button(page, "Switch between light and dark").click();
  await page.reload();
  await page.locator("html[data-theme=light]").waitFor();
}

async function theAddressHoldsProjectFilterAndMemory({ demo }) {
  const { page, main, drawer } = demo;
  await demo.visit("memories");
  await page.getByLabel("Project").selectOption({ label: "lantern-web" });
  await main.getByText("Money is stored").waitFor({ state: "detached" });
  await main.getByLabel("Kind").selectOption("lesson");
  await main.getByText("Committed:").first().waitFor({ state: "detached" });
  await main.getByText("Use pnpm, never npm.").click();
  await page.reload();
  await sees(drawer, "Use pnpm, never npm.");
  await sees(main, "Use pnpm, never npm.");
  assert.equal(await main.getByLabel("Kind").inputValue(), "lesson");
  assert.equal(await page.getByLabel("Project").locator(":checked").textContent(), "lantern-web");
  await page.goBack();
  await drawer.waitFor({ state: "hidden" });
}

async function theMapLeadsToMemories({ demo }) {
  const { page, main, drawer } = demo;
  await demo.visit("map");
  await main.getByLabel("Find an entity").fill("webhooks.py");
  await main.getByRole("link", { name: /^pytest/ }).waitFor({ state: "detached" });
  await main.getByRole("link", { name: /^billing\/webhooks\.py/ }).click();
  await main.getByText("Stripe webhooks arrive twice").click();
  await sees(drawer, "must stay idempotent");

  await demo.visit("entities");
  await demo.visit("map");
  // The middle of a patch of solid colour is an entity.
  const found = await page.waitForFunction(() => {
    const canvas = document.querySelector("canvas");
    const { data, width, height } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const isColoured = (x, y) => {
      const [red, , blue, alpha] = data.subarray((y * width + x) * 4);
      return alpha === 255 && Math.abs(red - blue) > 80;
    };
    for (let y = 50; y < height - 50; y += 3) {
      for (let x = 50; x < width - 50; x += 3)
        if (isColoured(x, y) && isColoured(x + 4, y + 4)) return { x, y };
    }
  });
  await page.locator("canvas").click({ position: await found.jsonValue() });
  await sees(main, /named in \d+ memor/);
}

async function aSessionHasSnippetsAndACheckpoint({ demo }) {
  await demo.visit("sessions");
  await demo.main.getByRole("link", { name: /get a refund/ }).click();
  await sees(demo.main.locator(".given"), "Refunds are credit notes");
  await sees(demo.main.locator("[data-token=keyword]"), "def");
  await demo.main.getByRole("link", { name: "Read", exact: true }).click();
  await sees(demo.main.getByRole("region", { name: "Checkpoint" }), "Refunds now create a credit note");
}

async function performanceShowsFaultsUntilTheyAreCleared({ demo }) {
  execFileSync(demo.binary, ["hook", "stop", "-w", demo.name], { input: "" });
  await demo.visit("performance");
  const faults = demo.main.getByRole("region", { name: "Faults" });
  await sees(faults, /1 hook fault .* in stop: the host sent an empty payload/);
  await demo.run("doctor", "--clear-faults");
  await demo.visit("overview");
  await demo.visit("performance");
  assert.equal(await faults.count(), 0);
}

export const checks = [
  everyViewEmptyAndFull,
  everyViewOnAPhoneInTheDark,
  theThemeIsRemembered,
  theAddressHoldsProjectFilterAndMemory,
  theMapLeadsToMemories,
  aSessionHasSnippetsAndACheckpoint,
  performanceShowsFaultsUntilTheyAreCleared,
];
