//! The rules of governance.toml, on every way in.

use serde_json::json;

use crate::support::{Home, assert_has};

const POLICY: &str = r#"
[profiles.strict]
min_chars = 12
max_chars = 80
forbidden = ["(?i)todo"]
key_pattern = "^shop\\."
closed_tags = true

[profiles.kind]
mode = "correct"
min_tags = 1
default_tags = ["general"]
closed_tags = true

[tags]
database = ["db", "sql"]
general = []

[shares.decisions]
max = 0.5
from = 2
"#;

fn governed(profile: &str) -> Home {
    let home = Home::new();
    home.write(".pmb/default/governance.toml", format!("\u{feff}{}", POLICY.replace('\n', "\r\n")));
    home.run(&["fact", "Todo"]);
    home.run(&["config", "set", "governance.profile", profile]);
    home
}

#[test]
fn every_refusal_names_its_rule() {
    let (home, long) = (governed("strict"), "word ".repeat(30));
    let good = home.add(&["fact", "Orders live in Postgres.", "--tag", "SQL"]);
    for (args, rule) in [
        (&["fact", "Too short"][..], "strict.min_chars"),
        (&["fact", &long], "strict.max_chars"),
        (&["edit", &good, "TODO: find out where orders live"], "strict.forbidden"),
        (&["fact", "--key", "user.city", "Somewhere far away"], "strict.key_pattern"),
        (&["tag", &good, "misc"], "strict.closed_tags"),
    ] {
        assert_has(&home.fail(args), &[&format!("rule {rule}:")]);
    }
    assert_has(&home.mcp().refusal("record_fact", json!({"fact": "Short"})), &["rule strict.min_chars"]);
    let batch = home.mcp().call("record_batch", json!({"items": [{"type": "fact", "content": "Short"}, {"type": "fact", "content": "Mail goes out at noon."}]}));
    assert_has(&batch.to_string(), &["rule strict.min_chars"]);
    assert_has(
        &home
            .import(["Short", "The shop is in Oslo."].map(|text| json!({"kind": "fact", "text": text})))
            .to_string(),
        &["rule strict.min_chars"],
    );
    assert_eq!(home.texts("fact").len(), 4);
    home.run(&["remind", "Call", "--at", "2h"]);
    assert_eq!(home.json(&["show", &good])["tags"], json!(["database"]));
    (0..5).for_each(|n| drop(home.run(&["note", "--kind", "decision", &format!("We chose plan {n}.")])));
    assert_has(
        &home.fail(&["note", "--kind", "decision", "We chose yet another."]),
        &["rule shares.decisions.max"],
    );
}

#[test]
fn a_correcting_profile_mends_tags_and_a_broken_file_is_named() {
    let home = governed("kind");
    let tags = |tag: &str| {
        home.json(&["show", &home.add(&["fact", &format!("It is about {tag}."), "--tag", tag])])["tags"]
            .take()
    };
    assert_eq!(
        [tags("db"), tags("misc"), tags("private")],
        [["database"], ["general"], ["private"]].map(|tags| json!(tags))
    );
    home.write(".pmb/default/governance.toml", "[profiles.kind]\nmin_char = 3\n");
    assert_has(&home.fail(&["fact", "Anything at all."]), &["governance.toml", "min_char"]);
}
