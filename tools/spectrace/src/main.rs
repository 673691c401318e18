//! The command line. It parses arguments and prints, and leaves all else to the other crates.

mod commands;
mod config;
mod covering;
mod failure;
mod files;
mod flags;
mod generating;
mod grammar;
mod naming;
mod output;
mod progress;
mod root;
mod running;
mod selecting;
mod sharding;
mod verdicts;
mod versions;
mod wrappers;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

/// Program spectra and safe regression test selection
#[derive(Parser)]
#[command(name = "spectrace", version, after_help = EXAMPLE)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

const EXAMPLE: &str = "\
Example:
  cmake -B build -DCMAKE_C_COMPILER=spectrace-cc
  cmake --build build && spectrace test -- ctest --test-dir build
  cmake --build build && spectrace test    # after a change";

#[derive(Subcommand)]
enum Command {
    /// Compile or link C with probes. Takes clang's arguments
    #[command(after_help = "Example:\n  spectrace cc -O2 main.c -o app")]
    Cc,
    /// Compile or link C++ with probes. Takes clang's arguments
    #[command(name = "c++", after_help = "Example:\n  spectrace c++ -O2 main.cpp -o app")]
    Cpp,
    /// Build Rust with probes. Takes cargo's arguments
    #[command(after_help = "Example:\n  spectrace cargo build --release")]
    Cargo,
    Record(commands::record::Record),
    Select(commands::select::Select),
    Test(commands::test::Test),
    Why(commands::why::Why),
    Profile(commands::profile::Profile),
    Spectra(commands::spectra::Spectra),
    Diff(commands::diff::Diff),
    Rank(commands::rank::Rank),
    Report(commands::report::Report),
    Export(commands::export::Export),
    Study(commands::study::Study),
    Bisect(commands::bisect::Bisect),
    Reflect(commands::reflect::Reflect),
    Difftest(commands::difftest::Difftest),
    Invariants(commands::invariants::Invariants),
    Suite(commands::suite::Suite),
    Merge(commands::merge::Merge),
    Gc(commands::gc::Gc),
    Flags(commands::flags::Flags),
    Doctor(commands::doctor::Doctor),
    Completions(commands::manual::Completions),
    Man(commands::manual::Man),
}

fn main() -> ExitCode {
    wrappers::link_cpp_alias();
    if let Some(result) = wrappers::run() {
        return result.unwrap_or_else(|error| failure::report(&error.into()));
    }
    let command = match config::parse::<Arguments>() {
        Ok(arguments) => arguments.command,
        Err(error) => return failure::report(&error),
    };
    // SAFETY: no thread has been started yet.
    let task = unsafe { spectrace_lab::slurm::SlurmTask::of_this_process() };
    let result = match command {
        Command::Cc | Command::Cpp | Command::Cargo => unreachable!("these are listed only for the help"),
        Command::Record(record) => record.run(task),
        Command::Select(select) => select.run(),
        Command::Test(test) => test.run(),
        Command::Why(why) => why.run(),
        Command::Profile(profile) => profile.run(),
        Command::Spectra(spectra) => spectra.run(),
        Command::Diff(diff) => diff.run(),
        Command::Rank(rank) => rank.run(),
        Command::Report(report) => report.run(),
        Command::Export(export) => export.run(),
        Command::Study(study) => study.run(task),
        Command::Bisect(bisect) => bisect.run(),
        Command::Reflect(reflect) => reflect.run(),
        Command::Difftest(difftest) => difftest.run(),
        Command::Invariants(invariants) => invariants.run(),
        Command::Suite(suite) => suite.run(),
        Command::Merge(merge) => merge.run(),
        Command::Gc(gc) => gc.run(),
        Command::Flags(flags) => flags.run(),
        Command::Doctor(doctor) => doctor.run(),
        Command::Completions(completions) => completions.run(Arguments::command()),
        Command::Man(man) => man.run(Arguments::command()),
    };
    // Whatever error an interrupt has caused is no news.
    spectrace_exec::interrupt::exit_if_caught();
    result.unwrap_or_else(|error| failure::report(&error))
}
