// Keeps the user's place for each entry of the history: what is scrolled how far, what is unfolded, and the focus.

import { byId, elementAt, pathOf } from "./dom.js";
import { entryId, here, route } from "./router.js";

const SCROLLERS = "#view, #drawer, .scroll, .detail";
const MOST_KEPT = 100;
/** These parameters open something beside or instead of a list. */
const CHOICES = ["entity", "session", "open", "at"];
/** These turn the pages of the list whose `data-list` has their name. */
const CURSORS = ["cursor", "from", "decided"];

/** @typedef {{ path: Path, top: number, row?: Path, offset: number }} Scroll */
/** @typedef {{ scrolls: Scroll[], unfolded: Path[], focus: Path | null }} Place */

/** @type {Map<string, Place>} */
const places = new Map(JSON.parse(sessionStorage.getItem("places") ?? "[]"));
/** The entry and the address that the screen shows. */
let shown = { id: "", hash: "" };

/** @param {Element} scroller @param {Element} row */
const offsetOf = (scroller, row) => row.getBoundingClientRect().top - scroller.getBoundingClientRect().top;

/** Rows may have been added by the time of the return, so the first one in sight is noted too. @param {Element} scroller */
function scrollOf(scroller) {
  const row = [...scroller.querySelectorAll("[data-key]")].find((one) => offsetOf(scroller, one) > 0);
  const offset = row ? offsetOf(scroller, row) : 0;
  return { path: pathOf(scroller), top: scroller.scrollTop, row: row && pathOf(row), offset };
}

/** Call this before the screen changes. */
export function notePlace() {
  if (!shown.id) return;
  const focused = document.activeElement;
  places.delete(shown.id);
  places.set(shown.id, {
    scrolls: [...document.querySelectorAll(SCROLLERS)].filter((one) => one.scrollTop > 0).map(scrollOf),
    unfolded: [...document.querySelectorAll("details[open]")].map(pathOf),
    focus: focused && focused !== document.body ? pathOf(focused) : null,
  });
  sessionStorage.setItem("places", JSON.stringify([...places].slice(-MOST_KEPT)));
}

/** @param {Place} place */
function restore({ scrolls, unfolded, focus }) {
  for (const path of unfolded) elementAt(path)?.setAttribute("open", "");
  for (const scroller of document.querySelectorAll(SCROLLERS)) scroller.scrollTop = 0;
  for (const { path, top, row, offset } of scrolls) {
    const [scroller, anchor] = [elementAt(path), row && elementAt(row)];
    if (!scroller) continue;
    scroller.scrollTop = top;
    if (anchor) scroller.scrollTop += offsetOf(scroller, anchor) - offset;
  }
  if (focus) elementAt(focus)?.focus({ preventScroll: true });
}

/** Shows the start of what the user has just opened, and takes the keyboard there. @param {string} from */
function arrive(from) {
  const [old, { view, params }] = [route(from), route()];
  const differs = (/** @type {string} */ name) => old.params[name] !== params[name];
  const isElsewhere = !from || old.view !== view || differs("project");
  const hasChosen = CHOICES.some((name) => params[name] && (isElsewhere || differs(name)));
  if (!isElsewhere && ![...CHOICES, ...CURSORS, "day"].some(differs)) return;
  const main = byId("view");
  main.scrollTo(0, 0);
  const target = main.querySelector("[data-target]");
  target?.scrollIntoView({ block: "start" });
  if (params.memory || document.activeElement?.matches("input, select")) return;
  const turned = !isElsewhere && !hasChosen && CURSORS.find(differs);
  const start = hasChosen
    ? (target ?? main.querySelector(".detail"))
    : turned && main.querySelector(`[data-list=${turned}] :is(a, [tabindex])`);
  if (start instanceof HTMLElement) start.focus({ preventScroll: hasChosen });
}

/** Call this once the screen shows the present address. */
export function takePlace() {
  const from = shown;
  shown = { id: entryId(), hash: here({}) };
  const place = from.id === shown.id ? undefined : places.get(shown.id);
  // When only a memory opens or closes, the view behind it stays as the user has it now.
  const isSameView = from.id && here({ memory: null }, from.hash) === here({ memory: null });
  if (place && !isSameView) restore(place);
  else if (from.hash !== shown.hash) arrive(from.hash);
  if (place?.focus && isSameView && document.activeElement === byId("view"))
    elementAt(place.focus)?.focus({ preventScroll: true });
}

addEventListener("pagehide", notePlace);
