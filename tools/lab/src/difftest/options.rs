//! What a differential test is asked to do.

use std::path::PathBuf;
use std::time::Duration;

use crate::difftest::{ProgramUnderTest, SandboxLimits, TestInput};

/// The programs to compare, and how long to generate inputs for them.
pub struct DifftestOptions {
    /// The old one and the new one. So are the lists below.
    pub programs: [ProgramUnderTest; 2],
    /// The seeds, or the suites.
    pub cases: [Vec<TestInput>; 2],
    /// How many inputs to generate for each program, after its given cases.
    pub runs: u64,
    pub time: Duration,
    pub seed: u64,
    pub limits: SandboxLimits,
    pub out: PathBuf,
}
