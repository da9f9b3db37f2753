//! The commits that were made in a checkout, whether by an agent or by hand.

use anyhow::Result;

use crate::engine::{Engine, Place};
use crate::model::Time;
use crate::sys::git::Checkout;
use crate::sys::tree::Tree;

pub struct Commit {
    pub at: Time,
    pub branch: Option<String>,
    /// The commit's short hash and its subject.
    pub line: String,
}

/// Reads the commits between two times from the log of HEAD, newest first. A repository's first commit is
/// left out, since it is seldom more than a template.
pub fn between(engine: &Engine, place: &Place, from: Time, to: Time) -> Result<Vec<Commit>> {
    let Some(tree) = Checkout::at(&place.top).and_then(|checkout| Tree::open(checkout).ok()) else {
        return Ok(Vec::new());
    };
    let (mut branch, mut commits, mut is_amended) = (tree.checkout.branch(), Vec::new(), false);
    for step in tree.steps().into_iter().rev().take_while(|step| step.at >= from) {
        if let Some(moved) = step.message.strip_prefix("moving from ").filter(|_| step.verb == "checkout") {
            branch = moved.split(' ').next().map(str::to_owned);
        }
        if ["commit", "commit (amend)"].contains(&step.verb.as_str()) && step.at <= to && !is_amended {
            let redactor = engine.redactor()?;
            let line = format!(
                "{} {}",
                step.commit.to_hex_with_len(7),
                redactor.clean_and_shorten(&step.message, 140)
            );
            commits.push(Commit {
                at: step.at,
                branch: branch.as_deref().map(|name| redactor.clean(name)),
                line,
            });
        }
        is_amended = step.verb == "commit (amend)";
    }
    Ok(commits)
}

/// A commit's line without its hash.
pub fn subject(line: &str) -> &str {
    let is_hash = |word: &str| word.len() >= 7 && word.chars().all(|c| c.is_ascii_hexdigit());
    let subject = line.split_once(' ').filter(|(first, _)| is_hash(first)).map_or(line, |(_, rest)| rest);
    subject.trim_end_matches('.')
}

/// Whether two lines tell of one commit. A rebase changes the hash, and an entry may have none.
pub fn are_same(a: &str, b: &str) -> bool {
    subject(a) == subject(b)
}
