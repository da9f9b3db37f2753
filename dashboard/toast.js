// What an edit did, with a way to take it back.

import { byId, h } from "./dom.js";

/** @param {string} message @param {{ undo?: () => unknown, failed?: boolean }} options */
export function toast(message, { undo, failed }) {
  const onclick = () => {
    element.remove();
    undo?.();
  };
  const element = h(
    "div.toast",
    { "data-failed": failed },
    h("span", message),
    undo &&
      h("button", { type: "button", "aria-keyshortcuts": "Control+Z", title: "Ctrl-Z", onclick }, "Undo"),
  );
  byId("toasts").replaceChildren(element);
  const expire = () =>
    element.matches(":hover, :focus-within") ? setTimeout(expire, 2000) : element.remove();
  setTimeout(expire, undo || failed ? 10000 : 3000);
}
