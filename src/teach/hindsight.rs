//! Stores the decisions and failed approaches that the agent or the optional LLM finds in past sessions.

use anyhow::{Context as _, Result, bail, ensure};
use serde_json::Value;

use crate::engine::Engine;
use crate::llm::share_in;
use crate::model::conversation::KeptTurn;
use crate::model::line::Fields;
use crate::model::memory::PAST_SESSION;
use crate::model::{Kind, Memory, Scope};
use crate::record::{Checked, Effect, Saved};
use crate::text::analyze::terms;
use crate::text::{safe, tail};

/// An item with this field cites a turn.
pub const FROM_TURN: &str = "from_turn";

/// An injection shows this much of a note.
const MAX_CHARS: usize = 600;
const MIN_TERMS: usize = 3;
/// The cited turn must have this share of a note's words.
const MIN_GROUNDED: f32 = 0.4;
/// Two notes of one turn say the same if each has this share of the other's words.
const MIN_REPEATED: f32 = 0.8;
/// Such a note ranks below one that was stored while the work was done.
const IMPORTANCE: f64 = 0.7;

pub fn offered_turn(engine: &Engine, scope: &Scope, id: &str) -> Result<KeptTurn> {
    let short_id = tail(id.trim(), 8).to_uppercase();
    let turn = engine.store()?.offered_turn(&short_id)?;
    turn.filter(|turn| scope.sees_project(turn.project.as_deref())).with_context(|| {
        format!("the backlog has offered no turn {short_id:?}; give the id of a turn in its past_session")
    })
}

/// A note that has passed every check, with the turn that it cites.
pub struct Finding {
    note: Checked,
    turn: KeptTurn,
}

impl Finding {
    pub fn read(engine: &Engine, scope: &Scope, item: Value) -> Result<Self> {
        let mut fields = Fields::new(item)?;
        let turn = offered_turn(engine, scope, &fields.text(&[FROM_TURN])?.unwrap_or_default())?;
        let kind = match fields.text(&["type"])?.unwrap_or_default().trim().to_lowercase().parse() {
            Ok(kind @ (Kind::Decision | Kind::Failure)) => kind,
            _ => bail!("an item with from_turn has the type decision or failure"),
        };
        let text = safe::one_line(&fields.text(&["content"])?.context("it has no content")?);
        let cues = fields.lines("cues")?;
        ensure!(
            fields.0.values().all(Value::is_null),
            "an item with from_turn takes only type, content and cues besides"
        );
        ensure!(text.chars().count() <= MAX_CHARS, "the content is over the limit of {MAX_CHARS} characters");
        let said: Vec<&str> = turn.messages.iter().map(|message| message.text.as_str()).collect();
        ensure!(
            terms(&text).len() >= MIN_TERMS && share_in(&text, &said.join("\n")) >= MIN_GROUNDED,
            "turn {} does not say this; cite the turn that does, and write a sentence in its words and language",
            turn.short_id()
        );

        let mut note = Memory { kind, importance: IMPORTANCE, ..turn.as_memory(text) };
        note.ulid = crate::model::new_ulid();
        note.provenance.source = Some(PAST_SESSION.to_owned());
        note.ledger.cite = Some(format!("conversation {}", turn.short_id()));
        note.annotations.cues = cues;
        Ok(Self { note: Checked::new(engine, note)?, turn })
    }

    /// Finds a stored note that says the same. One that the user has put away counts too, and so stays away.
    fn repeated(&self, engine: &Engine) -> Result<Option<Memory>> {
        let (store, new) = (engine.store()?, self.note.memory());
        if let Some(same) = store.same_text(new)?.pop() {
            return Ok(Some(same));
        }
        let says_the_same = |old: &Memory| {
            (old.kind, &old.ledger.cite) == (new.kind, &new.ledger.cite)
                && share_in(&old.text, &new.text).min(share_in(&new.text, &old.text)) >= MIN_REPEATED
        };
        Ok(store.session_memories(&self.turn.session)?.into_iter().find(says_the_same))
    }

    /// Also marks the session as read up to the cited turn, so that a reply which breaks off loses nothing.
    pub fn save(self, engine: &Engine) -> Result<Saved> {
        engine.store()?.mark_read_to(&self.turn)?;
        match self.repeated(engine)? {
            Some(memory) => Ok(Saved { memory, effect: Effect::Unchanged, superseded: Vec::new() }),
            None => self.note.save(engine),
        }
    }
}
