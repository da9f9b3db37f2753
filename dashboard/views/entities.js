// The files, symbols and names that memories mention.

import { read } from "../api.js";
import { kindFilter, textFilter, total } from "../controls.js";
import { h } from "../dom.js";
import { entityList, entityPanel } from "../entity.js";
import { empty, toolbar } from "../parts.js";
import { keeperOfFirst, to } from "../router.js";

/** @param {Params} params */
export async function entities({ q = "", kind, entity, cursor, from }) {
  const shownFirst = keeperOfFirst();
  const found = await read("entities", { query: q, kind, cursor });
  if (!found.paging.total && !q && !kind && !entity) {
    return empty(
      "No entities yet",
      "Files, symbols and packages are picked out of memories. `pmb index project` adds those of your code.",
    );
  }
  const name = entity ?? shownFirst(found.entities[0]?.name);
  const onMap = h("a.button", { href: to("map", { entity: name }) }, "Show on the map");
  return [
    toolbar(
      "",
      textFilter("Filter entities", { entity: null, from: null }),
      kindFilter(found.kinds),
      total(found.paging, "entity", "entities"),
    ),
    h(
      "div.split",
      { "data-chosen": Boolean(entity) },
      entityList(found, name),
      name && (await entityPanel(name, from, onMap)),
    ),
  ];
}
