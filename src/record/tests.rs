//! The write path on a real store, and its rule of trust under random actors and operations.

use super::succession::Succession;
use super::*;
use crate::config::Paths;
use crate::model::time::DAY;
use crate::model::{Keyed, Origin, Refusal, Scope, Time};
use crate::store::{Access, Filter, Shelf};

const USER: Actor = Actor::Naming(Origin::User);
const AGENT: Actor = Actor::Naming(Origin::Agent);

fn engine() -> (tempfile::TempDir, Engine) {
    let folder = tempfile::tempdir().unwrap();
    let engine = Engine::new(Paths::under(folder.path()), Access::Write).unwrap();
    (folder, engine)
}

fn lesson(text: &str, origin: Origin) -> Memory {
    Memory::new(Kind::Lesson, text, origin)
}

fn tomorrow() -> Option<Time> {
    Some(Time::now().minus(-DAY))
}

fn everything(engine: &Engine) -> Vec<Memory> {
    let filter = Filter { shelf: Shelf::Any, ..Filter::new(&Scope::All, Kind::ALL) };
    let mut memories = engine.store().unwrap().list(&filter, usize::MAX).unwrap();
    memories.sort_by_key(|memory| memory.id);
    memories
}

#[test]
fn a_less_trusted_repeat_adds_tags_and_changes_nothing_else() {
    let (_folder, engine) = engine();
    let own = save(&engine, lesson("Never force-push", Origin::User)).unwrap().memory;
    let mut again = Memory {
        expires_at: tomorrow(),
        tags: vec!["git".into()],
        ..lesson("never force-push.", Origin::Agent)
    };
    again.metadata.insert("category".into(), "junk".into());
    save(&engine, again).unwrap();
    assert_eq!(everything(&engine), [Memory { tags: vec!["git".into()], ..own }]);
}

#[test]
fn the_users_repeat_makes_an_agents_note_their_own() {
    let (_folder, engine) = engine();
    save(&engine, Memory { expires_at: tomorrow(), ..lesson("Never force-push", Origin::Agent) }).unwrap();
    let saved = save(&engine, lesson("Never force-push", Origin::User)).unwrap();
    assert_eq!(
        (saved.effect, saved.memory.origin, saved.memory.expires_at),
        (Effect::Updated, Origin::User, None)
    );
}

#[test]
fn an_agent_that_repeats_a_draft_writes_a_note_of_its_own() {
    let (_folder, engine) = engine();
    let draft = save(&engine, Memory { draft: true, ..lesson("Use tabs", Origin::User) }).unwrap().memory;
    let note = save(&engine, lesson("Use tabs", Origin::Agent)).unwrap().memory;
    assert_eq!((note.origin, note.draft), (Origin::Agent, false));
    assert_eq!(everything(&engine), [draft, note]);
}

#[test]
fn an_agent_that_names_an_enforced_rule_is_refused() {
    let (_folder, engine) = engine();
    let rule =
        save(&engine, Memory { enforced: true, ..lesson("Never force-push", Origin::User) }).unwrap().memory;
    let error = archive(&engine, AGENT, &rule).err().unwrap();
    assert!(matches!(error.downcast_ref(), Some(Refusal::Forbidden(_))), "{error}");
    assert!(archive(&engine, USER, &rule).unwrap().memory.archived_at.is_some());
}

#[test]
fn an_agents_edit_of_the_users_words_can_be_undone() {
    let (_folder, engine) = engine();
    let own = save(&engine, lesson("Use tabs", Origin::User)).unwrap().memory;
    update(&engine, AGENT, &own, |note| (note.text, note.origin) = ("Use spaces".into(), Origin::Agent))
        .unwrap();
    let [earlier] = &engine.store().unwrap().versions_of(&own.ulid).unwrap()[..] else { panic!("no copy") };
    let restored = restore(&engine, USER, earlier).unwrap().memory;
    assert_eq!(
        (&*restored.text, restored.origin, restored.is_searchable()),
        ("Use tabs", Origin::User, true)
    );
}

#[test]
fn the_values_of_a_key_form_one_history_in_whatever_order_they_come() {
    let (_folder, engine) = engine();
    for (value, days_ago) in [("Oslo", 2), ("Riga", 1), ("Bern", 3)] {
        let keyed = Keyed { subject: "user".into(), attribute: "city".into(), value: value.into() };
        let created_at = Time::now().minus(days_ago * DAY);
        save(&engine, Memory { created_at, ..Memory::keyed_fact(keyed, Origin::User) }).unwrap();
    }
    let values = history(engine.store().unwrap(), "user.city", &Scope::All).unwrap();
    let states: Vec<_> = values.iter().map(|value| (&*value.text, value.is_searchable())).collect();
    assert_eq!(
        states,
        [("user.city = Bern", false), ("user.city = Oslo", false), ("user.city = Riga", true)]
    );
}

fn random_note(random: &mut fastrand::Rng, origin: Origin) -> Memory {
    let texts =
        ["Always squash commits", "Never squash commits", "Always squash commits, as agreed", "Use tabs"];
    Memory {
        draft: random.u8(..5) == 0,
        enforced: random.u8(..3) == 0,
        pinned: random.u8(..5) == 0,
        expires_at: if random.u8(..4) == 0 { tomorrow() } else { None },
        importance: f64::from(random.u8(..=10)) / 10.0,
        ..lesson(texts[random.usize(..texts.len())], origin)
    }
}

fn change_at_random(random: &mut fastrand::Rng, memory: &mut Memory) {
    match random.u8(..9) {
        0 => memory.text.push_str(" now"),
        1 => memory.expires_at = tomorrow(),
        2 => memory.enforced = !memory.enforced,
        3 => memory.draft = !memory.draft,
        4 => memory.vouch(),
        5 => memory.annotations.paths = vec!["docs/**".into()],
        6 => memory.project = Some("elsewhere".into()),
        7 => memory.origin = Origin::Import,
        _ => (memory.pinned, memory.importance) = (false, 0.0),
    }
}

/// Returns the actor, and whether it named `target`. Refusals are part of the game.
fn act_at_random(random: &mut fastrand::Rng, engine: &Engine, target: &Memory) -> (Actor, bool) {
    let origin = Origin::ALL[random.usize(..Origin::ALL.len())];
    let actor = [Actor::Naming, Actor::Writing, Actor::Upkeep][random.usize(..3)](origin);
    let outcome = match random.u8(..12) {
        0..=4 => {
            let mut note = random_note(random, origin);
            let names_target = random.u8(..4) == 0;
            note.annotations.replaces = names_target.then(|| target.ulid.clone());
            // Only a draft may be replaced by a less trusted note, which restates it.
            let saved = save(engine, note).unwrap().memory;
            if saved.trust() == origin {
                Succession::after(engine, &saved).unwrap();
            }
            return (Actor::Writing(origin), target.draft);
        }
        5..=7 => update(engine, actor, target, |memory| change_at_random(random, memory)).map(drop),
        8 => archive(engine, actor, target).map(drop),
        9 => restore(engine, actor, target).map(drop),
        10 => retire(engine, actor, target),
        _ => engine.store().unwrap().write(|| erase_one(engine.store()?, actor, target)),
    };
    if let Err(error) = outcome {
        assert!(error.is::<Refusal>(), "{error:#}");
    }
    (actor, matches!(actor, Actor::Naming(_)))
}

#[test]
fn no_sequence_of_writes_lets_the_less_trusted_weaken_the_more_trusted() {
    let (mut enforced_seen, mut trusted_seen) = (0, 0);
    for seed in 0..12 {
        let ((_folder, engine), mut random) = (engine(), fastrand::Rng::with_seed(seed));
        for step in 0..80 {
            if everything(&engine).is_empty() {
                save(&engine, random_note(&mut random, Origin::User)).unwrap();
            }
            let before = everything(&engine);
            let target = &before[random.usize(..before.len())];
            let (actor, is_named) = act_at_random(&mut random, &engine, target);
            if matches!(actor, Actor::Naming(Origin::User) | Actor::Writing(Origin::User)) {
                continue;
            }
            let after = everything(&engine);
            for old in &before {
                let new = after.iter().find(|new| new.ulid == old.ulid);
                let case = format!("seed {seed}, step {step}, {actor:?}:\n{old:?}\n{new:?}");
                let holds = new.is_some_and(|new| {
                    new.is_searchable()
                        && (&new.text, &new.project, &new.annotations.paths, new.expires_at, new.trust())
                            == (&old.text, &old.project, &old.annotations.paths, old.expires_at, old.trust())
                });
                if old.is_searchable() && old.is_enforced() {
                    assert!(holds && new.unwrap().is_enforced(), "{case}");
                    enforced_seen += 1;
                }
                let is_bystander = !(is_named && old.id == target.id) && actor.origin() > old.trust();
                if is_bystander && old.is_searchable() {
                    assert!(holds && new.unwrap().importance >= old.importance, "{case}");
                    trusted_seen += 1;
                }
                if let Some(new) = new.filter(|new| actor.origin() > new.trust()) {
                    assert!(old.draft <= new.draft && old.trust() <= new.trust(), "{case}");
                }
                assert!(old.is_enforced() || !new.is_some_and(Memory::is_enforced), "{case}");
            }
        }
    }
    assert!(enforced_seen > 50 && trusted_seen > 200, "{enforced_seen} {trusted_seen}");
}
