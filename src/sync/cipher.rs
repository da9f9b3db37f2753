//! Compresses and encrypts what goes to a remote. An object's name is authenticated with it.

use std::io::{Read, Write};

use anyhow::{Context, Result, anyhow};
use chacha20poly1305::aead::{Aead, Payload};
use chacha20poly1305::{KeyInit, XChaCha20Poly1305};
use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use serde::{Deserialize, Serialize};

use crate::sys::secret;

const NONCE_BYTES: usize = 24;
const MAX_PLAIN_BYTES: u64 = 256 << 20;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Key([u8; 32]);

impl Key {
    /// Runs Argon2id with 64 MB, three passes and one lane. These parameters are part of the remote's format.
    pub fn derive(passphrase: &str, salt: &str) -> Result<Self> {
        let params = argon2::Params::new(64 << 10, 3, 1, None).map_err(|error| anyhow!("{error}"))?;
        let mut key = [0; 32];
        let hasher = argon2::Argon2::new(argon2::Algorithm::Argon2id, argon2::Version::V0x13, params);
        hasher
            .hash_password_into(passphrase.as_bytes(), salt.as_bytes(), &mut key)
            .map_err(|error| anyhow!("{error}"))?;
        Ok(Self(key))
    }

    pub fn seal(&self, name: &str, plain: &[u8]) -> Result<Vec<u8>> {
        let nonce = secret::random::<NONCE_BYTES>()?;
        let mut packer = GzEncoder::new(Vec::new(), Compression::fast());
        packer.write_all(plain)?;
        let sealed = XChaCha20Poly1305::new(&self.0.into())
            .encrypt(&nonce.into(), Payload { msg: &packer.finish()?, aad: name.as_bytes() });
        Ok([&nonce[..], &sealed.ok().context("it cannot be encrypted")?].concat())
    }

    /// Returns `None` if the object is damaged, or was sealed with another key.
    pub fn open(&self, name: &str, sealed: &[u8]) -> Option<Vec<u8>> {
        let (nonce, rest) = sealed.split_first_chunk::<NONCE_BYTES>()?;
        let packed = XChaCha20Poly1305::new(&self.0.into())
            .decrypt(&(*nonce).into(), Payload { msg: rest, aad: name.as_bytes() })
            .ok()?;
        let mut plain = Vec::new();
        GzDecoder::new(&packed[..]).take(MAX_PLAIN_BYTES).read_to_end(&mut plain).ok()?;
        Some(plain)
    }
}
