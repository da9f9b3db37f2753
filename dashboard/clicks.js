// A double click on a button is one click. Its second half would land on whatever has moved into that spot.

const DOUBLE_MS = 500;
const NEAR_PIXELS = 12;

/** The last click on a button. `changes` counts the changes that have been under way since. */
let last = { x: 0, y: 0, time: -Infinity, changes: 0 };

/** Keeps the spot of a click that has just been made closed until its change shows. @param {Promise<unknown>} change */
export function holdSpot(change) {
  const click = last;
  if (performance.now() - click.time > DOUBLE_MS) return;
  click.changes++;
  change.finally(() => click.changes--);
}

addEventListener(
  "click",
  (event) => {
    // A click that the keyboard made has no count.
    if (!event.detail || !(event.target instanceof Element)) return;
    const isNear = Math.hypot(event.clientX - last.x, event.clientY - last.y) < NEAR_PIXELS;
    if (isNear && (event.timeStamp - last.time < DOUBLE_MS || last.changes > 0)) {
      event.preventDefault();
      event.stopPropagation();
    } else if (event.target.closest(":is(button, [role=switch]):not([data-repeats])")) {
      last = { x: event.clientX, y: event.clientY, time: event.timeStamp, changes: 0 };
    }
  },
  { capture: true },
);
