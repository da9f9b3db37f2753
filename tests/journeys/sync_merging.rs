//! What sync makes of changes that devices made without knowing of each other.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::{Home, assert_has};
use crate::syncing::{contents, devices, join, name, settle, sync};

fn joined<const N: usize>(is_team: bool) -> [Home; N] {
    let homes: [Home; N] = devices();
    let folder = homes[0].folder("remote");
    for (n, home) in homes.iter().enumerate() {
        let as_teammate = ["--team", "--author", &format!("Person {n}")];
        join(home, name(&folder), if is_team { &as_teammate } else { &[] });
    }
    homes
}

fn line(home: &Home, ulid: &str) -> Value {
    contents(home).remove(ulid).unwrap()
}

fn history(home: &Home, ulid: &str) -> Vec<Value> {
    contents(home).into_values().filter(|line| line["superseded_by"] == ulid).collect()
}

#[test]
fn upkeep_on_another_device_undoes_no_edit_forget_or_pin() {
    let homes @ [a, b] = &joined(false);
    let [edited, forgotten, pinned] =
        ["Deploys are on Tuesday", "Contractors use the old VPN", "Backups stay in the vault"]
            .map(|text| a.add(&["note", text]));
    settle(homes);
    a.run(&["edit", &edited, "Deploys are on Thursday"]);
    a.run(&["forget", &forgotten]);
    a.run(&["pin", &pinned]);
    sync(a);
    b.run(&["consolidate"]);
    settle(homes);
    assert_eq!(contents(a), contents(b));
    assert_eq!(line(a, &edited)["text"], "Deploys are on Thursday");
    assert!(line(a, &edited)["metadata"]["category"].is_string());
    assert!(line(a, &forgotten)["archived_at"].is_string());
    assert_eq!(line(a, &pinned)["pinned"], true);
    assert_eq!(contents(a).len(), 3);
}

#[test]
fn changes_to_different_fields_all_survive() {
    for is_team in [false, true] {
        let homes @ [a, b] = &joined(is_team);
        let note = a.add(&["learn", "Feed the okapi", "--tag", "old"]);
        settle(homes);
        a.run(&["edit", &note, "Feed the okapi twice"]);
        a.run(&["tag", &note, "zoo"]);
        b.run(&["untag", &note, "old"]);
        b.run(&["tag", &note, "food"]);
        b.run(&["ttl", &note, "30d"]);
        b.run(&["pin", &note]);
        b.run(&["edit", &note, "--path", "pens/**"]);
        settle(homes);
        for home in homes {
            let line = line(home, &note);
            assert_eq!(line["text"], "Feed the okapi twice");
            assert_eq!((&line["tags"], &line["paths"]), (&json!(["food", "zoo"]), &json!(["pens/**"])));
            assert!(line["expires_at"].is_string());
        }
        assert_eq!(line(b, &note)["pinned"], true);
        assert_eq!(line(a, &note)["pinned"] == true, !is_team);
    }
}

#[test]
fn the_later_change_to_a_field_wins_and_the_other_stays_in_history() {
    let homes @ [a, b] = &joined(false);
    let note = a.add(&["note", "The gate code changes soon"]);
    settle(homes);
    b.run(&["ttl", &note, "10d"]);
    a.run(&["ttl", &note, "20d"]);
    let [winner, loser] = [a, b].map(|home| line(home, &note)["expires_at"].take());
    settle(homes);
    for home in homes {
        assert_eq!(line(home, &note)["expires_at"], winner);
        let [copy] = &history(home, &note)[..] else { panic!("not one copy in the history") };
        assert_eq!(
            (&copy["expires_at"], &copy["metadata"]["lost_in_sync"]),
            (&loser, &json!(["expires_at"]))
        );
    }
}

#[test]
fn expiry_on_another_device_spares_a_note_whose_life_was_extended() {
    let homes @ [a, b] = &joined(false);
    let note = a.add(&["note", "The staging password rotates soon"]);
    a.run(&["ttl", &note, "2s"]);
    sync(a);
    a.run(&["ttl", &note, "30d"]);
    sync(b);
    crate::support::eventually("the note expires on the other device", || {
        b.run(&["compact"]);
        line(b, &note)["archived_at"].is_string()
    });
    settle(homes);
    for home in homes {
        assert!(line(home, &note)["archived_at"].is_null());
    }
}

#[test]
fn a_compaction_gives_newcomers_the_teams_copy_of_a_rule_that_was_kept_here() {
    let homes @ [ann, bob] = &joined(true);
    let [edited, forgotten] = ["Never force-push to main", "Never run npm publish"].map(|text| {
        let rule = ann.add(&["learn", text]);
        ann.run(&["lessons", "enforce", &rule]);
        rule
    });
    settle(homes);
    bob.run(&["edit", &edited, "Force-push only with a lease"]);
    bob.run(&["tag", &edited, "git"]);
    bob.run(&["forget", &forgotten]);
    settle(homes);
    assert_eq!(line(ann, &edited)["tags"], json!(["git"]));
    ann.run(&["tag", &forgotten, "npm"]);
    for _ in 0..2 {
        ann.run(&["sync", "compact"]);
    }
    assert_eq!(ann.texts("lesson").len(), 2);
    assert_eq!(line(ann, &edited)["text"], "Never force-push to main");

    let [newcomer] = devices();
    join(&newcomer, name(&ann.root.join("remote")), &["--team", "--author", "Cy"]);
    sync(bob);
    for home in [&newcomer, bob] {
        assert_eq!(home.texts("lesson"), ["Force-push only with a lease"]);
        assert_eq!(line(home, &forgotten)["tags"], json!(["npm"]));
    }
}

fn set_host(home: &Home, folder: &Path, host: &str) {
    home.run_in(folder, &["fact", "--key", "db.host", host]);
}

fn hosts(home: &Home) -> Vec<String> {
    let mut texts = home.texts("fact");
    texts.sort();
    texts
}

#[test]
fn folders_of_one_name_that_a_device_keeps_apart_stay_apart() {
    for is_team in [false, true] {
        let homes @ [a, b] = &joined(is_team);
        let own = b.folder("work/app");
        b.run_in(&own, &["learn", "The app is started with make."]);
        for client in ["acme", "globex"] {
            let folder = a.folder(&format!("{client}/app"));
            set_host(a, &folder, client);
            if is_team {
                a.run(&["sync", "share", name(&folder)]);
            }
            settle(homes);
        }
        for home in homes {
            assert_eq!(hosts(home), ["db.host = acme", "db.host = globex"]);
        }

        // The first folder had no namesake when it came, so it is the other device's folder of that name.
        if is_team {
            b.run(&["sync", "share", name(&own)]);
        }
        set_host(b, &own, "acme2");
        settle(homes);
        for home in homes {
            assert_eq!(hosts(home), ["db.host = acme2", "db.host = globex"]);
        }
    }
}

#[test]
fn copies_of_one_template_stay_apart() {
    let homes @ [a, b] = &joined(false);
    let first = a.repository("first");
    let second = a.root.join("second");
    crate::support::succeed(a.program("cp").arg("-a").arg(&first).arg(&second));
    set_host(a, &first, "one");
    set_host(a, &second, "two");
    assert_eq!(hosts(a).len(), 2);
    settle(homes);
    assert_eq!((hosts(a).len(), hosts(b).len()), (2, 2));
    assert_has(&b.run(&["projects"]), &["first", "second"]);
}
