//! One pass over a file, which makes the store agree with what has changed in it since the last pass.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use super::catalog::{Catalog, Found, is_forgotten};
use super::checkouts::{self, Contents, Line, Sight};
use super::document::{Document, Piece};
use super::entry::{self, Entry};
use crate::engine::{Engine, Place};
use crate::model::memory::{MEMD, MEMD_CLEANED};
use crate::model::{Memory, Origin, new_ulid};
use crate::recall::freshness;
use crate::record::{self, Actor, Checked};
use crate::store::{self, Store};

/// A transaction takes this many entries, and a pause after it lets hooks write.
const ENTRIES_AT_ONCE: usize = 100;
const PAUSE: Duration = Duration::from_millis(5);
/// A new line is an edit of one that has gone if they share this much of their words or letters.
const MIN_LIKENESS: f64 = 0.6;
/// With more pairs of new and gone lines than this, the file was replaced and not edited.
const MAX_COMPARISONS: usize = 1000;
const COMPARED_BYTES: usize = 400;

/// The entries that a caller has just written through pmb. They alone count as that caller's words.
#[derive(Default)]
pub struct Written(HashMap<String, Origin>);

impl Written {
    pub fn add(&mut self, piece: &Piece, origin: Origin) {
        let document = Document::parse(&piece.raw).without_private();
        self.0.extend(Entry::all(&document).into_iter().map(|entry| (entry.key, origin)));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

struct Pass<'a> {
    catalog: &'a Catalog<'a>,
    written: &'a Written,
    /// The lines that the file had at the last pass, by their keys.
    earlier: HashMap<&'a str, &'a Line>,
    /// The ULID of each key of the file, as far as it is settled.
    settled: HashMap<&'a str, String>,
    /// The ULIDs among those.
    in_use: HashSet<String>,
    /// The ULIDs of the lines that have left the file.
    left: HashSet<String>,
    /// The keys and ULIDs that other checkouts still have.
    elsewhere: HashSet<String>,
}

fn in_transactions<T>(store: &Store, items: &[T], mut step: impl FnMut(&T) -> Result<()>) -> Result<()> {
    for (number, chunk) in items.chunks(ENTRIES_AT_ONCE).enumerate() {
        if number > 0 {
            std::thread::sleep(PAUSE);
        }
        store.write(|| chunk.iter().try_for_each(&mut step))?;
    }
    Ok(())
}

/// An entry that the checks refuse stays in the file, and does not hold up the others.
fn unless_refused(saved: Result<record::Saved>) -> Result<Option<Memory>> {
    match saved {
        Ok(saved) => Ok(Some(saved.memory)),
        Err(error) if store::is_fault(&error) => Err(error),
        Err(_) => Ok(None),
    }
}

fn likeness(one: &str, other: &str) -> f64 {
    let [one, other] = [one, other].map(|text| crate::text::head(text, COMPARED_BYTES).to_lowercase());
    let [own, others]: [HashSet<&str>; 2] = [&one, &other].map(|text| text.split_whitespace().collect());
    let of_words = 2.0 * own.intersection(&others).count() as f64 / (own.len() + others.len()) as f64;
    of_words.max(strsim::sorensen_dice(&one, &other))
}

/// The first release kept no list of a file's lines, but its refs name the checkout.
fn first_contents(catalog: &Catalog) -> Result<Contents> {
    let known = catalog.store.memories_with_ref_start(&entry::reference_start(catalog.place))?;
    let line = |memory: Memory| Line {
        key: String::new(),
        section: memory.metadata_text("section").unwrap_or_default().to_owned(),
        ulid: memory.ulid,
    };
    Ok(Contents { lines: known.into_iter().map(line).collect(), ..Contents::default() })
}

/// Lists the project's other checkouts on this device, and then those whose folder has moved or gone.
fn other_checkouts(catalog: &Catalog) -> Result<(Vec<PathBuf>, Vec<PathBuf>)> {
    let mut visits = checkouts::visits(catalog.store)?;
    visits.retain(|(top, visit)| {
        *top != catalog.place.top && visit.sight.project == catalog.place.project_id()
    });
    Ok(visits.into_iter().map(|(top, _)| top).partition(|top| top.exists()))
}

/// Returns false, and changes nothing, if more than `most` entries need work.
pub fn run(catalog: &Catalog, sight: &Sight, text: &str, written: &Written, most: usize) -> Result<bool> {
    let (store, place) = (catalog.store, catalog.place);
    let document = Document::parse(text).without_private();
    let entries = Entry::all(&document);
    let before = match checkouts::contents(store, &place.top)? {
        Some(contents) => contents,
        None => first_contents(catalog)?,
    };
    let mut pass = Pass {
        catalog,
        written,
        earlier: before.lines.iter().map(|line| (&*line.key, line)).collect(),
        settled: HashMap::new(),
        in_use: HashSet::new(),
        left: HashSet::new(),
        elsewhere: HashSet::new(),
    };

    // Sync may have brought a copy of any entry, or the news that another device's file lacks it.
    let checks_all = (&before.sight.project, &before.sight.received) != (&sight.project, &sight.received);
    let mut changed = Vec::new();
    for entry in &entries {
        match pass.earlier.get(&*entry.key).copied() {
            Some(line) if line.section == entry.section && !checks_all && pass.writer(entry).is_none() => {
                pass.link(entry, &line.ulid);
            }
            _ => changed.push(entry),
        }
    }

    let (others, vanished) = other_checkouts(catalog)?;
    let mut gone = before.lines.clone();
    for top in &vanished {
        gone.extend(checkouts::contents(store, top)?.unwrap_or_default().lines);
    }
    let present: HashSet<&str> = entries.iter().map(|entry| &*entry.key).collect();
    gone.retain(|line| !present.contains(&*line.key));
    if changed.len() + gone.len() > most {
        return Ok(false);
    }
    for line in &mut gone {
        // Its memory may have given way to a copy since.
        if let Some(wording) = catalog.wording(&line.key)? {
            line.ulid = wording.ulid;
        }
        pass.left.insert(line.ulid.clone());
    }
    if !gone.is_empty() {
        for top in others.iter().filter(|top| top.join(super::NAME).exists()) {
            let lines = checkouts::contents(store, top)?.unwrap_or_default().lines;
            pass.elsewhere.extend(lines.into_iter().flat_map(|line| [line.key, line.ulid]));
        }
    }

    pass.settle_all(&changed, &gone, before.branch == place.branch)?;

    let mut lines = Vec::new();
    for entry in &entries {
        if let Some(ulid) = pass.settled.remove(&*entry.key) {
            lines.push(Line { key: entry.key.clone(), section: entry.section.to_owned(), ulid });
        }
    }
    store.write(|| {
        vanished.iter().try_for_each(|top| checkouts::remove(store, top))?;
        let contents = Contents { sight: sight.clone(), branch: place.branch.clone(), lines };
        checkouts::set_contents(store, &place.top, &contents)
    })?;
    Ok(true)
}

impl<'a> Pass<'a> {
    fn settle_all(&mut self, changed: &[&'a Entry<'a>], gone: &[Line], is_same_branch: bool) -> Result<()> {
        let Catalog { engine, store, place, .. } = *self.catalog;
        // A line that has its memory's present words goes first, because it has the best claim to it.
        let (mut reworded, mut new) = (Vec::new(), Vec::new());
        in_transactions(store, changed, |&entry| {
            let Some(fresh) = entry.to_memory(engine, place) else { return Ok(()) };
            match self.catalog.find(entry, &fresh)? {
                Found::Stored(memory) if memory.text == fresh.text => self.keep(entry, *memory, &fresh)?,
                Found::Stored(memory) => reworded.push((entry, memory.ulid)),
                Found::Erased if self.writer(entry).is_some() => self.add(entry, fresh, new_ulid())?,
                Found::Erased => self.link(entry, ""),
                Found::Nothing => new.push(entry),
            }
            Ok(())
        })?;
        in_transactions(store, &reworded, |(entry, ulid)| {
            if !self.keep_reworded(entry, ulid)? {
                new.push(*entry);
            }
            Ok(())
        })?;
        let mut edits = self.edits(&new, gone)?;
        in_transactions(store, &new, |&entry| {
            self.take_new(entry, edits.remove(&*entry.key), is_same_branch)
        })?;
        in_transactions(store, gone, |line| self.set_aside(line))
    }

    fn writer(&self, entry: &Entry) -> Option<Origin> {
        self.written.0.get(&entry.key).copied()
    }

    fn link(&mut self, entry: &'a Entry<'a>, ulid: &str) {
        self.settled.insert(&entry.key, ulid.to_owned());
        self.in_use.insert(ulid.to_owned());
    }

    /// Notes that the entry has the memory's present words.
    fn bind(&mut self, entry: &'a Entry<'a>, memory: &Memory) -> Result<()> {
        self.link(entry, &memory.ulid);
        self.catalog.set_wording(&entry.key, &memory.ulid, memory.trust())
    }

    /// The file is the entry's own source, so this acts with the entry's own trust.
    fn update(&self, old: &Memory, new: Memory) -> Result<Memory> {
        if new == *old {
            return Ok(new);
        }
        let actor = Actor::Upkeep(old.trust().min(new.trust()));
        let saved = record::update(self.catalog.engine, actor, old, |memory| *memory = new);
        Ok(unless_refused(saved)?.unwrap_or_else(|| old.clone()))
    }

    /// Leaves one live memory of an entry that devices or checkouts have each stored, and returns it.
    fn fold_copies(&self, found: Memory) -> Result<Memory> {
        if is_forgotten(&found) || found.is_enforced() {
            return Ok(found);
        }
        let mut copies = self.catalog.copies(&found)?;
        if copies.iter().all(|copy| copy.id != found.id) {
            copies.push(found);
        }
        let first = copies.remove(0);
        let mut kept = first.clone();
        for copy in copies.iter().filter(|copy| !is_forgotten(copy) && !copy.is_enforced()) {
            record::absorb(&mut kept, copy);
            if copy.trust() < kept.trust() && copy.trust() <= Origin::Agent {
                (kept.origin, kept.unvouched) = (copy.origin, false);
            }
            if copy.is_file_entry() && copy.superseded_by.is_none() {
                record::succession::supersede(
                    self.catalog.engine,
                    Actor::Upkeep(copy.trust()),
                    copy,
                    &first,
                )?;
            }
        }
        self.update(&first, kept)
    }

    /// Settles an entry whose memory has the same words.
    fn keep(&mut self, entry: &'a Entry<'a>, found: Memory, fresh: &Memory) -> Result<()> {
        let old = self.fold_copies(found)?;
        let mut new = old.clone();
        if old.is_set_aside() {
            new.archived_at = None;
        }
        if let Some(writer) = self.writer(entry) {
            if is_forgotten(&old) {
                (new.archived_at, new.origin, new.unvouched) = (None, writer, false);
            } else if writer < old.trust() {
                (new.origin, new.unvouched) = (writer, false);
            }
        }
        let section = fresh.metadata_text("section").unwrap_or_default();
        // Only a move counts, or two devices on different branches would change the section in turns.
        let has_moved = self.earlier.get(&*entry.key).is_none_or(|line| line.section != entry.section);
        if has_moved && let Some(earlier) = old.metadata_text("section").filter(|name| *name != section) {
            // Moving a line must not turn the user's own words into a rule, or end one.
            if old.trust() == Origin::Import && old.kind == entry::kind_of(earlier) {
                new.kind = fresh.kind;
            }
            new.metadata.insert("section".to_owned(), section.into());
        }
        if !self.earlier.contains_key(&*entry.key) && old.provenance.source.as_deref() == Some(MEMD_CLEANED) {
            new.provenance.source = Some(MEMD.to_owned());
            new.reference = self.free_reference(fresh)?;
        }
        let memory = self.update(&old, new)?;
        self.bind(entry, &memory)
    }

    /// Settles an entry whose memory has other words by now. Returns false if the entry needs its own.
    fn keep_reworded(&mut self, entry: &'a Entry<'a>, ulid: &str) -> Result<bool> {
        let Some(old) = self.catalog.store.memory_by_ulid(ulid)? else { return Ok(true) };
        let has_arrived = !self.earlier.contains_key(&*entry.key);
        if self.writer(entry).is_some() || (has_arrived && self.in_use.contains(ulid)) {
            return Ok(false);
        }
        let wording = self.catalog.wording(&entry.key)?;
        let trust = wording.map_or(Origin::Import, |wording| wording.trust);
        // An edit that only the store has is newer than any line.
        let follows_files =
            old.trust() == Origin::Import || self.catalog.wording(&entry::key_of(&old.text))?.is_some();
        let is_vacant = old.is_set_aside() || (self.left.contains(ulid) && !self.elsewhere.contains(ulid));
        if has_arrived && follows_files && is_vacant && self.reword(entry, &old, trust)? {
            return Ok(true);
        }
        if old.is_set_aside() {
            self.update(&old, Memory { archived_at: None, ..old.clone() })?;
        }
        self.link(entry, ulid);
        self.catalog.set_wording(&entry.key, ulid, trust)?;
        Ok(true)
    }

    /// Gives a memory the entry's words, and returns whether it could. A file never changes an enforced rule.
    fn reword(&mut self, entry: &'a Entry<'a>, old: &Memory, trust: Origin) -> Result<bool> {
        let Catalog { engine, place, .. } = *self.catalog;
        let Some(fresh) = entry.to_memory(engine, place).filter(|_| !old.is_enforced()) else {
            return Ok(false);
        };
        // With an agent as the actor, the user's earlier words are kept in history.
        let saved = record::update(engine, Actor::Naming(trust.min(Origin::Agent)), old, |memory| {
            memory.reword(fresh.text);
            memory.metadata.shift_remove(freshness::KEY);
            (memory.origin, memory.unvouched, memory.enforced) = (trust, false, false);
            if old.is_set_aside() {
                memory.archived_at = None;
            }
        });
        let Some(memory) = unless_refused(saved)? else { return Ok(false) };
        self.catalog.set_wording(&entry::key_of(&old.text), &old.ulid, old.trust())?;
        self.bind(entry, &memory)?;
        Ok(true)
    }

    /// Maps the key of each new entry that is an edit to the live memory of the line that it replaces.
    fn edits(&self, new: &[&'a Entry<'a>], gone: &[Line]) -> Result<HashMap<&'a str, Memory>> {
        let mut edits = HashMap::new();
        let gone: Vec<&Line> = gone.iter().filter(|line| !self.in_use.contains(&line.ulid)).collect();
        if new.is_empty() || new.len().saturating_mul(gone.len()) > MAX_COMPARISONS {
            return Ok(edits);
        }
        let mut pairs = Vec::new();
        for line in gone {
            let Some(old) = self.own_live_memory(line)? else { continue };
            for &entry in new.iter().filter(|new| new.section == line.section && self.writer(new).is_none()) {
                let score = likeness(entry.text, &old.text);
                if score >= MIN_LIKENESS {
                    pairs.push((score, entry, old.clone()));
                }
            }
        }
        pairs.sort_by(|one, other| other.0.total_cmp(&one.0));
        let mut taken = HashSet::new();
        for (_, entry, old) in pairs {
            if !edits.contains_key(&*entry.key) && taken.insert(old.id) {
                edits.insert(&*entry.key, old);
            }
        }
        Ok(edits)
    }

    fn take_new(&mut self, entry: &'a Entry<'a>, edited: Option<Memory>, is_same_branch: bool) -> Result<()> {
        let Catalog { engine, store, place, .. } = *self.catalog;
        let Some(mut fresh) = entry.to_memory(engine, place) else { return Ok(()) };
        // Two lines may differ only in what redaction takes out.
        if let Some(twin) = self.catalog.copies(&fresh)?.into_iter().next() {
            return self.keep(entry, twin, &fresh);
        }
        if let Some(retired) = self.catalog.retired(&fresh)? {
            let reference = self.free_reference(&fresh)?;
            let back = self.update(&retired, Memory { archived_at: None, reference, ..retired.clone() })?;
            return self.keep(entry, back, &fresh);
        }
        // The memory may have changed since it was paired with this entry.
        if let Some(old) = edited.map(|old| store.memory(old.id)).transpose()?.flatten() {
            // Another branch or checkout still has the earlier words, so there they keep their memory.
            let is_shared = !is_same_branch || self.elsewhere.contains(&old.ulid);
            if !is_shared && self.reword(entry, &old, Origin::Import)? {
                return Ok(());
            }
            (fresh.pinned, fresh.importance, fresh.tags) = (old.pinned, old.importance, old.tags);
            fresh.annotations.paths = old.annotations.paths;
        }
        let ulid = self.catalog.free_ulid(&fresh.text)?;
        self.add(entry, fresh, ulid)
    }

    /// A reworded entry keeps the ref of its first words, so that ref may be taken.
    fn free_reference(&self, fresh: &Memory) -> Result<Option<String>> {
        let is_taken = self.catalog.store.has_ref(fresh.reference.as_deref().unwrap_or_default())?;
        Ok(fresh.reference.clone().filter(|_| !is_taken))
    }

    fn add(&mut self, entry: &'a Entry<'a>, fresh: Memory, ulid: String) -> Result<()> {
        let engine = self.catalog.engine;
        let origin = self.writer(entry).unwrap_or(Origin::Import);
        let memory = Memory { ulid, origin, reference: self.free_reference(&fresh)?, ..fresh };
        let saved =
            Checked::new(engine, memory).and_then(|new| new.replace(engine, Actor::Writing(origin), None));
        match unless_refused(saved)? {
            Some(memory) => self.bind(entry, &memory),
            None => Ok(()),
        }
    }

    /// A note that was moved to another project, cleaned out, or a teammate's own is no longer the line's.
    fn own_live_memory(&self, line: &Line) -> Result<Option<Memory>> {
        let is_own = |memory: &Memory| {
            memory.archived_at.is_none()
                && memory.project == self.catalog.place.project_id()
                && memory.provenance.source.as_deref() != Some(MEMD_CLEANED)
                && (memory.is_file_entry() || memory.trust() == Origin::Import)
        };
        Ok(self.catalog.store.memory_by_ulid(&line.ulid)?.filter(is_own))
    }

    fn set_aside(&self, line: &Line) -> Result<()> {
        let is_held = self.in_use.contains(&line.ulid)
            || self.elsewhere.contains(&line.ulid)
            || (!line.key.is_empty() && self.elsewhere.contains(&line.key));
        if !is_held && let Some(old) = self.own_live_memory(line)? {
            let mut new = old.clone();
            new.set_aside();
            self.update(&old, new)?;
        }
        Ok(())
    }
}

/// Keeps the memories of these pieces live when their lines leave the file.
pub fn keep_without_line(engine: &Engine, place: &Place, actor: Actor, pieces: &[&Piece]) -> Result<()> {
    let catalog = Catalog::new(engine, place)?;
    in_transactions(catalog.store, pieces, |piece| {
        let document = Document::parse(&piece.raw).without_private();
        for entry in Entry::all(&document) {
            let Some(wording) = catalog.wording(&entry.key)? else { continue };
            let Some(memory) = catalog.store.memory_by_ulid(&wording.ulid)? else { continue };
            record::update(engine, actor, &memory, |memory| {
                memory.reference = None;
                memory.provenance.source = Some(MEMD_CLEANED.to_owned());
            })?;
        }
        Ok(())
    })
}
