//! `spectrace flags`: prints clang's flags for a build without the wrappers.

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Args;
use spectrace_model::Result;
use spectrace_toolchain::{Sysroot, clang};

/// Print clang's flags for a build that cannot use the wrappers
///
/// With no option it prints the flags for a command that both compiles and links. The probes are those that
/// SPECTRACE_PROBES names now. No wrapper sees what such a build links, so any change to a binary chooses all its tests.
#[derive(Args)]
#[command(after_help = EXAMPLE)]
#[group(multiple = false)]
pub struct FlagsArgs {
    /// Only the flags for compiling
    #[arg(long)]
    compile: bool,
    /// Only the flags for linking
    #[arg(long)]
    link: bool,
    /// Only the plugin's path, for `opt -load-pass-plugin=PATH -passes=spectrace`
    #[arg(long)]
    plugin: bool,
    /// Only the path of a source file whose `main` gives one input to an LLVMFuzzerTestOneInput
    #[arg(long)]
    harness: bool,
}

const EXAMPLE: &str = "\
Example:
  make CC=clang-22 CFLAGS=\"-O2 $(spectrace flags --compile)\" LDFLAGS=\"$(spectrace flags --link)\"";

impl FlagsArgs {
    pub fn run(self) -> Result<ExitCode> {
        let sysroot = Sysroot::unpack()?;
        let compile = clang::compile_flags(&sysroot).into_iter().filter(|_| !self.link);
        let link = clang::link_flags(&sysroot).into_iter().filter(|_| !self.compile);
        let file = self.plugin.then(|| sysroot.plugin()).or(self.harness.then(|| sysroot.harness()));
        let words = file.map_or_else(|| compile.chain(link).collect(), |file| vec![file.display().to_string()]);
        writeln!(io::stdout(), "{}", words.join(" "))?;
        Ok(ExitCode::SUCCESS)
    }
}
