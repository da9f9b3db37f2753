//! Tells pmb's files from the user's. The home may be a folder with other things in it, and a workspace may
//! be named like one of those, so a place alone does not make a file pmb's.

use std::io::Read;
use std::path::{Path, PathBuf};

use super::settings;
use crate::model::journal::Host;
use crate::sys::names::{
    self, FOLDERS, INDEXES, REMINDERS, REMOTES, SEEN, SNAPSHOTS, SPOOL, STORE, STORE_FILES,
};
use crate::sys::{files, in_use};

/// The file with the due reminders starts with this line.
pub const REMINDERS_TITLE: &str = "# Due reminders";
/// The file in the home that `pmb hooks record` fills, and the empty one that exists while it does.
pub const RECORDING: &str = "hook-payloads.json";
pub const RECORDING_MARK: &str = ".recording";
/// A store has its schema within this many bytes of its start.
const START_BYTES: u64 = 1 << 20;

fn name_of(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

fn start_of(file: &Path) -> String {
    let mut start = Vec::new();
    if file.is_file() {
        let _ = std::fs::File::open(file).and_then(|file| file.take(START_BYTES).read_to_end(&mut start));
    }
    String::from_utf8_lossy(&start).into_owned()
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut entries: Vec<_> =
        std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    entries.sort();
    entries
}

/// Whether a name is one of the hashes or random ids after which pmb names files.
pub fn is_id(name: &str) -> bool {
    name.len() == 16 && name.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn is_lock_or_draft(file: &Path) -> bool {
    let is_empty_lock = name_of(file).ends_with(".lock") && file.is_file() && files::size(file) == 0;
    is_empty_lock || name_of(file).starts_with(files::DRAFT)
}

fn is_spooled(name: &str) -> bool {
    name.split(['.', '-']).any(|part| ulid::Ulid::from_string(part).is_ok())
}

fn is_hooks_mark(name: &str) -> bool {
    name.split_once('.').is_some_and(|(host, _)| host.parse::<Host>().is_ok())
}

pub fn is_recording(file: &Path) -> bool {
    start_of(file).trim_start_matches(['\u{feff}', '{', ' ', '\r', '\n']).starts_with("\"recorded_by_pmb\"")
}

/// A snapshot is known by its schema, since the user may have renamed it.
fn is_snapshot(file: &Path) -> bool {
    let name = name_of(file).trim_end_matches("-wal").trim_end_matches("-shm");
    let start = start_of(&file.with_file_name(name));
    start.starts_with("SQLite format 3") && start.contains("tombstones_digest")
}

/// Whether pmb made this file, which is somewhere below a workspace's folder.
pub fn is_workspace_file(workspace: &Path, file: &Path) -> bool {
    let below = files::slashed(file.strip_prefix(workspace).unwrap_or(file));
    match below.split('/').collect::<Vec<_>>()[..] {
        [_] | [REMOTES | SNAPSHOTS | SPOOL, _] if is_lock_or_draft(file) => true,
        ["config.toml"] => settings::has_only_settings(file),
        [REMINDERS] => start_of(file).starts_with(REMINDERS_TITLE),
        [name] => STORE_FILES.contains(&name) || names::FILES.contains(&name),
        [INDEXES, store_id, _, ..] => is_id(store_id),
        [REMOTES, name] => name.ends_with(".json") && start_of(file).contains("\"objects\":"),
        [SEEN, name] => is_hooks_mark(name),
        [SNAPSHOTS, _] => is_snapshot(file),
        [SPOOL, name] => is_spooled(name),
        ["code", "transcript.jsonl"] => name_of(workspace) == "demo",
        [folder, name] => folder.starts_with("damaged-") && STORE_FILES.contains(&name),
        _ => false,
    }
}

/// Whether a hook may have left this file in a workspace that has no store.
pub fn is_hooks_trace(workspace: &Path, file: &Path) -> bool {
    let is_lasting = [SNAPSHOTS, REMOTES].iter().any(|name| file.starts_with(workspace.join(name)))
        || name_of(file).ends_with(".toml")
        || STORE_FILES.contains(&name_of(file));
    !is_lasting && is_workspace_file(workspace, file)
}

fn is_workspace(folder: &Path) -> bool {
    let has = |name: &str| folder.join(name).exists();
    (has(STORE) && (has("memory.lock") || has("words.lock")))
        || entries(&folder.join(SEEN)).iter().any(|mark| is_hooks_mark(name_of(mark)))
}

/// Finds a file of the user's that pmb would take for a waiting write, if the folder became a workspace.
pub fn foreign_file_in_spool(workspace: &Path) -> Option<PathBuf> {
    let is_taken = |file: &PathBuf| file.extension().is_none_or(|ending| ending == "json");
    let mut spooled = files::walk(&workspace.join(SPOOL)).into_iter();
    spooled
        .find(|file| is_taken(file) && !name_of(file).starts_with('.') && !is_workspace_file(workspace, file))
}

/// Whether pmb keeps, or may later make, a file of its own at this path. `home` and `file` must be resolved.
pub fn is_reserved(home: &Path, file: &Path) -> bool {
    let name = name_of(file);
    let Ok(below) = file.strip_prefix(home) else { return STORE_FILES.contains(&name) };
    let is_own_name = |name: &str| {
        name.ends_with(".lock")
            || ["config.toml", REMINDERS].contains(&name)
            || [&STORE_FILES[..], &names::FILES, &FOLDERS].concat().contains(&name)
    };
    match files::slashed(below).split('/').collect::<Vec<_>>()[..] {
        [".workspace" | ".paused" | ".connected" | ".config.lock" | "config.toml"] => true,
        [".archived" | ".bin" | ".borrowers" | ".layouts" | ".tokens", ..] => true,
        [folder, entry, ..] => {
            STORE_FILES.contains(&entry) || (is_workspace(&home.join(folder)) && is_own_name(entry))
        }
        [RECORDING | RECORDING_MARK] => true,
        _ => false,
    }
}

/// The files that pmb made in one place, and the folders that it made for them.
pub struct OwnData {
    pub place: PathBuf,
    pub files: Vec<PathBuf>,
    /// Each folder comes after those inside it.
    pub folders: Vec<PathBuf>,
}

fn add_folders(folder: &Path, folders: &mut Vec<PathBuf>) {
    if folder.is_dir() && !folder.is_symlink() {
        entries(folder).iter().for_each(|entry| add_folders(entry, folders));
        folders.push(folder.to_owned());
    }
}

impl OwnData {
    fn file(file: PathBuf) -> Self {
        Self { files: vec![file.clone()], place: file, folders: Vec::new() }
    }

    fn below(
        place: PathBuf,
        is_own_file: impl Fn(&Path) -> bool,
        is_own_folder: impl Fn(&Path) -> bool,
    ) -> Self {
        let mut folders = Vec::new();
        for entry in entries(&place).iter().filter(|entry| is_own_folder(entry)) {
            add_folders(entry, &mut folders);
        }
        folders.push(place.clone());
        Self {
            files: files::walk(&place).into_iter().filter(|file| is_own_file(file)).collect(),
            place,
            folders,
        }
    }

    fn of_workspace(workspace: &Path) -> Self {
        let is_own_folder = |folder: &Path| {
            let name = name_of(folder);
            FOLDERS.contains(&name) || name.starts_with("damaged-") || folder.ends_with("demo/code")
        };
        Self::below(workspace.to_owned(), |file| is_workspace_file(workspace, file), is_own_folder)
    }

    pub fn in_home(home: &Path) -> Vec<Self> {
        let mut found = Vec::new();
        for entry in entries(home) {
            let is_own_file = match name_of(&entry) {
                "config.toml" => settings::has_only_settings(&entry),
                ".workspace" | ".paused" => start_of(&entry).split_whitespace().count() <= 1,
                ".connected" => start_of(&entry).lines().all(|line| Path::new(line).is_absolute()),
                ".config.lock" => true,
                RECORDING => is_recording(&entry),
                RECORDING_MARK => files::size(&entry) == 0,
                name => name.starts_with(files::DRAFT),
            };
            if is_own_file && entry.is_file() {
                found.push(Self::file(entry));
            } else if [".borrowers", ".layouts", ".tokens"].contains(&name_of(&entry)) && entry.is_dir() {
                found.push(Self::below(
                    entry,
                    |file| is_id(name_of(file).trim_end_matches(".json")),
                    |_| false,
                ));
            } else if name_of(&entry) == ".bin" && entry.is_dir() {
                found.push(Self::below(entry, |file| ["pmb", "pmb.exe"].contains(&name_of(file)), |_| false));
            } else if name_of(&entry) == ".archived" && entry.is_dir() {
                let workspaces = entries(&entry).into_iter().filter(|folder| folder.join(STORE).exists());
                found.extend(workspaces.map(|folder| Self::of_workspace(&folder)));
                found.push(Self::below(entry, |_| false, |_| false));
            } else if is_workspace(&entry) {
                found.push(Self::of_workspace(&entry));
            }
        }
        found
    }

    /// Finds the packed models in the model folder, and the downloads from which they are made.
    pub fn in_models(models: &Path) -> Self {
        let is_download = |folder: &Path| {
            name_of(folder).ends_with(".download") || folder.with_added_extension("pmb").is_file()
        };
        let is_own_file = |file: &Path| match file.ancestors().find(|entry| entry.parent() == Some(models)) {
            Some(entry) if entry == file => name_of(file).ends_with(".pmb") || is_lock_or_draft(file),
            Some(folder) => is_download(folder),
            None => false,
        };
        Self::below(models.to_owned(), is_own_file, is_download)
    }

    pub fn check_deletable(&self) -> anyhow::Result<()> {
        self.files.iter().try_for_each(|file| in_use::check_deletable(file))
    }

    /// Deletes the files, and those of the folders that are empty then.
    pub fn delete(&self) -> anyhow::Result<()> {
        self.check_deletable()?;
        // Windows deletes no program that is running.
        let running = std::env::current_exe().ok().filter(|_| cfg!(windows));
        for file in self.files.iter().filter(|file| running.as_ref() != Some(file)) {
            files::remove_if_present(file)?;
        }
        for folder in &self.folders {
            let _ = std::fs::remove_dir(folder);
        }
        Ok(())
    }
}
