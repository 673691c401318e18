//! One file for each everyday command. `coverage`, beside this folder, gathers what `report` and `export` write.

pub mod diff;
pub mod doctor;
pub mod invariants;
pub mod profile;
pub mod rank;
pub mod record;
mod running;
pub mod select;
pub mod test;
