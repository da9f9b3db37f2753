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

/** @param {number} seconds */
export const clock = (seconds) => new Date(seconds * 1000).toTimeString().slice(0, 5);

/** @param {number} seconds */
export const moment = (seconds) =>
  `${new Date(seconds * 1000).toLocaleDateString("en", { dateStyle: "medium" })}, ${clock(seconds)}`;
