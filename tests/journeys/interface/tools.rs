//! The MCP tools: their schemas, the profiles that list them, and what they return.

use serde_json::{Value, json};

use super::scene;
use super::snapshot::{self, Cases, at_least, by_name, script};
use super::stable::Stable;
use crate::support::Home;
use crate::support::client::Client;

pub struct Call {
    pub name: String,
    pub arguments: Value,
}

impl Call {
    /// Reads `NAME [ARGUMENTS]`. An argument such as `"$list_arcs.0.id"` is taken from an earlier result.
    pub fn read(line: &str, results: &Value) -> Self {
        let (name, arguments) = line.split_once(' ').unwrap_or((line, "{}"));
        let mut arguments: Value = serde_json::from_str(arguments).unwrap();
        for value in arguments.as_object_mut().unwrap().values_mut() {
            if let Some(path) = value.as_str().and_then(|text| text.strip_prefix('$')) {
                *value =
                    results.pointer(&format!("/{}", path.replace('.', "/"))).cloned().unwrap_or_default();
            }
        }
        Self { name: name.to_owned(), arguments }
    }
}

fn client(home: &Home, profile: &str) -> Client {
    Client::start(home.command(&["mcp"]).env("PMB_TOOL_PROFILE", profile).env("CLAUDE_CODE_SESSION_ID", "s"))
}

fn listed(home: &Home, profile: &str) -> Cases {
    let reply = client(home, profile).request("tools/list", json!({}));
    by_name(&reply["result"]["tools"], "name").as_object().unwrap().clone()
}

#[test]
fn every_tool_keeps_its_schema_and_its_profiles() {
    snapshot::check("schemas.json", || {
        let home = Home::new();
        let mut cases = listed(&home, "full");
        for profile in ["", "minimal", "daily", "lean", "default", "full"] {
            let names = at_least(listed(&home, profile).keys().cloned());
            cases.insert(format!("PMB_TOOL_PROFILE={profile}"), names);
        }
        cases
    });
}

#[test]
fn every_tool_keeps_its_result() {
    snapshot::check("tools.json", || {
        let home = scene::home();
        scene::add_other_tools_data(&home);
        scene::add_feedback(&home);
        let tools = listed(&home, "full");
        let mut stable = Stable::new(&home);
        let mut results = json!({});
        let mut cases = Cases::new();
        let mut server = client(&home, "full");
        for line in script("tools.txt") {
            let Call { name, arguments } = Call::read(&line, &results);
            let reply = server.request("tools/call", json!({"name": name, "arguments": arguments}));
            // A server indexes some time after a write. Replacing it keeps the next call from racing that.
            if tools.get(&name).is_some_and(|tool| tool["annotations"]["readOnlyHint"] != true) {
                drop(server);
                scene::catch_up(&home);
                server = client(&home, "full");
            }
            stable.learn_ids(&home);
            results[&name] = result_of(&reply);
            snapshot::add(&mut cases, &line, stable.value(&pinned_part(&name, &results[&name])));
        }
        let uncalled: Vec<_> = tools.keys().filter(|name| results.get(name).is_none()).collect();
        assert!(uncalled.is_empty(), "fixtures/interface/tools.txt has no line for {uncalled:?}");
        cases
    });
}

/// A good reply holds its result twice, as text and as structured content, so only one copy is recorded.
/// Any other reply is recorded whole.
fn result_of(reply: &Value) -> Value {
    let mut reply = reply.clone();
    let text = reply["result"]["content"][0]["text"].as_str().unwrap_or_default();
    if let Ok(result) = serde_json::from_str::<Value>(text) {
        let structured = if result.is_object() { result.clone() } else { json!({"result": result}) };
        if reply["result"]["isError"] == false && reply["result"]["structuredContent"] == structured {
            return result;
        }
    }
    reply.as_object_mut().unwrap().retain(|key, _| key == "result" || key == "error");
    reply
}

fn pinned_part(tool: &str, result: &Value) -> Value {
    let mut result = result.clone();
    if tool == "tool_manifest" {
        result["tools"] = by_name(&result["tools"], "name");
        // `schemas.json` has every schema and description, so here one tool stands for the others.
        for (name, entry) in result["tools"].as_object_mut().unwrap() {
            if name != "pin" {
                entry.as_object_mut().unwrap().retain(|key, _| key != "input_schema" && key != "description");
            }
        }
    }
    result
}
