// Every memory, by kind or by search, and a form to add one.

import { read } from "../api.js";
import { button, kindFilter, pager, segments, textFilter, total } from "../controls.js";
import { h } from "../dom.js";
import { composer } from "../editor.js";
import { icon } from "../icons.js";
import { empty, memoryList, toolbar } from "../parts.js";
import { go } from "../router.js";

/** @param {Params} params */
export async function memories({ q = "", kind, archived, cursor, add, project }) {
  const [{ rows, paging }, workspace] = await Promise.all([
    read("memory_page", { query: q, kinds: kind ? [kind] : [], archived: Boolean(archived), cursor }),
    read("projects"),
  ]);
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
      kindFilter(workspace.kinds),
      segments("Shelf", "archived", [
        ["", "Live"],
        ["1", "Archived"],
      ]),
      total(paging, "memory", "memories"),
      h("span.grow"),
      button([icon("plus"), "Add"], () => go({ add: kind ?? "fact" }), { "data-primary": !add }),
    ),
    add && composer(add, project ?? workspace.here?.id ?? "", workspace),
    rows.length ? h("div.card", { "data-list": "cursor" }, memoryList(rows)) : nothing(),
    pager(paging, "memories", { isRanked: Boolean(q) }),
  ];
}
