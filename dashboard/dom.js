// Building and updating elements. Strings only ever become text nodes.

const EVENTS = ["onclick", "oninput", "onchange", "onkeydown", "onsubmit"];

/**
 * `h("a.row", { href }, "text")`. A prop named `--x` is a CSS variable. `data-key` tells `patch` which
 * element this is, and `data-foreign` that its children are to be left alone. A handler may be moved to an older element, so it must use `event.currentTarget`.
 * @param {string} spec @param {Props | Child} [first] @param {Child[]} children
 */
export function h(spec, first, ...children) {
  const [tag, ...classes] = spec.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  if (first && typeof first === "object" && !(first instanceof Node) && !Array.isArray(first)) {
    for (const [name, value] of Object.entries(first)) {
      if (value == null || (value === false && !name.startsWith("aria-"))) continue;
      if (typeof value === "function") Reflect.set(element, name, value);
      else if (name.startsWith("--")) element.style.setProperty(name, String(value));
      else element.setAttribute(name, String(value));
    }
  } else children.unshift(first);
  element.append(...nodes(children));
  return element;
}

/** @param {Child} child @returns {Node[]} */
function nodes(child) {
  if (Array.isArray(child)) return child.flatMap(nodes);
  if (child == null || child === false || child === "") return [];
  return [child instanceof Node ? child : new Text(String(child))];
}

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {Node} node */
const identity = (node) =>
  node instanceof Element
    ? `${node.nodeName} ${node.getAttribute("class")} ${node.getAttribute("data-key")}`
    : node.nodeName;

/**
 * Makes `parent` show `content`, keeping the elements that it has, and so focus, scroll and typed text.
 * @param {Element} parent @param {Child} content
 */
export function patch(parent, content) {
  const spare = Map.groupBy(parent.childNodes, identity);
  const pairs = nodes(content).map((fresh) => [spare.get(identity(fresh))?.shift() ?? fresh, fresh]);
  for (const unused of [...spare.values()].flat()) unused.remove();
  let next = parent.firstChild;
  for (const [node, fresh] of pairs) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
    if (node !== fresh) update(node, fresh);
  }
}

/** @param {Node} old @param {Node} fresh */
function update(old, fresh) {
  if (!(old instanceof HTMLElement && fresh instanceof HTMLElement)) {
    if (!old.isEqualNode(fresh)) old.parentNode?.replaceChild(fresh, old);
    return;
  }
  // A field follows only when what it stands for has changed, and never while the user types in it.
  if (old instanceof HTMLInputElement && fresh instanceof HTMLInputElement) {
    const isBeingTyped = old === document.activeElement && old.value !== old.defaultValue;
    if (old.defaultValue !== fresh.defaultValue && !isBeingTyped) old.value = fresh.value;
    if (old.defaultChecked !== fresh.defaultChecked) old.checked = fresh.checked;
  }
  const isSelect = old instanceof HTMLSelectElement;
  const chosen = isSelect && (old.dataset.chosen === fresh.dataset.chosen ? old.value : fresh.dataset.chosen);
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (value === old.getAttribute(name) || name === "open") continue;
    // The content security policy refuses the attribute, but not the CSSOM.
    if (name === "style") old.style.cssText = fresh.style.cssText;
    else if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  for (const name of EVENTS) Reflect.set(old, name, Reflect.get(fresh, name));
  if (!("foreign" in fresh.dataset)) patch(old, [...fresh.childNodes]);
  if (isSelect && old.value !== chosen) old.value = chosen || "";
}

/** Where the keyboard can go if `focused` goes away: the rows beside its own, and then those further out. @param {Element} focused @param {Element} region */
function heirsOf(focused, region) {
  const heirs = [];
  for (let row = focused.closest("[data-key]"); row && region.contains(row); row = row.parentElement) {
    heirs.push(row, row.nextElementSibling, row.previousElementSibling);
  }
  return heirs;
}

/**
 * Like `patch`; if the focused control went away, the keyboard carries on nearby. It never lands on a button,
 * which a second press of Enter would set off.
 * @param {HTMLElement} region @param {Child} content
 */
export function repaint(region, content) {
  const focused = document.activeElement;
  const heirs = focused && region.contains(focused) ? [focused, ...heirsOf(focused, region)] : [];
  patch(region, content);
  if (!heirs.length || region.contains(document.activeElement)) return;
  const heir = heirs.find((one) => one?.isConnected && (one === focused || one.hasAttribute("data-key")));
  const target = heir === focused || heir?.matches("a, [tabindex]") ? heir : heir?.querySelector("a");
  (target instanceof HTMLElement ? target : region).focus({ preventScroll: true });
}

/** How to find an element again once the page has been drawn anew. @param {Element} element @returns {Path} */
export function pathOf(element) {
  const parent = element.parentElement;
  if (!parent || element === document.body) return [];
  const name = identity(element);
  const alike = [...parent.children].filter((other) => identity(other) === name);
  return [...pathOf(parent), [name, alike.indexOf(element)]];
}

/** @param {Path} path */
export function elementAt(path) {
  /** @type {Element | undefined} */
  let element = document.body;
  for (const [name, n] of path)
    element = [...(element?.children ?? [])].filter((one) => identity(one) === name)[n];
  return element instanceof HTMLElement ? element : undefined;
}
