// The adapter for pi.

const message = (content) => ({ customType: "pmb", content, display: false });
const callOf = ({ toolName, toolCallId, input }, ctx) => toolCall(ctx.cwd, toolName, toolCallId, input);

export default function (pi) {
  const sessions = new Map();
  let answer = "";

  function talkOf({ sessionManager, cwd }) {
    const session_id = sessionManager.getSessionId();
    if (!sessions.has(session_id)) sessions.set(session_id, conversation({ session_id, cwd }));
    return sessions.get(session_id);
  }

  const on = (name, handler) =>
    pi.on(
      name,
      quiet(async (event, ctx) => handler(event, talkOf(ctx), ctx)),
    );

  on("session_start", async ({ reason }, talk, ctx) => {
    if (reason === "reload") return;
    // `pi --continue` also reports "startup".
    const resumed = ctx.sessionManager.getEntries().some((entry) => entry.type === "message");
    talk.defer(await talk.restore(resumed ? "resume" : "startup"));
  });

  on("session_compact", async ({ willRetry }, talk, ctx) => {
    // The new block has all that an undelivered one had.
    talk.takeDeferred();
    const context = await talk.restore("compact");
    // Steering a run that has given its answer would cost another model request.
    if (context && (willRetry || (!ctx.isIdle() && !answer))) pi.sendMessage(message(context));
    else talk.defer(context);
  });

  on("before_agent_start", async ({ prompt }, talk) => {
    const recalled = await talk.recall(prompt);
    const context = join(talk.takeDeferred(), recalled);
    answer = "";
    if (context) return { message: message(context) };
  });

  on("tool_call", async (event, talk, ctx) => {
    const denial = await talk.denial(callOf(event, ctx));
    if (denial) return { block: true, reason: denial };
  });

  on("tool_result", async (event, talk, ctx) => {
    const { content, structuredContent, isError } = event;
    const call = callOf(event, ctx);
    const shell = ["Bash", "PowerShell"].includes(call.tool_name);
    const response = { stdout: textOf(content) };
    if (shell) response.exit_code = structuredContent?.exit_code ?? (isError ? 1 : 0);
    const text = await talk.afterCall(call, isError && !shell ? null : response);
    // pi drops structuredContent unless it is returned with the new content.
    if (text) return { content: [...content, { type: "text", text }], structuredContent };
  });

  on("turn_end", async ({ message: reply }) => {
    answer = reply.stopReason === "stop" ? textOf(reply.content) : "";
  });

  // agent_end also fires before a retry.
  on("agent_settled", (_event, talk) => talk.stop(answer));
}
