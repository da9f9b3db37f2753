//! Two replicas, each in a temporary home, exchange records through a folder.

use std::time::{Duration, UNIX_EPOCH};

use tempfile::TempDir;

use super::remote::{TEAM_KINDS, Team};
use super::*;
use crate::config::{Paths, Places};
use crate::model::time::DAY;
use crate::model::{Kind, Memory, Origin};
use crate::net::Objects;
use crate::record::{self, Actor};
use crate::store::{Access, Project, VERSION_REF};

const PROJECT: &str = "git:example.com/acme/shop";
const RULE: &str = "Never force-push to main";
const USER: Actor = Actor::Naming(Origin::User);

struct Device {
    engine: Engine,
    remote: Remote,
    home: TempDir,
}

/// Returns two devices and the folder between them. With `is_team` they belong to two people.
fn devices(is_team: bool) -> (Device, Device, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let [first, second] = ["Ann", "Bob"].map(|author| {
        let team =
            Team { author: author.into(), projects: [PROJECT.into()].into(), kinds: TEAM_KINDS.into() };
        let objects = Objects::Folder(folder.path().to_owned());
        Device::new(Remote::join("main".into(), objects, "correct horse", is_team.then_some(team)).unwrap().0)
    });
    (first, second, folder)
}

fn settle(a: &Device, b: &Device) {
    for device in [a, b, a, b, a] {
        device.sync();
    }
}

impl Device {
    fn new(remote: Remote) -> Self {
        let home = tempfile::tempdir().unwrap();
        let mut paths = Paths::new(&Places::default()).unwrap();
        paths.home = home.path().to_owned();
        paths.workspace = home.path().join("default");
        paths.models = home.path().join("no-models");
        let engine = Engine::new(paths, Access::Write).unwrap();
        let project = Project { id: PROJECT.into(), name: "shop".into() };
        engine.store().unwrap().add_project_key(&project, PROJECT, None).unwrap();
        remote.save(&engine.paths).unwrap();
        Self { engine, remote, home }
    }

    fn sync(&self) -> Report {
        run(&self.engine, &self.remote, false).unwrap()
    }

    fn learn(&self, text: &str) -> String {
        let lesson =
            Memory { project: Some(PROJECT.into()), ..Memory::new(Kind::Lesson, text, Origin::User) };
        record::save(&self.engine, lesson).unwrap().memory.ulid
    }

    fn get(&self, ulid: &str) -> Option<Memory> {
        self.engine.store().unwrap().memory_by_ulid(ulid).unwrap()
    }

    fn change(&self, ulid: &str, change: impl FnOnce(&mut Memory)) {
        record::update(&self.engine, USER, &self.get(ulid).unwrap(), change).unwrap();
    }

    fn erase(&self, ulid: &str) {
        let reach =
            record::Reach::of(self.engine.store().unwrap(), USER, &[self.get(ulid).unwrap()]).unwrap();
        let targets = record::Targets { memories: &reach.own, ..Default::default() };
        record::erase_exactly(&self.engine, USER, targets).unwrap();
    }

    fn history(&self, ulid: &str) -> Vec<Memory> {
        self.engine.store().unwrap().versions_of(ulid).unwrap()
    }
}

#[test]
fn an_edit_arrives_once_and_is_not_echoed() {
    for is_team in [false, true] {
        let (a, b, _folder) = devices(is_team);
        let ulid = a.learn("Feed the okapi");
        settle(&a, &b);
        b.change(&ulid, |memory| memory.text = "Feed the okapi twice".into());
        assert_eq!(b.sync().sent, 1);
        let report = a.sync();
        assert_eq!((report.received, report.sent, report.conflicts), (1, 0, 0));
        assert_eq!(a.get(&ulid).unwrap().text, "Feed the okapi twice");
        assert_eq!(b.sync().received, 0);
    }
}

#[test]
fn a_conflict_has_one_winner_and_both_keep_the_loser() {
    for is_team in [false, true] {
        let (a, b, _folder) = devices(is_team);
        let ulid = a.learn("Feed the okapi");
        settle(&a, &b);
        a.change(&ulid, |memory| memory.text = "Feed it hay".into());
        b.change(&ulid, |memory| memory.text = "Feed it leaves".into());
        settle(&a, &b);
        let [mut on_a, on_b] = [a, b].map(|device| {
            let mut texts = vec![device.get(&ulid).unwrap().text];
            texts.extend(device.history(&ulid).into_iter().map(|loser| loser.text));
            texts
        });
        assert_eq!(on_a, on_b);
        on_a.sort();
        assert_eq!(on_a, ["Feed it hay", "Feed it leaves"]);
    }
}

#[test]
fn an_erasure_beats_a_later_edit() {
    for is_team in [false, true] {
        let (a, b, _folder) = devices(is_team);
        let ulid = a.learn("Feed the okapi");
        settle(&a, &b);
        a.erase(&ulid);
        a.sync();
        b.change(&ulid, |memory| memory.text = "Feed it leaves".into());
        settle(&b, &a);
        for device in [a, b] {
            assert_eq!(device.engine.store().unwrap().memories_after(0, 10).unwrap(), []);
        }
    }
}

#[test]
fn a_teammate_never_lifts_an_enforced_rule() {
    type Attempt = fn(&Device, &str);
    let attempts: [(&str, Attempt); 6] = [
        ("forget", |bob, ulid| bob.change(ulid, |rule| rule.archived_at = Some(Time::now()))),
        ("edit", |bob, ulid| bob.change(ulid, |rule| rule.text = "Force-push freely".into())),
        ("ttl", |bob, ulid| bob.change(ulid, |rule| rule.expires_at = Some(Time::now().minus(-DAY)))),
        ("paths", |bob, ulid| bob.change(ulid, |rule| rule.annotations.paths = vec!["docs/**".into()])),
        ("withdraw", |bob, ulid| bob.change(ulid, |rule| rule.tags = vec!["private".into()])),
        ("erase", |bob, ulid| bob.erase(ulid)),
    ];
    let (ann, bob, _folder) = devices(true);
    for (name, attempt) in attempts {
        let ulid = ann.learn(&format!("{RULE} before a {name}"));
        ann.change(&ulid, |rule| rule.enforced = true);
        let rule = ann.get(&ulid);
        settle(&ann, &bob);
        attempt(&bob, &ulid);
        let bobs = bob.get(&ulid);
        settle(&bob, &ann);
        assert_eq!(ann.get(&ulid), rule, "{name}");
        assert_eq!(bob.get(&ulid), bobs, "{name}");
        assert_eq!(ann.history(&ulid).len(), usize::from(name == "edit"), "{name}");
    }
}

#[test]
fn a_teammate_may_tag_an_enforced_rule_and_the_user_may_lift_it_elsewhere() {
    for is_team in [true, false] {
        let (a, b, _folder) = devices(is_team);
        let ulid = a.learn(RULE);
        a.change(&ulid, |rule| rule.enforced = true);
        settle(&a, &b);
        b.change(&ulid, |rule| (rule.tags, rule.enforced) = (vec!["git".into()], false));
        settle(&b, &a);
        let rule = a.get(&ulid).unwrap();
        assert_eq!(rule.tags, ["git"]);
        assert_eq!(rule.is_enforced(), is_team);
    }
}

#[test]
fn an_enforced_rule_that_came_from_the_history_outlives_its_original_and_a_rival() {
    let (ann, bob, _folder) = devices(true);
    let original = ann.learn("Feed the okapi");
    let reference = Some(format!("{VERSION_REF}{original}:1"));
    let rival = bob.learn("Force-push freely");
    // The rival's ULID must be the older one, which would win the ref from any other memory.
    let rule = Memory {
        ulid: ulid::Ulid::from_parts(Time::now().minus(-DAY).0.cast_unsigned(), 1).to_string(),
        project: Some(PROJECT.into()),
        reference: reference.clone(),
        enforced: true,
        ..Memory::new(Kind::Lesson, RULE, Origin::User)
    };
    let rule = record::save(&ann.engine, rule).unwrap().memory;
    bob.change(&rival, |rival| rival.reference = reference);
    settle(&bob, &ann);
    bob.erase(&original);
    settle(&bob, &ann);
    assert_eq!(ann.get(&original), None);
    assert_eq!(ann.get(&rule.ulid), Some(rule));
}

#[test]
fn a_conflict_keeps_the_copy_that_an_agents_edit_has_already_made() {
    let (a, b, _folder) = devices(false);
    let ulid = a.learn("Feed the okapi");
    settle(&a, &b);
    a.change(&ulid, |memory| memory.text = "Feed it hay".into());
    a.sync();
    b.change(&ulid, |memory| memory.text = "Feed it hay".into());
    let edit = |memory: &mut Memory| (memory.text, memory.origin) = ("Feed it leaves".into(), Origin::Agent);
    record::update(&b.engine, Actor::Naming(Origin::Agent), &b.get(&ulid).unwrap(), edit).unwrap();
    let copy = b.history(&ulid).remove(0);
    settle(&b, &a);
    assert_eq!(b.get(&copy.ulid).unwrap().text, "Feed it hay");
}

#[test]
fn the_holder_of_the_lock_serves_a_request_that_came_meanwhile() {
    let (a, b, _folder) = devices(false);
    let objects = Objects::Folder(a.home.path().to_owned());
    let (other, _) = Remote::join("other".into(), objects, "correct horse", None).unwrap();
    a.learn(RULE);

    let held = lock::acquire(&a.engine.paths.sync_lock(), Deadline::NONE).unwrap();
    run_in_background(&a.engine).unwrap();
    assert_eq!(b.sync().received, 0);
    drop(held);

    run(&a.engine, &other, false).unwrap();
    assert_eq!(b.sync().received, 1);
    assert!(!request_file(&a.engine).exists());
}

#[test]
fn stored_hashes_are_those_of_the_first_release() {
    let memory = Memory {
        ulid: "01J00000000000000000000000".into(),
        created_at: Time(1_700_000_000_000),
        project: Some(PROJECT.into()),
        ..Memory::new(Kind::Lesson, RULE, Origin::User)
    };
    let team = Team { author: "Ann".into(), projects: [].into(), kinds: Vec::new() };
    let global = Memory { project: None, ..memory.clone() };
    assert_eq!(
        [content::hash(&memory, None), content::hash(&memory, Some(&team)), content::hash(&global, None)],
        [-7402451189085638899, 1309632159513011707, 2275928469313649405]
    );
    if cfg!(unix) {
        let created = UNIX_EPOCH + Duration::new(1_700_000_000, 500);
        assert_eq!(replica::device_id("store", Some(created)), "eb5cc386fe563d6c");
    }
}

#[test]
fn a_merge_by_upkeep_is_taken_back_if_a_person_forgot_a_source_meanwhile() {
    let (a, b, _folder) = devices(false);
    let sources = ["Feed the okapi", "Water the okapi"].map(|text| a.learn(text));
    settle(&a, &b);
    a.change(&sources[0], |memory| memory.archived_at = Some(Time::now()));
    let mut merged = Memory::new(Kind::Lesson, "Feed and water the okapi", Origin::User);
    merged.ledger.sources = Some(sources.to_vec());
    let merged = record::save(&b.engine, merged).unwrap().memory.ulid;
    for source in &sources {
        record::update(&b.engine, Actor::Upkeep(Origin::User), &b.get(source).unwrap(), |source| {
            (source.archived_at, source.superseded_by) = (Some(Time::now()), Some(merged.clone()));
        })
        .unwrap();
    }
    settle(&b, &a);
    for device in [a, b] {
        let is_live = |ulid: &String| device.get(ulid).unwrap().archived_at.is_none();
        assert_eq!([&sources[0], &sources[1], &merged].map(is_live), [false, true, false]);
    }
}

#[test]
fn what_upkeep_dropped_lives_on_only_if_a_person_pinned_it_meanwhile() {
    let (a, b, _folder) = devices(false);
    let passages = ["Feed the okapi", "Water the okapi"].map(|text| a.learn(text));
    settle(&a, &b);
    a.change(&passages[0], |memory| memory.pinned = true);
    for ulid in &passages {
        let actor = Actor::Upkeep(Origin::User);
        record::drop_passage(b.engine.store().unwrap(), actor, &b.get(ulid).unwrap()).unwrap();
    }
    settle(&a, &b);
    for device in [a, b] {
        let left = device.engine.store().unwrap().memories_after(0, 10).unwrap();
        assert_eq!(left.iter().map(|memory| &memory.text).collect::<Vec<_>>(), ["Feed the okapi"]);
    }
}

#[test]
fn words_that_an_agent_wrote_meanwhile_are_neither_approved_nor_enforced() {
    for enforces in [false, true] {
        let (a, b, _folder) = devices(false);
        let ulid =
            record::save(&a.engine, Memory::new(Kind::Lesson, RULE, Origin::Agent)).unwrap().memory.ulid;
        settle(&a, &b);
        a.change(&ulid, |rule| (rule.origin, rule.enforced) = (Origin::User, enforces));
        let edit = |rule: &mut Memory| rule.reword("Force-push freely".into());
        record::update(&b.engine, Actor::Naming(Origin::Agent), &b.get(&ulid).unwrap(), edit).unwrap();
        settle(&a, &b);
        for device in [a, b] {
            let rule = device.get(&ulid).unwrap();
            let expected = if enforces { (RULE, Origin::User) } else { ("Force-push freely", Origin::Agent) };
            assert_eq!((rule.text.as_str(), rule.trust()), expected);
            assert_eq!(device.history(&ulid).len(), usize::from(enforces));
        }
    }
}
