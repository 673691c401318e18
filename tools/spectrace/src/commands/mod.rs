//! One file for each command.

pub mod diff;
pub mod doctor;
pub mod flags;
pub mod profile;
pub mod record;
pub mod select;
pub mod spectra;
pub mod test;
pub mod why;
