// Draws the graph. Only what is in view is drawn, and links and labels up to a budget, the strongest
// first, so a frame costs about the same at any size and zooming in brings out the detail.

import { h } from "../dom.js";

/**
 * @typedef {Entity & { x: number, y: number, vx: number, vy: number, fx?: number, fy?: number,
 *   radius: number, near: Spot[] }} Spot
 * @typedef {{ source: Spot, target: Spot, weight: number }} Link
 * @typedef {{ spots: Spot[], links: Link[], focus?: Spot, found: Set<string> | null }} Scene
 */

const MOST_LINKS = 1200;
/** Filling pixels is what costs, so the links' length on the screen has a budget too. */
const MOST_LINK_PIXELS = 90_000;
const MOST_LABELS = 60;
/** With more entities than this in view, half as many are named, or the names would hide them. */
const CROWD = 600;
const MOST_LABEL_TRIES = 400;

/** @type {Map<string, string>} */
const colours = new Map();
addEventListener("themechange", () => colours.clear());

/** @param {string} tone */
function colour(tone) {
  if (!colours.has(tone)) {
    const probe = document.body.appendChild(h("i.dot", { "data-tone": tone }));
    colours.set(tone, getComputedStyle(probe).backgroundColor);
    probe.remove();
  }
  return colours.get(tone) ?? "";
}

/** In pixels: it grows more slowly than the zoom. @param {Spot} spot @param {number} zoom */
export const radiusOf = (spot, zoom) => Math.max(1.4, spot.radius * Math.min(zoom, zoom ** 0.5, 2));

/** @param {CanvasRenderingContext2D} pen @param {number} zoom @param {Scene} scene */
export function paint(pen, zoom, { spots, links, focus, found }) {
  const { a, e, f } = pen.getTransform();
  const density = a / zoom;
  const [width, height] = [pen.canvas.width / density, pen.canvas.height / density];
  const x = (/** @type {Spot} */ spot) => spot.x * zoom + e / density;
  const y = (/** @type {Spot} */ spot) => spot.y * zoom + f / density;
  const inView = (/** @type {Spot} */ spot) =>
    x(spot) > -20 && x(spot) < width + 20 && y(spot) > -20 && y(spot) < height + 20;
  const near = focus && new Set([focus, ...focus.near]);
  const isLit = (/** @type {Spot} */ spot) => near?.has(spot) ?? found?.has(spot.name) ?? true;
  pen.save();
  pen.setTransform(density, 0, 0, density, 0, 0);

  const line = (/** @type {Spot} */ from, /** @type {Spot} */ to) => {
    pen.beginPath();
    pen.moveTo(x(from), y(from));
    pen.lineTo(x(to), y(to));
    pen.stroke();
  };
  pen.lineWidth = 1;
  pen.strokeStyle = colour("grey");
  let [lines, pixels] = [0, 0];
  for (const { source, target, weight } of links) {
    if (!inView(source) && !inView(target)) continue;
    pixels += Math.min(width, Math.hypot(source.x - target.x, source.y - target.y) * zoom);
    if (++lines > MOST_LINKS || pixels > MOST_LINK_PIXELS) break;
    pen.globalAlpha = Math.min(0.55, 0.16 + weight * 0.07) * (near || found ? 0.5 : 1);
    line(source, target);
  }
  pen.globalAlpha = 0.65;
  pen.strokeStyle = colour("accent");
  if (focus) for (const other of focus.near.slice(0, 150)) line(focus, other);

  const visible = spots.filter(inView);
  for (const [kind, alike] of Map.groupBy(visible, (spot) => spot.kind)) {
    pen.fillStyle = colour(kind);
    for (const spot of alike) {
      const radius = radiusOf(spot, zoom);
      pen.globalAlpha = isLit(spot) ? 1 : 0.28;
      if (radius < 2) pen.fillRect(x(spot) - radius, y(spot) - radius, radius * 2, radius * 2);
      else {
        pen.beginPath();
        pen.arc(x(spot), y(spot), radius, 0, 2 * Math.PI);
        pen.fill();
      }
    }
  }
  pen.globalAlpha = 1;
  if (focus) {
    pen.lineWidth = 2;
    pen.beginPath();
    pen.arc(x(focus), y(focus), radiusOf(focus, zoom) + 3.5, 0, 2 * Math.PI);
    pen.stroke();
  }

  pen.font = `500 11px ${getComputedStyle(document.body).fontFamily}`;
  pen.textAlign = "center";
  pen.textBaseline = "top";
  pen.lineJoin = "round";
  pen.lineWidth = 3;
  pen.strokeStyle = colour("surface");
  /** @type {number[][]} */
  const taken = [];
  const largest = visible.slice(0, 40);
  const wanted = new Set([...(focus ? [focus] : []), ...visible.filter(isLit), ...(found ? [] : visible)]);
  for (const spot of [...wanted].slice(0, MOST_LABEL_TRIES)) {
    if (taken.length >= MOST_LABELS / (visible.length > CROWD ? 2 : 1)) break;
    const name = spot.label ?? spot.name;
    const text = name.length > 30 ? `…${name.slice(-28)}` : name;
    const [middle, half, gap] = [
      x(spot),
      text.length * 3 + 4,
      radiusOf(spot, zoom) + (spot === focus ? 7 : 3),
    ];
    const isFree = (/** @type {number} */ top) =>
      !taken.some((box) => Math.abs(box[0] - middle) < box[2] + half && Math.abs(box[1] - top) < 15);
    const coversNone = (/** @type {number} */ top) =>
      !largest.some(
        (other) =>
          other !== spot &&
          Math.abs(x(other) - middle) < half &&
          Math.abs(y(other) - top - 6) < 5 + radiusOf(other, zoom),
      );
    // Below it, or else above it.
    const places = [y(spot) + gap, y(spot) - gap - 11].filter(isFree);
    const top =
      places.find(coversNone) ??
      (spot === focus || largest.slice(0, 10).includes(spot) ? places[0] : undefined);
    if (top === undefined) continue;
    taken.push([middle, top, half]);
    pen.fillStyle = colour(isLit(spot) ? "ink" : "grey");
    pen.strokeText(text, middle, top);
    pen.fillText(text, middle, top);
  }
  pen.restore();
}
