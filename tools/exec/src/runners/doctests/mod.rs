//! Describes Rust's doctests. Each is compiled only when it runs, so it is compared by the source of its crates.
//!
//! Rustdoc still lists, filters and judges them. The launcher is its compiler and its runner, and for a doctest that is
//! not chosen it only pretends to be either. Many that rustdoc would merge are one test instead, compared by its files.

mod dep_info;
mod libraries;
pub(crate) mod listing;
mod outline;
mod rlib;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use libraries::{CargoArtifacts, Libraries};
pub use outline::FunctionBody;

/// The name that rustdoc gives to the crate of every doctest.
pub const DOCTEST_CRATE: &str = "rust_out";
const IMAGE_PREFIX: &str = "(doctest ";

/// Describes one process of a doctest, and what the doctest is compiled against.
#[derive(Clone, Debug)]
pub struct Doctest {
    pub stage: DoctestStage,
    /// The bodies of the functions in the local crates that it uses. All else about them is among its properties.
    pub bodies: Arc<[FunctionBody]>,
    /// The doctest's binary, which is a temporary file.
    pub binary: PathBuf,
    /// How long it took to compile that, once it has been.
    pub compiling: Duration,
    /// Where the compiler looks for the libraries, which are among its properties.
    pub library_folders: Vec<PathBuf>,
}

impl Doctest {
    /// Describes the run of all of a package's doctests as one.
    pub(crate) fn merged(library_folders: Vec<PathBuf>) -> Self {
        let (bodies, binary, compiling) = Default::default();
        Self { stage: DoctestStage::Merged, bodies, binary, compiling, library_folders }
    }
}

/// Says which of a doctest's processes rustdoc is starting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DoctestStage {
    /// The compiler, for a doctest that is not to run.
    Check,
    /// The compiler. If it succeeds, `Run` follows.
    Build,
    Run,
    /// Rustdoc itself, which compiles all of a package's doctests as one program and runs them. No probe is recorded,
    /// so every file that it uses is compared by its content.
    Merged,
}

/// Gives the name by which a run knows the doctest's binary, whose own path is new each time.
pub fn doctest_image_name(test: &str) -> String {
    format!("{IMAGE_PREFIX}{test})")
}

/// Says whether the path came from [`doctest_image_name`].
pub fn is_doctest_image(path: &str) -> bool {
    path.starts_with(IMAGE_PREFIX)
}
