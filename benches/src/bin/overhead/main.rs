//! Times spectrace's probes beside the compilers' own coverage, on real programs.

mod build;
mod checks;
mod command;
mod compile;
mod measure;
mod report;
mod traces;
mod workload;

use std::env;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};
use spectrace_benches::sources::Sources;

use crate::build::Build;
use crate::compile::Compiler;
use crate::report::Column;
use crate::workload::Workload;

/// Times spectrace's probes beside the compilers' own coverage, and prints Markdown tables.
#[derive(Parser)]
#[command(name = "overhead")]
struct Options {
    /// The programs to time, separated by commas [default: all]
    #[arg(long, value_delimiter = ',')]
    workloads: Vec<Workload>,
    /// The builds to compare with the plain one, separated by commas [default: all]
    #[arg(long, value_delimiter = ',')]
    builds: Vec<Build>,
    /// Build with -O0 -g, and not with -O2
    #[arg(long)]
    debug: bool,
    /// Time the compiler, and not the programs
    #[arg(long)]
    compiler: bool,
    /// How often each build runs. The median ratio counts [default: 7, or 1 for the compiler]
    #[arg(long)]
    rounds: Option<NonZeroUsize>,
    /// The spectrace command to measure [default: the one beside this program]
    #[arg(long, value_name = "PATH")]
    spectrace: Option<PathBuf>,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let builds = match &options.builds[..] {
        [] => chosen(&[]),
        named => chosen(&[named, &[Build::Plain, Build::Again]].concat()),
    };
    let spectrace = match options.spectrace {
        Some(path) => std::path::absolute(path)?,
        None => env::current_exe()?.with_file_name("spectrace"),
    };
    ensure!(spectrace.is_file(), "{} does not exist\n  Run scripts/bench, which builds it first.", spectrace.display());

    let sources = Sources::locate()?;
    let folder = sources.target_directory.join("overhead").join(if options.debug { "debug" } else { "optimized" });
    let compiler = Compiler::new(&spectrace, &folder, options.debug)?;
    let rounds = options.rounds.map_or(if options.compiler { 1 } else { 7 }, NonZeroUsize::get);
    let mut columns: Vec<Column> = Vec::new();
    for workload in chosen(&options.workloads) {
        eprintln!("Timing {}", workload.label());
        let recipe = workload.recipe(&sources)?;
        let builds = Vec::from_iter(builds.iter().copied().filter(|&build| workload.has(build)));
        if !options.compiler {
            let programs = compiler.compile_all(&recipe, &builds)?;
            columns.push(measure::runs(&recipe, &programs, &spectrace, &folder.join("scratch"), rounds)?);
        } else if workload != Workload::Threads {
            columns.push(Column::new(workload, &builds, &compiler.time(&recipe, &builds, rounds)?));
        }
    }
    print!("{}", report::markdown(&columns));
    Ok(())
}

/// The named values once each and in their declared order, or all of them if none is named.
fn chosen<T: ValueEnum + PartialEq>(named: &[T]) -> Vec<T> {
    T::value_variants().iter().filter(|value| named.is_empty() || named.contains(value)).cloned().collect()
}
