//! Times spectrace's probes beside clang's own coverage, on real programs.

mod build;
mod command;
mod compile;
mod measure;
mod report;
mod traces;
mod workload;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::{env, thread};

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};
use spectrace_benches::sources::Sources;

use crate::build::Build;
use crate::compile::Compiler;
use crate::workload::Workload;

/// Times spectrace's probes beside clang's own coverage, and prints Markdown tables.
#[derive(Parser)]
#[command(name = "overhead")]
struct Options {
    /// The programs to time, separated by commas [default: all]
    #[arg(long, value_delimiter = ',')]
    workloads: Vec<Workload>,
    /// The builds to compare with the plain one, separated by commas [default: all]
    #[arg(long, value_delimiter = ',')]
    builds: Vec<Build>,
    /// How often each build runs. Its best time counts
    #[arg(long, default_value = "15")]
    rounds: NonZeroUsize,
    /// How many builds compile at once [default: one for each core]
    #[arg(long)]
    jobs: Option<NonZeroUsize>,
    /// The spectrace command to measure [default: the one beside this program]
    #[arg(long, value_name = "PATH")]
    spectrace: Option<PathBuf>,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let workloads = chosen(&options.workloads);
    let mut builds = chosen(&options.builds);
    if !builds.contains(&Build::Plain) {
        builds.insert(0, Build::Plain);
    }

    let spectrace = match options.spectrace {
        Some(path) => std::path::absolute(path)?,
        None => env::current_exe()?.with_file_name("spectrace"),
    };
    ensure!(
        spectrace.is_file() || builds.iter().all(|build| build.probes().is_none()),
        "{} does not exist\n  Run scripts/bench, which builds it first.",
        spectrace.display()
    );

    let sources = Sources::locate()?;
    let folder = sources.target_directory.join("overhead");
    let recipes = workloads.iter().map(|workload| workload.recipe(&sources)).collect::<Result<Vec<_>>>()?;
    let jobs = options.jobs.map_or_else(thread::available_parallelism, Ok)?;
    let programs = Compiler::new(&spectrace, &folder)?.compile_all(&recipes, &builds, jobs)?;
    let measurements = measure::interleaved(&programs, &spectrace, &folder.join("scratch"), options.rounds)?;
    print!("{}", report::markdown(&workloads, &builds, &measurements, options.rounds.get()));
    Ok(())
}

/// The named values once each and in their declared order, or all of them if none is named.
fn chosen<T: ValueEnum + PartialEq>(named: &[T]) -> Vec<T> {
    T::value_variants().iter().filter(|value| named.is_empty() || named.contains(value)).cloned().collect()
}
