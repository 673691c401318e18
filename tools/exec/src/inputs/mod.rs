//! What a test depends on besides code with probes: its definition, its environment and files. See docs/inputs.md.
//!
//! The recorder notes these, and a [`InputChecker`] later says whether any of them has changed.

mod access;
mod bodies;
mod checker;
mod descriptors;
mod endpoints;
mod executable;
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
mod tracker;
mod variables;
pub mod watch;

pub use access::FileAccess;
pub use bodies::{set_of_bodies, stored_bodies};
pub use checker::InputChecker;
pub use inspector::FileInspector;
pub use scope::{InputScope, InputSettings, ScopeError};
pub use starts::RecordedImage;
pub use tracker::{InputTracker, ObservedInputs};
pub use variables::VOLATILE_VARIABLES;
