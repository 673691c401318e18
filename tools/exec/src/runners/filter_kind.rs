//! Names the syntaxes in which runners and frameworks are told which tests to run.

use serde::Serialize;

/// Says which runner or framework a filter is written for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum FilterKind {
    /// The lines of a commands file.
    Commands,
    /// `-I` and its list, which `ctest -I FILE` also reads from a file. It names whole CTest tests.
    Ctest,
    /// The names of whole tests, for `meson test`.
    Meson,
    /// One argument, which is also the line for a `--gtest_flagfile`.
    Gtest,
    Catch2,
    /// The C++ framework.
    Doctest,
    Boost,
    Libtest,
    /// `-E` and an expression. Nextest runs no doctests.
    Nextest,
    /// The arguments of `cargo test` for doctests.
    Doctests,
    /// `-C`, the folder of one makefile, and its `TESTS`.
    Automake,
}
