//! The addresses of a git remote, brought into one form of a host and a path.

use std::path::Path;

use super::files;

/// A suffix after one of these, as in `github.com-work`, names one of the user's accounts.
const TOP_DOMAINS: [&str; 5] = ["com", "org", "net", "io", "dev"];
const FORGES: [&str; 4] = ["github.com", "gitlab.com", "bitbucket.org", "codeberg.org"];
const MAX_INCLUDE_DEPTH: usize = 3;

/// The spellings by which one remote is known.
pub struct Remote {
    /// The host and path as they are written, without the scheme, user and port.
    pub written: String,
    /// The forms that other clones may share. The first means most on another machine.
    pub common: Vec<String>,
}

impl Remote {
    pub fn of_folder(folder: &Path) -> Self {
        let written = folder.to_string_lossy().into_owned();
        Self { common: vec![written.clone()], written }
    }

    /// Returns `None` for an address that is a folder, or no address.
    pub fn parse(address: &str, home: &Path) -> Option<Self> {
        let url = on_a_host(address)?;
        Some(Self::new(&url, None, home))
    }

    /// `rewritten` is what git's `insteadOf` makes of the address.
    pub(super) fn new(url: &gix::Url, rewritten: Option<&str>, home: &Path) -> Self {
        let host = url.host.as_deref().unwrap_or_default();
        let written = plain_address(host, url);
        let used = rewritten.and_then(on_a_host).unwrap_or_else(|| url.clone());
        let reached = common_form(&plain_address(&real_host(&used, home), &used));
        // An alias means nothing elsewhere, but a real host may be rewritten to a mirror of this machine's.
        let is_alias = !host.contains('.') || without_account(host).is_some();
        let mut common = vec![common_form(&written)];
        common.insert(usize::from(!is_alias), reached);
        Self { written, common }
    }
}

fn on_a_host(address: &str) -> Option<gix::Url> {
    gix::url::parse(address).ok().filter(|url| url.host.is_some())
}

/// Projects are stored under this spelling, so it must never change.
fn plain_address(host: &str, url: &gix::Url) -> String {
    let host = host.to_lowercase();
    let host = host.trim_start_matches("ssh.").trim_start_matches("www.");
    let path = url.path.to_string().to_lowercase();
    format!("{host}/{}", path.trim_matches('/').trim_end_matches(".git"))
}

/// Evens out the hosts that give one repository different paths for HTTPS and for SSH.
pub fn common_form(plain: &str) -> String {
    let plain = percent_encoding::percent_decode_str(plain).decode_utf8_lossy();
    let Some((host, path)) = plain.split_once('/').filter(|(host, _)| !host.is_empty()) else {
        return plain.into_owned();
    };
    let host = host.trim_start_matches("altssh.");
    let mut parts: Vec<&str> = path.split('/').collect();
    let account = host.strip_suffix(".visualstudio.com");
    if host == "dev.azure.com" || account.is_some() {
        parts.retain(|part| !["defaultcollection", "_git", "_ssh", "_full", "_optimized"].contains(part));
        match account {
            Some("vs-ssh") | None if parts.len() == 4 && parts[0] == "v3" => drop(parts.remove(0)),
            Some(account) => parts.insert(0, account),
            None => {}
        }
        // Azure leaves out the project if the repository has the project's name.
        if let [_, repository] = parts[..] {
            parts.push(repository);
        }
        return format!("dev.azure.com/{}", parts.join("/"));
    }
    let is_gerrit = ["gerrit", "review", "googlesource"].iter().any(|word| host.contains(word));
    let kept = match &parts[..] {
        // This is Bitbucket Server. On GitLab, `scm` would be a group like any other.
        ["scm", _, _] | ["bitbucket" | "stash" | "git", "scm", _, _] if !host.contains("gitlab") => {
            &parts[parts.len() - 2..]
        }
        ["a", rest @ ..] if is_gerrit && !rest.is_empty() => rest,
        all => all,
    };
    format!("{host}/{}", kept.join("/"))
}

/// The host of `github.com-work` or of `github-work`.
fn without_account(alias: &str) -> Option<&str> {
    for (at, _) in alias.match_indices(['-', '_']) {
        let (host, suffix) = alias.split_at(at);
        let found = match host.rsplit_once('.') {
            _ if suffix.contains('.') => None,
            Some((_, ending)) => TOP_DOMAINS.contains(&ending).then_some(host),
            None => FORGES.into_iter().find(|forge| forge.split('.').next() == Some(host)),
        };
        if found.is_some() {
            return found;
        }
    }
    None
}

fn real_host(url: &gix::Url, home: &Path) -> String {
    let alias = url.host.as_deref().unwrap_or_default().to_lowercase();
    if url.scheme != gix::url::Scheme::Ssh {
        return alias;
    }
    match ssh_host_name(&home.join(".ssh/config"), &alias, home, MAX_INCLUDE_DEPTH) {
        // Tunnels to different servers all start on this machine.
        Some(host) if ["localhost", "127.0.0.1", "::1"].contains(&&*host) => alias,
        Some(host) => host.replace("%h", &alias),
        None => without_account(&alias).unwrap_or(&alias).to_owned(),
    }
}

/// The first `HostName` that applies to an alias in a file of SSH's settings.
fn ssh_host_name(file: &Path, alias: &str, home: &Path, depth: usize) -> Option<String> {
    if !file.is_file() {
        return None;
    }
    let mut applies = true;
    for line in files::read_text(file).ok()??.lines() {
        let Some((keyword, rest)) = line.trim().split_once([' ', '\t', '=']) else { continue };
        let values = shlex::split(rest.trim_start_matches([' ', '\t', '='])).unwrap_or_default();
        match &*keyword.to_lowercase() {
            "host" => {
                let fits = |pattern: &str| fast_glob::glob_match(pattern.to_lowercase(), alias);
                let is_left_out = values.iter().filter_map(|value| value.strip_prefix('!')).any(fits);
                applies = !is_left_out && values.iter().any(|value| !value.starts_with('!') && fits(value));
            }
            "match" => applies = false,
            "hostname" if applies => return values.into_iter().next(),
            "include" if applies && depth > 0 => {
                let mut included = values.iter().flat_map(|pattern| included_files(pattern, home));
                if let Some(host) = included.find_map(|file| ssh_host_name(&file, alias, home, depth - 1)) {
                    return Some(host);
                }
            }
            _ => {}
        }
    }
    None
}

fn included_files(pattern: &str, home: &Path) -> Vec<std::path::PathBuf> {
    let pattern = match pattern.strip_prefix("~/") {
        Some(below_home) => home.join(below_home),
        None => home.join(".ssh").join(pattern),
    };
    let (Some(folder), Some(name)) = (pattern.parent(), pattern.file_name()) else { return Vec::new() };
    let mut found = Vec::new();
    for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
        if fast_glob::glob_match(name.as_encoded_bytes(), entry.file_name().as_encoded_bytes()) {
            found.push(entry.path());
        }
    }
    found.sort();
    found
}
