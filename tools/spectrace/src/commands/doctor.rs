//! `spectrace doctor`: checks the compilers, the store and binaries.

use std::env;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use spectrace_engine::workflows::doctor;
use spectrace_model::Result;
use spectrace_toolchain::Driver;
use spectrace_toolchain::cargo;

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
        let (c, rust) = (doctor::compiler(Driver::C), cargo::check_rustc(&[], &env::current_dir()?));
        let (has_c, has_rust) = (c.is_ok(), rust.is_ok());
        // One language is enough, unless the user has named a compiler.
        check("C", !has_rust || env::var_os("SPECTRACE_CC").is_some_and(|name| !name.is_empty()), c)?;
        check("C++", false, doctor::compiler(Driver::Cpp))?;
        check("Rust", false, rust.map_err(Into::into))?;
        check("plugins", true, Ok(doctor::plugins()))?;
        if let Some(missing) = doctor::missing_plugins() {
            check("plugins", false, Err(missing))?;
        }
        if has_c {
            check("probes", true, doctor::try_c())?;
        }
        if has_rust {
            check("probes", !has_c, doctor::try_rust())?;
        }
        check("store", true, doctor::store(&self.store.folder))?;
        for binary in &self.binaries {
            check("binary", true, doctor::binary(binary))?;
        }
        Ok(ExitCode::from(status))
    }
}
