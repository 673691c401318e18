//! Runs tests: lists them, starts them by itself or behind their runner, watches their inputs, and stores their runs.
//!
//! It does not know why a test is chosen. Its caller says which ones are to run.

mod change_time;
pub mod inputs;
pub mod interrupt;
mod parallel;
pub mod process;
pub mod recorder;
pub mod runners;

pub use parallel::in_parallel;
