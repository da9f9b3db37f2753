//! The operation table as MCP tools on stdio.

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use anyhow::Result;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::{NotificationContext, RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::{Value, json};

use super::handles::{Caller, Handles};
use super::relay::Relay;
use crate::config::Paths;
use crate::engine::Engine;
use crate::hosts;
use crate::model::journal::Host;
use crate::model::{Provenance, Time};
use crate::ops::table::{Profile, TOOLS, remote_tools};
use crate::ops::{self, Effect};

struct Server {
    paths: Paths,
    tools: Vec<&'static ops::Tool>,
    handles: Mutex<Handles>,
    /// The calls go to this team server.
    relay: Option<Relay>,
    /// The client's answer, until it says that its roots have changed.
    root: Mutex<Option<Option<PathBuf>>>,
}

/// As a plugin's server, it offers nothing where the settings have a server too.
pub fn serve(paths: Paths, is_plugin: bool, relay: Option<Relay>) -> Result<()> {
    let (profile, here) = (Profile::chosen()?, std::env::current_dir().ok());
    let is_double =
        is_plugin && hosts::agent(Host::ClaudeCode).has_server(&paths, here.as_deref()).unwrap_or(false);
    let offered: Vec<_> = if relay.is_some() { remote_tools().collect() } else { TOOLS.iter().collect() };
    let tools = offered.into_iter().filter(|tool| profile.lists(tool) && !is_double).collect();
    let server = Server {
        handles: Mutex::new(Handles::new(paths.clone())),
        paths,
        tools,
        relay,
        root: Mutex::new(None),
    };
    crate::sys::process::exit_with_parent();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    let outcome = runtime.block_on(async {
        match server.serve(rmcp::transport::stdio()).await {
            Ok(running) => Ok(running.waiting().await.map(drop)?),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(error.into()),
        }
    });
    runtime.shutdown_background();
    outcome
}

/// Who calls and from where. The hooks know where the session is, wherever this process was started.
fn caller(engine: &Engine, meta: &Value, root: Option<PathBuf>) -> Result<Caller> {
    let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    let codex = |name: &str| meta["x-codex-turn-metadata"][name].as_str().map(str::to_owned);
    let (mut host, mut session) = match (codex("session_id"), variable("CLAUDE_CODE_SESSION_ID")) {
        (Some(session), _) => (Some(Host::Codex), Some(session)),
        (None, session) => (session.as_ref().map(|_| Host::ClaudeCode), session),
    };
    let mut last_word =
        session.as_ref().map(|session| engine.store()?.last_word(session)).transpose()?.flatten();
    let named =
        variable("CLAUDE_PROJECT_DIR").map(PathBuf::from).or(root).or(variable("PMB_CWD").map(PathBuf::from));
    let own = named.map_or_else(std::env::current_dir, Ok)?;
    // An editor may start its servers in the home folder, and name no session.
    if last_word.is_none()
        && (own.parent().is_none() || crate::sys::files::resolve(&own) == engine.paths.user_home)
    {
        last_word = engine
            .store()?
            .events_since(Time::minutes_ago(30), 50)?
            .into_iter()
            .map(|row| row.event)
            .rfind(|event| event.actions().is_empty());
        (host, session) = last_word
            .as_ref()
            .map_or((host, session), |event| (Some(event.host), Some(event.session.clone())));
    }
    let turn = codex("turn_id").or_else(|| last_word.as_ref()?.turn.clone());
    let (source, host) = (Some("mcp".to_owned()), host.map(|host| host.to_string()));
    Ok(Caller::agent(
        last_word.map_or(own, |event| event.folder),
        Provenance { source, host, session, turn, ..Provenance::default() },
    ))
}

impl Server {
    fn known_root(&self) -> MutexGuard<'_, Option<Option<PathBuf>>> {
        self.root.lock().unwrap_or_else(PoisonError::into_inner)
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

/// With `paths`, it has the instructions.
pub(super) fn info(paths: Option<&Paths>, has_hooks: bool) -> ServerConfig {
    let info = ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
        .with_server_info(Implementation::new("pmb", env!("CARGO_PKG_VERSION")));
    match paths.map(|paths| crate::config::Config::load(paths).unwrap_or_default()) {
        Some(config) => info.with_instructions(hosts::instructions::text(&config, has_hooks)),
        None => info,
    }
}

pub(super) fn listing(tools: impl Iterator<Item = &'static ops::Tool>) -> ListToolsResult {
    let tools = tools.map(|tool| {
        // Codex asks before each call of a tool that lacks these.
        let hints = ToolAnnotations::new().read_only(tool.effect == Effect::Read);
        let hints = hints.destructive(tool.effect == Effect::Destructive).open_world(false);
        Tool::new(tool.name, tool.help, (tool.schema)()).annotate(hints)
    });
    ListToolsResult::with_all_items(tools.collect())
}

pub(super) fn named(
    mut tools: impl Iterator<Item = &'static ops::Tool>,
    name: &str,
) -> Result<&'static ops::Tool, ErrorData> {
    tools
        .find(|tool| tool.name == name)
        .ok_or_else(|| ErrorData::invalid_params(format!("pmb has no tool {name:?}"), None))
}

pub(super) fn response(outcome: Result<Value>, started: Instant) -> CallToolResponse {
    let mut result = match outcome {
        Ok(value) => {
            let mut result = CallToolResult::success(vec![ContentBlock::text(value.to_string())]);
            result.structured_content =
                Some(if value.is_object() { value } else { json!({"result": value}) });
            result
        }
        Err(error) => CallToolResult::error(vec![ContentBlock::text(format!("{error:#}"))]),
    };
    result.meta =
        serde_json::from_value(json!({"pmb/elapsed_ms": started.elapsed().as_secs_f64() * 1000.0})).ok();
    result.into()
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        info(Some(&self.paths).filter(|_| !self.tools.is_empty()), self.relay.is_none())
    }

    async fn on_roots_list_changed(&self, _: NotificationContext<RoleServer>) {
        *self.known_root() = None;
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(listing(self.tools.iter().copied()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let tool = named(TOOLS.iter(), &request.name)?;
        let (arguments, meta) = (Value::Object(request.arguments.unwrap_or_default()), json!(context.meta));
        let known = self.known_root().clone();
        let root = match known {
            Some(root) => root,
            None => first_root(&context).await,
        };
        *self.known_root() = Some(root.clone());
        let (started, mut handles) =
            (Instant::now(), self.handles.lock().unwrap_or_else(PoisonError::into_inner));
        let outcome = match &self.relay {
            Some(relay) => Engine::new(self.paths.clone(), crate::store::Access::Read).and_then(|engine| {
                relay.call(&self.paths, tool.name, &arguments, Some(&caller(&engine, &meta, root)?.folder))
            }),
            None => handles.call(tool, arguments, |engine| caller(engine, &meta, root)),
        };
        Ok(response(outcome, started))
    }
}
