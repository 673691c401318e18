//! What differs between two versions of a program. [`Comparison`] is the entry point.

mod align;
mod change;
mod comparison;
mod explain;
mod initializers;
mod lines;
mod lockstep;
mod matching;
mod name_lookup;
mod outside;
mod outside_change;
mod registrations;
mod shared_data;
mod side;
pub mod source_names;
mod stack;
#[cfg(test)]
mod tests;
mod traits;

pub(crate) use change::{Abbreviation, fit};
pub use change::{Change, ChangeKind};
pub(crate) use comparison::DangerousEdges;
pub use comparison::{ChangeId, Comparison};
pub(crate) use explain::source_name;
pub use lines::{ChangedLine, LineChange};
pub use name_lookup::NameChanges;
pub(crate) use name_lookup::changed_lookup;
pub use outside_change::{ExportedData, OutsideChange};
pub use shared_data::changed_imports;
pub(crate) use shared_data::used_without_probes;
