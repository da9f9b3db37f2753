// Every setting, saved as it is changed.

import { read, write } from "../api.js";
import { button, form, iconButton, segments, submit, textFilter } from "../controls.js";
import { h } from "../dom.js";
import { inline } from "../highlight.js";
import { badge, card, empty, toolbar } from "../parts.js";

/** The sections, each with the starts of its keys. The last takes what is left. @type {[string, RegExp][]} */
const SECTIONS = [
  ["What agents are given", /^(auto_recall|session_restore|hooks)\./],
  ["What is captured", /^(autowrite|fixes|sessions|ambient|agent|ocr|pdf)\./],
  ["Recall", /^(recall|decay|embedding|graph)\./],
  ["Privacy", /^privacy\./],
  ["MEMD.md", /^memd\./],
  ["Upkeep", /^(dedup|consolidate|compact|journal)\./],
  ["Language model", /^(llm|chat)\./],
  ["Other", /./],
];

/** As `pmb config set` takes it. @param {unknown} value */
const typed = (value) => (typeof value === "string" ? value : JSON.stringify(value));

/** @param {Setting["sources"][0]} source */
const reach = ({ global }) => (global ? "all workspaces" : "this workspace");

/** Says what holds after a change, which the other file may decide. @param {string} key @returns {(after: Changed) => string} */
const nowHolds = (key) => (after) => {
  const source = after.sources?.at(-1);
  const whence = source ? `set for ${reach(source)}` : "its default";
  return `${key} is now ${typed(after.value) || "empty"}, ${whence}.`;
};

/** Each file that sets the key, with a way to take the key out of it. @param {Setting} setting */
function origins({ key, sources, value, default: usual }) {
  const line = (/** @type {Setting["sources"][0]} */ source, /** @type {number} */ n) => {
    const isOverridden = !Array.isArray(value) && n < sources.length - 1;
    const reset = () => write("set", { key, global: source.global }, nowHolds(key));
    return h(
      "div.meta.origin",
      { "data-key": source.file },
      badge(`set for ${reach(source)}`, isOverridden ? "grey" : "accent"),
      isOverridden && h("span", `to ${typed(source.value)}, which is overridden`),
      h("span.reasons", source.file),
      button("Reset", reset, { "aria-label": `Reset ${key} for ${reach(source)}` }),
    );
  };
  const fallback = sources.length ? `default ${typed(usual) || "empty"}` : "at its default";
  return [h("div.meta", h("span.reasons", key), h("span", fallback)), sources.map(line)];
}

/** The lists of both files add up, so each item is removed from its own. @param {Setting} setting */
function listEditor({ key, sources }) {
  const items = sources.flatMap((source) =>
    (Array.isArray(source.value) ? source.value : []).map((item) =>
      h(
        "li",
        { "data-key": `${source.file} ${item}` },
        h("code", item),
        source.global && badge(reach(source)),
        iconButton("close", `Remove ${item}`, () =>
          write("set", { key, remove: item, global: source.global }, `Removed ${item}.`),
        ),
      ),
    ),
  );
  const add = async (
    /** @type {Record<string, string>} */ { item },
    /** @type {HTMLFormElement} */ element,
  ) => {
    const saved = await write("set", { key, add: item }, nowHolds(key));
    // A refused item stays to be corrected, and so does one that has been typed since.
    if (saved && new FormData(element).get("item") === item) element.reset();
  };
  const input = h("input.grow", {
    name: "item",
    required: true,
    "aria-label": `Add to ${key}`,
    placeholder: "Add one",
    spellcheck: "false",
    autocomplete: "off",
  });
  return [items.length > 0 && h("ul.listed", items), form("actions", add, input, submit("Add"))];
}

/** @param {Setting} setting */
function field({ key, value }) {
  const isSwitch = typeof value === "boolean";
  /** @param {Parameters<Handler>[0]} event */
  const onchange = async ({ currentTarget: input }) => {
    const sent = isSwitch ? String(input.checked) : input.value;
    await write("set", { key, value: sent }, nowHolds(key));
    // The field shows what holds now, whether the value was taken, tidied or refused.
    if (isSwitch) input.checked = input.defaultChecked;
    else if (input.value === sent) input.value = input.defaultValue;
  };
  const shape = isSwitch
    ? { type: "checkbox", role: "switch", checked: value }
    : {
        value: typed(value),
        placeholder: "Not set",
        spellcheck: "false",
        "data-short": typeof value === "number",
      };
  return h("input", { "aria-label": key, onchange, ...shape });
}

/** @param {Setting} setting */
function row(setting) {
  const isList = Array.isArray(setting.value);
  return h(
    "div.item.setting",
    { "data-key": setting.key },
    h("div.grow", h("p", inline(setting.help)), origins(setting), isList && listEditor(setting)),
    !isList && field(setting),
  );
}

/** @param {Params} params */
export async function settings({ q = "", all }) {
  const matches = (/** @type {Setting} */ { key, help, pro, set_in }) =>
    q ? `${key} ${help}`.toLowerCase().includes(q.toLowerCase()) : all || !pro || set_in;
  const groups = Map.groupBy(
    (await read("settings")).filter(matches),
    ({ key }) => SECTIONS.find(([, start]) => start.test(key))?.[0],
  );
  return [
    toolbar(
      "",
      textFilter("Filter settings"),
      segments("Which settings", "all", [
        ["", "Common"],
        ["1", "All"],
      ]),
    ),
    SECTIONS.map(([name]) => groups.has(name) && card(name, null, groups.get(name)?.map(row))),
    !groups.size && empty("No setting matches", "Try a word such as `recall` or `privacy`."),
  ];
}
