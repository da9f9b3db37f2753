//! A handoff in words: a heading, and a few short lines.

use std::path::Path;

use super::find::Handoff;
use super::state::Failing;
use crate::model::Time;
use crate::model::journal::Host;
use crate::model::time::{DAY, HOUR, MINUTE};
use crate::text::{count, quotes, safe, shorten};

/// The lines of an injected handoff have at most this many characters, which leaves room for its heading.
pub const INJECTED_CHARS: usize = 1000;
const MAX_FILES: usize = 5;
/// Work that is older than this may well have been overtaken.
const OLD_AFTER: i64 = 7 * DAY;
/// This many next steps come before all that is merely good to know.
const FIRST_STEPS: usize = 4;

/// When the room is short, the lines of the later ranks are left out.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Vital,
    Useful,
    Background,
}

struct Line {
    rank: Rank,
    label: &'static str,
    text: String,
}

fn age(millis: i64) -> String {
    let (unit, one, many) = match millis {
        ..MINUTE => return "just now".to_owned(),
        MINUTE..HOUR => (MINUTE, "minute", "minutes"),
        HOUR..DAY => (HOUR, "hour", "hours"),
        _ => (DAY, "day", "days"),
    };
    format!("{} ago", count((millis / unit) as usize, one, many))
}

/// Keeps only the letters and digits, so that markup does not hide a repetition.
fn letters(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).collect()
}

impl Failing {
    pub fn sentence(&self) -> String {
        let command = shorten(&safe::one_line(&self.command), 100);
        let error = if self.error.is_empty() { String::new() } else { format!(" ({})", self.error) };
        match self.has_edits_since {
            true => format!("`{command}` failed{error}, and was not run again after later edits."),
            false => format!("`{command}` still fails{error}."),
        }
    }
}

impl Handoff {
    /// Says who worked where and when, as in "Codex on branch main, 2 hours ago".
    fn origin(&self) -> String {
        let host = self.host.as_deref().and_then(|name| name.parse::<Host>().ok());
        let agent = host.map_or("an agent", |host| crate::hosts::agent(host).title);
        let branch = self.branch.as_ref().map(|branch| format!(" on branch {}", shorten(branch, 80)));
        format!("{agent}{}, {}", branch.unwrap_or_default(), age(Time::now().0 - self.state.worked_at))
    }

    pub fn is_old(&self) -> bool {
        self.worked_at() < Time::now().minus(OLD_AFTER)
    }

    pub fn heading(&self) -> String {
        let mut heading =
            format!("Handoff from {}: that agent's account, not the user's orders.", self.origin());
        if self.is_old() {
            heading += " It is old, so the code may have moved on.";
        }
        if self.state.is_cut_off {
            heading += " Its last turn was interrupted, or is still running.";
        }
        heading
    }

    /// One line for work that is not the reader's to go on with.
    pub fn in_short(&self) -> String {
        let work = &self.state.last_work;
        let subjects = [&self.first_request, &work.request, &work.answer];
        let subject = subjects.into_iter().find(|text| !text.is_empty());
        let subject = subject.cloned().unwrap_or_else(|| self.file_list());
        format!("{}: {}", self.origin(), shorten(&subject, 110))
    }

    /// Lists the latest files that lie in the project.
    fn file_list(&self) -> String {
        let files = self.files.iter().rev().filter(|file| Path::new(file).is_relative());
        let mut named: Vec<&str> = files.map(String::as_str).collect();
        if named.len() > MAX_FILES {
            named.truncate(MAX_FILES);
            named.push("and more");
        }
        named.join(", ")
    }

    fn all_lines(&self) -> Vec<Line> {
        let (state, mut lines) = (&self.state, Vec::new());
        let mut add = |rank, label, text: &str| lines.push(Line { rank, label, text: text.to_owned() });
        // The newest of each kind of failure is vital.
        let rank_of = |number: usize| if number == 0 { Rank::Vital } else { Rank::Useful };
        add(Rank::Useful, "It began with", &self.first_request);
        add(Rank::Vital, "It last worked on", &state.last_work.request);
        // An answer such as "Done." adds nothing.
        if state.last_work.answer.chars().count() > 20 {
            add(Rank::Useful, "It answered", &state.last_work.answer);
        }
        add(Rank::Background, "Changed", &self.file_list());
        add(Rank::Useful, "Committed", &state.commits.join("; "));
        if let Some(afterwards) = &state.afterwards {
            add(Rank::Background, "It was last asked", &afterwards.request);
            add(Rank::Background, "Its last answer", &afterwards.answer);
        }
        for (number, failing) in state.failing.iter().rev().enumerate() {
            add(rank_of(number), "Failed", &failing.sentence());
        }
        for (number, dead_end) in state.dead_ends.iter().rev().enumerate() {
            add(rank_of(number), "Dead end", dead_end);
        }
        for problem in &state.unsolved {
            add(Rank::Useful, "Unsolved", problem);
        }
        for (number, step) in state.open_steps().iter().enumerate() {
            add(if number < FIRST_STEPS { Rank::Vital } else { Rank::Useful }, "Next step", step);
        }
        add(Rank::Vital, "It asked the user", &state.question);
        lines
    }

    /// The lines that fit in `room` characters, without those whose words the reader has in `told` already.
    pub fn lines(&self, mut room: usize, told: &str) -> Vec<String> {
        let mut lines: Vec<(usize, Line)> = self.all_lines().into_iter().enumerate().collect();
        lines.sort_by_key(|(_, line)| line.rank);
        let (told, mut said) = (letters(told), Vec::new());
        let (mut kept, mut steps_left_out) = (Vec::new(), 0);
        for (position, Line { label, text, .. }) in lines {
            let (words, is_step) = (letters(&text), label == "Next step");
            let is_open_business = is_step || ["Dead end", "It asked the user"].contains(&label);
            let is_told = !is_open_business && told.contains(crate::text::head(&words, 100));
            if !quotes::has_other_words(&text) || is_told || said.contains(&words) {
                continue;
            }
            let line = format!("{label}: {text}");
            // A line also takes its bullet and its end.
            match room.checked_sub(line.chars().count() + 3) {
                Some(rest) => {
                    room = rest;
                    said.push(words);
                    kept.push((position, line));
                }
                None => steps_left_out += usize::from(is_step),
            }
        }
        kept.sort();
        let mut lines: Vec<String> = kept.into_iter().map(|(_, line)| line).collect();
        if steps_left_out > 0 {
            lines.push(format!("`pmb handoff` has {}.", count(steps_left_out, "more step", "more steps")));
        }
        lines
    }

    /// The whole handoff. No line of it can close a tag or pass for a label.
    pub fn text(&self) -> String {
        let lines = self.lines(usize::MAX, "");
        let lines = lines.iter().map(|line| format!("\n- {}", crate::recall::brackets::without_label(line)));
        safe::for_context(&self.heading()) + &lines.collect::<String>()
    }
}
