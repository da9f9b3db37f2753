//! The operation table as MCP tools on stdio.

use std::path::PathBuf;
use std::sync::mpsc;
use std::time::Instant;

use anyhow::{Context, Result};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, DiscoverResult, Implementation,
    InitializeRequestParams, InitializeResult, ListToolsResult, PaginatedRequestParams, ServerCapabilities,
    ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::{NotificationContext, RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::{Value, json};
use tokio::sync::{Mutex, oneshot};

use super::compact;
use super::relay::Relay;
use super::stdio::Stdio;
use crate::config::{Config, Paths};
use crate::engine::Engine;
use crate::hosts::instructions::{self, Readers};
use crate::hosts::{self, greeting};
use crate::model::journal::Host;
use crate::model::{Provenance, Time};
use crate::ops::dispatch::{Caller, Handles, catching_panics};
use crate::ops::table::{Profile, TOOLS, remote_tools};
use crate::ops::{self, Effect, arguments};
use crate::store::Access;

/// Tools get as much stack as they have on the main thread, when a command runs them.
const WORKER_STACK_BYTES: usize = 8 << 20;

/// How a tool's result is sent.
#[derive(Clone, Copy)]
pub enum Form {
    /// Every field, both as text and as `structuredContent`, for programs.
    Full,
    /// Only what a model needs, and only as text.
    Compact,
}

struct Server {
    paths: Paths,
    tools: Vec<&'static ops::Tool>,
    form: Form,
    host: Option<Host>,
    is_plugin: bool,
    is_relay: bool,
    worker: mpsc::Sender<Call>,
    root: Mutex<Root>,
}

/// The folder that the client has open.
enum Root {
    NotAsked,
    Answered(Option<PathBuf>),
}

struct Call {
    tool: &'static ops::Tool,
    arguments: Value,
    meta: Value,
    root: Option<PathBuf>,
    reply: oneshot::Sender<Result<Value>>,
}

/// A plugin's server offers no tools where the user's settings name a pmb server too. With `relay`, the calls
/// go to that team server.
pub fn serve(
    paths: Paths,
    host: Option<Host>,
    is_plugin: bool,
    relay: Option<Relay>,
    form: Form,
) -> Result<()> {
    let profile = Profile::chosen()?;
    let here = std::env::current_dir().ok();
    let is_double =
        is_plugin && hosts::agent(Host::ClaudeCode).has_server(&paths, here.as_deref()).unwrap_or(false);
    let is_relay = relay.is_some();
    let offered: Vec<_> = if is_relay { remote_tools().collect() } else { TOOLS.iter().collect() };
    let tools = offered.into_iter().filter(|tool| profile.lists(tool) && !is_double).collect();
    let worker = start_worker(paths.clone(), relay)?;
    let server =
        Server { paths, tools, form, host, is_plugin, is_relay, worker, root: Mutex::new(Root::NotAsked) };
    crate::sys::process::exit_with_parent();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    let outcome = runtime.block_on(async {
        match server.serve(Stdio::start()).await {
            Ok(running) => Ok(running.waiting().await.map(drop)?),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(error.into()),
        }
    });
    runtime.shutdown_background();
    outcome
}

/// Starts the thread that runs the calls one after another, which leaves the server free to answer a ping.
fn start_worker(paths: Paths, relay: Option<Relay>) -> Result<mpsc::Sender<Call>> {
    let (sender, calls) = mpsc::channel();
    std::thread::Builder::new().stack_size(WORKER_STACK_BYTES).spawn(move || {
        let mut handles = Handles::new(paths.clone());
        for Call { tool, arguments, meta, root, reply } in calls {
            let outcome = catching_panics(|| match &relay {
                Some(relay) => {
                    let (folder, _) = locate(&Engine::new(paths.clone(), Access::Read)?, &meta, root)?;
                    relay.call(&paths, tool.name, &arguments, Some(&folder))
                }
                None => handles.call(tool, arguments, |engine| {
                    let (folder, provenance) = locate(engine, &meta, root)?;
                    Ok(Caller::agent(folder, provenance))
                }),
            });
            let _ = reply.send(outcome);
        }
    })?;
    Ok(sender)
}

/// Finds the folder and the session of a call. The hooks' journal says where the session works, wherever this
/// process was started.
fn locate(engine: &Engine, meta: &Value, root: Option<PathBuf>) -> Result<(PathBuf, Provenance)> {
    let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    let codex = |name: &str| meta["x-codex-turn-metadata"][name].as_str().map(str::to_owned);
    let (mut host, mut session) = match (codex("session_id"), variable("CLAUDE_CODE_SESSION_ID")) {
        (Some(session), _) => (Some(Host::Codex), Some(session)),
        (None, Some(session)) => (Some(Host::ClaudeCode), Some(session)),
        (None, None) => (None, None),
    };
    let mut last_event = match &session {
        Some(session) => engine.store()?.last_word(session)?,
        None => None,
    };
    let named =
        variable("CLAUDE_PROJECT_DIR").map(PathBuf::from).or(root).or(variable("PMB_CWD").map(PathBuf::from));
    let own_folder = named.map_or_else(std::env::current_dir, Ok)?;
    // An editor may start its servers in the home folder, and name no session.
    if last_event.is_none()
        && (own_folder.parent().is_none()
            || crate::sys::files::resolve(&own_folder) == engine.paths.user_home)
    {
        let recent = engine.store()?.events_since(Time::minutes_ago(30), 50)?;
        last_event = recent.into_iter().map(|row| row.event).rfind(|event| event.actions().is_empty());
        if let Some(event) = &last_event {
            host = Some(event.host);
            session = Some(event.session.clone());
        }
    }
    let provenance = Provenance {
        source: Some("mcp".to_owned()),
        host: host.map(|host| host.to_string()),
        session,
        turn: codex("turn_id").or_else(|| last_event.as_ref()?.turn.clone()),
        ..Provenance::default()
    };
    Ok((last_event.map_or(own_folder, |event| event.folder), provenance))
}

/// Some clients send a call's arguments as one string, which the MCP library would refuse.
pub(super) fn unwrap_arguments(message: &mut Value) {
    if let Some(given) = message.pointer_mut("/params/arguments") {
        arguments::unwrap_strings(given, &json!({"type": "object"}));
    }
}

impl Server {
    fn instructions_for(&self, client_name: &str) -> Option<String> {
        if self.tools.is_empty() {
            return None;
        }
        let named = std::env::var_os("CLAUDE_PROJECT_DIR").filter(|folder| !folder.is_empty());
        let folder = named.map(PathBuf::from).or(std::env::current_dir().ok());
        let client = greeting::Client {
            host: self.host,
            name: client_name,
            folder: folder.as_deref(),
            is_plugin: self.is_plugin,
            is_relayed: self.is_relay,
        };
        client.instructions(&self.paths, &Config::load(&self.paths).unwrap_or_default())
    }

    async fn run_in_turn(
        &self,
        tool: &'static ops::Tool,
        arguments: Value,
        context: &RequestContext<RoleServer>,
    ) -> Result<Value> {
        // This lock is fair, so the calls reach the worker in the order in which they arrived.
        let mut known = self.root.lock().await;
        let root = match &*known {
            Root::Answered(root) => root.clone(),
            Root::NotAsked => first_root(context).await,
        };
        *known = Root::Answered(root.clone());
        let (reply, outcome) = oneshot::channel();
        // If the worker is gone, `reply` is dropped and the wait below fails.
        let _ = self.worker.send(Call { tool, arguments, meta: json!(context.meta), root, reply });
        drop(known);
        outcome.await.context("pmb's server has failed; restart it")?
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
    crate::hosts::editor_paths::of_address(&listed.roots.first()?.uri)
}

fn info() -> ServerConfig {
    ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
        .with_server_info(Implementation::new("pmb", env!("CARGO_PKG_VERSION")))
}

/// The server's description for a client whose hooks and files pmb cannot see.
pub(super) fn info_without_hooks(paths: &Paths) -> ServerConfig {
    let config = Config::load(paths).unwrap_or_default();
    info().with_instructions(instructions::text(&config, &Readers::WithoutHooks))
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

pub(super) fn response(outcome: Result<Value>, form: Form, started: Instant) -> CallToolResponse {
    let mut result = match (outcome, form) {
        (Ok(value), Form::Compact) => {
            CallToolResult::success(vec![ContentBlock::text(compact::shorten(value).to_string())])
        }
        (Ok(value), Form::Full) => {
            let mut result = CallToolResult::success(vec![ContentBlock::text(value.to_string())]);
            result.structured_content =
                Some(if value.is_object() { value } else { json!({"result": value}) });
            result
        }
        (Err(error), _) => CallToolResult::error(vec![ContentBlock::text(format!("{error:#}"))]),
    };
    result.meta =
        serde_json::from_value(json!({"pmb/elapsed_ms": started.elapsed().as_secs_f64() * 1000.0})).ok();
    result.into()
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        info()
    }

    async fn initialize(
        &self,
        request: InitializeRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<InitializeResult, ErrorData> {
        context.peer.set_peer_info(request.clone());
        let mut result = self.negotiate_initialize(&request)?;
        result.instructions = self.instructions_for(&request.client_info.name);
        Ok(result)
    }

    async fn discover(&self, context: RequestContext<RoleServer>) -> Result<DiscoverResult, ErrorData> {
        let mut info = info();
        info.instructions =
            self.instructions_for(&context.client_info().map(|client| client.name).unwrap_or_default());
        Ok(DiscoverResult::from_server_info(self.supported_protocol_versions().into_owned(), info))
    }

    async fn on_roots_list_changed(&self, _: NotificationContext<RoleServer>) {
        *self.root.lock().await = Root::NotAsked;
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
        let started = Instant::now();
        let outcome = self.run_in_turn(tool, request.arguments.unwrap_or_default().into(), &context).await;
        Ok(response(outcome, self.form, started))
    }
}
