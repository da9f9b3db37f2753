//! Reminders: when one is due, the file that lists the due ones, and the desktop's notice.

use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jiff::{ToSpan, tz::TimeZone};

use crate::config::keys;
use crate::config::own_files::{self, REMINDERS_TITLE};
use crate::engine::Engine;
use crate::model::{Kind, Memory, Scope, Time};
use crate::record;
use crate::store::Filter;
use crate::sys::{child, deadline::Deadline, files, lock, names};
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

/// Rewrites a spoken time into words that `parse_datetime` knows: "on friday at 9" gives "friday 9:00".
fn plain_words(lower: &str) -> Vec<String> {
    let on_the_clock =
        |word| TIMES_OF_DAY.iter().find(|(name, _)| *name == word).map_or(word, |(_, time)| *time);
    let spoken = lower.split([' ', ',']).filter(|word| !["", "in", "on", "the", "this"].contains(word));
    let mut words: Vec<String> = spoken.map(on_the_clock).map(str::to_owned).collect();
    if let Some(at) = words.iter().position(|word| word == "at") {
        words.remove(at);
        let is_bare_hour = words.get(at).is_some_and(|hour| hour.parse::<u8>().is_ok())
            && words.get(at + 1).is_none_or(|next| !next.ends_with('m'));
        if is_bare_hour {
            words[at].push_str(":00");
        }
    }
    words
}

/// Reads a spoken time. A weekday or a time of day that has already passed means the next one.
fn spoken_time(lower: &str, zone: &TimeZone) -> Option<Time> {
    let mut words = plain_words(lower);
    let has = |parts: &[&str]| words.iter().any(|word| parts.iter().any(|part| word.contains(part)));
    let is_weekday =
        |word: &String| WEEKDAYS.iter().any(|day| word.starts_with(day)) && !word.starts_with("month");
    let is_clock_time = |word: &String| word.chars().all(|c| c.is_ascii_digit() || ":apm".contains(c));
    let names_time = has(&[":", "am", "pm"]);
    let days_until_next = if words.iter().any(is_weekday) {
        7
    } else {
        i32::from(names_time && words.iter().all(is_clock_time))
    };
    if !names_time && !has(&["hour", "min", "sec", "now"]) {
        words.push(USUAL_HOUR.to_owned());
    }
    let now = Time::now().timestamp().to_zoned_datetime(zone.clone());
    let mut due = parse_datetime::parse_datetime_at_date(now.clone(), words.join(" ")).ok()?.into_zoned()?;
    if due <= now {
        due = due.checked_add(days_until_next.days()).ok()?;
    }
    Some(due.timestamp().into())
}

/// Reads "friday 9am", "in 2 hours", "tomorrow at noon" or a date. A day alone means nine in the morning.
pub fn due_time(text: &str, zone: &TimeZone) -> Result<Time> {
    let unreadable = || {
        format!(
            "cannot read {text:?} as a time: write it like \"friday 9am\", \"in 2 hours\" or 2027-03-01 14:00"
        )
    };
    let lower = text.trim().to_lowercase();
    // A date such as 3/4 is refused, because countries read it differently.
    let is_ambiguous = lower.find('/').is_some_and(|at| at < 4);
    ensure!(!lower.is_empty() && lower.len() <= 100 && !is_ambiguous, unreadable());
    let span = crate::model::time::length(lower.trim_start_matches("in "), 0).filter(|millis| *millis > 0);
    let due = match Time::span(text, zone) {
        _ if let Some(millis) = span => Time::now().minus(-millis),
        Ok((start, end)) if start == end => start,
        Ok((start, _)) => zone.to_timestamp(start.date(zone).to_datetime(USUAL_HOUR.parse()?))?.into(),
        Err(_) => spoken_time(&lower, zone).with_context(unreadable)?,
    };
    ensure!(due >= Time::minutes_ago(1), "{text:?} is in the past ({}); give a later time", due.local(zone));
    Ok(due)
}

/// Lists the reminders, soonest first.
pub fn all(engine: &Engine, scope: &Scope) -> Result<Vec<Memory>> {
    let mut reminders = engine.store()?.list(&Filter::new(scope, &[Kind::Reminder]), usize::MAX)?;
    reminders.sort_by_key(Memory::due_at);
    Ok(reminders)
}

fn due(engine: &Engine) -> Result<Vec<Memory>> {
    Ok(all(engine, &Scope::All)?.into_iter().filter(Memory::is_due).collect())
}

/// Writes the due reminders to `pending.md`, or removes that file if none is due.
pub fn write_pending(engine: &Engine) -> Result<()> {
    let line = |reminder: &Memory| {
        let when = reminder.due_at().unwrap_or(reminder.created_at).local(engine.zone());
        format!("- {when}: {} ({})\n", safe::printable(&safe::one_line(&reminder.text)), reminder.ulid)
    };
    let file = engine.paths.workspace.join(names::REMINDERS);
    if file.exists() && !own_files::is_workspace_file(&engine.paths.workspace, &file) {
        return Ok(());
    }
    let lines: String = due(engine)?.iter().map(line).collect();
    if lines.is_empty() {
        return files::remove_if_present(&file);
    }
    let text = format!("{REMINDERS_TITLE}\n\n`pmb remind --done ID` ends one.\n\n{lines}");
    if std::fs::read_to_string(&file).is_ok_and(|old| old == text) {
        return Ok(());
    }
    files::write_atomic(&file, text.as_bytes())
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
    let mut shown = Vec::new();
    for reminder in due(engine)? {
        if reminder.ledger.notified {
            continue;
        }
        let text = format!("Reminder: {}", shorten(&safe::printable(&safe::one_line(&reminder.text)), 300));
        child::output(
            &mut notifier(engine, &text),
            Vec::new(),
            Duration::from_secs(20),
            "install it, or set notify.command",
        )?;
        // The reminder is read again, because it may have changed while the notice was up.
        let current = engine.store()?.memory_named(&reminder.ulid)?;
        let saved = record::update(engine, record::Actor::CHORE, &current, |reminder| {
            reminder.ledger.notified = true
        })?;
        shown.push(saved.memory);
    }
    Ok(shown)
}
