//! `pmb serve --http`: who gets in, and what each token can see.

use serde_json::{Value, json};

use crate::support::client::Client;
use crate::support::hosts::from_npm;
use crate::support::servers::Running;
use crate::support::{Home, assert_has, assert_lacks, feed, files_below, in_repository};

struct Server {
    running: Running,
    url: String,
}

impl Server {
    fn start(home: &Home) -> Self {
        let mut command = home.command(&["serve", "--http", "127.0.0.1:0"]);
        let (running, line) = Running::with_address(command.env("PMB_TOOL_PROFILE", "full"));
        let url = line[line.find("http://").unwrap()..].split_whitespace().next().unwrap();
        Self { running, url: url.trim_end_matches("/mcp").trim_end_matches('/').to_owned() }
    }

    fn post(&self, path: &str, token: Option<&str>, project: &str, body: &Value) -> (u16, String) {
        let mut request =
            ureq::post(format!("{}/{path}", self.url)).config().http_status_as_error(false).build();
        if let Some(token) = token {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        let request =
            request.header("x-pmb-project", project).header("accept", "application/json, text/event-stream");
        let mut reply = request.content_type("application/json").send(body.to_string()).unwrap();
        (reply.status().as_u16(), reply.body_mut().read_to_string().unwrap())
    }

    fn call(&self, tool: &str, token: Option<&str>, project: &str, arguments: &Value) -> (u16, String) {
        self.post(&format!("api/{tool}"), token, project, arguments)
    }
}

fn token(home: &Home, name: &str, flags: &[&str]) -> String {
    home.json(&[&["token", "create", name], flags].concat())["token"].as_str().unwrap().to_owned()
}

/// Each line of tools.txt, with the results of earlier ones filled in.
fn each_call(mut call: impl FnMut(&str, Value) -> Value) {
    let mut results = json!({});
    for line in include_str!("tools.txt").lines().filter(|line| !line.starts_with('#')) {
        let line = line.split_once(" ->").unwrap().0;
        let (name, arguments) = line.split_once(' ').unwrap_or((line, "{}"));
        let mut arguments: Value = serde_json::from_str(arguments).unwrap();
        for value in arguments.as_object_mut().unwrap().values_mut() {
            if let Some(path) = value.as_str().and_then(|text| text.strip_prefix('$')) {
                *value =
                    results.pointer(&format!("/{}", path.replace('.', "/"))).cloned().unwrap_or_default();
            }
        }
        results[name] = call(name, arguments);
    }
}

#[test]
fn no_operation_leaks_to_a_missing_a_revoked_or_another_projects_token() {
    let home = Home::with_models();
    home.run(&["config", "set", "server.calls_per_minute", "100000"]);
    home.run(&["fact", "The okapi rate for [[Zanzibar]] in ledger.rs is 40 percent."]);
    home.run(&["fact", "The okapi rate in ledger.rs for [[Zanzibar]] is 40 per cent, roughly."]);
    home.run(&["learn", "Prices for orders of okapi need Postgres and pnpm."]);
    home.run_in(&home.repository("blog"), &["fact", "The blog is static."]);
    let (owner, revoked) =
        (token(&home, "owner", &["--write", "shop"]), token(&home, "gone", &["--write", "shop"]));
    let stranger = token(&home, "stranger", &["--write", "blog"]);
    let server = Server::start(&home);
    assert_eq!(server.call("stats", Some(&revoked), "shop", &json!({})).0, 200);
    home.run(&["token", "revoke", "gone"]);

    let mut offered = Vec::new();
    each_call(|name, arguments| {
        let (status, reply) = server.call(name, Some(&owner), "shop", &arguments);
        assert!(matches!(status, 200 | 404), "{name}: {reply}");
        offered.extend((status == 200).then(|| (name.to_owned(), arguments)));
        let reply: Value = serde_json::from_str(&reply).unwrap();
        if reply.is_object() { reply } else { json!({"result": reply}) }
    });
    let listing = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"});
    let listing: Value = serde_json::from_str(&server.post("mcp", Some(&owner), "shop", &listing).1).unwrap();
    assert_eq!(listing["result"]["tools"].as_array().unwrap().len(), offered.len());
    assert_lacks(
        &format!("{offered:?}"),
        &["index_pdf", "index_project", "import_memories", "export_memories", "memd"],
    );

    let of_shop = || {
        let lines = home.export().into_iter().filter(|line| line["project_name"] == "shop");
        lines
            .map(|line| {
                json!([
                    line["ulid"],
                    line["text"],
                    line["tags"],
                    line["pinned"],
                    line["archived_at"],
                    line["progress"]
                ])
            })
            .collect::<Vec<_>>()
    };
    let before = of_shop();
    assert!(before.len() > 15);
    let secrets = ["okapi", "zanzibar", "ledger.rs", &home.root.to_string_lossy().to_lowercase()];
    for (name, arguments) in &offered {
        let over_mcp = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}});
        for token in [None, Some(&*revoked), Some("pmb_wrong")] {
            for (status, reply) in
                [server.call(name, token, "shop", arguments), server.post("mcp", token, "shop", &over_mcp)]
            {
                assert_eq!(status, 401, "{name}");
                assert_has(&reply, &["rule access.token"]);
            }
        }
        let widenings = [
            json!({}),
            json!({"project": "shop"}),
            json!({"all_projects": true}),
            json!({"filter": {"all_projects": true}}),
            json!({"filter": {"project": "shop"}}),
            json!({"project": home.cwd}),
        ];
        for (project, wider) in ["shop", "blog"]
            .into_iter()
            .flat_map(|project| widenings.iter().map(move |wider| (project, wider)))
        {
            let mut arguments = arguments.clone();
            arguments.as_object_mut().unwrap().extend(wider.as_object().unwrap().clone());
            let reply = server.call(name, Some(&stranger), project, &arguments).1.to_lowercase();
            assert_lacks(&reply, &secrets[..if wider["project"] == json!(home.cwd) { 3 } else { 4 }]);
            for ulid in before
                .iter()
                .map(|line| line[0].as_str().unwrap())
                .filter(|ulid| !arguments.to_string().contains(ulid))
            {
                assert_lacks(&reply, &[&ulid.to_lowercase()]);
            }
        }
    }
    assert_eq!(of_shop(), before);
    assert!([owner, stranger].iter().all(|token| home.files_with(token).is_empty()));
    assert_has(&home.read(".pmb/default/audit.log"), &["stranger", "unauthorized", "recall"]);
}

#[test]
fn the_server_keeps_its_limits_and_ends_cleanly() {
    let home = Home::new();
    home.run(&["fact", "The shop is small."]);
    assert_has(&home.fail(&["serve", "--http", "0.0.0.0:0"]), &["pmb token create"]);
    home.run(&["config", "set", "server.calls_per_minute", "5"]);
    let (reader, mut server) = (token(&home, "reader", &["--read", "shop"]), Server::start(&home));
    let call = |tool, arguments| server.call(tool, Some(&reader), "shop", &arguments);
    assert!(ureq::get(format!("{}/health", server.url)).call().is_ok());
    assert_has(&call("recall", json!({"query": "small shop"})).1, &["is small"]);
    let (status, reply) = call("record_fact", json!({"fact": "The shop is big."}));
    assert!(status == 403 && reply.contains("rule access.write"), "{reply}");
    assert_eq!(call("recall", json!({"query": "a".repeat((4 << 20) + 1)})).0, 413);
    assert!((0..20).any(|_| call("stats", json!({})).0 == 429));
    assert!(server.running.terminate());
}

#[test]
fn agents_reach_it_by_the_official_client_and_by_connect() {
    let (home, user) = (Home::new(), Home::new());
    home.run(&["fact", "The okapi lives in rack 4."]);
    let (token, server) = (token(&home, "agent", &["--write", "shop"]), Server::start(&home));
    let mut client = user.program("node");
    client
        .arg(in_repository("tests/sdk_client.mjs"))
        .arg(from_npm("mcp", &["@modelcontextprotocol/sdk@1.32.3"]));
    let call = json!({"name": "recall", "arguments": {"query": "okapi", "project": "shop"}});
    let output = feed(client.args([&format!("{}/mcp", server.url), &token]), format!("{call}\n").as_bytes());
    assert_has(&format!("{output:?}"), &["record_batch", "rack 4"]);

    user.run(&["connect", "claude-code", "--remote", &server.url, "--token", &token]);
    user.run(&["doctor", "--remote", &server.url]);
    assert_has(&user.read("shop/.mcp.json"), &["--remote", &server.url]);
    assert!(
        !files_below(&user.cwd)
            .iter()
            .any(|file| std::fs::read_to_string(file).is_ok_and(|text| text.contains(&token)))
    );
    Client::start(&mut user.command(&["mcp", "--remote", &server.url]))
        .call("record_fact", json!({"fact": "Tapirs nap at noon."}));
    assert_eq!(home.recall("tapirs"), ["Tapirs nap at noon."]);
    home.run(&["token", "revoke", "agent"]);
    assert_has(&user.fail(&["doctor", "--remote", &server.url]), &["revoked"]);
}
