//! The command line. It parses arguments and prints, and leaves all else to the other crates.

mod commands;
mod config;
mod failure;
mod flags;
mod log;
mod output;
mod progress;
mod root;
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
    Record(commands::record::RecordArgs),
    Select(commands::select::SelectArgs),
    Test(commands::test::TestArgs),
    Why(commands::why::WhyArgs),
    Profile(commands::profile::ProfileArgs),
    Spectra(commands::spectra::SpectraArgs),
    Diff(commands::diff::DiffArgs),
    Rank(commands::rank::RankArgs),
    Coverage(commands::coverage::CoverageArgs),
    Report(commands::report::ReportArgs),
    Export(commands::export::ExportArgs),
    Study(commands::study::StudyArgs),
    Bisect(commands::bisect::BisectArgs),
    Reflect(commands::reflect::ReflectArgs),
    Difftest(commands::difftest::DifftestArgs),
    Invariants(commands::invariants::InvariantsArgs),
    Suite(commands::suite::SuiteArgs),
    Merge(commands::merge::MergeArgs),
    Gc(commands::gc::GcArgs),
    Flags(commands::flags::FlagsArgs),
    Doctor(commands::doctor::DoctorArgs),
    Completions(commands::manual::CompletionsArgs),
    Man(commands::manual::ManArgs),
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
        Command::Coverage(coverage) => coverage.run(),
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
