//! What a differential test is asked to do.

use std::path::PathBuf;
use std::time::Duration;

use strum::{EnumString, VariantNames};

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
    pub search: Search,
    pub origins: Origins,
    pub seed: u64,
    pub limits: SandboxLimits,
    pub out: PathBuf,
}

/// What the generator for one program knows of the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Search {
    /// It has the tokens of both, and steers towards the changes.
    Directed,
    /// Nothing: it makes a suite that covers its own program, as in Evans and Savoia's paper.
    Independent,
}

/// The programs that tests are made for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Origins {
    Old,
    New,
    Both,
}

impl Origins {
    /// Gives their indices.
    pub(crate) fn indices(self) -> &'static [usize] {
        match self {
            Self::Old => &[0],
            Self::New => &[1],
            Self::Both => &[0, 1],
        }
    }
}
