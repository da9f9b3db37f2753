//! The tools as JSON-RPC, a request a line, on a Unix socket that only its owner can open.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::Shutdown;
use std::os::unix::fs::FileTypeExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::sync::{Arc, Weak};
use std::time::Instant;

use anyhow::{Context as _, Result, ensure};
use serde_json::{Value, json};

use super::lines::{self, INVALID_REQUEST, Line, PARSE_ERROR};
use super::slots::{PATIENCE, RETRY, Slot, Slots};
use crate::config::Paths;
use crate::model::Provenance;
use crate::ops::dispatch::{Caller, Pool};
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

fn answer(pool: &Pool, request: &Value) -> Result<Value, (i32, String)> {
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
    pool.call(tool, arguments, caller).map_err(|error| (TOOL_FAILED, format!("{error:#}")))
}

/// A stream that fails to read once the line that has been begun is overdue.
struct Requests<'a> {
    stream: &'a UnixStream,
    due: Option<Instant>,
}

impl Read for Requests<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let time_left = self.due.map(|due| due.saturating_duration_since(Instant::now()));
        if time_left.is_some_and(|time| time.is_zero()) {
            return Err(io::ErrorKind::TimedOut.into());
        }
        // macOS refuses this once the client has closed its end, and then the read cannot block anyway.
        let _ = self.stream.set_read_timeout(time_left);
        self.stream.read(buffer)
    }
}

/// Only the owner can connect, so a client may be silent between two requests for as long as it likes.
fn next_line(reader: &mut BufReader<Requests>) -> io::Result<Option<Line>> {
    reader.get_mut().due = None;
    while reader.fill_buf()?.first().is_some_and(u8::is_ascii_whitespace) {
        reader.consume(1);
    }
    reader.get_mut().due = Some(Instant::now() + PATIENCE);
    lines::read(reader)
}

fn converse(pool: &Pool, mut stream: &UnixStream, slot: &Slot) -> io::Result<()> {
    // A blocked write first returns the part that was taken, so it takes two waits to fail.
    let _ = stream.set_write_timeout(Some(PATIENCE / 2));
    let mut reader = BufReader::new(Requests { stream, due: None });
    while let Some(line) = next_line(&mut reader)? {
        slot.start_work();
        let reply = match line {
            Line::NotJson { error, .. } => {
                Some(lines::error_reply(&Value::Null, PARSE_ERROR, &error.to_string()))
            }
            Line::TooLong { .. } => Some(lines::error_reply(&Value::Null, PARSE_ERROR, lines::TOO_LONG)),
            Line::Json(request) => match answer(pool, &request) {
                _ if lines::is_notification(&request) => None,
                Ok(result) => Some(json!({"jsonrpc": "2.0", "id": request["id"], "result": result})),
                Err((code, message)) => Some(lines::error_reply(&request["id"], code, &message)),
            },
        };
        slot.wait_for_client();
        if let Some(reply) = reply {
            stream.write_all(format!("{reply}\n").as_bytes())?;
        }
    }
    Ok(())
}

/// Closes the stalest connection or, if none may be closed yet, waits a moment.
fn make_room(slots: &mut Slots<Weak<UnixStream>>) {
    match slots.take_stalest().and_then(|stream| stream.upgrade()) {
        Some(stream) => drop(stream.shutdown(Shutdown::Both)),
        None => std::thread::sleep(RETRY),
    }
}

pub fn serve(paths: &Paths, listener: &UnixListener) {
    let pool = Arc::new(Pool::new(paths.clone()));
    let mut slots = Slots::new();
    for accepted in listener.incoming() {
        // An error means that the process or the system has run out of descriptors or memory.
        let Ok(stream) = accepted.map(Arc::new) else {
            make_room(&mut slots);
            continue;
        };
        while slots.is_full() {
            make_room(&mut slots);
        }
        let (slot, pool) = (Slot::new(), pool.clone());
        slots.add(&slot, Arc::downgrade(&stream));
        let _ = std::thread::Builder::new().spawn(move || converse(&pool, &stream, &slot));
    }
}
