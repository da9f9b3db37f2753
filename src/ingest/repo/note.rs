//! A rule or decision as a file states it, and the memory that it becomes.

use super::{split, words};
use crate::model::repository::{FILES, ON_REQUEST, SOURCE};
use crate::model::{Kind, Memory, Origin, Time, stable_hash};

/// Where a note applies, the widest first.
#[derive(Clone, PartialEq, PartialOrd)]
pub enum Reach {
    Always,
    /// The note applies anywhere, but is not given to every session.
    OnRequest,
    Paths(Vec<String>),
}

pub struct Note {
    pub kind: Kind,
    pub claim: String,
    /// This goes before the claim, and may be empty.
    pub topic: String,
    /// The files that state the note. The first one is cited, at `line`.
    pub files: Vec<String>,
    pub line: usize,
    pub reach: Reach,
    pub date: Option<Time>,
}

impl Note {
    pub fn rule(file: &str, line: usize, claim: String, reach: Reach) -> Self {
        let files = vec![file.to_owned()];
        Self { kind: Kind::Lesson, claim, topic: String::new(), files, line, reach, date: None }
    }

    /// The key stays the same wherever the claim moves, and whatever its case and Markdown.
    pub fn key(&self) -> String {
        let plain = self.claim.to_lowercase().replace(['`', '*'], "");
        format!("{:016x}", stable_hash(plain.trim_end_matches(['.', '!', ';'])))
    }

    /// Takes in another statement of the same claim. Returns false if the two have to stay apart, because
    /// one leaves out files that the other may cover.
    pub fn absorb(&mut self, other: &Self) -> bool {
        match (&mut self.reach, &other.reach) {
            (Reach::Paths(own), Reach::Paths(more)) if own != more => {
                if own.iter().chain(more).any(|glob| glob.starts_with('!')) {
                    return false;
                }
                let new: Vec<String> = more.iter().filter(|glob| !own.contains(glob)).cloned().collect();
                if own.len() + new.len() > crate::record::MAX_PATHS {
                    return false;
                }
                own.extend(new);
            }
            (own, wider) if *wider < *own => *own = wider.clone(),
            _ => {}
        }
        if self.topic != other.topic {
            self.topic.clear();
        }
        if !self.files.contains(&other.files[0]) {
            self.files.push(other.files[0].clone());
        }
        true
    }

    /// A session's start takes the most important notes, so those that always apply come first. All weigh
    /// less than what the user or an agent has stored.
    fn importance(&self) -> f64 {
        match (self.reach == Reach::Always, words::has_any("directive", &self.claim)) {
            (true, true) => 0.7,
            (true, false) => 0.65,
            (false, true) => 0.6,
            (false, false) => 0.55,
        }
    }

    pub fn new_memory(&self, project: &str, reference: String) -> Memory {
        let mut memory = Memory::new(self.kind, "", Origin::Import);
        memory.project = Some(project.to_owned());
        memory.reference = Some(reference);
        memory.provenance.source = Some(SOURCE.to_owned());
        memory.created_at = self.date.map_or(memory.created_at, |date| date.min(memory.created_at));
        self.write_into(&mut memory);
        memory
    }

    /// Sets what the file decides, and leaves the rest, such as tags and cues.
    pub fn write_into(&self, memory: &mut Memory) {
        if !memory.was_reworded() {
            memory.text = split::joined(&self.topic, &self.claim);
        }
        if !memory.pinned {
            memory.importance = self.importance();
        }
        memory.ledger.cite = Some(format!("{}:{}", self.files[0], self.line));
        memory.metadata.insert(FILES.to_owned(), self.files.clone().into());
        memory.annotations.paths = match &self.reach {
            Reach::Paths(paths) => paths.clone(),
            Reach::Always | Reach::OnRequest => Vec::new(),
        };
        if self.reach == Reach::OnRequest {
            memory.metadata.insert(ON_REQUEST.to_owned(), true.into());
        } else {
            memory.metadata.shift_remove(ON_REQUEST);
        }
    }
}
