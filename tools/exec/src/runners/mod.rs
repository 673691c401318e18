//! Turns suites into named tests, and stands between a runner and each test that it starts. See docs/suites.md.

mod command;
mod commands_file;
mod doctests;
mod error;
mod filter;
mod folder;
mod frameworks;
mod hooks;
mod names;
mod pass;
mod pending_test;
mod related;
mod runner_command;
mod suite;
mod test;
mod text_file;
mod tool;

pub use command::TestCommand;
pub use doctests::{Doctest, DoctestStage, FunctionBody, OWN_CRATE, image_name, is_doctests_image};
pub use error::SuiteError;
pub use filter::{FilterKind, RunnerFilter, filters};
pub use frameworks::{Case, CaseReport, CaseResult, Framework, SingleCaseCheck, cases_at_once, without_noise};
pub use hooks::RunnerReport;
pub use names::compile_names;
pub use pass::{PassHandler, RunnerPass};
pub use pending_test::PendingTest;
pub use related::{dependents, with_prerequisites};
pub use runner_command::{RunnerCommand, RunnerOptions};
pub use suite::{SuiteContext, Suites, cargo_command, list};
pub use test::{EntryId, Runner, RunnerEntry, Test, TestList, VerdictSource};
pub use text_file::{line_at, read_typed, read_typed_text, typed_lines};
