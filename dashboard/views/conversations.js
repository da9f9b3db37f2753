// What was asked, answered and run: a list or a search, and a reader beside it.

import { messageOf, Offline, read } from "../api.js";
import { textFilter } from "../controls.js";
import { h } from "../dom.js";
import { count, day, number } from "../format.js";
import { inline } from "../highlight.js";
import { empty, note, toolbar } from "../parts.js";
import { reader } from "../reader.js";
import { here } from "../router.js";

const PAGE = 50;
/** The parameters of the reader, which a new choice clears. */
const CLOSED = { open: null, at: null, earlier: null, later: null };

/** @typedef {{ open: string, at?: string, text: Child, facts: (string | null | undefined)[], date: string }} Entry */
/** @typedef {{ entries: Entry[], about: string, pager?: Child }} Listing */

/** @param {number} offset @returns {Promise<Listing>} */
async function newest(offset) {
  const { total, next_offset, conversations } = await read("conversations", { offset, limit: PAGE });
  const entries = conversations.map(({ session, request, project, host, turns, date }) => ({
    open: session,
    text: request,
    facts: [project, host, count(turns, "turn")],
    date,
  }));
  const link = (/** @type {string} */ text, /** @type {number} */ offset) =>
    h("a.button", { href: here({ offset, ...CLOSED }), "data-key": text }, text);
  const links = [
    offset > 0 && link("Newer", Math.max(0, offset - PAGE)),
    next_offset !== null && link("Older", next_offset),
  ];
  const isPaged = links.some(Boolean);
  const range =
    isPaged && entries.length ? `${number(offset + 1)}–${number(offset + entries.length)} of ` : "";
  return { entries, about: range + count(total, "conversation"), pager: isPaged && h("div.pager", links) };
}

/** @param {string} query @returns {Promise<Listing>} */
async function matching(query) {
  const entries = (await read("passages", { query })).map((passage) => ({
    open: passage.ulid,
    at: String(passage.message),
    text: inline(passage.matched),
    facts: [passage.project, passage.host],
    date: passage.date,
  }));
  return { entries, about: entries.length ? `${count(entries.length, "passage")}, best first` : "" };
}

/** @param {Params} params */
export async function conversations({ q = "", offset, open, at, earlier, later }) {
  const { entries, about, pager } = await (q.trim() ? matching(q) : newest(Number(offset ?? 0)));
  if (!entries.length && !q && !offset && !open) {
    return empty(
      "No conversations yet",
      "Each turn is kept as it ends, unless `conversations.enabled` is off. `pmb import claude-code` brings in past ones.",
    );
  }
  const search = toolbar(
    "",
    textFilter("Search conversations", { offset: null, ...CLOSED }),
    h("span.hint", about),
  );
  if (!entries.length && q && !open)
    return [search, empty("Nothing matches", "Try other words, or all projects.")];

  const chosen = open ? { open, at } : entries[0];
  const row = (/** @type {Entry} */ entry) =>
    h(
      "a.session",
      {
        href: here({ ...CLOSED, open: entry.open, at: entry.at }),
        "data-key": `${entry.open} ${entry.at}`,
        "aria-current": entry.open === chosen.open && entry.at === chosen.at,
      },
      h("span.text", entry.text),
      h(
        "span.meta",
        entry.facts.map((fact) => fact && h("span", fact)),
        h("time", day(entry.date)),
      ),
    );
  const shown =
    chosen &&
    (await reader(chosen.open, { at: chosen.at, earlier, later }).catch((error) => {
      if (error instanceof Offline) throw error;
      return empty("This conversation cannot be shown", messageOf(error));
    }));
  /** @type {Handler} */
  const onkeydown = (event) => {
    if (event.key !== "Escape") return;
    const current = document.querySelector(".session[aria-current=true]");
    if (current instanceof HTMLElement) current.focus();
  };
  return [
    search,
    h(
      "div.split",
      { "data-chosen": Boolean(open) },
      h(
        "div.card.pane",
        h(
          "div.scroll",
          { "data-key": `${q} ${offset}` },
          entries.length ? entries.map(row) : note("Nothing is listed here."),
          pager,
        ),
      ),
      chosen &&
        h(
          "section.detail.stack",
          { "data-key": `${chosen.open} ${chosen.at}`, "aria-label": "Conversation", tabindex: 0, onkeydown },
          h("a.link.back", { href: here(CLOSED) }, q ? "All results" : "All conversations"),
          shown,
        ),
    ),
  ];
}
