//! Several homes that share one memory through a bucket or a folder.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Output;

use serde_json::{Value, json};

use crate::support::bucket::{BUCKET_KEYS, Bucket};
use crate::support::client::Client;
use crate::support::hosts::drive;
use crate::support::{Home, assert_has, assert_lacks, eventually, files_below, succeed};

pub const PASSPHRASE: &str = "correct horse battery";

/// A home whose clone of the shop is at a path of its own.
fn device(mut home: Home, clone: &str) -> Home {
    home.cwd = home.repository(clone);
    home.git(&home.cwd, &["remote", "add", "origin", "git@example.com:acme/shop.git"]);
    home.run(&["config", "set", "sync.auto", "false"]);
    home
}

pub fn devices<const N: usize>() -> [Home; N] {
    std::array::from_fn(|n| device(Home::new(), &format!("place{n}/shop")))
}

pub fn try_join(home: &Home, address: &str, passphrase: &str, flags: &[&str]) -> Output {
    let mut command = home.command(&["sync", "init", address]);
    command.args(flags).env("PMB_SYNC_KEY", passphrase).envs(BUCKET_KEYS).output().unwrap()
}

#[track_caller]
pub fn join(home: &Home, address: &str, flags: &[&str]) {
    let output = try_join(home, address, PASSPHRASE, flags);
    assert!(output.status.success(), "{output:?}");
}

pub fn sync(home: &Home) -> Value {
    serde_json::from_str::<Value>(&succeed(home.command(&["sync", "--json"]).envs(BUCKET_KEYS))).unwrap()[0]
        .take()
}

pub fn settle(homes: &[Home]) {
    let is_quiet = |home: &Home| {
        let report = sync(home);
        report["sent"] == 0 && report["received"] == 0
    };
    assert!((0..8).any(|_| homes.iter().filter(|home| is_quiet(home)).count() == homes.len()));
}

/// All that it stores, without what names this machine's folders.
pub fn contents(home: &Home) -> BTreeMap<String, Value> {
    let entry = |mut line: Value| {
        line.as_object_mut().unwrap().retain(|name, _| !name.starts_with("project"));
        Some((line["ulid"].as_str()?.to_owned(), line))
    };
    home.export().into_iter().filter(|line| line["text"].is_string()).filter_map(entry).collect()
}

fn all_text(home: &Home) -> String {
    home.run(&["export", "--format", "jsonl"])
}

pub fn name(folder: &Path) -> &str {
    folder.to_str().unwrap()
}

#[test]
fn three_homes_agree_through_a_bucket_that_can_read_nothing() {
    let (bucket, homes) = (Bucket::start(), devices::<3>());
    let address = format!("{}/mine", bucket.url);
    let lesson = homes[0].add(&["learn", "Feed the okapi before deploying."]);
    let secret = homes[1].add(&["fact", "The quokka contract ends in May."]);
    let refused = try_join(&homes[0], &address, "short", &[]);
    assert_has(&String::from_utf8_lossy(&refused.stderr), &["at least 8"]);
    homes[..2].iter().for_each(|home| join(home, &address, &[]));
    let refused = try_join(&homes[2], &address, "another passphrase", &[]);
    assert_has(&String::from_utf8_lossy(&refused.stderr), &["the key is wrong", "PMB_SYNC_KEY"]);
    join(&homes[2], &address, &[]);
    settle(&homes);
    assert_eq!(homes[2].recall("okapi"), ["Feed the okapi before deploying."]);

    homes[0].run(&["edit", &lesson, "Feed the okapi twice."]);
    homes[1].run(&["edit", &lesson, "Never feed the okapi."]);
    homes[2].run(&["forget", &secret, "--hard", "--yes"]);
    settle(&homes);
    for home in &homes {
        assert_eq!(contents(home), contents(&homes[0]));
        assert_has(&all_text(home), &["okapi twice", "Never feed"]);
        assert_eq!(home.texts("lesson").len(), 1);
        assert!(home.files_with("quokka").is_empty());
    }
    for (name, bytes) in bucket.objects() {
        assert_lacks(
            &format!("{name} {}", String::from_utf8_lossy(&bytes)),
            &["okapi", "quokka", "shop", &lesson],
        );
    }

    homes[0].run(&["fact", "Tapirs ship on Fridays."]);
    sync(&homes[0]);
    let (batch, mut bytes) =
        bucket.objects().into_iter().rfind(|(name, _)| name.contains("batches")).unwrap();
    bytes[40] ^= 1;
    bucket.put(&batch, &bytes).unwrap();
    homes[2].run(&["fact", "Lemurs ship on Mondays."]);
    assert_has(&homes[2].fail(&["sync"]), &[&batch["mine/".len()..], "damaged", "pmb sync compact"]);
    homes[0].run(&["sync", "compact"]);
    settle(&homes);
    assert_has(&all_text(&homes[1]), &["Tapirs", "Lemurs"]);
    assert!(!bucket.objects().contains_key(&batch));

    let newcomer = device(Home::new(), "elsewhere");
    join(&newcomer, &address, &[]);
    assert_eq!(contents(&newcomer), contents(&homes[0]));
}

/// Each device has its own copy of the remote, as with a file service, which the test mixes when it likes.
#[test]
fn edits_deletions_partitions_and_cut_uploads_end_in_equal_stores() {
    for seed in 0..4 {
        let (mut random, homes) = (fastrand::Rng::with_seed(seed), devices::<3>());
        let folders = homes.each_ref().map(|home| home.folder("remote"));
        let carry = |from: usize, to: usize, cut: &mut dyn FnMut(usize) -> usize| {
            for file in files_below(&folders[from]).iter().filter(|_| from != to) {
                let (copy, bytes) =
                    (folders[to].join(file.strip_prefix(&folders[from]).unwrap()), fs::read(file).unwrap());
                let kept = &bytes[..cut(bytes.len())];
                if fs::read(&copy).map_or(0, |old| old.len()) < kept.len() {
                    fs::create_dir_all(copy.parent().unwrap()).unwrap();
                    fs::write(copy, kept).unwrap();
                }
            }
        };
        for (n, home) in homes.iter().enumerate() {
            carry(0, n, &mut |whole| whole);
            join(home, name(&folders[n]), &[]);
        }
        let (mut made, mut erased) = (Vec::<String>::new(), Vec::<String>::new());
        for step in 0..90 {
            let n = random.usize(..3);
            let (home, text) = (&homes[n], format!("Shard {step} lives in rack {}.", 100 + step));
            let here = contents(home);
            let known: Vec<_> = made.iter().filter(|ulid| here.contains_key(*ulid)).take(4).collect();
            let try_to = |args: &[&str]| home.command(args).output().unwrap().status.success();
            match (random.u8(..14), random.choice(known).cloned()) {
                (0..=2, _) => drop(try_to(&["sync"])),
                (3..=5, _) => {
                    try_to(&["sync"]);
                    let to = random.usize(..3);
                    carry(n, to, &mut |whole| {
                        if random.u8(..4) == 0 { random.usize(..whole) } else { whole }
                    });
                    drop(homes[to].command(&["sync"]).output());
                }
                (6..=8, Some(ulid)) => drop(try_to(&["edit", &ulid, &text])),
                (9, Some(ulid)) => drop(try_to(&[["forget", "restore", "pin"][step % 3], &ulid])),
                (10, Some(ulid)) => {
                    erased.extend(try_to(&["forget", "--hard", "--yes", &ulid]).then_some(ulid))
                }
                (11, _) => drop(home.run(&["fact", "--key", "shop.rack", &step.to_string()])),
                _ => made.push(home.add(&["fact", &text])),
            }
        }
        for _ in 0..4 {
            (0..9).for_each(|pair| carry(pair / 3, pair % 3, &mut |whole| whole));
            homes.iter().for_each(|home| drop(sync(home)));
        }
        let end = contents(&homes[0]);
        for other in homes.iter().map(contents) {
            for ulid in end.keys().chain(other.keys()) {
                assert_eq!(other.get(ulid), end.get(ulid), "seed {seed}");
            }
        }
        assert!(made.iter().all(|ulid| end.contains_key(ulid) != erased.contains(ulid)), "seed {seed}");
        let is_live_rack = |line: &&Value| line["attribute"] == "rack" && line["archived_at"].is_null();
        assert!(end.values().filter(is_live_rack).count() <= 1, "seed {seed}");
    }
}

#[test]
fn a_team_gets_the_chosen_projects_knowledge_and_nothing_personal() {
    let homes = devices::<2>();
    let (folder, [first, second]) = (homes[0].folder("remote"), &homes);
    let lesson = first.add(&["learn", "Run the okapi migrations before the tests."]);
    first.run(&["learn", "--global", "I like walrus jokes."]);
    first.run(&["fact", "--key", "user.city", "Narwhal Bay"]);
    first.run(&["note", "--kind", "activity", "Spent the day on ocelot."]);
    first.run(&["fact", "--tag", "private", "The gecko review is overdue."]);
    first.run_in(&first.repository("hobby"), &["learn", "The ibex game needs Lua."]);
    join(first, name(&folder), &["--team", "--author", "First"]);
    assert_has(
        &String::from_utf8_lossy(&try_join(second, name(&folder), PASSPHRASE, &[]).stderr),
        &["--team"],
    );
    join(second, name(&folder), &["--team", "--author", "Second"]);
    assert_lacks(&all_text(second), &["walrus", "Narwhal", "ocelot", "gecko", "ibex"]);
    assert_has(&second.session("s").prompt("run the okapi migrations"), &["okapi", "teammate", "First"]);

    first.run(&["tag", &lesson, "private"]);
    settle(&homes);
    assert_eq!((first.texts("lesson").len(), second.texts("lesson").len()), (3, 0));
}

#[test]
fn an_unplugged_folder_is_not_written_to_and_catches_up_later() {
    let [home] = devices();
    let folder = home.folder("disk");
    join(&home, name(&folder), &[]);
    fs::rename(&folder, home.root.join("away")).unwrap();
    home.run(&["fact", "Written on the train."]);
    assert_has(&home.fail(&["sync"]), &["is it mounted?"]);
    assert_has(&home.run(&["sync", "status"]), &["is it mounted?"]);
    fs::rename(home.root.join("away"), &folder).unwrap();
    assert_eq!(sync(&home)["sent"], 1);
    assert_eq!(home.json(&["sync", "status"])[0]["problem"], Value::Null);
}

#[test]
fn a_lesson_typed_under_claude_code_reaches_codex_in_another_home() {
    let homes = ["laptop/shop", "src/acme/store"].map(|clone| device(Home::with_models(), clone));
    let folder = homes[0].folder("remote");
    for home in &homes {
        home.run(&["setup", "claude-code", "codex", "--trust"]);
        home.run(&["config", "set", "sync.auto", "true"]);
        home.run(&["config", "set", "session_restore.enabled", "false"]);
        join(home, name(&folder), &[]);
    }
    let rule = "From now on always install packages with pnpm, never npm";
    drive(&homes[0], "claude", rule, json!([{"say": "Understood."}]), &[]);
    eventually("the lesson arrives", || {
        sync(&homes[1]);
        !homes[1].texts("lesson").is_empty()
    });
    let steps = json!([{"say": "With pnpm.", "expect": ["with pnpm, never npm", "lesson from user"]}]);
    drive(&homes[1], "codex", "install the lodash package with npm", steps, &[]);
}

#[test]
fn cues_paths_and_replacements_reach_other_devices_and_teammates() {
    for flags in [&[][..], &["--team"]] {
        let homes @ [a, b] = &devices();
        let folder = a.folder("remote");
        for (home, author) in homes.iter().zip(["one", "two"]) {
            let author = ["--author", author];
            join(home, folder.to_str().unwrap(), &[flags, &author[..2 * flags.len()]].concat());
        }
        let old = a.add(&["learn", "Indent with spaces."]);
        let new =
            a.add(&["learn", "Tabs, please.", "--cue", "format it", "--path", "web/**", "--replaces", &old]);
        settle(homes);
        let shown = b.json(&["show", &new]);
        assert_eq!(
            [&shown["cues"][0], &shown["paths"][0], &shown["replaces"]],
            ["format it", "web/**", &old]
        );
        assert_eq!(b.texts("lesson"), ["Tabs, please."]);
        a.run(&["edit", &new, "--path", ""]);
        settle(homes);
        assert!(b.json(&["show", &new])["paths"].is_null());
    }
}

#[test]
fn a_teammates_agent_cannot_lift_a_rule_that_the_user_enforces() {
    let homes @ [ann, bob] = &devices();
    let folder = ann.folder("remote");
    let rule = ann.add(&["learn", "Never force-push to main"]);
    ann.run(&["lessons", "enforce", &rule]);
    join(ann, name(&folder), &["--team", "--author", "Ann"]);
    join(bob, name(&folder), &["--team", "--author", "Bob"]);
    let is_denied = |session: &str| {
        let call = json!({"tool_name": "Bash", "tool_input": {"command": "git push -f origin main"}});
        ann.session(session).reply("guard", call)["hookSpecificOutput"]["permissionDecision"] == "deny"
    };

    Client::start(bob.command(&["mcp"]).env("PMB_TOOL_PROFILE", "full"))
        .call("forget", json!({"ulid": rule}));
    settle(homes);
    assert!(bob.texts("lesson").is_empty());
    assert!(is_denied("after forgetting"));

    bob.run(&["forget", &rule, "--hard", "--yes"]);
    settle(homes);
    assert!(is_denied("after erasing"));
}

#[test]
fn background_syncs_leave_a_request_and_do_not_wait_for_the_lock() {
    let [home] = devices();
    let folder = home.folder("remote");
    join(&home, name(&folder), &[]);
    home.run(&["fact", "Written during a slow sync."]);
    let lock = fs::File::open(home.root.join(".pmb/default/sync.lock")).unwrap();
    lock.lock().unwrap();
    home.run(&["config", "set", "sync.auto", "true"]);
    for _ in 0..3 {
        let mut child = home.command(&["catch-up"]).spawn().unwrap();
        eventually("the background process ends", || child.try_wait().unwrap().is_some());
        assert!(child.wait().unwrap().success());
    }
    let request = home.root.join(".pmb/default/sync.again");
    assert!(request.exists());

    drop(lock);
    assert_eq!(sync(&home)["sent"], 1);
    eventually("the request is served", || !request.exists());
}
