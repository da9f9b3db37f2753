// The server's operations, and the pulse that keeps the page live.

import { holdSpot } from "./clicks.js";
import { byId } from "./dom.js";
import { route } from "./router.js";
import { toast } from "./toast.js";

const PULSE_MS = 1500;
const MOST_KEPT = 60;

/** Replies since the last change, so that opening a memory does not fetch the view behind it again. */
const kept = new Map();
/** Each launch of the server has its own path, and numbers its changes from the start. */
const UNDO_KEY = `undo ${location.pathname}`;
/** The changes that can be taken back, the latest last. @type {{ id: number, message: string }[]} */
const undoable = JSON.parse(sessionStorage.getItem(UNDO_KEY) ?? "[]");
addEventListener("pagehide", () => sessionStorage.setItem(UNDO_KEY, JSON.stringify(undoable)));
/** Changes are sent one after another, in the order in which the user made them. @type {Promise<unknown>} */
let sending = Promise.resolve();
let draw = async () => {};

export class Offline extends Error {}

/** A refusal whose cause may pass, such as a locked store. */
class Unavailable extends Error {}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** @param {string} operation @param {object} body */
async function call(operation, body, project = route().params.project) {
  const url = `api/${operation}${project ? `?project=${encodeURIComponent(project)}` : ""}`;
  const response = await fetch(url, { method: "POST", body: JSON.stringify(body) }).catch(() => null);
  // A server that was started again has another token.
  const isGone = !response || response.status === 403;
  byId("offline").hidden = !isGone;
  if (isGone) throw new Offline("The server is not answering.");
  // A 503 comes with the reason.
  if (!response.ok && response.status !== 503)
    throw new Error(`The server refused the request (${response.status}).`);
  const reply = await response.json();
  if ("error" in reply) throw response.ok ? new Error(reply.error) : new Unavailable(reply.error);
  return reply.result;
}

/**
 * @template {keyof Replies} Name
 * @param {Name} operation @param {object} [body] @returns {Promise<Replies[Name]>}
 */
export function read(operation, body = {}, project = route().params.project) {
  const key = JSON.stringify([operation, body, project]);
  if (!kept.has(key)) {
    if (kept.size >= MOST_KEPT) kept.delete(kept.keys().next().value);
    const reply = call(operation, body, project);
    kept.set(key, reply);
    reply.catch(() => kept.delete(key));
  }
  return kept.get(key);
}

/** Asks before a memory is taken from teammates, and tells whether to go on. @param {string} id */
export async function acceptsTeamLoss(id) {
  const memory = await read("memory", { id }).catch(() => null);
  return !memory?.team_warning || confirm(`${memory.team_warning} Go on?`);
}

export const dropReplies = () => kept.clear();

export const redraw = () => draw();

/** @param {Changed} result @param {string} said */
function tell({ undo, superseded = [] }, said) {
  const more = superseded.length > 1 ? ` and ${superseded.length - 1} more` : "";
  const message = (
    said + (superseded.length ? ` Archived in its place: “${superseded[0]}”${more}` : "")
  ).trim();
  if (undo) undoable.push({ id: undo, message: said });
  if (message) toast(message, { action: undo ? ["Undo", undoLast] : undefined });
}

/**
 * Makes an edit and shows its effect. A refusal is shown in a toast, and gives null.
 * @param {string} operation @param {object} body @param {string | ((result: Changed) => string)} done
 * @param {() => void} [whenUnreached] Is called if the edit may succeed on another try.
 * @returns {Promise<Changed | null>}
 */
export function write(operation, body, done, whenUnreached) {
  const { project } = route().params;
  const send = async () => {
    try {
      const result = (await call(operation, body, project)) ?? {};
      tell(result, typeof done === "string" ? done : done(result));
      return result;
    } catch (error) {
      if (error instanceof Offline || error instanceof Unavailable) whenUnreached?.();
      toast(messageOf(error), { failed: true });
      return null;
    }
  };
  const sent = sending.then(send);
  sending = sent;
  const shown = sent.then(async (result) => {
    dropReplies();
    await draw();
    return result;
  });
  holdSpot(shown);
  return shown;
}

/** Takes back the latest change, even one that is still on its way. */
export async function undoLast() {
  await sending;
  const last = undoable.pop();
  if (last) await write("undo", { id: last.id }, `Undone: ${last.message}`, () => undoable.push(last));
  else toast("There is nothing to undo.");
}

/** Calls `drawPage` now, and whenever the store changes while the tab is visible. @param {typeof draw} drawPage */
export async function watch(drawPage) {
  draw = drawPage;
  for (let seen; ; await new Promise((resolve) => setTimeout(resolve, PULSE_MS))) {
    if (document.hidden && seen) continue;
    const { version } = await call("pulse", {}).catch((error) => ({ version: messageOf(error) }));
    if (version === seen) continue;
    seen = version;
    dropReplies();
    await draw();
  }
}
