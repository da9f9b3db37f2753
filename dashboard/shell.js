// The sidebar and the top bar.

import { iconButton, select } from "./controls.js";
import { byId, h, patch } from "./dom.js";
import { foreignZone } from "./format.js";
import { inline } from "./highlight.js";
import { icon } from "./icons.js";
import { projectOptions } from "./parts.js";
import { go, route, to } from "./router.js";
import { openSearch } from "./search.js";
import { toggleTheme } from "./theme.js";
import { VIEWS } from "./views/index.js";

/** The parameters that name a place in one project, which a change of project clears. */
const IN_PROJECT = Object.fromEntries(
  ["cursor", "from", "decided", "entity", "session", "page", "open", "at"].map((name) => [name, null]),
);

/** The ways to the other views are there even if the workspace cannot be read. @param {Workspace | undefined} workspace @param {string} title */
export function drawShell(workspace, title) {
  const { view, params } = route();
  const links = Object.entries(VIEWS).map(([name, { title, heading }]) => [
    heading && h("h2", heading),
    h("a", { href: to(name), "aria-current": name === view && "page" }, icon(name), title),
  ]);
  patch(byId("sidebar"), [
    h(
      "div.brand",
      h("img", { src: "icon.svg", alt: "" }),
      h("b", "pmb"),
      h("span.line", { title: "Workspace" }, workspace?.workspace),
    ),
    h("nav", { "aria-label": "Views" }, links),
    foreignZone() && h("p.hint.zone", `Times are in ${foreignZone()}`),
  ]);
  const options = [["", "All projects"], ...projectOptions(workspace, params.project)];
  /** @type {Handler} */
  const onchange = (event) => go({ ...IN_PROJECT, project: event.currentTarget.value });
  patch(byId("top"), [
    h("h1", title),
    select({ "aria-label": "Project", onchange }, options, params.project),
    h(
      "button.search-button",
      { type: "button", "aria-label": "Search", onclick: openSearch },
      icon("search"),
      h("span", "Search"),
      h("kbd", "/"),
    ),
    iconButton("theme", "Switch between light and dark", toggleTheme),
  ]);
  patch(byId("off"), workspace?.off && inline(`pmb captures and injects nothing, because ${workspace.off}.`));
  document.title = `${title} · pmb`;
}
