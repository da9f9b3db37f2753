// What the memory holds, and what it has been doing.

import { read } from "../api.js";
import { segments } from "../controls.js";
import { h } from "../dom.js";
import { bytes, count, day, number, percent, sum } from "../format.js";
import { inline } from "../highlight.js";
import { bar, card, dot, firstSteps, label, memoryList, note, toolbar } from "../parts.js";
import { to } from "../router.js";

const PERIODS = [
  ["7", "7 days"],
  ["", "30 days"],
  ["90", "90 days"],
];
/** A day with more than this many times the usual count is cut off, so that one import does not flatten the rest. */
const MOST_TIMES_USUAL = 4;
const LEAST_CUT = 20;

/** @param {string} name @param {string} value @param {string} detail @param {string} view */
const stat = (name, value, detail, view) =>
  h("a.stat", { href: to(view) }, h("span", name), h("b", value), h("small", detail));

/** @param {Replies["overview"]["activity"]} days */
function chart(days) {
  const busy = days
    .map(({ notes, work }) => notes + work)
    .filter(Boolean)
    .sort((a, b) => a - b);
  const cut = Math.max(LEAST_CUT, MOST_TIMES_USUAL * (busy[Math.floor((busy.length - 1) / 2)] ?? 0));
  const top = Math.ceil(Math.max(2, ...busy.filter((total) => total <= cut)) / 2) * 2;
  const column = (/** @type {(typeof days)[0]} */ { date, notes, work, tokens }) => {
    const full = Math.max(top, notes + work);
    return h(
      "div",
      {
        title: `${day(date)}: ${count(notes, "note")}, ${number(work)} of work, ${count(tokens, "token")} injected`,
        "data-cut": full > top,
      },
      h("i", { "data-tone": "accent", "--share": notes / full }),
      h("i", { "data-tone": "pale", "--share": work / full }),
    );
  };
  const total = count(sum(busy), "new memory", "new memories");
  const cutOff = days
    .filter(({ notes, work }) => notes + work > top)
    .map(({ date, notes, work }) => `${day(date)} has ${number(notes + work)}`);
  const ticks = [0, 0.5, 1].map((share) => days[Math.round(share * (days.length - 1))].date);
  const drawing = h(
    "div.chart",
    { role: "img", "aria-label": `${total} in ${count(days.length, "day")}` },
    h(
      "div.scale",
      [top, top / 2, 0].map((value) => h("span", number(value))),
    ),
    h("div.columns", days.map(column)),
    h(
      "div.dates",
      ticks.map((date) => h("span", day(date))),
    ),
  );
  return [drawing, cutOff.length > 0 && h("p.hint.padded", `Cut off at the top: ${cutOff.join(", ")}.`)];
}

/** @param {Record<string, number>} kinds */
function kindsCard(kinds) {
  const rows = Object.entries(kinds)
    .filter(([, total]) => total)
    .sort((a, b) => b[1] - a[1]);
  const row = (/** @type {[string, number]} */ [kind, total]) =>
    h(
      "a.tally",
      { href: to("memories", { kind }) },
      label(kind),
      bar([[kind, total / rows[0][1]]]),
      h("span.figure", number(total)),
    );
  return card("Kinds", "All time", h("div.padded", rows.map(row)));
}

/** @param {Record<string, number>} outcomes */
function outcomesCard(outcomes) {
  const total = sum(Object.values(outcomes));
  const names = ["success", "partial", "abandoned"];
  const body = h(
    "div.padded.outcomes",
    bar(names.map((name) => [name, outcomes[name] / total])),
    h(
      "div.meta",
      names.map((name) => label(name, [h("b", number(outcomes[name])), name])),
    ),
  );
  const all = h("a.link", { href: to("sessions") }, count(total, "session"));
  return card("Session outcomes", all, total ? body : note("No session ended in this period."));
}

/** @param {{ level: string }} finding */
const isFine = (finding) => finding.level === "ok";

/** @param {Replies["overview"]["health"]} findings @param {Replies["performance"]} times */
function healthCard(findings, { calls, deadline_ms }) {
  const hooks = calls.filter((call) => call.type === "hook");
  const slowest = Math.max(...hooks.map((hook) => hook.p95));
  const runs = count(sum(hooks.map((hook) => hook.calls)), "run");
  const speed = {
    level: slowest < deadline_ms ? "ok" : "warning",
    message: `${runs}; the slowest hook's p95 is ${slowest.toFixed(0)} ms`,
  };
  const none = { level: "grey", message: "No agent connected: run `pmb setup`" };
  const fine = Object.entries(Object.groupBy(findings.filter(isFine), (finding) => finding.check)).map(
    ([check, own = []]) => ({ level: "ok", check, message: `${count(own.length, "check")} passed` }),
  );
  const trouble = findings.filter((finding) => !isFine(finding));
  const rows = [...(hooks.length ? [speed] : []), ...(findings.length ? [...fine, ...trouble] : [none])];
  return card(
    "Health now",
    h("a.link", { href: to("performance") }, "Timings"),
    h(
      "div.padded",
      rows.map((row) =>
        h(
          "p.finding",
          { title: row.level },
          dot(row.level),
          h("span", "check" in row && `${row.check}: `, inline(row.message)),
        ),
      ),
    ),
  );
}

/** @param {Params} params */
export async function overview(params) {
  const days = Number(PERIODS.find(([value]) => value === params.days)?.[0] || 30);
  const [data, recent, times] = await Promise.all([
    read("overview", { days }),
    read("memories", { kinds: ["fact", "lesson", "failure", "decision", "goal", "fix"], limit: 8 }),
    read("performance"),
  ]);
  const total = sum(Object.values(data.kinds));
  if (!total) return [firstSteps(), data.health.length > 0 && healthCard(data.health, times)];
  const judged = data.followed + data.ignored;
  const added = sum(data.activity.map(({ notes, work }) => notes + work));
  const kept =
    days > data.journal_days ? `in the ${count(data.journal_days, "day")} that are kept` : `in ${days} days`;
  const learned = recent.filter((memory) => memory.date >= data.activity[0].date);
  return [
    toolbar("", h("span.grow"), segments("Period", "days", PERIODS)),
    h(
      "div.stats",
      stat("Memories", number(total), `${number(added)} new in ${days} days`, "memories"),
      stat(
        "Lessons followed",
        judged ? percent(data.followed / judged) : "–",
        `${number(data.followed)} of ${count(judged, "verdict")} ${kept}`,
        "lessons",
      ),
      stat("Tokens injected", number(data.tokens_injected), `${kept}, at 4 bytes each`, "sessions"),
      stat(
        "Store size",
        bytes(data.bytes.store),
        `now, and ${bytes(data.bytes.indexes)} of indexes`,
        "settings",
      ),
    ),
    h(
      "div.panels",
      card("Activity", h("div.meta", label("accent", "notes"), label("pale", "work")), chart(data.activity)),
      kindsCard(data.kinds),
      card(
        "Recently learned",
        h("a.link", { href: to("memories") }, "All memories"),
        learned.length ? memoryList(learned) : note(`No facts, lessons or decisions in ${days} days.`),
      ),
      h("div.stack", outcomesCard(data.outcomes), healthCard(data.health, times)),
    ),
  ];
}
