//! The list of conversations.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::conversation::Speaker;
use crate::model::journal::Host;
use crate::ops::view::project_name;
use crate::ops::{Context, Effect, Operation, check_limit, defaults};
use crate::store::{Conversation, Store};
use crate::text::{head, safe, shorten};

const REQUEST_CHARS: usize = 200;
/// A UUID's first three groups end at these lengths.
const ID_LENGTHS: [usize; 3] = [8, 13, 18];

#[derive(Serialize)]
pub struct Conversations {
    pub total: usize,
    pub next_offset: Option<usize>,
    pub conversations: Vec<ConversationView>,
}

#[derive(Serialize)]
pub struct ConversationView {
    /// A start of the session's id that no other session has.
    pub id: String,
    pub session: String,
    pub project: Option<String>,
    pub host: Host,
    pub branch: Option<String>,
    pub turns: usize,
    /// The day and the moment at which the last turn ended.
    pub date: String,
    pub timestamp: f64,
    /// What the user asked first.
    pub request: String,
}

impl ConversationView {
    /// Returns `None` if the conversation has been erased since it was listed.
    pub fn new(context: &Context, listed: Conversation) -> Result<Option<Self>> {
        let store = context.engine.store()?;
        let Some(first) = store.first_turn(&listed.session)? else { return Ok(None) };
        let asked = first.messages.iter().find(|message| message.speaker == Speaker::User);
        let request = asked.or(first.messages.first()).map_or("", |message| &message.text);
        Ok(Some(Self {
            id: distinct_start(store, &listed.session)?.to_owned(),
            request: shorten(&safe::one_line(request), REQUEST_CHARS),
            project: first.project.as_deref().map(|id| project_name(context, id)),
            host: first.host,
            branch: first.branch,
            turns: listed.turns,
            date: listed.ended_at.date(context.engine.zone()).to_string(),
            timestamp: listed.ended_at.epoch_seconds(),
            session: listed.session,
        }))
    }
}

fn distinct_start<'a>(store: &Store, session: &'a str) -> Result<&'a str> {
    for length in ID_LENGTHS {
        let start = head(session, length);
        if store.sessions_starting(start)?.len() == 1 {
            return Ok(start);
        }
    }
    Ok(session)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListConversations {
    #[serde(default = "defaults::number::<50>")]
    pub limit: usize,
    #[serde(default)]
    pub offset: usize,
    #[serde(default)]
    pub all_projects: bool,
}

impl Operation for ListConversations {
    const EFFECT: Effect = Effect::Read;
    type Output = Conversations;

    fn run(self, context: &Context) -> Result<Conversations> {
        let store = context.engine.store()?;
        let limit = check_limit("limit", self.limit)?;
        let all = store.conversations(&context.scope(self.all_projects)?)?;
        let total = all.len();
        let mut conversations = Vec::new();
        for listed in all.into_iter().skip(self.offset).take(limit) {
            conversations.extend(ConversationView::new(context, listed)?);
        }
        let next_offset = Some(self.offset.saturating_add(limit)).filter(|next| *next < total);
        Ok(Conversations { total, next_offset, conversations })
    }
}
