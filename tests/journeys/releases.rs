//! What each release stored opens whole.

use std::fs;

use serde_json::Value;

use crate::support::{Home, assert_has, in_repository, succeed};

#[test]
fn every_releases_store_and_remote_open_whole() {
    let mut releases: Vec<_> = fs::read_dir(in_repository("fixtures/releases"))
        .unwrap()
        .flatten()
        .map(|entry| entry.path())
        .collect();
    releases.retain(|path| path.is_dir());
    assert!(
        releases.iter().any(|path| path.ends_with(env!("CARGO_PKG_VERSION"))),
        "run fixtures/releases/make.sh"
    );
    for release in releases {
        let (home, newcomer, read) =
            (Home::new(), Home::new(), |name| fs::read_to_string(release.join(name)).unwrap());
        succeed(home.program("tar").arg("xzf").arg(release.join("files.tar.gz")).current_dir(&home.root));
        home.run(&["workspace", "use", "demo"]);
        succeed(
            newcomer
                .command(&["sync", "init"])
                .arg(home.root.join("remote"))
                .env("PMB_SYNC_KEY", "not a secret"),
        );
        let (stored, synced) = (home.export(), newcomer.export());
        for old in read("export.jsonl").lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
            let find =
                |lines: &[Value]| lines.iter().find(|line| line["ulid"] == old["ulid"]).unwrap().clone();
            let (stored, synced) = (find(&stored), find(&synced));
            old.as_object()
                .unwrap()
                .iter()
                .for_each(|(name, value)| assert_eq!(&stored[name], value, "{name} of {old}"));
            assert_eq!(synced["text"], old["text"]);
        }
        assert_eq!(home.json(&["stats"])["journal_events"].to_string(), read("journal-events.txt").trim());
        assert_has(&home.run(&["token", "list"]), &["reader", "live"]);
        assert_has(&home.run(&["recall", "--all-projects", "integer cents"]), &["invoice"]);
        home.run(&["fact", "It can be written to."]);
    }
}
