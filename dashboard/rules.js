// The decisions on a lesson, as the lists and the drawer offer them.

import { read, write } from "./api.js";
import { button } from "./controls.js";

/** The notice says what the rule will deny, or that it can deny nothing. @param {Memory} rule */
export function enforceButton({ ulid: id, enforced }) {
  const enforce = async () => {
    const denials = await read("memory", { id }).then(
      (rule) => rule.denials,
      () => "",
    );
    await write("decide", { id, ruling: "enforce" }, `Enforced. ${denials}`);
  };
  const relax = () => write("decide", { id, ruling: "relax" }, "No longer enforced.");
  return enforced ? button("Relax", relax) : button("Enforce", enforce);
}
