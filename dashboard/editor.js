// The forms that write a memory. What is typed in one is kept until it is saved or discarded.

import { acceptsTeamLoss, write } from "./api.js";
import { button, form, select, submit } from "./controls.js";
import { h } from "./dom.js";
import { projectOptions } from "./parts.js";
import { go, leave, route } from "./router.js";
import { toast } from "./toast.js";

const WRITTEN_KINDS = ["fact", "lesson", "decision", "failure", "goal"];
/** The key of the draft of a new memory. */
const NEW = "";

/** @typedef {{ text: string, kind: string, project: string }} Fields */
/** @typedef {{ was: Fields, now: Fields, isSaving?: boolean }} Draft */
/** @type {Map<string, Draft>} */
const drafts = new Map();

/** @param {string} id @returns {(keyof Fields)[]} */
function changedFields(id) {
  const draft = drafts.get(id);
  const names = /** @type {const} */ (["text", "kind", "project"]);
  return names.filter((name) => draft?.was[name] !== draft?.now[name]);
}

/** @param {Detail} memory @returns {Fields} */
const fieldsOf = (memory) => ({
  text: memory.value ?? memory.content,
  kind: memory.kind,
  project: memory.project_id ?? "",
});

/** @param {string} id */
export const isEditing = (id) => drafts.has(id);

/** @param {Detail} memory */
export function beginEditing(memory) {
  if (!drafts.has(memory.ulid)) drafts.set(memory.ulid, { was: fieldsOf(memory), now: fieldsOf(memory) });
}

/** Drops the draft of a memory, with a way to have it back. @param {string} id */
export function discard(id) {
  const [draft, isChanged] = [drafts.get(id), changedFields(id).length > 0];
  drafts.delete(id);
  const bringBack = () => {
    if (draft) drafts.set(id, draft);
    go(id === NEW ? { add: draft?.now.kind } : { memory: id });
  };
  if (isChanged) toast("What you typed was discarded.", { action: ["Undo", bringBack] });
}

/** Call this when a memory leaves the screen. @param {string} id */
export function putAside(id) {
  if (!changedFields(id).length) drafts.delete(id);
  else
    toast("Your edit of that memory is not saved yet.", { action: ["Back to it", () => go({ memory: id })] });
}

/** @param {Fields} now @param {Workspace} workspace @param {boolean} hasFixedKind */
function choices(now, workspace, hasFixedKind) {
  const field = (
    /** @type {"kind" | "project"} */ name,
    /** @type {string} */ text,
    /** @type {string[][]} */ options,
  ) => {
    /** @type {Handler} */
    const onchange = (event) => {
      now[name] = event.currentTarget.value;
    };
    return h("label.field", text, select({ name, onchange }, options, now[name]));
  };
  const kinds = WRITTEN_KINDS.map((kind) => [kind, kind]);
  return [
    !hasFixedKind && field("kind", "Kind", kinds),
    field("project", "Belongs to", [
      ...projectOptions(workspace, now.project),
      ["", "Every project (global)"],
    ]),
  ];
}

/** @param {Draft} draft @param {Props} props */
function textArea(draft, props) {
  const { now } = draft;
  /** @type {Handler} */
  const oninput = (event) => {
    // The form closes once it is saved, so it takes no more text meanwhile.
    if (draft.isSaving) event.currentTarget.value = now.text;
    else now.text = event.currentTarget.value;
  };
  return h("textarea", { name: "text", required: true, "data-foreign": true, oninput, ...props }, now.text);
}

/** @param {Detail} memory @param {Workspace} workspace */
export function editor(memory, workspace) {
  const id = memory.ulid;
  const draft = drafts.get(id);
  if (!draft) return null;
  const { was, now } = draft;
  const save = async (/** @type {boolean} */ overwrites) => {
    if (draft.isSaving) return;
    const changed = changedFields(id);
    if (changed.includes("project") && !(await acceptsTeamLoss(id))) return;
    const changes = Object.fromEntries(changed.map((name) => [name, now[name]]));
    const began = "text" in changes && !overwrites ? was.text : null;
    draft.isSaving = true;
    const saved = changed.length ? await write("edit", { id, ...changes, was: began }, "Saved.") : memory;
    draft.isSaving = false;
    if (!saved) return go({}, true);
    drafts.delete(id);
    // A keyed fact's new value is a new memory.
    go(route().params.memory === id ? { memory: saved.ulid } : {}, true);
  };
  const cancel = () => {
    discard(id);
    go({}, true);
  };
  const theirs = memory.successor
    ? (memory.successor.value ?? memory.successor.content)
    : fieldsOf(memory).text;
  return form(
    "editor",
    () => save(false),
    memory.key && h("code", `${memory.key} =`),
    textArea(draft, { "aria-label": "Text", rows: 5 }),
    h("div.actions", choices(now, workspace, Boolean(memory.key) || !WRITTEN_KINDS.includes(was.kind))),
    h("div.actions", submit("Save"), button("Cancel", cancel), h("span.hint", "Ctrl-Enter saves")),
    theirs !== was.text &&
      !draft.isSaving &&
      h(
        "div.warning",
        { role: "alert" },
        h("b", "Someone changed this while you were editing. It now reads:"),
        h("p.content", theirs),
        button("Replace it with my text", () => save(true)),
      ),
  );
}

/** @param {string} kind @param {string} project @param {Workspace} workspace */
export function composer(kind, project, workspace) {
  const usual = { text: "", kind: WRITTEN_KINDS.includes(kind) ? kind : "fact", project };
  // A form that nobody has touched follows the project and the kind that it was opened for.
  if (!changedFields(NEW).length) drafts.delete(NEW);
  const draft = drafts.get(NEW) ?? { was: usual, now: { ...usual } };
  drafts.set(NEW, draft);
  const text = textArea(draft, {
    "aria-label": "New memory",
    placeholder: "What should your agents remember?",
    rows: 3,
  });
  // It is only connected if it is new; otherwise the one on the page was kept.
  requestAnimationFrame(() => text.focus());
  const where = (/** @type {Memory} */ saved) =>
    `Remembered as a ${saved.kind}, ${saved.project ? `in ${saved.project}` : "for every project"}.`;
  const send = async (/** @type {Record<string, string>} */ values) => {
    if (draft.isSaving) return;
    draft.isSaving = true;
    const saved = await write("add", values, where);
    draft.isSaving = false;
    if (!saved) return;
    drafts.delete(NEW);
    leave({ add: null });
  };
  const cancel = () => {
    discard(NEW);
    leave({ add: null });
  };
  return form(
    "composer",
    send,
    text,
    h(
      "div.actions",
      h("div.actions.grow", choices(draft.now, workspace, false)),
      h("div.actions", button("Cancel", cancel), submit("Remember")),
    ),
  );
}

addEventListener("beforeunload", (event) => {
  if ([...drafts.keys()].some((id) => changedFields(id).length)) event.preventDefault();
});
