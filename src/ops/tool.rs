//! An operation as a tool: its schema, and the checks before a call.

use anyhow::{Context as _, Result, bail, ensure};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::{Context, Effect, Operation, table};
use crate::model::Origin;

/// An operation that agents may call.
pub struct Tool {
    pub name: &'static str,
    pub help: &'static str,
    pub effect: Effect,
    /// The smallest that list it.
    pub(super) profiles: &'static [table::Profile],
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
        schema: || {
            let settings = SchemaSettings::default()
                .with(|settings| (settings.meta_schema, settings.inline_subschemas) = (None, true));
            let mut schema = settings
                .into_generator()
                .into_root_schema_for::<O>()
                .as_object()
                .cloned()
                .unwrap_or_default();
            schema.retain(|key, _| key != "title" && key != "description");
            schema.entry("properties").or_insert(Map::new().into());
            for property in schema
                .get_mut("properties")
                .and_then(Value::as_object_mut)
                .into_iter()
                .flat_map(Map::values_mut)
            {
                // Rust's number types mean nothing to a model, and some clients refuse them.
                property.as_object_mut().map(|property| property.shift_remove("format"));
                if property["type"][1] == "null" && !property["default"].is_null() {
                    property["type"] = property["type"][0].take();
                }
            }
            schema
        },
        run: |context, arguments| {
            let operation: O = serde_json::from_value(arguments).context("bad arguments")?;
            Ok(serde_json::to_value(operation.run(context)?)?)
        },
    }
}

impl Tool {
    /// The user's own commands always work; an agent's tools are off wherever the hooks are.
    pub fn call(&self, context: &Context, arguments: Value) -> Result<Value> {
        if let Some(reason) =
            context.engine.why_off(&context.folder).filter(|_| context.origin != Origin::User)
        {
            bail!("pmb stores and recalls nothing here, because {reason}; carry on without it");
        }
        if let Some(grant) = context.engine.store_if_open().and_then(|store| store.grant()) {
            ensure!(
                self.effect == Effect::Read || !grant.writes.is_empty(),
                crate::model::Refusal::Forbidden(format!(
                    "rule access.write: the token {} may only read",
                    grant.name
                ))
            );
        }
        (self.run)(context, arguments)
    }
}
