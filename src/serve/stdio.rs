//! MCP's messages on stdin and stdout. The library's own transport drops a line that it cannot parse, which
//! leaves the client waiting for ever. This one mends what it can, and answers the rest with an error.

use std::io::{self, Write};

use rmcp::RoleServer;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::mpsc;

use super::lines::{self, INVALID_REQUEST, Line, PARSE_ERROR};

pub struct Stdio {
    messages: mpsc::UnboundedReceiver<ClientJsonRpcMessage>,
}

/// Each tool call carries a sender of the messages' channel until it is done. The channel therefore stays open
/// after stdin has closed, and a client that pipes its calls in gets every answer.
#[derive(Clone)]
struct CallUnderWay {
    _keeps_open: mpsc::UnboundedSender<ClientJsonRpcMessage>,
}

impl Stdio {
    pub fn start() -> Self {
        let (sender, messages) = mpsc::unbounded_channel();
        std::thread::spawn(move || read_messages(&sender));
        Self { messages }
    }
}

fn read_messages(sender: &mpsc::UnboundedSender<ClientJsonRpcMessage>) -> io::Result<()> {
    let mut stdin = io::stdin().lock();
    while let Some(line) = lines::read(&mut stdin)? {
        match line {
            Line::Json(message) => pass_on(message, sender)?,
            Line::NotJson { bytes, error } => {
                write_line(&lines::error_reply(&leading_id(&bytes), PARSE_ERROR, &error.to_string()))?;
            }
            Line::TooLong { start } => {
                write_line(&lines::error_reply(&leading_id(&start), INVALID_REQUEST, lines::TOO_LONG))?;
            }
        }
    }
    Ok(())
}

fn pass_on(mut json: Value, sender: &mpsc::UnboundedSender<ClientJsonRpcMessage>) -> io::Result<()> {
    let is_call = json["method"] == "tools/call";
    super::mcp::unwrap_arguments(&mut json);
    let is_reply = json.get("result").is_some() || json.get("error").is_some();
    match ClientJsonRpcMessage::deserialize(&json) {
        Ok(mut message) => {
            if is_call {
                message.insert_extension(CallUnderWay { _keeps_open: sender.clone() });
            }
            sender.send(message).map_err(|_| io::ErrorKind::BrokenPipe.into())
        }
        Err(_) if is_reply || lines::is_notification(&json) => Ok(()),
        Err(_) => write_line(&lines::error_reply(&json["id"], INVALID_REQUEST, "Invalid request")),
    }
}

/// The id of a request that cannot be parsed, or null. Only an id before any nested value is surely the
/// request's own.
fn leading_id(line: &[u8]) -> Value {
    let pattern = regex::bytes::Regex::new(r#"^\s*\{[^{\[]*?"id"\s*:\s*(-?[0-9]+|"[^"\\]*")\s*,"#);
    let found = pattern.ok().and_then(|pattern| pattern.captures(line));
    found.and_then(|found| serde_json::from_slice(&found[1]).ok()).unwrap_or_default()
}

fn write_line(message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    let mut stdout = io::stdout().lock();
    stdout.write_all(&line)?;
    stdout.flush()
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        std::future::ready(write_line(&message))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        self.messages.recv().await
    }

    async fn close(&mut self) -> io::Result<()> {
        self.messages.close();
        Ok(())
    }
}
