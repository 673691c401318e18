//! Defines what a launcher and the recorder say to each other. Both come from one build, so there are no versions.

use std::ffi::CString;

use rustix::process::WaitStatus;
use serde::{Deserialize, Serialize};

use crate::child::{ExecReport, SpawnRequest};

/// The socket on which the recorder listens. It is in the launcher's own folder, so no variable has to name it.
pub const SOCKET_NAME: &str = "socket";

/// A launcher's first message. Its three standard streams come with it.
#[derive(Serialize, Deserialize)]
pub struct Handshake {
    pub arguments: Vec<CString>,
    pub environment: Vec<CString>,
    pub directory: CString,
    pub pid: u32,
}

/// Tells a launcher what to do next.
#[derive(Serialize, Deserialize)]
pub enum LauncherRequest {
    /// Comes with standard output, standard error and perhaps standard input. The answer is a [`StartReply`].
    Start(SpawnRequest),
    /// Waits for the process that was started. The answer is [`Reaped`].
    Reap,
    /// Comes with a socket, on which a copy of the launcher takes requests. So several cases can run at once.
    Fork,
    /// Becomes another program, which is then no concern of the recorder's.
    Exec {
        arguments: Vec<CString>,
        environment: Vec<CString>,
    },
    End(Termination),
}

/// The process's id, or the number of an error. Its pidfd comes with it, and then its filter's listener if it has one.
pub type StartReply = Result<(i32, ExecReport), i32>;

/// Answers [`LauncherRequest::Reap`].
#[derive(Serialize, Deserialize)]
pub struct Reaped {
    pub termination: Termination,
    /// The runner told the launcher to end, as it does at a timeout.
    pub was_stopped: bool,
}

/// Says how a process ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Termination {
    Exit(i32),
    Signal(i32),
}

impl From<WaitStatus> for Termination {
    fn from(status: WaitStatus) -> Self {
        match status.terminating_signal() {
            Some(signal) => Self::Signal(signal),
            None => Self::Exit(status.exit_status().expect("a process that no signal ended has exited")),
        }
    }
}
