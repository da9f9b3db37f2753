//! Tells which thread of Codex a rollout's line belongs to, and when it was first written.
//!
//! Newer forks only point to their parent. Older ones begin with a copy of the parent's rollout, its
//! `session_meta` included, and every copied line has the date of the fork.

use std::path::PathBuf;

use serde_json::Value;

use super::{Setting, is_uuid};
use crate::model::Time;

/// Codex writes a copy in one go, so a pause of this many milliseconds between two lines ends it.
const PAUSE: i64 = 1000;

struct Thread {
    id: String,
    began: Time,
    folder: Option<PathBuf>,
    branch: Option<String>,
    repository: Option<String>,
}

impl Thread {
    fn read(meta: &Value, setting: &Setting) -> Self {
        let text = |value: &Value| value.as_str().map(str::to_owned);
        let id = text(&meta["id"]).unwrap_or_else(|| setting.session.clone());
        let stated = meta["timestamp"].as_str().and_then(|at| at.parse().ok());
        Self {
            began: time_in_id(&id).or(stated).unwrap_or(setting.at),
            id,
            folder: text(&meta["cwd"]).map(PathBuf::from),
            branch: text(&meta["git"]["branch"]),
            repository: text(&meta["git"]["repository_url"]),
        }
    }

    fn enter(&self, setting: &mut Setting) {
        setting.session.clone_from(&self.id);
        setting.branch.clone_from(&self.branch);
        setting.repository.clone_from(&self.repository);
        if let Some(folder) = &self.folder {
            setting.folder.clone_from(folder);
        }
    }
}

/// A UUID of version 7 begins with the time at which it was made.
fn time_in_id(id: &str) -> Option<Time> {
    if !is_uuid(id) || !id[14..].starts_with('7') {
        return None;
    }
    i64::from_str_radix(&id[..13].replace('-', ""), 16).ok().map(Time)
}

#[derive(Default)]
pub struct Threads {
    pub is_subagents: bool,
    /// The file's own thread comes first, then its parent, and so on.
    threads: Vec<Thread>,
    /// The date that the file gives the line before.
    last_written: Time,
    has_paused: bool,
    /// While the lines are copies, this is the nearest known date of their originals.
    copied_at: Option<Time>,
    prompts: usize,
}

impl Threads {
    /// Sets the session, turn and date of a line.
    pub fn follow(&mut self, line: &Value, setting: &mut Setting) {
        let payload = &line["payload"];
        self.has_paused |= self.copied_at.is_some() && setting.at.minus(PAUSE) > self.last_written;
        self.last_written = setting.at;
        let turn = payload["turn_id"].as_str();
        if line["type"] == "session_meta" {
            self.add_thread(payload, setting);
        } else if let Some(turn) = turn.filter(|turn| setting.turn.as_deref() != Some(turn)) {
            let stated = payload["started_at"].as_i64().and_then(|seconds| seconds.checked_mul(1000));
            self.begin_turn(time_in_id(turn).or(stated.map(Time)), setting);
            setting.turn = Some(turn.to_owned());
        } else if payload["type"] == "user_message" && setting.turn.is_none() {
            self.begin_turn(None, setting);
        }
        setting.is_copy = self.copied_at.is_some();
        if let Some(at) = &mut self.copied_at {
            // The copies keep their order.
            *at = Time(at.0.saturating_add(1));
            setting.at = *at;
        }
    }

    fn add_thread(&mut self, meta: &Value, setting: &mut Setting) {
        let thread = Thread::read(meta, setting);
        let is_own = self.threads.first().is_none_or(|own| own.id == thread.id);
        if self.threads.is_empty() {
            self.is_subagents =
                meta["source"].get("subagent").is_some() || meta["thread_source"] == "subagent";
        }
        thread.enter(setting);
        self.copied_at = (!is_own).then_some(thread.began);
        if self.threads.iter().all(|known| known.id != thread.id) {
            self.threads.push(thread);
        }
    }

    /// Decides whether a turn is still a copy, and of which thread.
    fn begin_turn(&mut self, began: Option<Time>, setting: &mut Setting) {
        let (Some(copied_at), [own, ancestors @ ..]) = (self.copied_at, &self.threads[..]) else { return };
        let is_copy = match began {
            Some(began) => began < own.began,
            // No thread is forked before its first turn.
            None => self.prompts == 0 || !self.has_paused,
        };
        if !is_copy {
            own.enter(setting);
            self.copied_at = None;
            return;
        }
        let owner = ancestors.iter().find(|thread| began.is_some_and(|began| thread.began <= began));
        if let Some(owner) = owner.filter(|owner| owner.id != setting.session) {
            owner.enter(setting);
        }
        self.copied_at = Some(began.unwrap_or(copied_at));
    }

    pub fn mark_turn(&mut self, prompt: &str, setting: &mut Setting) {
        self.prompts += 1;
        let oldest = self.threads.last().map_or(&setting.session, |thread| &thread.id);
        setting.turn_mark = Some(match &setting.turn {
            Some(turn) if is_uuid(turn) => format!("{turn} {prompt}"),
            Some(turn) => format!("{oldest} {turn} {prompt}"),
            None => format!("{} {} {prompt}", setting.session, self.prompts),
        });
    }
}
