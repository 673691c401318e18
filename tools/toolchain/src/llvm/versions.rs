//! The versions of LLVM that spectrace works with. The build script reads this file too.

use std::ops::RangeInclusive;

/// The major versions for which the pass can be built.
pub const SUPPORTED: RangeInclusive<u32> = 19..=23;
/// The version of clang that the wrappers look for first.
pub const PREFERRED: u32 = 22;
/// The first release of Rust that has the oldest of those versions.
pub const OLDEST_RUST: &str = "1.82";
/// The latest release of Rust that has been tried.
pub const NEWEST_RUST: &str = "1.96";
