//! What a test depends on besides code with probes: its definition, its environment and files. See docs/inputs.md.
//!
//! The recorder notes these, and a [`Checker`] later says whether any of them has changed.

mod change;
mod checker;
mod footprint;
mod inspector;
mod interpreter;
mod resolve;
mod root;
mod scope;
mod variables;
pub mod watch;

pub use change::{Difference, InputChange};
pub use checker::Checker;
pub use footprint::{Access, Footprint};
pub use inspector::Inspector;
pub use scope::{Scope, ScopeError, Settings, compile_names};
pub use variables::VOLATILE_VARIABLES;
