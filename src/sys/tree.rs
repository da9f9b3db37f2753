//! A repository's commits, and how its working tree differs from them.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use gix::ObjectId;
use gix::diff::tree::recorder::Change;

use super::git::Checkout;
use crate::model::Time;

/// Larger files are data, not edits.
const MAX_FILE_BYTES: u64 = 4 << 20;

pub struct Commit {
    pub id: String,
    pub subject: String,
    pub body: String,
    pub author: String,
    pub at: Time,
    pub files: Vec<String>,
}

/// One line of HEAD's log.
pub struct Step {
    pub commit: ObjectId,
    pub at: Time,
    /// Such as `commit (amend)`, `checkout` or `rebase (pick)`.
    pub verb: String,
    /// What follows the verb, such as a commit's subject.
    pub message: String,
}

pub struct Tree {
    pub checkout: Checkout,
    repo: gix::Repository,
}

/// Every file and folder that no ignore file leaves out. Links are not followed.
pub fn walk(top: &Path) -> impl Iterator<Item = ignore::DirEntry> {
    let is_own = |entry: &ignore::DirEntry| {
        entry.file_name() != ".git" && (entry.depth() == 0 || !entry.path().join(".git").exists())
    };
    ignore::WalkBuilder::new(top)
        .hidden(false)
        .require_git(false)
        .sort_by_file_name(Ord::cmp)
        .filter_entry(is_own)
        .build()
        .flatten()
}

impl Tree {
    pub fn open(checkout: Checkout) -> Result<Self> {
        let repo = gix::open_opts(&checkout.git_dir, gix::open::Options::isolated())
            .with_context(|| format!("cannot read the repository {}", checkout.top.display()))?;
        Ok(Self { checkout, repo })
    }

    pub fn log_file(&self) -> PathBuf {
        self.checkout.log_file()
    }

    /// The lines of HEAD's log, oldest first.
    pub fn steps(&self) -> Vec<Step> {
        let log = std::fs::read(self.log_file()).unwrap_or_default();
        let step = |line: &str| {
            let (heading, message) = line.split_once('\t')?;
            let seconds: i64 = heading.rsplit(' ').nth(1)?.parse().ok()?;
            Some(Step {
                commit: heading.split(' ').nth(1)?.parse().ok()?,
                at: Time(seconds.checked_mul(1000)?),
                verb: message.split(':').next()?.to_owned(),
                message: message.split_once(": ").unwrap_or_default().1.to_owned(),
            })
        };
        String::from_utf8_lossy(&log).lines().filter_map(step).collect()
    }

    /// Whether git is in the middle of a rebase, a merge or another change of its own.
    pub fn is_busy(&self) -> bool {
        ["rebase-merge", "rebase-apply", "MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "index.lock"]
            .iter()
            .any(|name| self.checkout.git_dir.join(name).exists())
    }

    fn files_of(&self, commit: Option<ObjectId>) -> HashMap<String, ObjectId> {
        let entries = commit
            .and_then(|id| self.repo.find_commit(id).ok()?.tree().ok()?.traverse().breadthfirst.files().ok());
        entries
            .into_iter()
            .flatten()
            .filter(|entry| entry.mode.is_blob())
            .map(|entry| (entry.filepath.to_string(), entry.oid))
            .collect()
    }

    pub fn commit(&self, id: ObjectId) -> Option<Commit> {
        let commit = self.repo.find_commit(id).ok()?;
        let parent = commit.parent_ids().next().and_then(|id| self.repo.find_commit(id).ok()?.tree().ok());
        let (old, new) = (parent.unwrap_or_else(|| self.repo.empty_tree()), commit.tree().ok()?);
        let (mut changes, kind) = (gix::diff::tree::Recorder::default(), self.repo.object_hash());
        let [old, new] = [&old, &new].map(|tree| gix::objs::TreeRefIter::from_bytes(&tree.data, kind));
        gix::diff::tree(old, new, gix::diff::tree::State::default(), &self.repo.objects, &mut changes)
            .ok()?;
        let file = |change| {
            let (Change::Addition { path, entry_mode, .. }
            | Change::Deletion { path, entry_mode, .. }
            | Change::Modification { path, entry_mode, .. }) = change;
            entry_mode.is_blob().then(|| path.to_string())
        };
        let mut files: Vec<String> = changes.records.into_iter().filter_map(file).collect();
        files.sort();
        Some(Commit {
            id: id.to_string(),
            subject: commit.message().ok()?.summary().to_string(),
            body: commit.message().ok()?.body.map(|body| body.to_string()).unwrap_or_default(),
            author: commit.author().ok()?.name.to_string(),
            at: Time(commit.time().ok()?.seconds.checked_mul(1000)?),
            files,
        })
    }

    /// The commits from HEAD back along the first parents.
    pub fn ancestors(&self) -> impl Iterator<Item = ObjectId> {
        let parent = |id: &ObjectId| Some(self.repo.find_commit(*id).ok()?.parent_ids().next()?.detach());
        std::iter::successors(self.repo.head_id().ok().map(|id| id.detach()), parent)
    }

    /// Each file that differs from HEAD, with the id of its content and the lines that it has gained.
    pub fn edits(&self) -> BTreeMap<String, (String, String)> {
        let mut committed = self.files_of(self.repo.head_id().ok().map(|id| id.detach()));
        let index = self.checkout.index();
        let top = &self.checkout.top;
        let mut edits = BTreeMap::new();
        let indexed_at = super::files::modified(&self.checkout.git_dir.join("index"));
        for entry in walk(top).filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file())) {
            let path =
                entry.path().strip_prefix(top).unwrap_or(entry.path()).to_string_lossy().replace('\\', "/");
            let old = committed.remove(&path);
            let size = super::files::size(entry.path());
            let modified = super::files::modified(entry.path());
            // As git does, trust the index about a file that has not been touched since.
            let known = index.as_ref().and_then(|index| index.entry_by_path(path.as_str().into()));
            let is_untouched = known.is_some_and(|known| {
                Some(known.id) == old
                    && u64::from(known.stat.size) == size
                    && modified < indexed_at
                    && modified.is_some_and(|at| at.0 / 1000 == i64::from(known.stat.mtime.secs))
            });
            if is_untouched || size > MAX_FILE_BYTES {
                continue;
            }
            let Ok(bytes) = std::fs::read(entry.path()) else { continue };
            let before = old
                .and_then(|id| self.repo.find_blob(id).ok())
                .map(|blob| String::from_utf8_lossy(&blob.data).into_owned());
            let now = String::from_utf8_lossy(&bytes);
            if before.as_ref().is_none_or(|before| !before.lines().eq(now.lines())) {
                let had: std::collections::HashSet<&str> =
                    before.iter().flat_map(|text| text.lines()).collect();
                let gained = now
                    .lines()
                    .filter(|line| !had.contains(line) && !bytes.contains(&0))
                    .take(200)
                    .collect::<Vec<_>>()
                    .join("\n");
                edits.insert(path, (format!("{:016x}", crate::model::stable_hash(&now)), gained));
            }
        }
        for path in committed.into_keys() {
            let is_deleted = top.join(&path).symlink_metadata().is_err();
            if is_deleted {
                edits.insert(path, Default::default());
            }
        }
        edits
    }
}
