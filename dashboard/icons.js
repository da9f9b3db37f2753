// Line icons on a grid of 16.

/** @param {number} x @param {number} y @param {number} r */
const ring = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;

/** @type {Record<string, string>} */
const PATHS = {
  inbox: "M2 9l1.8-6h8.4L14 9v4H2zM2 9h3.5l1 1.8h3l1-1.8H14",
  overview: "M2.5 2.5h4v6h-4zM9.5 2.5h4v3h-4zM2.5 11.5h4v2h-4zM9.5 8.5h4v5h-4z",
  map: `${ring(7, 3.5, 1.8)}${ring(3.5, 12, 1.8)}${ring(12.5, 10.5, 1.8)}M6.3 5.2l-2.1 5.1M8.2 5l3.2 4M5.4 11.7l5.2-.9`,
  timeline: `${ring(8, 8, 6)}M8 4.8V8l2.2 1.5`,
  memories: "M8 2l6 3-6 3-6-3zM2 8l6 3 6-3M2 11l6 3 6-3",
  entities: "M6.5 2.5l-2 11M11.5 2.5l-2 11M3 6h11M2 10h11",
  arcs: `${ring(3.5, 12, 1.6)}${ring(12.5, 4, 1.6)}M5.2 12C10 12 6 4 10.8 4`,
  sessions: "M2 3h12v10H2zM4.8 6.2l2 1.8-2 1.8M8.8 10h2.4",
  conversations: "M2 3h12v8H7.5L4.5 13.5V11H2zM5 6h6M5 8.3h3.5",
  lessons: "M6 11.5c0-2-2.2-2.3-2.2-5.3a4.2 4.2 0 0 1 8.4 0c0 3-2.2 3.3-2.2 5.3zM6.5 14h3",
  duplicates: "M5.5 5.5h8v8h-8zM10.5 3V2.5h-8v8H3",
  recall: `${ring(8, 8, 6)}${ring(8, 8, 2.3)}`,
  performance: "M1.5 8h3l2-5 3 10 2-5h3",
  settings: `M2 4.5h6.5M12.5 4.5H14M2 11.5h1.5M7.5 11.5H14${ring(10.5, 4.5, 1.8)}${ring(5.5, 11.5, 1.8)}`,
  search: `${ring(7, 7, 4.5)}M10.5 10.5L14 14`,
  theme: `${ring(8, 8, 6)}M8 2v12M8 5l4.5-1M8 8.5l5.8-1.3M8 12l5.3-1.2`,
  close: "M4 4l8 8M12 4l-8 8",
  plus: "M8 3v10M3 8h10",
  minus: "M3 8h10",
  fit: "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10",
  pin: "M5.5 2.5h5M6.5 2.5v4L4 9.5h8l-2.5-3v-4M8 9.5V14",
  edit: "M2.5 13.5l.7-3.2 7.8-7.8 2.5 2.5-7.8 7.8z",
  forget: "M2 3h12v3H2zM3 6v7.5h10V6M6.5 9h3",
  restore: "M3 6.5h6.5a3.5 3.5 0 0 1 0 7H6M6 3.5l-3 3 3 3",
  check: "M3 8.5l3.2 3.2L13 4.5",
  back: "M9.5 3.5L5 8l4.5 4.5",
};

/** @param {string} name */
export function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) =>
    document.createElementNS("http://www.w3.org/2000/svg", tag),
  );
  svg.setAttribute("viewBox", "0 0 16 16");
  svg.setAttribute("aria-hidden", "true");
  path.setAttribute("d", PATHS[name]);
  svg.append(path);
  return svg;
}
