// The rules that agents are given, how they fare, and those that wait for a decision.

import { acceptsTeamLoss, read, write } from "../api.js";
import { button } from "../controls.js";
import { h } from "../dom.js";
import { editMemory } from "../drawer.js";
import { capital, number } from "../format.js";
import { badge, bar, byline, card, empty, memoryText } from "../parts.js";
import { to } from "../router.js";

const DONE = {
  approve: "Approved",
  retire: "Retired",
  enforce: "Enforced",
  relax: "No longer enforced",
  promote: "Made global",
};
const STATES = { USEFUL: ["useful", "green"], UNVERIFIED: ["unverified", "grey"], DEAD: ["ignored", "red"] };
/** What is most likely to be done about each reason for a review. @type {Record<string, keyof DONE>} */
const REMEDIES = {
  draft: "approve",
  "often broken": "enforce",
  "in several projects": "promote",
  "a newer note would replace it": "approve",
  "no longer injected": "approve",
};

/** @param {Memory} lesson @param {keyof DONE | undefined} first */
function actions({ ulid: id }, first, isPrimary = false) {
  const restore = () => write("restore", { id }, "Restored");
  const rule = (/** @type {keyof DONE} */ ruling) => async () => {
    if (["retire", "promote"].includes(ruling) && !(await acceptsTeamLoss(id))) return;
    await write("decide", { id, ruling }, DONE[ruling], ruling === "retire" ? restore : undefined);
  };
  return h(
    "div.actions",
    first &&
      button(first === "promote" ? "Make global" : capital(first), rule(first), {
        "data-primary": isPrimary,
      }),
    button("Edit", () => editMemory(id)),
    button("Retire", rule("retire"), { "data-danger": true }),
  );
}

/** @param {Replies["lessons"]["review"][0]} lesson */
const waitingRow = (lesson) =>
  h(
    "div.item",
    { "data-key": lesson.ulid + lesson.reason },
    h(
      "div.grow",
      memoryText(lesson),
      byline(lesson, !lesson.draft && badge(lesson.reason, "amber")),
      lesson.proposal && h("div.meta", `The newer note: ${lesson.proposal}`),
    ),
    actions(lesson, REMEDIES[lesson.reason], true),
  );

/** @param {Lesson} lesson */
function standingRow(lesson) {
  const { shown, followed, ignored } = lesson;
  const whole = Math.max(1, shown, followed + ignored);
  const [state, tone] = STATES[lesson.state];
  const tally = (/** @type {[string, number]} */ [name, value]) =>
    h("span", h("b", number(value)), ` ${name}`);
  return h(
    "div.item",
    { "data-key": lesson.ulid },
    h("div.grow", memoryText(lesson), byline(lesson, badge(state, tone))),
    h(
      "div.follow",
      bar([
        ["green", followed / whole],
        ["red", ignored / whole],
      ]),
      h("div.meta", Object.entries({ shown, followed, ignored }).map(tally)),
    ),
    actions(lesson, lesson.enforced ? "relax" : "enforce"),
  );
}

export async function lessons() {
  const { lessons: standing, review, waiting } = await read("lessons", { limit: 300 });
  if (!standing.length && !waiting) {
    const add = h("a.button", { href: to("memories", { add: 1 }) }, "Add a memory");
    return empty(
      "No lessons yet",
      'Correct your agent and pmb drafts a lesson, or run `pmb learn "Use pnpm, never npm"`.',
      add,
    );
  }
  return [
    waiting > 0 && card("To review", `${number(waiting)} waiting`, review.map(waitingRow)),
    standing.length > 0 &&
      card("Standing lessons", "The guard stops what an enforced lesson forbids", standing.map(standingRow)),
  ];
}
