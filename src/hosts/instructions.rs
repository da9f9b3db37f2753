//! What tells an agent about pmb: a marked block in CLAUDE.md or AGENTS.md, slash commands and a skill.

use anyhow::{Context, Result};

use crate::config::{Config, keys};

const START: &str = "<!-- pmb:start (managed by `pmb setup`) -->";
const END: &str = "<!-- pmb:end -->";

pub(super) const OLDER_START: &str = "<!-- PMB-RULES-START";
const OLDER_END: &str = "<!-- PMB-RULES-END -->";
const OWN_MARK: &str = "Managed by pmb.";

pub(super) const FILES: [(&str, &str); 5] = [
    ("commands/backlog.md", include_str!("../../hooks/plugin/commands/backlog.md")),
    ("commands/memd.md", include_str!("../../hooks/plugin/commands/memd.md")),
    ("commands/remember.md", include_str!("../../hooks/plugin/commands/remember.md")),
    ("commands/recall.md", include_str!("../../hooks/plugin/commands/recall.md")),
    ("skills/pmb/SKILL.md", include_str!("../../hooks/plugin/skills/pmb/SKILL.md")),
];

/// A file of the same name that the user wrote stays as it is.
pub(super) fn own_file(text: &str, content: &str, present: bool) -> String {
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

/// The lines of `rules/instructions.md` whose condition, if they have one, holds.
pub fn text(config: &Config, has_hooks: bool) -> String {
    let holds = |condition: &str| match condition {
        "hooks" => has_hooks,
        "no-hooks" => !has_hooks,
        setting => {
            config.get(keys::ACTIVE_MODE) && keys::find(setting).is_ok_and(|spec| config.value(spec) == true)
        }
    };
    let lines = include_str!("../../rules/instructions.md").split_inclusive('\n');
    lines
        .filter_map(|line| {
            line.strip_prefix('[')
                .and_then(|rest| rest.split_once("] "))
                .map_or(Some(line), |(condition, rest)| holds(condition).then_some(rest))
        })
        .collect()
}

/// Its front matter makes it apply always, in the words of each editor.
pub(super) fn rules_file(words: &str) -> String {
    format!(
        "---\nname: pmb\nalwaysApply: true\ntrigger: always_on\napplyTo: \"**\"\n---\n<!-- {OWN_MARK} -->\n{words}"
    )
}

pub(super) fn has_block(text: &str) -> bool {
    text.contains(OLDER_START) || text.contains("<!-- pmb:start")
}

/// Empties the lines that `connect` or pmb-ai wrote, so that the others keep their numbers.
pub fn without_own_text(text: &str) -> String {
    let mut is_own = false;
    let mut lines = Vec::new();
    for line in text.lines() {
        // In a file of pmb's own, the mark stands before all of its words.
        is_own |= has_block(line) || (line.starts_with("<!--") && line.contains(OWN_MARK));
        lines.push(if is_own { "" } else { line });
        is_own &= !line.contains(END) && !line.contains(OLDER_END);
    }
    lines.join("\n")
}

/// pmb-ai's block gives its place to ours.
pub(super) fn set(text: &str, words: &str, present: bool) -> Result<String> {
    let block = format!("{START}\n{words}{END}");
    if let Some((before, rest)) = text.split_once(OLDER_START) {
        let (_, after) = rest
            .split_once(OLDER_END)
            .with_context(|| format!("pmb-ai's block has lost its {OLDER_END} line"))?;
        let place = if has_block(before) || has_block(after) { "" } else { &block };
        return set(&format!("{before}{place}{after}"), words, present);
    }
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
