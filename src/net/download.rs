//! Downloads that resume and are checked.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use sha2::{Digest, Sha256};

use super::client::CLIENT;
use crate::sys::files;

/// A download gives up after this many tries in a row that bring no new byte.
const MAX_FAILURES: u32 = 3;
const MAX_BYTES: u64 = 4 << 30;

pub struct Expected {
    pub size: u64,
    pub sha256: Option<String>,
}

/// What the server says about a file, or `None` if it has no such file. Hugging Face's ETag for a large file
/// is the file's checksum.
pub fn inquire(url: &str) -> Result<Option<Expected>> {
    let response = match CLIENT.head(url).call() {
        Err(ureq::Error::StatusCode(404)) => return Ok(None),
        response => response.with_context(|| format!("cannot reach {url}"))?,
    };
    let header = |name: &str| Some(response.headers().get(name)?.to_str().ok()?.trim_matches('"').to_owned());
    let size = header("content-length").and_then(|size| size.parse().ok()).filter(|size| *size <= MAX_BYTES);
    let size = size.with_context(|| format!("{url} has no stated size, or is over the limit of 4 GB"))?;
    // A CDN's own ETag can look like a checksum too, so only Hugging Face's header is believed.
    Ok(Some(Expected { size, sha256: header("x-linked-etag").filter(|tag| tag.len() == 64) }))
}

/// Fetches `url` to `target` through a `.part` file that a later run continues.
pub fn download(url: &str, target: &Path, expected: &Expected, progress: &dyn Fn(u64)) -> Result<()> {
    let size = expected.size;
    let check = |file: &Path| match &expected.sha256 {
        Some(sha256) => verify(file, sha256),
        None => Ok(()),
    };
    if files::size(target) == size && check(target).is_ok() {
        return Ok(());
    }
    let part_path = target.with_added_extension("part");
    let mut part =
        files::open_private(&part_path).with_context(|| format!("cannot write {}", part_path.display()))?;
    let mut failures = 0;
    while files::size(&part_path) < size {
        let have = files::size(&part_path);
        let outcome = fetch_rest(url, &mut part, size, progress);
        failures = if files::size(&part_path) > have { 0 } else { failures + 1 };
        if failures == MAX_FAILURES {
            outcome.with_context(|| format!("cannot download {url}"))?;
            bail!("cannot download {url}: the server sent less than the whole file");
        }
        std::thread::sleep(Duration::from_millis(300) * failures);
    }
    if let Err(error) = check(&part_path) {
        let _ = std::fs::remove_file(&part_path);
        return Err(error);
    }
    Ok(std::fs::rename(&part_path, target)?)
}

fn fetch_rest(url: &str, part: &mut File, size: u64, progress: &dyn Fn(u64)) -> Result<()> {
    let mut have = part.seek(SeekFrom::End(0))?;
    let response = CLIENT.get(url).header("Range", format!("bytes={have}-")).call()?;
    if response.status() != 206 {
        have = part.seek(SeekFrom::Start(0))?;
    }
    let mut body = response.into_body().into_reader().take(size - have);
    let mut buffer = vec![0; 256 << 10];
    while let length @ 1.. = body.read(&mut buffer)? {
        part.write_all(&buffer[..length])?;
        have += length as u64;
        progress(have);
    }
    Ok(())
}

pub fn verify(path: &Path, sha256: &str) -> Result<()> {
    let bytes = files::map(path).with_context(|| format!("cannot read {}", path.display()))?;
    let found = crate::model::hex(&Sha256::digest(&bytes[..]));
    ensure!(found == sha256, "{} has the wrong checksum: {found}, not {sha256}", path.display());
    Ok(())
}
