//! What every way in shares: tolerant reading, an answer to each request, and the kinds of error.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;

use serde_json::{Value, json};

use crate::support::client::Client;
use crate::support::servers::Running;
use crate::support::{Home, assert_has, assert_lacks};

fn tool_call(id: u32, tool: &str, arguments: &Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": {"name": tool, "arguments": arguments}})
}

fn facts(text: &str) -> Value {
    json!({"items": [{"type": "fact", "content": text}]})
}

/// Rust's strings cannot hold half of a surrogate pair, so the word HALF stands for one until it is sent.
fn with_half_emoji(message: &Value) -> String {
    message.to_string().replace("HALF", r"\ud83d")
}

fn post(url: &str, body: &str) -> (u16, String) {
    let request = ureq::post(url).config().http_status_as_error(false).build();
    let request =
        request.header("x-pmb-project", "shop").header("accept", "application/json, text/event-stream");
    let mut reply = request.content_type("application/json").send(body).unwrap();
    (reply.status().as_u16(), reply.body_mut().read_to_string().unwrap())
}

fn team_server(home: &Home) -> (Running, String) {
    Running::with_address(&mut home.command(&["serve", "--http", "127.0.0.1:0"]))
}

fn dashboard(home: &Home) -> (Running, String) {
    Running::with_address(&mut home.command(&["dashboard", "--port", "0"]))
}

#[test]
fn a_value_sent_as_a_string_is_understood_where_the_schema_wants_no_string() {
    let home = Home::new();
    let mut client = home.mcp();
    let items =
        json!([{"type": "fact", "content": "The queue is SQS"}, {"type": "fact", "content": "[1, 2]"}]);
    assert_eq!(client.call("record_batch", json!({"items": items.to_string()}))["n"], 2);
    let found =
        client.call("recall", json!({"query": "queue", "top_k": "1", "full": "true", "filter": "{}"}));
    assert_eq!(found["results"][0]["content"], "The queue is SQS");
    assert_eq!(client.call("recall", json!(r#"{"query": "queue"}"#))["n_results"], 1);

    assert_eq!(client.call("recall", json!({"query": "404"}))["query"], "404");
    assert!(home.texts("fact").contains(&"[1, 2]".to_owned()));
    for top_k in ["many", "[3]", "2.5"] {
        assert_has(
            &client.refusal("recall", json!({"query": "queue", "top_k": top_k})),
            &["bad arguments", top_k],
        );
    }
}

#[test]
fn half_an_emoji_is_mended_on_every_way_in() {
    let home = Home::new();
    home.run(&["learn", "Keep the shop tidy."]);
    let call = |text| with_half_emoji(&tool_call(1, "record_batch", &facts(text)));

    let mut client = home.mcp();
    client.send(call("Stdio carries apples HALF"));
    assert_eq!(client.receive()["result"]["isError"], false);

    let (_server, socket) = Running::with_address(&mut home.command(&["serve"]));
    let stream = UnixStream::connect(socket).unwrap();
    writeln!(&stream, "{}", call("The socket moves bricks HALF")).unwrap();
    assert_has(&BufReader::new(&stream).lines().next().unwrap().unwrap(), &["\"ok\":true"]);

    let (_team, url) = team_server(&home);
    assert_eq!(post(&format!("{url}/mcp"), &call("Remote tools count cranes HALF")).0, 200);
    assert_eq!(
        post(&format!("{url}/api/record_batch"), &with_half_emoji(&facts("Routes deliver dates HALF"))).0,
        200
    );

    let (_dashboard, url) = dashboard(&home);
    assert_eq!(
        post(&format!("{url}api/add"), &with_half_emoji(&json!({"text": "Browsers show eels HALF"}))).0,
        200
    );

    assert_has(
        &home.texts("fact").join("\n"),
        &["apples \u{fffd}", "bricks \u{fffd}", "cranes \u{fffd}", "dates \u{fffd}", "eels \u{fffd}"],
    );
}

#[test]
fn a_broken_request_gets_an_error_and_the_server_lives_on() {
    let home = Home::new();
    let mut client = home.mcp();
    let too_long = tool_call(6, "recall", &json!({"query": "a".repeat(16 << 20)})).to_string();
    for (line, id, code) in [
        ("{broken", Value::Null, -32700),
        (r#"{"jsonrpc": "2.0", "id": 4, "method": "tools/call", "params": {"#, json!(4), -32700),
        (r#"{"method": "tools/call", "params": {"id": 9, "#, Value::Null, -32700),
        (r#"{"jsonrpc": "2.0", "id": 5, "method": 7}"#, json!(5), -32600),
        (&too_long, json!(6), -32600),
    ] {
        client.send(line);
        let reply = client.receive();
        assert_eq!((&reply["id"], &reply["error"]["code"]), (&id, &json!(code)));
    }
    client.send(json!({"jsonrpc": "2.0", "method": "notifications/unheard_of", "params": 7}));
    assert_eq!(client.call("recall", json!({"query": "still there"}))["n_results"], 0);
}

#[test]
fn a_ping_is_answered_during_a_call_and_calls_keep_their_order_after_the_input_ends() {
    let home = Home::new();
    home.run(&["fact", "The shop is small."]);
    let mut client = home.mcp();
    let lock = home.lock_store();
    client.send(tool_call(1, "record_batch", &facts("The queue is SQS")));
    client.send(tool_call(2, "recall", &json!({"query": "queue"})));
    client.send(json!({"jsonrpc": "2.0", "id": 3, "method": "ping"}));
    assert_eq!(client.receive()["id"], 3);
    drop(client.server.stdin.take());
    drop(lock);
    assert_eq!(client.receive()["id"], 1);
    assert_eq!(client.receive()["result"]["structuredContent"]["results"][0]["content"], "The queue is SQS");
    assert!(client.server.wait().unwrap().success());
}

#[test]
fn a_locked_store_is_unavailable_and_bad_input_is_not() {
    let home = Home::new();
    home.run(&["fact", "The shop is small."]);
    let (_team, team_url) = team_server(&home);
    let (_dashboard, dashboard_url) = dashboard(&home);
    let record = format!("{team_url}/api/record_batch");
    let add = format!("{dashboard_url}api/add");
    assert_eq!(post(&record, "{broken").0, 400);
    let (status, reply) = post(&add, "{broken");
    assert!(status == 200 && reply.contains("the body is not JSON"), "{reply}");

    let lock = home.lock_store();
    let from_dashboard = std::thread::spawn(move || post(&add, r#"{"text": "Logs go to Loki"}"#));
    let (status, reply) = post(&record, &facts("The queue is SQS").to_string());
    assert!(status == 503 && reply.contains("try again"), "{status} {reply}");
    assert_lacks(&reply, &["memory.db"]);
    let (status, reply) = from_dashboard.join().unwrap();
    assert!(status == 503 && reply.contains("is locked"), "{status} {reply}");
    drop(lock);
    assert_eq!(post(&record, &facts("The queue is SQS").to_string()).0, 200);
}

#[test]
fn the_compact_form_has_what_a_model_needs_once_and_its_ids_work() {
    let home = Home::new();
    let ulid = home.add(&["fact", "The queue is SQS"]);
    home.run(&["learn", "Use pnpm, never npm"]);
    let mut client = Client::start(&mut home.command(&["mcp", "--compact"]));
    let mut call = |tool: &str, arguments: Value| -> Value {
        let result =
            client.request("tools/call", json!({"name": tool, "arguments": arguments}))["result"].take();
        assert!(result["isError"] == false && result.get("structuredContent").is_none(), "{result}");
        serde_json::from_str(result["content"][0]["text"].as_str().unwrap()).unwrap()
    };
    let date = home.json(&["show", &ulid])["date"].take();
    let hit = json!({"id": ulid[18..], "kind": "fact", "content": "The queue is SQS", "origin": "user", "date": date});
    assert_eq!(call("recall", json!({"query": "queue"})), json!({"project": "shop", "results": [hit]}));
    assert_eq!(call("recall", json!({"query": hit["id"]}))["results"][0], hit);

    let surface = call("find_lessons", json!({}))[0]["surface_id"].take();
    assert_eq!(call("mark_lesson_followed", json!({"surface_id": surface}))["ok"], true);
    call("record_batch", json!({"items": [{"type": "goal", "title": "Ship billing"}]}));
    let goal = call("list_goals", json!({}))[0].take();
    assert_eq!(goal["status"], "pending");
    assert_eq!(call("update_goal", json!({"goal_ulid": goal["id"], "status": "done"}))["status"], "done");

    home.run_in(&home.repository("blog"), &["fact", "The blog has no queue"]);
    let everywhere = call("recall", json!({"query": "queue", "filter": {"all_projects": true}}));
    assert_has(&everywhere["results"].to_string(), &["\"project\":\"blog\"", "\"project\":\"shop\""]);
}

#[test]
fn connect_asks_for_the_compact_form_and_still_knows_an_entry_without_it() {
    let home = Home::new();
    let file = ".cursor/mcp.json";
    let released = json!({"mcpServers": {"pmb": {"command": "pmb", "args": ["mcp"]}}}).to_string();
    home.write(file, &released);
    assert_has(&home.run(&["doctor"]), &["cursor"]);
    assert_eq!(home.json(&["status"])["agents"][0]["has_mcp"], true);
    home.run(&["disconnect", "cursor"]);
    assert_lacks(&home.read(file), &["pmb"]);

    home.write(file, &released);
    home.run(&["setup", "cursor", "--no-model"]);
    let entry: Value = serde_json::from_str(&home.read(file)).unwrap();
    assert_eq!(entry["mcpServers"]["pmb"]["args"].as_array().unwrap()[..2], ["mcp", "--compact"]);
    assert_has(&home.run(&["doctor"]), &["MCP server: installed"]);
    home.run(&["disconnect", "cursor"]);
    assert_lacks(&home.read(file), &["pmb"]);
}
