// A setting says where its value comes from, a list has an editor, and a bad value is refused.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { link, sees } from "./harness.mjs";

const stored = async (workspace, key) => (await workspace.json("config", "get", key)).value;

async function openSetting(workspace, key) {
  workspace.afterwards.push(() => workspace.run("config", "reset", key));
  await workspace.visit(`settings?q=${key}`);
  return workspace.main.locator(`.setting[data-key="${key}"]`);
}

async function aListTakesItemsAndRefusesABrokenOne({ large }) {
  const patterns = await openSetting(large, "privacy.redact_patterns");
  const input = patterns.getByRole("textbox");
  await input.fill('["token_\\w+"]');
  await input.press("Enter");
  await sees(large.toast, "is a list that is not valid JSON");
  assert.equal(await input.inputValue(), '["token_\\w+"]');
  await input.fill("token_\\w{6,9}");
  await large.press(patterns, "Add", "set");
  assert.deepEqual(await stored(large, "privacy.redact_patterns"), ["token_\\w{6,9}"]);

  const key = "privacy.excluded_folders";
  await large.set(key, "/everywhere", "--global");
  const folders = await openSetting(large, key);
  assert((await folders.getByRole("textbox").boundingBox()).width > 500);
  await folders.getByRole("textbox").fill("/a, /b");
  await large.press(folders, "Add", "set");
  assert.deepEqual(await folders.locator("li code").allTextContents(), ["/everywhere", "/a", "/b"]);
  await large.press(folders, "Remove /everywhere", "set");
  await large.press(folders, "Remove /a", "set");
  assert.deepEqual(await stored(large, key), ["/b"]);
  await large.undo();
  assert.deepEqual(await stored(large, key), ["/a", "/b"]);
}

async function aResetSaysWhatHoldsThen({ large }) {
  const key = "recall.top_k";
  await large.set(key, 11, "--global");
  await large.set(key, 7);
  const row = await openSetting(large, key);
  await sees(row, "to 11, which is overridden");
  await large.press(row, `Reset ${key} for this workspace`, "set");
  await sees(large.toast, "is now 11, set for all workspaces");
  await large.press(row, `Reset ${key} for all workspaces`, "set");
  await sees(large.toast, "is now 5, its default");
  assert.equal(await stored(large, key), 5);
}

async function aProfileThatDoesNotExistIsRefused({ large }) {
  const input = (await openSetting(large, "governance.profile")).getByRole("textbox");
  await input.fill("strict");
  await input.press("Enter");
  await sees(large.toast, "it has no [profiles.strict]");
  assert.equal(await stored(large, "governance.profile"), "");
}

async function aBadSettingsFileIsNamedAndLeavesTheNavigation({ large }) {
  await large.quieten();
  await large.set("recall.top_k", 6);
  const file = (await large.json("config", "get", "recall.top_k")).set_in;
  const sound = readFileSync(file);
  large.afterwards.push(() => writeFileSync(file, sound));
  writeFileSync(file, "recall = [");
  await large.page.goto(`${large.address}#/memories`);
  await sees(large.main, "is not valid TOML");
  await link(large.page, "Lessons").click();
  await large.page.getByRole("heading", { name: "Lessons" }).waitFor();
  writeFileSync(file, sound);
  await large.main.getByLabel("Filter lessons").waitFor();
}

export const checks = [
  aListTakesItemsAndRefusesABrokenOne,
  aResetSaysWhatHoldsThen,
  aProfileThatDoesNotExistIsRefused,
  aBadSettingsFileIsNamedAndLeavesTheNavigation,
];
