//! Generates tests for two programs, and runs each on the other. See docs/difftest.md.

mod dictionary;
mod explorer;
mod generator;
mod havoc;
mod input;
mod mutation;
mod options;
mod output_folder;
mod program;
mod report;
mod sandbox;
mod shrinking;
mod suite_generator;
mod x86_64;

use spectrace_exec::in_parallel;
use spectrace_model::{AtPath, Result};

use generator::Generator;
use output_folder::OutputFolder;
use sandbox::{Sandbox, with_sandbox};

pub use input::{GeneratedInput, TestInput, read_commands, read_seeds};
pub use options::{DifftestOptions, Origins, Search};
pub use program::ProgramUnderTest;
pub use report::{Behaviour, CrossResult, CrossTest, DifferenceGroup, DifftestReport};
pub use sandbox::SandboxLimits;
pub use suite_generator::SuiteGenerator;

/// Explores both programs, and saves their tests as commands files.
pub fn run(options: &DifftestOptions, progress: &(dyn Fn(String) + Sync)) -> Result<DifftestReport> {
    let folder = OutputFolder::open(&options.out)?;
    let scratch = tempfile::tempdir().at(std::env::temp_dir())?;
    let explore = |&origin: &usize| {
        let name = options.programs[1].name();
        with_sandbox(scratch.path(), name, &options.limits, |sandbox| {
            explorer::explore(sandbox, options, origin, progress)
        })
    };
    // Two users' suites may write the same files.
    let jobs = if options.cases.iter().flatten().any(|case| matches!(case, TestInput::Line(_))) { 1 } else { 2 };
    DifftestReport::new(in_parallel(jobs, options.origins.indices(), explore)?, &options.programs[1], &folder)
}
