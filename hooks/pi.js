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
    const args = ["hook", event, "--host", "pi", ...PMB.slice(1)];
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

const TOOLS = { bash: "Bash", powershell: "Bash", edit: "Edit", write: "Write", read: "Read" };

const session = (ctx) => ({ session_id: ctx.sessionManager.getSessionId(), cwd: ctx.cwd });
const message = (content) => ({ customType: "pmb", content, display: false });

function toolCall({ toolName, toolCallId, input }, ctx) {
  const file = TOOLS[toolName] && input.path;
  return {
    ...session(ctx),
    tool_name: TOOLS[toolName] ?? toolName,
    tool_input: file ? { ...input, file_path: resolve(ctx.cwd, file) } : input,
    tool_use_id: toolCallId,
  };
}

export default function (pi) {
  const on = (name, handler) => pi.on(name, quiet(handler));
  // tool_call can only block, so the guard's context waits for the result.
  const warnings = new Map();
  let pending = "";
  let answer = "";

  on("session_start", async ({ reason }, ctx) => {
    if (reason === "reload") return;
    // `pi --continue` also reports "startup".
    const resumed = ctx.sessionManager.getEntries().some((entry) => entry.type === "message");
    const source = resumed ? "resume" : "startup";
    pending = (await hook("session-restore", { ...session(ctx), source })).context;
  });

  on("session_compact", async ({ willRetry }, ctx) => {
    const { context } = await hook("session-restore", { ...session(ctx), source: "compact" });
    // Steering a run that has given its answer would cost another model request.
    if (context && (willRetry || (!ctx.isIdle() && !answer))) pi.sendMessage(message(context));
    else pending = context;
  });

  on("before_agent_start", async ({ prompt }, ctx) => {
    const recall = prompt ? await hook("auto-recall", { ...session(ctx), prompt }) : {};
    const context = join(pending, recall.context);
    pending = answer = "";
    if (context) return { message: message(context) };
  });

  on("tool_call", async (event, ctx) => {
    const { context, denial } = await hook("guard", toolCall(event, ctx));
    if (denial) return { block: true, reason: denial };
    warnings.set(event.toolCallId, context);
  });

  on("tool_result", async (event, ctx) => {
    const { content, structuredContent, isError } = event;
    const call = toolCall(event, ctx);
    const shell = call.tool_name === "Bash";
    const tool_response = { stdout: textOf(content) };
    if (shell) tool_response.exit_code = structuredContent?.exit_code ?? (isError ? 1 : 0);
    // A failed edit changed nothing.
    const tracked = isError && !shell ? {} : await hook("track-action", { ...call, tool_response });
    const text = join(warnings.get(event.toolCallId), tracked.context);
    // pi drops structuredContent unless it is returned with the new content.
    if (text) return { content: [...content, { type: "text", text }], structuredContent };
  });

  on("turn_end", async ({ message: reply }) => {
    answer = reply.stopReason === "stop" ? textOf(reply.content) : "";
  });

  // agent_end also fires before a retry.
  on("agent_settled", async (_event, ctx) => {
    warnings.clear();
    const { context } = await hook("stop", { ...session(ctx), last_assistant_message: answer });
    pending = join(pending, context);
  });
}
