// Draws what the address names, again when it or the store changes, and takes the global keys.

import { dropReplies, messageOf, Offline, read, watch } from "./api.js";
import { byId, h, repaint } from "./dom.js";
import { drawDrawer, stepBack } from "./drawer.js";
import { empty } from "./parts.js";
import { route, to } from "./router.js";
import { openSearch } from "./search.js";
import { drawShell } from "./shell.js";
import { VIEWS } from "./views/index.js";

const main = byId("view");
let latest = 0;
let place = "";
let target = "";

/** Scrolls to what a view has marked, once for each mark. The keyboard follows if the user chose it. @param {boolean} hasMoved */
function showTarget(hasMoved) {
  const marked = main.querySelector("[data-target]");
  const name = marked?.getAttribute("data-target") ?? "";
  if (!hasMoved && name === target) return;
  target = name;
  marked?.scrollIntoView({ block: "start" });
  const start = marked ?? main.querySelector("section.detail");
  const { open, memory } = route().params;
  if (hasMoved && open && !memory && start instanceof HTMLElement) start.focus({ preventScroll: true });
}

async function drawView() {
  const { view, params } = route();
  if (!Object.hasOwn(VIEWS, view)) return location.replace(to("overview"));
  const turn = ++latest;
  const isNew = view !== main.dataset.view;
  if (isNew) dropReplies();
  main.ariaBusy = "true";
  const { title, render } = VIEWS[view];
  const shell = read("projects").then((workspace) => turn === latest && drawShell(workspace, title));
  const [content] = await Promise.all([render(params), shell]).catch((error) => {
    if (error instanceof Offline) return [];
    const reset = h("a.button", { href: to(view) }, "Clear the filters");
    return [h("div.failure", empty("This could not be shown", messageOf(error), reset))];
  });
  if (turn !== latest) return;
  main.ariaBusy = "false";
  // Without a server, what is on the screen is the best there is.
  if (content === undefined && !isNew) return;
  main.dataset.view = view;
  repaint(main, h("div.view", { "data-key": view }, content));
  const newPlace = [
    view,
    params.project,
    params.before,
    params.session,
    params.offset,
    params.open,
    params.at,
  ].join();
  if (newPlace !== place) main.scrollTo(0, 0);
  showTarget(newPlace !== place);
  place = newPlace;
  if (isNew)
    document.querySelector("nav [aria-current=page]")?.scrollIntoView({ block: "nearest", inline: "center" });
}

async function draw() {
  await Promise.all([drawView(), drawDrawer()]);
}

addEventListener("keydown", (event) => {
  const target = /** @type {HTMLElement} */ (event.target);
  if (target.closest("dialog[open]") || event.isComposing) return;
  const isTyping = target.matches("input, textarea");
  const withControl = event.ctrlKey || event.metaKey;
  const undo = byId("toasts").querySelector("button");
  const step = { ArrowDown: target.nextElementSibling, ArrowUp: target.previousElementSibling }[event.key];
  if (withControl ? event.key === "k" : event.key === "/" && !isTyping) openSearch();
  else if (withControl && event.key === "z" && !isTyping && undo) undo.click();
  else if (event.key === "Escape" && route().params.memory) stepBack();
  else if (target.matches("a") && step instanceof HTMLAnchorElement) step.focus();
  else return;
  event.preventDefault();
});
byId("skip").onclick = () => main.focus();
addEventListener("hashchange", draw);
watch(draw);
