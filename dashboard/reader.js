// The turns of one conversation, around the one that an id leads to.

import { read } from "./api.js";
import { h } from "./dom.js";
import { count } from "./format.js";
import { prose } from "./highlight.js";
import { card, dot, label } from "./parts.js";
import { here, to, whole } from "./router.js";

/** So many turns are loaded on each side at first, and with each request for more. */
const STEP = 5;
/** A longer run of commands is folded. */
const MOST_UNFOLDED = 3;
const SPEAKERS = {
  user: ["accent", "User"],
  agent: ["teal", "Agent"],
  command: ["grey", "Ran"],
  error: ["red", "Error"],
};

/** @param {Message} message */
const isSaid = ({ speaker }) => speaker === "user" || speaker === "agent";

/** @param {Message} message @param {string | false} target */
function messageRow(message, target) {
  const [tone, name] = message.outcome === "failed" ? ["red", "Failed"] : SPEAKERS[message.speaker];
  return h(
    "div.message",
    { "data-speaker": message.speaker, "data-target": target, tabindex: target && -1 },
    label(tone, name),
    h("div.content", isSaid(message) ? prose(message.text) : message.text),
  );
}

/** @param {Message[]} messages @param {Message | undefined} matched @param {string} target */
function messageRows(messages, matched, target) {
  /** @type {Message[][]} */
  const runs = [];
  for (const message of messages) {
    const run = runs.at(-1);
    if (run && !isSaid(run[0]) && !isSaid(message)) run.push(message);
    else runs.push([message]);
  }
  return runs.map((run) => {
    const rows = run.map((message) => messageRow(message, message === matched && target));
    const commands = run.filter(({ speaker }) => speaker === "command");
    if (commands.length <= MOST_UNFOLDED || (matched && run.includes(matched))) return rows;
    const failed = commands.filter(({ outcome }) => outcome === "failed").length;
    const about = count(commands.length, "command") + (failed ? `, ${failed} failed` : "");
    return h("details.commands", h("summary", about), rows);
  });
}

/** @param {Turn} turn @param {Message | undefined} matched @param {string} target */
function turnCard({ number, time, host, branch, files, id, messages }, matched, target) {
  const facts = [time, host, branch].map((fact) => fact && h("span", fact));
  const file = (/** @type {string} */ entity) =>
    h("a.chip", { href: to("entities", { entity }) }, dot("file"), entity);
  return card(
    `Turn ${number}`,
    h("div.meta", facts, h("code", id)),
    messageRows(messages, matched, target),
    files && h("div.message", label("grey", "Files"), h("div.chips", files.map(file))),
  );
}

/**
 * `at` is the index of the message that matched a search. `earlier` and `later` count the turns to load.
 * @param {string} id @param {Params} params
 */
export async function reader(id, { at, earlier, later }) {
  const [before, after] = [whole(earlier, STEP), whole(later, STEP)];
  const { session, project, total, opened, turns } = await read("conversation", { id, before, after });
  const [hiddenBefore, hiddenAfter] = [turns[0].number - 1, total - turns[turns.length - 1].number];
  const more = (/** @type {string} */ side, /** @type {number} */ loaded, /** @type {number} */ hidden) =>
    hidden > 0 &&
    h(
      "div.pager",
      { "data-key": side },
      h("a.button", { href: here({ [side]: loaded + STEP }) }, `Load ${side} turns (${hidden})`),
    );
  // The start of a conversation needs no mark, unless a search matched there.
  const isMarked = at !== undefined || opened > 1;
  const cards = turns.map((turn) => {
    const matched = isMarked && turn.number === opened ? turn.messages[whole(at, 0)] : undefined;
    return turnCard(turn, matched, `${id} ${at}`);
  });
  const facts = [project, count(total, "turn")].map((fact) => fact && h("span", fact));
  return [
    h("div.session-head", h("div.meta", facts, h("code", session))),
    more("earlier", before, hiddenBefore),
    cards,
    more("later", after, hiddenAfter),
  ];
}
