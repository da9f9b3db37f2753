//! Text that has to be written back in the bytes in which it was read.

use anyhow::{Context, Result};

#[derive(Clone, Copy)]
pub enum Encoding {
    Utf8,
    Utf16Little,
    Utf16Big,
}

impl Encoding {
    /// A byte order mark stays in the text, so that [`Self::encode`] gives it back.
    pub fn decode(bytes: &[u8]) -> Result<(Self, String)> {
        let wide = |unit: fn([u8; 2]) -> u16| {
            let (pairs, []) = bytes.as_chunks::<2>() else { return None };
            String::from_utf16(&pairs.iter().copied().map(unit).collect::<Vec<_>>()).ok()
        };
        let (encoding, text) = match bytes {
            [0xff, 0xfe, ..] => (Self::Utf16Little, wide(u16::from_le_bytes)),
            [0xfe, 0xff, ..] => (Self::Utf16Big, wide(u16::from_be_bytes)),
            _ => (Self::Utf8, String::from_utf8(bytes.to_vec()).ok()),
        };
        Ok((
            encoding,
            text.filter(|text| !text.contains('\0')).context("it must be a UTF-8 or UTF-16 text file")?,
        ))
    }

    pub fn encode(self, text: &str) -> Vec<u8> {
        match self {
            Self::Utf8 => text.as_bytes().to_vec(),
            Self::Utf16Little => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Self::Utf16Big => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        }
    }
}
