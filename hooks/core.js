// Managed by pmb.
// biome-ignore-all lint/correctness/noUnusedVariables: A host's adapter follows in the installed file.
import { spawn } from "node:child_process";
import { resolve } from "node:path";

const PMB = __PMB__;
const TIMEOUT_MS = 5000;

const join = (...texts) => texts.filter((text) => text && typeof text === "string").join("\n\n");
const textOf = (parts) =>
  Array.isArray(parts) ? join(...parts.map((part) => part.text)) : join(parts);
const quiet =
  (handler) =>
  (...args) =>
    handler(...args).catch(() => {});

// Any failure resolves to {}: a broken memory must not stop the agent.
function hook(name, payload) {
  return new Promise((done) => {
    const args = ["hook", name, "--host", HOST, ...PMB.slice(1)];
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
    child.stdin.end(JSON.stringify(payload));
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

// The tools of OpenCode, Kilo and pi, by the names that pmb knows from Claude Code.
const TOOLS = {
  bash: "Bash",
  shell: "Bash",
  powershell: "PowerShell",
  background_process: "Bash",
  edit: "Edit",
  write: "Write",
  read: "Read",
};

function toolCall(cwd, tool, id, input) {
  const call = { tool_name: TOOLS[tool] ?? tool, tool_input: input, tool_use_id: id };
  const file = TOOLS[tool] && (input.filePath ?? input.path);
  if (file) call.tool_input = { ...input, file_path: resolve(cwd, file) };
  // GPT models edit with patches, which pmb knows in Codex's shape.
  if (!input?.patchText) return call;
  return { ...call, tool_name: "apply_patch", tool_input: { command: input.patchText } };
}

// One agent's side of a session. Every payload has the fields of `base`.
function conversation(base) {
  // The guard's advice waits here for the call's result, since not every host can add it earlier.
  const advice = new Map();
  let pending = "";

  const run = (name, fields) => hook(name, { ...base, ...fields });
  // Keeps a text for the next event at which the model can be told.
  const defer = (text) => {
    pending = join(pending, text);
  };

  return {
    run,
    defer,
    takeDeferred() {
      const text = pending;
      pending = "";
      return text;
    },
    restore: async (source) => (await run("session-restore", { source })).context,
    recall: async (prompt) => (prompt ? (await run("auto-recall", { prompt })).context : ""),
    async denial(call) {
      const { context, denial } = await run("guard", call);
      advice.set(call.tool_use_id, context);
      return denial;
    },
    // Without a response, the call has changed nothing and is not journaled.
    async afterCall(call, tool_response) {
      const advised = advice.get(call.tool_use_id);
      advice.delete(call.tool_use_id);
      const tracked = tool_response ? await run("track-action", { ...call, tool_response }) : {};
      return join(advised, tracked.context);
    },
    async stop(answer) {
      advice.clear();
      defer((await run("stop", { last_assistant_message: answer })).context);
    },
  };
}

