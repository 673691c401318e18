//! Sees the paths that a process tree uses, through seccomp's user notification (`seccomp_unotify(2)`).
//!
//! The kernel holds each such call until a [`Listener`] has answered. Every answer lets the call go on unchanged.

mod filter;
mod keeper;
mod listener;
mod request;
mod x86_64;

pub use filter::Filter;
pub use keeper::Keeper;
pub use listener::Listener;
