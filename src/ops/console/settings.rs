//! Listing and changing settings, each as `pmb config` describes it.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::config;
use crate::config::{Change, Setting, keys};
use crate::ops::{Context, Effect, Operation};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListSettings {}

impl Operation for ListSettings {
    const EFFECT: Effect = Effect::Read;
    type Output = Vec<Setting>;

    fn run(self, context: &Context) -> Result<Self::Output> {
        Ok(keys::ALL.iter().map(|spec| context.engine.config.describe(spec)).collect())
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ChangeSetting {
    pub key: String,
    #[serde(default)]
    pub value: Option<String>,
}

impl Operation for ChangeSetting {
    const EFFECT: Effect = Effect::Write;
    type Output = Setting;

    fn run(self, context: &Context) -> Result<Self::Output> {
        let Self { key, value } = self;
        let spec = keys::find(&key)?;
        let paths = &context.engine.paths;
        keys::check_may_change(context.origin, spec)?;
        let change = match value {
            Some(text) => Change::Set(spec.parse(&text)?),
            None => Change::Remove,
        };
        config::write_setting(paths, &paths.settings_file(false), spec, change)?;
        Ok(config::Config::load(paths)?.describe(spec))
    }
}
