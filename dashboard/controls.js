// Buttons, forms and filters. A filter lives in the address.

import { h } from "./dom.js";
import { count, number } from "./format.js";
import { icon } from "./icons.js";
import { entryId, go, here, leave, route } from "./router.js";

/** @param {Child} label @param {Handler} onclick @param {Props} [props] */
export const button = (label, onclick, props) =>
  h("button.button", { type: "button", onclick, ...props }, label);

/** @param {string} name @param {string} label @param {Handler} onclick @param {Props} [props] */
export const iconButton = (name, label, onclick, props) =>
  h(
    "button.icon-button",
    { type: "button", "aria-label": label, title: label, onclick, ...props },
    icon(name),
  );

/** The way from a panel back to its list. @param {string} classes @param {Changes} cleared @param {Child} content */
export function backLink(classes, cleared, content) {
  /** @type {Handler} */
  const onclick = (event) => {
    event.preventDefault();
    leave(cleared);
  };
  return h(`a.${classes}`, { href: here(cleared), "data-back": true, onclick }, content);
}

/** @param {string} label */
export const submit = (label) => h("button.button", { type: "submit", "data-primary": true }, label);

/**
 * Ctrl-Enter submits it from a text area too.
 * @param {string} name @param {(values: Record<string, string>, form: HTMLFormElement) => unknown} send
 * @param {Child[]} children
 */
export function form(name, send, ...children) {
  /** @type {Handler} */
  const onsubmit = (event) => {
    event.preventDefault();
    const target = event.currentTarget;
    if (!(target instanceof HTMLFormElement)) return;
    send(Object.fromEntries([...new FormData(target)].map(([key, value]) => [key, String(value)])), target);
  };
  /** @type {Handler} */
  const onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey))
      event.currentTarget.closest("form")?.requestSubmit();
  };
  return h(`form.${name}`, { onsubmit, onkeydown }, children);
}

/** @param {Props} props @param {string[][]} options Values with labels. @param {string} [chosen] */
export const select = (props, options, chosen = "") =>
  h(
    "select",
    { ...props, "data-chosen": chosen },
    options.map(([value, label]) =>
      h("option", { value, "data-key": value, selected: value === chosen }, label),
    ),
  );

/** @param {string[]} kinds */
export const kindFilter = (kinds) =>
  select(
    { "aria-label": "Kind", onchange: (event) => go({ kind: event.currentTarget.value, cursor: null }) },
    [["", "All kinds"], ...kinds.map((kind) => [kind, kind])],
    route().params.kind,
  );

/** @param {string} label @param {string} name @param {string[][]} options The default's value is "". */
export function segments(label, name, options) {
  const chosen = options.find(([value]) => value === route().params[name])?.[0] ?? "";
  const link = (/** @type {string[]} */ [value, text]) =>
    h(
      "a",
      { href: here({ [name]: value, cursor: null }), "data-key": value, "aria-current": value === chosen },
      text,
    );
  return h("div.segments", { role: "group", "aria-label": label }, options.map(link));
}

let pause = 0;
/** The entry of the history that the present typing has made. Each further key replaces it. */
let typedEntry = "";
addEventListener("popstate", () => {
  clearTimeout(pause);
  typedEntry = "";
});

/** @param {string} label @param {Changes} [resets] */
export function textFilter(label, resets) {
  /** @type {Handler} */
  const oninput = ({ currentTarget: input }) => {
    clearTimeout(pause);
    pause = setTimeout(() => {
      go({ q: input.value, cursor: null, ...resets }, typedEntry === entryId());
      typedEntry = entryId();
    }, 150);
  };
  const value = route().params.q ?? "";
  const props = {
    type: "search",
    "aria-label": label,
    placeholder: label,
    value,
    "data-address": true,
    oninput,
  };
  return h("label.filter", icon("search"), h("input", props));
}

/** @param {Paging} paging @param {string} one @param {string} [many] */
export const total = (paging, one, many) => h("span.hint.total", count(paging.total, one, many));

/** @param {Paging} paging */
export const range = ({ start, count, total }) =>
  count === total ? number(total) : `${number(start + 1)}–${number(start + count)} of ${number(total)}`;

/**
 * Links to the pages around one of a list. `name` is the parameter that holds the list's cursor.
 * @param {Paging} paging @param {string} rows @param {{ name?: string, isRanked?: boolean }} [options]
 */
export function pager(paging, rows, { name = "cursor", isRanked = false } = {}) {
  if (paging.count === paging.total) return null;
  const [earlier, later] = isRanked ? ["Previous", "Next"] : ["Newer", "Older"];
  const link = (/** @type {string} */ text, /** @type {string | null} */ cursor) =>
    cursor !== null && h("a.button", { href: here({ [name]: cursor, day: null }), "data-key": text }, text);
  return h(
    "div.pager",
    link(earlier, paging.previous),
    h("span.hint", `${range(paging)} ${rows}`),
    link(later, paging.next),
  );
}
