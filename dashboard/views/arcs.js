// Threads of related work.

import { read } from "../api.js";
import { h } from "../dom.js";
import { count, day } from "../format.js";
import { inline } from "../highlight.js";
import { badge, card, dot, empty, memoryLink, toolbar, when } from "../parts.js";

const STEPS_SHOWN = 4;

/** @param {Memory} memory */
const step = (memory) =>
  memoryLink("step", memory, dot(memory.kind), h("span.line", inline(memory.content)), when(memory));

/** @param {Replies["arcs"][0]} arc */
function thread({ title, active, from, to, n_events, steps }) {
  const earlier = steps.slice(STEPS_SHOWN);
  const span = from === to ? day(from) : `${day(from)} – ${day(to)}`;
  return card(
    title,
    h("div.meta", h("span", count(n_events, "step")), h("span", span), badge(active ? "active" : "quiet")),
    h(
      "div.steps.padded",
      steps.slice(0, STEPS_SHOWN).map(step),
      earlier.length > 0 && h("details", h("summary", `${earlier.length} earlier`), earlier.map(step)),
    ),
  );
}

export async function arcs() {
  const found = await read("arcs");
  if (!found.length) {
    return empty(
      "No arcs yet",
      "An arc forms when several pieces of work touch the same files. Keep working with your agent, or run `pmb index history`.",
    );
  }
  return [
    toolbar("Threads of work that touch the same files and names, each with its latest step first."),
    found.map(thread),
  ];
}
