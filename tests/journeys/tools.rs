//! Every tool through the official MCP SDK, against what pmb-ai's clients expect.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::client::Client;
use crate::support::hosts::from_npm;
use crate::support::{Home, PMB, in_repository};

/// pmb-ai's tools: profile, arguments and, for the minimal ten, the shape of the result.
fn reference() -> Vec<Value> {
    include_str!("../../fixtures/pmb-ai/tools.jsonl")
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

/// `path` is like `results.0.ulid`.
fn at<'a>(value: &'a Value, path: &str) -> Option<&'a Value> {
    value.pointer(&format!("/{}", path.replace('.', "/")))
}

fn paths(shape: &Value, start: &str) -> Vec<String> {
    match shape {
        Value::Object(fields) => {
            fields.iter().flat_map(|(name, inner)| paths(inner, &format!("{start}{name}."))).collect()
        }
        Value::Array(items) if !items.is_empty() => paths(&items[0], &format!("{start}0.")),
        _ => vec![start.trim_end_matches('.').to_owned()],
    }
}

#[test]
fn each_of_pmb_ais_profiles_lists_its_tools_with_their_arguments() {
    let profiles = ["minimal", "lean", "default"];
    for (n, profile) in profiles.iter().enumerate() {
        let home = Home::new();
        let mut client = Client::start(home.command(&["mcp"]).env("PMB_TOOL_PROFILE", profile));
        let listed = client.request("tools/list", json!({}))["result"]["tools"].take();
        let mut wanted = reference();
        wanted.retain(|tool| profiles[..=n].contains(&tool["profile"].as_str().unwrap()));
        assert_eq!(listed.as_array().unwrap().len(), wanted.len());
        for tool in wanted {
            let own = listed.as_array().unwrap().iter().find(|own| own["name"] == tool["name"]).unwrap();
            let schema = &own["inputSchema"];
            assert_eq!(schema.get("required").unwrap_or(&json!([])), &tool["required"], "{own}");
            for (name, default) in tool["defaults"].as_object().unwrap() {
                assert_eq!(&schema["properties"].get(name).unwrap()["default"], default, "{name} of {own}");
            }
        }
    }
}

#[test]
fn the_official_client_lists_and_calls_every_tool() {
    let home = Home::with_models();
    home.write("shop/cart.py", "\"\"\"The cart.\"\"\"\ndef total(): pass\n");
    home.write("shop/tax.py", "def tax(): pass\n");
    home.git(&home.cwd, &["add", "."]);
    home.git(&home.cwd, &["commit", "-qm", "Add the cart"]);
    std::fs::copy(in_repository("fixtures/documents/writer.pdf"), home.cwd.join("manual.pdf")).unwrap();
    let old_store = home.write(".pmb/workspaces/old/events.sqlite", "");
    let old_rows =
        include_str!("../../fixtures/pmb-ai/home/dot-pmb/workspaces/80fe62eed71a/events.sqlite.sql");
    rusqlite::Connection::open(old_store).unwrap().execute_batch(old_rows).unwrap();
    let agent = home.session("s");
    agent.prompt("Make the cart add up");
    agent.fire(
        "checkpoint",
        json!({"transcript_path": in_repository("fixtures/hosts/claude/transcript.jsonl")}),
    );
    agent.edit("cart.py", "def total(): return 1");
    agent.stop();
    let staging = home.add(&["fact", "The staging server is on port 8443."]);
    (0..20).for_each(|n| {
        drop(home.run(&["feedback", &staging, "right", "--query", &format!("port of stage {n}")]))
    });

    let mut relay = home.program("node");
    relay
        .arg(in_repository("tests/sdk_client.mjs"))
        .arg(from_npm("mcp", &["@modelcontextprotocol/sdk@1.32.3"]));
    relay.args([PMB, "mcp"]).env("PMB_TOOL_PROFILE", "full").env("CLAUDE_CODE_SESSION_ID", "s");
    let mut relay = relay.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut replies = BufReader::new(relay.stdout.take().unwrap())
        .lines()
        .map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    let listed = replies.next().unwrap()["tools"].take();
    let mut uncalled: BTreeSet<&str> =
        listed.as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap()).collect();

    let (mut results, mut faults) = (json!({}), Vec::new());
    for line in include_str!("tools.txt").lines().filter(|line| !line.starts_with('#')) {
        let (call, keys) = line.split_once(" ->").unwrap();
        let (name, arguments) = call.split_once(' ').unwrap_or((call, "{}"));
        let mut arguments: Value = serde_json::from_str(arguments).unwrap();
        for value in arguments.as_object_mut().unwrap().values_mut() {
            if let Some(path) = value.as_str().and_then(|text| text.strip_prefix('$')) {
                *value = at(&results, path).cloned().unwrap_or_default();
            }
        }
        writeln!(relay.stdin.as_ref().unwrap(), "{}", json!({"name": name, "arguments": arguments})).unwrap();
        let mut reply = replies.next().unwrap();
        let known = reference().into_iter().find(|tool| tool["name"] == name && tool["result"].is_object());
        let mut wanted = known.map(|tool| paths(&tool["result"], "")).unwrap_or_default();
        wanted.extend(keys.split_whitespace().map(str::to_owned));
        assert!(!wanted.is_empty(), "{name} is not checked");
        wanted.retain(|path| at(&reply["structuredContent"], path).is_none());
        faults.extend(
            (!wanted.is_empty()).then(|| format!("{name} lacks {wanted:?}: {}", reply["content"][0]["text"])),
        );
        results[name] = reply["structuredContent"].take();
        uncalled.remove(name);
    }
    drop(relay.stdin.take());
    assert!(relay.wait().unwrap().success());
    assert!(faults.is_empty() && uncalled.is_empty(), "{}\nnot called: {uncalled:?}", faults.join("\n"));
    assert_eq!(results["keyed_fact_as_of"]["value"], "Oslo");
    assert_eq!(results["chain_current"]["result"]["state"], json!({"version": 2}));
}
