// Buttons, forms and filters. A filter lives in the address.

import { h } from "./dom.js";
import { icon } from "./icons.js";
import { go, here, route } from "./router.js";

/** @param {Child} label @param {Handler} onclick @param {Props} [props] */
export const button = (label, onclick, props) =>
  h("button.button", { type: "button", onclick, ...props }, label);

/** @param {string} name @param {string} label @param {Handler} onclick */
export const iconButton = (name, label, onclick) =>
  h("button.icon-button", { type: "button", "aria-label": label, title: label, onclick }, icon(name));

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
    props,
    options.map(([value, label]) => h("option", { value, selected: value === chosen }, label)),
  );

/** @param {string[]} kinds */
export const kindFilter = (kinds) =>
  select(
    { "aria-label": "Kind", onchange: (event) => go({ kind: event.currentTarget.value, before: null }) },
    [["", "All kinds"], ...kinds.map((kind) => [kind, kind])],
    route().params.kind,
  );

/** @param {string} label @param {string} name @param {string[][]} options The default's value is "". */
export function segments(label, name, options) {
  const chosen = route().params[name] ?? "";
  const link = (/** @type {string[]} */ [value, text]) =>
    h("a", { href: here({ [name]: value, before: null }), "aria-current": value === chosen }, text);
  return h("div.segments", { role: "group", "aria-label": label }, options.map(link));
}

let typing = 0;

/** @param {string} label @param {Changes} [resets] */
export function textFilter(label, resets) {
  const { view, params } = route();
  /** @type {Handler} */
  const oninput = ({ currentTarget: input }) => {
    clearTimeout(typing);
    typing = setTimeout(
      () => route().view === view && go({ q: input.value, before: null, ...resets }, true),
      150,
    );
  };
  const props = { type: "search", "aria-label": label, placeholder: label, value: params.q ?? "", oninput };
  return h("label.filter", icon("search"), h("input", props));
}

/** Links to the pages around a list that is newest first. @param {Memory[]} page @param {number} size */
export function pager(page, size) {
  const { before } = route().params;
  const last = page.at(-1)?.timestamp ?? 0;
  // The bound is inclusive, so a whole page from one millisecond would repeat for ever.
  const older = here({ before: last === Number(before) ? last - 0.001 : last });
  const links = [
    before && h("a.button", { href: here({ before: null }) }, "Newest"),
    page.length === size && h("a.button", { href: older }, "Older"),
  ];
  return links.some(Boolean) && h("div.pager", links);
}
