// Entities as the Map and the Entities view both show them.

import { messageOf, Offline, read } from "./api.js";
import { h } from "./dom.js";
import { count, number } from "./format.js";
import { icon } from "./icons.js";
import { bar, dot, label, memoryList, note } from "./parts.js";
import { here } from "./router.js";

/** @param {Entity[]} entities The most named first. @param {string} [chosen] */
export function entityList(entities, chosen) {
  const row = (/** @type {Entity} */ { name, kind, n_mentions }) =>
    h(
      "a.entity",
      {
        href: here({ entity: name }),
        "data-key": name,
        "aria-current": name === chosen,
        title: `${name} (${kind})`,
      },
      dot(kind),
      h("span.line", name),
      bar([[kind, n_mentions / entities[0].n_mentions]]),
      h("span.figure", number(n_mentions)),
    );
  return h(
    "div.scroll",
    { "data-key": "list" },
    entities.map(row),
    !entities.length && note("No entity matches."),
  );
}

/** @param {string} name @param {Child} [action] */
export async function entityPanel(name, action) {
  const back = h(
    "a.icon-button",
    { href: here({ entity: null }), "aria-label": "Back to the list" },
    icon("back"),
  );
  const head = h("header.entity-head", back, h("h2", name), action);
  try {
    const { entity, backlinks, entities } = await read("entity", { name });
    const chip = (/** @type {Entity} */ other) =>
      h("a.chip", { href: here({ entity: other.name }) }, dot(other.kind), other.name);
    const body = [
      entity &&
        h("div.meta", label(entity.kind), `named in ${count(entity.n_mentions, "memory", "memories")}`),
      entities.length > 0 && [h("h3", "Named with"), h("div.chips", entities.slice(0, 10).map(chip))],
      h("h3", "Memories"),
    ];
    return [
      head,
      h("div.scroll", { "data-key": `of ${name}` }, h("div.entity-about", body), memoryList(backlinks)),
    ];
  } catch (error) {
    if (error instanceof Offline) throw error;
    return [head, note(messageOf(error))];
  }
}
