//! Reads a hook's payload from a stream that the host may never close.

use std::io::{ErrorKind, Read};

use serde_json::Value;

use crate::hosts::payload::parse_object;

const MAX_BYTES: usize = 64 << 20;
/// Each try parses all that has come so far, and huge input can end many reads with a brace.
const MAX_EARLY_TRIES: usize = 8;

/// `None` for input that is empty, broken or over the limit.
pub fn read() -> Option<Value> {
    let (mut bytes, mut chunk) = (Vec::new(), vec![0; 64 << 10]);
    let (mut stdin, mut tries) = (std::io::stdin().lock(), 0);
    while bytes.len() <= MAX_BYTES {
        match stdin.read(&mut chunk) {
            Ok(0) => return parse_object(&bytes),
            Ok(length) => bytes.extend_from_slice(&chunk[..length]),
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            Err(_) => return None,
        }
        if bytes.trim_ascii_end().ends_with(b"}") && tries < MAX_EARLY_TRIES {
            tries += 1;
            if let Some(payload) = parse_object(&bytes) {
                return Some(payload);
            }
        }
    }
    None
}
