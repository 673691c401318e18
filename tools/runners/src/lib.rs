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

pub use command::{TestCommand, quoted};
pub use doctests::{Doctest, DoctestStage, FunctionBody, OWN_CRATE, image_name, is_doctests_image};
pub use error::SuiteError;
pub use filter::{FilterKind, RunnerFilter, filters};
pub use frameworks::{Case, CaseReport, CaseResult, Framework, SingleCaseCheck, cases_at_once, without_noise};
pub use hooks::RunnerReport;
pub use invocation::{RunnerCommand, RunnerOptions};
pub use launch::PendingTest;
pub use names::compile_names;
pub use pass::{PassHandler, RunnerPass};
pub use related::{dependents, with_prerequisites};
pub use suite::{Suite, SuiteContext, Suites, cargo_command, list};
pub use test::{EntryId, Runner, RunnerEntry, Test, Unrecordable, VerdictSource};
pub use typed::{line_at, read_typed, read_typed_text, source_lines, typed_lines};
