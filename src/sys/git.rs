//! Which repository a folder is in, and what identifies that repository.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::{deadline::Deadline, files};

/// If the first commit is not found in this time, a repository is identified by its remote and checkout
/// alone.
const ROOT_SEARCH: Duration = Duration::from_millis(100);

/// A working tree. Finding one takes a few `stat` calls; only [`Self::identity`] opens it.
pub struct Checkout {
    pub top: PathBuf,
    pub(super) git_dir: PathBuf,
    /// The git folder that all worktrees of one clone share.
    common_dir: PathBuf,
}

#[derive(Default)]
pub struct Identity {
    /// The remote's host and path, which are the same for every spelling of its address.
    pub remote: Option<String>,
    /// The folder that this one was cloned from, if it is on this machine.
    pub cloned_from: Option<PathBuf>,
    pub root_commit: Option<String>,
}

impl Checkout {
    /// Looks upwards from `folder`. A repository of dotfiles in `home` holds no project.
    pub fn find(folder: &Path, home: &Path) -> Option<Self> {
        folder.ancestors().take_while(|top| *top != home).find_map(Self::at)
    }

    pub fn at(top: &Path) -> Option<Self> {
        let dot_git = top.join(".git");
        let git_dir = if fs::metadata(&dot_git).ok()?.is_dir() {
            dot_git
        } else {
            let link = fs::read_to_string(&dot_git).ok()?;
            files::resolve(&top.join(link.strip_prefix("gitdir:")?.trim()))
        };
        let common_dir = match fs::read_to_string(git_dir.join("commondir")) {
            Ok(link) => files::resolve(&git_dir.join(link.trim())),
            Err(_) => git_dir.clone(),
        };
        git_dir.join("HEAD").exists().then(|| Self { top: top.to_owned(), git_dir, common_dir })
    }

    /// The main working tree, also when this is a linked one.
    pub fn main_folder(&self) -> &Path {
        let is_usual = self.common_dir.file_name().is_some_and(|name| name == ".git");
        match self.common_dir.parent() {
            Some(parent) if is_usual => parent,
            _ => &self.top,
        }
    }

    /// A value that stays the same when this clone is renamed, and differs for a new clone in its place.
    pub fn fingerprint(&self) -> String {
        #[cfg(unix)]
        if let Ok(meta) = fs::metadata(&self.common_dir)
            && let Ok(born) = meta.created()
        {
            return format!("{}-{}", std::os::unix::fs::MetadataExt::ino(&meta), nanos(born));
        }
        #[cfg(windows)]
        if let Ok(born) = fs::metadata(&self.common_dir).and_then(|meta| meta.created()) {
            return nanos(born).to_string();
        }
        self.common_dir.to_string_lossy().into_owned()
    }

    /// A value that changes whenever the identity may have: when a remote is edited or the first commit is
    /// made.
    pub fn stamp(&self) -> String {
        let config = fs::metadata(self.common_dir.join("config")).and_then(|meta| meta.modified());
        format!("{}-{}", config.map_or(0, nanos), self.common_dir.join("logs").exists())
    }

    /// HEAD's log, which grows with each commit and each switch of branches.
    pub fn log_file(&self) -> PathBuf {
        self.git_dir.join("logs/HEAD")
    }

    pub fn branch(&self) -> Option<String> {
        let head = fs::read_to_string(self.git_dir.join("HEAD")).ok()?;
        Some(head.trim().strip_prefix("ref: refs/heads/")?.to_owned())
    }

    /// The branch that was checked out at this time, if git's log shows that it has been left since.
    pub fn branch_left_since(&self, epoch_millis: i64) -> Option<String> {
        let moment = UNIX_EPOCH + Duration::from_millis(u64::try_from(epoch_millis).ok()?);
        if fs::metadata(self.git_dir.join("HEAD")).ok()?.modified().ok()? <= moment {
            return None;
        }
        let since = moment.duration_since(UNIX_EPOCH).ok()?.as_secs();
        let log = fs::read(self.git_dir.join("logs/HEAD")).ok()?;
        String::from_utf8_lossy(&log).lines().find_map(|line| {
            let (entry, branches) = line.split_once("\tcheckout: moving from ")?;
            let at: u64 = entry.rsplit(' ').nth(1)?.parse().ok()?;
            branches.split(' ').next().filter(|_| at >= since).map(str::to_owned)
        })
    }

    pub(super) fn index(&self) -> Option<gix::index::File> {
        gix::index::File::at(self.git_dir.join("index"), gix::hash::Kind::Sha1, true, Default::default()).ok()
    }

    /// Each path in git's index, with the id of its content.
    pub fn tracked(&self) -> Vec<(String, gix::ObjectId)> {
        let Some(index) = self.index() else { return Vec::new() };
        index.entries().iter().map(|entry| (entry.path(&index).to_string(), entry.id)).collect()
    }

    pub fn identity(&self) -> Identity {
        let Ok(repo) = gix::open_opts(&self.git_dir, gix::open::Options::isolated()) else {
            return Identity::default();
        };
        let mut identity = Identity { root_commit: root_commit(&repo), ..Identity::default() };
        match main_remote(&repo) {
            Some(url) if url.scheme == gix::url::Scheme::File => {
                let source = files::resolve(&self.top.join(url.path.to_string()));
                if Self::at(&source).is_some() {
                    identity.cloned_from = Some(source);
                } else {
                    identity.remote = Some(source.to_string_lossy().into_owned());
                }
            }
            Some(url) => identity.remote = Some(plain_address(&url)),
            None => {}
        }
        identity
    }
}

fn nanos(moment: SystemTime) -> u128 {
    moment.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos()
}

/// The address of `origin`, or else of the first remote. Other remotes do not count, because unrelated
/// projects can share an `upstream` template.
fn main_remote(repo: &gix::Repository) -> Option<gix::Url> {
    let config = repo.config_snapshot();
    let address = config.string("remote.origin.url").or_else(|| {
        let name = repo.remote_names().into_iter().next()?;
        config.string(format!("remote.{name}.url").as_str())
    })?;
    gix::url::parse(address.to_string().as_str()).ok()
}

fn plain_address(url: &gix::Url) -> String {
    let host = url.host.as_deref().unwrap_or_default().to_lowercase();
    let host = host.trim_start_matches("ssh.").trim_start_matches("www.");
    let path = url.path.to_string().to_lowercase();
    format!("{host}/{}", path.trim_matches('/').trim_end_matches(".git"))
}

fn root_commit(repo: &gix::Repository) -> Option<String> {
    let deadline = Deadline::after(ROOT_SEARCH);
    let mut commit = repo.head_commit().ok()?;
    while !deadline.has_passed() {
        let Some(parent) = commit.parent_ids().next().map(|id| id.detach()) else {
            return Some(commit.id.to_string());
        };
        commit = repo.find_commit(parent).ok()?;
    }
    None
}
