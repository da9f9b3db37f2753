//! Reminders.

use jiff::{Timestamp, civil::Weekday, tz::TimeZone};

use crate::support::{Home, assert_has, assert_lacks, eventually};

#[test]
fn times_are_read_as_people_say_them_in_their_zone() {
    let (home, zone) = (Home::new(), TimeZone::get("Asia/Tokyo").unwrap());
    home.run(&["config", "set", "time.zone", "Asia/Tokyo"]);
    let due = |at: &str| {
        let seconds = home.json(&["remind", at, "--at", at])["due_at"].as_f64().unwrap() as i64;
        (
            zone.to_datetime(Timestamp::from_second(seconds).unwrap()),
            (seconds - Timestamp::now().as_second() + 30) / 60,
        )
    };
    for at in ["friday 9am", "Friday", "on fri at 9", "friday at 9 am", "friday in the morning"] {
        let (local, minutes) = due(at);
        assert!(
            (local.weekday(), local.hour()) == (Weekday::Friday, 9) && (0..=7 * 1440).contains(&minutes),
            "{at}: {local}"
        );
    }
    for (at, minutes) in [("in 2 hours", 120), ("90m", 90), ("in 45 minutes", 45)] {
        assert_eq!(due(at).1, minutes, "{at}");
    }
    for (at, hour) in [
        ("tomorrow at noon", 12),
        ("friday afternoon", 14),
        ("this evening", 18),
        ("5pm", 17),
        ("00:01", 0),
        ("2099-03-01", 9),
        ("2099-03-01 14:00", 14),
    ] {
        assert_eq!(due(at).0.hour(), hour, "{at}");
    }
    for (at, cause) in
        [("soonish", "cannot read"), ("01/02/2099", "cannot read"), ("2020-01-01", "in the past")]
    {
        assert_has(&home.fail(&["remind", "x", "--at", at]), &[cause]);
    }
}

#[test]
fn a_due_reminder_is_shown_everywhere_until_it_is_done() {
    let home = Home::new();
    home.run(&["remind", "Renew the domain", "--at", "in 3 days"]);
    let id = home.add(&["remind", "Rotate the $(keys)", "--at", "1s"]);
    eventually("it comes due", || home.run(&["remind"]).contains(" due "));
    let shown = home.session("a").start("startup");
    assert_has(&shown, &["Reminders that are due", "Rotate the $(keys)", &id[18..]]);
    assert_lacks(&shown, &["domain"]);

    let without = home.command(&["notify"]).env("PATH", &home.root).output().unwrap();
    assert_has(&String::from_utf8_lossy(&without.stderr), &["is not installed", "notify.command"]);
    home.run(&["config", "set", "notify.command", "sh -c 'echo \"$0\" >> ~/shown'"]);
    assert_eq!([&home.json(&["notify"])["notified"], &home.json(&["notify"])["notified"]], [1, 0]);
    assert_eq!(home.read("shown"), "Reminder: Rotate the $(keys)\n");
    assert_has(&home.read(".pmb/default/pending.md"), &["Rotate the"]);

    home.run(&["remind", "--done", &id]);
    assert_eq!(home.read(".pmb/default/pending.md") + &home.session("b").start("startup"), "");
}
