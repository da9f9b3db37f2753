//! What the user changes.

use anyhow::{Result, bail, ensure};
use schemars::JsonSchema;
use serde::Deserialize;

use super::sessions::Heading;
use crate::engine::Place;
use crate::model::{Keyed, Memory};
use crate::ops::duplicates::pairs::{Dedupe, PairView};
use crate::ops::lessons::review::{Decide, Ruling};
use crate::ops::memories::explain::Mark;
use crate::ops::memories::forget::{Archived, Forget, Restore};
use crate::ops::memories::update::Update;
use crate::ops::view::MemoryView;
use crate::ops::{Context, Effect, Operation};
use crate::record;
use crate::record::succession::Succession;
use crate::store::Feedback;

/// The place of a project that the page names by its id. An empty id means the global memories.
fn place_of(context: &Context, id: &str) -> Result<Place> {
    let store = context.engine.store()?;
    if id.is_empty() || store.project(id)?.is_some() {
        return context.place_with_id(Some(id).filter(|id| !id.is_empty()));
    }
    // The project of the server's own folder is stored only once something is written to it.
    let here = context.engine.place(&context.folder)?;
    ensure!(here.project_id().as_deref() == Some(id), "there is no project {id:?}; choose another");
    Ok(here)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AddMemory {
    pub text: String,
    #[serde(default = "add_memory_kind")]
    pub kind: String,
    /// A project's id, or empty for a global memory. Without it, the project that is looked at
    #[serde(default)]
    pub project: Option<String>,
}

fn add_memory_kind() -> String {
    "fact".to_owned()
}

impl Operation for AddMemory {
    const EFFECT: Effect = Effect::Write;
    type Output = MemoryView;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let Self { text, kind, project } = self;
        let place = project.map_or_else(|| context.place(""), |id| place_of(context, &id))?;
        let memory = context.new_memory(kind.parse()?, text, &place);
        context.engine.store()?.write(|| {
            let saved = record::save(&context.engine, memory)?.memory;
            Succession::after(&context.engine, &saved)?;
            Ok(MemoryView::new(context, &saved))
        })
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ListName {
    Tags,
    Cues,
    Paths,
}

/// One item for a list, which leaves alone whatever else the list has by then.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListItem {
    list: ListName,
    item: String,
    #[serde(default)]
    remove: bool,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EditMemory {
    pub id: String,
    #[serde(default)]
    pub text: Option<String>,
    /// The text or value that the edit began from. The edit is refused if someone has changed that since
    #[serde(default)]
    pub was: Option<String>,
    #[serde(default)]
    pub kind: Option<String>,
    /// A project's id, or empty to make the memory global
    #[serde(default)]
    pub project: Option<String>,
    #[serde(default)]
    pub pinned: Option<bool>,
    #[serde(default)]
    pub tags: Option<Vec<String>>,
    #[serde(default)]
    pub cues: Option<Vec<String>>,
    #[serde(default)]
    pub paths: Option<Vec<String>>,
    #[serde(default)]
    pub one: Option<ListItem>,
}

impl EditMemory {
    /// The caller holds a transaction, so nobody else writes between the reading and the change.
    fn save(self, context: &Context) -> Result<Option<Memory>> {
        let Self { id, mut text, was, kind, project, pinned, mut tags, mut cues, mut paths, one } = self;
        let mut old = context.engine.store()?.memory_named(&id)?;
        let present = old.keyed.as_ref().map_or(&old.text, |keyed| &keyed.value);
        ensure!(
            was.is_none_or(|was| was == *present && old.superseded_by.is_none()),
            "someone changed this memory while you were editing it, so your text was not saved"
        );
        if let Some(keyed) = old.keyed.clone()
            && let Some(value) = text.take()
        {
            let new = Memory {
                project: old.project,
                tags: old.tags,
                pinned: old.pinned,
                annotations: old.annotations,
                ..Memory::keyed_fact(Keyed { value, ..keyed }, context.origin)
            };
            old = record::save(&context.engine, new)?.memory;
        }
        if let Some(ListItem { list, item, remove }) = one {
            let (wanted, present) = match list {
                ListName::Tags => (&mut tags, &old.tags),
                ListName::Cues => (&mut cues, &old.annotations.cues),
                ListName::Paths => (&mut paths, &old.annotations.paths),
            };
            let items = wanted.get_or_insert_with(|| present.clone());
            if remove { items.retain(|other| *other != item) } else { items.push(item) }
        }
        let is_dropped = |tag: &String| tags.as_ref().is_some_and(|kept| !kept.contains(tag));
        let update = Update {
            ids: vec![old.ulid],
            text,
            kind: kind.map(|kind| kind.parse()).transpose()?,
            project: project.map(|id| place_of(context, &id).map(|place| place.project_id())).transpose()?,
            pinned,
            cues,
            paths,
            remove_tags: old.tags.into_iter().filter(is_dropped).collect(),
            add_tags: tags.unwrap_or_default(),
            ..Update::default()
        };
        Ok(update.save(context)?.pop())
    }
}

impl Operation for EditMemory {
    const EFFECT: Effect = Effect::Write;
    type Output = Option<MemoryView>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let rewords = self.text.is_some();
        let saved = context.engine.store()?.write(|| self.save(context))?;
        if rewords {
            context.tell_memd(crate::memd::Change::Reworded, saved.as_slice());
        }
        Ok(saved.map(|memory| MemoryView::new(context, &memory)))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ForgetMemory {
    pub id: String,
}

impl Operation for ForgetMemory {
    const EFFECT: Effect = Effect::Write;
    type Output = Option<Archived>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        Ok(Forget(vec![self.id]).run(context)?.pop())
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RestoreMemory {
    pub id: String,
}

impl Operation for RestoreMemory {
    const EFFECT: Effect = Effect::Write;
    type Output = Option<MemoryView>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        Ok(Restore(vec![self.id]).run(context)?.pop())
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DecideLesson {
    pub id: String,
    pub ruling: String,
    #[serde(default)]
    pub text: String,
}

impl Operation for DecideLesson {
    const EFFECT: Effect = Effect::Write;
    type Output = MemoryView;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let Self { id, ruling, text } = self;
        let ruling = match &*ruling {
            "approve" => Ruling::Approve,
            "retire" => Ruling::Retire,
            "reword" => Ruling::Reword(text),
            "enforce" | "relax" => Ruling::Enforce(ruling == "enforce"),
            "promote" => Ruling::Promote,
            _ => bail!("unknown ruling {ruling:?}: use approve, retire, reword, enforce, relax or promote"),
        };
        Decide { id, ruling }.run(context)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SettlePair {
    pub id: i64,
    pub action: String,
}

impl Operation for SettlePair {
    const EFFECT: Effect = Effect::Write;
    type Output = Option<PairView>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let Self { id, action } = self;
        let operation = match &*action {
            "merge" | "merge_reversed" => Dedupe::Merge { id, reverse: action != "merge" },
            "keep" => Dedupe::Keep(id),
            "undo" => Dedupe::Undo(Some(id)),
            _ => bail!("unknown action {action:?}: use merge, merge_reversed, keep or undo"),
        };
        Ok(operation.run(context)?.pop())
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MarkMemory {
    pub id: String,
    pub query: String,
    pub right: bool,
    /// The session in which the prompt was typed
    #[serde(default)]
    pub session: Option<String>,
}

impl Operation for MarkMemory {
    const EFFECT: Effect = Effect::Write;
    type Output = Feedback;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let Self { id, query, right, session } = self;
        let project = match session {
            Some(session) => Heading::named(context, &session)?.project_id,
            None => context.place("")?.project_id(),
        };
        Mark { id, is_right: right, query: Some(query) }.store(context, project)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ClearMark {
    pub id: String,
    pub query: String,
}

impl Operation for ClearMark {
    const EFFECT: Effect = Effect::Write;
    type Output = ();

    fn run(self, context: &Context) -> Result<()> {
        let store = context.engine.store()?;
        store.write(|| store.remove_feedback(&self.query, &store.memory_named(&self.id)?.ulid))
    }
}
