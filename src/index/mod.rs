//! The word and vector indexes. They follow the store's sequence, may lag, and can be rebuilt.

mod cell_writer;
mod cells;
#[cfg(test)]
mod cells_tests;
mod conversation;
mod holders;
mod members;
mod provided;
mod shortlist;
mod vector_writer;
mod vectors;
mod word_writer;
mod words;

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use anyhow::Result;

pub use holders::Holders;
pub use members::Members;
pub use vectors::Vectors;
pub use words::{Words, author_term, definition_term};

use crate::config::{Paths, own_files};
use crate::embed::{Encoder, Encoders, Model};
use crate::model::{Kind, Memory, Scope, stable_hash};
use crate::store::{Feed, Store};
use crate::sys::{deadline::Deadline, files, lock};

/// The part of an index that holds one project's notes, bulk or code. Two projects could share a
/// number, so every hit is still checked against the store.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub struct Section(u32);

impl Section {
    fn new(project: Option<&str>, part: Part) -> Self {
        Self((stable_hash(project.unwrap_or_default()) as u32) << 2 | part as u32)
    }

    pub fn of(memory: &Memory) -> Self {
        let part = match memory.kind {
            Kind::Code => Part::Code,
            kind if kind.is_bulk() => Part::Bulk,
            _ => Part::Notes,
        };
        Self::new(memory.project.as_deref(), part)
    }

    pub fn in_scope(store: &Store, scope: &Scope, parts: &[Part]) -> Result<Vec<Self>> {
        let projects = match scope {
            Scope::All => store.projects()?.into_iter().map(|project| project.id).collect(),
            Scope::Project(Some(id)) if store.may_read(Some(id)) => vec![id.clone()],
            Scope::Project(_) => Vec::new(),
        };
        let projects = projects.iter().map(|project| Some(project.as_str())).chain([None]);
        Ok(projects.flat_map(|project| parts.iter().map(move |part| Self::new(project, *part))).collect())
    }
}

#[derive(Clone, Copy)]
pub enum Part {
    /// Code is kept apart from the other bulk kinds, so that the prompt hook never pays for it.
    Code = 1,
    Notes = 2,
    Bulk = 3,
}

/// A callback that is told how many changes have been indexed, and how many there were.
pub type Progress<'a> = &'a dyn Fn(u64, u64);

fn words_name() -> String {
    format!("words.{}", crate::text::analyze::VERSION)
}

/// The store knows an index by the name of its folder, or by the stem of its files.
fn name_of(index: &Path) -> Cow<'_, str> {
    index.file_name().unwrap_or_default().to_string_lossy()
}

pub struct Indexes<'a> {
    store: &'a Store,
    encoders: &'a Encoders,
    root: PathBuf,
    /// The folder is named after the store's id, so that another store put in its place never meets these indexes.
    folder: PathBuf,
}

impl<'a> Indexes<'a> {
    pub fn new(paths: &Paths, store: &'a Store, encoders: &'a Encoders) -> Result<Self> {
        Ok(Self { store, encoders, root: paths.indexes(), folder: paths.indexes().join(store.id()?) })
    }

    fn words_folder(&self) -> PathBuf {
        self.folder.join(words_name())
    }

    fn vectors_stem(&self, model: Model) -> PathBuf {
        self.folder.join(self.encoders.stem(model))
    }

    /// An index that is missing or damaged reads as empty, with the whole store as its backlog.
    pub fn words(&self, scope: &Scope, deadline: Deadline) -> Result<Words> {
        Words::open(&self.words_folder(), self.store, scope, deadline)
    }

    /// Opens the vectors of the model in use, if there is one.
    pub fn vectors(&self) -> Result<Option<Vectors>> {
        let Some((model, encoder)) = self.encoders.in_use() else { return Ok(None) };
        Vectors::open(&self.vectors_stem(model), self.store, encoder.centre()).map(Some)
    }

    /// Returns how many changes the word index lacks, and how many the vector index lacks.
    pub fn backlog(&self) -> Result<(i64, i64)> {
        let words = words::mark(&self.words_folder(), self.store, Feed::Memories)?;
        let vectors = match self.encoders.in_use() {
            Some((model, _)) => Some(vectors::mark(&self.vectors_stem(model), self.store, Feed::Memories)?),
            None => None,
        };
        let last = self.store.last_seq()?;
        Ok((last - words.seq, vectors.map_or(0, |vectors| last - vectors.seq)))
    }

    fn folders_of_all_stores(&self) -> impl Iterator<Item = PathBuf> {
        std::fs::read_dir(&self.root).into_iter().flatten().flatten().map(|entry| entry.path())
    }

    /// Tells whether the only word index there is has followed another store than the one in place.
    pub fn are_of_another_store(&self) -> Result<bool> {
        Ok(words::mark(&self.words_folder(), self.store, Feed::Memories)?.seq == 0
            && self.store.last_seq()? > 0
            && self.folders_of_all_stores().any(|folder| words::count(&folder.join(words_name())) > 0))
    }

    /// Counts the memories in the largest word index that the store in place cannot have filled.
    pub fn orphaned_memories(&self) -> Result<u32> {
        let mut most = 0;
        for folder in self.folders_of_all_stores() {
            let memories = words::count(&folder.join(words_name()));
            if folder != self.folder || self.store.last_seq()? == 0 {
                most = most.max(memories);
            }
        }
        Ok(most)
    }

    /// A former store's index may be the only sign that its memories are lost, so that is noted before it goes.
    fn note_orphans(&self) -> Result<()> {
        if self.store.may_have_lost_memories()? {
            let memories = self.orphaned_memories()?;
            if memories > 0 {
                self.store.write(|| self.store.set_formerly_indexed(memories))?;
            }
        }
        Ok(())
    }

    /// Each index has its own lock, so that the word index never waits for hours of embedding.
    fn lock(&self, index: &str, patience: Deadline) -> Result<Option<lock::Lock>> {
        lock::acquire(&self.root.with_file_name(format!("{index}.lock")), patience)
    }

    /// Brings the indexes up to date, except for the vectors of conversations, unless someone else holds its lock until `patience` ends.
    pub fn catch_up(&self, patience: Deadline, progress: Progress) -> Result<()> {
        self.catch_up_words(patience)?;
        // The backlog is checked again after the lock is released, on behalf of any writer who found it taken.
        while self.backlog()?.1 != 0
            && let Some((model, encoder)) = self.encoders.in_use()
        {
            let stem = self.vectors_stem(model);
            if let Encoder::Remote(service, _) = encoder {
                let Some(_lock) = self.lock(provided::PROVIDER_LOCK, patience)? else { break };
                self.catch_up_provided(&stem, service, progress)?;
            } else {
                let Some(_lock) = self.lock("vectors", patience)? else { break };
                vector_writer::catch_up(&stem, self.store, encoder, progress)?;
            }
        }
        Ok(())
    }

    /// Whether the store is so large, and has changed so much, that [`Self::sort_vectors`] has work to do.
    pub fn has_unsorted_vectors(&self) -> Result<bool> {
        let Some((model, _)) = self.encoders.in_use() else { return Ok(false) };
        cell_writer::is_due(&self.vectors_stem(model), self.store)
    }

    /// Sorts a large store's vectors into cells, which takes seconds. Returns whether it did.
    pub fn sort_vectors(&self, patience: Deadline) -> Result<bool> {
        let Some((model, _)) = self.encoders.in_use() else { return Ok(false) };
        if !self.has_unsorted_vectors()? {
            return Ok(false);
        }
        let Some(_lock) = self.lock("vectors", patience)? else { return Ok(false) };
        // Whoever had the lock may have done the work.
        if self.has_unsorted_vectors()? {
            cell_writer::sort(&self.vectors_stem(model), self.store)?;
        }
        Ok(true)
    }

    pub fn catch_up_words(&self, patience: Deadline) -> Result<()> {
        while self.backlog()?.0 != 0 {
            let Some(_lock) = self.lock("words", patience)? else { break };
            // Windows may refuse to remove an old index while another process has it open.
            let _ = self
                .remove_all_but(|path| path.starts_with(&self.folder) && !self.is_former_word_index(path));
            word_writer::catch_up(&self.words_folder(), self.store, Feed::Memories, false)?;
        }
        self.catch_up_turn_words(patience)
    }

    /// Rewrites the indexes so that they keep nothing of what the store no longer has.
    pub fn purge(&self) -> Result<()> {
        self.drop_vectors(false)?;
        self.purge_turns()?;
        let _locks = (self.lock("vectors", Deadline::NONE)?, self.lock("words", Deadline::NONE)?);
        word_writer::catch_up(&self.words_folder(), self.store, Feed::Memories, true)?;
        let Some((model, encoder)) = self.encoders.in_use() else { return Ok(()) };
        let stem = self.vectors_stem(model);
        cell_writer::remove(&stem)?;
        match encoder {
            Encoder::Remote(..) => self.wipe_outdated(&stem),
            _ => vector_writer::catch_up(&stem, self.store, encoder, &|_, _| ()),
        }
    }

    fn remove_all_but(&self, keep: impl Fn(&PathBuf) -> bool) -> Result<()> {
        self.note_orphans()?;
        let entries = [&self.root, &self.folder].into_iter().flat_map(std::fs::read_dir).flatten().flatten();
        for path in entries.map(|entry| entry.path()) {
            // The workspace may have been a folder of the user's, with an `index` of its own.
            let is_own = path.starts_with(&self.folder)
                || path.file_name().is_some_and(|name| own_files::is_id(&name.to_string_lossy()));
            if is_own && path != self.folder && !keep(&path) {
                files::remove_if_present(&path)?;
            }
        }
        Ok(())
    }

    /// The next catch-up builds the word index and the graph from nothing.
    pub fn drop_words(&self) -> Result<()> {
        self.drop_where(|path| self.is_word_index(path))
    }

    fn is_word_index(&self, path: &Path) -> bool {
        path == self.words_folder() || path == self.turn_words_folder()
    }

    /// Whether an earlier release made this word index, with other terms.
    fn is_former_word_index(&self, path: &Path) -> bool {
        let is_of_kind = |present: PathBuf| present.file_stem() == path.file_stem();
        !self.is_word_index(path)
            && [self.words_folder(), self.turn_words_folder()].into_iter().any(is_of_kind)
    }

    /// Drops the vectors of models that are no longer chosen, or with `all` of every model.
    pub fn drop_vectors(&self, all: bool) -> Result<()> {
        let of_memories = self.encoders.in_use().map(|(model, _)| self.vectors_stem(model));
        let chosen = [of_memories, self.turn_vectors_stem()];
        let is_chosen = |path: &Path| chosen.contains(&Some(path.with_extension("")));
        self.drop_where(|path| !self.is_word_index(path) && (all || !is_chosen(path)))
    }

    fn drop_where(&self, is_unwanted: impl Fn(&PathBuf) -> bool) -> Result<()> {
        let mut locks = Vec::new();
        for index in ["vectors", "words", conversation::VECTORS_LOCK, conversation::WORDS_LOCK] {
            locks.push(self.lock(index, Deadline::NONE)?);
        }
        self.remove_all_but(|path| !is_unwanted(path))
    }

    /// Drops any index that fails a full check, so that the next catch-up rebuilds it.
    pub fn drop_damaged(&self) -> Result<()> {
        self.drop_where(|path| self.is_word_index(path) && !word_writer::is_sound(path))
    }
}
