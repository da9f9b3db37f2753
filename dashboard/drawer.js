// One memory, beside whatever view is open, with every way to correct it.

import { acceptsTeamLoss, messageOf, Offline, read, write } from "./api.js";
import { button, form, iconButton } from "./controls.js";
import { byId, h, repaint } from "./dom.js";
import { beginEditing, discard, editor, isEditing, putAside } from "./editor.js";
import { moment, percent } from "./format.js";
import { highlight, inline, prose } from "./highlight.js";
import { icon } from "./icons.js";
import { badge, dot, flags, label, memoryLink, memoryList, note, when, written } from "./parts.js";
import { go, here, leave, route, to } from "./router.js";
import { enforceButton } from "./rules.js";

const drawer = byId("drawer");
/** At this width the drawer covers the page, as shell.css has it. */
const narrow = matchMedia("(width < 760px)");
/** @type {Element | null} */
let opener = null;
let shown = "";
/** The memory whose editor opens as soon as it has been read. */
let toEdit = "";
let latest = 0;

/** @param {string} ulid */
export function editMemory(ulid) {
  toEdit = ulid;
  go({ memory: ulid });
}

const close = () => leave({ memory: null });

/** Closes the editor, or else the drawer. */
export async function stepBack() {
  if (!isEditing(shown)) return close();
  discard(shown);
  await drawDrawer();
}

/** @param {Detail} memory */
function actions(memory) {
  const { ulid: id, pinned } = memory;
  const restore = async () => {
    const restored = await write("restore", { id }, "Restored.");
    // A keyed fact's old value comes back as a new memory.
    if (restored) go({ memory: restored.ulid }, true);
  };
  const forget = async () => {
    if (await acceptsTeamLoss(id)) await write("forget", { id }, "Forgotten.");
  };
  if (memory.archived_at)
    return h("div.actions", button([icon("restore"), "Restore"], restore, { "data-key": "restore" }));
  const pin = () => write("edit", { id, pinned: !pinned }, pinned ? "Unpinned." : "Pinned.");
  return h(
    "div.actions",
    memory.draft &&
      button("Approve", () => write("decide", { id, ruling: "approve" }, "Approved."), {
        "data-key": "approve",
      }),
    button([icon("edit"), "Edit"], () => editMemory(id)),
    button([icon("pin"), pinned ? "Unpin" : "Pin"], pin),
    memory.denials && !memory.draft && enforceButton(memory),
    button([icon("forget"), "Forget"], forget, { "data-danger": true, "data-key": "forget" }),
  );
}

/**
 * The memory's tags, cues or paths, each of which can be removed, and a field that adds one.
 * @param {Detail} memory
 * @param {"tag" | "cue" | "path"} noun
 */
function listEditor(memory, noun) {
  const field = /** @type {const} */ (`${noun}s`);
  const items = memory[field] ?? [];
  if (memory.archived_at) return items.join(", ");
  const save = (/** @type {string} */ item, /** @type {boolean} */ remove) =>
    write(
      "edit",
      { id: memory.ulid, one: { list: field, item, remove } },
      `${remove ? "Removed" : "Added"} the ${noun} ${item}.`,
    );
  const chip = (/** @type {string} */ item) =>
    h(
      "span.chip",
      { "data-key": item },
      item,
      iconButton("close", `Remove ${noun} ${item}`, () => save(item, true)),
    );
  return form(
    "chips",
    (values, element) => {
      element.reset();
      if (values[noun].trim()) save(values[noun].trim(), false);
    },
    items.map(chip),
    h("input.tag-input", {
      name: noun,
      "aria-label": `Add a ${noun}`,
      placeholder: `Add a ${noun}…`,
      autocomplete: "off",
    }),
  );
}

/** @param {Detail} memory */
function properties(memory) {
  const { session, replaces, expires_at } = memory;
  /** @type {[string, Child][]} */
  const rows = [
    ["Project", memory.project ?? "Global"],
    ["From", [memory.origin, memory.source, memory.host].filter(Boolean).join(" · ")],
    ["Created", moment(memory.timestamp)],
    ["Expires", expires_at && moment(Date.parse(expires_at) / 1000)],
    ["Importance", percent(memory.importance)],
    ["Progress", memory.progress != null && `${memory.progress}%`],
    ["Cites", memory.cite],
    ["Branch", memory.branch],
    ["Session", session && h("a.link", { href: to("sessions", { session }) }, session)],
    [
      "Said in",
      session && h("a.link", { href: to("conversations", { open: memory.ulid }) }, "The conversation"),
    ],
    [
      memory.enforced ? "Enforced" : "If enforced",
      !memory.archived_at && memory.denials && inline(memory.denials),
    ],
    [
      "Replaces",
      replaces &&
        !memory.predecessors.length &&
        h("a.link", { href: here({ memory: replaces }) }, "An older memory"),
    ],
    ["Id", h("code", memory.ulid)],
    ["Tags", listEditor(memory, "tag")],
    ["Cues", listEditor(memory, "cue")],
    ["Paths", listEditor(memory, "path")],
  ];
  return h(
    "dl",
    rows.map(([name, value]) => value && h("div", { "data-key": name }, h("dt", name), h("dd", value))),
  );
}

/** @param {Detail} memory @param {Workspace} workspace */
function details(memory, workspace) {
  const { history = [], entities, content, successor } = memory;
  const entity = (/** @type {Detail["entities"][0]} */ named) =>
    h("a.chip", { href: to("entities", { entity: named.name }) }, dot(named.kind), written(named));
  const related = (/** @type {string} */ title, /** @type {Memory[]} */ others) =>
    others.length > 0 && h("section", { "data-key": title }, h("h3", title), memoryList(others));
  const value = (/** @type {Memory} */ past) =>
    memoryLink(
      "step",
      past,
      dot(past.archived_at ? "grey" : "green"),
      h("span.line", past.value ?? past.content),
      !past.archived_at && badge("current", "green"),
      when(past),
    );
  return h(
    "div.drawer-body",
    { "data-key": memory.ulid },
    editor(memory, workspace) ?? [
      h("div.content", memory.kind === "code" ? highlight(content) : prose(content)),
      actions(memory),
    ],
    related("Replaced by", successor ? [successor] : []),
    properties(memory),
    history.length > 0 && h("section", h("h3", "History"), h("div.steps", history.toReversed().map(value))),
    entities.length > 0 && h("section", h("h3", "Entities"), h("div.chips", entities.map(entity))),
    related("It replaced", memory.predecessors),
    related("Sources", memory.sources),
  );
}

/** What the drawer covers is out of the keyboard's reach. */
function coverPage() {
  for (const id of ["skip", "sidebar", "page"]) byId(id).inert = narrow.matches && !drawer.hidden;
}

function hide() {
  const hadFocus = drawer.contains(document.activeElement);
  drawer.hidden = true;
  drawer.replaceChildren();
  coverPage();
  const isThere = opener instanceof HTMLElement && opener.isConnected && opener !== document.body;
  if (hadFocus) /** @type {HTMLElement} */ (isThere ? opener : byId("view")).focus({ preventScroll: true });
  shown = "";
}

export async function drawDrawer() {
  const id = route().params.memory ?? "";
  const turn = ++latest;
  if (shown && shown !== id) putAside(shown);
  if (!id) return hide();
  const closer = iconButton("close", "Close", close);
  const content = await Promise.all([read("memory", { id }), read("projects")]).then(
    ([memory, workspace]) => {
      if (toEdit === id) beginEditing(memory);
      return [
        h("header", h("div.meta", label(memory.kind), flags(memory)), closer),
        details(memory, workspace),
      ];
    },
    (error) => {
      // What is on the screen may be an edit, which must outlast the server.
      if (shown === id && (error instanceof Offline || isEditing(id))) return null;
      return [h("header", h("div.meta", "Memory"), closer), note(messageOf(error))];
    },
  );
  if (turn !== latest || !content) return;
  toEdit = "";
  if (shown !== id && !drawer.contains(document.activeElement)) opener = document.activeElement;
  const oldEditor = drawer.querySelector("textarea");
  drawer.hidden = false;
  repaint(drawer, content);
  coverPage();
  const newEditor = drawer.querySelector("textarea");
  if (newEditor && newEditor !== oldEditor) {
    newEditor.focus();
    newEditor.selectionStart = newEditor.value.length;
  } else if (shown !== id || (oldEditor && !newEditor)) drawer.focus();
  shown = id;
}

narrow.addEventListener("change", coverPage);
drawer.addEventListener("keydown", (event) => {
  if (event.key !== "Tab" || !narrow.matches) return;
  const stops = [...drawer.querySelectorAll("a, button, input, select, textarea, [tabindex]")];
  const [edge, other] = event.shiftKey ? [stops[0], stops.at(-1)] : [stops.at(-1), stops[0]];
  const isAtEdge = event.target === edge || (event.shiftKey && event.target === drawer);
  if (!isAtEdge || !(other instanceof HTMLElement)) return;
  event.preventDefault();
  other.focus();
});
