// The sidebar and the top bar.

import { iconButton, select } from "./controls.js";
import { byId, h, patch } from "./dom.js";
import { icon } from "./icons.js";
import { go, route, to } from "./router.js";
import { openSearch } from "./search.js";
import { toggleTheme } from "./theme.js";
import { VIEWS } from "./views/index.js";

/** The parameters that name a place in one project, which a change of project clears. */
const IN_PROJECT = {
  before: null,
  entity: null,
  session: null,
  page: null,
  offset: null,
  open: null,
  at: null,
};

/** @param {Replies["projects"]} workspace @param {string} title */
export function drawShell({ workspace, projects }, title) {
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
      h("span.line", { title: "Workspace" }, workspace),
    ),
    h("nav", { "aria-label": "Views" }, links),
  ]);
  const options = [["", "All projects"], ...projects.map(({ id, name }) => [id, name])];
  if (params.project && !projects.some(({ id }) => id === params.project))
    options.push([params.project, "Unknown project"]);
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
  document.title = `${title} · pmb`;
}
