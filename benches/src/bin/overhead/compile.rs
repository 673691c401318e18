//! Compiles each workload in each way, and keeps the programs for the next run.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use rayon::prelude::*;
use spectrace_benches::duet::Rounds;
use spectrace_benches::folder::make_empty;
use spectrace_benches::sources::own_file;
use xxhash_rust::xxh3::Xxh3;

use crate::build::Build;
use crate::command::{name, succeed};
use crate::workload::{Recipe, Source};

const CLANG: &str = "clang-22";

/// One build of one workload.
pub struct Program {
    pub build: Build,
    pub path: PathBuf,
}

pub struct Compiler<'a> {
    spectrace: &'a Path,
    folder: &'a Path,
    is_debug: bool,
    clang_version: Vec<u8>,
}

impl<'a> Compiler<'a> {
    pub fn new(spectrace: &'a Path, folder: &'a Path, is_debug: bool) -> Result<Self> {
        let version = Command::new(CLANG).arg("--version").output();
        let clang_version = version.with_context(|| format!("cannot start {CLANG}\n  Run scripts/setup."))?.stdout;
        Ok(Compiler { spectrace, folder, is_debug, clang_version })
    }

    /// Gives the programs in the order of the builds, which start with the two plain ones.
    pub fn compile_all(&self, recipe: &Recipe, builds: &[Build]) -> Result<Vec<Program>> {
        let distinct = builds.par_iter().with_max_len(1).filter(|&&build| build != Build::Again);
        let mut programs: Vec<Program> = distinct.map(|&build| self.compile(recipe, build)).collect::<Result<_>>()?;
        programs.insert(1, Program { build: Build::Again, path: programs[0].path.clone() });
        Ok(programs)
    }

    /// Times the builds from scratch.
    pub fn time(&self, recipe: &Recipe, builds: &[Build], rounds: usize) -> Result<Rounds> {
        let prepare = |&build: &Build| {
            let (folder, (mut command, _)) = (self.folder.join("timed").join(name(build)), self.command(recipe, build));
            make_empty(&folder)?;
            command.current_dir(folder);
            Ok(command)
        };
        Rounds::run(rounds, || builds.iter().map(prepare).collect())
    }

    fn compile(&self, recipe: &Recipe, build: Build) -> Result<Program> {
        let folder = self.folder.join(name(recipe.workload)).join(name(build));
        let path = folder.join(match recipe.source {
            Source::Clang { .. } => "program",
            Source::Cargo(_) if self.is_debug => "debug/spectrace-workload",
            Source::Cargo(_) => "release/spectrace-workload",
        });
        let (mut command, inputs) = self.command(recipe, build);
        // It is written once the program is whole, so an interrupted build is never taken for a finished one.
        let stamp = folder.join(format!("{:016x}", self.key(&command, &inputs)?));
        if !stamp.exists() {
            make_empty(&folder)?;
            succeed(command.current_dir(&folder))?;
            fs::write(stamp, "")?;
        }
        Ok(Program { build, path })
    }

    /// The command, and those of its inputs that can change while their paths stay the same.
    fn command(&self, Recipe { source, .. }: &Recipe, build: Build) -> (Command, Vec<PathBuf>) {
        let (plain, wrapper) = match source {
            Source::Clang { driver, .. } if driver.extension() == Some("c".as_ref()) => (CLANG, "cc"),
            Source::Clang { .. } => ("clang++-22", "c++"),
            Source::Cargo(_) => ("cargo", "cargo"),
        };
        let (mut command, mut inputs) = (Command::new(plain), Vec::new());
        if let Some(probes) = build.probes() {
            command = Command::new(self.spectrace);
            command.arg(wrapper).env("SPECTRACE_PROBES", probes);
            inputs.push(self.spectrace.to_owned());
        }
        match source {
            Source::Clang { driver, library, includes, flags } => {
                command.args(if self.is_debug { &["-O0", "-g"][..] } else { &["-O2"] });
                command.args(["-o", "program"]).args(build.flags()).arg(driver).args(library).args(*flags);
                for folder in includes {
                    command.args(["-I", "--embed-dir="].map(|flag| format!("{flag}{}", folder.display())));
                }
                inputs.push(driver.clone());
                if build == Build::BoolFlag {
                    let runtime = own_file("bool_flag.c");
                    command.args(["-fno-sanitize-link-runtime", "-xc"]).arg(&runtime);
                    inputs.push(runtime);
                }
            }
            Source::Cargo(package) => {
                command.args(["build", "--quiet", "--locked", "--jobs", "1", "--target-dir", ".", "--manifest-path"]);
                command.arg(package.join("Cargo.toml")).args((!self.is_debug).then_some("--release"));
                // These undo this workspace's own profiles.
                let settings = [
                    ("DEV_OPT_LEVEL", "0"),
                    ("DEV_DEBUG", "true"),
                    ("RELEASE_OPT_LEVEL", "2"),
                    ("RELEASE_CODEGEN_UNITS", "16"),
                ];
                command.envs(settings.map(|(name, value)| (format!("CARGO_PROFILE_{name}"), value)));
                command.env("RUSTFLAGS", build.flags().join(" "));
                inputs.push(package.join("src/main.rs"));
            }
        }
        (command, inputs)
    }

    fn key(&self, command: &Command, inputs: &[PathBuf]) -> Result<u64> {
        let mut hasher = Xxh3::new();
        hasher.update(&self.clang_version);
        hasher.update(format!("{command:?}").as_bytes());
        for input in inputs {
            hasher.update(&fs::read(input).with_context(|| format!("cannot read {}", input.display()))?);
        }
        Ok(hasher.digest())
    }
}
