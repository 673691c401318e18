//! `spectrace suite`: generates, augments, minimizes, orders and compares suites.

mod choose;
mod compare;
mod pool;

use std::process::ExitCode;

use clap::{Args, Subcommand};
use spectrace_model::Result;

/// Generate, augment, minimize, order and compare suites, by coverage or by invariants
#[derive(Args)]
#[command(after_help = EXAMPLE)]
pub struct SuiteArgs {
    #[command(subcommand)]
    action: Action,
}

const EXAMPLE: &str = "\
Example:
  spectrace record --commands pool.txt
  spectrace suite generate --by branch+operational > small.txt";

#[derive(Subcommand)]
enum Action {
    /// Print a suite that keeps each candidate which adds coverage or changes the invariants
    #[command(after_help = "Example:\n  spectrace suite generate --by operational --stop-after 20 --seed 1")]
    Generate(choose::GrowArgs),
    /// Print a suite, and then the candidates that add to it
    #[command(after_help = "Example:\n  spectrace suite augment small.txt --by operational")]
    Augment(choose::AugmentArgs),
    /// Print a part of a suite that has all its coverage and the same invariants
    #[command(after_help = "Example:\n  spectrace suite minimize --by branch")]
    Minimize(choose::MinimizeArgs),
    /// Print a suite's tests, with those that are likeliest to find a fault first
    #[command(after_help = "Example:\n  spectrace suite order --by branch --strategy additional")]
    Order(choose::OrderArgs),
    /// Print how close a suite's invariants are to those of all recorded tests
    #[command(after_help = "Example:\n  spectrace suite coverage small.txt")]
    Coverage(choose::CoverageArgs),
    Compare(compare::CompareArgs),
}

impl SuiteArgs {
    pub fn run(self) -> Result<ExitCode> {
        match self.action {
            Action::Generate(grow) => grow.run(None, false),
            Action::Augment(augment) => augment.run(),
            Action::Minimize(minimize) => minimize.run(),
            Action::Order(order) => order.run(),
            Action::Coverage(coverage) => coverage.run(),
            Action::Compare(compare) => compare.run(),
        }?;
        Ok(ExitCode::SUCCESS)
    }
}
