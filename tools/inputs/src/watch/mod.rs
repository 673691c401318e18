//! Sees what a process tree takes from outside, through seccomp's user notification (`seccomp_unotify(2)`).
//!
//! The kernel holds each call that is not known to be harmless until a [`Listener`] has answered. Every answer lets the
//! call go on unchanged.

mod call;
mod filter;
mod harmless;
mod ipc;
mod keeper;
mod listener;
mod paths;
mod x86_64;

pub use filter::Filter;
pub use keeper::Keeper;
pub use listener::Listener;
