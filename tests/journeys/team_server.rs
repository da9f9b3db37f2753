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

/// Gives the owner a memory of each withheld sort, all with the word quokka, and returns their ULIDs.
fn add_private_memories(home: &Home) -> Vec<String> {
    let text = "prices, orders, pnpm and Postgres in cart.py and quokka.rs for [[Quokka]]";
    let main = home.add(&["note", &format!("My review covers {text}"), "--tag", "Private"]);
    home.run(&["fact", "--global", "user.city = Quokka Bay"]);
    home.run(&["fact", "user.editor = quokka"]);
    let region = home.add(&["fact", "shop.region = Quokka Island"]);
    home.run(&["tag", &region, "private"]);
    let mut lines = vec![
        json!({"kind": "lesson", "draft": true}),
        json!({"kind": "fact", "parent": main}),
        json!({"kind": "fact", "superseded_by": main, "archived_at": "2024-01-01T00:00:00Z"}),
        json!({"kind": "fact", "metadata": {"category": "preferences"}}),
        json!({"kind": "lesson", "tags": ["preference"]}),
    ];
    lines.extend(["message", "session", "fix", "evidence"].map(|kind| json!({"kind": kind})));
    for kind in ["goal", "reminder", "exploration", "decision", "failure", "activity", "document"] {
        lines.push(json!({"kind": kind, "tags": ["private", "quokka"]}));
    }
    for (n, line) in lines.iter_mut().enumerate() {
        line["text"] = format!("Item {n} is about {text}").into();
    }
    assert_eq!(home.import(lines)["skipped"], 0);
    let agent = home.session("s");
    agent.prompt("fix the quokka prices in cart.py before my holiday");
    agent.commit("Mend the quokka prices");
    agent.stop();
    // This also makes the user's profile, and the server would otherwise do it while the test looks.
    home.run(&["consolidate"]);
    assert!(!home.entries().is_empty());
    private_lines(home).iter().map(|line| line[0].as_str().unwrap().to_owned()).collect()
}

fn private_lines(home: &Home) -> Vec<Value> {
    let lines = home.export().into_iter().filter(|line| line["author"].is_null());
    lines
        .filter(|line| line["text"].as_str().unwrap().to_lowercase().contains("quokka"))
        .map(|line| json!([line["ulid"], line["text"], line["tags"], line["pinned"], line["archived_at"]]))
        .collect()
}

#[test]
fn no_tool_shows_or_changes_what_team_sync_withholds() {
    let home = Home::new();
    home.run(&["config", "set", "server.calls_per_minute", "100000"]);
    home.run(&["fact", "The totals are made in cart.py."]);
    let ulids = add_private_memories(&home);
    let before = private_lines(&home);
    let (ci, laptop) =
        (token(&home, "ci", &["--write", "all"]), token(&home, "laptop", &["--read", "all", "--private"]));
    let server = Server::start(&home);
    let call = |tool: &str, arguments: &Value| server.call(tool, Some(&ci), "shop", arguments);
    let read = |tool: &str| serde_json::from_str::<Value>(&call(tool, &json!({})).1).unwrap();

    assert_eq!((&read("stats")["memories"], &read("stats")["archived"]), (&json!(1), &json!(0)));
    assert_eq!(read("graph_stats")["n_edges"], 1);
    assert_eq!(read("session_brief")["n_events"], 1);
    assert_has(&server.call("export_page", Some(&laptop), "shop", &json!({})).1, &["Quokka Bay", "holiday"]);

    let assert_clean = |reply: &str| {
        assert_lacks(&reply.to_lowercase(), &["quokka", "holiday"]);
        assert_lacks(reply, &ulids.iter().map(String::as_str).collect::<Vec<_>>());
    };
    let mut calls = vec![
        ("export_page".to_owned(), json!({})),
        ("list_memories".to_owned(), json!({"archived": true, "filter": {"all_projects": true}})),
        ("keyed_fact_as_of".to_owned(), json!({"subject": "user", "attribute": "city", "at": "2099-01-01"})),
        ("record_keyed_fact".to_owned(), json!({"subject": "user", "attribute": "editor", "value": "ed"})),
    ];
    each_call(|name, arguments| {
        let (status, reply) = call(name, &arguments);
        assert!(matches!(status, 200 | 404), "{name}: {reply}");
        assert_clean(&reply);
        calls.push((name.to_owned(), arguments));
        let reply: Value = serde_json::from_str(&reply).unwrap();
        if reply.is_object() { reply } else { json!({"result": reply}) }
    });
    for (name, arguments) in &calls {
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}});
        assert_clean(&server.post("mcp", Some(&ci), "shop", &request).1);
    }
    for ulid in &ulids {
        for (tool, arguments) in [
            ("pin", json!({"ulid": ulid})),
            ("forget", json!({"ulid": ulid})),
            ("update_memory", json!({"ulid": ulid, "remove_tags": ["private"]})),
            ("get_subfacts", json!({"parent_ulid": ulid})),
            (
                "record_batch",
                json!({"items": [{"type": "fact", "content": "It is over.", "replaces": ulid}]}),
            ),
        ] {
            assert_has(&call(tool, &arguments).1, &["no memory has the id"]);
        }
    }

    // The same words make a note of the token's own, which no chore joins with the owner's.
    let same_words = home.json(&["show", &ulids[0]])["content"].clone();
    let reply = call("record_fact", &json!({"fact": same_words})).1;
    assert_lacks(&reply, &[&ulids[0]]);
    home.run(&["dedupe"]);
    home.run(&["edit", &ulids[3], "--importance", "0.9"]);
    assert_has(&call("list_memories", &json!({})).1, &["My review"]);
    assert_eq!(private_lines(&home), before);
    assert_has(&home.recall("which editor do I use?").join(" "), &["quokka"]);
}

#[test]
fn a_tokens_personal_notes_are_its_own() {
    let home = Home::new();
    home.run(&["fact", "The shop is small."]);
    let [ann, bob] = ["ann", "bob"].map(|name| token(&home, name, &["--write", "shop"]));
    let server = Server::start(&home);
    for (token, city) in [(&ann, "Lima"), (&bob, "Riga"), (&ann, "Oslo")] {
        let fact = json!({"subject": "user", "attribute": "city", "value": city});
        assert_eq!(server.call("record_keyed_fact", Some(token), "shop", &fact).0, 200);
    }
    for (token, own, others) in [(&ann, "Oslo", ["Riga", "Lima"]), (&bob, "Riga", ["Oslo", "Lima"])] {
        let found = server.call("recall", Some(token), "shop", &json!({"query": "my city"})).1;
        assert_has(&found, &[own]);
        assert_lacks(&found, &others);
    }
}

#[test]
fn a_token_follows_its_project_and_a_merge_names_those_that_gain() {
    let home = Home::new();
    for name in ["docs", "site", "blog"] {
        home.run_in(&home.repository(name), &["note", &format!("About the {name}")]);
    }
    let reader = token(&home, "reader", &["--read", "docs"]);
    token(&home, "editor", &["--write", "site"]);
    token(&home, "both", &["--read", "docs,site"]);
    token(&home, "blogger", &["--read", "blog"]);
    let merged = home.command(&["projects", "merge", "docs", "site"]).output().unwrap();
    let warnings = String::from_utf8_lossy(&merged.stderr);
    assert_has(&warnings, &["token reader", "token editor"]);
    assert_lacks(&warnings, &["token both", "token blogger"]);
    home.run(&["projects", "rename", "site", "web"]);
    home.run(&["projects", "rename", "blog", "all"]);
    for row in home.json(&["token", "list"]).as_array().unwrap() {
        let project = [&row["read"], &row["write"]].map(|list| list.as_str().unwrap()).concat();
        assert!(
            if row["name"] == "blogger" { project.starts_with("root:") } else { project == "web" },
            "{row}"
        );
    }
    let server = Server::start(&home);
    for name in ["docs", "site", "web"] {
        assert_has(&server.call("list_recent", Some(&reader), name, &json!({})).1, &["About the docs"]);
    }
    assert_eq!(server.call("list_recent", Some(&reader), "blog", &json!({})).0, 403);
}

#[test]
fn clones_are_not_joined_unasked_if_a_token_would_gain() {
    let home = Home::new();
    let scratch = home.repository("scratch");
    let add_remote =
        |folder| home.git(folder, &["remote", "add", "origin", "https://example.com/acme/shop.git"]);
    add_remote(&home.cwd);
    home.run(&["note", "About the shop"]);
    home.run_in(&scratch, &["note", "About my experiment"]);
    let reader = token(&home, "reader", &["--read", "shop"]);
    add_remote(&scratch);
    home.run_in(&scratch, &["note", "More on my experiment"]);
    let listed = Server::start(&home).call("export_page", Some(&reader), "shop", &json!({})).1;
    assert_has(&listed, &["About the shop"]);
    assert_lacks(&listed, &["experiment"]);
}

#[test]
fn no_token_reads_a_conversation() {
    let home = Home::new();
    home.run(&["config", "set", "server.calls_per_minute", "100000"]);
    let agent = home.session("a");
    agent.prompt("Look at the prices of orders in Postgres");
    let answer = format!("{}The okapi keeps the prices of orders.", "There is not much to say. ".repeat(30));
    agent.fire("stop", json!({"last_assistant_message": answer}));
    let passage = home.json(&["recall", "okapi"])["results"][0]["ulid"].clone();
    let tokens = [token(&home, "shop", &["--write", "shop"]), token(&home, "all", &["--write", "*"])];
    let server = Server::start(&home);
    for token in &tokens {
        let call = |name: &str, arguments: Value| {
            let reply = server.call(name, Some(token), "shop", &arguments).1;
            assert_lacks(&reply, &["okapi keeps"]);
            serde_json::from_str(&reply).unwrap_or_default()
        };
        call("recall", json!({"query": "okapi"}));
        call("recall", json!({"query": passage}));
        each_call(call);
    }
}
