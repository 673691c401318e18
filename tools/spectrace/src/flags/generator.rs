//! The flags of the commands that generate inputs.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use spectrace_lab::difftest::{ProgramUnderTest, SandboxLimits, TestInput, read_seeds};
use spectrace_model::Result;

use crate::flags::parse_seconds;

#[derive(Args)]
pub struct GeneratorFlags {
    /// A folder of seeds. Each is given on standard input, unless the command has @@ for its path
    #[arg(id = "seeds", long = "inputs", value_name = "DIR")]
    inputs: Option<PathBuf>,
    /// A file with arguments on each line, which are mutated too. A line may end with `< SEED`
    #[arg(long, value_name = "FILE")]
    args: Option<PathBuf>,
    /// How long one run may take
    #[arg(long, value_name = "SECONDS", default_value = "1", value_parser = parse_seconds, allow_negative_numbers = true)]
    timeout: Duration,
    /// How much memory each process may take
    #[arg(long, value_name = "MB", default_value_t = 1024, value_parser = clap::value_parser!(u32).range(16..))]
    max_memory: u32,
    /// How much one run may print, or write to a file
    #[arg(long, value_name = "MB", default_value_t = 16, value_parser = clap::value_parser!(u32).range(1..))]
    max_output: u32,
}

impl GeneratorFlags {
    pub fn has_seeds(&self) -> bool {
        self.inputs.is_some() || self.args.is_some()
    }

    pub fn seeds(&self) -> Result<Vec<TestInput>> {
        read_seeds(self.inputs.as_deref(), self.args.as_deref())
    }

    pub fn limits(&self, programs: &[ProgramUnderTest]) -> SandboxLimits {
        let [memory, output] = [self.max_memory, self.max_output].map(|megabytes| u64::from(megabytes) << 20);
        SandboxLimits {
            timeout: self.timeout,
            memory,
            output,
            has_sanitizer: programs.iter().any(ProgramUnderTest::has_sanitizer),
        }
    }
}
