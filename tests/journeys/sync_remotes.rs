//! Remotes that lose objects, hold foreign ones, are set up twice at once, or come from the first release.

use std::fs;
use std::process::Stdio;

use serde_json::Value;

use crate::support::bucket::{BUCKET_KEYS, Bucket};
use crate::support::{Home, assert_has, files_below, in_repository, succeed};
use crate::syncing::{PASSPHRASE, contents, devices, join, name, settle, sync, try_join};

#[test]
fn a_lost_batch_is_sent_again_by_any_device_that_had_it() {
    let homes @ [a, b, c] = &devices();
    let folder = a.folder("remote");
    for home in homes {
        join(home, name(&folder), &[]);
    }
    let batches = || files_below(&folder.join("batches"));
    let lose_newest = || fs::remove_file(batches().into_iter().max().unwrap()).unwrap();
    a.run(&["fact", "Apples ship on Mondays."]);
    settle(homes);

    a.run(&["fact", "Okapis eat leaves."]);
    sync(a);
    lose_newest();
    b.run(&["sync", "compact"]);
    assert_eq!(sync(a)["resent"], 1);
    assert_eq!(sync(b)["received"], 1);

    lose_newest();
    assert_has(&b.run(&["sync"]), &["1 sent again"]);
    sync(c);
    assert_eq!(contents(c), contents(a));

    settle(homes);
    c.run(&["sync", "compact"]);
    assert_eq!(sync(a)["sent"], 0);
}

#[test]
fn stray_files_are_neither_read_nor_deleted() {
    let [home] = devices();
    let folder = home.folder("remote");
    home.run(&["fact", "Apples ship on Mondays."]);
    join(&home, name(&folder), &[]);
    let batch = files_below(&folder.join("batches")).remove(0);
    let strays = [
        folder.join("notes.txt"),
        folder.join("batches/desktop.ini"),
        folder.join("batches/README"),
        folder.join("batches/01J00000000000000000000000/inner"),
        batch.with_extension("sync-conflict-20260101-120000-ABCDEFG"),
    ];
    for stray in &strays {
        fs::create_dir_all(stray.parent().unwrap()).unwrap();
        fs::write(stray, "mine").unwrap();
    }
    home.run(&["sync"]);
    home.run(&["sync", "compact"]);
    assert!(!batch.exists());
    assert!(strays.iter().all(|stray| fs::read(stray).unwrap() == b"mine"));
}

#[test]
fn init_leaves_a_foreign_file_in_the_headers_place_alone() {
    let [home] = devices();
    let file = home.write("remote/pmb-sync.json", "my own notes");
    let refused = try_join(&home, name(file.parent().unwrap()), PASSPHRASE, &[]);
    assert_has(&String::from_utf8_lossy(&refused.stderr), &["is not pmb's"]);
    assert_eq!(home.read("remote/pmb-sync.json"), "my own notes");
}

fn init_at_once(address: &str) {
    let homes = devices::<3>();
    for (n, home) in homes.iter().enumerate() {
        home.run(&["fact", "--key", &format!("device{n}.state"), "ready"]);
    }
    let children = homes.each_ref().map(|home| {
        let mut command = home.command(&["sync", "init", address]);
        command.env("PMB_SYNC_KEY", PASSPHRASE).envs(BUCKET_KEYS);
        command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap()
    });
    let mut starters = 0;
    for child in children {
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success(), "{output:?}");
        starters += usize::from(String::from_utf8_lossy(&output.stderr).contains("starts a new remote"));
    }
    assert_eq!(starters, 1);
    settle(&homes);
    assert!(homes.iter().all(|home| home.texts("fact").len() == 3));
}

#[test]
fn first_inits_at_once_make_one_remote_in_a_folder() {
    let folder = tempfile::tempdir().unwrap();
    init_at_once(name(&folder.path().join("remote")));
}

#[test]
fn first_inits_at_once_make_one_remote_in_a_bucket() {
    let bucket = Bucket::start();
    init_at_once(&format!("{}/mine", bucket.url));
}

#[test]
fn a_device_whose_setup_a_file_service_replaced_sends_everything_again() {
    let homes @ [a, b] = &devices();
    a.run(&["fact", "Apples ship on Mondays."]);
    let [ours, theirs] = [a, b].map(|home| home.folder("remote"));
    join(a, name(&ours), &[]);
    join(b, name(&theirs), &[]);
    fs::copy(theirs.join("pmb-sync.json"), ours.join("pmb-sync.json")).unwrap();
    assert_has(&a.fail(&["sync"]), &["pmb sync init"]);
    join(a, name(&ours), &[]);
    b.run(&["sync", "remove", "personal"]);
    join(b, name(&ours), &[]);
    settle(homes);
    assert_eq!(b.texts("fact"), ["Apples ship on Mondays."]);
}

#[test]
fn a_store_and_remote_of_the_first_release_go_on_by_field() {
    let homes @ [upgraded, newcomer] = &[Home::new(), Home::new()];
    let archive = in_repository("fixtures/releases/0.1.0/files.tar.gz");
    succeed(upgraded.program("tar").arg("xzf").arg(archive).current_dir(&upgraded.root));
    upgraded.run(&["workspace", "use", "demo"]);
    newcomer.run(&["config", "set", "sync.auto", "false"]);
    let folder = upgraded.root.join("remote");
    let format =
        || serde_json::from_str::<Value>(&upgraded.read("remote/pmb-sync.json")).unwrap()["format"].take();
    // The archive lacks the remote's file, and a second `init` would forget what the store has synced.
    assert!(try_join(newcomer, name(&folder), "not a secret", &[]).status.success());
    upgraded.write(".pmb/demo/remotes/personal.json", newcomer.read(".pmb/default/remotes/personal.json"));
    assert_eq!(format(), 1);

    let before = contents(newcomer);
    let is_plain =
        |line: &&Value| line["kind"] == "lesson" && line["archived_at"].is_null() && line["pinned"].is_null();
    let note = before.values().find(is_plain).unwrap()["ulid"].as_str().unwrap();
    newcomer.run(&["edit", note, "Reworded on the new device."]);
    upgraded.run(&["pin", note]);
    settle(homes);
    // The first release refuses any higher format, and tells its user to upgrade.
    assert_eq!(format(), 2);
    for home in homes {
        let after = contents(home);
        assert_eq!(
            (&after[note]["text"], &after[note]["pinned"]),
            (&"Reworded on the new device.".into(), &true.into())
        );
        assert_eq!(after.len(), before.len());
    }
}
