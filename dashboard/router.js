// The address is the state: #/view?project=…&memory=…, and the view's own filters.

/** @returns {{ view: string, params: Params }} */
export function route() {
  const [, view, query] = /^#?\/?([^?]*)\??(.*)$/s.exec(location.hash) ?? [];
  return { view: view || "overview", params: Object.fromEntries(new URLSearchParams(query)) };
}

/** @param {string} view @param {Changes} params */
function address(view, params) {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(params)) if (value) query.set(name, String(value));
  return `#/${view}${query.size ? `?${query}` : ""}`;
}

/** Another view of the same project. @param {string} view @param {Changes} [params] */
export const to = (view, params) => address(view, { project: route().params.project, ...params });

/** This view, with some parameters changed. @param {Changes} changes */
export const here = (changes) => address(route().view, { ...route().params, ...changes });

/** `replace` keeps each keystroke out of the history. @param {Changes} changes */
export function go(changes, replace = false) {
  if (replace) location.replace(here(changes));
  else location.hash = here(changes);
}
