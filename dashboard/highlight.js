// Code and prose as spans of text. The tokenizer knows only what most languages share.

import { h } from "./dom.js";

const KEYWORDS = new Set(
  `and as async await break case catch class const continue def default defer do elif else enum except export
  extends false False finally fn for from func function if impl import in interface is lambda let loop match mod
  mut new nil None not null or package pass private pub public raise return self static struct switch this throw
  trait true True try type use var void while with yield`.split(/\s+/),
);
// Where // is a comment, # is not, and the other way round.
const HASH_COMMENTS = /^(py|python|ruby|rb|sh|bash|shell|zsh|toml|ya?ml|perl|r|elixir|dockerfile|make)$/i;
const REST = /("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`[^`]*`)|(\b\d[\w.]*)|([A-Za-z_]\w*)/.source;
const HASHED = new RegExp(`(#.*)|${REST}`, "g");
const SLASHED = new RegExp(`${/(\/\/.*|\/\*[\s\S]*?(?:\*\/|$))/.source}|${REST}`, "g");

/** @param {RegExpExecArray} match @param {string} following */
function classify([, comment, string, digits, word], following) {
  if (!word) return (comment && "comment") || (string && "string") || (digits && "number");
  if (KEYWORDS.has(word)) return "keyword";
  return following === "(" ? "call" : /^[A-Z]/.test(word) && "type";
}

/** @param {string} code */
export function highlight(code, language = "") {
  /** @type {Child[]} */
  const spans = [];
  let at = 0;
  for (const match of code.matchAll(HASH_COMMENTS.test(language) ? HASHED : SLASHED)) {
    const end = match.index + match[0].length;
    const token = classify(match, code[end]);
    if (!token) continue;
    spans.push(code.slice(at, match.index), h("span", { "data-token": token }, match[0]));
    at = end;
  }
  return h("pre.code", { tabindex: 0 }, spans, code.slice(at));
}

/** Sets `this` as code, and [[this]] as a name. @param {string} text @returns {Child} */
export const inline = (text) =>
  text
    .split(/`([^`\n]+)`|\[\[([^[\]\n]+)\]\]/)
    .map((part, n) => (part && n % 3 ? h(n % 3 === 1 ? "code" : "span.named", part) : part));

/** Text that may hold fenced blocks. @param {string} text */
export function prose(text) {
  const parts = text.split(/^```(\w*)\n([\s\S]*?)\n```$\n?/m);
  return parts.map((part, n) => (n % 3 === 0 ? inline(part) : n % 3 === 2 && highlight(part, parts[n - 1])));
}
