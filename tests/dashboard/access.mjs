// What axe-core finds in each view, in both themes, wide and at phone width.

import assert from "node:assert/strict";
import { assertFits, DESKTOP, moduleOf, PHONE } from "./harness.mjs";
import { PLACES } from "./views.mjs";

async function seriousFaults(workspace, place) {
  const { page, setting } = workspace;
  if (!(await page.evaluate(() => "axe" in window)))
    await page.evaluate(moduleOf(setting, "axe-core").source);
  const { violations } = await page.evaluate(() => window.axe.run({ resultTypes: ["violations"] }));
  return violations
    .filter(({ impact }) => ["serious", "critical"].includes(impact))
    .map(({ id, nodes }) => `${place}: ${id} at ${nodes[0].html.slice(0, 120)}: ${nodes[0].failureSummary}`);
}

async function audit(workspace, colorScheme, viewport) {
  await workspace.newPage({ colorScheme, viewport });
  const faults = [];
  const look = async (name) => {
    await workspace.settled();
    await assertFits(workspace, name);
    await workspace.screenshot(`${colorScheme}-${viewport.width}-${name}`);
    faults.push(...(await seriousFaults(workspace, `${workspace.name} ${colorScheme} ${name}`)));
  };
  for (const place of [...PLACES.map(([place]) => place), "settings?all=1", "memories?add=lesson"]) {
    await workspace.visit(place);
    await look(place.replace(/\W.*=/, "-").slice(0, 20));
  }
  await workspace.visit("sessions");
  await workspace.main
    .locator(".session", { hasText: /refund|still so/ })
    .first()
    .click();
  await look("session");
  await workspace.visit("lessons");
  await workspace.main.locator("a.text").first().click();
  await look("drawer");
  await workspace.click(workspace.drawer, "Edit");
  await look("editor");
  await workspace.page.keyboard.press("Control+k");
  await workspace.page.keyboard.type("in");
  await workspace.page.getByRole("option", { name: /All results/ }).waitFor();
  await look("search");
  return faults;
}

async function axeFindsNothingSerious({ demo, large }) {
  const faults = [
    ...(await audit(demo, "light", DESKTOP)),
    ...(await audit(demo, "dark", PHONE)),
    ...(await audit(large, "dark", DESKTOP)),
    ...(await audit(large, "light", PHONE)),
  ];
  assert.deepEqual(faults, []);
}

export const checks = [axeFindsNothingSerious];
