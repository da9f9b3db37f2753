//! A host's record of a conversation, read as a stream. Text that hooks injected is never part of it.

mod claude;
pub mod codex;

use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::payload::ToolCall;
use crate::config::Paths;
use crate::model::Time;
use crate::model::journal::Host;
use crate::sys::files;
use crate::text::intent::{self, Intent};

/// Longer lines hold images.
const MAX_LINE_BYTES: u64 = 16 << 20;

pub enum Said {
    /// Typed by the user.
    Prompt(String),
    Answer(String),
    /// With the id that the hooks get.
    Call(String, ToolCall),
}

/// Where a conversation stands.
#[derive(Clone, Default)]
pub struct Setting {
    pub session: String,
    pub turn: Option<String>,
    pub folder: PathBuf,
    pub branch: Option<String>,
    pub at: Time,
}

trait Reader {
    /// A quick test that spares parsing most of a file.
    fn may_matter(&self, line: &str) -> bool;
    fn read(&mut self, line: Value, setting: &mut Setting) -> Vec<Said>;
}

pub struct Transcript {
    input: Box<dyn BufRead>,
    reader: Box<dyn Reader>,
    ready: std::vec::IntoIter<Said>,
    /// As of the last item.
    pub setting: Setting,
    pub bad_lines: usize,
    pub good_lines: usize,
}

impl Transcript {
    pub fn open(host: Host, file: &Path) -> Result<Self> {
        Self::open_ends(host, file, u64::MAX)
    }

    /// Reads only `bytes` from each end.
    pub fn open_ends(host: Host, file: &Path, bytes: u64) -> Result<Self> {
        let open = || -> Result<Box<dyn Read>> {
            ensure!(file.is_file(), "it is not a file");
            let (head, size) = (std::fs::File::open(file)?, files::size(file));
            if size / 2 <= bytes {
                return Ok(Box::new(files::decoded(head)));
            }
            let mut tail = std::fs::File::open(file)?;
            tail.seek(SeekFrom::Start(size - bytes))?;
            Ok(Box::new(head.take(bytes).chain(&b"\n"[..]).chain(tail)))
        };
        let input = open().with_context(|| format!("cannot read {}", file.display()))?;
        let reader: Box<dyn Reader> = match host {
            Host::Codex => Box::<codex::Rollout>::default(),
            _ => Box::<claude::Log>::default(),
        };
        let session = file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        Ok(Self {
            input: Box::new(BufReader::with_capacity(256 << 10, input)),
            reader,
            ready: Vec::new().into_iter(),
            setting: Setting { session, at: files::modified(file).unwrap_or_default(), ..Setting::default() },
            bad_lines: 0,
            good_lines: 0,
        })
    }

    fn read_line(&mut self, bytes: &[u8]) -> Vec<Said> {
        let text = String::from_utf8_lossy(bytes);
        let text = text.trim();
        if text.starts_with('{') && text.ends_with('}') && !self.reader.may_matter(text) {
            self.good_lines += 1;
        } else if let Some(line) = super::payload::parse_object(text.as_bytes()) {
            self.good_lines += 1;
            self.setting.at =
                line["timestamp"].as_str().and_then(|at| at.parse().ok()).unwrap_or(self.setting.at);
            return self.reader.read(line, &mut self.setting);
        } else if !text.is_empty() {
            self.bad_lines += 1;
        }
        Vec::new()
    }
}

impl Iterator for Transcript {
    type Item = Said;

    fn next(&mut self) -> Option<Said> {
        let mut bytes = Vec::new();
        loop {
            if let Some(said) = self.ready.next() {
                return Some(said);
            }
            bytes.clear();
            match (&mut self.input).take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes).ok()? as u64 {
                0 => return None,
                MAX_LINE_BYTES if !bytes.ends_with(b"\n") => {
                    self.bad_lines += 1;
                    self.input.skip_until(b'\n').ok()?;
                }
                _ => self.ready = self.read_line(&bytes).into_iter(),
            }
        }
    }
}

/// The transcripts of a host's own sessions, without its subagents'.
pub fn all(paths: &Paths, host: Host) -> Vec<PathBuf> {
    let folder = super::agent(host).folder(paths);
    let folders: &[&str] =
        if host == Host::Codex { &["sessions", "archived_sessions"] } else { &["projects"] };
    folders.iter().flat_map(|name| below(&folder.join(name))).collect()
}

pub fn below(folder: &Path) -> Vec<PathBuf> {
    let is_foreign = |part: &std::ffi::OsStr| {
        part == "subagents" || part.to_string_lossy().ends_with("claude-mem-observer-sessions")
    };
    let mut found = files::walk(folder);
    found.retain(|file| {
        file.extension().is_some_and(|ending| ending == "jsonl") && !file.iter().any(is_foreign)
    });
    found.sort();
    found
}

/// The texts of a string or of a list of blocks.
fn texts(content: &Value) -> impl Iterator<Item = &str> {
    let blocks = content.as_array().into_iter().flatten().filter_map(|block| block["text"].as_str());
    content.as_str().into_iter().chain(blocks)
}

fn joined(content: &Value) -> String {
    texts(content).collect::<Vec<_>>().join("\n")
}

/// `None` if the host wrote all of it.
fn prompt(content: &Value) -> Option<Said> {
    let typed =
        texts(content).filter(|text| intent::classify(text) != Intent::Machine).map(intent::without_injected);
    let text = typed.collect::<Vec<_>>().join("\n");
    (!text.trim().is_empty()).then_some(Said::Prompt(text))
}

fn answer(content: &Value) -> Option<Said> {
    let text = intent::without_injected(&joined(content));
    (!text.trim().is_empty()).then_some(Said::Answer(text))
}
