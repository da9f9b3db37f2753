//! The tools as JSON-RPC, a request a line, on a Unix socket that only its owner can open.

use std::io::{BufReader, Write};
use std::os::unix::fs::FileTypeExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;

use anyhow::{Context as _, Result, ensure};
use serde_json::{Value, json};

use super::lines::{self, INVALID_REQUEST, Line, PARSE_ERROR};
use crate::config::Paths;
use crate::model::Provenance;
use crate::ops::dispatch::{Caller, Handles};
use crate::ops::table::TOOLS;

const NO_SUCH_METHOD: i32 = -32601;
const TOOL_FAILED: i32 = -32000;

pub fn bind(path: &Path) -> Result<UnixListener> {
    ensure!(UnixStream::connect(path).is_err(), "another `pmb serve` answers at {}", path.display());
    if path.symlink_metadata().is_ok_and(|meta| meta.file_type().is_socket()) {
        std::fs::remove_file(path)?;
    }
    if let Some(folder) = path.parent() {
        crate::sys::files::create_private_dir(folder)?;
    }
    UnixListener::bind(path).with_context(|| {
        format!("cannot listen at {}; give a free, shorter path with --socket", path.display())
    })
}

fn answer(handles: &mut Handles, request: &Value) -> Result<Value, (i32, String)> {
    let method = request["method"]
        .as_str()
        .ok_or((INVALID_REQUEST, "a request is an object with a method".to_owned()))?;
    let (name, arguments) = match method {
        "tools/list" => {
            let tools = TOOLS.iter().map(
                |tool| json!({"name": tool.name, "description": tool.help, "inputSchema": (tool.schema)()}),
            );
            return Ok(json!({"tools": tools.collect::<Vec<_>>()}));
        }
        "tools/call" => {
            (request["params"]["name"].as_str().unwrap_or_default(), &request["params"]["arguments"])
        }
        name => (name, &request["params"]),
    };
    let tool = TOOLS
        .iter()
        .find(|tool| tool.name == name)
        .ok_or((NO_SUCH_METHOD, format!("pmb has no tool {name:?}")))?;
    let caller = |_: &_| {
        let folder =
            request["cwd"].as_str().map_or_else(std::env::current_dir, |folder| Ok(folder.into()))?;
        Ok(Caller::agent(folder, Provenance { source: Some("socket".to_owned()), ..Provenance::default() }))
    };
    let arguments = if arguments.is_null() { json!({}) } else { arguments.clone() };
    handles.call(tool, arguments, caller).map_err(|error| (TOOL_FAILED, format!("{error:#}")))
}

fn converse(paths: Paths, mut stream: &UnixStream) -> std::io::Result<()> {
    let mut handles = Handles::new(paths);
    let mut reader = BufReader::new(stream);
    while let Some(line) = lines::read(&mut reader)? {
        let reply = match line {
            Line::NotJson { error, .. } => lines::error_reply(&Value::Null, PARSE_ERROR, &error.to_string()),
            Line::TooLong { .. } => lines::error_reply(&Value::Null, PARSE_ERROR, lines::TOO_LONG),
            Line::Json(request) => match answer(&mut handles, &request) {
                _ if lines::is_notification(&request) => continue,
                Ok(result) => json!({"jsonrpc": "2.0", "id": request["id"], "result": result}),
                Err((code, message)) => lines::error_reply(&request["id"], code, &message),
            },
        };
        stream.write_all(format!("{reply}\n").as_bytes())?;
    }
    Ok(())
}

pub fn serve(paths: &Paths, listener: &UnixListener) {
    for stream in listener.incoming().flatten() {
        let paths = paths.clone();
        let _ = std::thread::Builder::new().spawn(move || converse(paths, &stream));
    }
}
