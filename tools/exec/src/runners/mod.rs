//! Turns suites into named tests, and stands between a runner and each test that it starts. See docs/suites.md.
//!
//! | Layer | Files, which use only their own layer and those above it |
//! | --- | --- |
//! | Plain types | `command`, `runner_command`, `entry`, `framework`, `test`, `hook` |
//! | One file for each framework and runner | `frameworks/`, `hooks/` |
//! | What drives them | `pending_test`, `pass`, `suite` |

mod command;
mod commands_file;
mod ctest_listing;
mod ctest_logs;
mod ctest_numbers;
mod doctests;
mod entry;
mod error;
mod filter;
mod filter_kind;
mod folder;
mod framework;
mod frameworks;
mod hook;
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
mod words;

pub use command::TestCommand;
pub(crate) use command::{assignment, c_string};
pub(crate) use doctests::DoctestStage;
pub use doctests::{DOCTEST_CRATE, Doctest, FunctionBody, doctest_image_name, is_doctest_image};
pub use entry::{EntryId, RunnerEntry, VerdictSource};
pub use error::SuiteError;
pub use filter::{RunnerFilter, filters};
pub use filter_kind::FilterKind;
pub(crate) use framework::CaseResult;
pub use frameworks::SingleCaseCheck;
pub(crate) use frameworks::{CaseReport, has_framework, without_noise};
pub use names::compile_names;
pub(crate) use pass::{PassHandler, RunnerPass};
pub(crate) use pending_test::PendingTest;
pub use related::dependents;
pub(crate) use related::with_prerequisites;
pub(crate) use runner_command::RunnerOptions;
pub use runner_command::{Runner, RunnerCommand};
pub use suite::{SuiteContext, Suites, cargo_command, list};
pub use test::{Case, Test, TestList};
pub use text_file::{content_lines, line_at, read_user_file, read_user_text};
