//! The product as its users meet it.

mod bad_input;
mod bisect;
mod causes;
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
mod registrations;
mod repositories;
mod samples;
mod shards;
mod studies;
mod suites;
mod sums;
