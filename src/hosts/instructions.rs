//! What tells an agent about pmb: a marked block in CLAUDE.md or AGENTS.md, slash commands and a skill.

use anyhow::{Context, Result};

const START: &str = "<!-- pmb:start (managed by `pmb setup`) -->";
const END: &str = "<!-- pmb:end -->";

const OWN_MARK: &str = "Managed by pmb.";

pub const FILES: [(&str, &str); 3] = [
    ("commands/remember.md", include_str!("../../hooks/commands/remember.md")),
    ("commands/recall.md", include_str!("../../hooks/commands/recall.md")),
    ("skills/pmb/SKILL.md", include_str!("../../hooks/skills/pmb/SKILL.md")),
];

/// A file of the same name that the user wrote stays as it is.
pub fn own_file(text: &str, content: &str, present: bool) -> String {
    let is_ours = text.is_empty() || text.contains(OWN_MARK);
    if !is_ours {
        text
    } else if present {
        content
    } else {
        ""
    }
    .to_owned()
}

pub fn set(text: &str, present: bool) -> Result<String> {
    let block = format!("{START}\n{}{END}", include_str!("../../rules/instructions.md"));
    let Some(start) = text.find("<!-- pmb:start") else {
        // Text without a final line break gets none after the block, so that removal can restore it.
        return Ok(match text {
            _ if !present => text.to_owned(),
            "" => format!("{block}\n"),
            _ if text.ends_with('\n') => format!("{text}\n{block}\n"),
            _ => format!("{text}\n\n{block}"),
        });
    };
    let length = text[start..].find(END).with_context(|| format!("pmb's block has lost its {END} line"))?;
    let (before, after) = (&text[..start], &text[start + length + END.len()..]);
    Ok(match after.strip_prefix('\n') {
        _ if present => format!("{before}{block}{after}"),
        Some(after) => format!(
            "{}{after}",
            before.strip_suffix("\n\n").map_or(before.into(), |kept| format!("{kept}\n"))
        ),
        None => format!("{}{after}", before.strip_suffix("\n\n").unwrap_or(before)),
    })
}
