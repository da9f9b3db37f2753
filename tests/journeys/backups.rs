//! Snapshots, and the repair of a damaged store.

use std::fs;
use std::os::unix::fs::FileExt;

use serde_json::json;

use crate::support::bucket::{BUCKET_KEYS, Bucket};
use crate::support::hosts::from_conda;
use crate::support::servers::Running;
use crate::support::{Home, assert_has, assert_lacks, eventually, files_below, succeed};

fn filled(count: usize) -> Home {
    let home = Home::new();
    home.import((0..count).map(
        |n| json!({"kind": "fact", "text": format!("Shard {n} is called s{n}x. {}", "Filler. ".repeat(20))}),
    ));
    home.run(&["catch-up"]);
    home
}

#[test]
fn a_snapshot_under_writers_restores_whole_and_leaves_the_erased_erased() {
    let home = filled(300);
    let secret = home.add(&["fact", "The quokka deal closes in May."]);
    std::thread::scope(|scope| {
        scope.spawn(|| (0..20).for_each(|n| drop(home.run(&["fact", &format!("Writer wrote {n}.")]))));
        home.run(&["snapshot", "create"]);
    });
    home.run(&["fact", "Added after the okapi snapshot."]);
    let told = home.command(&["forget", "--hard", "--yes", &secret]).output().unwrap();
    assert_has(&format!("{told:?}"), &["snapshots/"]);
    let before = home.json(&["snapshot", "restore", "latest"])["before"].take();
    home.run(&["snapshot", "restore", "latest"]);
    assert_lacks(&home.texts("fact").join("\n"), &["okapi", "quokka"]);
    assert_has(&home.recall("s299x")[0], &["Shard 299"]);
    home.run(&["snapshot", "restore", before.as_str().unwrap()]);
    assert_eq!(home.recall("okapi").len(), 1);

    let junk = home.write("junk.db", [7; 5000]);
    assert_has(&home.fail(&["snapshot", "restore", junk.to_str().unwrap()]), &["no usable snapshot"]);
    let empty = home.write("empty.db", "");
    assert_has(&home.fail(&["snapshot", "restore", empty.to_str().unwrap()]), &["no usable snapshot"]);
    assert_has(&home.fail(&["snapshot", "restore", "1999"]), &["pmb snapshot list"]);
    assert_eq!(home.texts("fact").len(), 321);
}

#[test]
fn an_agent_cannot_lift_an_enforced_rule_by_restoring_a_snapshot() {
    let home = filled(1);
    let restore_as_agent =
        || home.command(&["snapshot", "restore", "latest"]).env("CLAUDECODE", "1").output().unwrap();
    let rule = home.add(&["learn", "Use pnpm, never npm"]);
    home.run(&["snapshot", "create"]);
    assert!(restore_as_agent().status.success());

    home.run(&["lessons", "enforce", &rule]);
    let is_enforced = || home.export().iter().any(|line| line["enforced"] == true);
    let refused = restore_as_agent();
    assert!(!refused.status.success());
    assert_has(&String::from_utf8_lossy(&refused.stderr), &["only the user can do it"]);
    assert!(is_enforced());

    home.run(&["snapshot", "restore", "latest"]);
    assert!(!is_enforced());
}

#[test]
fn an_erasure_outlives_a_snapshot_from_before_the_memory() {
    let (home, line) = (filled(1), json!({"text": "The quokka deal closes in May.", "ref": "deal"}));
    let snapshot = || home.json(&["snapshot", "create"])["name"].as_str().unwrap().to_owned();
    let without = snapshot();
    home.import([line.clone()]);
    let with = snapshot();
    home.run(&["forget", "--hard", "deal"]);
    home.run(&["snapshot", "restore", &without]);
    assert_eq!(home.import([line])["erased"], 1);
    home.run(&["fact", "The okapi came later."]);
    assert_eq!(home.recall("okapi").len(), 1);
    home.run(&["snapshot", "restore", &with]);
    assert_lacks(&home.texts("fact").join("\n"), &["quokka"]);
}

#[test]
fn devices_delete_only_their_own_remote_snapshots() {
    let homes = [filled(1), filled(1)];
    let remote = homes[0].folder("remote");
    for home in &homes {
        succeed(home.command(&["sync", "init", remote.to_str().unwrap()]).env("PMB_SYNC_KEY", "long enough"));
        home.run(&["config", "set", "backup.keep", "1"]);
        (0..2).for_each(|_| drop(home.run(&["snapshot", "create", "--remote", "personal"])));
    }
    assert_eq!(homes[0].json(&["snapshot", "list", "--remote", "personal"]).as_array().unwrap().len(), 2);
}

#[test]
fn snapshots_come_on_schedule_and_are_limited_in_number() {
    let home = filled(3);
    let count = || home.json(&["snapshot", "list"]).as_array().unwrap().len();
    home.run(&["config", "set", "backup.interval_hours", "24"]);
    home.run(&["config", "set", "backup.keep", "2"]);
    home.session("s").prompt("tidy the cart");
    home.session("s").stop();
    eventually("the scheduled snapshot", || count() == 1);
    (0..3).for_each(|_| drop(home.run(&["snapshot", "create"])));
    assert_eq!(count(), 2);
}

#[test]
fn a_snapshot_in_the_bucket_is_encrypted_and_restores_on_another_machine() {
    let (bucket, homes) = (Bucket::start(), [filled(50), Home::new()]);
    for home in &homes {
        succeed(
            home.command(&["sync", "init", &bucket.url]).env("PMB_SYNC_KEY", "long enough").envs(BUCKET_KEYS),
        );
    }
    homes[0].run(&["fact", "Only the okapi snapshot has this."]);
    homes[0].run(&["snapshot", "create", "--remote", "personal"]);
    bucket
        .objects()
        .values()
        .for_each(|bytes| assert_lacks(&String::from_utf8_lossy(bytes), &["SQLite", "Shard"]));
    homes[1].run(&["snapshot", "restore", "latest", "--remote", "personal"]);
    assert_eq!(homes[1].texts("fact"), homes[0].texts("fact"));
}

#[test]
fn repair_salvages_a_damaged_store_and_keeps_the_file() {
    for has_snapshot in [false, true] {
        let home = filled(1000);
        let secret = home.add(&["fact", "The quokka deal closes in May."]);
        home.session("s").prompt("Remember: the quokka deal closes in May.");
        has_snapshot.then(|| home.run(&["snapshot", "create"]));
        home.run(&["forget", "--hard", &secret]);
        home.lock_store().execute_batch("COMMIT; PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
        let bytes = fs::read(home.store()).unwrap();
        let page = bytes.windows(8).position(|window| window == b"d s500x.").unwrap() / 4096 * 4096;
        fs::File::options()
            .write(true)
            .open(home.store())
            .unwrap()
            .write_all_at(&[0xa5; 4096], page as u64)
            .unwrap();
        assert_has(&home.fail(&["doctor"]), &["pmb doctor --repair"]);
        let _ = home.command(&["doctor", "--repair"]).output();
        let count = home.texts("fact").len();
        assert!(if has_snapshot { count == 1000 } else { (970..1000).contains(&count) }, "{count}");
        assert_has(&home.recall("s999x")[0], &["Shard 999"]);
        assert!(home.files_with("quokka").iter().all(|file| file.to_string_lossy().contains("snapshots")));
        assert!(
            files_below(&home.root.join(".pmb"))
                .iter()
                .any(|file| file.to_string_lossy().contains("damaged-"))
        );
    }
}

#[test]
fn tokens_that_a_damaged_store_loses_come_back_revoked() {
    let home = filled(1);
    home.run(&["token", "create", "ci", "--read", "shop"]);
    home.run(&["snapshot", "create"]);
    home.write(".pmb/default/memory.db", [7; 5000]);
    let _ = fs::remove_file(home.store().with_extension("db-wal"));
    home.fail(&["snapshot", "restore", home.write("junk.db", "junk").to_str().unwrap()]);
    assert_eq!(fs::read(home.store()).unwrap(), [7; 5000]);
    home.run(&["snapshot", "restore", "latest"]);
    assert_has(&home.run(&["token", "list"]), &["ci", "revoked"]);
}

#[test]
#[ignore = "slow tier"]
fn litestream_replicates_the_store_beside_pmb() {
    let (home, path) = (filled(10), from_conda("litestream", &["litestream"]));
    let (replica, copy) = (format!("file://{}", home.folder("replica").display()), home.root.join("copy.db"));
    let litestream = |verb: &str| {
        let mut command = home.program("litestream");
        command.env("PATH", &path).arg(verb);
        command
    };
    let _replicating = Running::start(litestream("replicate").arg(home.store()).arg(&replica));
    (0..20).for_each(|n| drop(home.run(&["fact", &format!("Streamed {n}.")])));
    home.run(&["compact"]);
    let id = home.add(&["fact", "Erased beside the replica."]);
    let erasing = home.command(&["forget", "--hard", &id]).output().unwrap();
    // Once Litestream holds its read lock, the WAL cannot be emptied, and pmb must say so.
    if !erasing.status.success() {
        assert_has(&String::from_utf8_lossy(&erasing.stderr), &["another program is reading the store"]);
    }
    assert!(home.export().iter().all(|line| line["ulid"] != *id));
    home.run(&["fact", "The okapi came last."]);
    eventually("the replica has the last write", || {
        let _ = fs::remove_file(&copy);
        let _ = litestream("restore").arg("-o").arg(&copy).arg(&replica).output();
        fs::read(&copy).is_ok_and(|bytes| bytes.windows(5).any(|window| window == b"okapi"))
    });
    let other = filled(1);
    other.run(&["snapshot", "restore", copy.to_str().unwrap()]);
    assert_eq!(other.texts("fact"), home.texts("fact"));
}
