//! An MCP client on the server's stdio.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use super::Home;

pub struct Client {
    pub server: Child,
    replies: BufReader<ChildStdout>,
    /// The URI of the folder that it has open.
    root: Option<String>,
}

impl Home {
    pub fn mcp(&self) -> Client {
        Client::start(&mut self.command(&["mcp"]))
    }
}

impl Client {
    pub fn start(command: &mut Command) -> Self {
        Self::with_root(command, None)
    }

    pub fn with_root(command: &mut Command, root: Option<&Path>) -> Self {
        let root = root.map(|folder| {
            let path = folder.to_str().unwrap().replace('\\', "/").replace(' ', "%20");
            format!("file:///{}", path.trim_start_matches('/'))
        });
        let capabilities = if root.is_some() { json!({"roots": {}}) } else { json!({}) };
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut client = Self { replies: BufReader::new(server.stdout.take().unwrap()), server, root };
        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": capabilities, "clientInfo": {"name": "test", "version": "0"}});
        assert_eq!(client.request("initialize", hello)["result"]["serverInfo"]["name"], "pmb");
        client.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        client
    }

    pub fn send(&mut self, message: impl std::fmt::Display) {
        writeln!(self.server.stdin.as_ref().unwrap(), "{message}").unwrap();
    }

    pub fn receive(&mut self) -> Value {
        let mut line = String::new();
        self.replies.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap()
    }

    pub fn request(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}));
        loop {
            let message = self.receive();
            if message["method"] != "roots/list" {
                return message;
            }
            let roots = json!({"roots": [{"uri": self.root}]});
            self.send(json!({"jsonrpc": "2.0", "id": message["id"], "result": roots}));
        }
    }

    fn result(&mut self, tool: &str, arguments: Value) -> Value {
        self.request("tools/call", json!({"name": tool, "arguments": arguments}))["result"].take()
    }

    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let mut result = self.result(tool, arguments);
        assert_eq!(result["isError"], false, "{tool}: {result}");
        result["structuredContent"].take()
    }

    #[track_caller]
    pub fn refusal(&mut self, tool: &str, arguments: Value) -> String {
        let result = self.result(tool, arguments);
        assert_eq!(result["isError"], true, "{tool}: {result}");
        result["content"][0]["text"].as_str().unwrap().to_owned()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        drop(self.server.stdin.take());
        let _ = self.server.wait();
    }
}
