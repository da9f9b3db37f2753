//! Files that may be packed with Zstandard, as Codex packs its older rollouts. They are read as streams.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use ruzstd::decoding::{FrameDecoder, StreamingDecoder};

const ENDING: &str = ".zst";
const MAX_UNPACKED_BYTES: u64 = 2 << 30;

pub fn is_packed(file: &Path) -> bool {
    file.as_os_str().as_encoded_bytes().ends_with(ENDING.as_bytes())
}

/// The path that a file had before it was packed.
pub fn plain_path(file: &Path) -> &Path {
    file.to_str().and_then(|path| path.strip_suffix(ENDING)).map_or(file, Path::new)
}

/// Opens a file, and unpacks it on the way if its name says that it is packed.
pub fn open(file: &Path) -> io::Result<Box<dyn Read>> {
    let opened = File::open(file)?;
    if !is_packed(file) {
        return Ok(Box::new(opened));
    }
    Ok(Box::new(Frames { frame: next_frame(BufReader::new(opened))?, unpacked_bytes: 0 }))
}

type Frame = StreamingDecoder<BufReader<File>, FrameDecoder>;

/// A file that was added to has several frames, one after the other.
struct Frames {
    frame: Option<Frame>,
    unpacked_bytes: u64,
}

fn damaged(cause: impl std::fmt::Display) -> io::Error {
    io::Error::other(format!("it cannot be unpacked ({cause}); try `zstd -d`, and import what that writes"))
}

fn next_frame(mut input: BufReader<File>) -> io::Result<Option<Frame>> {
    if input.fill_buf()?.is_empty() {
        return Ok(None);
    }
    StreamingDecoder::new(input).map(Some).map_err(damaged)
}

impl Read for Frames {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(frame) = &mut self.frame {
            let read = frame.read(buffer).map_err(damaged)?;
            self.unpacked_bytes += read as u64;
            if self.unpacked_bytes > MAX_UNPACKED_BYTES {
                return Err(io::Error::other("it unpacks to over 2 GB; unpack it with `zstd -d` first"));
            } else if read > 0 || buffer.is_empty() {
                return Ok(read);
            } else if let Some(ended) = self.frame.take() {
                self.frame = next_frame(ended.into_inner())?;
            }
        }
        Ok(0)
    }
}
