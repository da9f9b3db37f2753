//! One target for every parser, so that the crate is linked once. PARSER chooses.
#![no_main]

use std::sync::LazyLock;

static PARSER: LazyLock<String> =
    LazyLock::new(|| std::env::var("PARSER").expect("run this through fuzz/run"));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| pmb::fuzz::feed(&PARSER, bytes));
