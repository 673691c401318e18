//! How an error reaches the user.

use std::io::{self, Write};
use std::process::ExitCode;

use spectrace_engine::QueryError;
use spectrace_exec::recorder::RecorderError;
use spectrace_exec::runners::SuiteError;
use spectrace_lab::bisect::BisectError;
use spectrace_lab::difftest::DifftestError;
use spectrace_lab::slurm::ClusterError;
use spectrace_lab::study::StudyError;
use spectrace_lab::versions::VersionError;
use spectrace_report::coverage::CoverageError;
use spectrace_store::StoreError;
use spectrace_toolchain::ToolchainError;
use spectrace_toolchain::image::ImageError;

const BAD_INPUT: u8 = 2;
const TOOL_FAILED: u8 = 3;

/// Wrong usage that only a command can notice: what is wrong, a line break, and the next step.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Usage(pub String);

pub fn report(error: &anyhow::Error) -> ExitCode {
    // Whoever closed the pipe, as `head` does, has all that they wanted.
    let mut io_errors = error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>());
    if io_errors.any(|cause| cause.kind() == io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    note(&format!("error: {}", format!("{error:#}").replace('\n', "\n  ")));
    ExitCode::from(status(error))
}

pub fn status(error: &anyhow::Error) -> u8 {
    if is_bad_input(error) { BAD_INPUT } else { TOOL_FAILED }
}

/// Writes a line to standard error. Unlike `eprintln!`, it does not panic if that is closed.
pub fn note(line: &str) {
    let _ = writeln!(io::stderr(), "{line}");
}

fn is_bad_input(error: &anyhow::Error) -> bool {
    error.is::<Usage>()
        || error.downcast_ref().is_some_and(SuiteError::is_bad_input)
        || error.downcast_ref().is_some_and(QueryError::is_bad_input)
        || error.downcast_ref().is_some_and(ImageError::is_bad_input)
        || error.downcast_ref().is_some_and(StoreError::is_bad_input)
        || error.downcast_ref().is_some_and(RecorderError::is_bad_input)
        || error.downcast_ref().is_some_and(ToolchainError::is_bad_input)
        || error.downcast_ref().is_some_and(StudyError::is_bad_input)
        || error.downcast_ref().is_some_and(ClusterError::is_bad_input)
        || error.downcast_ref().is_some_and(CoverageError::is_bad_input)
        || error.downcast_ref().is_some_and(BisectError::is_bad_input)
        || error.downcast_ref().is_some_and(DifftestError::is_bad_input)
        || error.downcast_ref().is_some_and(VersionError::is_bad_input)
}
