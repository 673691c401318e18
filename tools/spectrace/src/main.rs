//! The command line. It parses arguments and prints, and leaves all else to the other crates.

mod commands;
mod failure;
mod flags;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Program spectra and safe regression test selection
#[derive(Parser)]
#[command(name = "spectrace", version, after_help = EXAMPLE)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

const EXAMPLE: &str = "\
Example:
  make CC=spectrace-cc
  spectrace record --commands tests.txt";

#[derive(Subcommand)]
enum Command {
    Record(commands::record::Record),
}

fn main() -> ExitCode {
    let result = match Arguments::parse().command {
        Command::Record(record) => record.run(),
    };
    let status = result.unwrap_or_else(|error| failure::report(&error));
    spectrace_recorder::interrupt::exit_if_caught();
    status
}
