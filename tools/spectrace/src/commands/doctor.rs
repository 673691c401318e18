use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

use clap::Args;
use spectrace_model::image::Link;
use spectrace_model::{Error, ErrorKind, Mode, Result, record};
use spectrace_store::{StoreError, StoreProblem};
use spectrace_toolchain::clang::{self, Driver};
use spectrace_toolchain::image::ImageError;
use spectrace_toolchain::{Sysroot, cargo};

use crate::failure;
use crate::flags::StoreFlags;
use crate::output::counted;

/// Check the compilers, the store and binaries
#[derive(Args)]
#[command(after_help = EXAMPLE)]
pub struct Doctor {
    /// Executables or shared libraries that should have probes
    binaries: Vec<PathBuf>,
    #[command(flatten)]
    store: StoreFlags,
}

const EXAMPLE: &str = "\
Example:
  spectrace doctor build/app";

impl Doctor {
    pub fn run(self) -> Result<ExitCode> {
        let mut status = 0;
        let mut check = |subject: &str, is_needed: bool, finding: Result<String>| {
            let (verdict, text) = match finding {
                Ok(text) => ("ok", text),
                Err(error) if is_needed => {
                    status = status.max(failure::status(&error));
                    ("FAIL", format!("{error}"))
                }
                Err(error) => ("note", format!("{error}")),
            };
            writeln!(io::stdout(), "{verdict:<4}  {subject}: {}", text.replace('\n', "\n      "))
        };
        let c = compiler(Driver::C);
        let has_compiler = c.is_ok();
        check("C", true, c)?;
        check("C++", false, compiler(Driver::Cpp))?;
        check("Rust", false, cargo::check_rustc(None).map_err(Into::into))?;
        if has_compiler {
            check("probes", true, trial())?;
        }
        check("store", true, self.recordings())?;
        for binary in &self.binaries {
            check("binary", true, describe(binary))?;
        }
        Ok(ExitCode::from(status))
    }

    fn recordings(&self) -> Result<String> {
        let store = match self.store.open() {
            Err(StoreError { problem: StoreProblem::Missing, .. }) => return Ok("none yet".into()),
            store => store?,
        };
        store.check_content()?;
        let describe = |name: String| {
            let count = store.recording(&name)?.runs()?.try_fold(0, |count, run| run.map(|_| count + 1))?;
            Ok(format!("`{name}` has {}", counted(count, "test")))
        };
        let recordings: Vec<String> =
            store.recording_names()?.into_iter().map(describe).collect::<Result<_, StoreError>>()?;
        Ok(if recordings.is_empty() { "no recordings yet".into() } else { recordings.join(", ") })
    }
}

fn compiler(driver: Driver) -> Result<String> {
    let path = driver.find(&Sysroot::unpack()?)?;
    Ok(format!("{} ({})", clang::version(&path)?, path.display()))
}

/// Builds, records and reads a small program, as a user would.
fn trial() -> Result<String> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("trial.c"), "int main(void) { return 0; }\n")?;
    fs::write(folder.path().join("tests.txt"), "./trial\n")?;
    let spectrace = |arguments: &str| {
        let mut command = Command::new(env::current_exe()?);
        command.args(arguments.split(' ')).current_dir(&folder).env_remove("SPECTRACE_INCLUDE");
        let output = command.env_remove("SPECTRACE_EXCLUDE").output()?;
        if !output.status.success() {
            return Err(Error::new(
                ErrorKind::Failure,
                format!("`spectrace {arguments}` failed\n{}", String::from_utf8_lossy(&output.stderr).trim()),
            ));
        }
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    };
    spectrace("cc trial.c -o trial")?;
    spectrace("record --commands tests.txt")?;
    spectrace("spectra")?
        .find("main")
        .ok_or(Error::new(ErrorKind::Failure, "a trial program ran, but its probes recorded nothing"))?;
    Ok("a trial program was built and recorded".into())
}

fn describe(binary: &Path) -> Result<String> {
    let loaded = spectrace_toolchain::image::read(binary, &env::current_dir()?)?;
    let mut functions = BTreeMap::new();
    for (_, payload) in &loaded.payloads {
        let module =
            record::decode(payload).map_err(|error| ImageError { path: binary.into(), problem: error.into() })?;
        *functions.entry(if module.has_values { Mode::Values } else { module.mode }).or_default() +=
            module.functions().count();
    }
    let by_mode: Vec<String> =
        functions.iter().map(|(mode, &count)| format!("{} with `{mode}` probes", counted(count, "function"))).collect();
    let link = match loaded.image.link {
        Link::Seen(_) => "",
        Link::Edited(_) => "\nIt was edited after it was linked, so any change to it chooses all its tests.",
        Link::Unseen(_) => "\nNo wrapper linked it, so any change to it chooses all its tests.",
    };
    Ok(format!("{} has {}{link}", binary.display(), by_mode.join(" and ")))
}
