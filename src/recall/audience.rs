//! The session that receives recalled notes, and which notes that session already knows.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::Result;

use super::instructions::Instructions;
use crate::config::keys;
use crate::engine::Engine;
use crate::model::given::HeldBack;
use crate::model::time::MINUTE;
use crate::model::{Memory, Origin, Time};

/// A tool call is journaled within this long after the note that it stored.
const CALL_TIME: i64 = MINUTE / 6;

/// The receiver of an injection. The default audience knows nothing, which suits a preview.
#[derive(Default)]
pub struct Audience {
    pub session: Option<String>,
    /// The ULIDs of the memories that are already in the session's context.
    pub shown: HashSet<String>,
    /// The session still has its own turns since this time in its context.
    pub remembers_since: Option<Time>,
    /// The files that the session's host loads by itself, such as CLAUDE.md, whether they exist or not.
    instruction_files: Vec<PathBuf>,
    instructions: OnceCell<Instructions>,
    record_calls: OnceCell<Vec<Time>>,
}

impl Audience {
    /// A session that is taken to know nothing.
    pub fn new(session: &str) -> Self {
        Self { session: Some(session.to_owned()), ..Self::default() }
    }

    /// A session with all that it has seen and done since its last compaction.
    pub fn with_context(engine: &Engine, session: &str, instruction_files: Vec<PathBuf>) -> Result<Self> {
        let store = engine.store()?;
        let shown =
            if engine.config.get(keys::REPEAT_GUARD) { store.in_context(session)? } else { HashSet::new() };
        let remembers_since = Some(store.compacted_at(session)?.unwrap_or(Time(i64::MIN)));
        Ok(Self { shown, remembers_since, instruction_files, ..Self::new(session) })
    }

    /// Whether the session was shown this memory, wrote it, or has it in an instruction file.
    pub fn knows(&self, engine: &Engine, memory: &Memory) -> bool {
        self.how_it_knows(engine, memory).is_some()
    }

    pub fn how_it_knows(&self, engine: &Engine, memory: &Memory) -> Option<HeldBack> {
        if self.shown.contains(&memory.ulid) {
            Some(HeldBack::Shown)
        } else if self.has_made(engine, memory) {
            Some(HeldBack::Own)
        } else {
            self.is_loaded_by_host(engine, memory).then_some(HeldBack::Loaded)
        }
    }

    fn has_made(&self, engine: &Engine, memory: &Memory) -> bool {
        let (Some(session), Some(since)) = (&self.session, self.remembers_since) else { return false };
        // An MCP server is not always told the session, but the hook saw each of its calls.
        let was_recorded = || {
            let look_up = || engine.store().and_then(|store| store.record_calls(session)).unwrap_or_default();
            let made_by = |call: &Time| (call.minus(CALL_TIME)..=*call).contains(&memory.created_at);
            memory.origin == Origin::Agent && self.record_calls.get_or_init(look_up).iter().any(made_by)
        };
        let is_own = match &memory.provenance.session {
            Some(made_in) => made_in == session,
            None => was_recorded(),
        };
        is_own && (memory.created_at > since || memory.kind == crate::model::Kind::Session)
    }

    fn is_loaded_by_host(&self, engine: &Engine, memory: &Memory) -> bool {
        if memory.kind.is_bulk() || self.instruction_files.is_empty() {
            return false;
        }
        let instructions = self.instructions.get_or_init(|| Instructions::read(&self.instruction_files));
        (memory.is_repository_note() && instructions.have_file_of(memory, &engine.paths.user_home))
            || instructions.quote(memory)
    }
}
