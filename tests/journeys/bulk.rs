//! The short cuts that keep bulk work linear give the same results as the long way.

use serde_json::{Value, json};

use crate::support::Home;

#[test]
fn values_of_a_key_make_one_history_in_any_order() {
    let home = Home::new();
    let mut days: Vec<u32> = (1..=25).collect();
    fastrand::Rng::with_seed(1).shuffle(&mut days);
    let lines = days.iter().map(|day| {
        let at = format!("2024-01-{day:02}T00:00:00Z");
        json!({"text": format!("db.size = {day}"), "subject": "db", "attribute": "size", "value": day.to_string(), "created_at": at})
    });
    assert_eq!(home.import(lines.clone())["added"], 25);
    assert_eq!(home.import(lines)["unchanged"], 25);
    let history = home.export();
    for pair in history.windows(2) {
        assert_eq!(
            (&pair[0]["superseded_by"], &pair[0]["archived_at"]),
            (&pair[1]["ulid"], &pair[1]["created_at"])
        );
    }
    assert_eq!(home.texts("fact"), ["db.size = 25"]);
}

#[test]
fn a_project_is_found_by_any_spelling_of_its_name() {
    let home = Home::new();
    for name in ["My_App", "Магазин книг"] {
        home.run_in(&home.folder(name), &["note", &format!("About {name}")]);
    }
    home.import(
        ["my app", "MY-APP", "магазин_КНИГ"]
            .map(|name| json!({"text": format!("Via {name}"), "project": name})),
    );
    let projects = home.json(&["projects"]);
    let count = |name: &str| -> Value {
        projects.as_array().unwrap().iter().find(|row| row["name"] == name).unwrap()["memories"].clone()
    };
    assert_eq!([count("My_App"), count("Магазин книг")], [3, 2]);
}
