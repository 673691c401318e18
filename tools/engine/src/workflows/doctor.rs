//! `spectrace doctor`: each check gives a line that describes what it found, or an error.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use spectrace_model::image::Link;
use spectrace_model::{Error, ErrorKind, Mode, Result, counted, record};
use spectrace_store::{Store, StoreError, StoreProblem};
use spectrace_toolchain::Sysroot;
use spectrace_toolchain::clang::{self, Driver};
use spectrace_toolchain::image::ImageError;

/// Reads all of a store, and says what it has.
pub fn store(folder: &Path) -> Result<String> {
    let store = match Store::open(folder) {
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

/// Finds the C or the C++ compiler.
pub fn compiler(driver: Driver) -> Result<String> {
    let path = driver.find(&Sysroot::unpack()?)?;
    Ok(format!("{} ({})", clang::version(&path)?, path.display()))
}

/// Builds, records and reads a small program, as a user would.
pub fn smoke_test() -> Result<String> {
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

/// Says which probes a binary has.
pub fn binary(binary: &Path) -> Result<String> {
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
