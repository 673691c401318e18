//! Says which compilers can load the plugin, and what to do about one that cannot.

mod versions;

use std::fmt;

pub use versions::{NEWEST_RUST, OLDEST_RUST, PREFERRED, SUPPORTED};

/// Each major version of LLVM whose headers this build found, with the library that adapts the plugin to it.
pub(crate) const ADAPTERS: &[(u32, &[u8])] = include!(concat!(env!("OUT_DIR"), "/adapters.rs"));

/// Lists the major versions of LLVM for which this build has the plugin, oldest first.
pub fn carried() -> impl DoubleEndedIterator<Item = u32> {
    ADAPTERS.iter().map(|&(version, _)| version)
}

/// Says how to get the plugin for a supported version that this build lacks.
pub fn how_to_add(version: u32) -> String {
    format!(
        "Use spectrace's archive or package, which have every plugin, or install llvm-{version}-dev and run \
         `cargo install --force` again with SPECTRACE_LLVM=/usr/lib/llvm-{version}."
    )
}

/// Why a compiler cannot load the plugin.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mismatch {
    /// It is another compiler, such as GCC, or a rustc with another back end.
    NoLlvm,
    TooOld(u32),
    TooNew(u32),
    /// This build of spectrace did not find the version's headers.
    NotCarried(u32),
}

/// Checks a compiler's LLVM. `version` starts with its number, if the compiler has named one.
pub(crate) fn check(version: Option<&str>) -> Result<u32, Mismatch> {
    let major = version.and_then(|text| text.split(|letter: char| !letter.is_ascii_digit()).next()?.parse().ok());
    match major.ok_or(Mismatch::NoLlvm)? {
        major if major < *SUPPORTED.start() => Err(Mismatch::TooOld(major)),
        major if major > *SUPPORTED.end() => Err(Mismatch::TooNew(major)),
        major if carried().all(|version| version != major) => Err(Mismatch::NotCarried(major)),
        major => Ok(major),
    }
}

impl Mismatch {
    /// Gives the next step, which is `other_compiler` unless spectrace itself can be mended.
    pub(crate) fn next_step(self, other_compiler: &str) -> String {
        match self {
            Self::NoLlvm | Self::TooOld(_) => format!("{other_compiler}."),
            Self::TooNew(_) => format!("{other_compiler}, or upgrade spectrace."),
            Self::NotCarried(version) => how_to_add(version),
        }
    }
}

/// Ends a sentence that starts with the compiler's name.
impl fmt::Display for Mismatch {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let needs = format!("spectrace needs LLVM {} to {}", SUPPORTED.start(), SUPPORTED.end());
        match self {
            Self::NoLlvm => write!(formatter, "is not built on LLVM, and {needs}"),
            Self::TooOld(version) => write!(formatter, "is too old: it has LLVM {version}, and {needs}"),
            Self::TooNew(version) => write!(formatter, "is too new: it has LLVM {version}, and {needs}"),
            Self::NotCarried(version) => {
                write!(formatter, "has LLVM {version}, for which this build of spectrace has no plugin")
            }
        }
    }
}
