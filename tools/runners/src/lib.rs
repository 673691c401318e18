//! Turns suites into named tests, and stands between a runner and each test that it starts. See docs/suites.md.

mod command;
mod commands_file;
mod doctests;
mod error;
mod filter;
mod folder;
mod frameworks;
mod hooks;
mod invocation;
mod launch;
mod names;
mod pass;
mod related;
mod suite;
mod test;
mod tool;
mod typed;

pub use command::{Command, quoted};
pub use doctests::{Body, Doctest, OWN_CRATE, Stage, image_name, is_doctests_image};
pub use error::SuiteError;
pub use filter::{Filter, FilterKind, filters};
pub use frameworks::{Case, CaseReport, CaseResult, Framework, Namesakes, cases_at_once, without_noise};
pub use hooks::Report;
pub use invocation::{Invocation, Wishes};
pub use launch::Launch;
pub use names::compile_names;
pub use pass::{Handler, Pass};
pub use related::{dependents, with_prerequisites};
pub use suite::{Project, Suite, Suites, cargo_command, list};
pub use test::{Entry, EntryId, Judging, Runner, Test, Unrecordable};
pub use typed::{line_at, read_typed, read_typed_text, source_lines, typed_lines};
