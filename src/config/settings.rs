//! Reading and editing the settings files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::de::DeserializeOwned;
use serde_json::Value;
use toml_edit::{DocumentMut, Item, Table, TableLike};

use super::Paths;
use super::keys::{self, Key, Shape, Spec};
use crate::sys::{deadline::Deadline, files, lock};

#[derive(Clone, Default)]
pub struct Config {
    overrides: BTreeMap<&'static str, (Value, PathBuf)>,
    /// Each value as its file has it, in the order in which they were read.
    read: Vec<(&'static str, PathBuf, Value)>,
    /// Keys that this version does not know, each as a message for `doctor`.
    pub unknown: Vec<String>,
}

/// A setting as `pmb config` and the dashboard show it.
#[derive(serde::Serialize)]
pub struct Setting {
    pub key: &'static str,
    pub value: Value,
    pub default: Value,
    pub set_in: Option<PathBuf>,
    pub help: &'static str,
    pub pro: bool,
}

impl Config {
    /// The workspace's file wins over the home's. Their lists add up, since lists guard privacy.
    pub fn load(paths: &Paths) -> Result<Self> {
        let sources = match &paths.config_override {
            Some(path) => {
                ensure!(path.exists(), "the settings file {} does not exist", path.display());
                vec![path.clone()]
            }
            None => vec![paths.settings_file(true), paths.settings_file(false)],
        };
        let mut config = Self::default();
        for path in sources {
            if let Some(document) = read(&path)? {
                (config.take(document.as_table(), "", &path))
                    .with_context(|| format!("cannot use {}", path.display()))?;
            }
        }
        Ok(config)
    }

    fn take(&mut self, table: &dyn TableLike, prefix: &str, path: &Path) -> Result<()> {
        for (name, item) in table.iter() {
            let name = format!("{prefix}{name}");
            if let Some(inner) = item.as_table_like() {
                self.take(inner, &format!("{name}."), path)?;
                continue;
            }
            match keys::find(&name) {
                Ok(spec) if item.is_array_of_tables() => bail!("{} takes a value, not tables", spec.name),
                Ok(spec) => self.set(spec, spec.parse(&as_typed(item))?, path),
                // To go on without these patterns would store the secrets that they were written for.
                Err(_) if is_meant_for_patterns(&name) => {
                    bail!("there is no setting {name:?}; rename it to {}", keys::REDACT_PATTERNS.0.name)
                }
                Err(error) => self.unknown.push(format!("{}: {error}", path.display())),
            }
        }
        Ok(())
    }

    fn set(&mut self, spec: &'static Spec, value: Value, path: &Path) {
        self.read.push((spec.name, path.to_owned(), value.clone()));
        let value =
            if matches!(spec.shape, Shape::List(_)) { joined(self.value(spec), value) } else { value };
        self.overrides.insert(spec.name, (value, path.to_owned()));
    }

    /// Changes a value for this process only.
    pub fn try_out(&mut self, spec: &'static Spec, value: Value) {
        self.overrides.insert(spec.name, (value, PathBuf::new()));
    }

    pub fn value(&self, spec: &Spec) -> Value {
        self.overrides.get(spec.name).map_or_else(|| spec.default_value(), |(value, _)| value.clone())
    }

    pub fn excludes(&self, paths: &Paths, path: &Path) -> bool {
        let folders = self.get(keys::EXCLUDED_FOLDERS);
        folders.iter().any(|folder| files::resolve(path).starts_with(paths.expand(folder)))
    }

    pub fn describe(&self, spec: &Spec) -> Setting {
        Setting {
            key: spec.name,
            value: self.value(spec),
            default: spec.default_value(),
            set_in: self.source(spec).map(Path::to_owned),
            help: spec.help,
            pro: spec.tier == super::keys::Tier::Pro,
        }
    }

    /// What each file that sets a key says of it.
    pub fn values_by_file(&self, spec: &Spec) -> impl Iterator<Item = (&PathBuf, &Value)> {
        self.read.iter().filter(|(name, ..)| *name == spec.name).map(|(_, file, value)| (file, value))
    }

    /// The file that sets a key, if any does.
    pub fn source(&self, spec: &Spec) -> Option<&Path> {
        self.overrides.get(spec.name).map(|(_, path)| path.as_path())
    }

    pub fn get<T: DeserializeOwned>(&self, key: Key<T>) -> T {
        serde_json::from_value(self.value(key.0)).expect("values are checked against their key's shape")
    }
}

/// Whether an unknown key is `privacy.redact_patterns` misspelt or in another section.
fn is_meant_for_patterns(name: &str) -> bool {
    name.to_lowercase().split('.').any(|part| strsim::levenshtein(part, "redact_patterns") <= 3)
}

fn read(path: &Path) -> Result<Option<DocumentMut>> {
    let Some(text) = files::read_text(path)? else { return Ok(None) };
    let document =
        text.parse().with_context(|| format!("{} is not valid TOML; mend or delete it", path.display()))?;
    Ok(Some(document))
}

/// A TOML value as it would be typed after `pmb config set KEY`.
fn as_typed(item: &Item) -> String {
    let plain = |value: &toml_edit::Value| match value {
        toml_edit::Value::Integer(number) => number.value().to_string(),
        toml_edit::Value::String(text) => text.value().clone(),
        other => other.clone().decorated("", "").to_string(),
    };
    match item.as_array() {
        Some(items) => Value::from_iter(items.iter().map(plain)).to_string(),
        None => item.as_value().map(plain).unwrap_or_default(),
    }
}

pub enum Change {
    Set(Value),
    /// More items for a list.
    Add(Value),
    /// Takes one item off a list.
    Take(String),
    Remove,
}

/// Whether a file holds pmb's settings and nothing else.
pub(super) fn has_only_settings(path: &Path) -> bool {
    let Ok(Some(document)) = read(path) else { return false };
    let mut config = Config::default();
    let is_read = config.take(document.as_table(), "", path).is_ok();
    is_read && config.unknown.is_empty() && (!config.overrides.is_empty() || !is_foreign(&document))
}

/// Whether a file has keys, and none of them in one of pmb's sections.
fn is_foreign(document: &DocumentMut) -> bool {
    let section = |name: &str| name.split('.').next().unwrap_or_default().to_owned();
    let is_own = |name: &str| keys::ALL.iter().any(|spec| section(spec.name) == section(name));
    !document.is_empty() && !document.iter().any(|(name, _)| is_own(name))
}

/// Changes a key in one file. Comments and other keys stay.
pub fn write_setting(paths: &Paths, path: &Path, spec: &Spec, change: Change) -> Result<()> {
    if let Change::Set(patterns) | Change::Add(patterns) = &change
        && spec.name == keys::REDACT_PATTERNS.0.name
    {
        for pattern in patterns.as_array().into_iter().flatten().filter_map(Value::as_str) {
            super::checks::check_new_pattern(pattern)?;
        }
    }
    let _lock = lock::acquire(&paths.home.join(".config.lock"), Deadline::NONE)?;
    let mut document = read(path)?.unwrap_or_default();
    ensure!(
        paths.config_override.is_some() || !is_foreign(&document),
        "{} holds none of pmb's settings, so it was left alone; move it, or set PMB_HOME to another folder",
        path.display()
    );
    let before = document.to_string();
    let (section, name) = spec.name.split_once('.').context("a key has a section")?;
    document.remove(spec.name);
    let mut blank = Table::new();
    blank.set_implicit(true);
    let table = document.entry(section).or_insert(Item::Table(blank)).as_table_like_mut();
    let table = table.with_context(|| format!("{section} in {} must be a table", path.display()))?;
    let old = || table.get(name).map_or(Ok(Value::Null), |old| spec.parse(&as_typed(old)));
    let value = match change {
        Change::Remove => None,
        Change::Set(value) => Some(value),
        Change::Add(more) => Some(joined(old()?, more)),
        Change::Take(item) => {
            let mut items = old()?.as_array().cloned().unwrap_or_default();
            items.retain(|other| *other != item);
            (!items.is_empty()).then(|| items.into())
        }
    };
    match value {
        Some(value) => {
            let mut new: toml_edit::Value = value.to_string().parse()?;
            let slot = table.entry(name).or_insert(Item::None);
            if let Some(old) = slot.as_value() {
                *new.decor_mut() = old.decor().clone();
            }
            *slot = Item::Value(new);
        }
        None => {
            table.remove(name);
        }
    }
    let after = document.to_string();
    if after == before { Ok(()) } else { files::write_atomic(path, after.as_bytes()) }
}

/// The items of two lists, each once.
fn joined(first: Value, second: Value) -> Value {
    let mut items = first.as_array().cloned().unwrap_or_default();
    let more = second.as_array().into_iter().flatten().filter(|item| !items.contains(item));
    items.extend(more.cloned().collect::<Vec<_>>());
    items.into()
}
