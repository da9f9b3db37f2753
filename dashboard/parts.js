// What several views show alike.

import { h } from "./dom.js";
import { day, moment } from "./format.js";
import { inline } from "./highlight.js";
import { icon } from "./icons.js";
import { here, route, to } from "./router.js";

/** A tone is a kind, a state or a colour that base.css knows. @param {string} tone */
export const dot = (tone) => h("i.dot", { "data-tone": tone });

/** @param {string} text */
export const badge = (text, tone = text) => h("span.badge", { "data-tone": tone }, text);

/** @param {string} tone @param {Child} [text] */
export const label = (tone, text = tone) => h("span.label", dot(tone), text);

/** @param {[tone: string, share: number, title?: string][]} parts */
export const bar = (parts) =>
  h(
    "span.bar",
    parts.map(([tone, share, title]) => share > 0 && h("i", { "data-tone": tone, "--share": share, title })),
  );

/** @param {string} title @param {Child} aside @param {Child[]} children */
export const card = (title, aside, ...children) =>
  h(
    "section.card",
    { "data-key": title, "aria-label": title },
    h("header", h("h2", title), h("div.aside", aside)),
    children,
  );

/** @param {string} about @param {Child[]} controls */
export const toolbar = (about, ...controls) =>
  h("div.toolbar", about && h("p.about", inline(about)), controls);

/** @param {string} title @param {string} next What to do about it. @param {Child} [action] */
export const empty = (title, next, action) =>
  h("div.empty", h("div.emblem", icon(route().view)), h("h2", title), h("p", inline(next)), action);

/** @param {string} text */
export const note = (text) => h("p.note", inline(text));

/** @param {Memory} memory */
export const flags = (memory) => [
  memory.pinned && h("span.pinned", { role: "img", "aria-label": "Pinned", title: "Pinned" }, icon("pin")),
  memory.source === "autowrite" && badge("auto"),
  memory.message !== undefined && badge("conversation"),
  memory.draft && badge("draft"),
  memory.enforced && badge("enforced"),
  memory.archived_at && badge("archived"),
  memory.status && badge(memory.status.replace("_", " ")),
];

/**
 * Opens the drawer, or for a passage its conversation.
 * @param {string} name @param {Memory} memory @param {Child[]} children
 */
export function memoryLink(name, { ulid, message }, ...children) {
  const props = {
    href:
      message === undefined ? here({ memory: ulid }) : to("conversations", { open: ulid, at: `${message}` }),
    "data-key": ulid,
    "aria-current": route().params.memory === ulid,
  };
  return h(`a.${name}`, props, children);
}

/** @param {Memory} memory */
export const memoryText = (memory) => memoryLink("text", memory, inline(memory.content));

/** @param {Pick<Memory, "date" | "timestamp">} memory */
export const when = (memory) => h("time", { title: moment(memory.timestamp) }, day(memory.date));

/** @param {Memory} memory @param {Child[]} more */
export const byline = (memory, ...more) =>
  h("div.meta", label(memory.kind), h("span", memory.project ?? "global"), when(memory), flags(memory), more);

/** One line where there is room, and stacked where there is not. @param {Memory[]} memories */
export function memoryList(memories) {
  const row = (/** @type {Memory} */ memory) =>
    memoryLink(
      "row",
      memory,
      label(memory.kind),
      h("span.line", inline(memory.content)),
      h(
        "span.meta",
        memory.tags?.slice(0, 3).map((tag) => badge(`#${tag}`)),
        flags(memory),
        h("span", memory.project ?? "global"),
        when(memory),
      ),
    );
  return h("div.rows", memories.map(row));
}

/** Marks the words that the other lacks. @param {Memory} memory @param {Memory} other */
export function difference(memory, other) {
  const words = (/** @type {Memory} */ { content }) => content.split(/([\p{L}\p{N}]+)/u);
  const theirs = new Set(words(other));
  return words(memory).map((word, n) => (n % 2 && !theirs.has(word) ? h("mark", word) : word));
}

/** @param {{ name: string, label?: string }} entity */
export const written = (entity) => entity.label ?? entity.name;

/**
 * The projects as a `select` takes them, by name so that the list holds still. It always has `chosen`.
 * @param {Workspace | undefined} workspace @param {string} [chosen]
 */
export function projectOptions(workspace, chosen) {
  const known = [...(workspace?.projects ?? []), ...(workspace?.here ? [workspace.here] : [])];
  const labels = new Map(known.map(({ id, label }) => [id, label]));
  if (chosen && !labels.has(chosen)) labels.set(chosen, chosen);
  return [...labels].sort((a, b) => a[1].localeCompare(b[1]));
}

export const firstSteps = () =>
  empty(
    "Nothing is remembered yet",
    "Run `pmb setup` to connect your agents, and this page fills as they work. To look around first, run `pmb demo`.",
    h("a.button", { href: to("memories", { add: "fact" }), "data-primary": true }, "Add a memory"),
  );
