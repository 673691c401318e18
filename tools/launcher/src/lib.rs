//! Starts a test's first process.
//!
//! The recorder does that itself where a suite has no runner. Under a runner, the launcher program in `main.rs` does it
//! at the recorder's request, so that the test inherits all that the runner has set up.

mod channel;
mod child;
mod messages;
mod remote;

pub use channel::Channel;
pub use child::{SHELL, SpawnRequest, StartedProcess, start};
pub use messages::{Handshake, LauncherRequest, Reaped, SOCKET_NAME, StartReply, Termination};
pub use remote::RemoteLauncher;
