// Past sessions: what was done, and what each prompt was given.

import { messageOf, Offline, read, write } from "../api.js";
import { button } from "../controls.js";
import { h } from "../dom.js";
import { clock, count, moment } from "../format.js";
import { highlight, inline, prose } from "../highlight.js";
import { icon } from "../icons.js";
import { badge, card, dot, empty, label, note, verdict, when } from "../parts.js";
import { here, to } from "../router.js";

/** @param {Session} session */
function summary({ metadata, content, ulid }) {
  /** @type {[string, string[] | undefined][]} */
  const parts = [
    ["Result", metadata.result ? [metadata.result] : []],
    ["Decided", metadata.decisions],
    ["Solved", metadata.problems_solved],
    ["Still failing", metadata.still_failing],
  ];
  const rows = parts.flatMap(([name, lines]) =>
    lines?.length
      ? h(
          "div",
          h("dt", name),
          h(
            "dd",
            lines.map((line) => h("p", inline(line))),
          ),
        )
      : [],
  );
  const file = (/** @type {string} */ entity) =>
    h("a.chip", { href: to("entities", { entity }) }, dot("file"), entity);
  return card(
    "Summary",
    h("a.link", { href: here({ memory: ulid }) }, "Open as a memory"),
    h(
      "div.padded.stack",
      !rows.length && h("div.content", prose(content)),
      h(
        "dl",
        rows,
        Boolean(metadata.files?.length) &&
          h("div", h("dt", "Files"), h("dd.chips", metadata.files?.map(file))),
      ),
      metadata.snippets?.map(({ path, language, code }) =>
        h("figure", h("figcaption", path || language), highlight(code, language)),
      ),
    ),
  );
}

/** @param {Prompt} prompt */
function promptBlock({ text, timestamp, weighed }) {
  const mark = (/** @type {Judged} */ memory, /** @type {boolean} */ right) =>
    button(
      [icon(right ? "check" : "close"), right ? "Right" : "Wrong"],
      () => write("mark", { id: memory.ulid, query: text, right }, "Noted for pmb evolve"),
      { "aria-pressed": memory.right === right, "data-tone": right ? "green" : "red" },
    );
  return [
    h("div.prompt", h("time", clock(timestamp)), h("span", text)),
    weighed.map((memory) => verdict(memory, [mark(memory, true), mark(memory, false)])),
    !weighed.length && note("No memory came close."),
  ];
}

/** @param {Replies["session"]} session @param {number} page From 1; 0 leaves it closed. */
async function checkpointCard({ session, checkpoint }, page) {
  if (!checkpoint) return null;
  const link = (/** @type {string} */ text, /** @type {number} */ page) =>
    h("a.button", { href: here({ session, page }) }, text);
  if (!page) {
    const saved = `The conversation as it stood on ${moment(Date.parse(checkpoint.at) / 1000)}, in ${count(checkpoint.pages, "page")}.`;
    return card("Checkpoint", link("Read", 1), note(saved));
  }
  const { text, pages } = await read("checkpoint", { session, page });
  const turns = [
    `Page ${page} of ${pages}`,
    page > 1 && link("Previous", page - 1),
    page < pages && link("Next", page + 1),
    link("Hide", 0),
  ];
  return card("Checkpoint", h("div.actions", turns), h("div.padded.transcript", prose(text)));
}

/** @param {string} name @param {number} page */
async function detail(name, page) {
  const session = await read("session", { session: name });
  const { request, outcome, project, host, branch, timestamp, prompts } = session;
  const facts = [project, host, branch, moment(timestamp)].map((fact) => fact && h("span", fact));
  const link = h("a.link", { href: to("conversations", { open: session.session }) }, "Read the conversation");
  return [
    h("div.session-head", h("h2", request || "Session"), h("div.meta", badge(outcome), facts, link)),
    summary(session),
    card(
      "Prompts",
      h("span", inline("Your marks tune recall when you run `pmb evolve`")),
      prompts.length ? prompts.map(promptBlock) : note("The journal no longer has this session's prompts."),
    ),
    await checkpointCard(session, page),
  ];
}

/** @param {Params} params */
export async function sessions({ session, page, limit = "50" }) {
  const found = await read("sessions", { limit: Number(limit) });
  const chosen = session ?? (found[0]?.session || found[0]?.ulid);
  if (!chosen) {
    return empty(
      "No sessions yet",
      "Each session is summed up as it goes. Run `pmb setup`, or bring in past ones with `pmb import claude-code`.",
    );
  }
  const row = (/** @type {Session} */ one) => {
    const name = one.session || one.ulid;
    return h(
      "a.session",
      { href: here({ session: name, page: null }), "data-key": one.ulid, "aria-current": name === chosen },
      h("span.text", one.request || one.content),
      h("span.meta", label(one.outcome), h("span", one.project), when(one)),
    );
  };
  const more =
    found.length === Number(limit) &&
    limit !== "1000" &&
    h("div.pager", h("a.button", { href: here({ limit: Math.min(1000, found.length * 3) }) }, "Show more"));
  const shown = await detail(chosen, Number(page ?? 0)).catch((error) => {
    if (error instanceof Offline) throw error;
    return empty("This session cannot be shown", messageOf(error));
  });
  return h(
    "div.split",
    { "data-chosen": Boolean(session) },
    h("div.card.pane", h("div.scroll", found.map(row), more)),
    h(
      "div.detail.stack",
      { "data-key": chosen },
      h("a.link.back", { href: to("sessions") }, "All sessions"),
      shown,
    ),
  );
}
