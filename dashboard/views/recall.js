// What the prompt hook would give a new session and why, and how a search ranks for the same words.

import { read } from "../api.js";
import { form, select, submit } from "../controls.js";
import { h } from "../dom.js";
import { percent, sum } from "../format.js";
import { icon } from "../icons.js";
import { badge, bar, byline, card, empty, label, memoryText, note, projectOptions } from "../parts.js";
import { go } from "../router.js";
import { reason, told } from "../telling.js";

const TONES = ["accent", "teal", "amber", "pink", "blue", "green", "orange", "violet"];

/** @param {Replies["explain"]["ranking"]} ranking */
function rankingCard(ranking) {
  const signals = [...new Set(["meaning", "words", ...ranking.flatMap((hit) => Object.keys(hit.shares))])];
  const tone = (/** @type {string} */ signal) => TONES[signals.indexOf(signal) % TONES.length];
  const gains = ranking.map((hit) => sum(Object.values(hit.shares).filter((share) => share > 0)));
  const top = Math.max(...gains, 0.001);
  const rows = ranking.map((hit, n) => {
    const shares = Object.entries(hit.shares)
      .filter(([, share]) => Math.abs(share) >= 0.005)
      .sort(([a], [b]) => signals.indexOf(a) - signals.indexOf(b));
    const numbers = h(
      "div.shares",
      h(
        "div.score",
        bar(shares.map(([signal, share]) => [tone(signal), share / top, signal])),
        h("b", hit.score.toFixed(2)),
      ),
      h(
        "div.meta",
        shares.map(([signal, share]) => label(tone(signal), `${signal} ${share.toFixed(2)}`)),
      ),
    );
    return h(
      "div.item",
      { "data-key": `${hit.ulid} ${hit.message}` },
      h("span.rank", n + 1),
      h(
        "div.grow",
        memoryText(hit),
        byline(hit, hit.injected && badge("injected")),
        reason(hit.why, numbers),
      ),
    );
  });
  return card(
    "As a search",
    "The ten best that the recall tool finds",
    rows.length ? rows : note("Nothing was found."),
  );
}

/** @param {Params} params */
export async function recall({ q = "", project }) {
  // A prompt is always typed in one project.
  const workspace = await read("projects");
  const typedIn = project ?? workspace.here?.id ?? workspace.projects[0]?.id;
  const input = h("input", {
    name: "q",
    value: q,
    "aria-label": "Query",
    placeholder: "A question, or a prompt that you might send",
    autocomplete: "off",
    "data-address": true,
  });
  /** @type {Handler} */
  const onchange = (event) => go({ project: event.currentTarget.value });
  const ask = form(
    "toolbar",
    (values) => go(values),
    h("label.filter.wide", icon("search"), input),
    typedIn &&
      h("label.field", "Typed in", select({ onchange }, projectOptions(workspace, typedIn), typedIn)),
    submit("Explain"),
  );
  if (!q.trim()) {
    const next =
      "Type a prompt above. You get the very text that a new session would be given, and the reasons.";
    return [ask, empty("See why a memory is recalled", next)];
  }
  const found = await read("explain", { query: q }, typedIn);
  const silence = found.silence
    ? `Nothing would be given, because ${found.silence}.`
    : "Nothing would be given.";
  return [
    ask,
    found.hint !== undefined && note(`This was ${found.hint}.`),
    h(
      "div.explained",
      card(
        "As a prompt",
        `A memory needs a chance of ${percent(found.threshold)}`,
        !found.lines.length && note(silence),
        told(found),
      ),
      rankingCard(found.ranking),
    ),
  ];
}
