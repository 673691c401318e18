//! Holds one [`Framework`] for each test framework, and splits test binaries into their cases with them.
//!
//! To add a framework, copy `boost.rs`, give the framework a variant in `FilterKind`, and add it to [`FRAMEWORKS`].

mod boost;
mod catch2;
mod doctest;
mod gtest;
mod libtest;
mod noise;
mod recognition;
mod report;
mod single_case;
mod split;

use crate::runners::framework::Framework;

pub use libtest::Libtest;
pub use noise::{has_framework, without_noise};
pub use recognition::recognize;
pub use report::CaseReport;
pub use single_case::SingleCaseCheck;
pub use split::{run_as, split};

/// The frameworks, in the order in which a binary is tried for them. GoogleTest comes last, since tests of any other
/// framework may use Google Mock, which brings it.
const FRAMEWORKS: &[&dyn Framework] =
    &[&catch2::Catch2, &doctest::CppDoctest, &boost::Boost, &Libtest, &gtest::GoogleTest];
