// The page shows what the hooks really do, and says why in words.

import assert from "node:assert/strict";
import { homedir } from "node:os";
import { join } from "node:path";
import { button, eventually, region, sees } from "./harness.mjs";

/** Each showing of a rule has an id of its own. */
const withoutIds = (text) => text.replace(/surface_id=\d+/g, "");

const textOf = async (scope) => (await scope.locator(".given .told").allTextContents()).join("\n");

const shell = (command) => ({ tool_name: "Bash", tool_input: { command } });

async function compareWithAutoContext(workspace, project, onTopic) {
  const prompts = [
    onTopic,
    "Where did we leave off?",
    "what did we do today?",
    "how do I run the tests?",
    "ok",
    "write a haiku about autumn",
    `<private>${onTopic}</private>`,
    `tidy this up <private>${onTopic}</private>`,
  ];
  const lengths = [];
  const compare = async (prompt) => {
    await workspace.visit("performance");
    await workspace.visit(`recall?${new URLSearchParams({ q: prompt })}`);
    await workspace.main.getByLabel("Typed in").selectOption({ label: project.name });
    await workspace.settled();
    const { context } = await project.json("auto-context", prompt);
    assert.equal(withoutIds(await textOf(workspace.main)), withoutIds(context), prompt);
    lengths.push(context.length);
  };
  for (const prompt of prompts) await compare(prompt);
  assert(lengths[0] > 0 && lengths[1] > 0 && lengths[4] === 0 && lengths[6] === 0, `${lengths}`);

  for (const [key, value, said] of [
    ["auto_recall.budget_chars", 500],
    ["auto_recall.threshold", 0],
    ["auto_recall.max_memories", 1],
    ["auto_recall.enabled", false, "auto_recall.enabled is false"],
    ["privacy.excluded_folders", project.folder, "privacy.excluded_folders"],
  ]) {
    await workspace.set(key, value);
    for (const prompt of prompts.slice(0, 2)) await compare(prompt);
    if (said) await sees(region(workspace.main, "As a prompt"), said);
    await workspace.run("config", "reset", key);
  }
  workspace.afterwards.push(() => workspace.run("resume"));
  await workspace.run("pause");
  await compare(onTopic);
  await sees(region(workspace.main, "As a prompt"), "paused until");
  await workspace.run("resume");
}

async function recallGivesWhatAutoContextGives({ demo, large }) {
  const lantern = demo.projectAt(join(homedir(), ".pmb/demo/code/lantern"));
  await compareWithAutoContext(demo, lantern, "add a discount field to the invoice total");
  await large.quieten();
  await compareWithAutoContext(large, large.home, large.sentences[500]);
}

async function reasonsAreWordsAndWhyUsesTheSame({ demo }) {
  const prompt = "stripe sent the same event two times";
  await demo.visit(`recall?q=${encodeURIComponent(prompt)}`);
  const row = demo.main.locator(".given .item", { hasText: "Stripe webhooks" });
  const words = await row.locator(".reason > span").textContent();
  assert.match(words, /^close in meaning, and shares 'stripe'/);
  assert(await row.getByText(/cosine \+/).isHidden());
  await row.getByText("Numbers").click();
  await sees(row, /chance \d+%; .*cosine \+/);
  await sees(demo.main.locator(".withheld"), "held back: too unlikely to matter");
  const why = await demo.projectAt(join(homedir(), ".pmb/demo/code/lantern")).run("why", prompt);
  assert(why.includes(words) && why.includes("held back: too unlikely to matter"), why);
  await demo.visit("recall?q=how+long+do+penguins+live");
  await sees(demo.main, "far in meaning");
  assert.doesNotMatch(await demo.main.textContent(), /close in meaning|close to one/);
}

async function aSessionShowsAllThatItWasGivenAsItReadThen({ large }) {
  const { main } = large;
  const project = large.project("story");
  const session = project.name;
  const { ulid } = await project.json("learn", "Never run flyway clean, because it drops the schema.");
  await project.run("lessons", "enforce", ulid);
  const fact = await project.json("fact", "The harbour crane schedule comes from the tide tables.");
  await project.run("goals", "add", "Finish the harbour migration");
  const asked = "where does the harbour crane schedule come from?";
  const given = [await project.hook("session-restore", session, { source: "startup" })];
  await project.visit("sessions");
  await sees(main.locator(".session"), "running");

  await project.run("fact", "Pilots board tankers at the outer buoy.");
  const pilots = "where do pilots board tankers?";
  for (const prompt of [pilots, `again: ${pilots}`, asked])
    given.push(await project.hook("auto-recall", session, { prompt }));
  given.push(await project.hook("guard", session, shell("flyway clean")));
  await large.quieten();
  await large.set("auto_recall.enabled", false);
  await project.hook("auto-recall", session, { prompt: "and what about the tugs?" });
  await project.run("edit", ulid, "Never wipe the schema.");
  await project.run("forget", fact.ulid);

  const moments = main.locator(".moment");
  await sees(moments.nth(5), "auto_recall.enabled");
  await sees(moments.nth(4), "reworded since");
  for (const [n, text] of given.entries()) assert.equal(await textOf(moments.nth(n)), text);
  assert(
    given[0].includes("harbour migration") &&
      given[1].includes("outer buoy") &&
      given[4].includes("flyway clean"),
  );
  await sees(moments.nth(2), "held back: already shown in this session");
  await sees(moments.nth(4).locator(".prompt"), "Denied");
  await sees(main, "archived since");

  await project.hook("auto-recall", `${session}-next`, { prompt: "start on something new" });
  await sees(main.locator(".session").first(), "start on something new");
  await sees(main.locator(".session-head"), pilots);

  await project.run("forget", "--hard", "--yes", fact.ulid);
  await sees(moments.first(), "An erasure has since dropped the text");
}

async function marksFromThePageChangeTheThreshold({ large }) {
  const { main } = large;
  await large.quieten();
  await large.set("auto_recall.threshold", 1);
  const project = large.project("marks");
  const names =
    "otter heron badger lynx bison gecko walrus falcon marmot iguana pelican jackal ferret toucan weasel".split(
      " ",
    );
  await project.import(
    names.map((name, n) => ({
      text: `The ${name} service keeps its ${["ledger", "queue", "cache"][n % 3]} on shard ${n}.`,
    })),
  );
  const prompts = names.flatMap((name) => [
    `which shard does the ${name} service use?`,
    `the ${name} service is slow, check its shard`,
  ]);
  for (const prompt of prompts) await project.hook("auto-recall", project.name, { prompt });

  await large.visit(`sessions?session=${project.name}`);
  const rowOf = (n) =>
    main
      .locator(".moment")
      .nth(n)
      .locator(".item", { hasText: names[n >> 1] });
  await large.press(rowOf(0), "Not relevant", "mark");
  await large.press(rowOf(0), "Not relevant", "unmark");
  await rowOf(0).getByRole("button", { name: "Not relevant", pressed: false }).waitFor();
  for (const n of prompts.keys()) await large.edit("mark", () => button(rowOf(n), "Relevant").press("Enter"));
  const [{ key, adopted, to }] = await large.json("evolve");
  large.afterwards.push(() => large.run("evolve", "--undo"));
  assert(key === "auto_recall.threshold" && adopted && to < 1);
  await large.visit("settings?q=auto_recall.threshold");
  assert.equal(await main.getByRole("textbox", { name: key }).inputValue(), String(to));
}

async function performanceFollowsSilentHooksToolsAndMissedDeadlines({ large }) {
  const { main } = large;
  await large.quieten();
  const cell = async (name, at) =>
    Number((await main.locator(`tr[data-key="${name}"] td`).nth(at).textContent()).replace(",", ""));
  await large.home.hook("guard", "quiet", shell("ls"));
  await large.visit("performance");
  const before = await cell("guard", 1);
  for (let n = 0; n < 6; n++) await large.home.hook("guard", "quiet", shell("ls"));
  await eventually(async () => assert.equal(await cell("guard", 1), before + 6));

  const hello = {
    protocolVersion: "2025-06-18",
    capabilities: {},
    clientInfo: { name: "test", version: "1" },
  };
  const messages = [
    { id: 1, method: "initialize", params: hello },
    { method: "notifications/initialized" },
    { id: 2, method: "tools/call", params: { name: "recall", arguments: { query: "deadline" } } },
  ];
  await large.home.feed(
    messages.map((message) => `${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`).join(""),
    "mcp",
  );
  await sees(region(main, "Tools"), "recall");

  await large.set("hooks.deadline_ms", 50);
  large.afterwards.push(() => large.run("doctor", "--clear-faults").catch(() => {}));
  const prompt = large.sentences.join(" ").repeat(4);
  await eventually(async () => {
    await large.project("late").hook("auto-recall", "late", { prompt });
    assert((await cell("auto-recall", -1)) > 0);
  });
}

export const journeys = [aSessionShowsAllThatItWasGivenAsItReadThen];
export const checks = [
  ...journeys,
  recallGivesWhatAutoContextGives,
  reasonsAreWordsAndWhyUsesTheSame,
  marksFromThePageChangeTheThreshold,
  performanceFollowsSilentHooksToolsAndMissedDeadlines,
];
