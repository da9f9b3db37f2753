// What a hook gave or would give: the text line by line, with the reasons in words and the numbers one click further.

import { h } from "./dom.js";
import { percent } from "./format.js";
import { badge, label, memoryLink, memoryText } from "./parts.js";
import { to } from "./router.js";

/** @typedef {{ at?: number, actions?: (memory: Judged) => Child }} Options */

/** @param {Child} words @param {Child} numbers */
export const reason = (words, numbers) =>
  h("div.reason", h("span", words), numbers && h("details", h("summary", "Numbers"), numbers));

/** @param {Judged} memory @param {Options} options */
function verdict({ why, held_back, injected, chance, reasons, archived_at, metadata }, { at }) {
  const isReworded = at !== undefined && (metadata?.edited_at ?? 0) > at * 1000;
  const withheld = !injected && h("b", held_back ? `held back: ${held_back}` : "held back");
  const words = [
    withheld,
    withheld && why && "; ",
    why,
    isReworded && badge("reworded since", "amber"),
    archived_at && badge("archived since", "amber"),
  ];
  const numbers = chance !== null && h("p.reasons", `chance ${percent(chance)}; ${reasons}`);
  return words.some(Boolean) && reason(words, numbers);
}

/** @param {Judged} memory @param {Child} text @param {Options} options */
const row = (memory, text, options) =>
  h(
    "div.item",
    { "data-key": memory.ulid },
    h("div.grow", text, verdict(memory, options)),
    options.actions && h("div.actions", options.actions(memory)),
  );

/** @param {Telling["lines"][0]} line @param {Options} options */
function lineRow({ text, memory, turn }, options) {
  const [, start = "", rest] = /^(- \[[^\]]*\])?(.*)$/s.exec(text) ?? [];
  const parts = [start && h("span.stamp", start), rest];
  if (memory) return row(memory, memoryLink("told", memory, parts), options);
  if (turn) return h("div.item", h("a.told", { href: to("conversations", { open: turn }) }, parts));
  return h("p.told", { "data-frame": !/^(- | {2})/.test(text) }, parts);
}

/** @param {Telling} telling @param {Options} [options] */
export function told({ lines, others }, options = {}) {
  const today = (/** @type {Judged} */ memory) => [
    memoryText(memory),
    h("div.meta", label(memory.kind), memory.injected && badge("injected")),
  ];
  return [
    lines.length > 0 &&
      h(
        "div.given",
        lines.map((line) => lineRow(line, options)),
      ),
    others.length > 0 &&
      h(
        "div.withheld",
        others.map((memory) => row(memory, today(memory), options)),
      ),
  ];
}
