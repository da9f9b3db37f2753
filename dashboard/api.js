// The server's operations, and the pulse that keeps the page live.

import { byId } from "./dom.js";
import { route } from "./router.js";
import { toast } from "./toast.js";

const PULSE_MS = 1500;
const MOST_KEPT = 60;

/** Replies since the last change, so that opening a memory does not fetch the view behind it again. */
const kept = new Map();
let redraw = async () => {};

export class Offline extends Error {}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** @param {string} operation @param {object} body */
async function call(operation, body) {
  const { project } = route().params;
  const url = `api/${operation}${project ? `?project=${encodeURIComponent(project)}` : ""}`;
  const response = await fetch(url, { method: "POST", body: JSON.stringify(body) }).catch(() => null);
  // A server that was started again has another token.
  const isGone = !response || response.status === 403;
  byId("offline").hidden = !isGone;
  if (isGone) throw new Offline("The server is not answering.");
  // A 503 comes with the reason, such as a locked store.
  if (!response.ok && response.status !== 503) throw new Error(`The server refused the request (${response.status}).`);
  const reply = await response.json();
  if ("error" in reply) throw new Error(reply.error);
  return reply.result;
}

/**
 * @template {keyof Replies} Name
 * @param {Name} operation @param {object} [body] @returns {Promise<Replies[Name]>}
 */
export function read(operation, body = {}) {
  const key = JSON.stringify([operation, body, route().params.project]);
  if (!kept.has(key)) {
    if (kept.size >= MOST_KEPT) kept.delete(kept.keys().next().value);
    const reply = call(operation, body);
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

/**
 * Makes an edit and shows its effect. A refusal is shown in a toast, and gives null.
 * @param {string} operation @param {object} body @param {string} [done] @param {() => unknown} [undo]
 * @returns {Promise<{ ulid?: string } | null>}
 */
export async function write(operation, body, done, undo) {
  let result = null;
  try {
    result = (await call(operation, body)) ?? {};
    if (done) toast(done, { undo });
  } catch (error) {
    toast(messageOf(error), { failed: true });
  }
  dropReplies();
  await redraw();
  return result;
}

/** Calls `draw` now, and whenever the store changes while the tab is visible. @param {typeof redraw} draw */
export async function watch(draw) {
  redraw = draw;
  for (let seen; ; await new Promise((resolve) => setTimeout(resolve, PULSE_MS))) {
    if (document.hidden && seen) continue;
    const { version } = await call("pulse", {}).catch(() => ({ version: "gone" }));
    if (version === seen) continue;
    seen = version;
    dropReplies();
    await draw();
  }
}
