//! Reminders: when one is due, the file that lists the due ones, and the desktop's notice.

use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jiff::{ToSpan, tz::TimeZone};

use crate::config::keys;
use crate::engine::Engine;
use crate::model::{Kind, Memory, Scope, Time};
use crate::record;
use crate::store::Filter;
use crate::sys::{child, deadline::Deadline, files, lock};
use crate::text::{safe, shorten};

const USUAL_HOUR: &str = "09:00";
const TIMES_OF_DAY: [(&str, &str); 5] = [
    ("morning", USUAL_HOUR),
    ("noon", "12:00"),
    ("afternoon", "14:00"),
    ("evening", "18:00"),
    ("midnight", "00:00"),
];
const WEEKDAYS: [&str; 7] = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];

/// "friday 9am", "in 2 hours", "tomorrow at noon" or a date. A day without a time means nine in the morning.
pub fn due_time(text: &str, zone: &TimeZone) -> Result<Time> {
    let unreadable = || {
        format!(
            "cannot read {text:?} as a time: write it like \"friday 9am\", \"in 2 hours\" or 2027-03-01 14:00"
        )
    };
    let (now, lower) = (Time::now().timestamp().to_zoned_datetime(zone.clone()), text.trim().to_lowercase());
    ensure!(
        !lower.is_empty() && lower.len() <= 100 && !(lower.contains('/') && lower.find('/') < Some(4)),
        unreadable()
    );
    let on_the_clock =
        |word| TIMES_OF_DAY.iter().find(|(name, _)| *name == word).map_or(word, |(_, time)| *time);
    let spoken = lower.split([' ', ',']).filter(|word| !["", "in", "on", "the", "this"].contains(word));
    let mut words: Vec<String> = spoken.map(on_the_clock).map(str::to_owned).collect();
    if let Some(at) = words.iter().position(|word| word == "at") {
        words.remove(at);
        let is_bare = words.get(at).is_some_and(|hour| hour.parse::<u8>().is_ok())
            && words.get(at + 1).is_none_or(|next| !next.ends_with('m'));
        is_bare.then(|| words[at].push_str(":00"));
    }
    let has = |marks: &[&str]| words.iter().any(|word| marks.iter().any(|mark| word.contains(mark)));
    let (names_weekday, names_time) = (
        words
            .iter()
            .any(|word| WEEKDAYS.iter().any(|day| word.starts_with(day) && !word.starts_with("month"))),
        has(&[":", "am", "pm"]),
    );
    let is_only_time = names_time
        && words
            .iter()
            .all(|word| word.trim_matches(|c: char| c.is_ascii_digit() || ":apm".contains(c)).is_empty());
    words.extend((!names_time && !has(&["hour", "min", "sec", "now"])).then(|| USUAL_HOUR.to_owned()));
    let span = crate::model::time::length(lower.trim_start_matches("in "), 0).filter(|millis| *millis > 0);
    let due = match Time::span(text, zone) {
        _ if let Some(millis) = span => Time::now().minus(-millis),
        Ok((start, end)) if start == end => start,
        Ok((start, _)) => zone.to_timestamp(start.date(zone).to_datetime(USUAL_HOUR.parse()?))?.into(),
        Err(_) => {
            let parsed = parse_datetime::parse_datetime_at_date(now.clone(), words.join(" ")).ok();
            let due = parsed.and_then(|parsed| parsed.into_zoned()).with_context(unreadable)?;
            let days_on = if due > now {
                0
            } else if names_weekday {
                7
            } else {
                i32::from(is_only_time)
            };
            due.checked_add(days_on.days())?.timestamp().into()
        }
    };
    ensure!(due >= Time::minutes_ago(1), "{text:?} is in the past ({}); give a later time", due.local(zone));
    Ok(due)
}

/// Soonest first.
pub fn all(engine: &Engine, scope: &Scope) -> Result<Vec<Memory>> {
    let mut reminders = engine.store()?.list(&Filter::new(scope, &[Kind::Reminder]), usize::MAX)?;
    reminders.sort_by_key(Memory::due_at);
    Ok(reminders)
}

fn due(engine: &Engine) -> Result<Vec<Memory>> {
    Ok(all(engine, &Scope::All)?.into_iter().filter(Memory::is_due).collect())
}

/// `pending.md` lists the due ones, and is not there when none is.
pub fn write_pending(engine: &Engine) -> Result<()> {
    let line = |reminder: &Memory| {
        let when = reminder.due_at().unwrap_or(reminder.created_at).local(engine.zone());
        format!("- {when}: {} ({})\n", safe::printable(&safe::one_line(&reminder.text)), reminder.ulid)
    };
    let (file, lines) =
        (engine.paths.workspace.join("pending.md"), due(engine)?.iter().map(line).collect::<String>());
    let text = format!("# Due reminders\n\n`pmb remind --done ID` ends one.\n\n{lines}");
    match std::fs::read_to_string(&file) {
        _ if lines.is_empty() => files::remove_if_present(&file),
        Ok(old) if old == text => Ok(()),
        _ => files::write_atomic(&file, text.as_bytes()),
    }
}

/// The text is always an argument or a variable, never part of a script.
fn notifier(engine: &Engine, text: &str) -> Command {
    let own = crate::sys::process::words_of(&engine.config.get(keys::NOTIFY_COMMAND)).unwrap_or_default();
    let balloon = "Add-Type -A System.Windows.Forms, System.Drawing; $n = New-Object Windows.Forms.NotifyIcon; \
        $n.Icon = [Drawing.SystemIcons]::Information; $n.Visible = $true; $n.ShowBalloonTip(9000, 'pmb', $env:PMB_REMINDER, 'Info'); sleep 5";
    let markup_free = text.replace('&', "&amp;").replace('<', "&lt;").replace('\\', "\\\\");
    let words: Vec<&str> = match std::env::consts::OS {
        _ if !own.is_empty() => own.iter().map(String::as_str).chain([text]).collect(),
        "macos" => vec![
            "osascript",
            "-e",
            "on run a",
            "-e",
            "display notification (item 1 of a) with title \"pmb\"",
            "-e",
            "end run",
            text,
        ],
        "windows" => vec!["powershell", "-NoProfile", "-Command", balloon],
        _ => vec!["notify-send", "--app-name=pmb", "--", "pmb", &markup_free],
    };
    let mut command = Command::new(words[0]);
    command.args(&words[1..]).env("PMB_REMINDER", text);
    command
}

/// Shows each due reminder once, and returns those that it showed.
pub fn notify(engine: &Engine) -> Result<Vec<Memory>> {
    let _lock = lock::acquire(&engine.paths.workspace.join("notify.lock"), Deadline::NONE)?;
    write_pending(engine)?;
    let show = |reminder: Memory| {
        let text = format!("Reminder: {}", shorten(&safe::printable(&safe::one_line(&reminder.text)), 300));
        child::output(
            &mut notifier(engine, &text),
            Vec::new(),
            Duration::from_secs(20),
            "install it, or set notify.command",
        )?;
        let now = engine.store()?.memory_named(&reminder.ulid)?;
        Ok(record::update(engine, record::Actor::CHORE, &now, |reminder| reminder.ledger.notified = true)?
            .memory)
    };
    due(engine)?.into_iter().filter(|reminder| !reminder.ledger.notified).map(show).collect()
}
