//! Which repository a folder is in, and what identifies that repository.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::{deadline::Deadline, files, remote::Remote};

/// If the first commit is not found in this time, a repository is identified by its remote and checkout
/// alone.
const ROOT_SEARCH: Duration = Duration::from_millis(100);
/// This ends every stamp. Raise it when a clone's keys are made in a new way, so that each clone is read again.
const KEYS_VERSION: u32 = 2;

/// A working tree. Finding one takes a few `stat` calls; only [`Self::identity`] opens it.
pub struct Checkout {
    pub top: PathBuf,
    pub(super) git_dir: PathBuf,
    /// The git folder that all worktrees of one clone share.
    common_dir: PathBuf,
}

#[derive(Default)]
pub struct Identity {
    pub remote: Option<Remote>,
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
        format!("{}-{}-{KEYS_VERSION}", config.map_or(0, nanos), self.common_dir.join("logs").exists())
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
        // The log has whole seconds, so a switch in the same second counts only if none came later.
        let mut in_same_second = None;
        for line in String::from_utf8_lossy(&log).lines() {
            let Some((entry, branches)) = line.split_once("\tcheckout: moving from ") else { continue };
            let at: Option<u64> = entry.rsplit(' ').nth(1).and_then(|at| at.parse().ok());
            let left = branches.split(' ').next().map(str::to_owned);
            if at > Some(since) {
                return left;
            } else if at == Some(since) {
                in_same_second = left;
            }
        }
        in_same_second
    }

    /// The folders of this clone's linked worktrees. git lists a deleted one until it is pruned.
    pub fn worktrees(&self) -> Vec<PathBuf> {
        let mut found = Vec::new();
        for entry in fs::read_dir(self.common_dir.join("worktrees")).into_iter().flatten().flatten() {
            if let Ok(link) = fs::read_to_string(entry.path().join("gitdir")) {
                found.extend(entry.path().join(link.trim()).parent().map(files::resolve));
            }
        }
        found
    }

    /// Tells whether the clone has a branch, or has merged or left one of that name.
    pub fn knows_branch(&self, branch: &str) -> bool {
        let mentions = |file: &str, endings: &[String]| {
            let text = fs::read_to_string(self.common_dir.join(file)).unwrap_or_default();
            endings.iter().any(|ending| text.contains(ending))
        };
        let refs = ["refs/heads", "refs/remotes/origin"].map(|folder| format!("{folder}/{branch}"));
        refs.iter().any(|name| self.common_dir.join(name).is_file())
            || mentions("packed-refs", &refs.map(|name| format!(" {name}\n")))
            || mentions("logs/HEAD", &[format!("\tmerge {branch}:"), format!(" from {branch} to ")])
    }

    pub(super) fn index(&self) -> Option<gix::index::File> {
        gix::index::File::at(self.git_dir.join("index"), gix::hash::Kind::Sha1, true, Default::default()).ok()
    }

    /// Each path in git's index, with the id of its content.
    pub fn tracked(&self) -> Vec<(String, gix::ObjectId)> {
        let Some(index) = self.index() else { return Vec::new() };
        index.entries().iter().map(|entry| (entry.path(&index).to_string(), entry.id)).collect()
    }

    /// `home` has the settings of SSH, which may give a host another name.
    pub fn identity(&self, home: &Path) -> Identity {
        let open = |options| gix::open_opts(&self.git_dir, options).ok();
        // A fault in the user's own settings must not hide the repository.
        let Some(repo) = open(with_user_settings()).or_else(|| open(gix::open::Options::isolated())) else {
            return Identity::default();
        };
        let mut identity = Identity { root_commit: root_commit(&repo), ..Identity::default() };
        let Some(address) = main_remote(&repo) else { return identity };
        match gix::url::parse(address.as_str()).ok() {
            Some(url) if url.scheme == gix::url::Scheme::File => {
                let source = files::resolve(&self.top.join(url.path.to_string()));
                if Self::at(&source).is_some() {
                    identity.cloned_from = Some(source);
                } else {
                    identity.remote = Some(Remote::of_folder(&source));
                }
            }
            Some(url) => {
                identity.remote = Some(Remote::new(&url, rewritten(&repo, &address).as_deref(), home))
            }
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
fn main_remote(repo: &gix::Repository) -> Option<String> {
    let config = repo.config_snapshot();
    let address_of = |name: &str| Some(config.string(format!("remote.{name}.url").as_str())?.to_string());
    address_of("origin").or_else(|| repo.remote_names().iter().find_map(|name| address_of(&name.to_string())))
}

fn with_user_settings() -> gix::open::Options {
    let mut permissions = gix::open::Permissions::isolated();
    permissions.config.user = true;
    permissions.config.git = true;
    permissions.config.includes = true;
    permissions.env.home = gix::sec::Permission::Allow;
    permissions.env.xdg_config_home = gix::sec::Permission::Allow;
    gix::open::Options::isolated().permissions(permissions)
}

/// Applies the longest `insteadOf` that fits the address.
fn rewritten(repo: &gix::Repository, address: &str) -> Option<String> {
    let config = repo.config_snapshot();
    let mut fitting = Vec::new();
    for section in config.sections_by_name("url")? {
        let Some(base) = section.header().subsection_name() else { continue };
        for start in section.values("insteadOf") {
            fitting.extend(address.strip_prefix(&start.to_string()).map(|rest| (base.to_string(), rest)));
        }
    }
    fitting.into_iter().min_by_key(|(_, rest)| rest.len()).map(|(base, rest)| base + rest)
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
