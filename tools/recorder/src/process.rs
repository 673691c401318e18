//! Watches a test's processes until they have ended.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::thread;
use std::time::{Duration, Instant};

use rustix::io::retry_on_intr;
use rustix::process::{Pid, Signal, WaitOptions, kill_process, kill_process_group, test_kill_process_group, waitpid};
use spectrace_model::run::Outcome;

use crate::output::Output;

/// How long other processes may keep the output open after the first has ended.
const GRACE: Duration = Duration::from_millis(200);
/// How long to wait for killed processes to go. Where nothing reaps orphans, they never do.
const DEATH_WAIT: Duration = Duration::from_millis(50);

/// A test's process group, which is killed when this is dropped.
pub struct Group {
    /// Is reaped only after the kill, so that its id cannot have passed to another group.
    leader: Pid,
    pidfd: OwnedFd,
    is_reaped: bool,
}

impl Group {
    pub fn new(leader: Pid, pidfd: OwnedFd) -> Self {
        Self { leader, pidfd, is_reaped: false }
    }

    /// Reads `output` until the test ends, and gives its outcome and the time that its first process took.
    ///
    /// `tick` is called in between. It says how long it may wait for the next call, or `None` to abandon the test.
    pub fn watch(
        mut self,
        output: &mut Output,
        buffer: &mut [u8],
        started: Instant,
        timeout: Duration,
        mut tick: impl FnMut() -> Option<Duration>,
    ) -> io::Result<Option<(Outcome, Duration)>> {
        let mut exited_after = None;
        loop {
            let Some(patience) = tick() else { return Ok(None) };
            let [stdout, stderr] = output.pipes().map(|pipe| pipe.map(AsRawFd::as_raw_fd));
            let leader = exited_after.is_none().then(|| self.pidfd.as_raw_fd());
            let [ready_pipes @ .., has_exited] = poll([stdout, stderr, leader], patience)?;
            for stream in (0..ready_pipes.len()).filter(|&stream| ready_pipes[stream]) {
                output.read(stream, buffer)?;
            }
            let elapsed = started.elapsed();
            exited_after = exited_after.or(has_exited.then_some(elapsed));
            match exited_after {
                Some(time) if output.has_ended() || elapsed >= time + GRACE => return Ok(Some((self.end()?, time))),
                None if elapsed >= timeout => return self.end().map(|_| Some((Outcome::TimedOut, elapsed))),
                _ => {}
            }
        }
    }

    /// Kills what is left, and gives the leader's outcome.
    fn end(&mut self) -> io::Result<Outcome> {
        self.is_reaped = true;
        let _ = kill_process_group(self.leader, Signal::KILL);
        // The leader may have moved to another group.
        let _ = kill_process(self.leader, Signal::KILL);
        let waited = retry_on_intr(|| waitpid(Some(self.leader), WaitOptions::empty()))?;
        let (_, status) = waited.expect("a blocking wait gives a status");

        // A process that is still dying could write to the arena while it is read.
        let killed = Instant::now();
        while test_kill_process_group(self.leader).is_ok() && killed.elapsed() < DEATH_WAIT {
            thread::sleep(Duration::from_millis(1));
        }
        Ok(match status.terminating_signal() {
            Some(signal) => Outcome::Signal(signal),
            None => Outcome::Exit(status.exit_status().expect("a process that no signal ended has exited")),
        })
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        if !self.is_reaped {
            let _ = self.end();
        }
    }
}

/// Says which of the descriptors are readable or at their end.
fn poll<const N: usize>(descriptors: [Option<i32>; N], patience: Duration) -> io::Result<[bool; N]> {
    let mut entries = descriptors.map(|fd| libc::pollfd { fd: fd.unwrap_or(-1), events: libc::POLLIN, revents: 0 });
    // SAFETY: the array has `N` entries.
    if unsafe { libc::poll(entries.as_mut_ptr(), N as libc::nfds_t, patience.as_millis() as i32) } < 0 {
        let error = io::Error::last_os_error();
        if error.kind() != io::ErrorKind::Interrupted {
            return Err(error);
        }
    }
    Ok(entries.map(|entry| entry.revents != 0))
}
