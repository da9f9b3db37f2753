// Loads force-graph, only once the Map is opened.

import { h } from "../dom.js";

/** @type {Promise<any> | undefined} */
let loading;

/**
 * As it loads, the bundle appends <style> elements to the head, which the content security policy would
 * refuse with an error. They are dropped instead, and views.css has the rules that are needed.
 */
export function loadForceGraph() {
  loading ??= new Promise((resolve, reject) => {
    const script = h("script", { src: "vendor/force-graph.min.js" });
    document.head.appendChild = (node) => node;
    script.onload = () => resolve(Reflect.get(window, "ForceGraph"));
    script.onerror = () => {
      loading = undefined;
      reject(new Error("The graph library did not load."));
    };
    document.head.append(script);
  }).finally(() => Reflect.deleteProperty(document.head, "appendChild"));
  return loading;
}
