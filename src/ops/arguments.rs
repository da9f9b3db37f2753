//! Reads what clients really send: text that was cut inside a character, and values wrapped in strings.

use anyhow::{Context, Result};
use serde_json::{Map, Value};

use crate::text::json::mended;

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// Parses JSON. Broken UTF-8 and half of a surrogate pair each become U+FFFD.
pub fn parse(bytes: &[u8]) -> serde_json::Result<Value> {
    let bytes = bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes);
    serde_json::from_slice(bytes).or_else(|_| serde_json::from_str(&mended(bytes)))
}

/// The arguments in an HTTP request's body, which may be empty.
pub fn from_body(body: &[u8]) -> Result<Value> {
    if body.is_empty() {
        return Ok(Map::new().into());
    }
    parse(body).context("the body is not JSON")
}

/// Replaces each string that holds a list, object, number or boolean with that value, at any depth, where
/// the schema wants that type and allows no string. Everything else is left for the tool to judge.
pub fn unwrap_strings(value: &mut Value, schema: &Value) {
    let forms = allowed_forms(schema);
    let allows = |name: &str| forms.iter().any(|form| has_type(form, name));
    if let Value::String(text) = value
        && !allows("string")
        && let Ok(inner) = parse(text.as_bytes())
        && type_names(&inner).iter().any(|name| allows(name))
    {
        *value = inner;
    }
    for form in forms {
        match value {
            Value::Array(items) => {
                for item in items {
                    unwrap_strings(item, &form["items"]);
                }
            }
            Value::Object(fields) => {
                for (name, field) in fields {
                    unwrap_strings(field, &form["properties"][name]);
                }
            }
            _ => {}
        }
    }
}

/// The schema's alternatives, or else the schema itself. A value that has no schema has no forms.
fn allowed_forms(schema: &Value) -> Vec<&Value> {
    match schema["anyOf"].as_array().or(schema["oneOf"].as_array()) {
        Some(alternatives) => alternatives.iter().collect(),
        None if schema.is_object() => vec![schema],
        None => Vec::new(),
    }
}

fn has_type(schema: &Value, name: &str) -> bool {
    match &schema["type"] {
        Value::Array(names) => names.iter().any(|listed| listed == name),
        only => only == name,
    }
}

/// The types of JSON Schema that a value belongs to.
fn type_names(value: &Value) -> &'static [&'static str] {
    match value {
        Value::Null => &["null"],
        Value::Bool(_) => &["boolean"],
        Value::Number(number) if number.is_f64() => &["number"],
        Value::Number(_) => &["number", "integer"],
        Value::String(_) => &["string"],
        Value::Array(_) => &["array"],
        Value::Object(_) => &["object"],
    }
}
