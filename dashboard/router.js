// The address is the state: #/view?project=…&memory=…, and the view's own filters.

/** An entry remembers this many of the addresses before it. */
const TRAIL = 20;

/** @type {Entry} */
let entry = history.state ?? { id: crypto.randomUUID(), hash: location.hash, trail: [] };
history.replaceState(entry, "");
/** @type {(byBrowser: boolean) => void} */
let onMove = () => {};

/** @returns {{ view: string, params: Params }} */
export function route(hash = location.hash) {
  const [, view, query] = /^#?\/?([^?]*)\??(.*)$/s.exec(hash) ?? [];
  return { view: view || "inbox", params: Object.fromEntries(new URLSearchParams(query)) };
}

/** @param {string} view @param {Changes} params */
function address(view, params) {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(params)) if (value) query.set(name, String(value));
  query.sort();
  return `#/${view}${query.size ? `?${query}` : ""}`;
}

/** Another view of the same project. @param {string} view @param {Changes} [params] */
export const to = (view, params) => address(view, { project: route().params.project, ...params });

/** This view, or that of another address, with some parameters changed. @param {Changes} changes */
export const here = (changes, hash = location.hash) =>
  address(route(hash).view, { ...route(hash).params, ...changes });

/** Tells one entry of the history from another with the same address. */
export const entryId = () => entry.id;

/** @param {string} hash @returns {Entry} */
const following = (hash) => ({
  id: crypto.randomUUID(),
  hash,
  trail: [...entry.trail, entry.hash].slice(-TRAIL),
  first: entry.first,
});

/** `replace` changes the present entry of the history, instead of adding one. @param {Changes} changes */
export function go(changes, replace = false) {
  const hash = here(changes);
  if (replace || hash === here({})) {
    entry = { ...entry, hash };
    history.replaceState(entry, "", hash);
  } else {
    entry = following(hash);
    history.pushState(entry, "", hash);
  }
  onMove(false);
}

/**
 * Closes what these parameters have opened. If the user came from there, this goes back in the history, so that
 * their place is restored and Back does not open it again.
 * @param {Changes} cleared
 */
export function leave(cleared) {
  const target = here(cleared);
  for (const [n, hash] of entry.trail.toReversed().entries()) {
    if (here({}, hash) === target) return history.go(-n - 1);
    if (here(cleared, hash) !== target) break;
  }
  go(cleared, true);
}

/**
 * A list shows its first row until something is chosen, and still that row when newer ones arrive. A view calls
 * this before it reads its list, and the result with the name of the first row.
 */
export function keeperOfFirst() {
  const list = here({ memory: null });
  return (/** @type {string | undefined} */ first) => {
    if (first && entry.first?.list !== list && list === here({ memory: null })) {
      entry.first = { list, name: first };
      history.replaceState(entry, "");
    }
    return entry.first?.list === list ? entry.first.name : first;
  };
}

/** A parameter that must be a whole number. @param {string | undefined} text @param {number} usual */
export const whole = (text, usual) => (/^\d{1,9}$/.test(text ?? "") ? Number(text) : usual);

/** @param {typeof onMove} listener */
export function watchAddress(listener) {
  onMove = listener;
  // A link and a typed address make an entry without a state. Back and Forward bring theirs.
  addEventListener("popstate", () => {
    entry = history.state ?? (location.hash === entry.hash ? entry : following(location.hash));
    history.replaceState(entry, "");
    onMove(true);
  });
}
