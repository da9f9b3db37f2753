// What was asked, answered and run: a list or a search, and a reader beside it.

import { messageOf, Offline, read } from "../api.js";
import { backLink, pager, textFilter } from "../controls.js";
import { h } from "../dom.js";
import { count, day } from "../format.js";
import { inline } from "../highlight.js";
import { empty, note, toolbar } from "../parts.js";
import { reader } from "../reader.js";
import { here, keeperOfFirst } from "../router.js";

/** The parameters of the reader, which a new choice clears. */
const CLOSED = { open: null, at: null, earlier: null, later: null };

/** @typedef {{ open: string, at?: string, text: Child, facts: (string | null | undefined)[], date: string }} Listed */

/** @param {Replies["conversation_page"]} page @returns {Listed[]} */
const entriesOf = ({ conversations, passages }) => [
  ...conversations.map(({ session, request, project, host, turns, date }) => ({
    open: session,
    text: request,
    facts: [project, host, count(turns, "turn")],
    date,
  })),
  ...passages.map(({ ulid, message, matched, project, host, date }) => ({
    open: ulid,
    at: String(message),
    text: inline(matched),
    facts: [project, host],
    date,
  })),
];

/** @param {Params} params */
export async function conversations({ q = "", cursor, open, at, earlier, later }) {
  const shownFirst = keeperOfFirst();
  const page = await read("conversation_page", { query: q, cursor });
  const [entries, isSearch, { total }] = [entriesOf(page), Boolean(q.trim()), page.paging];
  if (!entries.length && !q && !open) {
    return empty(
      "No conversations yet",
      "Each turn is kept as it ends, unless `conversations.enabled` is off. `pmb import claude-code` brings in past ones.",
    );
  }
  const found = page.is_cut
    ? `The ${total} best passages; add a word to narrow them`
    : `${count(total, "passage")}, best first`;
  const search = toolbar(
    "",
    textFilter("Search conversations", CLOSED),
    h("span.hint", isSearch ? found : count(total, "conversation")),
  );
  if (!entries.length && !open)
    return [search, empty("Nothing matches", "Try other words, or all projects.")];

  // A search keeps its order, but a new conversation must not take the place of the one being read.
  const first = () => (isSearch ? entries[0] : { open: shownFirst(entries[0].open) ?? "", at: undefined });
  const chosen = open ? { open, at } : first();
  const row = (/** @type {Listed} */ entry) =>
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
  const shown = await reader(chosen.open, { at: chosen.at, earlier, later }).catch((error) => {
    if (error instanceof Offline) throw error;
    return empty("This conversation cannot be shown", messageOf(error));
  });
  return [
    search,
    h(
      "div.split",
      { "data-chosen": Boolean(open) },
      h(
        "div.card.pane",
        h(
          "div.scroll",
          { "data-key": `${q} ${cursor}`, "data-list": "cursor" },
          entries.length ? entries.map(row) : note("Nothing is listed here."),
        ),
        pager(page.paging, isSearch ? "passages" : "conversations", { isRanked: isSearch }),
      ),
      h(
        "section.detail.stack",
        { "data-key": `${chosen.open} ${chosen.at}`, "aria-label": "Conversation", tabindex: 0 },
        backLink("link.back", CLOSED, q ? "All results" : "All conversations"),
        shown,
      ),
    ),
  ];
}
