// How long hooks and tools really took, and what went wrong in them.

import { read } from "../api.js";
import { h } from "../dom.js";
import { capital, moment, number } from "../format.js";
import { bar, card, dot, empty, label, note, toolbar } from "../parts.js";

const RANKS = /** @type {const} */ (["p50", "p95", "p99", "max"]);

/** @param {Replies["performance"]["calls"]} calls @param {Record<string, number>} [missed] Only hooks have a deadline. */
function table(calls, missed, deadline = Infinity) {
  const top = Math.max(...calls.map((call) => call.p95), 0.001);
  const row = (/** @type {(typeof calls)[0]} */ call) =>
    h(
      "tr",
      { "data-key": call.name },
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
        h(
          "td",
          { "data-rank": rank, "data-late": call[rank] > deadline },
          call.calls ? call[rank].toFixed(call[rank] < 100 ? 1 : 0) : "–",
        ),
      ),
      missed && h("td", { "data-late": missed[call.name] > 0 }, number(missed[call.name] ?? 0)),
    );
  const legend = h("th.spread", h("div.meta", label("accent", "p50"), label("pale", "p95")));
  const head = h(
    "tr",
    h("th", "Name"),
    legend,
    ["Calls", ...RANKS].map((name) => h("th", { scope: "col", "data-rank": name }, name)),
    missed && h("th", { scope: "col" }, "Missed"),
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

/** @param {Replies["performance"]["never_ran"]} idle */
function idleCard(idle) {
  const rows = idle.map(({ host, event, hook, is_rare }) =>
    h(
      "p.finding",
      dot(is_rare ? "grey" : "warning"),
      h(
        "span",
        h("b", `${host} ${event}`),
        ` has never run ${hook}`,
        is_rare && "; few sessions have this event",
      ),
    ),
  );
  const advice = "An agent reads its hooks when it starts, so restart it. `pmb doctor` checks the rest.";
  return card("Hooks that never ran", "Installed, but not seen", h("div.padded", rows), note(advice));
}

export async function performance() {
  const { calls, since, deadline_ms, faults, missed, never_ran } = await read("performance");
  const trouble = [faults.length > 0 && faultsCard(faults), never_ran.length > 0 && idleCard(never_ran)];
  const [hooks, tools] = ["hook", "tool"].map((type) => calls.filter((call) => call.type === type));
  // A hook that was stopped at its deadline has left no timing.
  for (const name of Object.keys(missed).filter((name) => hooks.every((hook) => hook.name !== name))) {
    hooks.push({ name, type: "hook", calls: 0, p50: 0, p95: 0, p99: 0, max: 0 });
  }
  if (!hooks.length && !tools.length) {
    return [
      trouble,
      empty(
        "Nothing is timed yet",
        "Each hook and tool call is timed as your agent makes it. Run `pmb setup`, then send a prompt.",
      ),
    ];
  }
  return [
    toolbar(
      `Milliseconds, for the whole workspace${since ? `, since ${moment(since)}` : ""}. Hook times are measured inside the process, without process start.`,
    ),
    card(
      "Hooks",
      `Deadline ${number(deadline_ms)} ms; misses count for this week`,
      hooks.length
        ? table(hooks, missed, deadline_ms)
        : note("No hook has run yet. `pmb doctor` checks them."),
    ),
    trouble,
    card(
      "Tools",
      "Over MCP",
      tools.length
        ? table(tools)
        : note("No agent has called a tool yet. Calls appear here as they are made."),
    ),
  ];
}
