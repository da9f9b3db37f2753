// The entity graph, with a list beside it that does by keyboard all that the canvas does.

import { read } from "../api.js";
import { iconButton, kindFilter, segments, textFilter } from "../controls.js";
import { h } from "../dom.js";
import { entityList, entityPanel } from "../entity.js";
import { count, number } from "../format.js";
import { fit, showGraph, zoomBy } from "../graph/graph.js";
import { empty, label, toolbar } from "../parts.js";

const SIZES = [
  ["100", "100"],
  ["", "300"],
  ["1000", "1,000"],
  ["4000", "4,000"],
];

/** @param {Params} params */
export async function map({ q = "", kind, size, entity, project, cursor, from }) {
  const limit = Number(SIZES.find(([value]) => value === size)?.[0] || 300);
  const [usual, listed] = await Promise.all([
    read("map", { kind, limit }),
    read("entities", { query: q, kind, cursor }),
  ]);
  const isOff = entity && usual.nodes.every(({ name }) => name !== entity);
  const data = isOff ? await read("map", { kind, limit, with: entity }) : usual;
  if (!data.nodes.length && !kind) {
    return empty(
      "Nothing to map yet",
      "The map links the files, symbols and names that memories mention together. `pmb index project` is a quick start.",
    );
  }
  const [canvas, panel] = await Promise.all([
    showGraph(data, [project, kind, limit].join(), entity, q.trim() ? listed.entities : null),
    entity ? entityPanel(entity, from) : entityList(listed),
  ]);
  const kinds = data.kinds.filter((kind) => data.nodes.some((node) => node.kind === kind));
  return [
    toolbar(
      "",
      textFilter("Find an entity", { entity: null, from: null }),
      kindFilter(data.kinds),
      segments("Most entities shown", "size", SIZES),
      h("span.grow"),
      h(
        "span.hint",
        `${number(data.nodes.length)} of ${count(data.total, "entity", "entities")} drawn · ${count(data.links.length, "link")}`,
      ),
    ),
    h(
      "div.atlas",
      h(
        "div.card.stage",
        canvas,
        h(
          "div.meta.legend",
          kinds.map((kind) => label(kind)),
        ),
        h(
          "div.zoom",
          iconButton("plus", "Zoom in", () => zoomBy(1.5), { "data-repeats": true }),
          iconButton("minus", "Zoom out", () => zoomBy(1 / 1.5), { "data-repeats": true }),
          iconButton("fit", "Fit the map", fit),
        ),
      ),
      panel,
    ),
  ];
}
