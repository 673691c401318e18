//! Talks to a fork server's process, as [`spectrace_abi::fork`] describes.

use std::io::{self, IoSlice};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use rustix::io::retry_on_intr;
use rustix::net::{
    AddressFamily, SendAncillaryBuffer, SendAncillaryMessage, SendFlags, SocketFlags, SocketType, sendmsg, socketpair,
};
use rustix::process::Pid;
use spectrace_abi::fork::ForkReply;
use spectrace_model::run::Outcome;

use crate::process::{Process, RemoteParent};
use crate::recorder::job::{IDLE_TIMEOUT, JobContext};

/// A program whose constructors take longer is executed for each test.
const START_UP_LIMIT: Duration = Duration::from_secs(10);

/// Owns a fork server's process, and the recorder's end of its socket.
pub struct ServerConnection<'h> {
    socket: OwnedFd,
    state: Mutex<ServerState<'h>>,
}

struct ServerState<'h> {
    process: Process<'h>,
    /// It has no test, and has said that it takes another.
    is_idle: bool,
}

/// Makes the recorder's end of a server's socket, and the server's.
pub fn socket_pair() -> io::Result<(OwnedFd, OwnedFd)> {
    Ok(socketpair(AddressFamily::UNIX, SocketType::SEQPACKET, SocketFlags::CLOEXEC, None)?)
}

impl<'h> ServerConnection<'h> {
    pub fn new(process: Process<'h>, socket: OwnedFd) -> Self {
        Self { socket, state: Mutex::new(ServerState { process, is_idle: false }) }
    }

    pub fn process_id(&self) -> u32 {
        self.state().process.id()
    }

    /// Waits until the server has run its constructors. `answer` is called for each call that `listener` holds, and
    /// can give up.
    pub fn wait_until_ready(
        &self,
        context: &JobContext,
        listener: Option<BorrowedFd>,
        mut answer: impl FnMut() -> Option<()>,
    ) -> Option<()> {
        let (state, started) = (&mut *self.state(), Instant::now());
        let descriptors = [Some(self.socket.as_fd()), listener, None].map(|it| it.map(|it| it.as_raw_fd()));
        while !state.process.has_exited() && !context.should_stop() && started.elapsed() < START_UP_LIMIT {
            let [reply, call, _] = state.process.poll(descriptors, IDLE_TIMEOUT).ok()?;
            if reply != 0 {
                return self.receive().map(|_| state.is_idle = true);
            } else if call & libc::POLLIN != 0 {
                answer()?;
            }
        }
        None
    }

    /// Starts a test. `arguments` are all but the first, each ended by a zero.
    pub fn fork(&self, arguments: &[u8], streams: [BorrowedFd; 3]) -> Option<Process<'_>> {
        // The socket becomes readable again when the test has exited.
        let exit_signal = self.socket.try_clone().ok()?;
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))];
        let mut control = SendAncillaryBuffer::new(&mut space);
        control.push(SendAncillaryMessage::ScmRights(&streams));
        self.state().is_idle = false;
        retry_on_intr(|| sendmsg(&self.socket, &[IoSlice::new(arguments)], &mut control, SendFlags::NOSIGNAL)).ok()?;
        Some(Process::group_leader(Pid::from_raw(self.receive()?.value.max(0))?, exit_signal, Some(self)))
    }

    fn receive(&self) -> Option<ForkReply> {
        let mut bytes = [[0; size_of::<u32>()]; 2];
        let len = retry_on_intr(|| rustix::io::read(&self.socket, bytes.as_flattened_mut())).ok()?;
        let reply = ForkReply { value: i32::from_ne_bytes(bytes[0]), is_last: u32::from_ne_bytes(bytes[1]) };
        (len == size_of::<ForkReply>()).then_some(reply)
    }

    fn state(&self) -> MutexGuard<'_, ServerState<'h>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl RemoteParent for ServerConnection<'_> {
    fn reap(&self) -> io::Result<Outcome> {
        let (reply, state) = (self.receive(), &mut *self.state());
        state.is_idle = reply.is_some_and(|reply| reply.is_last == 0);
        let of_server = (!state.is_idle).then(|| state.process.reap()).transpose()?;
        Ok(match (reply.map(|reply| ExitStatus::from_raw(reply.value)), of_server) {
            // Its runner has stopped the launcher.
            (_, Some(Outcome::TimedOut)) => Outcome::TimedOut,
            (Some(status), _) => status.signal().map_or(Outcome::Exit(status.code().unwrap_or(1)), Outcome::Signal),
            // The test is killed when its parent ends.
            (None, _) => Outcome::Signal(libc::SIGKILL),
        })
    }

    fn is_childless(&self) -> bool {
        self.state().is_idle
    }
}
