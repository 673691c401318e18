//! One file for each everyday command. The folder `coverage`, beside this one, gathers what `report` and `export` write.

pub mod coverage;
pub mod diff;
pub mod doctor;
pub mod findings;
pub mod invariants;
pub mod profile;
pub mod rank;
pub mod record;
mod running;
pub mod select;
pub mod test;
pub mod why;
