// Draws what the address names, again when it or the store changes, and takes the global keys.

import { dropReplies, messageOf, Offline, read, undoLast, watch } from "./api.js";
import { byId, h, repaint } from "./dom.js";
import { drawDrawer, stepBack } from "./drawer.js";
import { setZone } from "./format.js";
import { empty } from "./parts.js";
import { notePlace, takePlace } from "./place.js";
import { route, to, watchAddress } from "./router.js";
import { openSearch } from "./search.js";
import { drawShell } from "./shell.js";
import { VIEWS } from "./views/index.js";

const main = byId("view");
let latest = 0;
/** The last answer about the workspace, which serves while there is none. @type {Workspace | undefined} */
let workspace;
/** The browser has changed the address, so the fields that show a part of it must follow, even while they have the focus. */
let isMovedByBrowser = false;

async function readWorkspace() {
  workspace = await read("projects").catch(() => workspace);
  if (workspace) setZone(workspace.zone, workspace.offset_minutes);
}

/** @param {unknown} error @param {boolean} isNew */
function failure(error, isNew) {
  if (!(error instanceof Offline)) {
    const { view, params } = route();
    const isFiltered = Object.keys(params).some((name) => name !== "project");
    const reset = isFiltered && h("a.button", { href: to(view) }, "Clear the filters");
    return h("div.failure", empty("This could not be shown", messageOf(error), reset));
  }
  // Without a server, what is on the screen is the best there is.
  return isNew
    ? empty("This needs the server", "Run `pmb dashboard`, and open the address that it prints.")
    : null;
}

/** @param {number} turn */
async function drawView(turn) {
  const { view, params } = route();
  const { title, render } = VIEWS[view];
  const isNew = view !== main.dataset.view;
  const [content] = await Promise.all([
    render(params).catch((error) => failure(error, isNew)),
    readWorkspace(),
  ]);
  if (turn !== latest) return;
  drawShell(workspace, title);
  if (content === null) return;
  main.dataset.view = view;
  repaint(main, h("div.view", { "data-key": view }, content));
  if (isNew)
    document.querySelector("nav [aria-current=page]")?.scrollIntoView({ block: "nearest", inline: "center" });
}

async function draw() {
  const turn = ++latest;
  const { view } = route();
  if (!Object.hasOwn(VIEWS, view)) return location.replace(to("inbox"));
  if (view !== main.dataset.view) dropReplies();
  main.ariaBusy = "true";
  // Every time on the page is in the workspace's zone, which must be known first.
  if (!workspace) await readWorkspace();
  if (turn === latest) await Promise.all([drawView(turn), drawDrawer()]);
  if (turn !== latest) return;
  for (const field of isMovedByBrowser ? main.querySelectorAll("input[data-address]") : []) {
    if (field instanceof HTMLInputElement) field.value = field.defaultValue;
  }
  isMovedByBrowser = false;
  takePlace();
  main.ariaBusy = "false";
}

/** Leaves a panel for the list that it belongs to. @param {Element} panel */
function backToList(panel) {
  const chosen = main.querySelector(".pane [aria-current=true]");
  const back = panel.querySelector("[data-back]");
  if (chosen instanceof HTMLElement && chosen.checkVisibility()) chosen.focus();
  else if (back instanceof HTMLElement) back.click();
}

addEventListener("keydown", (event) => {
  const target = /** @type {HTMLElement} */ (event.target);
  if (target.closest("dialog[open]") || event.isComposing) return;
  const isTyping = target.matches("input:not([type=checkbox]), textarea, select");
  const withControl = event.ctrlKey || event.metaKey;
  const isPlain = !withControl && !event.altKey && !isTyping && !target.closest("#drawer");
  const step = { ArrowDown: target.nextElementSibling, ArrowUp: target.previousElementSibling }[event.key];
  const panel = target.closest(".detail");
  if (withControl ? event.key === "k" : event.key === "/" && !isTyping) openSearch();
  else if (withControl && event.key === "z" && !isTyping && !event.repeat) undoLast();
  else if (event.key === "Escape" && route().params.memory) stepBack();
  else if (event.key === "Escape" && panel) backToList(panel);
  else if (isPlain && VIEWS[route().view]?.takeKey?.(event)) return event.preventDefault();
  else if (target.matches("a") && step instanceof HTMLAnchorElement) step.focus();
  else return;
  event.preventDefault();
});
byId("skip").onclick = () => main.focus();
watchAddress((byBrowser) => {
  notePlace();
  isMovedByBrowser = byBrowser;
  draw();
});
watch(draw);
