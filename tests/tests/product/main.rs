//! The product as its users meet it.

mod architecture;
mod bad_input;
mod bisect;
mod caveats;
mod clusters;
mod difftest;
mod disks;
mod everyday;
mod exports;
mod frameworks;
mod interruptions;
mod invariants;
mod long_trace;
mod manual;
mod package;
mod pages;
mod promises;
mod ranking;
mod reasons;
mod repositories;
mod samples;
mod shards;
mod studies;
mod suites;
mod sums;
