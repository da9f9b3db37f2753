// What reaches the page from outside: new memories, markup in them, and the end of the server.

import assert from "node:assert/strict";
import { button, hasFocus, link, sees } from "./harness.mjs";

async function markupShowsAsText({ blank }) {
  const { page, main, drawer } = blank;
  const [tag, entity] = ["<u>tag</u><script>ran=1</script>", "<u>entity</u><script>ran=1</script>"];
  const markup = '<img src="x" onerror="ran=1"><script>ran=1</script><u>lesson</u>';
  const { ulid } = await blank.json("learn", "--global", "--tag", tag, `${markup} about [[${entity}]]`);
  const assertInert = async () => {
    assert.equal(await page.locator("body :is(script, u, img[onerror])").count(), 0);
    assert.equal(await page.evaluate(() => window.ran), undefined);
  };
  for (const place of ["overview", "timeline", "memories", "lessons", "recall?q=lesson"]) {
    await blank.visit(place);
    await sees(main, markup);
    await assertInert();
  }
  for (const place of ["entities", "map"]) {
    await blank.visit(place);
    await main.locator(".entity", { hasText: entity }).click();
    await main.getByRole("heading", { name: entity }).waitFor();
    await assertInert();
  }
  await page.locator("canvas").hover();
  await blank.visit(`memories?memory=${ulid}`);
  await sees(drawer.locator(".content"), markup);
  for (const text of [tag, entity]) await sees(drawer.locator(".chip"), text);
  await page.keyboard.press("Control+k");
  await page.keyboard.type("lesson about");
  await sees(page.getByRole("listbox"), markup);
  await assertInert();
}

async function aNewMemoryAppearsAndDisturbsNothing({ demo }) {
  const { page, main, drawer } = demo;
  await demo.visit("memories");
  await main.getByText("Use pnpm, never npm.").click();
  await button(drawer, "Edit").click();
  await drawer.getByLabel("Text").fill("Half a thought");
  const row = main.getByRole("link", { name: /Use pnpm/ });
  const before = await row.boundingBox();
  await demo.json("fact", "--global", "The status page is served from the edge.");
  await sees(main, "The status page is served from the edge.");
  await hasFocus(drawer.getByLabel("Text"));
  assert.equal(await drawer.getByLabel("Text").inputValue(), "Half a thought");
  assert(Math.abs((await row.boundingBox()).y - before.y) < 2, "the list moved under the reader");
  await page.keyboard.press("Escape");
}

async function aBannerSaysThatTheServerIsGone({ demo }) {
  await demo.visit("memories");
  await demo.stop();
  await sees(demo.page.getByRole("alert"), "not answering");
  await sees(demo.main, "Use pnpm, never npm.");
  await demo.screenshot("offline");
  await link(demo.page, "Arcs").click();
  await sees(demo.main, "This needs the server");
  await demo.page.getByRole("heading", { name: "Arcs" }).waitFor();
  await demo.page.close();
  // The browser itself reports each failed request.
  demo.problems = demo.problems.filter((problem) => !problem.includes("net::ERR_"));
}

export const checks = [
  markupShowsAsText,
  aNewMemoryAppearsAndDisturbsNothing,
  aBannerSaysThatTheServerIsGone,
];
