//! Watches a test's processes until they have ended.

use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::thread;
use std::time::{Duration, Instant};

use crate::inputs::InputTracker;
use crate::inputs::watch::SeccompListener;
use rustix::io::retry_on_intr;
use rustix::process::{Pid, Signal, WaitOptions, kill_process, kill_process_group, test_kill_process_group, waitpid};
use spectrace_collector::ArenaServer;
use spectrace_launcher::{RemoteLauncher, Termination};
use spectrace_model::run::Outcome;

use crate::recorder::output::OutputReader;

/// How long other processes may keep the output open after the first has ended.
const GRACE: Duration = Duration::from_millis(200);
/// How long to wait for killed processes to go. Where nothing reaps orphans, they never do.
const DEATH_WAIT: Duration = Duration::from_millis(50);

/// A test's process group, which is killed when this is dropped.
pub struct Group<'a> {
    /// Is reaped only after the kill, so that its id cannot have passed to another group.
    leader: Pid,
    pidfd: OwnedFd,
    /// The leader's parent, if the test has a runner. What such a test leaves running stays, as under the runner alone.
    launcher: Option<&'a RemoteLauncher>,
    is_reaped: bool,
}

pub struct Watched<'a, 'b> {
    pub listener: SeccompListener<'a>,
    pub tracker: &'a mut InputTracker<'b>,
    pub server: ArenaServer,
}

impl<'a> Group<'a> {
    pub fn new(leader: Pid, pidfd: OwnedFd, launcher: Option<&'a RemoteLauncher>) -> Self {
        Self { leader, pidfd, launcher, is_reaped: false }
    }

    /// Reads `output` and answers for `watched` until the test ends. Gives its outcome, the time that its first process
    /// took, and whether it left a process running.
    ///
    /// `tick` is called in between. It says how long it may wait for the next call, or `None` to abandon the test.
    pub fn watch(
        mut self,
        output: &mut OutputReader,
        buffer: &mut [u8],
        mut watched: Option<&mut Watched>,
        (started, timeout): (Instant, Duration),
        mut tick: impl FnMut() -> Option<Duration>,
    ) -> io::Result<Option<(Outcome, Duration, bool)>> {
        let (mut exited_after, mut reaped) = (None, None);
        let mut listener = watched.as_ref().map(|watched| watched.listener.as_fd().as_raw_fd());
        let (time, has_survivors) = loop {
            let Some(wait) = tick() else { return Ok(None) };
            let [stdout, stderr] = output.pipes().map(|pipe| pipe.map(AsRawFd::as_raw_fd));
            let leader = exited_after.is_none().then(|| self.pidfd.as_raw_fd());
            let [pipes @ .., exit, call] = poll([stdout, stderr, leader, listener], wait)?;
            for stream in (0..pipes.len()).filter(|&stream| pipes[stream] != 0) {
                output.read(stream, buffer)?;
            }
            match &mut watched {
                Some(Watched { listener, tracker, server }) if call & libc::POLLIN != 0 => {
                    listener.answer(tracker, |listener, call| server.answer(listener, call));
                }
                _ if call & libc::POLLHUP != 0 => listener = None,
                _ => {}
            }
            let elapsed = started.elapsed();
            exited_after = exited_after.or((exit != 0).then_some(elapsed));
            if self.launcher.is_some() && exited_after.is_some() && reaped.is_none() {
                reaped = Some(self.reap()?);
            }
            // A daemon leaves the group, but not the filter.
            let is_over = |listener: Option<i32>| match reaped {
                None | Some(Outcome::TimedOut) => true,
                Some(_) if watched.is_some() => listener.is_none(),
                Some(_) => test_kill_process_group(self.leader).is_err(),
            };
            match exited_after {
                _ if output.room == 0 => {
                    return self.end().map(|_| Some((Outcome::Signal(libc::SIGXFSZ), elapsed, false)));
                }
                Some(time) if output.has_ended() && is_over(listener) => break (time, false),
                Some(time) if elapsed >= time + GRACE => break (time, !is_over(listener)),
                None if elapsed >= timeout => return self.end().map(|_| Some((Outcome::TimedOut, elapsed, false))),
                _ => {}
            }
        };
        Ok(Some(match reaped {
            None => (self.end()?, time, false),
            Some(Outcome::TimedOut) => {
                let _ = kill_process_group(self.leader, Signal::KILL);
                (Outcome::TimedOut, time, false)
            }
            Some(outcome) => (outcome, time, has_survivors),
        }))
    }

    /// Kills what is left, and gives the leader's outcome.
    fn end(&mut self) -> io::Result<Outcome> {
        let _ = kill_process_group(self.leader, Signal::KILL);
        // The leader may have moved to another group.
        let _ = kill_process(self.leader, Signal::KILL);
        let outcome = self.reap()?;

        // A process that is still dying could write to the arena while it is read.
        let killed = Instant::now();
        while test_kill_process_group(self.leader).is_ok() && killed.elapsed() < DEATH_WAIT {
            thread::sleep(Duration::from_millis(1));
        }
        Ok(outcome)
    }

    fn reap(&mut self) -> io::Result<Outcome> {
        self.is_reaped = true;
        if let Some(launcher) = self.launcher {
            return Ok(launcher.reap().map_or(Outcome::TimedOut, outcome));
        }
        let waited = retry_on_intr(|| waitpid(Some(self.leader), WaitOptions::empty()))?;
        let (_, status) = waited.expect("a blocking wait gives a status");
        Ok(outcome(status.into()))
    }
}

pub fn outcome(ending: Termination) -> Outcome {
    match ending {
        Termination::Exit(status) => Outcome::Exit(status),
        Termination::Signal(signal) => Outcome::Signal(signal),
    }
}

impl Drop for Group<'_> {
    fn drop(&mut self) {
        if !self.is_reaped {
            let _ = self.end();
        }
    }
}

/// Waits until a descriptor is readable or at its end, and gives the events of each.
fn poll<const N: usize>(descriptors: [Option<i32>; N], timeout: Duration) -> io::Result<[i16; N]> {
    let mut entries = descriptors.map(|fd| libc::pollfd { fd: fd.unwrap_or(-1), events: libc::POLLIN, revents: 0 });
    // SAFETY: the array has `N` entries.
    if unsafe { libc::poll(entries.as_mut_ptr(), N as libc::nfds_t, timeout.as_millis() as i32) } < 0 {
        let error = io::Error::last_os_error();
        if error.kind() != io::ErrorKind::Interrupted {
            return Err(error);
        }
    }
    Ok(entries.map(|entry| entry.revents))
}
