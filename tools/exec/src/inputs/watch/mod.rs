//! Sees what a process tree takes from outside, through seccomp's user notification (`seccomp_unotify(2)`).
//!
//! The kernel holds each call that is not known to be harmless until a [`SeccompListener`] has answered. Every answer
//! lets the call go on unchanged.

mod call;
mod dispatch;
mod filter;
mod harmless;
mod ipc;
mod listener;
mod notification;
mod paths;
mod start_up;
mod supervisor;
mod x86_64;

pub(crate) use filter::SeccompFilter;
pub(crate) use listener::{SeccompListener, Watcher};
pub(crate) use start_up::StartUpCheck;
pub use supervisor::SeccompSupervisor;
