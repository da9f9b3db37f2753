// Building and updating elements. Strings only ever become text nodes.

const EVENTS = ["onclick", "oninput", "onchange", "onkeydown", "onsubmit"];

/**
 * `h("a.row", { href }, "text")`. A prop named `--x` is a CSS variable. `data-key` tells `patch` which
 * element this is. A handler may be moved to an older element, so it must use `event.currentTarget`.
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
  if (old instanceof HTMLInputElement && fresh instanceof HTMLInputElement) {
    if (old.defaultValue !== fresh.defaultValue && old !== document.activeElement) old.value = fresh.value;
    old.checked = fresh.checked;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (value === old.getAttribute(name) || name === "open") continue;
    // The content security policy refuses the attribute, but not the CSSOM.
    if (name === "style") old.style.cssText = fresh.style.cssText;
    else if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  for (const name of EVENTS) Reflect.set(old, name, Reflect.get(fresh, name));
  const chosen = fresh instanceof HTMLSelectElement ? fresh.value : "";
  if (!("foreign" in fresh.dataset)) patch(old, [...fresh.childNodes]);
  if (old instanceof HTMLSelectElement && old.value !== chosen) old.value = chosen;
}

/**
 * Like `patch`; if the focused control went away, the keyboard carries on from `region`.
 * @param {HTMLElement} region @param {Child} content
 */
export function repaint(region, content) {
  const hadFocus = region.contains(document.activeElement);
  patch(region, content);
  if (hadFocus && !region.contains(document.activeElement)) region.focus({ preventScroll: true });
}
