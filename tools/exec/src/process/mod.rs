//! Supervises a process: waits for it, asks it to end, and kills what it has started.
//!
//! Tests, runners, builds and profiled commands all go through [`Process`], so none outlives an error or an interrupt.

mod descendants;

use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{io, thread};

use rustix::io::retry_on_intr;
use rustix::process::{
    Pid, PidfdFlags, Signal, WaitOptions, kill_process, kill_process_group, pidfd_open, test_kill_process_group,
    waitpid,
};
use spectrace_launcher::{RemoteLauncher, Termination};
use spectrace_model::run::Outcome;

use descendants::Descendants;

/// How long a process that is asked to end may take before it is killed.
const GRACE: Duration = Duration::from_secs(2);
/// How long to wait for killed processes to go. Where nothing reaps orphans, they never do.
const DEATH_WAIT: Duration = Duration::from_millis(50);

/// Says which processes end together with the first.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum KillScope {
    /// None. A test runner ends its own children.
    Alone,
    /// Those in its process group, which is a new one.
    Group,
    /// All that it starts, for a command that must stay in the terminal's process group.
    Descendants,
}

/// Stands for the parent of a process that is not this one's child. Only the parent can wait for it.
pub(crate) trait RemoteParent: Sync {
    fn reap(&self) -> io::Result<Outcome>;

    /// Says whether the process has been reaped, and is known to have left no other running.
    fn is_childless(&self) -> bool {
        false
    }
}

impl RemoteParent for RemoteLauncher {
    /// A runner that stops its launcher has timed the test out.
    fn reap(&self) -> io::Result<Outcome> {
        Ok(RemoteLauncher::reap(self).map_or(Outcome::TimedOut, outcome))
    }
}

/// Owns a process that has been started. It is killed when this is dropped, unless it has been reaped.
pub struct Process<'a> {
    /// Cannot pass to another process or group until this one is reaped.
    pid: Pid,
    /// Becomes readable when it has exited, as a pidfd does.
    exit_signal: OwnedFd,
    scope: KillScope,
    descendants: Option<Descendants>,
    parent: Option<&'a dyn RemoteParent>,
    has_exited: bool,
    outcome: Option<Outcome>,
    asked_to_stop: Option<Instant>,
}

impl<'a> Process<'a> {
    pub fn spawn(command: &mut Command, scope: KillScope) -> io::Result<Self> {
        keep_exit_statuses();
        let descendants = (scope == KillScope::Descendants).then(Descendants::adopt).transpose()?;
        if scope == KillScope::Group {
            command.process_group(0);
        }
        let mut child = command.spawn()?;
        let pid = Pid::from_child(&child);
        let pidfd = pidfd_open(pid, PidfdFlags::empty()).inspect_err(|_| _ = child.kill())?;
        let mut process = Self::group_leader(pid, pidfd, None);
        (process.scope, process.descendants) = (scope, descendants);
        Ok(process)
    }

    /// Takes over a test's first process, which this process or a `parent` has started in a group of its own.
    pub(crate) fn group_leader(pid: Pid, exit_signal: OwnedFd, parent: Option<&'a dyn RemoteParent>) -> Self {
        let (descendants, has_exited, outcome, asked_to_stop) = Default::default();
        Self { pid, exit_signal, scope: KillScope::Group, descendants, parent, has_exited, outcome, asked_to_stop }
    }

    pub(crate) fn id(&self) -> u32 {
        self.pid.as_raw_nonzero().get() as u32
    }

    /// Waits until the process exits, one of `descriptors` is readable or at its end, or `timeout` passes. Gives the
    /// events of each descriptor.
    pub fn poll(&mut self, descriptors: [Option<RawFd>; 3], timeout: Duration) -> io::Result<[i16; 3]> {
        let ([first, second, third], own) = (descriptors, (!self.has_exited).then(|| self.exit_signal.as_raw_fd()));
        let entry = |fd: Option<RawFd>| libc::pollfd { fd: fd.unwrap_or(-1), events: libc::POLLIN, revents: 0 };
        let mut entries = [first, second, third, own].map(entry);
        // SAFETY: the length is that of the array.
        if unsafe { libc::poll(entries.as_mut_ptr(), entries.len() as libc::nfds_t, timeout.as_millis() as i32) } < 0 {
            let error = io::Error::last_os_error();
            if error.kind() != io::ErrorKind::Interrupted {
                return Err(error);
            }
        }
        let [events @ .., exit] = entries.map(|entry| entry.revents);
        self.has_exited |= exit != 0;
        self.reap_descendants();
        Ok(events)
    }

    /// Says whether the last [`Self::poll`] found the first process to have exited.
    pub fn has_exited(&self) -> bool {
        self.has_exited
    }

    /// Says whether any process is left in its group.
    pub(crate) fn has_group_members(&self) -> bool {
        !self.has_left_nothing() && test_kill_process_group(self.pid).is_ok()
    }

    /// Says whether it is known to have ended together with all that it started.
    pub(crate) fn has_left_nothing(&self) -> bool {
        self.parent.is_some_and(RemoteParent::is_childless)
    }

    /// Waits for the first process, and leaves the others running.
    pub fn reap(&mut self) -> io::Result<Outcome> {
        let outcome = match (self.outcome, self.parent) {
            (Some(known), _) => known,
            (None, Some(parent)) => parent.reap()?,
            (None, None) => {
                let waited = retry_on_intr(|| waitpid(Some(self.pid), WaitOptions::empty()))?;
                outcome(waited.expect("a blocking wait gives a status").1.into())
            }
        };
        self.has_exited = true;
        Ok(*self.outcome.insert(outcome))
    }

    /// Asks the processes to end, and kills them if it is called again after a grace period. Says whether any is left.
    pub fn stop(&mut self) -> bool {
        let is_first = self.asked_to_stop.is_none();
        let by_force = self.asked_to_stop.get_or_insert_with(Instant::now).elapsed() >= GRACE;
        if let Some(descendants) = &mut self.descendants {
            return descendants.end(by_force);
        }
        if is_first || by_force {
            self.signal(if by_force { Signal::KILL } else { Signal::TERM });
        }
        !self.has_exited
    }

    /// Kills all processes in the scope, and gives the outcome of the first.
    pub fn kill(&mut self) -> io::Result<Outcome> {
        while self.descendants.as_mut().is_some_and(|descendants| descendants.end(true)) {
            self.reap_descendants();
        }
        // A fork server does not keep a zombie, so the id of one that has exited is safe only while others hold it.
        if self.has_exited && self.parent.is_some() {
            self.reap()?;
        }
        self.signal(Signal::KILL);
        let outcome = self.reap()?;

        // A process that is still dying could write to the arena while it is read.
        let killed = Instant::now();
        while self.scope == KillScope::Group && self.has_group_members() && killed.elapsed() < DEATH_WAIT {
            thread::sleep(Duration::from_millis(1));
        }
        Ok(outcome)
    }

    /// Sends a signal to the first process and, if the scope is a group, to that.
    pub fn signal(&self, signal: Signal) {
        if self.scope == KillScope::Group && !self.has_left_nothing() {
            let _ = kill_process_group(self.pid, signal);
        }
        // It may have moved to another group.
        if self.outcome.is_none() {
            let _ = kill_process(self.pid, signal);
        }
    }

    fn reap_descendants(&mut self) {
        if let Some(status) = self.descendants.as_mut().and_then(|descendants| descendants.reap(self.pid)) {
            (self.has_exited, self.outcome) = (true, Some(outcome(status.into())));
        }
    }
}

impl Drop for Process<'_> {
    fn drop(&mut self) {
        if self.outcome.is_none() || self.asked_to_stop.is_some() && self.descendants.is_some() {
            let _ = self.kill();
        }
    }
}

/// Undoes an inherited setting that ignores `SIGCHLD`, under which Linux would discard the statuses of children.
pub(crate) fn keep_exit_statuses() {
    // SAFETY: no handler is installed.
    unsafe { libc::signal(libc::SIGCHLD, libc::SIG_DFL) };
}

fn outcome(termination: Termination) -> Outcome {
    match termination {
        Termination::Exit(status) => Outcome::Exit(status),
        Termination::Signal(signal) => Outcome::Signal(signal),
    }
}
