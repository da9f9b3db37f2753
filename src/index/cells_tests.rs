//! Properties of the cells, on made-up vectors.

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use bytemuck::Zeroable;
use fastrand::Rng;

use super::cells::{self, BITS, Cells, REACH};
use super::shortlist::Shortlist;
use super::vector_writer::Writer;
use super::vectors::{self, Slot};
use super::{Members, Part, Section, Vectors, cell_writer, name_of};
use crate::config::Paths;
use crate::embed::{Embedding, Signs};
use crate::model::memory::MemoryId;
use crate::model::{Kind, Memory, Origin, Time};
use crate::store::{Access, Feed, Mark, Store};
use crate::sys::files;

const PROJECTS: [Option<&str>; 3] = [None, Some("shop"), Some("blog")];

/// An embedding in its stored form, held as `u64`s to keep it aligned.
fn any_embedding(random: &mut Rng) -> Vec<u64> {
    let head = [&0.001_f32.to_ne_bytes()[..], &[0, 0], &(BITS as u16).to_ne_bytes()].concat();
    let values = (0..BITS).map(|_| random.u8(..));
    bytemuck::pod_collect_to_vec(&head.into_iter().chain(values).collect::<Vec<u8>>())
}

struct Indexed {
    _folder: tempfile::TempDir,
    stem: PathBuf,
    store: Store,
    memories: Vec<Memory>,
}

impl Indexed {
    /// The ids start so high that the store counts as large.
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(&Paths::under(folder.path()), Access::Write, Duration::ZERO).unwrap();
        let mut first = Memory { id: REACH as MemoryId, ..Memory::new(Kind::Fact, "First", Origin::User) };
        store.put(&mut first).unwrap();
        Self { stem: folder.path().join("index/model.1"), _folder: folder, store, memories: Vec::new() }
    }

    /// Adds, moves, archives, restores or erases a memory.
    fn change(&mut self, random: &mut Rng) {
        let mut memory = Memory::new([Kind::Fact, Kind::Activity][random.usize(..2)], "Text", Origin::User);
        if !self.memories.is_empty() && random.bool() {
            memory = self.memories.swap_remove(random.usize(..self.memories.len()));
            if random.u8(..4) == 0 {
                return self.store.erase(&memory).unwrap();
            }
        }
        memory.project = PROJECTS[random.usize(..PROJECTS.len())].map(str::to_owned);
        memory.archived_at = (random.u8(..5) == 0).then(Time::now);
        self.store.put(&mut memory).unwrap();
        self.memories.push(memory);
    }

    /// Gives each changed memory a new vector. Without the commit, this is what a killed writer leaves.
    fn embed(&self, random: &mut Rng, commits: bool) {
        let header = vectors::header(&self.stem, &self.store, Feed::Memories).unwrap();
        let mut writer = Writer::open(&self.stem, header).unwrap();
        let goal = self.store.next_mark(&name_of(&self.stem), Feed::Memories, writer.mark()).unwrap();
        for change in self.store.changes_after(writer.mark().seq, 1000).unwrap() {
            let embedding = any_embedding(random);
            let content =
                change.memory.map(|memory| (Section::of(&memory), bytemuck::cast_slice(&embedding)));
            writer.put([(change.id, content)].into_iter(), &[]).unwrap();
        }
        if commits {
            writer.commit(goal).unwrap();
        }
    }

    fn sort(&self) {
        cell_writer::sort(&self.stem, &self.store).unwrap();
    }

    fn is_due(&self) -> bool {
        cell_writer::is_due(&self.stem, &self.store).unwrap()
    }

    fn open(&self) -> Vectors {
        Vectors::open(&self.stem, &self.store, Vec::new()).unwrap()
    }

    fn open_without_cells(&self) -> Vectors {
        let (path, hidden) = (cells::path(&self.stem), self.stem.with_file_name("hidden"));
        std::fs::rename(&path, &hidden).unwrap();
        let vectors = self.open();
        std::fs::rename(&hidden, &path).unwrap();
        vectors
    }

    fn sorted(random: &mut Rng) -> Self {
        let mut indexed = Self::new();
        for _ in 0..60 {
            indexed.change(random);
        }
        indexed.embed(random, true);
        assert!(indexed.is_due());
        indexed.sort();
        assert!(!indexed.is_due());
        indexed
    }
}

fn members(vectors: &Vectors) -> [Members; 2] {
    let sections = |part| vec![Section::new(Some("shop"), part), Section::new(None, part)];
    vectors.members(&[sections(Part::Notes), sections(Part::Bulk)])
}

fn nearest(vectors: &Vectors, members: &Members, query: &[u64]) -> Vec<MemoryId> {
    vectors.nearest(members, &Embedding::read(bytemuck::cast_slice(query)).unwrap(), 4, 6)
}

#[test]
fn small_sections_give_a_whole_scans_results_after_any_changes_and_crashes() {
    let mut random = Rng::with_seed(1);
    let mut indexed = Indexed::sorted(&mut random);
    for _ in 0..40 {
        for _ in 0..random.usize(..6) {
            indexed.change(&mut random);
        }
        let commits = random.u8(..3) > 0;
        if random.u8(..4) > 0 {
            indexed.embed(&mut random, commits);
        }
        if random.u8(..5) == 0 {
            indexed.sort();
        }
        let (by_cells, by_scan) = (indexed.open(), indexed.open_without_cells());
        for (sorted, loose) in members(&by_cells).iter().zip(&members(&by_scan)) {
            assert!(!sorted.sorted.is_empty() && loose.sorted.is_empty());
            assert_eq!(sorted.only(|id| id % 3 > 0).loose, loose.only(|id| id % 3 > 0).loose);
            let query = any_embedding(&mut random);
            assert_eq!(nearest(&by_cells, sorted, &query), nearest(&by_scan, loose, &query));
            let mut sample = Members::sample(std::slice::from_ref(sorted), 1000);
            sample.sort_unstable();
            assert_eq!(sample, loose.loose);
        }
    }
}

#[test]
fn a_reader_keeps_its_cells_while_they_are_replaced_or_removed() {
    let mut random = Rng::with_seed(2);
    let indexed = Indexed::sorted(&mut random);
    let (vectors, query) = (indexed.open(), any_embedding(&mut random));
    let search = || nearest(&vectors, &members(&vectors)[0], &query);
    let before = search();
    assert_eq!(before.len(), 4);
    indexed.sort();
    cell_writer::remove(&indexed.stem).unwrap();
    assert_eq!(search(), before);
}

#[test]
fn cells_that_are_cut_short_or_another_stores_are_ignored_and_made_again() {
    let mut random = Rng::with_seed(3);
    let (own, other) = (Indexed::sorted(&mut Rng::with_seed(3)), Indexed::sorted(&mut random));
    let path = cells::path(&own.stem);
    let whole = std::fs::read(&path).unwrap();
    let mut unusable = vec![Vec::new(), std::fs::read(cells::path(&other.stem)).unwrap()];
    unusable.extend((0..5).map(|_| whole[..random.usize(..whole.len())].to_vec()));
    for bytes in unusable {
        std::fs::write(&path, bytes).unwrap();
        assert!(own.is_due());
        assert!(members(&own.open()).iter().all(|all| all.sorted.is_empty() && !all.loose.is_empty()));
    }
}

#[test]
fn damaged_cells_never_fail_a_search() {
    let mut random = Rng::with_seed(4);
    let indexed = Indexed::sorted(&mut random);
    let path = cells::path(&indexed.stem);
    let whole = std::fs::read(&path).unwrap();
    for round in 0..60 {
        let mut bytes = whole.clone();
        for _ in 0..round * 10 {
            bytes[random.usize(8..whole.len())] = random.u8(..);
        }
        std::fs::write(&path, bytes).unwrap();
        let vectors = indexed.open();
        let members = members(&vectors);
        assert!(Members::sample(&members, 48).len() <= 48);
        let found = nearest(&vectors, &members[0], &any_embedding(&mut random));
        assert!(found.iter().all(|id| vectors.get(*id).is_some()));
    }
}

/// Flips about one in eight of the signs.
fn blurred(signs: [u64; BITS / 64], random: &mut Rng) -> Signs {
    bytemuck::cast(signs.map(|word| word ^ (random.u64(..) & random.u64(..) & random.u64(..))))
}

fn arranged(slots: &[Slot], reach: usize, folder: &Path) -> Rc<Cells> {
    let (rows, cells) = cell_writer::arrange(slots, reach);
    let path = folder.join("cells");
    cell_writer::write(&path, Mark::default(), slots.len(), &rows, &cells).unwrap();
    Rc::new(Cells::if_whole(files::map(&path).unwrap()).unwrap())
}

#[test]
fn a_short_reach_finds_the_nearest_of_a_large_section_and_all_of_a_small_one() {
    const SHORT_REACH: usize = 300;
    let mut random = Rng::with_seed(5);
    let topics: Vec<_> = (0..30).map(|_| std::array::from_fn(|_| random.u64(..))).collect();
    let [large, small] = [Some("shop"), Some("blog")].map(|project| Section::new(project, Part::Notes));
    let mut slots = vec![Slot::zeroed()];
    for _ in 0..1500 {
        let signs = blurred(topics[random.usize(..topics.len())], &mut random);
        let section = if random.u8(..10) == 0 { small } else { large };
        slots.push(Slot { signs, section, size: 1, offset: 0 });
    }
    let folder = tempfile::tempdir().unwrap();
    let cells = arranged(&slots, SHORT_REACH, folder.path());
    for section in [large, small] {
        let sorted = cells.of_section(section).unwrap();
        let all: Vec<MemoryId> = (0..=1500).filter(|id| slots[*id as usize].section == section).collect();
        let search = |query: Signs, count: usize| {
            let mut shortlist = Shortlist::new(query, count);
            sorted.search(&mut shortlist, SHORT_REACH);
            let mut ids: Vec<MemoryId> = shortlist.ids().collect();
            ids.sort_unstable();
            ids
        };
        assert_eq!(Members { loose: Vec::new(), sorted: vec![sorted.clone()] }.only(|_| true).loose, all);
        for topic in &topics {
            let query = blurred(*topic, &mut random);
            assert_eq!(search(query, usize::MAX).len(), all.len().min(SHORT_REACH));
            let mut best = all.clone();
            best.sort_by_key(|id| (slots[*id as usize].signs.distance(&query), *id));
            best[..5].sort_unstable();
            assert_eq!(search(query, 5), best[..5]);
        }
    }
}

#[test]
fn a_section_of_equal_vectors_loses_none_and_is_still_bounded() {
    let section = Section::new(None, Part::Bulk);
    let slots = vec![Slot { section, size: 1, ..Slot::zeroed() }; 501];
    let folder = tempfile::tempdir().unwrap();
    let sorted = arranged(&slots, 100, folder.path()).of_section(section).unwrap();
    assert!(sorted.ids().eq(1..=500));
    let mut shortlist = Shortlist::new(Signs::zeroed(), usize::MAX);
    sorted.search(&mut shortlist, 100);
    assert_eq!(shortlist.ids().count(), 100);
}
