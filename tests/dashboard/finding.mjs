// Search and paging cover everything, and entities are real things.

import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { daysAgo, eventually, link, range, region, sees } from "./harness.mjs";
import { git } from "./large.mjs";

/** Follows a list to its end, and returns the key of each row. `between` runs before each turn of the page. */
async function walk(workspace, rows, next, { scope = workspace.main, between } = {}) {
  const keys = [];
  for (;;) {
    const page = await scope.locator(rows).evaluateAll((all) => all.map((row) => row.dataset.key));
    keys.push(...page);
    if (!(await link(scope, next).count())) return keys;
    await between?.();
    await link(scope, next).click();
    await scope.locator(`${rows}[data-key="${page[0]}"]`).waitFor({ state: "detached" });
    await workspace.settled();
  }
}

/** The index has this very file, so the nonsense cannot be spelled out here. */
const nonsense = () => ["vjxqzz", "tpklw"].map((word) => [...word].reverse().join("")).join(" ");

const assertEachOnce = (keys, count) => assert.deepEqual([keys.length, new Set(keys).size], [count, count]);

async function pagesReachEveryMemoryOnceWhileOthersArrive({ large }) {
  const project = large.project("pages");
  const created_at = daysAgo(3);
  await project.import(range(250, (n) => ({ kind: "activity", text: `Moved crate ${n}.`, created_at })));
  let added = 0;
  for (const [view, rows] of [
    ["memories", "a.row"],
    ["timeline", "a.entry"],
  ]) {
    await project.visit(view);
    const count = 250 + added;
    await sees(large.main, `1–100 of ${count}`);
    const between = () => project.import([{ kind: "activity", text: `A late crate ${added++}.` }]);
    assertEachOnce(await walk(large, rows, "Older", { between }), count);
  }
  await link(large.main, "Newer").click();
  await link(large.main, "Older").waitFor();
  await project.visit("memories?q=moved");
  assertEachOnce(await walk(large, "a.row", "Next"), 250);
}

async function everyLessonSessionStepAndEntityCanBeReached({ large }) {
  const { main } = large;
  await large.visit("lessons");
  const total = Number((await main.locator(".total").textContent()).replace(/\D/g, ""));
  assert(total > 950);
  assertEachOnce(await walk(large, ".item", "Older"), total);
  await link(main, "Enforced").click();
  await sees(main, large.sentences[999].split("`")[0]);

  await large.visit("sessions");
  const sessions = await walk(large, "a.session", "Older", { scope: main.locator(".pane") });
  assertEachOnce(
    sessions.filter((name) => name.startsWith("past-")),
    120,
  );

  const project = large.project("arc");
  const step = (n) => ({
    kind: "activity",
    text: `Changed core/wheel.py and spokes/s${n}.py, spokes/t${n}.py, spokes/u${n}.py.`,
    created_at: daysAgo(n / 10),
  });
  await project.import(range(80, step));
  await project.visit("arcs");
  await main.getByText("76 earlier").click();
  assert.equal(await main.locator("a.step:visible").count(), 80);
  await project.visit("entities");
  assertEachOnce(await walk(large, "a.entity", "Next", { scope: region(main, "Entities") }), 241);
}

async function anIdATagOrANameComesFirstAndNonsenseFindsNothing({ large }) {
  const { main } = large;
  const tag = `on-call-${Date.now()}`;
  const { ulid } = await large.json(
    "fact",
    "--tag",
    tag,
    `Escalations go to the duty phone, as of ${Date.now()}.`,
  );
  await large.json("fact", `The ${tag} rota is on the wall, and each ${tag} week starts on Monday.`);
  const search = async (query, more = "") => {
    await large.visit(`memories?q=${encodeURIComponent(query)}${more}`);
    return main.locator("a.row").evaluateAll((rows) => rows.map((row) => [row.dataset.key, row.textContent]));
  };
  for (const query of [ulid, ulid.slice(-8).toLowerCase(), tag, "escalations".slice(0, -2)])
    assert.equal((await search(query))[0][0], ulid, query);
  assert.match((await search("stable_hash"))[0][1], /pub fn stable_hash/);
  for (const [query, spelled] of [
    ["is not", /\bis not\b/i],
    ["not", /\bnot\b/i],
  ])
    assert.match((await search(query, "&kind=lesson"))[0][1], spelled);
  await large.visit("memories");
  await main.getByLabel("Filter memories").fill(nonsense());
  await sees(main, "Nothing matches");
  for (const view of ["lessons", "conversations"]) {
    await large.visit(`${view}?q=${nonsense()}`);
    await sees(main, "Nothing matches");
  }
  await large.run("forget", ulid);
  for (const query of ["phones escalation", tag])
    assert.equal((await search(query, "&archived=1"))[0][0], ulid, query);
}

async function theMapSearchesEveryEntityAndTheyAreRealThings({ large }) {
  const { main } = large;
  await large.run("fact", "Start at src/main.rs. The checks are in health.rs, that is ~/pmb/src/health.rs.");
  await large.visit("map");
  await main.getByLabel("Find an entity").fill("src/main.rs");
  await eventually(async () =>
    assert.match(await main.locator("a.entity").first().textContent(), /^src\/main\.rs/),
  );
  await main.locator("a.entity").first().click();
  await sees(main, "Start at src/main.rs");
  await large.visit("entities?q=health.rs");
  assert.deepEqual(await main.locator("a.entity .grow").allTextContents(), ["src/health.rs"]);
  await sees(main, "The checks are in health.rs");
  for (const [kind, shape, one] of [
    ["symbol", /^[\w$.]+$/, /^[A-Z]/],
    ["package", /^[\w./-]+$/, /^serde$/],
    ["person", /^[A-Z][\w ]+$/, /^Test$/],
  ]) {
    await large.visit(`entities?kind=${kind}`);
    const names = await main.locator("a.entity .grow").allTextContents();
    assert.deepEqual(
      names.filter((name) => !shape.test(name)),
      [],
    );
    assert(
      names.some((name) => one.test(name)),
      kind,
    );
  }
}

async function aFilesCommitsAreAllThereNewestFirst({ large }) {
  const project = large.project("commits");
  git(project.folder, ["init"]);
  for (let n = 1; n <= 60; n++) {
    writeFileSync(join(project.folder, "tide.py"), `level = ${n}\n`);
    git(project.folder, ["add", "-A"]);
    git(project.folder, ["commit", "-m", `Raise the level to ${n}`], daysAgo(61 - n));
  }
  await project.run("index", "history");
  await large.visit("entities?entity=tide.py");
  const scope = region(large.main, "tide.py");
  await sees(scope.locator("a.row").first(), "Raise the level to 60.");
  assertEachOnce(await walk(large, "a.row", "Older", { scope }), 60);
}

async function namesAreFoundAndShownAsWritten({ demo, large }) {
  await demo.visit("entities?q=Tax+rules");
  await sees(demo.main.locator("a.entity"), "Tax rules");

  const project = large.project("names");
  const folder = "services/billing/adapters/payments/providers/european/sepa";
  const files = [
    "docs/Café Menu.md",
    ...["one", "two", "three"].map((end) => `${folder}/direct_debit_mandate_handler_${end}.py`),
  ];
  for (const file of files) {
    mkdirSync(join(project.folder, file, ".."), { recursive: true });
    writeFileSync(join(project.folder, file), "# Nothing here yet.\n");
  }
  await project.run("index", "project");
  await project.visit("entities?q=Café");
  await sees(large.main.locator("a.entity"), files[0]);
  await project.visit("entities?q=sepa");
  const whole = await large.main
    .locator("a.entity .grow")
    .evaluateAll((all) =>
      all.filter((name) => name.scrollWidth <= name.clientWidth).map((name) => name.textContent),
    );
  assert.deepEqual(whole.sort(), files.slice(1).sort());
}

async function aFileOutlastsItsNewestMemory({ large }) {
  await large.quieten();
  const project = large.project("expiry");
  const end = Date.now() + 5000;
  await project.import([
    { text: "The loader is app/loader.py." },
    { text: "Leave app/loader.py alone today.", expires_at: new Date(end).toISOString() },
  ]);
  await sleep(end - Date.now());
  await project.visit("entities");
  await sees(large.main, "named in 1 memory");
}

async function namesakeProjectsAreToldApart({ large }) {
  const { folder } = large.project("teams");
  for (const team of ["north", "south"])
    await large
      .projectAt(join(folder, team, "api"))
      .run("fact", `The ${team} walrus gateway has its own login.`);
  await large.visit("memories?q=walrus+gateway");
  for (const label of ["api (north/api)", "api (south/api)"]) {
    await sees(large.main.locator("a.row"), label);
    await large.page.getByLabel("Project").getByText(label).waitFor({ state: "attached" });
  }
}

async function anArcsTitleFitsItsVisibleSteps({ demo }) {
  await demo.visit("arcs");
  for (const arc of await demo.main.locator("section.card").all()) {
    const steps = (await arc.locator("a.step:visible").allTextContents())
      .join(" ")
      .toLowerCase()
      .replaceAll(" ", "_");
    for (const topic of (await arc.locator("h2").textContent()).split(", "))
      assert(steps.includes(topic), topic);
    await sees(arc.locator("header"), /^lantern/);
  }
}

async function everyCardOfTheOverviewFollowsThePeriodOrSaysThatItDoesNot({ large }) {
  const { main } = large;
  for (const [given, days] of [
    ["7", 7],
    ["90", 90],
    ["abc", 30],
  ]) {
    await large.visit(`overview?days=${given}`);
    const period = days > 30 ? "in the 30 days that are kept" : `in ${days} days`;
    const details = await main.locator(".stat small").allTextContents();
    for (const [n, said] of [`new in ${days} days`, period, period, "now"].entries())
      assert(details[n].includes(said), details[n]);
    assert.equal(await main.locator(".columns > div").count(), days);
  }
  await sees(region(main, "Kinds"), "All time");
  await sees(main, /Cut off at the top: .* has [\d,]{5}/);
  const heights = await main
    .locator(".columns > div:not([data-cut]) > i")
    .evaluateAll((all) => all.map((bar) => bar.offsetHeight));
  assert(Math.max(...heights) > 60, "the day of the indexing has flattened the others");
}

export const journeys = [
  pagesReachEveryMemoryOnceWhileOthersArrive,
  anIdATagOrANameComesFirstAndNonsenseFindsNothing,
];
export const checks = [
  ...journeys,
  everyLessonSessionStepAndEntityCanBeReached,
  theMapSearchesEveryEntityAndTheyAreRealThings,
  aFilesCommitsAreAllThereNewestFirst,
  namesAreFoundAndShownAsWritten,
  aFileOutlastsItsNewestMemory,
  namesakeProjectsAreToldApart,
  anArcsTitleFitsItsVisibleSteps,
  everyCardOfTheOverviewFollowsThePeriodOrSaysThatItDoesNot,
];
