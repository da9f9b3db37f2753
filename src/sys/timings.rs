//! How long each hook and tool took, in a bounded file. One append, made after the answer is out.

use std::io::{Seek, Write};
use std::path::Path;
use std::time::Duration;

use super::names::{OLDER_TIMINGS, TIMINGS};
use crate::model::Time;

/// About 20,000 calls.
const MAX_BYTES: u64 = 768 << 10;

pub struct Timing {
    pub at: Time,
    pub is_hook: bool,
    pub name: String,
    pub micros: u64,
}

/// Appends a timing if the workspace exists. A failure to do so is not logged.
pub fn add(workspace: &Path, is_hook: bool, name: &str, took: Duration) {
    let mut options = std::fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let Ok(mut file) = options.append(true).create(true).open(workspace.join(TIMINGS)) else { return };
    let line = format!("{} {is_hook} {name} {}\n", Time::now().0, took.as_micros());
    if file
        .write_all(line.as_bytes())
        .and_then(|()| file.stream_position())
        .is_ok_and(|size| size > MAX_BYTES)
    {
        let _ = std::fs::rename(workspace.join(TIMINGS), workspace.join(OLDER_TIMINGS));
    }
}

/// Oldest first.
pub fn read(workspace: &Path) -> Vec<Timing> {
    let text = [OLDER_TIMINGS, TIMINGS]
        .map(|name| std::fs::read_to_string(workspace.join(name)).unwrap_or_default())
        .concat();
    let timing = |line: &str| {
        // The first release wrote one more field.
        let [at, is_hook, name, micros, ..] = line.split(' ').collect::<Vec<_>>()[..] else { return None };
        Some(Timing {
            at: Time(at.parse().ok()?),
            is_hook: is_hook.parse().ok()?,
            name: name.to_owned(),
            micros: micros.parse().ok()?,
        })
    };
    text.lines().filter_map(timing).collect()
}
