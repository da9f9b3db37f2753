// Pairs that may say the same thing, side by side.

import { read, write } from "../api.js";
import { button, pager } from "../controls.js";
import { h } from "../dom.js";
import { count, percent } from "../format.js";
import { badge, byline, card, difference, empty, memoryLink, memoryText, toolbar } from "../parts.js";

/** The server returns the pair only if both of its notes are live. @param {Changed} pair */
const reopened = ({ kept }) =>
  kept
    ? "The pair waits for review again."
    : "The decision is taken back, but one of the two stays archived.";

/** @param {Pair} pair */
function pendingCard({ id, relation, cosine, kept, other }) {
  const side = (/** @type {Memory} */ memory, /** @type {Memory} */ rival, /** @type {string} */ action) =>
    h(
      "div.side",
      memoryLink("content", memory, difference(memory, rival)),
      byline(memory, h("span", `from ${memory.origin}`)),
      button("Merge into this one", () => write("settle", { id, action }, "Merged.")),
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
      button("Keep both", () => write("settle", { id, action: "keep" }, "Both are kept.")),
    ),
    h("div.sides", side(kept, other, "merge"), side(other, kept, "merge_reversed")),
  );
}

/** A note may have been restored or archived since, so each is shown as it is now. @param {Pair} pair */
function decidedRow({ id, state, kept, other }) {
  const side = (/** @type {Memory} */ memory) =>
    memory.archived_at ? h("del", memoryText(memory)) : memoryText(memory);
  const isMerged = state === "merged" && Boolean(other.archived_at);
  const outcome = state !== "merged" ? "both kept" : isMerged ? "merged" : "restored since its merge";
  return h(
    "div.item",
    { "data-key": id },
    h("div.grow", side(kept), side(other)),
    h(
      "div.actions",
      badge(outcome),
      button(isMerged ? "Undo merge" : "Reopen", () => write("settle", { id, action: "undo" }, reopened)),
    ),
  );
}

/** @param {Params} params */
export async function duplicates({ cursor, decided: decided_cursor }) {
  const { pending, decided, pending_paging, decided_paging } = await read("duplicates", {
    pending_cursor: cursor,
    decided_cursor,
  });
  return [
    pending.length
      ? [
          toolbar(
            `${count(pending_paging.total, "pair")} may say the same thing, or contradict each other. A merge archives one, and can be undone.`,
          ),
          h("div.stack", { "data-list": "cursor" }, pending.map(pendingCard)),
          pager(pending_paging, "pairs"),
        ]
      : empty(
          "No duplicates to review",
          "Doubtful pairs wait here for you. `pmb dedupe` checks every note now.",
        ),
    decided.length > 0 &&
      card(
        "Decided",
        count(decided_paging.total, "pair"),
        h("div", { "data-list": "decided" }, decided.map(decidedRow)),
        pager(decided_paging, "pairs", { name: "decided" }),
      ),
  ];
}
