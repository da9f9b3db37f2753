// Numbers, sizes and times as people read them.

/** @param {number} value */
export const number = (value) => value.toLocaleString("en");

/** @param {number} value @param {string} one */
export const count = (value, one, many = `${one}s`) => `${number(value)} ${value === 1 ? one : many}`;

/** @param {number[]} values */
export const sum = (values) => values.reduce((total, value) => total + value, 0);

/** @param {number} share */
export const percent = (share) => `${Math.round(share * 100)}%`;

/** @param {string} text */
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {number} value */
export function bytes(value) {
  if (value < 1e6) return `${Math.round(value / 1e3)} kB`;
  return value < 1e9 ? `${(value / 1e6).toFixed(1)} MB` : `${(value / 1e9).toFixed(2)} GB`;
}

/** @param {string} date As YYYY-MM-DD. @param {Intl.DateTimeFormatOptions} [options] */
export function day(date, options = { month: "short", day: "numeric" }) {
  const noon = new Date(`${date}T12:00`);
  const year = options.day && noon.getFullYear() !== new Date().getFullYear() ? "numeric" : undefined;
  return noon.toLocaleDateString("en", { year, ...options });
}

const browserZone = new Intl.DateTimeFormat().resolvedOptions().timeZone;
/** The server gives each day in the workspace's zone, so clocks must use that one too. */
let timeZone = browserZone;

/** @param {string | null} name @param {number} offset Minutes from UTC, for a zone that the browser does not know. */
export function setZone(name, offset) {
  const [hours, minutes] = [Math.abs(offset) / 60, Math.abs(offset) % 60].map((part) =>
    String(Math.floor(part)).padStart(2, "0"),
  );
  const fixed = `${offset < 0 ? "-" : "+"}${hours}:${minutes}`;
  try {
    timeZone = new Intl.DateTimeFormat("en", { timeZone: name ?? fixed }).resolvedOptions().timeZone;
  } catch {
    timeZone = fixed;
  }
}

/** The zone of the page's times, if that is not the browser's own. */
export const foreignZone = () => timeZone !== browserZone && timeZone;

/** @param {number} seconds */
export const clock = (seconds) =>
  new Date(seconds * 1000).toLocaleTimeString("en", {
    timeZone,
    hour: "2-digit",
    minute: "2-digit",
    hourCycle: "h23",
  });

/** @param {number} seconds */
export const moment = (seconds) =>
  `${new Date(seconds * 1000).toLocaleDateString("en", { timeZone, dateStyle: "medium" })}, ${clock(seconds)}`;
