// Entities as the Map and the Entities view both show them.

import { messageOf, Offline, read } from "./api.js";
import { backLink, pager } from "./controls.js";
import { h } from "./dom.js";
import { count, number } from "./format.js";
import { icon } from "./icons.js";
import { bar, dot, label, memoryList, note, written } from "./parts.js";
import { here } from "./router.js";

const NEIGHBOURS = 10;

/** @param {Replies["entities"]} page @param {string} [chosen] */
export function entityList({ entities, paging }, chosen) {
  const most = Math.max(...entities.map((entity) => entity.n_mentions));
  const row = (/** @type {Entity} */ entity) =>
    h(
      "a.entity",
      {
        href: here({ entity: entity.name, from: null }),
        "data-key": entity.name,
        "aria-current": entity.name === chosen,
        title: entity.kind,
      },
      dot(entity.kind),
      h(
        "span.grow",
        written(entity)
          .split(/(?<=\/)/)
          .map((part) => [part, h("wbr")]),
      ),
      bar([[entity.kind, entity.n_mentions / most]]),
      h("span.figure", number(entity.n_mentions)),
    );
  return h(
    "section.card.pane",
    { "aria-label": "Entities" },
    h(
      "div.scroll",
      { "data-key": `from ${paging.previous}`, "data-list": "cursor" },
      entities.map(row),
      !entities.length && note("No entity matches."),
    ),
    pager(paging, "entities", { isRanked: true }),
  );
}

/** @param {string} name @param {string | undefined} cursor @param {Child} [action] */
export async function entityPanel(name, cursor, action) {
  const back = backLink("icon-button", { entity: null, from: null }, icon("back"));
  back.ariaLabel = "Back to the list";
  const panel = (/** @type {string} */ title, /** @type {Child} */ body) =>
    h(
      "section.card.pane.detail",
      { "aria-label": title, tabindex: -1 },
      h("header.entity-head", back, h("h2", title), action),
      body,
    );
  try {
    const { entity, backlinks, entities, paging } = await read("entity", { name, cursor });
    const chip = (/** @type {Entity} */ other) =>
      h("a.chip", { href: here({ entity: other.name, from: null }) }, dot(other.kind), written(other));
    const about = [
      h("div.meta", label(entity.kind), `named in ${count(paging.total, "memory", "memories")}`),
      entities.length > 0 && [
        h("h3", "Most often named with"),
        h("div.chips", entities.slice(0, NEIGHBOURS).map(chip)),
      ],
      h("h3", "Memories, newest first"),
    ];
    return panel(written(entity), [
      h(
        "div.scroll",
        { "data-key": `of ${name} ${cursor}` },
        h("div.entity-about", about),
        h("div", { "data-list": "from" }, memoryList(backlinks)),
      ),
      pager(paging, "memories", { name: "from" }),
    ]);
  } catch (error) {
    if (error instanceof Offline) throw error;
    return panel(name, note(messageOf(error)));
  }
}
