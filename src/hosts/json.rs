//! Edits of JSON settings that keep the comments and layout of everything else.

use anyhow::{Context, Result};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstObject, CstRootNode};
use serde_json::Value;

fn parse(text: &str) -> Result<(CstRootNode, CstObject)> {
    let options = ParseOptions {
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        ..ParseOptions::default()
    };
    let root = CstRootNode::parse(text, &options).context("it is not valid JSON")?;
    let object = root.object_value_or_create().context("it does not hold a JSON object")?;
    Ok((root, object))
}

pub fn read(text: &str) -> Result<Value> {
    Ok(parse(text)?.1.to_serde_value().unwrap_or_default())
}

/// A file that the change leaves as `{}` becomes empty.
pub fn edit(text: &str, change: impl FnOnce(&CstObject) -> Result<()>) -> Result<String> {
    let (root, object) = parse(text)?;
    let before = object.to_serde_value();
    change(&object)?;
    let after = root.to_string();
    Ok(match after.split_whitespace().collect::<String>().as_str() {
        _ if object.to_serde_value() == before => text.to_owned(),
        "{}" => String::new(),
        _ => after,
    })
}

/// Changes the object at `name`, which is made if missing and removed if that leaves it empty.
pub fn in_object(
    parent: &CstObject,
    name: &str,
    change: impl FnOnce(&CstObject) -> Result<()>,
) -> Result<()> {
    let is_users_own = parent.object_value(name).is_some_and(|object| object.properties().is_empty());
    let object = parent.object_value_or_create(name).with_context(|| format!("{name:?} is not an object"))?;
    change(&object)?;
    remove_if(parent, name, object.properties().is_empty() && !is_users_own);
    Ok(())
}

/// As [`in_object`], for an array.
pub fn in_array(parent: &CstObject, name: &str, change: impl FnOnce(&CstArray)) -> Result<()> {
    let is_users_own = parent.array_value(name).is_some_and(|array| array.elements().is_empty());
    let array = parent.array_value_or_create(name).with_context(|| format!("{name:?} is not a list"))?;
    change(&array);
    remove_if(parent, name, array.elements().is_empty() && !is_users_own);
    Ok(())
}

pub fn remove_if(object: &CstObject, name: &str, condition: bool) {
    if condition && let Some(property) = object.get(name) {
        property.remove();
    }
}

pub fn get(object: &CstObject, name: &str) -> Value {
    object.get(name).and_then(|property| property.value()?.to_serde_value()).unwrap_or_default()
}

pub fn set(object: &CstObject, name: &str, value: &Value) {
    match object.get(name) {
        Some(_) if get(object, name) == *value => {}
        Some(property) => property.set_value(input(value)),
        None => drop(object.append(name, input(value))),
    }
}

pub fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.iter().map(|(name, field)| (name.clone(), input(field))).collect())
        }
    }
}

/// A missing file reads as an empty object.
pub fn read_file(path: &std::path::Path) -> Result<Value> {
    let text = crate::sys::files::read_text(path)?.unwrap_or_default();
    read(&text).with_context(|| format!("cannot use {}", path.display()))
}
