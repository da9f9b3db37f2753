// The rules that agents are given, and how they fare.

import { acceptsTeamLoss, read, write } from "../api.js";
import { button, pager, segments, textFilter, total } from "../controls.js";
import { h } from "../dom.js";
import { editMemory } from "../drawer.js";
import { number } from "../format.js";
import { inline } from "../highlight.js";
import { badge, bar, byline, empty, memoryText, toolbar } from "../parts.js";
import { to } from "../router.js";
import { enforceButton } from "../rules.js";

const STATES = {
  USEFUL: ["useful", "green"],
  UNVERIFIED: ["unverified", "grey"],
  DEAD: ["not working", "red"],
};
const STANDINGS = [
  ["", "All"],
  ["enforced", "Enforced"],
  ["ignored", "Not working"],
];

/** @param {Lesson} lesson */
function row(lesson) {
  const { ulid: id, shown, followed, ignored } = lesson;
  const whole = Math.max(1, shown, followed + ignored);
  const [state, tone] = STATES[lesson.state];
  const tally = (/** @type {[string, number]} */ [name, value]) =>
    h("span", h("b", number(value)), ` ${name}`);
  const retire = async () => {
    if (await acceptsTeamLoss(id)) await write("decide", { id, ruling: "retire" }, "Retired.");
  };
  return h(
    "div.item",
    { "data-key": id },
    h(
      "div.grow",
      memoryText(lesson),
      byline(lesson, badge(state, tone)),
      lesson.denials && h("p.hint", inline(lesson.denials)),
    ),
    h(
      "div.follow",
      bar([
        ["green", followed / whole],
        ["red", ignored / whole],
      ]),
      h("div.meta", Object.entries({ shown, followed, ignored }).map(tally)),
    ),
    h(
      "div.actions",
      enforceButton(lesson),
      button("Edit", () => editMemory(id)),
      button("Retire", retire, { "data-danger": true }),
    ),
  );
}

/** @param {Params} params */
export async function lessons({ q = "", only, cursor }) {
  const standing = STANDINGS.find(([name]) => name === only)?.[0] || null;
  const { rows, paging } = await read("lesson_page", { query: q, only: standing, cursor });
  const add = h("a.button", { href: to("memories", { add: "lesson" }) }, "Add a lesson");
  if (!rows.length && !q && !standing) {
    const next =
      'Correct your agent and pmb drafts a lesson for the inbox, or run `pmb learn "Use pnpm, never npm"`.';
    return empty("No lessons yet", next, add);
  }
  return [
    toolbar(
      "",
      textFilter("Filter lessons"),
      segments("Which lessons", "only", STANDINGS),
      total(paging, "lesson"),
      h("span.grow"),
      add,
    ),
    rows.length
      ? h("section.card", { "aria-label": "Standing lessons", "data-list": "cursor" }, rows.map(row))
      : empty("Nothing matches", "Try other words, all lessons or all projects."),
    pager(paging, "lessons", { isRanked: Boolean(q) }),
  ];
}
