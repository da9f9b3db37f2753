// All that waits for the user, to be cleared by keyboard or in bulk. Beside it, what pmb did this week.

import { read, redraw, undoLast, write } from "../api.js";
import { button, pager, segments } from "../controls.js";
import { byId, h } from "../dom.js";
import { editMemory } from "../drawer.js";
import { capital, count, number, sum } from "../format.js";
import { inline } from "../highlight.js";
import { badge, byline, card, difference, empty, firstSteps, memoryLink, note, toolbar } from "../parts.js";
import { go, to } from "../router.js";

/** @typedef {Replies["inbox"]["rows"][0]} Item */
/** @typedef {"keep" | "drop" | "drop_rival" | "enforce" | "promote"} Choice */

/** @type {Record<Choice, string>} */
const KEYS = { keep: "y", drop: "n", drop_rival: "s", enforce: "f", promote: "g" };
const OF_PAIR = { keep: "Keep both", drop: "Keep the first", drop_rival: "Keep the second" };
/** Each matter's name and tone, and what each choice is called for it. @type {Record<string, [string, string, Partial<Record<Choice, string>>]>} */
const MATTERS = {
  conflict: ["these may disagree", "red", OF_PAIR],
  proposed: ["a newer note would replace it", "red", { keep: "Keep it", drop: "Replace it" }],
  reversed: ["reversed by a newer one", "red", { keep: "Keep it", drop: "Retire" }],
  ignored: ["often ignored", "amber", { keep: "Leave it", drop: "Retire", enforce: "Enforce" }],
  draft: ["to approve", "amber", { keep: "Approve", drop: "Discard" }],
  junk: ["no longer injected", "amber", { keep: "Approve", drop: "Discard" }],
  stale: ["may be stale", "amber", { keep: "Still true", drop: "Forget" }],
  stored: ["stored by an agent", "blue", { keep: "Keep it", drop: "Forget" }],
  duplicate: ["these may be the same", "grey", OF_PAIR],
  shared: ["in several projects", "grey", { keep: "Leave it", drop: "Retire", promote: "Make global" }],
};
/** @type {Record<Choice, string>} */
const DONE = {
  keep: "Kept",
  drop: "Archived",
  drop_rival: "Archived",
  enforce: "Enforced",
  promote: "Made global",
};
const GROUPS = {
  contradictions: "Contradictions",
  ignored: "Ignored",
  drafts: "Drafts",
  stale: "Stale",
  stored: "From agents",
  duplicates: "Duplicates",
};
const SHORTCUTS = [
  ["j k", "move"],
  ["y", "keep"],
  ["n", "drop"],
  ["x", "select"],
  ["a", "select all"],
  ["e", "edit"],
  ["u", "undo"],
];

/** The keys of the items that are selected, and of those that are being cleared. @type {Set<string>[]} */
const [selected, leaving] = [new Set(), new Set()];
/** The list as it was last read. @type {Pick<Replies["inbox"], "rows" | "keys">} */
let listed = { rows: [], keys: [] };
let latest = 0;

const rowsOnScreen = () =>
  [...byId("view").querySelectorAll(".waiting:not([hidden])")].filter((row) => row instanceof HTMLElement);

/** @param {string[]} keys @param {Choice} choice */
async function clear(keys, choice) {
  // The rows go at once, so that the next key falls on the next item however slow the store is.
  for (const key of keys) leaving.add(key);
  const rows = rowsOnScreen();
  const stays = (/** @type {HTMLElement} */ row) => !leaving.has(row.dataset.item ?? "");
  const at = Math.max(
    0,
    rows.findIndex((row) => row.contains(document.activeElement)),
  );
  (rows.slice(at).find(stays) ?? rows.findLast(stays) ?? byId("view")).focus();
  for (const row of rows) row.hidden = !stays(row);
  const only = listed.rows.find((item) => keys.length === 1 && item.key === keys[0]);
  const said = (/** @type {Changed} */ { cleared = 0, refusals = [], team_warning }) => {
    if (team_warning) return "";
    const left = refusals.length ? ` ${count(refusals.length, "item")} could not be: ${refusals[0]}.` : "";
    const done = only?.matter === "draft" && choice === "keep" ? "Approved" : DONE[choice];
    return `${done}${only && cleared ? "" : `: ${count(cleared, "item")}`}.${left} ${choice === "enforce" ? (only?.denials ?? "") : ""}`;
  };
  const warning = (await write("clear", { keys, choice }, said))?.team_warning;
  if (warning && confirm(`${warning} Go on?`))
    await write("clear", { keys, choice, accepts_team_loss: true }, said);
  for (const key of keys) leaving.delete(key);
  await redraw();
}

/** @param {string[]} keys @param {boolean} isSelected */
function select(keys, isSelected) {
  for (const key of keys) isSelected ? selected.add(key) : selected.delete(key);
  redraw();
}

/** Returns whether the key was one of the inbox's. @param {KeyboardEvent} event */
export function takeKey({ key, repeat, target }) {
  const rows = rowsOnScreen();
  const at = rows.findIndex((row) => row.contains(document.activeElement));
  const item = listed.rows.find((one) => one.key === rows[at]?.dataset.item);
  const step = { j: 1, ArrowDown: 1, k: -1, ArrowUp: -1 }[key];
  const choice = /** @type {Choice[]} */ (Object.keys(KEYS)).find((name) => KEYS[name] === key);
  if (step && (at >= 0 || key.length === 1)) rows[Math.max(0, at + step)]?.focus();
  // A key that is held down must not run through the list.
  else if (repeat) return false;
  else if (key === "u") undoLast();
  else if (key === "a") select(listed.keys, selected.size < listed.keys.length);
  else if (key === "Escape" && selected.size) select([...selected], false);
  else if ((choice === "keep" || choice === "drop") && selected.size) clear([...selected], choice);
  else if (!item) return false;
  else if (choice && MATTERS[item.matter][2][choice]) clear([item.key], choice);
  else if (key === "x") select([item.key], !selected.has(item.key));
  else if (key === "e") editMemory(item.memory.ulid);
  else if (key === "Enter" && target === rows[at]) go({ memory: item.memory.ulid });
  else return false;
  return true;
}

/** @param {string} text @param {Choice} choice @param {() => string[]} keys */
const choiceButton = (text, choice, keys) =>
  button([text, h("kbd", { "aria-hidden": true }, KEYS[choice])], () => clear(keys(), choice), {
    "aria-keyshortcuts": KEYS[choice],
  });

/** @param {Item} item */
function row({ key, matter, memory, rival, detail, denials }) {
  const [name, tone, choices] = MATTERS[matter];
  const side = (/** @type {Memory} */ own, /** @type {Child} */ text, /** @type {string} */ lead = "") =>
    h(
      "div.claim",
      memoryLink("text", own, lead && h("b", lead), text),
      byline(own, h("span", `from ${own.origin}`)),
    );
  const sides =
    rival && choices === OF_PAIR
      ? [side(rival, difference(rival, memory)), side(memory, difference(memory, rival))]
      : [
          side(memory, inline(memory.content)),
          rival && side(rival, inline(rival.content), "The newer one: "),
        ];
  const box = h("input.tick", {
    type: "checkbox",
    checked: selected.has(key),
    "aria-label": `Select: ${memory.content.slice(0, 60)}`,
    onchange: (event) => select([key], event.currentTarget.checked),
  });
  const offered = /** @type {[Choice, string][]} */ (Object.entries(choices));
  return h(
    "div.item.waiting",
    {
      // A key ends in a stamp of the words. Without that, an edited item keeps its row, and so the keyboard.
      "data-key": key.slice(0, key.lastIndexOf(":")),
      "data-item": key,
      tabindex: -1,
      role: "group",
      "aria-label": capital(name),
      hidden: leaving.has(key),
    },
    box,
    h(
      "div.grow",
      h("div.meta", badge(name, tone), detail),
      sides,
      denials && h("p.hint", "If it is enforced: ", inline(denials)),
    ),
    h(
      "div.actions",
      offered.map(([choice, text]) => choiceButton(text, choice, () => [key])),
    ),
  );
}

/** @param {Replies["inbox"]} inbox */
function list({ rows, keys, paging }) {
  const all = h("input.tick", {
    type: "checkbox",
    checked: selected.size === keys.length,
    onchange: (event) => select(keys, event.currentTarget.checked),
  });
  const about = selected.size
    ? `${number(selected.size)} of ${number(keys.length)} selected`
    : `Select all ${number(keys.length)}`;
  const bulk = selected.size > 0 && [
    h("span.hint", "Keeping approves a draft. Dropping archives, and of a pair the second."),
    choiceButton("Keep selected", "keep", () => [...selected]),
    choiceButton("Drop selected", "drop", () => [...selected]),
  ];
  return h(
    "section.card",
    { "aria-label": "Waiting" },
    h("header.bulk", h("label.field", all, about), h("div.actions", bulk)),
    h("div", { "data-list": "cursor" }, rows.map(row)),
    pager(paging, "items", { isRanked: true }),
  );
}

/** @param {Replies["week"]} week */
function weekCard(week) {
  /** @type {[number, string, string][]} */
  const deeds = [
    [week.rules_before_calls, "rule shown before a command or edit", "rules shown before a command or edit"],
    [week.calls_denied, "call denied", "calls denied"],
    [week.fixes_recalled, "fix recalled after an error", "fixes recalled after an error"],
    [week.prompts_answered, "prompt given a memory", "prompts given a memory"],
    [week.followed, "time a lesson was followed", "times a lesson was followed"],
    [week.ignored, "time a lesson was ignored", "times a lesson was ignored"],
    [week.tokens, "token spent, at 4 bytes each", "tokens spent, at 4 bytes each"],
  ];
  return card(
    week.days === 7 ? "This week" : `The last ${count(week.days, "day")}`,
    h("a.link", { href: to("sessions") }, "Sessions"),
    h(
      "div.padded",
      deeds.map(([value, one, many]) =>
        h("p.deed", h("b", number(value)), " ", h("span", value === 1 ? one : many)),
      ),
    ),
    note("These count what the hooks gave your agents. They do not say what would have happened without."),
  );
}

/** @param {Params} params */
export async function inbox({ group, cursor }) {
  const wanted = group && group in GROUPS ? group : null;
  const turn = ++latest;
  const [waiting, week] = await Promise.all([read("inbox", { group: wanted, cursor }), read("week")]);
  if (week.is_new) return firstSteps();
  if (turn !== latest) return null;
  listed = waiting;
  const present = new Set(waiting.keys);
  for (const key of selected) if (!present.has(key)) selected.delete(key);
  const groups = Object.entries(GROUPS)
    .filter(([name]) => waiting.groups[name] || name === wanted)
    .map(([name, text]) => [name, `${text} ${number(waiting.groups[name] ?? 0)}`]);
  const total = sum(Object.values(waiting.groups));
  const about = `Drafts, contradictions, duplicates, stale and ignored rules wait here, and for ${waiting.stored_days} days what your agents store.`;
  const keys = SHORTCUTS.map(([key, does]) => h("span", h("kbd", key), ` ${does}`));
  return [
    groups.length > 0 && toolbar("", segments("Group", "group", [["", `All ${number(total)}`], ...groups])),
    h(
      "div.desk",
      waiting.rows.length ? list(waiting) : h("div.card", empty("Nothing waits for you", about)),
      h(
        "div.stack",
        weekCard(week),
        h("div.meta.shortcuts", keys),
        waiting.rows.length > 0 && h("p.hint", about),
      ),
    ),
  ];
}
