// Managed by pmb.
import { spawn } from "node:child_process";
import { resolve } from "node:path";

const PMB = __PMB__;
const TIMEOUT_MS = 5000;
const EVENTS = {
  "session-restore": "SessionStart",
  "auto-recall": "UserPromptSubmit",
  guard: "PreToolUse",
  "track-action": "PostToolUse",
  stop: "Stop",
};

// Any failure resolves to {}: a broken memory must not stop the agent.
function hook(event, payload) {
  return new Promise((done) => {
    const args = ["hook", event, "--host", "opencode", ...PMB.slice(1)];
    const stdio = ["pipe", "pipe", "ignore"];
    const child = spawn(PMB[0], args, { cwd: payload.cwd, stdio, windowsHide: true });
    let stdout = "";
    const finish = () => {
      clearTimeout(timer);
      child.kill("SIGKILL");
      child.stdout?.destroy();
      done(stdout);
    };
    const timer = setTimeout(finish, TIMEOUT_MS);
    child.on("error", finish).on("close", finish);
    child.stdout.setEncoding("utf8").on("data", (chunk) => (stdout += chunk));
    child.stdin.on("error", () => {});
    child.stdin.end(JSON.stringify({ ...payload, hook_event_name: EVENTS[event] }));
  })
    .then((stdout) => {
      const output = JSON.parse(stdout).hookSpecificOutput;
      const denied = output.permissionDecision === "deny";
      return {
        context: join(output.additionalContext),
        denial: denied && (join(output.permissionDecisionReason) || "Denied by pmb."),
      };
    })
    .catch(() => ({}));
}

const join = (...texts) => texts.filter((text) => text && typeof text === "string").join("\n\n");
const textOf = (parts) =>
  Array.isArray(parts) ? join(...parts.map((part) => part.text)) : join(parts);
const quiet =
  (handler) =>
  (...args) =>
    handler(...args).catch(() => {});

const TOOLS = { bash: "Bash", shell: "Bash", edit: "Edit", write: "Write", read: "Read" };

function toolCall(cwd, tool, id, input) {
  const call = { tool_name: TOOLS[tool] ?? tool, tool_input: input, tool_use_id: id };
  const file = TOOLS[tool] && (input.filePath ?? input.path);
  if (file) call.tool_input = { ...input, file_path: resolve(cwd, file) };
  // GPT models edit with patches, which pmb knows in Codex's shape.
  if (!input?.patchText) return call;
  return { ...call, tool_name: "apply_patch", tool_input: { command: input.patchText } };
}

// OpenCode 1 and 2 have unrelated plugin APIs; this is the part they share.
function memory(cwd, lookUp) {
  const sessions = new Map();
  const stopping = new Set();

  async function open(id) {
    if (!sessions.has(id)) {
      const info = await quiet(lookUp)(id);
      const ids = info?.parentID ? { session_id: info.parentID, agent_id: id } : { session_id: id };
      // A subagent's prompt and answer are not the user's conversation.
      const main = !info?.parentID;
      const source = main && (info?.tokens?.output ? "resume" : "startup");
      sessions.set(id, { base: { ...ids, cwd }, main, source, warnings: new Map() });
    }
    return sessions.get(id);
  }

  function restore(session) {
    const { base, source } = session;
    if (source) session.restored = hook("session-restore", { ...base, source });
    session.source = null;
    return session.restored;
  }

  return {
    system: quiet(async (id) => (await restore(sessions.get(id)))?.context),
    prompt: quiet(async (id, prompt) => {
      const session = await open(id);
      if (!session.main || !prompt) return;
      await Promise.all(stopping);
      await restore(session);
      const recall = await hook("auto-recall", { ...session.base, prompt });
      const context = join(session.pending, recall.context);
      Object.assign(session, { pending: "", answer: "" });
      return context;
    }),
    denial: quiet(async (id, tool, callID, input) => {
      const { base, warnings } = await open(id);
      const { context, denial } = await hook("guard", {
        ...base,
        ...toolCall(cwd, tool, callID, input),
      });
      // Nothing can be added before a tool runs, so the context waits for the result.
      warnings.set(callID, context);
      return denial;
    }),
    result: quiet(async (id, tool, callID, input, stdout, exit_code) => {
      const { base, warnings } = await open(id);
      const call = toolCall(cwd, tool, callID, input);
      const { context } = await hook("track-action", {
        ...base,
        ...call,
        tool_response: { stdout, exit_code },
      });
      return join(warnings.get(callID), context);
    }),
    said(id, text) {
      if (sessions.has(id)) sessions.get(id).answer = text;
    },
    compacted(id) {
      if (sessions.get(id)?.main) sessions.get(id).source = "compact";
    },
    idle(id) {
      const session = sessions.get(id);
      session?.warnings.clear();
      if (!session?.main || session.answer === undefined) return;
      const stop = hook("stop", { ...session.base, last_assistant_message: session.answer }).then(
        (output) => {
          session.pending = output.context;
          stopping.delete(stop);
        },
      );
      stopping.add(stop);
      // One turn can report idle twice.
      session.answer = undefined;
    },
    // Event handlers are not awaited, so a headless run would exit during the stop hook.
    drain: () => Promise.all(stopping),
  };
}

async function server({ client, directory }) {
  const pmb = memory(directory, async (id) => (await client.session.get({ path: { id } })).data);
  return {
    "experimental.chat.system.transform": quiet(async ({ sessionID }, { system }) => {
      const text = await pmb.system(sessionID);
      // Some providers accept only one system message.
      if (text) system.push(join(system.pop(), text));
    }),
    "chat.message": quiet(async ({ sessionID }, { message, parts }) => {
      const text = await pmb.prompt(sessionID, textOf(parts.filter((part) => !part.synthetic)));
      if (!text) return;
      // Parts are ordered by id.
      const id = `${parts.at(-1).id}pmb`;
      parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
    }),
    // Throwing is how a plugin denies a call.
    "tool.execute.before": async ({ sessionID, tool, callID }, { args }) => {
      const denial = await pmb.denial(sessionID, tool, callID, args);
      if (denial) throw new Error(denial);
    },
    "tool.execute.after": quiet(async ({ sessionID, tool, callID, args }, result) => {
      const stdout = textOf(result.output ?? result.content);
      const text = await pmb.result(sessionID, tool, callID, args, stdout, result.metadata?.exit);
      if (!text) return;
      if (typeof result.output === "string") result.output = join(result.output, text);
      else result.content.push({ type: "text", text });
    }),
    "experimental.text.complete": quiet(async ({ sessionID }, { text }) =>
      pmb.said(sessionID, text),
    ),
    event: quiet(async ({ event: { type, properties } }) => {
      if (type === "session.compacted") pmb.compacted(properties.sessionID);
      if (type === "session.idle") pmb.idle(properties.sessionID);
    }),
    dispose: pmb.drain,
  };
}

async function setup(ctx) {
  // OpenCode 1 calls this too, without the session API.
  if (!ctx.session) return;
  const pmb = memory(ctx.location.directory, async (sessionID) => ctx.session.get({ sessionID }));

  await ctx.session.hook(
    "context",
    quiet(async ({ sessionID, system }) => {
      const text = await pmb.system(sessionID);
      if (text) system.push({ type: "text", text });
    }),
  );
  await ctx.session.hook(
    "prompt",
    quiet(async ({ sessionID, prompt }) => {
      const text = await pmb.prompt(sessionID, prompt.text);
      if (text) await ctx.session.synthetic({ sessionID, text, resume: false });
    }),
  );
  await ctx.session.hook(
    "compaction",
    quiet(async ({ sessionID }) => pmb.compacted(sessionID)),
  );
  // `opencode run` does not wait for the cleanup below, but it does for this hook.
  await ctx.session.hook(
    "experimental.idle",
    quiet(async ({ sessionID }) => {
      pmb.idle(sessionID);
      await pmb.drain();
    }),
  );
  await ctx.tool.hook("execute.before", async ({ sessionID, tool, id, input }) => {
    const denial = await pmb.denial(sessionID, tool, id, input);
    if (denial) throw new Error(denial);
  });
  await ctx.tool.hook(
    "execute.after",
    quiet(async (event) => {
      const { sessionID, tool, id, input, result } = event;
      if (event.status !== "completed") return;
      const text = await pmb.result(
        sessionID,
        tool,
        id,
        input,
        textOf(result.content),
        result.metadata?.exit,
      );
      if (!text) return;
      const content = Array.isArray(result.content)
        ? [...result.content, { type: "text", text }]
        : join(result.content, text);
      event.result = { ...result, content };
    }),
  );

  const subscription = new AbortController();
  quiet(async () => {
    for await (const { type, data } of ctx.event.subscribe({ signal: subscription.signal })) {
      if (type === "session.text.ended") pmb.said(data.sessionID, data.text);
      if (/^session\.execution\.(succeeded|failed|interrupted)$/.test(type))
        pmb.idle(data.sessionID);
    }
  })();
  return async () => {
    subscription.abort();
    await pmb.drain();
  };
}

export default { id: "pmb", server, setup: quiet(setup) };
