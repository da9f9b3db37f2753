//! Opens a conversation at the turn that an id leads to.

use anyhow::{Context as _, Result, bail, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::short_id;
use crate::config::keys;
use crate::model::conversation::{KeptTurn, Message};
use crate::model::journal::Host;
use crate::model::{Kind, Memory, Origin};
use crate::ops::view::project_name;
use crate::ops::{Context, Effect, Operation};
use crate::store::{self, Store};

const MAX_ID_BYTES: usize = 1000;
/// A passage may reach into the turn on either side of its own.
pub const USUAL_NEIGHBOURS: u32 = 1;
/// A session's id opens its first turn and so many more.
const USUAL_AFTER_START: u32 = 9;

#[derive(Serialize)]
pub struct Opened {
    pub session: String,
    pub project: Option<String>,
    /// How many turns the whole conversation has.
    pub total: usize,
    /// The number of the turn that the id led to.
    pub opened: usize,
    /// The ids of the turns just before and after those that are listed.
    pub previous: Option<String>,
    pub next: Option<String>,
    pub turns: Vec<TurnView>,
}

#[derive(Serialize)]
pub struct TurnView {
    pub id: String,
    /// Turns count from 1.
    pub number: usize,
    /// The local time at which the turn began.
    pub time: String,
    pub host: Host,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub abridged: bool,
    pub messages: Vec<Message>,
}

/// The user may still read what was kept before conversations were switched off, but an agent may not.
fn may_read(context: &Context) -> bool {
    context.origin == Origin::User || context.engine.config.get(keys::CONVERSATIONS)
}

/// Finds the turn that has this id, if the caller may read it.
pub fn turn_with_id(context: &Context, id: &str) -> Result<Option<KeptTurn>> {
    if may_read(context) { context.engine.store()?.turn_with_id(id) } else { Ok(None) }
}

/// The turn that an id leads to.
pub struct Anchor {
    pub turn: KeptTurn,
    /// The id stood for a whole session, and this is its first turn.
    pub is_start: bool,
}

impl Anchor {
    pub fn find(context: &Context, id: &str) -> Result<Self> {
        ensure!(may_read(context), "conversations are switched off by the setting conversations.enabled");
        let id = id.trim();
        ensure!(!id.is_empty(), "the id is empty; give that of a passage, a session or a memory");
        ensure!(id.len() <= MAX_ID_BYTES, "the id is over the limit of {MAX_ID_BYTES} bytes");
        let store = context.engine.store()?;
        if let Some(turn) = store.turn_with_id(id)? {
            return Ok(Self { turn, is_start: false });
        }
        match store.sessions_starting(id)?.as_slice() {
            [] => {}
            [first, second] if first != id => {
                bail!("several sessions start with {id:?}, such as {first} and {second}; give more of the id")
            }
            [session, ..] => return Self::at_start(store, session),
        }
        match store.memory_named(id) {
            Ok(memory) => Self::of_memory(store, &memory),
            Err(error) if store::is_fault(&error) => Err(error),
            Err(_) => bail!(
                "no passage, kept conversation or memory has the id {id:?}; `pmb conversation` and `pmb recall` \
                show ids"
            ),
        }
    }

    fn at_start(store: &Store, session: &str) -> Result<Self> {
        let turn = store.first_turn(session)?.with_context(|| {
            format!("no conversation of the session {session} is kept; `pmb import` reads past sessions")
        })?;
        Ok(Self { turn, is_start: true })
    }

    fn of_memory(store: &Store, memory: &Memory) -> Result<Self> {
        let id = short_id(&memory.ulid);
        let Some(session) = &memory.provenance.session else {
            bail!("the memory {id} does not come from a conversation; `pmb show {id}` shows it");
        };
        if memory.kind == Kind::Session {
            return Self::at_start(store, session);
        }
        let named = match &memory.provenance.turn {
            Some(name) => store.turn_named(session, name)?,
            None => None,
        };
        // A transcript may call a turn by another name than the hooks did, so the time decides then.
        let turn = if named.is_some() { named } else { store.turn_at(session, memory.created_at)? };
        let Some(turn) = turn else { return Self::at_start(store, session) };
        ensure!(
            !turn.is_erased(),
            "the turn of the memory {id} was erased; `pmb conversation {session}` opens what is left"
        );
        Ok(Self { turn, is_start: false })
    }

    pub fn usual_after(&self) -> u32 {
        if self.is_start { USUAL_AFTER_START } else { USUAL_NEIGHBOURS }
    }

    /// Reads the turn with up to `before` earlier and `after` later ones.
    pub fn open(self, context: &Context, before: u32, after: u32) -> Result<Opened> {
        let store = context.engine.store()?;
        let (session, ulid) = (self.turn.session.clone(), self.turn.ulid.clone());
        let project = self.turn.project.as_deref().map(|id| project_name(context, id));
        let around = store.turns_around(self.turn, before, after)?;
        let ulids = store.turn_ulids(&session)?;
        let place_of = |ulid: &str| {
            ulids.iter().position(|own| own == ulid).context("the conversation has just changed; try again")
        };
        let first = place_of(&around[0].ulid)?;
        let turns: Vec<TurnView> = (first + 1..)
            .zip(around)
            .map(|(number, turn)| TurnView {
                id: short_id(&turn.ulid),
                number,
                time: turn.started_at.local(context.engine.zone()),
                host: turn.host,
                branch: turn.branch,
                files: turn.files,
                abridged: false,
                messages: turn.messages,
            })
            .collect();
        Ok(Opened {
            session,
            project,
            total: ulids.len(),
            opened: place_of(&ulid)? + 1,
            previous: ulids[..first].last().map(|ulid| short_id(ulid)),
            next: ulids.get(first + turns.len()).map(|ulid| short_id(ulid)),
            turns,
        })
    }
}

/// Whole turns, for a person to read.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OpenConversation {
    pub id: String,
    #[serde(default)]
    pub before: Option<u32>,
    #[serde(default)]
    pub after: Option<u32>,
}

impl Operation for OpenConversation {
    const EFFECT: Effect = Effect::Read;
    type Output = Opened;

    fn run(self, context: &Context) -> Result<Opened> {
        let anchor = Anchor::find(context, &self.id)?;
        let after = self.after.unwrap_or(anchor.usual_after());
        anchor.open(context, self.before.unwrap_or(USUAL_NEIGHBOURS), after)
    }
}
