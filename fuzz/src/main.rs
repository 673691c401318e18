//! The one libFuzzer target. `scripts/fuzz` names the reader in a variable.

#![no_main]

use std::sync::LazyLock;

static READER: LazyLock<spectrace_fuzz::Reader> = LazyLock::new(|| {
    let name = std::env::var("SPECTRACE_READER").unwrap_or_default();
    spectrace_fuzz::reader(&name).expect("SPECTRACE_READER is model, arena or frame")
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| READER(input));
