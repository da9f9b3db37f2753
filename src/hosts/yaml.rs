//! Our item in the `mcpServers` list of Continue's YAML. Only its own lines change, and the result is read back.

use std::ops::Range;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

const KEY: &str = "mcpServers:";
const OUR_KEY: &str = "mcpServers: # added by pmb\n";
/// A file of its own must have these.
const HEADING: &str = "name: pmb\nversion: 0.0.1\nschema: v1\n";

fn read(text: &str) -> Result<Value> {
    let is_blank = text.lines().all(|line| line.trim().is_empty() || line.trim_start().starts_with('#'));
    if is_blank { Ok(Value::Null) } else { serde_saphyr::from_str(text).ok().context("it is not valid YAML") }
}

pub fn servers(text: &str) -> Result<Vec<Value>> {
    Ok(read(text)?["mcpServers"].as_array().cloned().unwrap_or_default())
}

pub fn is_ours(server: &Value) -> bool {
    server["name"] == "pmb"
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// The lines of each item of the block list after the line `key`.
fn items(lines: &[&str], key: usize) -> Vec<Range<usize>> {
    let mut items: Vec<Range<usize>> = Vec::new();
    for (n, line) in lines
        .iter()
        .enumerate()
        .skip(key + 1)
        .filter(|(_, line)| !line.trim().is_empty() && !line.trim_start().starts_with('#'))
    {
        let depth = items.first().map(|first| indent(lines[first.start]));
        match items.last_mut() {
            Some(last) if Some(indent(line)) > depth => last.end = n + 1,
            _ if line.trim_start().starts_with('-') && !line.starts_with("---") => items.push(n..n + 1),
            _ => break,
        }
    }
    items
}

fn without_ours(text: &str) -> Result<String> {
    let Some((at, ours)) = servers(text)?.into_iter().enumerate().find(|(_, server)| is_ours(server)) else {
        return Ok(text.to_owned());
    };
    let mut lines: Vec<&str> = text.split_inclusive('\n').collect();
    let key =
        lines.iter().position(|line| line.starts_with(KEY)).context("its mcpServers list cannot be found")?;
    let items = items(&lines, key);
    let Some(item) = items.get(at) else {
        return Ok(text.replacen(&format!("{ours}, "), "", 1).replacen(&ours.to_string(), "", 1));
    };
    lines.drain(if items.len() == 1 && lines[key] == OUR_KEY { key } else { item.start }..item.end);
    Ok(Some(lines.concat()).filter(|rest| rest != HEADING).unwrap_or_default())
}

fn with(text: &str, entry: &Value) -> String {
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    let ended = |text: String| if text.ends_with('\n') { text } else { text + "\n" };
    let Some(key) = lines.iter().position(|line| line.starts_with(KEY)) else {
        return format!(
            "{}{OUR_KEY}  - {entry}\n",
            if text.is_empty() { HEADING.to_owned() } else { ended(text.to_owned()) }
        );
    };
    let (before, after) = (lines[..key].concat(), lines[key + 1..].concat());
    match lines[key].split_once('[').filter(|(start, _)| !start.contains('#')) {
        Some((start, rest)) => format!(
            "{before}{start}[{entry}{}{rest}{after}",
            if rest.trim_start().starts_with(']') { "" } else { ", " }
        ),
        None => {
            let depth = items(&lines, key).first().map_or(2, |first| indent(lines[first.start]));
            format!("{before}{}{}- {entry}\n{after}", ended(lines[key].to_owned()), " ".repeat(depth))
        }
    }
}

/// `None` takes ours out.
pub fn set_server(text: &str, entry: Option<Value>) -> Result<String> {
    let (ours, theirs): (Vec<_>, Vec<_>) = servers(text)?.into_iter().partition(is_ours);
    if ours == Vec::from_iter(entry.clone()) {
        return Ok(text.to_owned());
    }
    let rest = without_ours(text)?;
    let after = entry.as_ref().map_or(rest.clone(), |entry| with(&rest, entry));
    ensure!(
        servers(&after).ok() == Some(entry.into_iter().chain(theirs).collect()),
        "its mcpServers list is written in a way that pmb cannot edit"
    );
    Ok(after)
}
