// Every memory, by kind or by search, and a form to add one.

import { read, write } from "../api.js";
import { button, form, kindFilter, pager, segments, select, submit, textFilter } from "../controls.js";
import { h } from "../dom.js";
import { icon } from "../icons.js";
import { empty, memoryList, toolbar } from "../parts.js";
import { go } from "../router.js";

const PAGE = 100;
const WRITTEN_KINDS = ["fact", "lesson", "decision", "failure", "goal"];

/** @param {string} place */
function composer(place) {
  const text = h("textarea", {
    name: "text",
    "aria-label": "New memory",
    placeholder: "What should your agents remember?",
    required: true,
    rows: 3,
  });
  // It is only connected if it is new; otherwise the one on the page was kept.
  requestAnimationFrame(() => text.focus());
  return form(
    "composer",
    async (values) => (await write("add", values, "Remembered")) && go({ add: null }, true),
    text,
    h(
      "div.actions",
      select(
        { name: "kind", "aria-label": "Kind of the new memory" },
        WRITTEN_KINDS.map((kind) => [kind, kind]),
        "fact",
      ),
      h("span.hint.grow", place),
      button("Cancel", () => go({ add: null }, true)),
      submit("Remember"),
    ),
  );
}

/** @param {Params} params */
export async function memories({ q = "", kind, archived, before, add, project }) {
  const [found, { kinds, projects, current }] = await Promise.all([
    read("memories", {
      query: q,
      kinds: kind ? [kind] : [],
      archived: Boolean(archived),
      before: before ? Number(before) : null,
      limit: PAGE,
    }),
    read("projects"),
  ]);
  const home = projects.find(({ id }) => id === (project ?? current));
  const nothing = () => {
    if (q || kind) return empty("Nothing matches", "Try other words, another kind or all projects.");
    if (archived)
      return empty("Nothing is archived", "What you forget waits here, where you can restore it.");
    return empty("No memories yet", 'Add one here, or run `pmb fact "The API listens on port 8080"`.');
  };
  return [
    toolbar(
      "",
      textFilter("Filter memories"),
      kindFilter(kinds),
      segments("Shelf", "archived", [
        ["", "Live"],
        ["1", "Archived"],
      ]),
      h("span.grow"),
      button([icon("plus"), "Add"], () => go({ add: 1 }), { "data-primary": !add }),
    ),
    add && composer(home ? `In ${home.name}` : ""),
    found.length ? h("div.card", memoryList(found)) : nothing(),
    !q && pager(found, PAGE),
  ];
}
