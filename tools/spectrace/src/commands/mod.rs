//! One file for each command.

pub mod bisect;
pub mod coverage;
pub mod diff;
pub mod difftest;
pub mod doctor;
pub mod export;
pub mod flags;
pub mod gc;
pub mod invariants;
pub mod manual;
pub mod merge;
pub mod profile;
pub mod rank;
pub mod record;
pub mod reflect;
pub mod report;
pub mod select;
pub mod spectra;
pub mod study;
pub mod suite;
pub mod test;
pub mod why;
