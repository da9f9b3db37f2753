//! The operation table as MCP tools on stdio.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

use anyhow::{Result, anyhow};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::{Value, json};

use crate::config::Paths;
use crate::engine::Engine;
use crate::model::journal::Host;
use crate::model::{Origin, Provenance};
use crate::ops::{self, Context, Effect};
use crate::store::Access;
use crate::upkeep::catch_up;

struct Server {
    paths: Paths,
}

pub fn serve(paths: Paths) -> Result<()> {
    crate::sys::process::exit_with_parent();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    let outcome = runtime.block_on(async {
        match (Server { paths }).serve(rmcp::transport::stdio()).await {
            Ok(running) => Ok(running.waiting().await.map(drop)?),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(error.into()),
        }
    });
    runtime.shutdown_background();
    outcome
}

impl Server {
    /// Each call opens the store anew, so it sees changed settings and a pause at once.
    fn context(&self, effect: Effect, meta: &Value, root: Option<PathBuf>) -> Result<Context> {
        let engine = Engine::new(self.paths.clone(), effect.access())?;
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let codex = |name: &str| meta["x-codex-turn-metadata"][name].as_str().map(str::to_owned);
        let (host, session) = match (codex("session_id"), variable("CLAUDE_CODE_SESSION_ID")) {
            (Some(session), _) => (Some(Host::Codex), Some(session)),
            (None, session) => (session.as_ref().map(|_| Host::ClaudeCode), session),
        };
        // The hooks know where the session is, wherever this process was started.
        let events =
            session.as_ref().map(|session| engine.store()?.session_events(session, 200)).transpose()?;
        let last_word = events
            .unwrap_or_default()
            .into_iter()
            .map(|row| row.event)
            .rfind(|event| event.actions().is_empty());
        let turn = codex("turn_id").or_else(|| last_word.as_ref()?.turn.clone());
        let folder = last_word
            .map(|event| event.folder)
            .or_else(|| variable("CLAUDE_PROJECT_DIR").map(PathBuf::from))
            .or(root);
        let (source, host) = (Some("mcp".to_owned()), host.map(|host| host.to_string()));
        Ok(Context {
            folder: folder.map_or_else(std::env::current_dir, Ok)?,
            origin: Origin::Agent,
            provenance: Provenance { source, host, session, turn, ..Provenance::default() },
            engine,
        })
    }

    fn call(&self, tool: &ops::Tool, arguments: Value, meta: &Value, root: Option<PathBuf>) -> Result<Value> {
        let result = tool.call(&self.context(tool.effect, meta, root)?, arguments)?;
        if tool.effect != Effect::Read {
            let paths = self.paths.clone();
            std::thread::spawn(move || {
                Engine::new(paths, Access::Write).and_then(|engine| catch_up::run_if_free(&engine))
            });
        }
        Ok(result)
    }
}

/// The folder that the client has open, if it says so.
#[allow(deprecated, reason = "roots are on their way out of MCP, but they are all that some clients offer")]
async fn first_root(context: &RequestContext<RoleServer>) -> Option<PathBuf> {
    context.peer.peer_info()?.capabilities.roots.as_ref()?;
    let listed = tokio::time::timeout(std::time::Duration::from_secs(1), context.peer.list_roots())
        .await
        .ok()?
        .ok()?;
    let escaped = listed.roots.first()?.uri.strip_prefix("file://")?;
    Some(percent_encoding::percent_decode_str(escaped).decode_utf8().ok()?.as_ref().into())
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("pmb", env!("CARGO_PKG_VERSION")))
            .with_instructions(include_str!("../../rules/instructions.md"))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = ops::TOOLS.iter().map(|tool| {
            // Codex asks before each call of a tool that lacks these.
            let hints = ToolAnnotations::new().read_only(tool.effect == Effect::Read);
            let hints = hints.destructive(tool.effect == Effect::Destructive).open_world(false);
            Tool::new(tool.name, tool.help, (tool.schema)()).annotate(hints)
        });
        Ok(ListToolsResult::with_all_items(tools.collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let Some(tool) = ops::TOOLS.iter().find(|tool| tool.name == request.name) else {
            return Err(ErrorData::invalid_params(format!("pmb has no tool {:?}", request.name), None));
        };
        let (arguments, meta) = (Value::Object(request.arguments.unwrap_or_default()), json!(context.meta));
        let root = first_root(&context).await;
        let outcome = catch_unwind(AssertUnwindSafe(|| self.call(tool, arguments, &meta, root)));
        let result = match outcome.unwrap_or_else(|_| Err(anyhow!("pmb failed; run `pmb doctor`"))) {
            Ok(value) => {
                let mut result = CallToolResult::success(vec![ContentBlock::text(value.to_string())]);
                result.structured_content =
                    Some(if value.is_object() { value } else { json!({"result": value}) });
                result
            }
            Err(error) => CallToolResult::error(vec![ContentBlock::text(format!("{error:#}"))]),
        };
        Ok(result.into())
    }
}
