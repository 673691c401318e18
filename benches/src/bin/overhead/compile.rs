//! Compiles each workload in each way, and keeps the programs for the next run.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::num::NonZeroUsize;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use anyhow::{Context, Result, ensure};
use rayon::ThreadPoolBuilder;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use spectrace_benches::folder::make_empty;
use spectrace_benches::sources::own_file;
use xxhash_rust::xxh3::Xxh3;

use crate::build::Build;
use crate::command::name;
use crate::workload::{Recipe, Source};

const CLANG: &str = "clang-22";

/// One build of one workload.
pub struct Program<'a> {
    pub recipe: &'a Recipe,
    pub build: Build,
    pub path: PathBuf,
    /// Processor time, which builds that run side by side disturb less than wall-clock time.
    pub compile_seconds: f64,
    pub bytes: u64,
}

/// Written after a program is whole, so an interrupted build is never taken for a finished one.
#[derive(Serialize, Deserialize)]
struct Stamp {
    key: u64,
    compile_seconds: f64,
}

pub struct Compiler<'a> {
    spectrace: &'a Path,
    folder: &'a Path,
    clang_version: Vec<u8>,
}

impl<'a> Compiler<'a> {
    pub fn new(spectrace: &'a Path, folder: &'a Path) -> Result<Self> {
        let version = Command::new(CLANG).arg("--version").output();
        let clang_version = version.with_context(|| format!("cannot start {CLANG}\n  Run scripts/setup."))?.stdout;
        Ok(Compiler { spectrace, folder, clang_version })
    }

    /// Gives the programs in order of workload, then of build.
    pub fn compile_all<'r>(
        &self,
        recipes: &'r [Recipe],
        builds: &[Build],
        jobs: NonZeroUsize,
    ) -> Result<Vec<Program<'r>>> {
        let wanted = recipes.iter().flat_map(|recipe| {
            let measured: BTreeSet<Build> = builds.iter().filter_map(|&row| recipe.workload.measured_as(row)).collect();
            measured.into_iter().map(move |build| (recipe, build))
        });
        let wanted = Vec::from_iter(wanted).into_par_iter().with_max_len(1);
        let pool = ThreadPoolBuilder::new().num_threads(jobs.get()).build()?;
        pool.install(|| wanted.map(|(recipe, build)| self.compile(recipe, build)).collect())
    }

    fn compile<'r>(&self, recipe: &'r Recipe, build: Build) -> Result<Program<'r>> {
        let folder = self.folder.join(name(recipe.workload)).join(name(build));
        let program = if let Source::Cargo(_) = recipe.source { "release/spectrace-workload" } else { "program" };
        let (path, stamp_path) = (folder.join(program), folder.join("stamp.json"));
        let (mut command, inputs) = self.command(&recipe.source, build);
        command.current_dir(&folder);
        let key = self.key(&command, &inputs)?;

        let kept = fs::read(&stamp_path).ok().and_then(|bytes| serde_json::from_slice::<Stamp>(&bytes).ok());
        let compile_seconds = match kept {
            Some(stamp) if stamp.key == key && path.is_file() => stamp.compile_seconds,
            _ => {
                eprintln!("Compiling {} as {}", recipe.workload.label(), name(build));
                make_empty(&folder)?;
                let log = folder.join("log.txt");
                let (status, compile_seconds) = run_for_processor_time(command.stderr(File::create(&log)?))?;
                ensure!(status.success(), "cannot compile {} ({status})\n{}", path.display(), fs::read_to_string(log)?);
                fs::write(&stamp_path, serde_json::to_vec(&Stamp { key, compile_seconds })?)?;
                compile_seconds
            }
        };
        Ok(Program { recipe, build, bytes: fs::metadata(&path)?.len(), path, compile_seconds })
    }

    /// The command, and those of its inputs that can change while their paths stay the same.
    fn command(&self, source: &Source, build: Build) -> (Command, Vec<PathBuf>) {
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
                command.args(["-O2", "-o", "program"]).args(build.flags()).arg(driver).args(library).args(*flags);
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
                command.args(["build", "--release", "--locked", "--jobs", "1", "--target-dir", ".", "--manifest-path"]);
                command.arg(package.join("Cargo.toml")).env("CARGO_PROFILE_RELEASE_OPT_LEVEL", "2");
                command.env("CARGO_PROFILE_RELEASE_CODEGEN_UNITS", "16");
                command.envs(build.is_peer().then_some(("RUSTFLAGS", "-Cinstrument-coverage")));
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

/// Runs a command, and gives its status and the seconds that it and its children spent on a processor.
fn run_for_processor_time(command: &mut Command) -> Result<(ExitStatus, f64)> {
    let child = command.spawn().with_context(|| format!("cannot start {}", command.get_program().display()))?;
    let mut status = 0;
    // SAFETY: `rusage` holds only integers.
    let mut usage: libc::rusage = unsafe { std::mem::zeroed() };
    // SAFETY: both pointers are valid for writing, and nothing else waits for this child.
    if unsafe { libc::wait4(child.id().try_into()?, &mut status, 0, &mut usage) } < 0 {
        return Err(io::Error::last_os_error()).context("cannot wait for the compiler");
    }
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    Ok((ExitStatus::from_raw(status), seconds(usage.ru_utime) + seconds(usage.ru_stime)))
}
