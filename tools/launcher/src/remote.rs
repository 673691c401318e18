//! Drives a launcher from the recorder's side.

use std::ffi::CString;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::Pid;

use crate::{Channel, LauncherRequest, Reaped, SpawnRequest, StartReply, StartedProcess, Termination};

/// Sends requests to one launcher. The runner may kill that at any time, and then every call here fails.
#[derive(Debug)]
pub struct RemoteLauncher(pub Channel);

impl RemoteLauncher {
    /// Starts a process. `streams` are standard output, standard error and, unless the launcher's own will do, standard
    /// input.
    pub fn start(&self, request: SpawnRequest, streams: &[BorrowedFd]) -> io::Result<StartedProcess> {
        self.0.send(&LauncherRequest::Start(request), streams)?;
        let (reply, descriptors): (StartReply, _) = self.0.receive()?;
        let (pid, report) = reply.map_err(io::Error::from_raw_os_error)?;
        let mut descriptors = descriptors.into_iter();
        // The kernel drops the descriptors for which the receiver has no room.
        let (pid, pidfd) = Pid::from_raw(pid).zip(descriptors.next()).ok_or(rustix::io::Errno::MFILE)?;
        Ok(StartedProcess { pid, pidfd, listener: descriptors.next(), report })
    }

    /// Waits for the process that was started. Gives `None` if the runner has stopped the launcher.
    pub fn reap(&self) -> Option<Termination> {
        let (reaped, _): (Reaped, _) = self.0.send(&LauncherRequest::Reap, &[]).and_then(|()| self.0.receive()).ok()?;
        (!reaped.was_stopped).then_some(reaped.termination)
    }

    /// Makes another launcher like this one, which ends when it is dropped.
    pub fn fork(&self) -> io::Result<Self> {
        let (near, far) = UnixStream::pair()?;
        self.0.send(&LauncherRequest::Fork, &[far.as_fd()])?;
        Ok(Self(Channel(near)))
    }

    /// Says whether the launcher has ended. Call it only between requests.
    pub fn is_gone(&self) -> bool {
        poll(&mut [PollFd::new(&self.0, PollFlags::IN)], Some(&Timespec::default())).is_ok_and(|ready| ready > 0)
    }

    /// Makes the launcher become another program.
    pub fn exec(&self, arguments: Vec<CString>, environment: Vec<CString>) {
        let _ = self.0.send(&LauncherRequest::Exec { arguments, environment }, &[]);
    }

    /// Makes the launcher end in this way, which its runner takes for the test's result.
    pub fn end(&self, termination: Termination) {
        let _ = self.0.send(&LauncherRequest::End(termination), &[]);
    }
}
