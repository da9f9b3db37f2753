//! The HTTP routes of the dashboard and of the team server.

use serde_json::{Value, json};
use ureq::http::Request;

use super::snapshot::{self, Cases, at_least, by_name, script};
use super::stable::Stable;
use super::tools::Call;
use super::{commands, scene};
use crate::support::Home;
use crate::support::servers::Running;

/// Returns the status, the headers that a client acts on, and the body if it is JSON.
fn send(method: &str, url: &str, token: Option<&str>, body: &str) -> Value {
    let mut request = Request::builder()
        .method(method)
        .uri(url)
        .header("content-type", "application/json")
        .header("accept", "application/json, text/event-stream")
        .header("x-pmb-project", "shop");
    if let Some(token) = token {
        request = request.header("authorization", format!("Bearer {token}"));
    }
    let config = ureq::Agent::config_builder().http_status_as_error(false).max_redirects(0).proxy(None);
    let agent = config.build().new_agent();
    let sent = if method == "GET" {
        agent.run(request.body(()).unwrap())
    } else {
        agent.run(request.body(body).unwrap())
    };
    let mut response = sent.unwrap();
    let mut reply = json!({"status": response.status().as_u16()});
    for name in ["content-type", "location", "www-authenticate", "allow"] {
        if let Some(value) = response.headers().get(name) {
            reply[name] = json!(value.to_str().unwrap());
        }
    }
    if let Ok(body) = serde_json::from_slice(&response.body_mut().read_to_vec().unwrap()) {
        reply["body"] = body;
    }
    reply
}

fn start_dashboard(home: &Home) -> (Running, String) {
    Running::with_address(&mut home.command(&["dashboard", "--port", "0", "--no-open"]))
}

#[test]
fn the_dashboard_keeps_its_routes() {
    snapshot::check("dashboard.json", || {
        let home = scene::home();
        let mut stable = Stable::new(&home);
        let mut results = json!({});
        let mut cases = Cases::new();
        for line in script("dashboard.txt") {
            // A server indexes some time after a write. Replacing it keeps the next call from racing that.
            let (server, address) = start_dashboard(&home);
            let Call { name, arguments } = Call::read(&line, &results);
            let mut reply = send("POST", &format!("{address}api/{name}"), None, &arguments.to_string());
            drop(server);
            scene::catch_up(&home);
            stable.learn_ids(&home);
            results[&name] = reply["body"]["result"].clone();
            if let Some(result) = reply.pointer_mut("/body/result") {
                keep_pinned_part(&name, result);
            }
            snapshot::add(&mut cases, &line, stable.value(&reply));
        }

        let (_server, address) = start_dashboard(&home);
        let (origin, token) = address.trim_end_matches('/').rsplit_once('/').unwrap();
        stable.name(token, "TOKEN");
        for (method, path, body) in [
            ("GET", "/", ""),
            ("GET", "/TOKEN", ""),
            ("GET", "/TOKEN/", ""),
            ("GET", "/TOKEN/api.js", ""),
            ("GET", "/TOKEN/missing.js", ""),
            ("GET", "/TOKEN/api/projects", ""),
            ("POST", "/api/projects", ""),
            ("POST", "/TOKEN/api/projects", ""),
            ("POST", "/TOKEN/api/memories", "not JSON"),
        ] {
            let reply = send(method, &format!("{origin}{}", path.replace("TOKEN", token)), None, body);
            cases.insert(format!("{method} {path} {body}").trim_end().to_owned(), stable.value(&reply));
        }
        cases
    });
}

fn keep_pinned_part(operation: &str, result: &mut Value) {
    match operation {
        "settings" => *result = commands::settings(result),
        "overview" => result["health"] = commands::finding_keys(&result["health"]),
        "pulse" if result["version"].is_string() => result["version"] = json!("<version>"),
        _ => {}
    }
}

#[test]
fn the_team_server_keeps_its_routes() {
    snapshot::check("team.json", || {
        let home = scene::home();
        let token = |name, access| {
            home.json(&["token", "create", name, access, "shop"])["token"].as_str().unwrap().to_owned()
        };
        let writer = token("writer", "--write");
        let reader = token("reader", "--read");
        // The server would otherwise consolidate at its start, while it answers.
        home.run(&["consolidate"]);
        let mut serve = home.command(&["serve", "--http", "127.0.0.1:0"]);
        let (_server, line) = Running::with_address(serve.env("PMB_TOOL_PROFILE", "full"));
        let address = line.split_whitespace().find(|word| word.starts_with("http://")).unwrap();
        let origin = address.trim_end_matches("/mcp").trim_end_matches('/');
        let mut stable = Stable::new(&home);
        stable.name(env!("CARGO_PKG_VERSION"), "<version>");
        let mut cases = Cases::new();

        for line in script("team.txt") {
            let [caller, method, path, body] = line.splitn(4, ' ').collect::<Vec<_>>()[..] else {
                panic!("{line} needs a caller, a method, a path and a body");
            };
            let token = match caller {
                "writer" => Some(writer.as_str()),
                "reader" => Some(reader.as_str()),
                "stranger" => Some("not-a-token"),
                _ => None,
            };
            let mut reply = send(method, &format!("{origin}{path}"), token, body);
            if let Some(tools) = reply.pointer_mut("/body/result/tools") {
                *tools = at_least(by_name(tools, "name").as_object().unwrap().keys().cloned());
            }
            stable.learn_ids(&home);
            snapshot::add(&mut cases, &line, stable.value(&reply));
        }

        // `tools.json` has each tool's values. Here the status and the keys show which tools are offered.
        let mut results = json!({});
        for line in script("tools.txt") {
            let Call { name, arguments } = Call::read(&line, &results);
            let mut reply =
                send("POST", &format!("{origin}/api/{name}"), Some(&writer), &arguments.to_string());
            let mut seen = json!({"status": reply["status"]});
            if let Some(fields) = reply["body"].as_object() {
                seen["keys"] = at_least(fields.keys().cloned());
            }
            snapshot::add(&mut cases, &format!("POST /api/{name}"), seen);
            results[&name] = reply["body"].take();
        }
        cases
    });
}
