//! The line that asks the agent to store what a prompt taught. The agent has the conversation, so it can
//! tell whether that lasts, and can say it in a sentence that stands alone.

use anyhow::Result;

use super::Kept;
use crate::config::keys;
use crate::engine::Engine;

const STORE_IT: &str = "If this prompt holds a correction, decision or failed approach that later sessions need, \
    store it with pmb's record_batch as one self-contained sentence with cues. Otherwise ignore this.";
/// A session may be asked this many times, and once more for every [`PROMPTS_A_REQUEST`] prompts.
const FREE_REQUESTS: u32 = 3;
const PROMPTS_A_REQUEST: u32 = 5;

/// Writes the request to the agent. Returns `None` if the prompt is not worth one, or if the session has been
/// asked too often.
pub fn request(
    engine: &Engine,
    session: &str,
    is_worth_asking: bool,
    kept: &[Kept],
) -> Result<Option<String>> {
    if !engine.config.get(keys::ASK_AGENT) {
        return Ok(None);
    }
    let words = match kept.iter().find(|kept| !kept.memory().draft) {
        Some(Kept::New(note, _)) if note.keyed.is_none() => format!(
            "pmb stored this {}. Give it three requests that should bring it back: record_batch with the item \
             {{\"id\": \"{}\", \"cues\": [...]}}.",
            note.kind,
            note.short_id()
        ),
        None if is_worth_asking => STORE_IT.to_owned(),
        _ => return Ok(None),
    };
    let store = engine.store()?;
    let asked = store.times_asked(session)?;
    if asked >= FREE_REQUESTS
        && asked >= FREE_REQUESTS + store.session_prompts(session)?.len() as u32 / PROMPTS_A_REQUEST
    {
        return Ok(None);
    }
    Ok(Some(format!("<pmb-request>{words}</pmb-request>")))
}
