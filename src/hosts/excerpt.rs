//! Copies of an agent's settings that hold pmb's entries and nothing else, and that lead to another home of pmb.
//!
//! Entries are known by their command, wherever they stand, so a new host needs no code here.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value, json};

use super::command_line::{self, HookShell};
use super::handlers::NEVER_FAIL;
use super::{Launcher, Request, Wanted, codex, handlers, json, plan};
use crate::config::{Paths, Places};
use crate::model::journal::Host;
use crate::sys::{files, process};

/// The keys under which an entry has its command.
const COMMAND_KEYS: [&str; 3] = ["command", "bash", "powershell"];
/// The plain values around an entry that give it its meaning.
const FRAME_KEYS: [&str; 5] = ["matcher", "version", "name", "schema", "disabled"];
/// Any other variable of an entry may be a key, or lead to the user's store.
const KEPT_VARIABLES: [&str; 2] = ["PMB_DISABLE", "PMB_TOOL_PROFILE"];
const HOME_FLAG: &str = "--fallback-home";
/// Each of these takes a value, and leads to the user's data or to a team's.
const PLACE_FLAGS: [&str; 6] = ["--workspace", "-w", "--config", HOME_FLAG, "--fallback-models", "--remote"];

pub enum Content {
    /// What a JSON, TOML or YAML file holds.
    Settings(Value),
    /// A file that is pmb's from start to end.
    Script(String),
}

impl Content {
    /// A missing file has no settings.
    pub fn read(file: &Path) -> Result<Self> {
        let text = files::read_text(file)?.unwrap_or_default();
        let settings = match file.extension().and_then(|ending| ending.to_str()) {
            _ if text.trim().is_empty() => Ok(Value::Null),
            Some("json" | "jsonc") => json::read(&text),
            Some("toml") => toml_edit::de::from_str(&text).ok().context("it is not valid TOML"),
            Some("yaml") => serde_saphyr::from_str(&text).ok().context("it is not valid YAML"),
            _ => return Ok(Self::Script(text)),
        };
        settings.map(Self::Settings).with_context(|| format!("cannot use {}", file.display()))
    }

    pub fn into_settings(self) -> Value {
        match self {
            Self::Settings(settings) => settings,
            Self::Script(_) => Value::Null,
        }
    }

    pub fn write(&self, file: &Path) -> Result<()> {
        let text = match self {
            Self::Script(code) => code.clone(),
            Self::Settings(settings) if file.extension().is_some_and(|ending| ending == "toml") => {
                toml_edit::ser::to_string(settings)?
            }
            // JSON is YAML too.
            Self::Settings(settings) => serde_json::to_string_pretty(settings)?,
        };
        files::write_atomic(file, text.as_bytes())
    }
}

pub struct Excerpt<'a> {
    /// The user's files that have pmb's entries, each with its copy.
    pub files: Vec<(PathBuf, Content)>,
    /// The places that the first entry named before it was redirected.
    pub places: Option<Places>,
    /// A program that an entry runs, and that no longer exists.
    pub gone_program: Option<PathBuf>,
    user_home: &'a Path,
    new_home: &'a str,
    hook_shell: HookShell,
}

impl<'a> Excerpt<'a> {
    /// Reads the files that `connect` would edit, the user's and the project's.
    pub fn of(host: Host, paths: &'a Paths, project: Option<&Path>, new_home: &'a Path) -> Result<Self> {
        let new_home = new_home.to_str().context("the temporary folder's path is not UTF-8; set TMPDIR")?;
        let launcher = Launcher::new(paths)?;
        let wanted = Wanted { hooks: Some(true), mcp: Some(true), ..Wanted::default() };
        let mut excerpt = Self {
            files: Vec::new(),
            places: None,
            gone_program: None,
            user_home: &paths.user_home,
            new_home,
            hook_shell: super::agent(host).hook_shell,
        };
        for project in [None, project] {
            let request = Request { paths, launcher: &launcher, wanted, project, servers_file: None };
            for edit in plan(host, &request) {
                excerpt.add(edit?.path)?;
            }
        }
        Ok(excerpt)
    }

    fn add(&mut self, file: PathBuf) -> Result<()> {
        if self.files.iter().any(|(known, _)| *known == file) {
            return Ok(());
        }

        let copy = match Content::read(&file)? {
            Content::Script(code) => Content::Script(self.redirect_script(&file, &code)?),
            Content::Settings(settings) => match self.our_part(&settings) {
                Some(ours) => Content::Settings(ours),
                None => return Ok(()),
            },
        };
        self.files.push((file, copy));
        Ok(())
    }

    fn our_part(&mut self, value: &Value) -> Option<Value> {
        if let Some(items) = value.as_array() {
            let ours: Vec<Value> = items.iter().filter_map(|item| self.our_part(item)).collect();
            return (!ours.is_empty()).then(|| ours.into());
        }
        let fields = value.as_object()?;
        if COMMAND_KEYS.iter().any(|key| fields.contains_key(*key)) {
            return self.redirect_entry(fields.clone()).map(Value::from);
        }
        let mut ours = Map::new();
        for (key, field) in fields {
            ours.extend(self.our_part(field).map(|part| (key.clone(), part)));
        }
        if ours.is_empty() {
            return None;
        }
        for key in FRAME_KEYS {
            let plain = fields.get(key).filter(|field| !field.is_object());
            ours.extend(plain.map(|field| (key.to_owned(), field.clone())));
        }
        Some(ours.into())
    }

    /// Returns `None` for an entry that runs anything but pmb.
    fn redirect_entry(&mut self, mut entry: Map<String, Value>) -> Option<Map<String, Value>> {
        let words = |list: &Value| serde_json::from_value::<Vec<String>>(list.clone()).ok();
        if let Some(arguments) = entry.get("args") {
            let program = entry.get("command")?.as_str()?.to_owned();
            let command = self.redirect_words([vec![program], words(arguments)?].concat())?;
            entry.insert("args".to_owned(), command[1..].into());
        } else {
            for key in COMMAND_KEYS {
                match entry.get_mut(key) {
                    Some(Value::String(line)) => *line = self.redirect_line(line)?,
                    Some(list) => *list = self.redirect_words(words(list)?)?.into(),
                    None => {}
                }
            }
        }
        for key in ["env", "environment"] {
            if let Some(Value::Object(variables)) = entry.get_mut(key) {
                variables.retain(|name, _| KEPT_VARIABLES.contains(&name.as_str()));
            }
        }
        entry.shift_remove("cwd");
        Some(entry)
    }

    /// The new home is named by a flag, because an agent may not pass its environment on.
    fn redirect_words(&mut self, words: Vec<String>) -> Option<Vec<String>> {
        if !handlers::is_pmb(words.first()?) {
            return None;
        }
        let (mut kept, mut places) = (Vec::new(), Places::default());
        let mut words = words.into_iter();
        while let Some(word) = words.next() {
            let (flag, inline) =
                word.split_once('=').map_or((&*word, None), |(flag, rest)| (flag, Some(rest)));
            if PLACE_FLAGS.contains(&flag) {
                places.set(flag, inline.map(str::to_owned).or_else(|| words.next())?.into());
            } else if word.contains([';', '|']) || word == "&&" {
                return None;
            } else {
                kept.push(word);
            }
        }
        self.places.get_or_insert(places);
        let program = Path::new(kept.first()?);
        if program.is_absolute() && !program.exists() {
            self.gone_program = Some(program.to_owned());
        }
        kept.extend([HOME_FLAG.to_owned(), self.new_home.to_owned()]);
        Some(kept)
    }

    fn redirect_line(&mut self, line: &str) -> Option<String> {
        let line = line.trim_start_matches("& ");
        let (line, end) = line.strip_suffix(NEVER_FAIL).map_or((line, ""), |start| (start, NEVER_FAIL));
        let mut words = self.redirect_words(process::words_of(line)?)?;
        // The copy runs with another HOME.
        if let Some(below) = ["~/", "$HOME/", "${HOME}/"].iter().find_map(|home| words[0].strip_prefix(home))
        {
            words[0] = files::slashed(&self.user_home.join(below));
        }
        *words.last_mut()? = files::slashed(Path::new(self.new_home));
        Some(format!("{}{end}", command_line::join(&words, self.hook_shell).ok()?))
    }

    /// A script has pmb's command as a JSON list on one line.
    fn redirect_script(&mut self, file: &Path, code: &str) -> Result<String> {
        let mut copy = String::new();
        for line in code.split_inclusive('\n') {
            let list = line.find('[').zip(line.rfind(']')).and_then(|(start, end)| line.get(start..=end));
            let words = list.and_then(|list| self.redirect_words(serde_json::from_str(list).ok()?));
            if let Some((list, words)) = list.zip(words) {
                copy += &line.replacen(list, &json!(words).to_string(), 1);
                continue;
            }
            let names_place = line.split(['"', '\'', '=']).any(|word| PLACE_FLAGS.contains(&word));
            ensure!(!names_place, "{} has been edited, and a copy might use your own store", file.display());
            copy += line;
        }
        Ok(copy)
    }
}

/// Codex ties trust to a hook's file, position and command, which all differ in a copy. Returns the settings
/// that trust the hooks in `copy`, and leave off those that the user has switched off in `original`.
pub fn codex_trust(original: &Path, copy: &Path) -> Result<Value> {
    let settings = Content::read(&original.with_file_name("config.toml"))?.into_settings();
    let users = handlers::installed(&json::read_file(original)?);
    let mut state = Map::new();
    for (users, copied) in users.iter().zip(handlers::installed(&json::read_file(copy)?)) {
        let entry = &settings["hooks"]["state"][codex::trust_key(original, &users.event, users.position)];
        state.insert(
            codex::trust_key(copy, &copied.event, copied.position),
            json!({"trusted_hash": codex::trust_hash(&copied), "enabled": entry["enabled"] != false}),
        );
    }
    Ok(json!({"hooks": {"state": state}}))
}
