// Changes do what they say, lose nothing, and can be undone exactly.

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { button, daysAgo, eventually, link, region, sees, Workspace } from "./harness.mjs";

/** Every memory of a project, with all that the export has of it. */
export async function everything(project) {
  const lines = (await project.run("export", "-f", "jsonl", "--project", project.folder)).trim().split("\n");
  return lines.map((line) => JSON.parse(line)).filter((line) => line.text);
}

/** Two notes of a project that wait as a pair. */
export async function twins(project, subject) {
  await project.run("fact", `The ${subject} job runs every night at 2 on the worker host.`);
  await project.run("fact", `The ${subject} job runs every night at 3 on the worker host.`);
  await project.run("dedupe");
}

async function aRefreshLeavesTheFormAloneAndItsMemoryGoesWhereItSays({ large }) {
  const { main, drawer } = large;
  const text = `Ask before dropping a table, in ${large.browser.browserType().name()} too.`;
  await large.visit("memories");
  await large.click(main, "Add");
  const form = main.locator(".composer");
  await form.getByLabel("Kind").selectOption("lesson");
  await form.getByLabel("New memory").fill(text);
  await large.disturb();
  assert.equal(await form.getByLabel("Belongs to").locator(":checked").textContent(), "pmb");
  const { ulid, kind, project } = await large.press(form, "Remember", "add");
  assert.deepEqual([kind, project], ["lesson", "pmb"]);

  const other = large.project("other");
  await other.run("fact", "This project exists.");
  await large.visit(`memories?memory=${ulid}`);
  await large.click(drawer, "Edit");
  await drawer.getByLabel("Kind").selectOption("decision");
  await drawer.getByLabel("Belongs to").selectOption({ label: other.name });
  await large.disturb();
  await large.press(drawer, "Save", "edit");
  const moved = await large.json("show", ulid);
  assert.deepEqual([moved.kind, moved.project, moved.content], ["decision", other.name, text]);
}

async function aNewUserCanChooseTheProjectThatTheyStartedIn({ large }) {
  const newcomer = new Workspace("newcomer", large.setting, large.project("fresh").folder);
  large.afterwards.push(() =>
    newcomer.page
      .context()
      .close()
      .then(() => newcomer.stop()),
  );
  await newcomer.open(large.browser);
  await newcomer.visit("lessons");
  await link(newcomer.main, "Add a lesson").click();
  await newcomer.main.getByLabel("New memory").fill("Keep handlers small.");
  await newcomer.press(newcomer.main, "Remember", "add");
  const [{ kind, project }] = await newcomer.json("list");
  assert.deepEqual([kind, project], ["lesson", newcomer.home.name]);
}

async function aDoubleClickActsOnce({ large }) {
  const { page, main } = large;
  const project = large.project("clicks");
  const texts = [
    "Keep the linter quiet.",
    "Prefer small commits.",
    "Name tests as sentences.",
    "Log in UTC.",
  ];
  await project.import(
    texts.flatMap((text) => [
      { kind: "lesson", text },
      { text: `Draft: ${text}`, draft: true },
    ]),
  );
  for (const subject of ["invoice", "backup"]) await twins(project, subject);
  const changes = [];
  page.on("request", (request) => /api\/(decide|settle|clear)/.test(request.url()) && changes.push(request));
  for (const [place, name, gap] of [
    ["lessons", "Enforce", 180],
    ["lessons", "Retire", 300],
    ["inbox?group=drafts", "Approve", 240],
    ["duplicates", "Merge into this one", 300],
  ]) {
    await project.visit(place);
    await sleep(600);
    const box = await button(main, name).first().boundingBox();
    const clickedAt = await page.evaluateHandle(() => {
      const times = [];
      addEventListener("pointerup", (event) => times.push(event.timeStamp), { capture: true });
      return times;
    });
    changes.length = 0;
    await page.mouse.click(box.x + 20, box.y + 10);
    await sleep(gap);
    await page.mouse.click(box.x + 20, box.y + 10);
    await sleep(600);
    await large.settled();
    // A busy machine may have stretched the gap until the clicks were two.
    const [first, second] = await clickedAt.jsonValue();
    assert(
      changes.length === 1 || (changes.length === 2 && second - first >= 500),
      `${name} acted ${changes.length} times`,
    );
  }
}

async function everyActionIsUndoneExactly({ large }) {
  const { main, drawer } = large;
  const [project, other] = [large.project("undo"), large.project("undo-too")];
  const shared = { kind: "lesson", text: `Squash commits before a merge in ${project.name}.` };
  await other.import([shared]);
  await project.import([
    shared,
    { kind: "lesson", text: "Use pnpm, never npm.", enforced: true, pinned: true, created_at: daysAgo(2) },
    { kind: "lesson", text: "Use npm, never pnpm.", tags: ["tools"], created_at: daysAgo(1) },
    {
      kind: "failure",
      text: "Caching rates went stale.",
      importance: 0.95,
      follow_through: { shown: 5, followed: 0, ignored: 4 },
    },
    { kind: "lesson", text: "Keep templates free of logic.", draft: true, origin: "agent" },
  ]);
  await project.run("fact", "--key", "ci.runner", "small");
  await project.run("dedupe");
  const state = async () => [
    await everything(project),
    await everything(other),
    await project.json("dedupe", "history"),
  ];
  const item = (hasText) => main.locator(".item", { hasText }).first();
  const open = (text) => main.getByRole("link", { name: text }).click();
  const reword = async (old, text) => {
    await open(old);
    await large.click(drawer, "Edit");
    await drawer.getByLabel("Text").fill(text);
    await large.press(drawer, "Save", "edit");
  };
  const before = await state();
  for (const [place, act] of [
    [
      "duplicates",
      () => large.press(main.locator(".side", { hasText: "Use npm" }), "Merge into this one", "settle"),
    ],
    ["duplicates", () => large.press(main, "Keep both", "settle")],
    ["inbox", () => large.press(item("templates"), "Approve", "clear")],
    ["inbox", () => large.press(item("Squash"), "Make global", "clear")],
    ["lessons", () => large.press(item("Squash"), "Enforce", "decide")],
    ["lessons", () => large.press(item("Use pnpm"), "Retire", "decide")],
    ["memories", () => reword(/Caching rates/, "Caching rates for a day went stale.")],
    ["memories", () => reword(/ci\.runner/, "large")],
    ["memories", () => open(/Caching rates/).then(() => large.press(drawer, "Pin", "edit"))],
    [
      "memories?add=fact",
      () =>
        main
          .getByLabel("New memory")
          .fill("Soon gone.")
          .then(() => large.press(main, "Remember", "add")),
    ],
  ]) {
    await project.visit(place);
    await act();
    assert.notDeepEqual(await state(), before, String(act));
    await large.undo();
    assert.deepEqual(await state(), before, String(act));
  }
  await project.visit("duplicates");
  await large.press(main, "Keep both", "settle");
}

async function anUndoNeverOverwritesALaterChange({ large }) {
  const project = large.project("later");
  const { ulid } = await project.json("fact", "Deploys are on Monday.");
  await project.visit(`memories?memory=${ulid}`);
  await large.press(large.drawer, "Pin", "edit");
  await large.toast.locator(".toast").hover();
  await project.run("edit", ulid, "Deploys are on Friday.");
  await large.click(large.toast, "Undo");
  await sees(large.toast, "changed since, so nothing was undone");
  assert.equal((await project.json("show", ulid)).content, "Deploys are on Friday.");
}

async function anUndoBringsNothingErasedBack({ large }) {
  const project = large.project("erased");
  await twins(project, "payroll");
  await project.visit("duplicates");
  await large.press(large.main, "Keep both", "settle");
  await project.run("forget", "--hard", "--yes", (await everything(project))[0].ulid);
  await large.page.keyboard.press("Control+z");
  await sees(large.toast, "erased since, so nothing was undone");
}

async function undoTakesOneChangeAPressAndCanBeTriedAgain({ large }) {
  const { page, drawer, toast } = large;
  const project = large.project("again");
  const { ulid } = await project.json("fact", "Ferries leave on the hour.");
  await project.visit(`memories?memory=${ulid}`);
  await large.press(drawer, "Pin", "edit");
  await large.press(drawer, "Forget", "forget");
  await page.route("**/api/undo*", (route) => route.abort(), { times: 1 });
  await page.keyboard.press("Control+z");
  await sees(toast, "not answering");
  large.problems = [];
  await page.keyboard.down("Control");
  await large.edit("undo", () => page.keyboard.down("z"));
  for (let repeat = 0; repeat < 3; repeat++) await page.keyboard.down("z");
  await large.disturb();
  const [memory] = await everything(project);
  assert(memory.pinned && !memory.archived_at);
}

async function aFormTakesNoTextWhileItIsSaved({ large }) {
  const { page, main } = large;
  const project = large.project("slow");
  await project.run("fact", "The canal opens at six.");
  await project.visit("memories?add=fact");
  const field = main.getByLabel("New memory");
  await field.fill("Barges queue at the lock.");
  const held = new Promise((resolve) => page.route("**/api/add*", resolve));
  await field.press("Control+Enter");
  const request = await held;
  await field.pressSequentially(" More");
  assert.equal(await field.inputValue(), "Barges queue at the lock.");
  await large.edit("add", () => request.continue());
}

async function decidedPairsAreShownAsTheyAreNow({ large }) {
  const { main } = large;
  await large.set("dedup.enable", false);
  const project = large.project("pairs");
  await twins(project, "report");
  await project.visit("duplicates");
  const { kept, other } = await large.press(main.locator(".side").first(), "Merge into this one", "settle");
  await project.run("restore", other.ulid);
  await sees(main, "restored since its merge");
  await project.run("forget", kept.ulid);
  await large.press(main, "Reopen", "settle");
  await sees(large.toast, "one of the two stays archived");
}

async function theLatestEditOfAnOlderNoteHolds({ large }) {
  const project = large.project("ports");
  const port = (number) => `The preview server listens on port ${number}.`;
  await project.import([
    { text: port(5000), created_at: daysAgo(9) },
    { text: port(7000), created_at: daysAgo(1) },
  ]);
  await project.visit("memories");
  await large.main.getByText(port(5000)).click();
  await large.click(large.drawer, "Edit");
  await large.drawer.getByLabel("Text").fill(port(9000));
  await large.press(large.drawer, "Save", "edit");
  await project.run("dedupe");
  assert.equal((await project.json("recall", "preview server port")).results[0].content, port(9000));
  await project.visit("inbox");
  await sees(large.main.locator(".claim").first(), "9000");
}

async function anEditIsLostNeitherToAWriterNorToAClick({ large }) {
  const { main, drawer, toast } = large;
  const project = large.project("race");
  const { ulid } = await project.json("fact", "The cache lives for an hour.");
  await project.run("fact", "Something else entirely.");
  await project.visit(`memories?memory=${ulid}`);
  await large.click(drawer, "Edit");
  await drawer.getByLabel("Text").fill("The cache lives for a day.");
  await main.getByText("Something else").click();
  await sees(toast, "not saved yet");
  await large.click(toast, "Back to it");
  assert.equal(await drawer.getByLabel("Text").inputValue(), "The cache lives for a day.");

  await project.run("edit", ulid, "The cache lives for a week.");
  await large.click(drawer, "Save");
  await sees(toast, "someone changed this memory");
  await sees(drawer.getByRole("alert"), "The cache lives for a week.");
  assert.equal((await project.json("show", ulid)).content, "The cache lives for a week.");
  await large.press(drawer, "Replace it with my text", "edit");
  assert.equal((await project.json("show", ulid)).content, "The cache lives for a day.");
}

async function tagsAndPinsLoseNothing({ large }) {
  const { page, drawer } = large;
  const project = large.project("tags");
  await project.import([{ text: "Pager duty rotates weekly.", importance: 0.95, tags: ["Ops", "ops"] }]);
  const [{ ulid }] = await project.json("list");
  const stored = () => project.json("show", ulid);
  await project.visit(`memories?memory=${ulid}`);
  await large.press(drawer, "Remove tag ops", "edit");
  assert.deepEqual((await stored()).tags, ["Ops"]);
  await large.press(drawer, "Remove tag Ops", "edit");
  await drawer.getByLabel("Add a tag").focus();
  await page.keyboard.type("one\ntwo\nthree\nfour\n");
  await eventually(async () => assert.deepEqual((await stored()).tags, ["one", "two", "three", "four"]));
  await large.press(drawer, "Pin", "edit");
  await large.press(drawer, "Unpin", "edit");
  assert.equal((await stored()).importance, 0.95);
}

async function enforceSaysWhatItWillDeny({ large }) {
  const project = large.project("enforce");
  const texts = ["Run the whole test suite before each commit.", "Never force-push to main."];
  await project.import(texts.map((text) => ({ kind: "lesson", text })));
  await project.visit("lessons");
  for (const [n, said] of ["It can deny nothing", "git push --force main"].entries()) {
    const row = large.main.locator(".item", { hasText: texts[n] });
    await large.press(row, "Enforce", "decide");
    await sees(large.toast, said);
    await sees(row, said);
  }
  const call = { tool_name: "Bash", tool_input: { command: "git push --force main" } };
  assert.match(await project.hook("guard", "enforce", call), /was denied/);
}

async function rewordingStartsTheCountsOver({ large }) {
  const project = large.project("dead");
  await project.import([
    {
      kind: "failure",
      text: "Retries hid the outage.",
      follow_through: { shown: 6, followed: 0, ignored: 5 },
    },
  ]);
  await project.visit("lessons");
  await sees(large.main.locator(".item"), "not working");
  await large.click(large.main, "Edit");
  await large.drawer.getByLabel("Text").fill("Blind retries hid the outage; log each one.");
  await large.press(large.drawer, "Save", "edit");
  await sees(large.main.locator(".item"), "0 ignored");
  await sees(large.main.locator(".item"), "unverified");
}

async function anEditedSummaryIsShown({ large }) {
  await large.visit("sessions?session=past-3");
  await link(large.main, "Open as a memory").click();
  await large.click(large.drawer, "Edit");
  await large.drawer.getByLabel("Text").fill("We only talked.");
  await large.press(large.drawer, "Save", "edit");
  await sees(region(large.main, "Summary"), "We only talked.");
}

async function whatTakesAnothersPlaceIsNamed({ large }) {
  const { main, drawer } = large;
  const project = large.project("history");
  const { ulid } = await project.json("learn", "Use yarn, never bun.");
  await project.visit("memories?add=lesson");
  await main.getByLabel("New memory").fill("Use bun, never yarn.");
  await large.press(main, "Remember", "add");
  await sees(large.toast, "Use yarn, never bun.");
  await project.visit(`memories?memory=${ulid}`);
  await sees(drawer.locator("section", { hasText: "Replaced by" }), "Use bun, never yarn.");

  const old = await project.json("fact", "--key", "db.host", "alpha");
  await project.run("fact", "--key", "db.host", "beta");
  await project.visit(`memories?memory=${old.ulid}`);
  await large.press(drawer, "Restore", "restore");
  await button(drawer, "Forget").waitFor();
  await sees(drawer.locator(".content"), "db.host = alpha");
}

export const journeys = [
  aRefreshLeavesTheFormAloneAndItsMemoryGoesWhereItSays,
  aDoubleClickActsOnce,
  anEditIsLostNeitherToAWriterNorToAClick,
];
export const checks = [
  ...journeys,
  aNewUserCanChooseTheProjectThatTheyStartedIn,
  everyActionIsUndoneExactly,
  anUndoNeverOverwritesALaterChange,
  anUndoBringsNothingErasedBack,
  undoTakesOneChangeAPressAndCanBeTriedAgain,
  aFormTakesNoTextWhileItIsSaved,
  decidedPairsAreShownAsTheyAreNow,
  theLatestEditOfAnOlderNoteHolds,
  tagsAndPinsLoseNothing,
  enforceSaysWhatItWillDeny,
  rewordingStartsTheCountsOver,
  anEditedSummaryIsShown,
  whatTakesAnothersPlaceIsNamed,
];
