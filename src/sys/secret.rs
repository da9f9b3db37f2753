//! Random bytes and tokens.

use anyhow::{Result, anyhow};
use sha2::{Digest, Sha256};

use crate::model::hex;

pub fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(|error| anyhow!("the system gives no random numbers: {error}"))?;
    Ok(bytes)
}

pub fn new_token() -> Result<String> {
    Ok(hex(&random::<20>()?))
}

/// Tokens are compared by their digests, so that the time a comparison takes reveals nothing about them.
pub fn digest(token: &str) -> String {
    hex(&Sha256::digest(token))
}
