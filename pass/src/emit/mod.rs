//! Adds markers, probes and the model to the module.

pub mod bundles;
mod cursor_spills;
mod emitter;
pub mod failures;
pub mod lowering;
pub mod markers;
pub mod model;
mod path_register;
pub mod process;
mod signal_handlers;
mod slot_finder;
pub mod values;
