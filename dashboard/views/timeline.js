// The journal: a row for each day, a lane for each project.

import { read } from "../api.js";
import { pager, total } from "../controls.js";
import { h } from "../dom.js";
import { clock, day } from "../format.js";
import { inline } from "../highlight.js";
import { empty, flags, label, memoryLink, toolbar } from "../parts.js";
import { go } from "../router.js";

const MOST_LANES = 4;
const OTHERS = "Other projects";
/** These kinds are imported by the thousand, and tell nothing of a day. */
const UNDATED = ["message", "code", "document"];

/** @param {Memory} memory @param {boolean} namesProject */
const entry = (memory, namesProject) =>
  memoryLink(
    "entry",
    memory,
    h(
      "span.meta",
      label(memory.kind),
      flags(memory),
      namesProject && (memory.project ?? "global"),
      h("time", clock(memory.timestamp)),
    ),
    h("span.text", inline(memory.content)),
  );

/** @param {Params} params */
export async function timeline({ cursor, day: until }) {
  const { projects, kinds } = await read("projects");
  const dated = kinds.filter((kind) => !UNDATED.includes(kind));
  const { rows, paging } = await read("memory_page", { kinds: dated, cursor, day: until });
  if (!rows.length) {
    const next =
      "Commits, fixes and decisions appear here as your agents work. Run `pmb setup` to connect them.";
    return empty("The journal is empty", next);
  }
  // The largest projects come first, so that lanes stay put as entries arrive.
  const present = new Set(rows.flatMap((memory) => memory.project ?? []));
  const names = [...new Set([...projects.map(({ label }) => label), ...present])].filter((name) =>
    present.has(name),
  );
  const lanes = names.length > MOST_LANES ? [...names.slice(0, MOST_LANES - 1), OTHERS] : names;
  if (!lanes.length) lanes.push("Global");
  // A global memory belongs to every lane, so it has none of its own and stands in the first.
  const laneOf = (/** @type {Memory} */ { project }) =>
    project === null ? lanes[0] : lanes.includes(project) ? project : OTHERS;
  const days = [...Map.groupBy(rows, (memory) => memory.date)].map(([date, memories]) =>
    h(
      "section.day",
      { "data-key": date },
      h("h2", day(date), h("small", day(date, { weekday: "long" }))),
      lanes.map((lane) =>
        h(
          "div.lane",
          { "data-key": lane, role: "group", "aria-label": lane },
          memories
            .filter((memory) => laneOf(memory) === lane)
            .map((memory) => entry(memory, memory.project !== lane)),
        ),
      ),
    ),
  );
  /** @type {Handler} */
  const onchange = ({ currentTarget: input }) => {
    if (input.validity.valid) go({ day: input.value, cursor: null });
  };
  const date = h("input", {
    type: "date",
    min: "1971-01-01",
    value: until ?? "",
    "data-address": true,
    onchange,
  });
  const head = h(
    "div.lane-names",
    h("span"),
    lanes.map((lane) => h("span.line", lane)),
  );
  return [
    toolbar("", h("label.field", "Go to", date), total(paging, "entry", "entries")),
    h("div.lanes", { "--lanes": lanes.length, "data-list": "cursor" }, head, days),
    pager(paging, "entries"),
  ];
}
