//! `spectrace doctor`: checks the compilers, the store and binaries.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use spectrace_engine::workflows::doctor;
use spectrace_model::Result;
use spectrace_toolchain::cargo;
use spectrace_toolchain::clang::Driver;

use crate::failure;
use crate::flags::StoreFlags;

/// Check the compilers, the store and binaries
#[derive(Args)]
#[command(after_help = EXAMPLE)]
pub struct DoctorArgs {
    /// Executables or shared libraries that should have probes
    binaries: Vec<PathBuf>,
    #[command(flatten)]
    store: StoreFlags,
}

const EXAMPLE: &str = "\
Example:
  spectrace doctor build/app";

impl DoctorArgs {
    pub fn run(self) -> Result<ExitCode> {
        let mut status = 0;
        let mut check = |subject: &str, is_needed: bool, result: Result<String>| {
            let (verdict, text) = match result {
                Ok(text) => ("ok", text),
                Err(error) if is_needed => {
                    status = status.max(failure::status(&error));
                    ("FAIL", format!("{error}"))
                }
                Err(error) => ("note", format!("{error}")),
            };
            writeln!(io::stdout(), "{verdict:<4}  {subject}: {}", text.replace('\n', "\n      "))
        };
        let c = doctor::compiler(Driver::C);
        let has_compiler = c.is_ok();
        check("C", true, c)?;
        check("C++", false, doctor::compiler(Driver::Cpp))?;
        check("Rust", false, cargo::check_rustc(None).map_err(Into::into))?;
        if has_compiler {
            check("probes", true, doctor::smoke_test())?;
        }
        check("store", true, doctor::store(&self.store.folder))?;
        for binary in &self.binaries {
            check("binary", true, doctor::binary(binary))?;
        }
        Ok(ExitCode::from(status))
    }
}
