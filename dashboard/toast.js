// What an edit did, with a way to take it back.

import { byId, h } from "./dom.js";
import { inline } from "./highlight.js";

/** @param {string} message @param {{ action?: [label: string, run: () => unknown], failed?: boolean }} [options] */
export function toast(message, { action, failed } = {}) {
  const onclick = () => {
    // The keyboard must not be left on a button that is gone.
    if (element.matches(":focus-within")) byId("view").focus({ preventScroll: true });
    element.remove();
    action?.[1]();
  };
  const element = h(
    "div.toast",
    { "data-failed": failed },
    h("span", inline(message)),
    action && h("button", { type: "button", onclick }, action[0]),
  );
  byId("toasts").replaceChildren(element);
  const expire = () =>
    element.matches(":hover, :focus-within") ? setTimeout(expire, 2000) : element.remove();
  setTimeout(expire, action || failed ? 10000 : 3000);
}
