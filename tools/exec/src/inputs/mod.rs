//! Tracks what a test depends on besides code with probes: its definition, environment and files. See docs/inputs.md.
//!
//! The recorder notes these, and an [`InputChecker`] later says whether any of them has changed.

mod access;
mod bodies;
mod checker;
mod descriptors;
mod endpoints;
mod environment;
mod executable;
mod inspector;
mod loader;
mod machine;
mod mentions;
mod peers;
mod prefix_search;
mod process;
mod pseudo_files;
mod renaming;
mod resolve;
mod root;
mod scope;
mod starts;
mod tracker;
mod unread;
mod variable_states;
mod variables;
pub mod watch;

pub(crate) use access::FileAccess;
pub(crate) use bodies::set_of_bodies;
pub use bodies::stored_bodies;
pub use checker::InputChecker;
pub(crate) use environment::shared_environment;
pub(crate) use executable::Executable;
pub(crate) use inspector::FileInspector;
pub use renaming::{RenamedRuns, without_cargo_hash};
pub use scope::{InputScope, InputSettings, ScopeError};
pub(crate) use starts::RecordedImage;
pub(crate) use tracker::{InputTracker, ObservedInputs, StartUpInputs};
pub use variables::VOLATILE_VARIABLES;
