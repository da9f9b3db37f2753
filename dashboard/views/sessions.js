// Sessions, running ones too: what was done, and all that each prompt and tool call was given.

import { messageOf, Offline, read, write } from "../api.js";
import { backLink, button, pager } from "../controls.js";
import { h } from "../dom.js";
import { clock, count, moment } from "../format.js";
import { highlight, inline, prose } from "../highlight.js";
import { icon } from "../icons.js";
import { badge, card, dot, empty, label, note, when } from "../parts.js";
import { here, keeperOfFirst, to, whole } from "../router.js";
import { told } from "../telling.js";

/** @type {Record<string, string>} */
const TRIGGERS = {
  start: "Session start",
  prompt: "Prompt",
  task: "Subagent's task",
  "before call": "Before a call",
  denial: "Denied",
  "after call": "After a call",
};

/** @param {Summary} summary @param {boolean} isEdited Then its parts are out of date, and its text is shown. */
function summaryCard({ metadata, content, ulid }, isEdited) {
  /** @type {[string, string[] | undefined][]} */
  const parts = [
    ["Result", metadata.result ? [metadata.result] : []],
    ["Decided", metadata.decisions],
    ["Solved", metadata.problems_solved],
    ["Still failing", metadata.still_failing],
  ];
  const rows = parts.flatMap(([name, lines]) =>
    lines?.length && !isEdited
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

/** The same question fits what was given and what was held back. A second press takes the mark off. @param {string} session @param {string} query @param {Judged} memory */
function marks(session, query, { ulid: id, right: marked }) {
  const mark = (/** @type {boolean} */ right) => {
    const set = () => write("mark", { id, query, right, session }, "Noted for `pmb evolve`.");
    const clear = () => write("unmark", { id, query }, "The mark is cleared.");
    return button(
      [icon(right ? "check" : "close"), right ? "Relevant" : "Not relevant"],
      marked === right ? clear : set,
      {
        "aria-pressed": marked === right,
        "data-tone": right ? "green" : "red",
      },
    );
  };
  return [mark(true), mark(false)];
}

/** @param {string} session @param {Moment} one */
function momentBlock(session, one) {
  const { timestamp, trigger, subject, remark } = one;
  const isPrompt = trigger === "prompt";
  const actions =
    isPrompt && subject ? (/** @type {Judged} */ memory) => marks(session, subject, memory) : undefined;
  return h(
    "div.moment",
    { "data-key": `${timestamp} ${trigger}` },
    h(
      "div.prompt",
      { tabindex: -1 },
      h("time", { title: moment(timestamp) }, clock(timestamp)),
      badge(TRIGGERS[trigger], trigger === "denial" ? "red" : isPrompt ? "accent" : "grey"),
      subject && h(isPrompt ? "span.content" : "code", subject),
    ),
    remark && note(remark),
    told(one, { at: timestamp, actions }),
  );
}

/** @param {Summary} summary @param {number} page From 1; 0 leaves it closed. */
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

/** @param {string} name @param {Params} params */
async function detail(name, { page, from }) {
  const story = await read("story", { session: name, cursor: from });
  const { session, request, state, project, host, timestamp, summary, moments, paging } = story;
  const facts = [project, host, summary?.branch, moment(timestamp)].map((fact) => fact && h("span", fact));
  const link =
    summary && h("a.link", { href: to("conversations", { open: session }) }, "Read the conversation");
  const none =
    "Nothing is on record. The hooks did not see this session, or it is older than `journal.keep_days`.";
  return [
    h("div.session-head", h("h2", request || "No prompt yet"), h("div.meta", badge(state), facts, link)),
    summary && summaryCard(summary, story.is_edited),
    card(
      "What the agent was given",
      h("span", inline("Your marks tune recall when you run `pmb evolve`")),
      h(
        "div",
        { "data-list": "from" },
        moments.length ? moments.map((one) => momentBlock(session, one)) : note(none),
      ),
      pager(paging, "moments", { name: "from", isRanked: true }),
    ),
    summary && (await checkpointCard(summary, whole(page, 0))),
  ];
}

/** @param {Params} params */
export async function sessions(params) {
  const shownFirst = keeperOfFirst();
  const { rows, paging } = await read("session_page", { cursor: params.cursor });
  const chosen = params.session ?? shownFirst(rows[0]?.session);
  if (!chosen) {
    return empty(
      "No sessions yet",
      "Each session is summed up as it goes. Run `pmb setup`, or bring in past ones with `pmb import claude-code`.",
    );
  }
  const closed = { session: null, page: null, from: null };
  const row = (/** @type {Heading} */ one) =>
    h(
      "a.session",
      {
        href: here({ ...closed, session: one.session }),
        "data-key": one.session,
        "aria-current": one.session === chosen,
      },
      h("span.text", one.request || "No prompt yet"),
      h("span.meta", label(one.state), h("span", one.project), when(one)),
    );
  const shown = await detail(chosen, params).catch((error) => {
    if (error instanceof Offline) throw error;
    return empty("This session cannot be shown", messageOf(error));
  });
  return h(
    "div.split",
    { "data-chosen": Boolean(params.session) },
    h(
      "div.card.pane",
      h("div.scroll", { "data-key": `from ${params.cursor}`, "data-list": "cursor" }, rows.map(row)),
      pager(paging, "sessions") ?? h("div.pager.hint", count(paging.total, "session")),
    ),
    h(
      "section.detail.stack",
      { "data-key": chosen, "aria-label": "Session", tabindex: 0 },
      backLink("link.back", closed, "All sessions"),
      shown,
    ),
  );
}
