//! The tools as JSON-RPC, a request a line, on a Unix socket that only its owner can open.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::fs::FileTypeExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;

use anyhow::{Context as _, Result, ensure};
use serde_json::{Value, json};

use super::handles::{Caller, Handles};
use crate::config::Paths;
use crate::model::Provenance;
use crate::ops::table::TOOLS;

const MAX_LINE_BYTES: u64 = 16 << 20;
const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;
const NO_SUCH_METHOD: i32 = -32601;
const TOOL_FAILED: i32 = -32000;

pub fn bind(path: &Path) -> Result<UnixListener> {
    ensure!(UnixStream::connect(path).is_err(), "another `pmb serve` answers at {}", path.display());
    if path.symlink_metadata().is_ok_and(|meta| meta.file_type().is_socket()) {
        std::fs::remove_file(path)?;
    }
    path.parent().map(crate::sys::files::create_private_dir).transpose()?;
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

fn converse(paths: Paths, stream: &UnixStream) -> std::io::Result<()> {
    let (mut handles, mut reader, mut writer) = (Handles::new(paths), BufReader::new(stream), stream);
    loop {
        let mut line = Vec::new();
        let request = match (&mut reader).take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? as u64 {
            0 => return Ok(()),
            MAX_LINE_BYTES if !line.ends_with(b"\n") => {
                reader.skip_until(b'\n').map(|_| Err("the line is over the limit of 16 MB".to_owned()))?
            }
            _ if line.trim_ascii().is_empty() => continue,
            _ => serde_json::from_slice::<Value>(&line).map_err(|error| error.to_string()),
        };
        let outcome = request
            .as_ref()
            .map_err(|error| (PARSE_ERROR, error.clone()))
            .and_then(|request| answer(&mut handles, request));
        let request = request.unwrap_or_default();
        let reply = match outcome {
            _ if request["method"].is_string() && request.get("id").is_none() => continue,
            Ok(result) => json!({"jsonrpc": "2.0", "id": request["id"], "result": result}),
            Err((code, message)) => {
                json!({"jsonrpc": "2.0", "id": request["id"], "error": {"code": code, "message": message}})
            }
        };
        writer.write_all(format!("{reply}\n").as_bytes())?;
    }
}

pub fn serve(paths: &Paths, listener: &UnixListener) {
    for stream in listener.incoming().flatten() {
        let paths = paths.clone();
        let _ = std::thread::Builder::new().spawn(move || converse(paths, &stream));
    }
}
