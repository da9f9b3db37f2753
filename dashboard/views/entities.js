// The files, symbols and names that memories mention.

import { read } from "../api.js";
import { kindFilter, textFilter } from "../controls.js";
import { h } from "../dom.js";
import { entityList, entityPanel } from "../entity.js";
import { empty, toolbar } from "../parts.js";
import { to } from "../router.js";

/** @param {Params} params */
export async function entities({ q = "", kind, entity }) {
  const { entities: found, kinds } = await read("entities", { query: q, kind });
  if (!found.length && !q && !kind && !entity) {
    return empty(
      "No entities yet",
      "Files, symbols and packages are picked out of memories. `pmb index project` adds those of your code.",
    );
  }
  const name = entity ?? found[0]?.name;
  const panel =
    name &&
    (await entityPanel(name, h("a.button", { href: to("map", { entity: name }) }, "Show on the map")));
  return [
    toolbar("", textFilter("Filter entities", { entity: null }), kindFilter(kinds)),
    h(
      "div.split",
      { "data-chosen": Boolean(entity) },
      h("div.card.pane", entityList(found, name)),
      panel && h("div.card.pane.detail", panel),
    ),
  ];
}
