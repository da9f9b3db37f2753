// The Map's canvas. force-graph lays it out, zooms and pans; it is one instance, kept across redraws.

import { h } from "../dom.js";
import { go, route } from "../router.js";
import { loadForceGraph } from "./library.js";
import { paint, radiusOf } from "./paint.js";

/** @import { Link, Scene, Spot } from "./paint.js" */

/** Above this many entities the layout runs frame by frame, so that the page keeps answering. */
const MOST_AT_ONCE = 400;
const SPRINGS_AN_ENTITY = 3;

const host = h("div.canvas", {
  "data-foreign": true,
  role: "img",
  "aria-label": "Map of entities; the list has the same",
});
/** @type {any} */
let graph;
/** @type {Scene} */
const scene = { spots: [], links: [], found: null };
/** @type {{ data?: Replies["map"], subject?: string, chosen?: string, hovered?: Spot }} */
const shown = {};
/** Until the user moves the map, it is kept fitted to its frame. */
let isMoved = false;

function redraw() {
  scene.focus = shown.hovered ?? scene.spots.find((spot) => spot.name === shown.chosen);
  // Setting a drawing property is how the library is asked for a frame.
  graph?.nodeCanvasObject(() => {});
}

export function fit() {
  isMoved = false;
  // Until the layout starts, the entities are nowhere.
  if (!scene.spots.length || scene.spots.some((spot) => Number.isNaN(spot.x)) || !host.clientWidth) return;
  const [[x, width], [y, height]] = /** @type {const} */ (["x", "y"]).map((axis) => {
    const values = scene.spots.map((spot) => spot[axis]);
    const [least, most] = [Math.min(...values), Math.max(...values)];
    return [(least + most) / 2, most - least + 1];
  });
  graph
    .centerAt(x, y)
    .zoom(Math.min(3, (host.clientWidth - 110) / width, (host.clientHeight - 100) / height));
}

/** @param {number} factor */
export function zoomBy(factor) {
  isMoved = true;
  graph.zoom(graph.zoom() * factor, 150);
}

/** The library finds nodes by painting them all a second time; a scan is cheaper. @param {MouseEvent} event */
function spotAt({ offsetX, offsetY }) {
  const [{ x, y }, zoom] = [graph.screen2GraphCoords(offsetX, offsetY), graph.zoom()];
  let [nearest, least] = /** @type {[Spot | undefined, number]} */ ([undefined, 6]);
  for (const spot of scene.spots) {
    const gap = Math.hypot(spot.x - x, spot.y - y) * zoom - radiusOf(spot, zoom);
    if (gap < least) [nearest, least] = [spot, gap];
  }
  return nearest;
}

/** @param {Spot | undefined} spot */
function hover(spot) {
  if (spot === shown.hovered) return;
  shown.hovered = spot;
  host.style.cursor = spot ? "pointer" : "";
  redraw();
}

/** Keeps what is linked to nothing from drifting away. @param {number} alpha */
function gravity(alpha) {
  for (const spot of scene.spots) {
    const pull = alpha * (spot.near.length > 2 ? 0.13 : 0.24);
    spot.vx -= spot.x * pull * 0.85;
    spot.vy -= spot.y * pull;
  }
}

/** @param {any} ForceGraph */
function create(ForceGraph) {
  // Without pointer interaction there are no tooltips either, which the library would set as HTML.
  graph = new ForceGraph(host)
    .enablePointerInteraction(false)
    .enableNodeDrag(false)
    .nodeLabel(() => "")
    .nodeVisibility(false)
    .linkVisibility(false)
    .minZoom(0.02)
    .maxZoom(12)
    .d3Force("center", null)
    .d3Force("gravity", gravity)
    .onRenderFramePost((/** @type {CanvasRenderingContext2D} */ pen, /** @type {number} */ zoom) =>
      paint(pen, zoom, scene),
    )
    .onEngineTick(() => isMoved || fit())
    .onEngineStop(() => {
      if (!isMoved) fit();
      host.ariaBusy = "false";
    });
  graph.d3Force("link").distance(45);
  new ResizeObserver(() => {
    if (!host.clientWidth) return void graph.pauseAnimation();
    graph.width(host.clientWidth).height(host.clientHeight).resumeAnimation();
    if (!isMoved) fit();
  }).observe(host);
  const moved = () => {
    isMoved = true;
    hover(undefined);
  };
  host.addEventListener("wheel", moved, { capture: true, passive: true });
  host.addEventListener("pointermove", (event) => (event.buttons ? moved() : hover(spotAt(event))));
  host.addEventListener("pointerleave", () => hover(undefined));
  host.addEventListener("click", (event) => go({ entity: spotAt(event)?.name, from: null }));
  addEventListener("themechange", redraw);
}

/** @param {Replies["map"]} data @param {boolean} isUpdate Then what is already placed stays where it is. */
function load({ nodes, links }, isUpdate) {
  const isSettled = isUpdate && host.ariaBusy !== "true";
  const old = new Map(isSettled ? scene.spots.map((spot) => [spot.name, spot]) : []);
  const most = Math.max(8, nodes[0]?.n_mentions ?? 0);
  scene.spots = nodes.map((node) => {
    const { x, y } = old.get(node.name) ?? { x: NaN, y: NaN };
    const fixed = old.has(node.name) && { fx: x, fy: y };
    return {
      ...node,
      ...fixed,
      x,
      y,
      vx: 0,
      vy: 0,
      radius: 2 + 10 * Math.sqrt(node.n_mentions / most),
      near: [],
    };
  });
  // Each entity's strongest links shape the layout; the others would only slow it down.
  /** @type {Link[]} */
  const springs = [];
  scene.links = links.map(([from, to, weight]) => {
    const link = { source: scene.spots[from], target: scene.spots[to], weight };
    if (Math.min(link.source.near.push(link.target), link.target.near.push(link.source)) <= SPRINGS_AN_ENTITY)
      springs.push(link);
    return link;
  });
  shown.hovered = undefined;
  if (old.size && nodes.every(({ name }) => old.has(name))) return;
  isMoved = old.size > 0;
  const isLarge = nodes.length > MOST_AT_ONCE;
  const ticks = isLarge ? (old.size ? 20 : 60) : 200;
  host.ariaBusy = "true";
  graph
    .d3Force("charge")
    .strength((/** @type {Spot} */ spot) => (isLarge ? -60 : -70 - 36 * Math.min(spot.near.length, 20)))
    .theta(isLarge ? 1.5 : 0.9);
  graph
    .d3AlphaDecay(1 - 0.01 ** (1 / ticks))
    .warmupTicks(isLarge ? 0 : ticks)
    .cooldownTicks(isLarge ? ticks : 0)
    .graphData({ nodes: scene.spots, links: springs });
}

/**
 * @param {Replies["map"]} data @param {string} subject The filters; with new ones it is laid out anew.
 * @param {string | undefined} chosen @param {Entity[] | null} found
 */
export async function showGraph(data, subject, chosen, found) {
  const ForceGraph = await loadForceGraph();
  if (route().view !== "map") return null;
  if (!graph) create(ForceGraph);
  if (data !== shown.data) load(data, subject === shown.subject);
  const isNewChoice = chosen !== shown.chosen;
  Object.assign(shown, { data, subject, chosen });
  scene.found = found && new Set(found.map(({ name }) => name));
  redraw();
  // One that was picked from the list may be out of view.
  if (isNewChoice && isMoved && !shown.hovered && scene.focus?.x)
    graph.centerAt(scene.focus.x, scene.focus.y, 250);
  // A stand-in, since putting the host into a new tree would take it off the page.
  return host.isConnected ? /** @type {HTMLElement} */ (host.cloneNode()) : host;
}
