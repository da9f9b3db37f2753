// The search over everything: memories, completions of the last word, and the views by name.

import { messageOf, read } from "./api.js";
import { byId, h, patch } from "./dom.js";
import { number } from "./format.js";
import { inline } from "./highlight.js";
import { icon } from "./icons.js";
import { label, note } from "./parts.js";
import { here, to } from "./router.js";
import { VIEWS } from "./views/index.js";

/** @typedef {{ content: Child, href?: string, completion?: string }} Choice */

const dialog = /** @type {HTMLDialogElement} */ (byId("search"));
const list = h("div.choices", { id: "choices", role: "listbox", "aria-label": "Results", tabindex: -1 });
const input = /** @type {HTMLInputElement} */ (
  h("input", {
    role: "combobox",
    "aria-label": "Search memories",
    "aria-controls": "choices",
    "aria-expanded": true,
    "aria-autocomplete": "list",
    placeholder: "Search memories, or go to a view",
    autocomplete: "off",
    oninput: () => suggest(120),
    onkeydown,
  })
);
/** @type {Choice[]} */
let choices = [];
let active = 0;
let latest = 0;
let suggested = Promise.resolve();

/** @param {string} text @returns {Promise<Choice[]>} */
async function find(text) {
  const query = text.trim();
  const views = Object.entries(VIEWS)
    .filter(([name]) => name.startsWith(query.toLowerCase()))
    .map(([name, { title }]) => ({ href: to(name), content: [icon(name), h("span.line", title)] }));
  if (!query) return views;
  const prefix = text.split(/\s/).at(-1) ?? "";
  const [words, { rows, paging }] = await Promise.all([
    read("complete", { prefix }),
    read("memory_page", { query, limit: 7 }),
  ]);
  return [
    ...views,
    ...words
      .filter((word) => word !== prefix.toLowerCase())
      .slice(0, 3)
      .map((word) => text.slice(0, text.length - prefix.length) + word)
      .map((completion) => ({
        completion,
        content: [icon("search"), h("span.line", completion), h("span.hint", "complete")],
      })),
    ...rows.map((memory) => ({
      href: here({ memory: memory.ulid }),
      content: [label(memory.kind), h("span.line", inline(memory.content))],
    })),
    {
      href: to("memories", { q: query }),
      content: [
        icon("memories"),
        h("span.line", `All results for “${query}”`),
        h("span.hint", number(paging.total)),
      ],
    },
    {
      href: to("conversations", { q: query }),
      content: [icon("conversations"), h("span.line", `Conversations about “${query}”`)],
    },
  ];
}

/** @param {number} wait Milliseconds in which another key may come. */
function suggest(wait) {
  const turn = ++latest;
  const run = async () => {
    if (wait) await new Promise((resolve) => setTimeout(resolve, wait));
    if (turn !== latest) return;
    const found = await find(input.value);
    if (turn !== latest) return;
    choices = found;
    // Enter opens something; completing is for Tab.
    active = found.findIndex((choice) => choice.href);
    draw();
  };
  suggested = run().catch((error) => {
    choices = [];
    patch(list, note(messageOf(error)));
  });
}

function draw() {
  const option = (/** @type {Choice} */ choice, /** @type {number} */ n) =>
    h(
      "div.choice",
      { id: `choice-${n}`, role: "option", "aria-selected": n === active, onclick: () => take(choice) },
      choice.content,
    );
  patch(list, choices.map(option));
  input.setAttribute("aria-activedescendant", `choice-${active}`);
  list.children[active]?.scrollIntoView({ block: "nearest" });
}

/** @param {Choice | undefined} choice */
function take(choice) {
  if (choice?.href) {
    dialog.close();
    location.hash = choice.href;
  } else if (choice) {
    input.value = `${choice.completion} `;
    input.focus();
    suggest(0);
  }
}

/** @param {KeyboardEvent} event */
function onkeydown(event) {
  if (event.isComposing) return;
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step && choices.length) {
    active = (active + step + choices.length) % choices.length;
    draw();
  } else if (event.key === "Enter") suggested.then(() => take(choices[active]));
  else if (event.key === "Tab")
    suggested.then(() => take([choices[active], ...choices].find((choice) => choice?.completion)));
  else return;
  event.preventDefault();
}

export function openSearch() {
  if (dialog.open) return;
  input.value = "";
  dialog.showModal();
  suggest(0);
}

const keys = [
  ["↑↓", "move"],
  ["Enter", "open"],
  ["Tab", "complete"],
  ["Esc", "close"],
];
dialog.append(
  h("label.query", icon("search"), input),
  list,
  h(
    "footer",
    keys.map(([key, does]) => h("span", h("kbd", key), does)),
  ),
);
dialog.addEventListener("click", (event) => event.target === dialog && dialog.close());
