//! The flags that say which tests count as failing.

use std::path::PathBuf;

use clap::Args;
use spectrace_engine::VerdictOptions;

#[derive(Args)]
pub struct VerdictFlags {
    /// A test passes if its output and status are as in this recording [default: if its runner says so]
    #[arg(long, value_name = "RECORDING")]
    oracle: Option<String>,
    /// A file with a test's name and `pass`, `fail` or `skip` on each line. It overrules all else for those tests
    #[arg(long, value_name = "FILE")]
    verdicts: Option<PathBuf>,
}

impl VerdictFlags {
    pub fn options(&self) -> VerdictOptions {
        VerdictOptions { oracle: self.oracle.clone(), file: self.verdicts.clone() }
    }
}
