//! JSON-RPC with one message on each line, as both stdio and the socket carry it.

use std::io::{BufRead, Read};

use serde_json::{Value, json};

use crate::ops::arguments;

pub const PARSE_ERROR: i32 = -32700;
pub const INVALID_REQUEST: i32 = -32600;
pub const TOO_LONG: &str = "the line is over the limit of 16 MB";
const MAX_LINE_BYTES: u64 = 16 << 20;

pub enum Line {
    Json(Value),
    NotJson { bytes: Vec<u8>, error: serde_json::Error },
    TooLong { start: Vec<u8> },
}

/// The next line that is not blank, or `None` at the end of the input.
pub fn read(reader: &mut impl BufRead) -> std::io::Result<Option<Line>> {
    loop {
        let mut bytes = Vec::new();
        let length = reader.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes)? as u64;
        if length == 0 {
            return Ok(None);
        }
        if length == MAX_LINE_BYTES && !bytes.ends_with(b"\n") {
            reader.skip_until(b'\n')?;
            return Ok(Some(Line::TooLong { start: bytes }));
        }
        if !bytes.trim_ascii().is_empty() {
            return Ok(Some(match arguments::parse(&bytes) {
                Ok(message) => Line::Json(message),
                Err(error) => Line::NotJson { bytes, error },
            }));
        }
    }
}

pub fn error_reply(id: &Value, code: i32, message: &str) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}})
}

/// A notification is the only message with a method that gets no answer.
pub fn is_notification(message: &Value) -> bool {
    message["method"].is_string() && message.get("id").is_none()
}
