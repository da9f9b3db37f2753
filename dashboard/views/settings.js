// Every setting, saved as it is changed.

import { read, write } from "../api.js";
import { iconButton, segments, textFilter } from "../controls.js";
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

/** @param {Setting} setting */
function row({ key, value, help, set_in, default: usual }) {
  const isSwitch = typeof value === "boolean";
  /** @param {Parameters<Handler>[0]} event */
  const onchange = async ({ currentTarget: input }) => {
    const saved = await write(
      "set",
      { key, value: isSwitch ? String(input.checked) : input.value },
      `Saved ${key}`,
    );
    if (!saved && !isSwitch) input.value = input.defaultValue;
  };
  const shape = isSwitch
    ? { type: "checkbox", role: "switch", checked: value }
    : { value: typed(value), placeholder: "Not set", spellcheck: "false" };
  return h(
    "div.item.setting",
    { "data-key": key },
    h(
      "div.grow",
      h("p", inline(help)),
      h(
        "div.meta",
        h("span.reasons", key),
        set_in && [badge("changed", "accent"), `default ${typed(usual) || "none"}`],
      ),
    ),
    h(
      "div.actions",
      set_in && iconButton("restore", `Reset ${key}`, () => write("set", { key }, `Reset ${key}`)),
      h("input", { "aria-label": key, onchange, ...shape }),
    ),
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
