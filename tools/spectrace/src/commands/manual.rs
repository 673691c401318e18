//! What a package installs beside the command.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Command};
use clap_complete::Shell;
use spectrace_model::{AtPath, Result};

/// Print the completions for a shell
#[derive(Args)]
#[command(after_help = "Example:\n  source <(spectrace completions bash)")]
pub struct CompletionsArgs {
    #[arg(ignore_case = true)]
    shell: Shell,
}

impl CompletionsArgs {
    pub fn run(self, mut program: Command) -> Result<ExitCode> {
        // The generator panics if it cannot write.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut program, "spectrace", &mut script);
        std::io::stdout().write_all(&script)?;
        Ok(ExitCode::SUCCESS)
    }
}

/// Write the man pages
#[derive(Args)]
#[command(after_help = "Example:\n  spectrace man --out ~/.local/share/man/man1")]
pub struct ManArgs {
    /// The folder for the pages
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

impl ManArgs {
    pub fn run(self, program: Command) -> Result<ExitCode> {
        fs::create_dir_all(&self.out).and_then(|()| clap_mangen::generate_to(program, &self.out)).at(&self.out)?;
        Ok(ExitCode::SUCCESS)
    }
}
