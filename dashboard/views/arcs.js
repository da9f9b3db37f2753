// Threads of related work.

import { read } from "../api.js";
import { pager, range } from "../controls.js";
import { h } from "../dom.js";
import { count, day } from "../format.js";
import { inline } from "../highlight.js";
import { badge, dot, empty, memoryLink, toolbar, when } from "../parts.js";

/** The server takes an arc's title from as many steps. */
const STEPS_SHOWN = 4;

/** @param {Memory} memory */
const step = (memory) =>
  memoryLink("step", memory, dot(memory.kind), h("span.line", inline(memory.content)), when(memory));

/** @param {Replies["arc_page"]["rows"][0]} arc */
function thread({ id, title, active, from, to, n_events, steps }) {
  const earlier = steps.slice(STEPS_SHOWN);
  const span = from === to ? day(from) : `${day(from)} – ${day(to)}`;
  const facts = [steps[0].project ?? "global", count(n_events, "step"), span].map((fact) => h("span", fact));
  return h(
    "section.card",
    { "data-key": id },
    h("header", h("h2", title), h("div.meta", facts, badge(active ? "active" : "quiet"))),
    h(
      "div.steps.padded",
      steps.slice(0, STEPS_SHOWN).map(step),
      earlier.length > 0 && h("details", h("summary", `${earlier.length} earlier`), earlier.map(step)),
    ),
  );
}

/** @param {Params} params */
export async function arcs({ cursor }) {
  const { rows, paging } = await read("arc_page", { cursor });
  const none = empty(
    "No arcs yet",
    "An arc forms when several pieces of work touch the same files. Keep working with your agent, or run `pmb index history`.",
  );
  if (!rows.length && paging.count === paging.total) return none;
  return [
    toolbar(
      `Threads of work that touch the same files and names, each with its latest step first. ${count(rows.length, "arc")} in ${range(paging)} pieces of work.`,
    ),
    h("div.stack", { "data-list": "cursor" }, rows.map(thread)),
    pager(paging, "pieces of work"),
  ];
}
