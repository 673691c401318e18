//! What the end-to-end tests share. tests/README.md says how to add one.

mod case;
mod project;

pub use case::Case;
pub use project::{Level, MODES, Output, Project, Row};
