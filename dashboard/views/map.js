// The entity graph, with a list beside it that does by keyboard all that the canvas does.

import { read } from "../api.js";
import { iconButton, kindFilter, segments, textFilter } from "../controls.js";
import { h } from "../dom.js";
import { entityList, entityPanel } from "../entity.js";
import { count } from "../format.js";
import { fit, showGraph, zoomBy } from "../graph/graph.js";
import { empty, label, toolbar } from "../parts.js";

const MOST_LISTED = 150;

/** @param {Params} params */
export async function map({ q = "", kind, size = "300", entity, project }) {
  const data = await read("map", { kind, limit: Number(size) });
  if (!data.nodes.length && !kind) {
    return empty(
      "Nothing to map yet",
      "The map links the files, symbols and names that memories mention together. `pmb index project` is a quick start.",
    );
  }
  const matches = data.nodes.filter(({ name }) => name.toLowerCase().includes(q.trim().toLowerCase()));
  const [canvas, panel] = await Promise.all([
    showGraph(data, [project, kind, size].join(), entity, q.trim() ? matches : null),
    entity ? entityPanel(entity) : entityList(matches.slice(0, MOST_LISTED)),
  ]);
  const kinds = data.kinds.filter((kind) => data.nodes.some((node) => node.kind === kind));
  return [
    toolbar(
      "",
      textFilter("Find an entity", { entity: null }),
      kindFilter(data.kinds),
      segments("Most entities shown", "size", [
        ["100", "100"],
        ["", "300"],
        ["1000", "1,000"],
        ["4000", "4,000"],
      ]),
      h("span.grow"),
      h(
        "span.hint",
        `${count(data.nodes.length, "entity", "entities")} · ${count(data.links.length, "link")}`,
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
          iconButton("plus", "Zoom in", () => zoomBy(1.5)),
          iconButton("minus", "Zoom out", () => zoomBy(1 / 1.5)),
          iconButton("fit", "Fit the map", fit),
        ),
      ),
      h("section.card.pane", { "aria-label": "Entities on the map" }, panel),
    ),
  ];
}
