//! What the user has seen in the inbox and left as it is. It is kept among the sources, with a part for each item.

use std::collections::HashMap;

use anyhow::Result;

use super::Store;

const SOURCE: &str = "inbox";

impl Store {
    /// Maps each dismissed item to the stamp that it had then. With another stamp, it waits again.
    pub fn dismissals(&self) -> Result<HashMap<String, String>> {
        self.source_parts(SOURCE)
    }

    pub fn dismiss(&self, item: &str, stamp: &str) -> Result<()> {
        self.tape_rows(
            "sources",
            "source = ? AND part = ?",
            &[SOURCE, item].map(|key| key.to_owned().into()),
        )?;
        self.set_source_part(SOURCE, item, Some(stamp))
    }
}
