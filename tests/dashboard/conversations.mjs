// Listing, searching and reading conversations.

import assert from "node:assert/strict";
import { assertFits, DESKTOP, hasFocus, sees } from "./harness.mjs";
import { writeTranscript } from "./large.mjs";

const MARKUP = '<img src="x" onerror="ran=1"><script>ran=1</script>';

/** Backfills 55 short sessions, and a newer one of 20 turns whose twelfth is about a backoff. */
async function backfill(workspace) {
  const { folder } = workspace.project("harbour");
  for (let n = 1; n <= 55; n++)
    writeTranscript(
      folder,
      `short-${n}`,
      [`explain berth ${n}`, n === 7 ? "Ask BerthPlanner." : "It is free."],
      1000 - 2 * n,
    );
  const filler = "This line says nothing of note.\n".repeat(20);
  const turns = Array.from({ length: 20 }, (_, n) => [
    `review part ${n + 1}`,
    n === 11 ? `${filler}The backoff overflows. ${MARKUP}` : filler,
  ]);
  await workspace.run("import", "claude-code", writeTranscript(folder, "long", turns.flat(), 500));
}

async function conversationsArePagedByTheServer({ blank }) {
  const { main } = blank;
  await backfill(blank);
  await blank.visit("conversations");
  await sees(main, "1–50 of 56 conversations");
  await main.getByRole("link", { name: "Older" }).click();
  await sees(main, "51–56 of 56 conversations");
  await main.getByRole("link", { name: /^explain berth 1 / }).click();
  await sees(main.getByRole("region", { name: "Turn 1" }), "explain berth 1");
  await blank.visit("conversations?q=BerthPlanner");
  await sees(main, /^1 passage, best first/);
}

async function aSearchOpensTheMatchingTurnByKeyboard({ blank }) {
  const { page, main } = blank;
  const turn = (number) => main.getByRole("region", { name: `Turn ${number}`, exact: true });
  for (const size of [{ width: 390, height: 800 }, DESKTOP]) {
    await page.setViewportSize(size);
    await blank.visit("overview");
    await blank.visit("conversations");
    await main.getByLabel("Search conversations").fill("backoff overflows");
    await sees(main, /passages?, best first/);
    const hit = main.getByRole("link", { name: /backoff overflows/ });
    await hit.press("Enter");
    const matched = turn(12).locator("[data-target]");
    await hasFocus(matched);
    const { y } = await matched.boundingBox();
    assert(y > 0 && y < size.height / 2, `the match is at ${y}`);
    await sees(matched, MARKUP);
    assert.equal(await page.locator("body :is(script, img[onerror])").count(), 0);
    await assertFits(blank, "a conversation");
    await blank.screenshot(`conversation-${size.width}`);

    assert.equal(await turn(2).count(), 0);
    await main.getByRole("link", { name: "Load earlier turns (6)" }).press("Enter");
    await turn(2).waitFor();
    await main.getByRole("link", { name: "Load later turns (3)" }).press("Enter");
    await turn(20).waitFor();
  }
  await main.getByRole("region", { name: "Conversation" }).press("Escape");
  await hasFocus(main.getByRole("link", { name: /backoff overflows/ }));
}

async function otherViewsLeadToConversations({ demo, blank }) {
  await blank.visit("recall?q=backoff+overflows");
  await blank.main
    .getByRole("link", { name: /backoff overflows|nothing of note/ })
    .first()
    .click();
  await blank.main.locator("[data-target]").waitFor();

  await demo.visit("sessions");
  await demo.main.getByRole("link", { name: /get a refund/ }).click();
  await demo.main.getByRole("heading", { name: /get a refund/ }).waitFor();
  await demo.main.getByRole("link", { name: "Read the conversation" }).click();
  await sees(demo.main.getByRole("region", { name: "Conversation" }), "get a refund");
}

export const checks = [
  conversationsArePagedByTheServer,
  aSearchOpensTheMatchingTurnByKeyboard,
  otherViewsLeadToConversations,
];
