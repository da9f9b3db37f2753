//! A remote as this device knows it, in a private file of the workspace.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde::{Deserialize, Serialize};

use super::cipher::Key;
use crate::config::Paths;
use crate::model::{Kind, Memory, Origin};
use crate::net::Objects;
use crate::sys::{files, secret};

const HEADER: &str = "pmb-sync.json";
const FORMAT: u32 = 2;
const MIN_PASSPHRASE_CHARS: usize = 8;
pub const TEAM_KINDS: [Kind; 4] = [Kind::Lesson, Kind::Failure, Kind::Decision, Kind::Fact];

/// The one object that is not encrypted.
#[derive(Serialize, Deserialize)]
struct Header {
    format: u32,
    salt: String,
    team: bool,
    /// An empty message, sealed under the two fields above. Only the right key opens it.
    check: String,
}

impl Header {
    fn name(&self) -> String {
        format!("{} {}", self.salt, self.team)
    }

    fn read(objects: &Objects) -> Result<Option<Self>> {
        let Some(bytes) = objects.get(HEADER)? else { return Ok(None) };
        let header: Self =
            serde_json::from_slice(&bytes).with_context(|| {
            format!("{HEADER} at {objects} is damaged, or is not pmb's; put the right one back, or choose another place")
        })?;
        ensure!(header.format <= FORMAT, "{objects} was set up by a newer pmb; upgrade pmb");
        Ok(Some(header))
    }

    fn read_existing(objects: &Objects) -> Result<Self> {
        Self::read(objects)?.with_context(|| format!("{objects} has no {HEADER}; is it mounted?"))
    }

    /// Sets up a remote and returns its key, unless another device gets there first.
    fn create(objects: &Objects, passphrase: &str, team: bool) -> Result<Option<Key>> {
        ensure!(
            passphrase.chars().count() >= MIN_PASSPHRASE_CHARS,
            "the passphrase needs at least {MIN_PASSPHRASE_CHARS} characters"
        );
        let mut header = Self { format: FORMAT, salt: secret::new_token()?, team, check: String::new() };
        let key = Key::derive(passphrase, &header.salt)?;
        header.check = BASE64_STANDARD.encode(key.seal(&header.name(), &[])?);
        objects.put_if_absent(HEADER, &serde_json::to_vec(&header)?)?;
        let holding = Self::read(objects)?.with_context(|| {
            format!("something else at {objects} has the name {HEADER}; choose another place")
        })?;
        Ok((holding.salt == header.salt).then_some(key))
    }

    fn check(&self, key: &Key) -> Result<()> {
        let opened =
            BASE64_STANDARD.decode(&self.check).ok().and_then(|sealed| key.open(&self.name(), &sealed));
        opened.map(drop).context(
            "the key is wrong for this remote; run `pmb sync init` with its passphrase in PMB_SYNC_KEY",
        )
    }
}

/// The choice of what a team gets.
#[derive(Clone, Serialize, Deserialize)]
pub struct Team {
    pub author: String,
    /// The local ids of the shared projects.
    pub projects: BTreeSet<String>,
    pub kinds: Vec<Kind>,
}

impl Team {
    /// Tells whether a memory may go to a team at all, whichever projects are shared.
    pub fn may_have(&self, memory: &Memory) -> bool {
        memory.project.is_some()
            && !memory.draft
            && !memory.is_personal()
            && !memory.is_repository_note()
            && !memory.is_hindsight()
    }

    /// Tells whether this device offers the memory to the team. A teammate's memory is passed on only to the
    /// team that it came from, which has it already.
    pub fn is_offered(&self, memory: &Memory) -> bool {
        self.may_have(memory)
            && self.kinds.contains(&memory.kind)
            && memory.project.as_ref().is_some_and(|id| self.projects.contains(id))
            && memory.origin != Origin::Teammate
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Remote {
    pub name: String,
    pub objects: Objects,
    pub key: Key,
    /// A personal remote has no team, and gets everything.
    pub team: Option<Team>,
}

impl Remote {
    /// Tells whether a team has set up the remote. The result is `None` if nobody has set it up.
    pub fn is_teams(objects: &Objects) -> Result<Option<bool>> {
        Ok(Header::read(objects)?.map(|header| header.team))
    }

    /// Joins the remote, and first sets it up if no other device has. The flag tells whether this call set it up.
    pub fn join(
        name: String,
        objects: Objects,
        passphrase: &str,
        team: Option<Team>,
    ) -> Result<(Self, bool)> {
        let created = match Header::read(&objects)? {
            Some(_) => None,
            None => Header::create(&objects, passphrase, team.is_some())?,
        };
        let is_first = created.is_some();
        let key = match created {
            Some(key) => key,
            None => Key::derive(passphrase, &Header::read_existing(&objects)?.salt)?,
        };
        let remote = Self { name, objects, key, team };
        remote.check()?;
        Ok((remote, is_first))
    }

    /// Nothing is written to a place that is not this remote, such as the folder of an unplugged disk.
    pub fn check(&self) -> Result<()> {
        self.checked_header().map(drop)
    }

    /// This also checks the remote.
    pub(super) fn has_old_format(&self) -> Result<bool> {
        Ok(self.checked_header()?.format < FORMAT)
    }

    /// From now on a device with an older pmb is told to upgrade, and keeps its changes until it has.
    pub(super) fn raise_format(&self) -> Result<()> {
        let header = Header { format: FORMAT, ..self.checked_header()? };
        self.objects.put(HEADER, &serde_json::to_vec(&header)?)
    }

    fn checked_header(&self) -> Result<Header> {
        let header = Header::read_existing(&self.objects)?;
        header.check(&self.key)?;
        ensure!(
            header.team == self.team.is_some(),
            "it is a {} remote; --team must match that",
            if header.team { "team's" } else { "personal" }
        );
        Ok(header)
    }

    pub fn file(paths: &Paths, name: &str) -> std::path::PathBuf {
        paths.remotes().join(format!("{name}.json"))
    }

    pub fn save(&self, paths: &Paths) -> Result<()> {
        files::write_atomic(&Self::file(paths, &self.name), &serde_json::to_vec(self)?)
    }

    pub fn all(paths: &Paths) -> Result<Vec<Self>> {
        let mut found = files::walk(&paths.remotes());
        found.retain(|file| file.extension().is_some_and(|ending| ending == "json"));
        found.sort();
        let read = |file: &std::path::PathBuf| {
            let text = files::read_text(file)?.unwrap_or_default();
            serde_json::from_str(&text).ok().with_context(|| {
                format!("{} is damaged; delete it and run `pmb sync init` again", file.display())
            })
        };
        found.iter().map(read).collect()
    }

    /// Finds a remote by its name. The name may be left out if there is only one remote.
    pub fn named(paths: &Paths, name: Option<&str>) -> Result<Self> {
        let mut fitting = Self::all(paths)?;
        fitting.retain(|remote| name.is_none_or(|name| remote.name == name));
        ensure!(fitting.len() <= 1, "there are several remotes; name one");
        fitting
            .pop()
            .context("there is no such remote; `pmb sync status` lists them, and `pmb sync init` adds one")
    }
}
