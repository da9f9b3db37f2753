//! Backups that were made, renamed or put back by other means than pmb's, and stores that were lost.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use serde_json::json;

use crate::support::{Home, assert_has, assert_lacks, eventually, files_below, succeed};

const STORE_ENDINGS: [&str; 3] = ["db", "db-wal", "db-shm"];

fn with_fact(text: &str) -> Home {
    let home = Home::new();
    home.run(&["fact", text]);
    home
}

fn snapshot(home: &Home) -> PathBuf {
    home.json(&["snapshot", "create"])["place"].as_str().unwrap().into()
}

fn copy_folder(home: &Home, from: &Path, to: &Path) {
    succeed(home.program("cp").arg("-a").arg(from).arg(to));
}

fn contents(folder: &Path) -> HashSet<(PathBuf, Vec<u8>)> {
    files_below(folder).into_iter().map(|file| (file.clone(), fs::read(file).unwrap())).collect()
}

fn remove_wal(home: &Home) {
    for ending in &STORE_ENDINGS[1..] {
        let _ = fs::remove_file(home.store().with_extension(ending));
    }
}

/// Overwrites the store's files in place with those of another workspace's folder.
fn copy_store_back(home: &Home, workspace: &Path) {
    remove_wal(home);
    for ending in &STORE_ENDINGS[..2] {
        fs::copy(workspace.join("memory").with_extension(ending), home.store().with_extension(ending))
            .unwrap();
    }
}

fn import_animals(home: &Home, animal: &str, count: usize) {
    home.import((0..count).map(|n| json!({"kind": "fact", "text": format!("About {animal}{n}x.")})));
}

#[track_caller]
fn assert_finds_animals(home: &Home, animal: &str, count: usize) {
    for n in [0, count / 2, count - 1] {
        assert_has(&home.recall(&format!("{animal}{n}x")).concat(), &[&format!("About {animal}{n}x.")]);
    }
}

/// Checks the store and its indexes only, since a scratch home has no model.
fn is_indexed(home: &Home) -> bool {
    home.run(&["doctor"]).contains("up to date")
}

fn times_told_of_loss(home: &Home) -> usize {
    let agent = home.session("s");
    let start = agent.reply("session-restore", json!({"source": "startup"}))["systemMessage"].to_string();
    let told = [start, agent.notice("tidy the cart page"), agent.notice("tidy the checkout page")];
    told.concat().matches("emptied or deleted").count()
}

#[test]
fn a_copy_of_a_live_home_restores_with_its_wal_and_spool_and_stays_as_it_is() {
    let old = with_fact("Apples are first.");
    let reader = rusqlite::Connection::open(old.store()).unwrap();
    reader.execute_batch("BEGIN; SELECT count(*) FROM memories").unwrap();
    old.run(&["fact", "Pears are in the WAL."]);
    let lock = old.lock_store();
    old.session("s").shell("make spooled", "");
    let backup = old.root.join("backup");
    copy_folder(&old, &old.root.join(".pmb"), &backup);
    drop((reader, lock));

    for source in ["default/memory.db", "default", ""] {
        succeed(old.program("chmod").args(["-R", "a-w"]).arg(&backup));
        let (new, before) = (Home::new(), contents(&backup));
        new.run(&["snapshot", "restore", backup.join(source).to_str().unwrap()]);
        assert_eq!(new.texts("fact"), ["Apples are first.", "Pears are in the WAL."]);
        assert_eq!(new.json(&["stats"])["journal_events"], 1);
        assert!(contents(&backup) == before);
        succeed(old.program("chmod").args(["-R", "u+w"]).arg(&backup));
        let _ = fs::remove_file(backup.join("default/memory.db-shm"));
    }
    assert_has(&old.fail(&["snapshot", "restore", old.cwd.to_str().unwrap()]), &["holds no memory.db"]);
    assert_has(&old.fail(&["snapshot", "restore", ""]), &["no such snapshot"]);
}

#[test]
fn a_snapshot_that_is_copied_back_is_indexed_anew_with_or_without_the_former_wal() {
    for removes_wal in [true, false] {
        let home = with_fact("Apples are first.");
        let file = snapshot(&home);
        import_animals(&home, "okapi", 20);
        home.session("s").shell("make more of the WAL", "");
        if removes_wal {
            remove_wal(&home);
        }
        fs::copy(file, home.store()).unwrap();
        import_animals(&home, "zebra", 26);
        assert_finds_animals(&home, "zebra", 26);
        assert_eq!(home.texts("fact").len(), 27);
        assert!(is_indexed(&home));
        assert!(home.store().with_extension("db-wal").exists());
    }
}

#[test]
fn indexes_notice_a_diverged_store_that_is_past_their_mark() {
    for is_hook in [true, false] {
        let (home, twin) = (with_fact("Apples are first."), Home::new());
        let twins_workspace = twin.root.join(".pmb/default");
        copy_folder(&home, &home.root.join(".pmb/default"), &twins_workspace);
        import_animals(&home, "okapi", 20);
        twin.run_in(&home.cwd, &["learn", "Use pnpm to add lodash or any package, never npm."]);
        twin.import(
            (0..30)
                .map(|n| json!({"kind": "fact", "text": format!("About zebra{n}x."), "project": home.cwd})),
        );

        copy_store_back(&home, &twins_workspace);
        assert!(!is_indexed(&home));
        if is_hook {
            assert_has(&home.session("s").prompt("add lodash with pnpm"), &["never npm"]);
        } else {
            assert_finds_animals(&home, "zebra", 30);
        }
        eventually("the indexes are rebuilt", || is_indexed(&home));
        assert_finds_animals(&home, "zebra", 30);
        assert_eq!(home.recall("okapi3x"), [""; 0]);
    }
}

#[test]
fn an_open_server_follows_a_store_that_is_replaced_or_emptied() {
    let home = with_fact("Apples are first.");
    let (file, older) = (snapshot(&home), home.root.join("older"));
    copy_folder(&home, &home.root.join(".pmb/default"), &older);
    let replacements: [&dyn Fn(); 3] = [
        &|| copy_store_back(&home, &older),
        &|| assert!(fs::copy(&file, home.store()).unwrap() > 0),
        &|| {
            fs::write(home.store(), "").unwrap();
            home.run(&["doctor", "--repair"]);
        },
    ];
    for replace in replacements {
        let mut client = home.mcp();
        import_animals(&home, "okapi", 5);
        assert_has(&client.call("recall", json!({"query": "okapi3x"})).to_string(), &["About okapi3x"]);
        replace();
        import_animals(&home, "zebra", 9);
        assert_has(&client.call("recall", json!({"query": "zebra3x"})).to_string(), &["About zebra3x"]);
        assert_lacks(&client.call("recall", json!({"query": "okapi3x"})).to_string(), &["About okapi"]);
        client.call("record_batch", json!({"items": [{"type": "fact", "content": "Plums came last."}]}));
        assert_eq!(home.texts("fact").len(), 11);
    }
}

#[test]
fn latest_and_retention_go_by_when_a_snapshot_was_taken_and_spare_other_files() {
    let home = with_fact("Apples are first.");
    home.run(&["config", "set", "backup.keep", "1"]);
    let mut spared = vec![home.write(".pmb/default/snapshots/20000101-000000.000.db", "mine")];
    spared.push(home.write(".pmb/default/snapshots/zzz.db", "mine too"));
    for name in ["before-upgrade.db", "29990101-000000.000.db", "20010101-000000.000.db"] {
        let file = snapshot(&home);
        spared.push(file.with_file_name(name));
        fs::rename(&file, file.with_file_name(name)).unwrap();
    }
    let other = with_fact("Another store has this.");
    let foreign = snapshot(&other);
    spared.push(spared[0].with_file_name(foreign.file_name().unwrap()));
    fs::copy(foreign, spared.last().unwrap()).unwrap();

    let rotated = snapshot(&home);
    home.run(&["snapshot", "restore", "latest"]);
    home.run(&["fact", "Pears are newer."]);
    spared.push(snapshot(&home));
    assert!(!rotated.exists() && spared.iter().all(|file| file.exists()));
    home.run(&["snapshot", "restore", "before-upgrade"]);
    assert_eq!(home.texts("fact"), ["Apples are first."]);
    home.run(&["snapshot", "restore", "latest"]);
    assert_eq!(home.texts("fact"), ["Apples are first.", "Pears are newer."]);
}

#[test]
fn a_remote_keeps_renamed_and_foreign_objects_and_they_are_not_the_latest() {
    let home = with_fact("Apples are first.");
    let remote = home.folder("remote");
    succeed(home.command(&["sync", "init", remote.to_str().unwrap()]).env("PMB_SYNC_KEY", "long enough"));
    home.run(&["config", "set", "backup.keep", "1"]);
    let create =
        || home.json(&["snapshot", "create", "--remote", "personal"])["name"].as_str().unwrap().to_owned();
    let name = create();
    let first = files_below(&remote).into_iter().find(|file| file.to_string_lossy().contains(&name)).unwrap();
    let names = [
        format!("keep-{name}_000001.last"),
        format!("{name}_000001.last.bak"),
        format!("2001{}_000001.last", &name[4..]),
    ];
    let spared = names.map(|name| first.with_file_name(name));
    for file in &spared {
        fs::copy(&first, file).unwrap();
    }
    home.run(&["fact", "Pears are newer."]);
    create();
    assert!(!first.exists() && spared.iter().all(|file| file.exists()));
    home.run(&["snapshot", "restore", "latest", "--remote", "personal"]);
    assert_eq!(home.texts("fact").len(), 2);
}

#[test]
fn a_lost_store_is_reported_once_and_repair_restores_it_with_what_came_since() {
    let losses: [fn(PathBuf); 2] =
        [|file| fs::write(file, "").unwrap(), |file| fs::remove_file(file).unwrap()];
    for lose in losses {
        let home = with_fact("Apples are precious.");
        home.run(&["fact", "db.host = alpha"]);
        home.run(&["config", "set", "backup.keep", "1"]);
        let good = snapshot(&home);
        STORE_ENDINGS.iter().for_each(|ending| lose(home.store().with_extension(ending)));
        assert_has(&home.fail(&["doctor"]), &["emptied or deleted", "pmb snapshot restore 20", "--repair"]);
        assert_eq!(times_told_of_loss(&home), 1);

        home.run(&["fact", "Pears came after the loss."]);
        home.run(&["fact", "db.host = beta"]);
        let copies = [snapshot(&home), snapshot(&home)];
        assert!(good.exists() && !copies[0].exists());
        home.fail(&["doctor"]);
        assert_has(&home.run(&["doctor", "--repair"]), &["restored the snapshot"]);
        let facts = home.texts("fact").concat();
        assert_has(&facts, &["Apples", "Pears", "beta"]);
        assert_lacks(&facts, &["alpha"]);
        assert_eq!((home.recall("apples").len(), home.recall("pears").len()), (1, 1));
        assert_eq!(times_told_of_loss(&home), 0);
        snapshot(&home);
        assert!(!good.exists());
    }
}

#[test]
fn the_indexes_alone_show_a_loss_until_it_is_accepted() {
    let home = with_fact("Apples are precious.");
    fs::remove_file(home.store()).unwrap();
    assert_has(&home.fail(&["doctor"]), &["it had 1 memory", "no snapshot"]);
    home.run(&["fact", "Pears came after the loss."]);
    assert_eq!(times_told_of_loss(&home), 1);
    home.fail(&["doctor"]);
    assert_has(&home.run(&["doctor", "--repair"]), &["1 lost memory"]);
    home.run(&["doctor"]);
}

#[test]
fn erasing_everything_or_restoring_an_empty_store_is_no_loss() {
    let home = Home::new();
    assert_eq!(times_told_of_loss(&home), 0);
    let empty = snapshot(&home);
    let id = home.add(&["fact", "Apples are precious."]);
    snapshot(&home);
    home.run(&["snapshot", "restore", empty.to_str().unwrap()]);
    home.run(&["doctor"]);
    home.run(&["snapshot", "restore", "latest"]);
    home.run(&["forget", "--hard", "--yes", &id]);
    assert_eq!(times_told_of_loss(&home), 0);
    home.run(&["doctor", "--repair"]);
    assert_eq!(home.texts("fact"), [""; 0]);
}

#[test]
fn every_write_during_a_restore_is_in_the_store_or_in_the_copy() {
    let home = Home::new();
    import_animals(&home, "okapi", 90);
    snapshot(&home);
    let (is_done, written) = (AtomicBool::new(false), AtomicUsize::new(0));
    let mut client = home.mcp();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Ordering::SeqCst) && written.load(Ordering::SeqCst) < 2000 {
                let summary = format!("step w{}x", written.load(Ordering::SeqCst));
                client.call("record_activity", json!({"summary": summary}));
                written.fetch_add(1, Ordering::SeqCst);
                std::thread::sleep(std::time::Duration::from_millis(2));
            }
        });
        eventually("the first write", || written.load(Ordering::SeqCst) > 0);
        for _ in 0..3 {
            home.run(&["snapshot", "restore", "latest"]);
        }
        is_done.store(true, Ordering::SeqCst);
    });
    let mut kept: HashSet<String> = home.texts("activity").into_iter().collect();
    for file in files_below(&home.root.join(".pmb/default/snapshots")) {
        let copy = rusqlite::Connection::open(file).unwrap();
        let mut query = copy.prepare("SELECT text FROM memories").unwrap();
        kept.extend(query.query_map([], |row| row.get::<_, String>(0)).unwrap().map(Result::unwrap));
    }
    for n in 0..written.into_inner() {
        assert!(kept.contains(&format!("step w{n}x")), "write {n} is nowhere");
    }
}
