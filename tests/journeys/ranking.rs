//! What moves a memory up or down in `recall`, and the entity graph.

use serde_json::{Value, json};

use crate::support::{Home, assert_has, assert_lacks};

fn days_ago(days: i64) -> String {
    (jiff::Timestamp::now() - jiff::SignedDuration::from_hours(24 * days)).to_string()
}

fn signal(home: &Home, query: &str, name: &str) -> f64 {
    home.json(&["recall", query])["results"][0]["signals"][name].as_f64().unwrap_or(0.0)
}

#[test]
fn a_turn_is_found_through_its_neighbour_and_its_author() {
    let home = Home::new();
    let turn = |(author, text): (&str, &str)| json!({"kind": "message", "session": "s", "author": author, "text": text});
    home.import(
        [("Support", "Which queue did you pick?"), ("Backend", "NATS, in the end."), ("Support", "Fine.")]
            .map(turn),
    );
    assert_eq!(home.recall("which queue?")[..2], ["Which queue did you pick?", "NATS, in the end."]);
    assert_eq!(home.recall("What did Backend say about the queue?")[0], "NATS, in the end.");
    home.run(&["config", "set", "recall.signals_off", "neighbours"]);
    assert!(home.json(&["recall", "queue"]).to_string().matches("neighbours").count() == 0);
}

#[test]
fn a_note_with_related_words_leads_one_without() {
    let home = Home::new();
    let (related, other) = ("Checkout rounds to whole cents.", "Checkout opens at nine.");
    home.import([related, other].map(|text| json!({"text": text})));
    assert_eq!(home.recall("checkout discount"), [related, other]);
    home.run(&["config", "set", "recall.signals_off", "concept"]);
    assert_eq!(home.recall("checkout discount"), [other, related]);
}

#[test]
fn dates_in_a_query_are_read_in_the_users_time_zone() {
    let home = Home::new();
    let deploy = |what: &str, at: &str| json!({"kind": "activity", "text": format!("Deployed {what}"), "created_at": at});
    home.import([
        deploy("search", "2024-02-29T23:30:00Z"),
        deploy("billing", "2024-01-10T12:00:00Z"),
        deploy("mail", &days_ago(1)),
    ]);
    assert_eq!(home.recall("what did we deploy in January 2024?")[0], "Deployed billing");
    assert_eq!(home.recall("what happened yesterday?"), ["Deployed mail"]);
    assert_eq!(home.recall("anything from March 1, 2024"), [""; 0]);
    home.run(&["config", "set", "time.zone", "Asia/Tokyo"]);
    assert_eq!(home.recall("anything from March 1, 2024"), ["Deployed search"]);
    assert_has(&home.fail(&["config", "set", "time.zone", "Mars/Base"]), &["not a time zone"]);
}

#[test]
fn memories_fade_unless_they_are_pinned_or_in_use() {
    let home = Home::new();
    let old = |text: &str| json!({"kind": "lesson", "text": text, "created_at": days_ago(100), "pinned": text == "pinned", "follow_through": {"shown": 1, "followed": u8::from(text == "followed"), "ignored": 0}});
    home.import(["plain", "pinned", "followed"].map(old));
    assert_eq!(
        ["plain", "pinned", "followed"].map(|query| signal(&home, query, "recency")),
        [0.221, 1.0, 1.0]
    );
    home.run(&["config", "set", "decay.factor_per_day", "0.99"]);
    assert_eq!(signal(&home, "plain", "recency"), 0.366);
}

#[test]
fn importance_the_keyed_boost_and_the_word_weight_count() {
    let home = Home::with_models();
    home.import([
        json!({"text": "Kafka alpha", "importance": 1}),
        json!({"text": "Kafka omega", "importance": 0.1}),
    ]);
    assert_eq!(home.recall("kafka")[0], "Kafka alpha");
    home.run(&["fact", "user.editor = Helix"]);
    assert!(signal(&home, "editor", "keyed_fact") > 0.0);
    home.run(&["config", "set", "recall.keyed_fact_boost", "0"]);
    assert_eq!(signal(&home, "editor", "keyed_fact"), 0.0);
    home.run(&["config", "set", "recall.bm25_weight", "1"]);
    assert_eq!(home.json(&["recall", "редактор кода"])["results"][0]["score"], 0.0);
}

#[test]
fn hits_are_short_until_asked_for_and_filter_by_category() {
    let home = Home::new();
    let ulid = home.add(&["note", &format!("Runbook: {}the end", "step ".repeat(300)), "--category", "ops"]);
    home.run(&["note", "--kind", "decision", "Runbooks live in the wiki."]);
    let mut client = home.mcp();
    let mut first = |arguments: Value| client.call("recall", arguments)["results"][0].to_string();
    assert_has(&first(json!({"query": "runbook", "filter": {"category": "ops"}})), &["\"truncated\":true"]);
    assert_has(&first(json!({"query": ulid})), &["the end"]);
    assert_has(&first(json!({"query": "runbook", "filter": {"category": "Decisions"}})), &["wiki"]);
    assert_lacks(&home.run(&["recall", "runbook"]), &["the end"]);
    assert_has(&home.run(&["recall", "runbook", "--full"]), &["the end"]);
}

#[test]
fn the_graph_answers_a_question_in_two_hops_and_lists_backlinks() {
    let home = Home::new();
    let notes = [
        "Seat holds expire through HoldReaper, see [[Booking Flow]].",
        "@dba owns HoldReaper.",
        "The [[booking flow|flow]] starts in src/book.ts.",
    ];
    home.import(notes.map(|text| json!({"text": text})));
    let question = "who maintains the thing that expires seat reservations?";
    assert_eq!(home.recall(question)[0], notes[0]);
    assert!(home.recall(question).contains(&notes[1].to_owned()));
    assert_eq!(home.recall("when do seat reservations expire?"), [notes[0]]);
    home.run(&["config", "set", "recall.ppr_enabled", "false"]);
    assert_eq!(home.recall(question), [notes[0]]);

    home.run(&["regraph"]);
    assert_has(&home.run(&["graph"]), &["2  symbol  holdreaper", "1  person  dba"]);
    assert_has(
        &home.run(&["graph", "[[Booking Flow]]"]),
        &["Seat holds", "starts in", "file    src/book.ts"],
    );
    assert_has(&home.run(&["graph", "book.ts"]), &["The file src/book.ts"]);
    assert_has(&home.fail(&["graph", "nothing"]), &["no memory here names"]);
}

#[test]
fn an_entity_that_many_notes_name_does_not_lift_them_all() {
    let home = Home::new();
    let notes =
        ["Seat holds expire through HoldReaper.", "A seat that was paid for is never given away again."];
    let others = (0..40).map(|n| format!("HoldReaper logged batch {n}."));
    home.import(notes.map(String::from).into_iter().chain(others).map(|text| json!({"text": text})));
    assert_eq!(home.recall("the thing that expires seat holds once paid")[..2], notes);
}

#[test]
fn related_work_forms_arcs_and_prepare_gives_the_active_ones() {
    let home = Home::new();
    let work = |file: &str, days: i64| json!({"kind": "activity", "text": format!("Changed src/{file}.rs, step {days}."), "created_at": days_ago(days)});
    home.import(
        [("tax", 90), ("tax", 85), ("tax", 80), ("cart", 9), ("tax", 6), ("cart", 5), ("cart", 1)]
            .map(|(file, days)| work(file, days)),
    );
    let arcs = home.json(&["arcs"]);
    let summary: Vec<_> = arcs
        .as_array()
        .unwrap()
        .iter()
        .map(|arc| format!("{} {} {}", arc["title"], arc["n_events"], arc["active"]))
        .collect();
    assert_eq!(summary, ["\"src/cart.rs\" 3 true", "\"src/tax.rs\" 3 false"]);
    let prepared = home.mcp().call("prepare", json!({"message": "go on with the cart"}));
    assert_eq!(
        (&prepared["active_arcs"], &prepared["project_context"]["name"]),
        (&json!([arcs[0]]), &json!("shop"))
    );
}

#[test]
fn the_reranker_reads_the_best_hits() {
    let home = Home::new();
    home.run(&["config", "set", "recall.rerank", "true"]);
    assert_has(&home.fail(&["recall", "x"]), &["pmb warmup --rerank"]);
    let home = Home::with_models();
    home.import(
        ["Orders are stored in Postgres.", "Someone asked where the orders might be stored."]
            .map(|text| json!({"text": text})),
    );
    let found = home.json(&["recall", "--rerank", "where are orders stored?"]);
    assert_eq!(found["results"][0]["content"], "Orders are stored in Postgres.");
    assert!(found["results"][0]["signals"]["rerank"].as_f64().unwrap() > 0.0);
}

#[test]
fn an_exact_word_is_found_before_its_vector_is_made() {
    let home = Home::with_models();
    let job = |n| json!({"kind": "activity", "text": format!("Asked: rerun the nightly export ticket{n}. Changed export.py and its tests.")});
    home.import((1000..1040).map(job));
    home.run(&["warmup"]);
    let indexer = std::fs::File::open(home.root.join(".pmb/default/vectors.lock")).unwrap();
    indexer.lock().unwrap();
    home.import((1040..1130).map(job));
    assert_has(&home.recall("ticket1050")[0], &["ticket1050"]);
}
