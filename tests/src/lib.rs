//! What the end-to-end tests share. tests/README.md says how to add one.

mod browser;
mod case;
mod project;
mod seeds;
mod tracefile;

pub use browser::Browser;
pub use case::{Case, sections};
pub use project::{Level, MODES, Output, Project, Row, columns};
pub use seeds::seeds;
pub use tracefile::Tracefile;

/// A subject for seeded faults. It prints a score, from its argument or its input, with a grade.
pub const GRADE: &str = include_str!("grade.c");
