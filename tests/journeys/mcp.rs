//! The MCP server.

use serde_json::{Value, json};

use crate::support::client::Client;
use crate::support::{Home, PMB, assert_has, eventually};

#[track_caller]
fn assert_keys(value: &Value, keys: &str) {
    for key in keys.split(' ') {
        assert!(value.get(key).is_some(), "no {key} in {value}");
    }
}

#[test]
fn the_daily_tools_are_listed_with_their_arguments_and_may_run_unasked() {
    let listed = Home::new().mcp().request("tools/list", json!({}))["result"]["tools"].take();
    let signatures = listed.as_array().unwrap().iter().map(|tool| {
        assert_eq!(
            (&tool["annotations"]["destructiveHint"], &tool["annotations"]["openWorldHint"]),
            (&json!(false), &json!(false))
        );
        let schema = &tool["inputSchema"];
        let is_required = |name: &str| {
            schema["required"].as_array().is_some_and(|required| required.contains(&name.into()))
        };
        let names = schema["properties"].as_object().unwrap().keys();
        let arguments: Vec<_> =
            names.map(|name| format!("{name}{}", if is_required(name) { "" } else { "?" })).collect();
        format!("{}({})", tool["name"].as_str().unwrap(), arguments.join(" "))
    });
    assert_eq!(
        signatures.collect::<Vec<_>>().join(" "),
        "recall(query top_k? project? filter? full?) project_overview(name) prepare(message) \
         record_keyed_fact(subject attribute value importance?) find_lessons(query? limit? project?) \
         mark_lesson_followed(surface_id followed? note? applicable?) session_brief(minutes?) record_batch(items) \
         update_goal(goal_ulid status? progress? note?) list_goals(status? limit?) \
         read_conversation(id before? after? page?) load_checkpoint(page? session?) \
         handoff(branch? session?) backlog(limit?) memd(action? section? text? overwrite? dry_run?) remind(text at project?) \
         record_exploration(intent conclusion files project?) recall_exploration(intent project? top_k?)"
    );
    assert!(listed.to_string().len() < 10_000);
}

#[test]
fn every_tool_answers_with_the_keys_that_pmb_ai_clients_read() {
    let home = Home::with_models();
    let mut client = home.mcp();
    let items = json!([
        {"type": "Lesson", "lesson": "Use pnpm to install packages, never npm."},
        {"type": "activity", "kind": "decision", "summary": "Orders live in Postgres."},
        {"type": "activity", "kind": "completed", "content": "Moved the jobs to a queue."},
        {"type": "plan", "title": "Ship billing", "due_at": 1_900_000_000},
        {"type": "fact_tree", "main": "The outage lasted an hour.", "subfacts": ["The cause was a full disk."]},
    ]);
    assert_keys(&client.call("record_batch", json!({"items": items})), "ok n outbox_id project");

    let found = client.call("recall", json!({"query": "which database holds purchases?", "top_k": 1}));
    assert_keys(&found, "query workspace n_results n_total_in_workspace elapsed_ms confidence");
    assert_keys(&found["results"][0], "ulid event_type content metadata timestamp date score");
    assert_keys(&found["results"][0]["signals"], "bm25 vector raw_cosine importance recency");
    assert_eq!(found["results"][0]["kind"], "decision");

    let prepared = client.call("prepare", json!({"message": "install lodash with npm"}));
    assert_keys(&prepared["lessons"][0], "ulid content timestamp importance metadata surface_id");
    assert_keys(&prepared["recent_activity"][0], "ulid content timestamp actor kind importance");
    assert_keys(&prepared["open_goals"][0], "ulid title status progress parent_goal_ulid due_at timestamp");

    let surface =
        client.call("find_lessons", json!({"query": "package manager"}))["result"][0]["surface_id"].clone();
    for followed in [false, true] {
        let marked =
            client.call("mark_lesson_followed", json!({"surface_id": surface, "followed": followed}));
        assert_eq!(marked, json!({"ok": true, "surface_id": surface, "followed": followed}));
    }
    assert_has(&home.run(&["lessons"]), &["shown 2  followed 1  ignored 0"]);

    let updated =
        client.call("update_goal", json!({"goal_ulid": prepared["open_goals"][0]["ulid"], "status": "done"}));
    assert_keys(&updated, "goal_ulid update_ulid status progress");
    assert_eq!(client.call("list_goals", json!({"status": "done"}))["result"][0]["due_at"], 1_900_000_000.0);

    let old =
        client.call("record_keyed_fact", json!({"subject": "user", "attribute": "city", "value": "Berlin"}));
    let new =
        client.call("record_keyed_fact", json!({"subject": "user", "attribute": "city", "value": "Warsaw"}));
    assert_eq!(
        (&new["superseded_ulids"], &new["key"], &new["negation_ulids"]),
        (&json!([old["new_ulid"]]), &json!("user::city"), &json!([]))
    );

    let brief = client.call("session_brief", json!({}));
    assert_keys(
        &brief,
        "session_id session_name duration_min scope n_events done lessons failures goals other empty",
    );
    assert_keys(&brief["decisions"][0], "ulid when content kind");
    let overview = client.call("project_overview", json!({"name": "Shop"}));
    assert_keys(
        &overview,
        "entity span key_facts lessons decisions open_goals recent_completed recent_activity other related_entities n_total",
    );
    assert_eq!(
        (&overview["completed_goals"][0]["title"], &overview["empty"]),
        (&json!("Ship billing"), &json!(false))
    );
}

#[test]
fn record_batch_reports_each_rejected_item_and_has_committed_the_rest() {
    let home = Home::new();
    let mut client = home.mcp();
    let global = json!({"type": "lesson", "content": "For everyone", "project": "~"});
    let items = json!([{"type": "decision", "content": "Kept"}, {"type": "lesson"}, {"type": "poem", "content": "x"}, 7, global]);
    let result = client.call("record_batch", json!({"items": items}));
    client.server.kill().unwrap();
    assert_eq!((&result["ok"], &result["n"], &result["n_failed"]), (&json!(false), &json!(1), &json!(4)));
    assert_has(
        &result["errors"].to_string(),
        &["\"index\":1,\"error\":\"it has no content", "unknown type", "not a JSON object", "only the user"],
    );
    assert_eq!(home.recall("kept"), ["Kept"]);
}

#[test]
fn bad_calls_are_refused_with_their_cause() {
    let home = Home::new();
    let mut client = home.mcp();
    assert_has(&client.refusal("recall", json!({"q": "x"})), &["unknown field `q`"]);
    assert_has(&client.refusal("mark_lesson_followed", json!({"surface_id": 5})), &["no lesson was shown"]);
    assert_has(&client.refusal("list_goals", json!({"status": "soon"})), &["use pending"]);
    assert_eq!(client.request("tools/call", json!({"name": "nope"}))["error"]["code"], -32602);
    assert_eq!(client.call("recall", json!({"query": "still there"}))["n_results"], 0);
}

#[test]
fn the_server_uses_the_folder_of_its_session_and_the_users_own_words() {
    let home = Home::new();
    home.session("s").prompt("by the way, I moved to Warsaw");
    let mut client =
        Client::start(home.command(&["mcp"]).current_dir(&home.root).env("CLAUDE_CODE_SESSION_ID", "s"));
    assert_eq!(
        client.call("record_batch", json!({"items": [{"type": "fact", "content": "x"}]}))["project"],
        "shop"
    );
    let mut project_of = |value: &str| {
        client.call("record_keyed_fact", json!({"subject": "user", "attribute": value, "value": value}))["project"].take()
    };
    assert_eq!((project_of("Warsaw"), project_of("Planted")), (Value::Null, json!("shop")));
}

#[test]
fn a_server_started_at_home_goes_by_the_argument_then_the_root_then_the_hooks() {
    let home = Home::new();
    let blog = home.repository("blog");
    home.session("s").prompt("tidy the cart");
    for (root, expected) in [(None, "shop"), (Some(blog.as_path()), "blog")] {
        let mut client = Client::with_root(home.command(&["mcp"]).current_dir(&home.root), root);
        let item = json!({"type": "fact", "content": format!("The widget of the {expected}")});
        assert_eq!(client.call("record_batch", json!({"items": [item]}))["project"], expected);
        let found = client.call("recall", json!({"query": "widget", "project": "shop"}));
        assert_eq!([&found["project"], &found["results"][0]["content"]], ["shop", "The widget of the shop"]);
    }
    assert_has(&home.run_in(&blog, &["recall", "widget"]), &["The widget of the blog"]);
}

#[test]
fn the_server_ends_with_its_client() {
    let home = Home::new();
    let mut client = home.mcp();
    drop(client.server.stdin.take());
    assert!(client.server.wait().unwrap().success());

    // The shell is the server's parent, while this test keeps its stdin open.
    let program = std::path::absolute(PMB).unwrap();
    let mut orphaned = Client::start(&mut home.shell(&format!("\"{}\" mcp && exit", program.display())));
    orphaned.server.kill().unwrap();
    let mut stdin = orphaned.server.stdin.take().unwrap();
    eventually("the server exits", || std::io::Write::write_all(&mut stdin, b"\n").is_err());
}
