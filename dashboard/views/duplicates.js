// Pairs that may say the same thing, side by side.

import { read, write } from "../api.js";
import { button } from "../controls.js";
import { h } from "../dom.js";
import { percent } from "../format.js";
import { badge, byline, card, empty, memoryLink, memoryText, toolbar } from "../parts.js";

/** @param {number} id */
const undo = (id) => write("settle", { id, action: "undo" }, "The pair waits for review again");

/** Marks the words that the other lacks. @param {Memory} memory @param {Memory} other */
function difference(memory, other) {
  const words = (/** @type {Memory} */ { content }) => content.split(/([\p{L}\p{N}]+)/u);
  const theirs = new Set(words(other));
  return words(memory).map((word, n) => (n % 2 && !theirs.has(word) ? h("mark", word) : word));
}

/** @param {Pair} pair */
function pendingCard({ id, relation, cosine, kept, other }) {
  const side = (/** @type {Memory} */ memory, /** @type {Memory} */ rival, /** @type {string} */ action) =>
    h(
      "div.side",
      memoryLink("content", memory, difference(memory, rival)),
      byline(memory, h("span", `from ${memory.origin}`)),
      button("Merge into this one", () =>
        write("settle", { id, action }, "Merged; the other is archived", () => undo(id)),
      ),
    );
  return h(
    "section.card.pair",
    { "data-key": id },
    h(
      "header",
      h(
        "div.meta",
        badge(relation, relation.startsWith("conflict") ? "red" : "amber"),
        cosine !== null && `${percent(cosine)} alike`,
      ),
      button("Keep both", () => write("settle", { id, action: "keep" }, "Both are kept", () => undo(id))),
    ),
    h("div.sides", side(kept, other, "merge"), side(other, kept, "merge_reversed")),
  );
}

/** @param {Pair} pair */
const decidedRow = ({ id, state, kept, other }) =>
  h(
    "div.item",
    { "data-key": id },
    h("div.grow", memoryText(kept), state === "merged" ? h("del", memoryText(other)) : memoryText(other)),
    h(
      "div.actions",
      badge(state === "merged" ? "merged" : "both kept"),
      button(state === "merged" ? "Undo merge" : "Reopen", () => undo(id)),
    ),
  );

export async function duplicates() {
  const { pending, decided } = await read("duplicates");
  return [
    pending.length
      ? [
          toolbar(
            "These may say the same thing, or contradict each other. A merge archives one, and can be undone.",
          ),
          pending.map(pendingCard),
        ]
      : empty(
          "No duplicates to review",
          "Doubtful pairs wait here for you. `pmb dedupe` checks every note now.",
        ),
    decided.length > 0 && card("Decided", null, decided.map(decidedRow)),
  ];
}
