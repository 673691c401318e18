//! `spectrace doctor`: each check gives a line that describes what it found, or an error.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use spectrace_model::image::Link;
use spectrace_model::{Error, ErrorKind, Mode, Result, counted, record};
use spectrace_store::{Store, StoreError, StoreProblem};
use spectrace_toolchain::image::ImageError;
use spectrace_toolchain::{Driver, Sysroot, llvm};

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
    let clang = driver.find(&Sysroot::unpack()?)?;
    Ok(format!("{} ({})", clang.description, clang.path.display()))
}

/// Lists the versions of LLVM for which this build has the plugin.
pub fn plugins() -> String {
    format!("LLVM {}", Vec::from_iter(llvm::carried().map(|version| version.to_string())).join(", "))
}

/// Says how to get the plugins that this build lacks, if there are any.
pub fn missing_plugins() -> Option<Error> {
    let missing = Vec::from_iter(llvm::SUPPORTED.filter(|&version| llvm::carried().all(|other| other != version)));
    let names = Vec::from_iter(missing.iter().map(u32::to_string)).join(", ");
    Some(Error::new(ErrorKind::Failure, format!("none for LLVM {names}\n{}", llvm::how_to_add(*missing.first()?))))
}

/// Builds, records and reads a small program in C, as a user would.
pub fn try_c() -> Result<String> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("trial.c"), "int main(void) { return 0; }\n")?;
    spectrace("cc trial.c -o trial", &[], folder.path())?;
    record_trial("./trial", folder.path())?;
    Ok("a trial program in C was built and recorded".into())
}

/// Does the same in Rust.
pub fn try_rust() -> Result<String> {
    let folder = tempfile::tempdir()?;
    let manifest = "package = { name = 'trial', version = '0.1.0', edition = '2021' }\n\
                    bin = [{ name = 'trial', path = 'trial.rs' }]\nworkspace = {}\n";
    fs::write(folder.path().join("Cargo.toml"), manifest)?;
    fs::write(folder.path().join("trial.rs"), "fn main() {}\n")?;
    // Here, so that it is this folder's toolchain. `cargo install` reads none of this folder's other settings.
    let folders = ["--path", "--root", "--target-dir"].map(|option| (option, folder.path()));
    spectrace("cargo install --debug --offline", &folders, &env::current_dir()?)?;
    record_trial("bin/trial", folder.path())?;
    Ok("a trial program in Rust was built and recorded".into())
}

fn record_trial(program: &str, folder: &Path) -> Result<()> {
    fs::write(folder.join("tests.txt"), program)?;
    spectrace("record --commands tests.txt --store store", &[], folder)?;
    match spectrace("spectra --store store", &[], folder)?.contains("main") {
        true => Ok(()),
        false => Err(Error::new(ErrorKind::Failure, "a trial program ran, but its probes recorded nothing")),
    }
}

/// Runs this command in a folder, with some words and then some options that take a path.
fn spectrace(arguments: &str, options: &[(&str, &Path)], folder: &Path) -> Result<String> {
    let mut command = Command::new(env::current_exe()?);
    command
        .args(arguments.split(' '))
        .current_dir(folder)
        .env_remove("SPECTRACE_INCLUDE")
        .env_remove("SPECTRACE_EXCLUDE");
    let output = command.args(options.iter().flat_map(|(option, path)| [Path::new(option), path])).output()?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        return Err(Error::new(ErrorKind::Failure, format!("`spectrace {arguments}` failed\n{}", said.trim())));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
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
