//! Finds the clang that a wrapper stands for.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use spectrace_model::Fingerprint;

use crate::llvm::{self, Mismatch, PREFERRED};
use crate::{Sysroot, ToolchainError, process, sccache};

/// Set for a compiler that is asked for its version, so that one which leads back here does not ask again for ever.
pub(crate) const ASKING_VARIABLE: &str = "SPECTRACE_INTERNAL_ASKING";

/// Which of clang's two drivers a wrapper stands for.
#[derive(Clone, Copy)]
pub enum Driver {
    C,
    Cpp,
}

/// A clang that can load the plugin.
pub struct Clang {
    pub path: PathBuf,
    /// The first line that it prints for `--version`.
    pub description: String,
    /// The major version of its LLVM.
    pub llvm: u32,
    /// The files from which it takes options by itself, as conda's clang does.
    configuration_files: Vec<String>,
}

impl Clang {
    /// Gives a word for the content of each configuration file, which counts as the options in it would.
    pub(crate) fn implicit_options(&self) -> impl Iterator<Item = String> {
        let content = |file| Fingerprint::of(fs::read(file).unwrap_or_default());
        self.configuration_files.iter().map(move |file| format!("configuration#{:016x}", content(file).0))
    }
}

impl Driver {
    /// Gives the name under which the command is this driver.
    pub fn alias(self) -> &'static str {
        match self {
            Driver::C => "spectrace-cc",
            Driver::Cpp => "spectrace-c++",
        }
    }

    /// Finds the compiler that the user has named, or else the first of the usual names that can load the plugin.
    pub fn find(self, sysroot: &Sysroot) -> Result<Clang, ToolchainError> {
        let named = |variable| env::var(variable).ok().filter(|name| !name.is_empty());
        let (variable, plain) = match self {
            Driver::C => ("SPECTRACE_CC", "clang"),
            Driver::Cpp => ("SPECTRACE_CXX", "clang++"),
        };
        let versioned = |version| format!("{plain}-{version}");
        let usual = [versioned(PREFERRED), plain.into()].into_iter().chain(llvm::SUPPORTED.rev().map(versioned));
        // Whoever names a C compiler means its C++ driver too, and not that of another version.
        let partner = || partner_of(&named("SPECTRACE_CC")?).filter(|partner| which::which(partner).is_ok());
        let chosen = named(variable).or_else(partner);
        let names = chosen.clone().map_or_else(|| usual.collect(), |name| vec![name]);

        let mut first_refusal = None;
        for path in names.iter().filter_map(|name| behind_sccache(which::which(name).ok()?)) {
            let answer = ask_for_version(&path, sysroot)?;
            let description = answer.lines().next().unwrap_or_default().to_owned();
            let files = answer.lines().filter_map(|line| line.strip_prefix("Configuration file: "));
            match llvm::check(description.split_once("clang version ").map(|(_, version)| version)) {
                Ok(llvm) => {
                    return Ok(Clang { path, description, llvm, configuration_files: files.map(Into::into).collect() });
                }
                Err(mismatch) => _ = first_refusal.get_or_insert((path, description, mismatch)),
            }
        }
        let version = llvm::carried().find(|&version| version == PREFERRED).or(llvm::carried().next_back());
        let install = format!(
            "Install clang {0} (on Debian, clang-{0}) and {1}",
            version.unwrap_or(PREFERRED),
            match chosen {
                Some(_) => format!("name it in {variable}"),
                None => format!("put it on PATH or in {variable}"),
            }
        );
        Err(match first_refusal {
            None => ToolchainError::NoCompiler { name: chosen.unwrap_or_else(|| plain.into()), install },
            Some((path, description, mismatch)) => unusable(&path, &description, mismatch, &install),
        })
    }
}

fn unusable(path: &Path, description: &str, mismatch: Mismatch, install: &str) -> ToolchainError {
    let compiler = format!("{} (`{description}`)", path.display());
    ToolchainError::UnusableCompiler { compiler, mismatch, next_step: mismatch.next_step(install) }
}

/// Gives the name of the C++ driver that is installed with a C driver, such as `clang++-19` for `clang-19`.
fn partner_of(c: &str) -> Option<String> {
    let (start, end) = c.rsplit_once("clang").filter(|(_, end)| !end.contains(['/', '+']))?;
    Some(format!("{start}clang++{end}"))
}

/// Passes over a link to sccache that has the compiler's name. Below the wrapper, its key would lack line numbers.
fn behind_sccache(compiler: PathBuf) -> Option<PathBuf> {
    if !sccache::is_program(&compiler) {
        return Some(compiler);
    }
    which::which_all(compiler.file_name()?).ok()?.find(|other| !sccache::is_program(other))
}

/// Gives what a compiler prints for `--version`. A clang is asked once for each sysroot.
fn ask_for_version(compiler: &Path, sysroot: &Sysroot) -> Result<String, ToolchainError> {
    let real = compiler.canonicalize().unwrap_or_else(|_| compiler.into());
    let stamp = |path: &Path| fs::metadata(path).map(|file| (file.ino(), file.ctime(), file.ctime_nsec())).ok();
    // The folder shows a new configuration file.
    let question = format!("version {compiler:?}{:?}{:?}", stamp(&real), real.parent().and_then(stamp));
    let ask = || process::stdout_of(Command::new(compiler).arg("--version").env(ASKING_VARIABLE, "1"));
    sysroot.remember(&question, |answer| answer.contains("clang version "), ask)
}
