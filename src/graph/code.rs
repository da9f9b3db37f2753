//! The entities of indexed code. They come from what the parser found, and never from the shape of the text.

use super::entity::{Entity, EntityKind};
use crate::model::Memory;
use crate::text::analyze::{parts, words};

const DECLARES_TYPE: [&str; 5] = ["struct", "enum", "trait", "class", "interface"];
/// In an import, these name the project's own code or the language's.
const NO_PACKAGES: [&str; 7] = ["crate", "self", "super", "std", "core", "alloc", "__future__"];

/// The memory's file, and the symbol that it defines or the packages that its file imports.
pub fn entities(memory: &Memory) -> Vec<Entity> {
    let mut found = Vec::new();
    if let Some(cite) = &memory.ledger.cite {
        let path = cite.rsplit_once(':').filter(|(_, line)| line.parse::<u32>().is_ok());
        found.push(Entity::whole_path(path.map_or(cite, |(path, _)| path)));
    }
    if let Some(symbol) = memory.metadata_text("symbol") {
        // One plain word, such as `run`, is defined all over a project and would link everything.
        let is_compound = words(symbol).flat_map(parts).nth(1).is_some();
        let signature = memory.text.lines().next().unwrap_or_default();
        if is_compound || signature.split(' ').any(|word| DECLARES_TYPE.contains(&word)) {
            found.push(Entity::new(EntityKind::Symbol, symbol));
        }
    } else if memory.metadata_text("language").is_some() {
        // A file's outline lists its imports after the line with its symbols.
        let imports = memory.text.lines().skip_while(|line| !line.starts_with("Has "));
        found.extend(imports.filter_map(package).map(|name| Entity::new(EntityKind::Package, name)));
    }
    found
}

/// The package that a line of Rust, Python, JavaScript or Go imports.
fn package(line: &str) -> Option<&str> {
    let name = if let Some(quoted) = line.split(['"', '\'']).nth(1) {
        // `@scope/name` and `host.org/owner/name` are each one package, and what follows is a part of it.
        let first = quoted.split('/').next()?;
        let length = if first.starts_with('@') { 2 } else { 1 + 2 * usize::from(first.contains('.')) };
        quoted.match_indices('/').nth(length - 1).map_or(quoted, |(at, _)| &quoted[..at])
    } else {
        let (verb, rest) = line.split_once(' ')?;
        let first = rest.split([':', '.', ' ', ',']).next()?;
        ["use", "import", "from"].contains(&verb).then_some(first)?
    };
    let is_name = name.trim_start_matches('@').starts_with(|c: char| c.is_ascii_lowercase())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-./@".contains(c));
    (is_name && !NO_PACKAGES.contains(&name)).then_some(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_import_gives_its_package_unless_that_is_the_projects_own() {
        for (line, expected) in [
            ("use serde_json::{Map, Value}", Some("serde_json")),
            ("use crate::model::Memory", None),
            ("from django.db import models", Some("django")),
            ("from . import views", None),
            ("import numpy as np", Some("numpy")),
            ("import { x } from \"@scope/name/deep\"", Some("@scope/name")),
            ("import x from './x.js'", None),
            ("import {", None),
            ("const fp = require('lodash/fp')", Some("lodash")),
            ("\"github.com/spf13/cobra/doc\"", Some("github.com/spf13/cobra")),
            ("Has run, main", None),
        ] {
            assert_eq!(package(line), expected, "{line}");
        }
    }
}
