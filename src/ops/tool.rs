//! An operation as a tool: its schema, and the checks before a call.

use anyhow::{Context as _, Result, ensure};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::{Context, Effect, Operation, table};

/// An operation that is called by name, with its input and output as JSON.
#[derive(Clone, Copy)]
pub struct Tool {
    pub name: &'static str,
    pub help: &'static str,
    pub effect: Effect,
    /// The smallest tool profiles that list this tool; larger ones include it.
    pub(super) profiles: &'static [table::Profile],
    pub(super) is_remote: bool,
    pub(super) is_console: bool,
    pub schema: fn() -> Map<String, Value>,
    run: fn(&Context, Value) -> Result<Value>,
}

pub(super) const fn tool<O: Operation + DeserializeOwned + JsonSchema>(
    name: &'static str,
    profiles: &'static [table::Profile],
    help: &'static str,
) -> Tool {
    Tool {
        name,
        profiles,
        help,
        effect: O::EFFECT,
        is_remote: false,
        is_console: false,
        schema: schema_of::<O>,
        run: |context, arguments| {
            let operation: O = serde_json::from_value(arguments).context("bad arguments")?;
            Ok(serde_json::to_value(operation.run(context)?)?)
        },
    }
}

fn schema_of<O: JsonSchema>() -> Map<String, Value> {
    let mut settings = SchemaSettings::default();
    settings.meta_schema = None;
    settings.inline_subschemas = true;
    let mut schema =
        settings.into_generator().into_root_schema_for::<O>().as_object().cloned().unwrap_or_default();
    schema.retain(|key, _| key != "title" && key != "description");
    if let Value::Object(properties) = schema.entry("properties").or_insert(Map::new().into()) {
        for property in properties.values_mut().filter_map(Value::as_object_mut) {
            // Rust's number types mean nothing to a model, and some clients refuse them.
            property.shift_remove("format");
        }
    }
    schema
}

impl Tool {
    /// The team server offers this tool too, so it must not read the server's paths, journal or checkpoints.
    pub(super) const fn remote(self) -> Self {
        Self { is_remote: true, ..self }
    }

    /// The dashboard offers this tool, and calls it as the user.
    pub(super) const fn console(self) -> Self {
        Self { is_console: true, ..self }
    }

    /// Callers send null for an argument whose default they want.
    fn without_nulls(&self, mut arguments: Value) -> Value {
        if let Value::Object(given) = &mut arguments
            && given.values().any(Value::is_null)
        {
            let schema = (self.schema)();
            given.retain(|name, value| {
                !value.is_null() || schema["properties"][name].get("default").is_none()
            });
        }
        arguments
    }

    pub fn call(&self, context: &Context, arguments: Value) -> Result<Value> {
        context.ensure_on()?;
        if let Some(grant) = context.engine.store_if_open().and_then(|store| store.grant()) {
            ensure!(
                self.effect == Effect::Read || !grant.writes.is_empty(),
                crate::model::Refusal::Forbidden(format!(
                    "rule access.write: the token {} may only read",
                    grant.name
                ))
            );
        }
        (self.run)(context, self.without_nulls(arguments))
    }
}
