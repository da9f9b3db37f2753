//! Claude Code's transcripts.

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;

use serde_json::{Value, json};

use super::{Interjections, Reader, Said, Setting, Transcripts, answer, joined, prompt, typed};
use crate::hosts::dialect;
use crate::hosts::payload::parse_object;
use crate::sys::files;

pub const TRANSCRIPTS: Transcripts = Transcripts {
    folders: &["projects"],
    listing: super::listing::FILES,
    new_reader: || Box::<Log>::default(),
    recent_interjections: Some(recent_interjections),
    lags_at_compaction: true,
};

/// Calls that never get a result must not pile up.
const MAX_WAITING: usize = 200;
/// How the result of a refused call starts, and what comes before the user's own words in it.
const REFUSED: &str = "The user doesn't want to proceed";
const USER_SAID: &str = "the user said:";
const QUEUED: &str = "queued_command";
/// How far back the end of a turn looks for what the user typed during it.
const RECENT_BYTES: usize = 512 << 10;

fn is_aside(line: &Value) -> bool {
    ["isSidechain", "isMeta", "isCompactSummary", "isApiErrorMessage"].iter().any(|flag| line[flag] == true)
}

/// What the user typed while the agent was at work, if this line holds that.
fn interjection(line: &Value) -> Option<String> {
    let attachment = &line["attachment"];
    if attachment["type"] == QUEUED {
        let is_typed =
            attachment["commandMode"].as_str().is_none_or(|mode| mode == "prompt") && !is_aside(attachment);
        return if is_typed { typed(&attachment["prompt"]) } else { None };
    }
    // A command can print anything, but its result never starts like a refusal.
    line["message"]["content"].as_array()?.iter().filter(|block| block["is_error"] == true).find_map(
        |result| {
            let output = joined(&result["content"]);
            let words = output.strip_prefix(REFUSED)?.split_once(USER_SAID)?.1;
            typed(&words.split("\n\nNote: The user's next message").next()?.into())
        },
    )
}

/// The interjections at the end of a transcript. No hook is told of the words given with a refusal.
fn recent_interjections(file: &Path) -> Interjections {
    if !file.is_file() {
        return Vec::new();
    }
    let Ok(bytes) = files::map(file) else { return Vec::new() };
    let recent = String::from_utf8_lossy(&bytes[bytes.len().saturating_sub(RECENT_BYTES)..]);
    let lines = recent.lines().filter(|line| line.contains(USER_SAID) || line.contains(QUEUED));
    let lines = lines.filter_map(|line| parse_object(line.as_bytes())).filter(|line| !is_aside(line));
    lines.filter_map(|line| Some((line["timestamp"].as_str()?.parse().ok()?, interjection(&line)?))).collect()
}

#[derive(Default)]
pub struct Log {
    /// Calls by id, until their results come.
    waiting: HashMap<String, Value>,
}

impl Log {
    /// A call is put into the form of a hook's payload, so that both are read alike.
    fn finish(&mut self, result: &Value, details: &Value) -> Option<Said> {
        let id = result["tool_use_id"].as_str()?;
        let mut call = self.waiting.remove(id)?;
        let (output, failed) = (joined(&result["content"]), result["is_error"] == true);
        // Any other error is a call that was refused, and never ran.
        if failed && !output.starts_with("Exit code") {
            return None;
        }
        let payload = json!({
            "hook_event_name": if failed { "PostToolUseFailure" } else { "PostToolUse" },
            "tool_name": call["name"],
            "tool_input": call["input"].take(),
            "tool_response": {"stdout": output, "interrupted": details["interrupted"], "backgroundTaskId": details["backgroundTaskId"]},
        });
        Some(Said::Call(id.to_owned(), dialect::claude::read(&payload).call?))
    }
}

impl Reader for Log {
    fn may_matter(&self, line: &str) -> bool {
        line.contains("\"user\"") || line.contains("\"assistant\"") || line.contains(QUEUED)
    }

    /// A prompt that the user went back to and sent anew has the same parent as the one that it replaces.
    fn rewound(&self, lines: &mut dyn Iterator<Item = String>) -> Vec<Range<usize>> {
        let (mut rewound, mut by_parent, mut is_linked) = (Vec::new(), HashMap::new(), false);
        for (number, text) in lines.enumerate() {
            // Without links between the lines, every prompt would seem to be the first.
            is_linked =
                is_linked || text.contains("\"parentUuid\":\"") || text.contains("\"parentUuid\": \"");
            if !text.contains("\"user\"") || text.contains("\"tool_use_id\"") {
                continue;
            }
            let Some(line) = parse_object(text.trim().as_bytes()) else { continue };
            let Some(parent) = line.get("parentUuid") else { continue };
            if line["type"] != "user" || is_aside(&line) || typed(&line["message"]["content"]).is_none() {
                continue;
            }
            let place = format!("{} {parent}", line["sessionId"]);
            if let Some((start, uuid)) = by_parent.insert(place, (number, line["uuid"].clone()))
                && uuid != line["uuid"]
                && is_linked
            {
                rewound.push(start..number);
            }
        }
        rewound
    }

    fn read(&mut self, mut line: Value, setting: &mut Setting) -> Vec<Said> {
        let interjection = interjection(&line).map(Said::Aside);
        let is_users = line["type"] == "user";
        if is_aside(&line) {
            return Vec::new();
        } else if !(is_users || line["type"] == "assistant") || !line["message"].is_object() {
            return interjection.into_iter().collect();
        }
        let content = line["message"]["content"].take();
        let field = |name: &str| line[name].as_str().filter(|text| !text.is_empty()).map(str::to_owned);
        setting.session = field("sessionId").unwrap_or(std::mem::take(&mut setting.session));
        setting.folder = field("cwd").map_or(std::mem::take(&mut setting.folder), Into::into);
        setting.branch = field("gitBranch");
        let blocks = |kind: &'static str| {
            content.as_array().into_iter().flatten().filter(move |block| block["type"] == kind)
        };
        if !is_users {
            if self.waiting.len() > MAX_WAITING {
                self.waiting.clear();
            }
            self.waiting.extend(
                blocks("tool_use").filter_map(|call| Some((call["id"].as_str()?.to_owned(), call.clone()))),
            );
            return answer(&content).into_iter().collect();
        } else if blocks("tool_result").next().is_some() {
            return blocks("tool_result")
                .filter_map(|result| self.finish(result, &line["toolUseResult"]))
                .chain(interjection)
                .collect();
        }
        let prompt = prompt(&content);
        if prompt.is_some() {
            setting.turn = field("promptId").or_else(|| field("uuid"));
        }
        prompt.into_iter().collect()
    }
}
