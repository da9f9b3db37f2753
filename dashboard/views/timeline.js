// The journal: a row for each day, a lane for each project.

import { read } from "../api.js";
import { pager } from "../controls.js";
import { h } from "../dom.js";
import { clock, day } from "../format.js";
import { inline } from "../highlight.js";
import { empty, flags, label, memoryLink } from "../parts.js";

const PAGE = 100;
const MOST_LANES = 4;
const OTHERS = "Other projects";

/** @param {Params} params */
export async function timeline({ before }) {
  const [entries, { projects }] = await Promise.all([
    read("timeline", { before: before ? Number(before) : null, limit: PAGE }),
    read("projects"),
  ]);
  if (!entries.length) {
    const next =
      "Commits, fixes and decisions appear here as your agents work. Run `pmb setup` to connect them.";
    return [empty("The journal is empty", next), pager(entries, PAGE)];
  }
  const projectOf = (/** @type {Memory} */ memory) => memory.project ?? "Global";
  // In the order of the switcher, so that lanes stay put as entries arrive.
  const present = new Set(entries.map(projectOf));
  const names = [...new Set([...projects.map(({ name }) => name), ...present])].filter((name) =>
    present.has(name),
  );
  const lanes = names.length > MOST_LANES ? [...names.slice(0, MOST_LANES - 1), OTHERS] : names;
  const laneOf = (/** @type {Memory} */ memory) =>
    lanes.includes(projectOf(memory)) ? projectOf(memory) : OTHERS;
  const entry = (/** @type {Memory} */ memory) =>
    memoryLink(
      "entry",
      memory,
      h(
        "span.meta",
        label(memory.kind),
        flags(memory),
        laneOf(memory) === OTHERS && projectOf(memory),
        h("time", clock(memory.timestamp)),
      ),
      h("span.text", inline(memory.content)),
    );
  const days = [...Map.groupBy(entries, (memory) => memory.date)].map(([date, memories]) =>
    h(
      "section.day",
      { "data-key": date },
      h("h2", day(date), h("small", day(date, { weekday: "long" }))),
      lanes.map((lane) =>
        h(
          "div.lane",
          { "data-key": lane, role: "group", "aria-label": lane },
          memories.filter((memory) => laneOf(memory) === lane).map(entry),
        ),
      ),
    ),
  );
  const head = h(
    "div.lane-names",
    h("span"),
    lanes.map((lane) => h("span.line", lane)),
  );
  return [h("div.lanes", { "--lanes": lanes.length }, head, days), pager(entries, PAGE)];
}
