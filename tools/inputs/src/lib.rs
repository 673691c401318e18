//! What a test depends on besides code with probes: its definition, its environment and files. See docs/inputs.md.
//!
//! The recorder notes these, and a [`Checker`] later says whether any of them has changed.

mod access;
mod bodies;
mod change;
mod checker;
mod descriptors;
mod endpoints;
mod executable;
mod footprint;
mod inspector;
mod machine;
mod mentions;
mod peers;
mod process;
mod pseudo_files;
mod resolve;
mod root;
mod scope;
mod starts;
mod variables;
pub mod watch;

pub use access::Access;
pub use bodies::{set_of_bodies, stored_bodies};
pub use change::{Difference, InputChange};
pub use checker::Checker;
pub use footprint::{Findings, Footprint};
pub use inspector::Inspector;
pub use scope::{Scope, ScopeError, Settings};
pub use starts::RecordedImage;
pub use variables::VOLATILE_VARIABLES;
