//! Listing and changing settings, each with the files that set it.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::undo::{Done, Receipt};
use crate::config::keys::{self, Shape, Spec};
use crate::config::{Change, Config, Paths, Setting, write_setting};
use crate::ops::{Context, Effect, Operation};
use crate::record::policy;

#[derive(Serialize)]
pub struct Sourced {
    #[serde(flatten)]
    pub setting: Setting,
    /// The files that set the key. The last one wins, except that lists add up.
    pub sources: Vec<Source>,
}

#[derive(Serialize)]
pub struct Source {
    pub file: PathBuf,
    /// The file is the home's, which holds for every workspace.
    pub global: bool,
    pub value: Value,
}

fn describe(paths: &Paths, config: &Config, spec: &Spec) -> Sourced {
    let source = |(file, value): (&PathBuf, &Value)| Source {
        global: *file != paths.settings_file(false),
        file: file.clone(),
        value: value.clone(),
    };
    Sourced { setting: config.describe(spec), sources: config.values_by_file(spec).map(source).collect() }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListSettings {}

impl Operation for ListSettings {
    const EFFECT: Effect = Effect::Read;
    type Output = Vec<Sourced>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let engine = &context.engine;
        Ok(keys::ALL.iter().map(|spec| describe(&engine.paths, &engine.config, spec)).collect())
    }
}

/// What one file said of a key before and after a change.
pub(super) struct Reversal {
    spec: &'static Spec,
    file: PathBuf,
    before: Option<Value>,
    after: Option<Value>,
}

fn value_in(config: &Config, spec: &Spec, file: &PathBuf) -> Option<Value> {
    config.values_by_file(spec).find(|(own, _)| *own == file).map(|(_, value)| value.clone())
}

impl Reversal {
    pub(super) fn apply(&self, paths: &Paths) -> Result<()> {
        let Self { spec, file, before, after } = self;
        let is_as_left = value_in(&Config::load(paths)?, spec, file) == *after;
        ensure!(is_as_left, "{} has been changed since, so nothing was undone", spec.name);
        write_setting(paths, file, spec, before.clone().map_or(Change::Remove, Change::Set))
    }
}

/// Without `value`, `add` or `remove`, the file's own value is reset.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ChangeSetting {
    pub key: String,
    #[serde(default)]
    pub value: Option<String>,
    /// An item for a list
    #[serde(default)]
    pub add: Option<String>,
    /// An item to take off a list
    #[serde(default)]
    pub remove: Option<String>,
    /// Change the home's file, which holds for every workspace
    #[serde(default)]
    pub global: bool,
}

impl Operation for ChangeSetting {
    const EFFECT: Effect = Effect::Write;
    type Output = Done<Sourced>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let spec = keys::find(&self.key)?;
        let paths = &context.engine.paths;
        keys::check_may_change(context.origin, spec)?;
        let is_list = matches!(spec.shape, Shape::List(_));
        ensure!(is_list || (self.add.is_none() && self.remove.is_none()), "{} is no list", spec.name);
        let change = match (self.value, self.add, self.remove) {
            (Some(text), ..) => Change::Set(spec.parse(&text)?),
            (_, Some(text), _) => Change::Add(spec.parse(&text)?),
            (_, _, Some(item)) => Change::Take(item),
            _ => Change::Remove,
        };
        if let Change::Set(Value::String(name)) = &change
            && spec.name == keys::GOVERNANCE.0.name
        {
            policy::check_profile(paths, name)?;
        }
        let file = paths.settings_file(self.global);
        let before = value_in(&context.engine.config, spec, &file);
        write_setting(paths, &file, spec, change)?;
        let config = Config::load(paths)?;
        let after = value_in(&config, spec, &file);
        let undo = (after != before).then(|| Receipt::Setting(Reversal { spec, file, before, after }).keep());
        Ok(Done { result: describe(paths, &config, spec), undo, superseded: Vec::new() })
    }
}
