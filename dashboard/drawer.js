// One memory, beside whatever view is open, with every way to correct it.

import { acceptsTeamLoss, messageOf, Offline, read, write } from "./api.js";
import { button, form, iconButton, submit } from "./controls.js";
import { byId, h, repaint } from "./dom.js";
import { moment, percent } from "./format.js";
import { highlight, prose } from "./highlight.js";
import { icon } from "./icons.js";
import { badge, dot, flags, label, memoryLink, memoryList, note, when } from "./parts.js";
import { go, here, route, to } from "./router.js";

const drawer = byId("drawer");
/** @type {Element | null} */
let opener = null;
let shown = "";
/** The memory whose editor is open. */
let editing = "";
let latest = 0;

/** @param {string} ulid */
export function editMemory(ulid) {
  editing = ulid;
  if (route().params.memory === ulid) drawDrawer();
  else go({ memory: ulid });
}

/** Closes the editor, or else the drawer. */
export async function stepBack() {
  if (!editing) return go({ memory: null });
  editing = "";
  await drawDrawer();
}

/** @param {Detail} memory */
function editor(memory) {
  const save = async (/** @type {Record<string, string>} */ { text }) => {
    // Rewording a lesson starts its counts again, since they were of other words.
    const saved = await (memory.kind === "lesson" && !memory.draft
      ? write("decide", { id: memory.ulid, ruling: "reword", text }, "Saved")
      : write("edit", { id: memory.ulid, text }, "Saved"));
    if (!saved) return;
    editing = "";
    // A keyed fact's new value is a new memory.
    if (saved.ulid && saved.ulid !== memory.ulid) go({ memory: saved.ulid }, true);
    else await drawDrawer();
  };
  const old = memory.value ?? memory.content;
  return form(
    "editor",
    (values) => (values.text === old ? stepBack() : save(values)),
    memory.key && h("code", `${memory.key} =`),
    h("textarea", { name: "text", "aria-label": "Text", required: true, rows: 5 }, old),
    h("div.actions", submit("Save"), button("Cancel", stepBack), h("span.hint", "Ctrl-Enter saves")),
  );
}

/** @param {Detail} memory */
function actions({ ulid: id, pinned, archived_at }) {
  const restore = () => write("restore", { id }, "Restored");
  const forget = async () => {
    if (await acceptsTeamLoss(id)) await write("forget", { id }, "Forgotten", restore);
  };
  if (archived_at) return h("div.actions", button([icon("restore"), "Restore"], restore));
  return h(
    "div.actions",
    button([icon("edit"), "Edit"], () => editMemory(id)),
    button([icon("pin"), pinned ? "Unpin" : "Pin"], () => write("edit", { id, pinned: !pinned })),
    button([icon("forget"), "Forget"], forget, { "data-danger": true }),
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
  const save = (/** @type {string[]} */ list) => write("edit", { id: memory.ulid, [field]: list });
  const chip = (/** @type {string} */ item) =>
    h(
      "span.chip",
      { "data-key": item },
      item,
      iconButton("close", `Remove ${noun} ${item}`, () => save(items.filter((other) => other !== item))),
    );
  return form(
    "chips",
    (values, element) => {
      element.reset();
      if (values[noun].trim()) save([...items, values[noun].trim()]);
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
  const { session, replaces, superseded_by, expires_at } = memory;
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
      "Replaced by",
      superseded_by && h("a.link", { href: here({ memory: superseded_by }) }, "A newer memory"),
    ],
    ["Replaces", replaces && h("a.link", { href: here({ memory: replaces }) }, "An older memory")],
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

/** @param {Detail} memory */
function details(memory) {
  const { history = [], entities, sources, content } = memory;
  const entity = (/** @type {Detail["entities"][0]} */ { name, kind }) =>
    h("a.chip", { href: to("entities", { entity: name }) }, dot(kind), name);
  const value = (/** @type {Memory} */ past) =>
    memoryLink(
      "step",
      past,
      dot(past.archived_at ? "grey" : "green"),
      h("span.line", past.value),
      !past.archived_at && badge("current", "green"),
      when(past),
    );
  return h(
    "div.drawer-body",
    { "data-key": memory.ulid },
    editing === memory.ulid
      ? editor(memory)
      : [h("div.content", memory.kind === "code" ? highlight(content) : prose(content)), actions(memory)],
    properties(memory),
    history.length > 0 && h("section", h("h3", "History"), h("div.steps", history.toReversed().map(value))),
    entities.length > 0 && h("section", h("h3", "Entities"), h("div.chips", entities.map(entity))),
    sources.length > 0 && h("section", h("h3", "Sources"), memoryList(sources)),
  );
}

export async function drawDrawer() {
  const id = route().params.memory ?? "";
  const turn = ++latest;
  if (editing !== id) editing = "";
  if (!id) {
    const hadFocus = drawer.contains(document.activeElement);
    drawer.hidden = true;
    drawer.replaceChildren();
    if (hadFocus) (opener instanceof HTMLElement && opener.isConnected ? opener : byId("view")).focus();
    shown = "";
    return;
  }
  const close = iconButton("close", "Close", () => go({ memory: null }));
  const content = await read("memory", { id }).then(
    (memory) => [h("header", h("div.meta", label(memory.kind), flags(memory)), close), details(memory)],
    (error) =>
      !(error instanceof Offline) && [h("header", h("div.meta", "Memory"), close), note(messageOf(error))],
  );
  if (turn !== latest || !content) return;
  if (shown !== id && !drawer.contains(document.activeElement)) opener = document.activeElement;
  const oldEditor = drawer.querySelector("textarea");
  drawer.hidden = false;
  repaint(drawer, content);
  const newEditor = drawer.querySelector("textarea");
  if (newEditor && newEditor !== oldEditor) {
    newEditor.focus();
    newEditor.selectionStart = newEditor.value.length;
  } else if (shown !== id) drawer.focus();
  shown = id;
}
