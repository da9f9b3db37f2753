//! The items of a JSON array of any length, one at a time.

use std::cell::Cell;
use std::io::{BufRead, BufReader, Read};

use anyhow::{Context, Result};
use serde::Deserializer;
use serde::de::{Error, SeqAccess, Visitor};
use serde_json::value::RawValue;

const MAX_ITEM_BYTES: usize = 64 << 20;

/// Fails once it has read the limit since `count` was last cleared.
struct Counted<'a, R> {
    reader: R,
    count: &'a Cell<usize>,
}

impl<R: Read> Read for Counted<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        if self.count.get() > MAX_ITEM_BYTES {
            return Err(std::io::Error::other("one conversation is over the limit of 64 MB"));
        }
        self.reader.read(buffer).inspect(|read| self.count.set(self.count.get() + read))
    }
}

struct Items<'a>(&'a mut dyn FnMut(&str) -> bool);

impl<'de> Visitor<'de> for Items<'_> {
    type Value = ();

    fn expecting(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while let Some(item) = items.next_element::<Box<RawValue>>()? {
            if !(self.0)(item.get()) {
                return Err(A::Error::custom("stopped"));
            }
        }
        Ok(())
    }
}

/// Objects that simply follow each other, or a single one, read like a list.
pub fn each_item(reader: impl Read, mut visit: impl FnMut(&str) -> Result<()>) -> Result<()> {
    let (count, mut outcome) = (Cell::new(0), Ok(()));
    let mut reader = BufReader::with_capacity(64 << 10, Counted { reader, count: &count });
    while reader.fill_buf()?.first().is_some_and(u8::is_ascii_whitespace) {
        reader.consume(1);
    }
    let is_list = reader.fill_buf()?.starts_with(b"[");
    let mut take = |item: &str| {
        count.set(0);
        outcome = visit(item);
        outcome.is_ok()
    };
    let mut json = serde_json::Deserializer::from_reader(reader);
    let parsed = match is_list {
        true => json.deserialize_seq(Items(&mut take)),
        false => json
            .into_iter::<Box<RawValue>>()
            .find_map(|item| match item {
                Ok(item) => (!take(item.get())).then_some(Ok(())),
                Err(error) => Some(Err(error)),
            })
            .unwrap_or(Ok(())),
    };
    outcome.and(parsed.context("it is cut short or is not JSON"))
}
