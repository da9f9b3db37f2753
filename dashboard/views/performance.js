// How long hooks and tools really took, and what went wrong in them.

import { read } from "../api.js";
import { h } from "../dom.js";
import { capital, moment, number } from "../format.js";
import { bar, card, dot, empty, label, note, toolbar } from "../parts.js";

const RANKS = /** @type {const} */ (["p50", "p95", "p99", "max"]);

/** @param {Replies["performance"]["calls"]} calls */
function table(calls, deadline = Infinity) {
  const top = Math.max(...calls.map((call) => call.p95), 0.001);
  const row = (/** @type {(typeof calls)[0]} */ call) =>
    h(
      "tr",
      h("th", { scope: "row" }, call.name),
      h(
        "td.spread",
        bar([
          ["accent", call.p50 / top],
          ["pale", (call.p95 - call.p50) / top],
        ]),
      ),
      h("td", number(call.calls)),
      RANKS.map((rank) =>
        h("td", { "data-late": call[rank] > deadline }, call[rank].toFixed(call[rank] < 100 ? 1 : 0)),
      ),
    );
  const legend = h("th.spread", h("div.meta", label("accent", "p50"), label("pale", "p95")));
  const head = h(
    "tr",
    h("th", "Name"),
    legend,
    ["Calls", ...RANKS].map((name) => h("th", { scope: "col" }, name)),
  );
  return h("table", h("thead", head), h("tbody", calls.map(row)));
}

/** @param {Replies["performance"]["faults"]} faults */
function faultsCard(faults) {
  const rows = faults.map(({ kind, level, message }) =>
    h("p.finding", { title: level }, dot(level), h("span", h("b", capital(kind)), `: ${message}`)),
  );
  return card(
    "Faults",
    "This week",
    h("div.padded", rows),
    note("`pmb doctor --clear-faults` clears these."),
  );
}

export async function performance() {
  const { calls, since, deadline_ms, faults } = await read("performance");
  const trouble = faults.length > 0 && faultsCard(faults);
  if (!calls.length) {
    return [
      trouble,
      empty(
        "Nothing is timed yet",
        "Each hook and tool call is timed as your agent makes it. Run `pmb setup`, then send a prompt.",
      ),
    ];
  }
  const [hooks, tools] = ["hook", "tool"].map((type) => calls.filter((call) => call.type === type));
  return [
    toolbar(
      `Milliseconds, for the whole workspace, since ${moment(since ?? 0)}. Hook times are measured inside the process, without process start.`,
    ),
    trouble,
    card(
      "Hooks",
      `Deadline ${number(deadline_ms)} ms`,
      hooks.length ? table(hooks, deadline_ms) : note("No hook has run yet. `pmb doctor` checks them."),
    ),
    card(
      "Tools",
      "Over MCP",
      tools.length
        ? table(tools)
        : note("No agent has called a tool yet. Calls appear here as they are made."),
    ),
  ];
}
